"""Starting napari for `python -m napari_llpd`."""

from pathlib import Path

import napari

from .reader import get_reader

PLUGIN = "napari-llpd"


def launch(file: Path | None) -> None:
    """Show the file, or else the sample, with the Segment widget, until the window is closed."""
    viewer = napari.Viewer()
    if file is None:
        viewer.open_sample(PLUGIN, "photograph")
    elif reader := get_reader(str(file)):
        # Read here, since napari matches readers by extension and ENVI data may have none.
        for data, *described in reader(str(file)):
            if data is not None:
                viewer.add_image(data, **described[0])
    else:
        viewer.open(file)
    viewer.window.add_plugin_dock_widget(PLUGIN, "Segment")
    napari.run()
