"""Widgets, layers, reader and samples: the only place that imports napari or Qt."""
