"""Each image keeps its own description."""

import pickle
import subprocess
import sys
import warnings
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from skimage import data

import napari_llpd as nl
from napari_llpd.images.units import conversion
from tests.references import accuracy, disc

PHOTO = data.coffee()[::4, ::4]
DISC, INSIDE = disc()


def test_settings_carry_no_description_to_the_next_image():
    def cube(no_data):
        values = np.stack([DISC, -DISC]).round(1)
        values[:, :4] = no_data
        return nl.Cube(values, 0, no_data=no_data, spacing=(1, 1))

    labels = nl.segment(cube(-3), **nl.segment(cube(0), 2).settings).labels
    assert not labels[:4].any()
    assert labels[4:].all()
    assert nl.segment(DISC, **nl.segment(PHOTO).settings).labels.shape == DISC.shape


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("tile_size", [None, 64])
def test_an_axis_of_length_one_changes_nothing(axis, tile_size):
    spacing = np.insert([6.5, 6.5], axis, 1)
    for image in (PHOTO, DISC):
        plain = nl.segment(image, tile_size=tile_size)
        result = nl.segment(np.expand_dims(image, axis), spacing=spacing, tile_size=tile_size)
        for name in ("labels", "superpixels", "mean_image"):
            expected = np.expand_dims(np.asarray(getattr(plain, name)), axis)
            np.testing.assert_array_equal(np.asarray(getattr(result, name)), expected)
        assert result.distance_from(np.insert([9, 9], axis, 0)).shape == result.labels.shape


def test_a_single_frame_and_plane_are_no_volume():
    stack = np.stack([DISC, DISC.T, -DISC])
    labels = nl.segment(nl.Cube(stack[None, :, None], 1, axes="TCZYX"), 3).labels
    np.testing.assert_array_equal(labels[0], nl.segment(stack, 3, channel_axis=0).labels)


def test_gaps_in_masked_bands_and_in_an_xarray_get_no_label():
    gaps = np.zeros(DISC.shape, bool)
    gaps[:9] = True
    bands = [np.ma.masked_array(DISC * gain, gaps) for gain in (1, 2)]
    np.testing.assert_array_equal(nl.segment(bands, 2, channel_axis=0).labels == 0, gaps)

    class Undecoded(SimpleNamespace):
        def __array__(self, *_, **__):
            return np.where(gaps, 0.5, DISC)

    labels = nl.segment(Undecoded(attrs={"_FillValue": 0.5}), 2).labels
    np.testing.assert_array_equal(labels == 0, gaps)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_a_fourth_channel_that_is_no_alpha_is_used(wrap):
    image = np.dstack([np.full((*DISC.shape, 3), 0.5), DISC + 1])
    assert accuracy(np.asarray(nl.segment(wrap(image), 2).labels), INSIDE) > 0.99


def test_a_setting_acts_or_the_result_says_that_it_did_not():
    faint = np.dstack([np.linspace(0, 1, 128) + 0 * DISC, 1e-4 * DISC, 1e-4 * DISC])
    each = nl.segment(faint, 2, channel_scaling="each")
    assert accuracy(each.labels, INSIDE) > 0.95 > accuracy(nl.segment(faint, 2).labels, INSIDE)
    assert "refined" in nl.segment(PHOTO, to_pixels="refined").notes[0]
    assert "channel_scaling" in nl.segment(DISC, channel_scaling="each").notes[0]
    assert "features" in nl.segment(DISC, preset="LLPDI", features="texture").notes[0]


def test_warnings_point_at_the_caller_and_are_true():
    with pytest.warns(UserWarning, match="told apart") as caught:
        nl.segment(np.ones((20, 20)), 5)
    assert caught[0].filename == __file__
    result = pickle.loads(pickle.dumps(nl.segment(DISC.astype(">f4"), 2)))
    with warnings.catch_warnings(action="error"):
        assert len(result.table()) == 2


def test_a_thread_that_outlives_the_main_one_gets_its_result():
    script = """
import threading, numpy as np, napari_llpd as nl
def work():
    threading.main_thread().join()
    print(nl.segment(np.arange(700 * 700).reshape(700, 700) // 245000, 2).n_segments)
threading.Thread(target=work).start()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "2", done.stderr


@pytest.mark.parametrize("text", ["=1+1", "(", "1/0", "m**", "10 um", "nan", "<b>x</b>"])
def test_text_that_is_no_unit_converts_to_nothing(text):
    assert conversion(text, "m") == conversion("m", text) == 1
    assert conversion("microns", "mm") == pytest.approx(1e-3)


def test_a_series_may_leave_its_channel_axis_open():
    series = nl.Cube(np.random.default_rng(0).random((3, 20, 24)), "auto", axes="TYX")
    assert nl.segment(series, 2).labels.shape == (3, 20, 24)
