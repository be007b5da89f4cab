"""The benchmark's schemes and command, on data that can be scored by hand."""

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from tests.benchmarks import quality
from tests.benchmarks.common import bsds

COLUMNS = np.tile(np.arange(100), (8, 1))


def bands(count):
    return COLUMNS * count // 100


@pytest.fixture
def folder(tmp_path):
    """One image, which one truth divides into 2 equal bands and another into 5."""
    for part in ("images", "groundTruth"):
        (tmp_path / part / "val").mkdir(parents=True)
    Image.new("RGB", (100, 8)).save(tmp_path / "images/val/1.jpg")
    cells = np.array([{"Segmentation": bands(2)}, {"Segmentation": bands(5)}])
    savemat(tmp_path / "groundTruth/val/1.mat", {"groundTruth": cells})
    return tmp_path


def test_schemes():
    # Images, settings, truths; the same number serves as covering, PRI and VI.
    values = np.array([[[0.9, 0.5], [0.2, 0.4]], [[0.1, 0.3], [0.6, 0.4]]])
    sweeps = list(np.stack([values] * 3, axis=-1))
    assert bsds.ods(sweeps) == pytest.approx((0.45, 0.45, 0.4))
    assert bsds.ois(sweeps) == pytest.approx((0.6, 0.6, 0.25))
    assert bsds.dynamic(sweeps) == pytest.approx((0.75, 0.75, 0.15))


def test_command_prints_both_tables(folder, monkeypatch, capsys):
    monkeypatch.setitem(quality.ROWS, "bands", bsds.Row(lambda _: bands, [1], by_count=True))
    quality.main([str(folder), "val", "--rows", "bands", "--boundaries"])
    lines = capsys.readouterr().out.splitlines()
    assert "| bands | 1.000 / 1.000 | 1.000 / 1.000 | 0.00 / 0.00 |" in lines
    # One segment covers 1/2 and 1/5, at 1 and log2(5) bits.
    assert "| bands | 1 | 0.350 / 0.350 | 0.349 / 0.349 | 1.66 / 1.66 | 0.000 / 0.000 |" in lines


def test_command_names_a_missing_split(folder, capsys):
    with pytest.raises(SystemExit):
        quality.main([str(folder), "train"])
    assert "has no .jpg files" in capsys.readouterr().err


def test_noise_strengths():
    grey, rng = np.full((200, 200, 3), 128, np.uint8), np.random.default_rng(0)
    assert quality.gaussian(grey, rng).std() == pytest.approx(25.5, rel=0.02)
    pixels = quality.salt_and_pepper(grey, rng)
    for value in (0, 255):
        assert (pixels == value).all(axis=-1).mean() == pytest.approx(0.025, rel=0.1)
