"""Starting napari for `python -m napari_llpd`."""

from pathlib import Path

import napari
from napari.layers import Layer
from qtpy.QtCore import QTimer

from .docking import open_widget
from .reader import get_reader
from .widgets.segment.widget import SegmentWidget


def launch(file: Path | None) -> None:
    """Show the file, or else the sample, with the Segment widget, until the window is closed."""
    show(napari.Viewer(), file)
    napari.run()


def show(viewer: napari.Viewer, file: Path | None) -> None:
    if file is None:
        viewer.open_sample("napari-llpd", "photograph")
    elif reader := get_reader(str(file)):
        # Read here, since napari matches readers by extension and ENVI data may have none.
        for data, *described in reader(str(file)):
            if data is not None:
                viewer.add_layer(Layer.create(data, *described))
    else:
        viewer.open(file)
    open_widget(viewer, SegmentWidget, "Segment")
    # The canvas gives up the dock's width only once Qt has laid the window out again.
    QTimer.singleShot(0, viewer.fit_to_view)
