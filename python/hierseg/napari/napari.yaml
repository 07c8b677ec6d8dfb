name: hierseg
display_name: hierseg
contributions:
  commands:
    - id: hierseg.widget
      title: Segment an image into a hierarchy of regions
      python_name: hierseg.napari.widget:HierarchyWidget
    - id: hierseg.coffee
      title: Load a photograph of a cup of coffee
      python_name: hierseg.napari.layers:coffee
  widgets:
    - command: hierseg.widget
      display_name: Hierarchy of regions
  sample_data:
    - command: hierseg.coffee
      key: coffee
      display_name: Coffee
