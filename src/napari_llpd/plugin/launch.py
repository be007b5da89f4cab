"""Starting napari for `python -m napari_llpd`."""

from collections.abc import Sequence
from pathlib import Path

import napari
from qtpy.QtCore import QTimer

from ..io import FILENAME_PATTERNS, can_read
from ..io.formats import pictures
from .docking import open_widget
from .reader import add_file
from .widgets.segment.widget import SegmentWidget

_PLUGIN = "napari-llpd"


def launch(files: Sequence[Path]) -> None:
    """Show the files, or else the sample, with the Segment widget, until the window is closed."""
    show(napari.Viewer(), files)
    napari.run()


def show(viewer: napari.Viewer, files: Sequence[Path]) -> None:
    if not files:
        viewer.open_sample(_PLUGIN, "photograph")
    for file in files:
        _open(viewer, file)
    open_widget(viewer, SegmentWidget, "Segment")
    # The canvas gives up the dock's width only once Qt has laid the window out again.
    QTimer.singleShot(0, viewer.fit_to_view)


def _open(viewer: napari.Viewer, file: Path) -> None:
    """Through napari where possible: only then does it know where the layer came from."""
    ending = file.suffix.lower()
    if ending in pictures.SUFFIXES or not can_read(file):
        viewer.open(file)
    elif f"*{ending}" in FILENAME_PATTERNS:
        viewer.open(file, plugin=_PLUGIN)
    else:
        add_file(viewer, file)
