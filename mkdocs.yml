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

validation:
  anchors: warn
  omitted_files: warn

nav:
  - Start with:
      - index.md
      - objects.md
      - benchmark.md
  - Improve a result:
      - scribbles.md
      - viewers.md
      - training.md
  - Input:
      - images.md
      - files.md
      - volumes.md
      - large-rasters.md
  - Results:
      - hierarchies.md
      - measurements.md
      - exports.md
  - Methods:
      - models.md
      - model-card.md
      - gpb.md
      - companions.md
  - Figures:
      - accuracy.md
      - speed.md
  - Reference:
      - cli.md
      - api.md
      - formats.md
      - migrating.md
      - architecture.md
