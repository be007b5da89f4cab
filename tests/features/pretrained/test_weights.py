import shutil
import threading

import huggingface_hub
import numpy as np
import pytest
from skimage import data

import napari_llpd as nl
from napari_llpd.features.pretrained import weights
from napari_llpd.features.pretrained.block import DinoBlock

PHOTO = data.chelsea()[::4, ::4]


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """An empty cache, and no connection."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="module")
def folder(dinov2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    shutil.copy(weights.weights_file(), folder)
    return folder


def test_no_connection_names_the_way_out(offline):
    with pytest.raises(ConnectionError, match=r"model\.safetensors from https.* weights_folder"):
        nl.segment(PHOTO, features="dinov2")


def test_the_other_features_need_no_weights(offline):
    assert nl.segment(PHOTO, 3).n_segments == nl.segment(PHOTO, 3, features="texture").n_segments


def test_a_folder_works_offline(folder, offline):
    result = nl.segment(PHOTO, 3, features="dinov2", weights_folder=folder, feature_scale=1)
    assert result.n_segments == 3
    assert result.settings.weights_folder == str(folder)


def test_a_folder_without_the_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=f"weights_folder.*{tmp_path.name}"):
        nl.segment(PHOTO, features="dinov2", weights_folder=tmp_path)
    with pytest.raises(TypeError, match="weights_folder must be a path"):
        nl.segment(PHOTO, features="dinov2", weights_folder=3)


@pytest.mark.parametrize("damage", ["one bit", "cut short"])
def test_damaged_weights_are_refused(folder, tmp_path, damage):
    content = np.fromfile(folder / weights.FILE_NAME, np.uint8)
    content[-1] ^= 1
    content[: 1000 if damage == "cut short" else None].tofile(tmp_path / weights.FILE_NAME)
    with pytest.raises(ValueError, match=r"damaged.*SHA-256"):
        weights.load_network(str(tmp_path))


def test_features_from_other_weights_are_refused():
    with pytest.raises(ValueError, match="SHA-256 0123"):
        DinoBlock(1.0, None, weights_hash="0123")


def test_a_download_reports_its_progress_and_can_be_cancelled(offline, monkeypatch):
    cancelled, stopped = threading.Event(), threading.Event()

    def download(*_, tqdm_class, **__):
        bar = tqdm_class(total=weights.N_BYTES, disable=True)
        bar.update(weights.N_BYTES // 2)
        try:
            # The connection hangs until after Cancel, and then goes on.
            cancelled.wait(30)
            bar.update(1)
        except InterruptedError:
            stopped.set()
            raise

    def watcher(stage):
        if stage == "Downloading DINOv2: 44 of 88 MB" and stage.share == 0.5:
            raise KeyError("cancel")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with nl.watch(watcher), pytest.raises(KeyError, match="cancel"):
        weights.load_network()
    cancelled.set()
    assert stopped.wait(30)
