import pytest

from napari_llpd.plugin.widgets.classify import recent
from tests.plugin.classify.painting import halves, opened, restart, teach_halves


@pytest.fixture
def viewer(request):
    has_window = "shared_window" in request.fixturenames
    return request.getfixturevalue("viewer" if has_window else "model")


@pytest.fixture(autouse=True)
def recent_folder(viewer, tmp_path, monkeypatch):
    """Keep each test's work apart from the others', and from the user's own."""
    monkeypatch.setattr(recent, "folder", lambda: tmp_path / "recent")
    yield tmp_path / "recent"
    restart(viewer)


@pytest.fixture
def taught(viewer):
    """The widget, taught the two halves of the image "a"."""
    viewer.add_image(halves()[0], name="a")
    widget = opened(viewer)
    teach_halves(widget)
    return widget
