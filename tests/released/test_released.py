"""Programs written for a release keep working."""

import re
from pathlib import Path

import numpy as np
import pytest

TEXT = Path(__file__).with_name("manual.md").read_text(encoding="utf-8")
PAGES = dict(page.split("\n", 1) for page in TEXT.split("\n## ")[1:])


@pytest.fixture
def viewer(qapp):
    """A viewer as the manual leaves it: both samples, a result and some strokes."""
    from napari.components import ViewerModel
    from npe2 import PluginManager

    import napari_llpd as nl

    PluginManager.instance().discover()
    viewer = ViewerModel()
    viewer.open_sample("napari-llpd", "hyperspectral_scene")
    (coffee,) = viewer.open_sample("napari-llpd", "photograph")
    nl.add_layers(viewer, nl.segment(coffee.data), coffee)
    strokes = np.zeros((400, 600), np.uint8)
    strokes[10:14, 10:60], strokes[200:204, 280:330] = 1, 2
    viewer.add_labels(strokes, name="strokes")
    return viewer


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_0_1_0_run_unchanged(page, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    if "viewer" in PAGES[page]:
        names["viewer"] = request.getfixturevalue("viewer")
    examples = re.findall(r"^```python\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)
    assert examples
    for example in examples:
        exec(compile(example, page, "exec"), names)
