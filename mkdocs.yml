site_name: hierseg
site_description: Hierarchical image segmentation
exclude_docs: figures/
theme:
  name: readthedocs
  highlightjs: false

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Tutorial: index.md
  - walkthroughs.md
  - objects.md
  - training.md
  - Input:
      - images.md
      - files.md
      - volumes.md
      - large-rasters.md
  - Results:
      - hierarchies.md
      - exports.md
      - scribbles.md
      - snap.md
      - viewers.md
  - Methods:
      - model-card.md
      - photo-model.md
      - large-models.md
      - gpb.md
      - swa.md
      - fragments.md
      - pb-lite.md
      - color-clustering.md
      - active-contours.md
  - Measurements:
      - benchmark.md
      - accuracy.md
      - speed.md
  - Reference:
      - cli.md
      - api.md
      - formats.md
      - migrating.md
      - architecture.md
