import shutil

import huggingface_hub
import pytest

from napari_llpd.features.pretrained import weights
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from tests.plugin.driving import choose, close, quadrants, run, settle


@pytest.fixture
def downloads(dinov2, monkeypatch):
    """An empty cache, and a hub that notes each download."""
    real, made = weights.weights_file(), []

    def download(*_, **__):
        made.append(real)
        return str(real)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(weights, "downloaded_file", lambda: real if made else None)
    return made, real


@pytest.fixture
def widget(model, downloads):
    model.add_image(quadrants()[0])
    widget = SegmentWidget(model)
    choose(widget.compare.choice, "values and DINOv2")
    yield widget
    close(widget)


def is_asking(widget):
    return widget.compare.download_button.native.isVisibleTo(widget.native)


def test_nothing_is_downloaded_until_the_user_agrees(widget, downloads):
    assert is_asking(widget)
    assert "Press Download" in run(widget)
    assert not downloads[0]
    widget.compare.download_button.native.click()
    assert settle(widget) == "DINOv2 is ready."
    assert not is_asking(widget)
    run(widget)
    assert (widget.result.settings.features, len(downloads[0])) == ("dinov2", 1)


def test_the_question_goes_with_the_choice(widget):
    choose(widget.compare.choice, "values and texture")
    assert not is_asking(widget)


def test_a_folder_takes_the_place_of_the_download(widget, downloads, tmp_path):
    widget.compare.folder.value = str(tmp_path)
    assert "there is no" in run(widget)
    shutil.copy(downloads[1], tmp_path)
    run(widget)
    assert widget.result.settings.weights_folder == str(tmp_path)
    assert not downloads[0]


def test_a_failed_download_offers_the_folder(widget, monkeypatch):
    def refuse(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    widget.compare.download_button.native.click()
    assert "Weights folder" in settle(widget)
    assert is_asking(widget)
