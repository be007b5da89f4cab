import gc

import napari
import pytest
from napari.components import ViewerModel

from napari_llpd.plugin.jobs import WarmUps
from napari_llpd.plugin.widgets.panel import Panel
from tests.plugin.driving import close, remove_layers


@pytest.fixture(autouse=True)
def _quick_collections():
    """napari collects garbage for each layer that it removes, which takes long in a full heap.

    The last test's widgets are also freed here, and not by whichever worker next collects.
    """
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_warm_ups(request, monkeypatch):
    if "warm_ups" not in request.fixturenames:
        monkeypatch.setattr(WarmUps, "add", lambda *_, **__: None)


@pytest.fixture
def warm_ups():
    """Let widgets warm up in the background, as they do outside the tests."""


@pytest.fixture
def panels(qtbot, monkeypatch):
    """The widgets that a test makes. All are closed after it, so that no job outlives it."""
    made, original = [], Panel.__init__

    def recording(panel, viewer):
        original(panel, viewer)
        made.append(panel)

    monkeypatch.setattr(Panel, "__init__", recording)
    yield made
    for panel in made:
        close(panel)


@pytest.fixture(scope="session")
def shared_window(qapp):
    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(shared_window, panels):
    """A real viewer, emptied after each test. qtbot fails a test if a slot raises."""
    yield shared_window
    for widget in list(shared_window.window.dock_widgets.values()):
        shared_window.window.remove_dock_widget(widget.native)
    for panel in panels:
        close(panel)
    remove_layers(shared_window)
    shared_window.dims.ndisplay = 2


@pytest.fixture
def model(panels):
    """A viewer without a window, where no canvas is needed."""
    return ViewerModel()
