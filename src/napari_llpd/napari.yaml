name: napari-llpd
display_name: LLPD
categories: [Segmentation, IO]
contributions:
  commands:
    - id: napari-llpd.segment
      title: Segment
      python_name: napari_llpd.plugin.widgets.segment.widget:SegmentWidget
    - id: napari-llpd.measure
      title: Measure
      python_name: napari_llpd.plugin.widgets.measure:MeasureWidget
    - id: napari-llpd.library
      title: Identify and unmix
      python_name: napari_llpd.plugin.widgets.identify.widget:IdentifyWidget
    - id: napari-llpd.classify
      title: Classify
      python_name: napari_llpd.plugin.widgets.classify:ClassifyWidget
    - id: napari-llpd.batch
      title: Batch
      python_name: napari_llpd.plugin.widgets.batch:BatchWidget
    - id: napari-llpd.superpixels
      title: Superpixels
      python_name: napari_llpd.plugin.widgets.superpixels:SuperpixelsWidget
    - id: napari-llpd.hierarchy
      title: Hierarchy
      python_name: napari_llpd.plugin.widgets.hierarchy:HierarchyWidget
    - id: napari-llpd.targets
      title: Find targets
      python_name: napari_llpd.plugin.widgets.targets:TargetsWidget
    - id: napari-llpd.points
      title: Cluster points
      python_name: napari_llpd.plugin.widgets.points:PointsWidget
    - id: napari-llpd.compare
      title: Compare
      python_name: napari_llpd.plugin.widgets.compare:CompareWidget
    - id: napari-llpd.read
      title: Read an image with its calibration
      python_name: napari_llpd.plugin.reader:get_reader
    - id: napari-llpd.write_tiff
      title: Write labels as GeoTIFF or OME-TIFF
      python_name: napari_llpd.plugin.writer:write_tiff
    - id: napari-llpd.write_zarr
      title: Write labels as OME-Zarr
      python_name: napari_llpd.plugin.writer:write_zarr
    - id: napari-llpd.write_envi
      title: Write labels as ENVI Classification
      python_name: napari_llpd.plugin.writer:write_envi
    - id: napari-llpd.micrograph
      title: Open the sample micrograph
      python_name: napari_llpd.plugin.reader:micrograph
    - id: napari-llpd.photograph
      title: Open the sample photograph
      python_name: napari_llpd.plugin.reader:photograph
    - id: napari-llpd.hyperspectral_scene
      title: Open the sample hyperspectral scene
      python_name: napari_llpd.plugin.reader:hyperspectral_scene
  widgets:
    - command: napari-llpd.segment
      display_name: Segment
    - command: napari-llpd.classify
      display_name: Classify
    - command: napari-llpd.measure
      display_name: Measure
    - command: napari-llpd.batch
      display_name: Batch
    - command: napari-llpd.library
      display_name: Identify and unmix
    - command: napari-llpd.targets
      display_name: Find targets
    - command: napari-llpd.superpixels
      display_name: Superpixels
    - command: napari-llpd.hierarchy
      display_name: Hierarchy
    - command: napari-llpd.points
      display_name: Cluster points
    - command: napari-llpd.compare
      display_name: Compare
  readers:
    - command: napari-llpd.read
      accepts_directories: true
      filename_patterns:
        ["*.hdr", "*.bil", "*.bip", "*.bsq", "*.img", "*.dat", "*.raw", "*.bin", "*.hyspex", "*.sli", "*.mat",
         "*.tif", "*.tiff", "*.btf", "*.tf8", "*.svs", "*.qptiff", "*.jp2", "*.vrt", "*.zarr"]
  writers:
    - command: napari-llpd.write_tiff
      display_name: GeoTIFF or OME-TIFF
      layer_types: [labels]
      filename_extensions: [.tif, .tiff, .ome.tif, .ome.tiff]
    - command: napari-llpd.write_zarr
      display_name: OME-Zarr
      layer_types: [labels]
      filename_extensions: [.ome.zarr]
    - command: napari-llpd.write_envi
      display_name: ENVI Classification
      layer_types: [labels]
      filename_extensions: [.hdr]
  sample_data:
    - command: napari-llpd.micrograph
      key: micrograph
      display_name: Micrograph
    - command: napari-llpd.photograph
      key: photograph
      display_name: Photograph
    - command: napari-llpd.hyperspectral_scene
      key: hyperspectral_scene
      display_name: Hyperspectral scene
