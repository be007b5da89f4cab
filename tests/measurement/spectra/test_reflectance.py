from dataclasses import replace

import dask.array as da
import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd.measurement.spectra import reflectance as module

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.uniform(0, 1.1, (5, 8, 6))
# A line scanner: each column of each band has its own dark current and sensitivity.
DARK = RANDOM.uniform(90, 110, (5, 1, 6))
WHITE = DARK + RANDOM.uniform(1000, 3000, (5, 1, 6))
CUBE = nl.Cube(DARK + TRUTH * (WHITE - DARK), 0, np.arange(400.0, 900, 100), "nm", no_data=-1)


def lines(line):
    """A recording whose noise averages to nothing."""
    return line + np.array([-7, 7, -3, 3])[:, np.newaxis]


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lines,
        lambda x: x[:, 0],
        lambda x: np.repeat(x, 8, axis=1),
        lambda x: replace(CUBE, data=lines(x)),
    ],
    ids=["one line", "lines", "flat line", "whole", "cube"],
)
def test_line_scan_references(form):
    found = nl.reflectance(CUBE, form(WHITE), form(DARK))
    assert (found.data.dtype, found.no_data) == (np.float32, None)
    assert found.wavelengths is CUBE.wavelengths
    np.testing.assert_allclose(found.data, TRUTH, atol=1e-6)


def test_bands_last_with_an_axis_of_length_one():
    last = [np.moveaxis(x, 0, -1) for x in (CUBE.data, lines(WHITE), DARK[:, 0], TRUTH)]
    np.testing.assert_allclose(nl.reflectance(*last[:3], channel_axis=-1), last[3], atol=1e-6)
    found = nl.reflectance(
        CUBE.data[:, np.newaxis], WHITE[:, np.newaxis], DARK[:, np.newaxis], channel_axis=0
    )
    np.testing.assert_allclose(found, TRUTH[:, np.newaxis], atol=1e-6)


def test_a_patch_of_panel_a_number_and_unsigned_counts_below_the_dark():
    counts = np.array([[[60, 5]], [[110, 10]]], np.uint16)
    patch = np.array([110, 210], np.uint16).reshape(2, 1, 1) + np.zeros((3, 3), np.uint16)
    found = nl.reflectance(counts, patch, 10, panel=[1, 0.5], channel_axis=0)
    np.testing.assert_allclose(found, [[[0.5, -0.05]], [[0.25, 0]]], atol=1e-7)


def test_dead_elements_and_no_data_are_nan_and_the_input_is_kept():
    white, data = WHITE.copy(), CUBE.data.astype(np.float32)
    white[1, 0, 2], data[3, 4, 5] = DARK[1, 0, 2], -1
    before, expected = data.copy(), TRUTH.copy()
    expected[1, :, 2] = expected[3, 4, 5] = np.nan
    found = nl.reflectance(replace(CUBE, data=data), white, DARK)
    np.testing.assert_allclose(found.data, expected, atol=1e-6)
    np.testing.assert_array_equal(data, before)


def test_lazy_and_huge_cubes_give_lazy_results(monkeypatch):
    lazy = nl.reflectance(replace(CUBE, data=da.from_array(CUBE.data, 3)), lines(WHITE), DARK)
    monkeypatch.setattr(module, "MAX_LOADED_BYTES", 500)
    for found in (lazy, nl.reflectance(CUBE, lines(WHITE), DARK)):
        assert isinstance(found.data, da.Array)
        np.testing.assert_allclose(found.data.compute(), TRUTH, atol=1e-6)


def test_a_time_series():
    series = replace(CUBE, data=np.stack([CUBE.data] * 2), channel_axis=1, axes="TCYX")
    np.testing.assert_allclose(nl.reflectance(series, WHITE, DARK).data, [TRUTH] * 2, atol=1e-6)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"white": DARK, "dark": WHITE}, ValueError, "swapped"),
        ({"white": WHITE[1:]}, ValueError, "white must have the cube's 5 bands; got 4"),
        ({"white": replace(CUBE, wavelengths=CUBE.wavelengths + 50)}, ValueError, "wavelengths"),
        ({"white": WHITE, "panel": 99}, ValueError, "not in per cent"),
        ({"white": WHITE, "dark": "dark.hdr"}, TypeError, "dark must be a Cube"),
    ],
)
def test_bad_references_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        nl.reflectance(CUBE, **keywords)
