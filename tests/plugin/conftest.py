import napari
import pytest
from napari.components import ViewerModel

from tests.plugin.driving import close, remove_layers


@pytest.fixture(scope="session")
def shared_window(qapp):
    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(shared_window, qtbot):
    """A real viewer, emptied after each test. qtbot fails a test if a slot raises."""
    yield shared_window
    for widget in list(shared_window.window.dock_widgets.values()):
        shared_window.window.remove_dock_widget(widget.native)
        close(widget)
    remove_layers(shared_window)
    shared_window.dims.ndisplay = 2


@pytest.fixture
def model(qtbot):
    """A viewer without a window, where no canvas is needed."""
    return ViewerModel()
