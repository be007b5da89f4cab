from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from scipy.optimize import nnls

import napari_llpd as nl
from napari_llpd.measurement.spectra.constants import BRIGHTNESS_WEIGHT
from napari_llpd.samples import hyperspectral_scene
from tests.references import disc

BANDS = np.linspace(400, 1000, 31)
PURE = np.array([0.3 + 0.25 * np.sin(BANDS / 90 + phase) for phase in (0, 2, 4)])
SHARES = np.random.default_rng(0).dirichlet([0.3] * 3, (20, 30)).transpose(2, 0, 1)
MIXED = np.tensordot(PURE.T, SHARES, 1)
CUBE = nl.Cube(MIXED, 0, BANDS, "nm")
DISC, INSIDE = disc()


def by_nnls(pixels, spectra):
    """The same problem, pixel by pixel, without each one's missing bands."""
    weight = np.sqrt(BRIGHTNESS_WEIGHT * np.square(spectra).sum() / len(spectra))
    found = []
    for pixel in pixels:
        known = np.isfinite(pixel)
        matrix = np.vstack([spectra.T[known], np.full(len(spectra), weight)])
        shares = nnls(matrix, np.append(pixel[known], weight), maxiter=10_000)[0]
        found.append(shares / shares.sum())
    return np.transpose(found)


def test_exact_mixtures_are_recovered():
    found = nl.unmix(CUBE, PURE)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, SHARES, atol=1e-6)


@pytest.mark.parametrize(("count", "n_bands"), [(1, 5), (2, 3), (4, 30), (7, 6), (40, 60)])
@pytest.mark.parametrize("gaps", [0, 0.02])
def test_scipy_agrees(count, n_bands, gaps):
    random = np.random.default_rng(count)
    spectra = 5 + random.normal(size=(count, n_bands)).cumsum(axis=1) / n_bands**0.5
    pixels = random.dirichlet([0.3] * count, 300) @ spectra + random.normal(0, 0.1, (300, n_bands))
    if n_bands > 10:
        pixels[random.random(pixels.shape) < gaps] = np.nan
    found = nl.unmix(pixels.reshape(10, 30, -1), spectra, channel_axis=-1).reshape(count, -1)
    assert found.min() >= 0
    np.testing.assert_allclose(found, by_nnls(pixels, spectra), atol=1e-5)


def test_shade_does_not_change_the_shares():
    shaded = MIXED * np.linspace(0.6, 1.2, 30)
    assert np.abs(nl.unmix(shaded, PURE, channel_axis=0) - SHARES).max() < 0.02


@pytest.mark.parametrize(
    ("stored", "given", "tolerance"),
    [(1e4, 1, 1e-5), (1, 100, 1e-5), (100, 1e4, 1e-5), (65535, 1, 0.01), (1e-6, 1, 0.01)],
)
def test_the_scale_of_values_does_not_matter(stored, given, tolerance):
    found = nl.unmix(MIXED * stored, PURE * given, channel_axis=0)
    np.testing.assert_allclose(found, SHARES, atol=tolerance)


def test_a_library_is_resampled_and_meets_the_file_s_gain_and_offset():
    fine = np.arange(450.0, 1100, 10)
    spectra = [0.3 + 0.25 * np.sin(fine / 90 + phase) for phase in (0, 2, 4)]
    library = nl.Library(("a", "b", "c"), fine, np.multiply(spectra, 100))
    stored = np.rint((MIXED + 0.2) / 2.75e-5).astype(np.uint16)
    cube = nl.Cube(
        stored, 0, BANDS / 1e3, "µm", gains=np.full(31, 2.75e-5), offsets=np.full(31, -0.2)
    )
    np.testing.assert_allclose(nl.unmix(cube, library), SHARES, atol=2e-3)


def test_a_rare_object_on_a_dark_belt_keeps_the_endmembers_scale():
    belt = np.full((31, 200, 200), 0.01)
    belt[:, :2, :3] = MIXED[:, :2, :3]
    belt[:, 0, 0] = PURE[0]
    found = nl.unmix(belt, PURE, channel_axis=0)
    np.testing.assert_allclose(found[:, 1, :3], SHARES[:, 1, :3], atol=1e-5)


def test_what_is_missing_is_left_out():
    data = MIXED.copy()
    data[3], data[7], data[9, 5], data[:, 0], data[:, 1], data[2, 8, 8] = (
        99,
        -1,
        np.nan,
        -1,
        np.nan,
        np.inf,
    )
    mask = np.arange(30) + np.zeros((20, 1)) > 1
    found = nl.unmix(replace(CUBE, data=data, bad_bands=(3,), no_data=-1), PURE, mask=mask)
    mask[:2] = False
    np.testing.assert_allclose(found, SHARES * mask, atol=1e-6)
    masked = np.ma.masked_array(MIXED, np.broadcast_to(~mask, MIXED.shape))
    np.testing.assert_allclose(nl.unmix(masked, PURE, channel_axis=0), SHARES * mask, atol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", ">f8", "f2", "u2", ">i2"])
def test_any_dtype_and_order(dtype):
    data = np.asfortranarray(np.moveaxis(MIXED * 1e4, 0, 1).astype(dtype))
    data.flags.writeable = False
    for mask in (np.ones((20, 30), bool), SHARES[0] > 0.1):
        found = nl.unmix(data, PURE, channel_axis=1, mask=None if mask.all() else mask)
        np.testing.assert_allclose(found, SHARES * mask, atol=1e-3)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (1, 2, 0)], ids=["BSQ", "BIL", "BIP"])
def test_any_interleave_with_and_without_a_no_data_value(order):
    data = np.ascontiguousarray((MIXED * 1e4).transpose(order), np.int16)
    cube = nl.Cube(data, order.index(0), no_data=-1)
    np.testing.assert_allclose(nl.unmix(cube, PURE), SHARES, atol=1e-3)
    data.transpose(np.argsort(order))[30, 4, 5] = -1
    np.testing.assert_allclose(nl.unmix(cube, PURE), SHARES, atol=1e-3)


def test_repeated_endmembers_and_black_or_negative_pixels_still_sum_to_one():
    data = MIXED.copy()
    data[:, 0], data[:, 1] = 0, -5 * MIXED[:, 1]
    found = nl.unmix(data, PURE[[0, 1, 2, 0]], channel_axis=0)
    np.testing.assert_allclose(found.sum(axis=0), 1, atol=1e-6)
    np.testing.assert_allclose((found[0] + found[3])[2:], SHARES[0, 2:], atol=1e-6)


@pytest.mark.parametrize("image", [DISC, DISC * 1e-6, DISC + 1000, INSIDE])
def test_a_grey_image_is_a_mixture_of_its_two_levels(image):
    result = nl.segment(image, 2)
    inner = nl.unmix(image, result)[result.labels[60, 70] - 1]
    assert np.abs(inner - INSIDE).mean() < 0.06


def test_a_lazy_cube_stays_lazy_and_agrees():
    reads = []

    def read(block):
        reads.append(block.shape)
        return block

    lazy = da.from_array(MIXED, (-1, 5, 5)).map_blocks(read, meta=MIXED[:0])
    mask = SHARES[0] > 0.01
    found = nl.unmix(replace(CUBE, data=lazy), PURE, mask=mask)
    assert isinstance(found, da.Array)
    assert len(reads) <= 2
    np.testing.assert_allclose(found.compute(), SHARES * mask, atol=1e-6)


def test_axes_of_length_one_and_time():
    assert nl.unmix(MIXED[:, np.newaxis], PURE, channel_axis=0).shape == (3, 1, 20, 30)
    series = nl.Cube(np.stack([MIXED, MIXED[:, ::-1]]), 1, axes="TCYX")
    np.testing.assert_allclose(nl.unmix(series, PURE)[:, 1], SHARES[:, ::-1], atol=1e-6)


def test_purest_pixels_are_nearer_the_truth_than_means_however_they_are_tiled():
    shares = np.random.default_rng(1).dirichlet([0.3] * 3, (70, 80))
    data, labels = shares @ PURE, 10 * shares.argmax(axis=-1) + 10
    found = nl.endmembers(labels, data)
    assert found.names == ("label 10", "label 20", "label 30")
    means = np.array([data[labels == label].mean(axis=0) for label in (10, 20, 30)])
    assert np.abs(found.spectra - PURE).max() < 0.4 * np.abs(means - PURE).max()
    tiled = nl.endmembers(da.from_array(labels, 32), da.from_array(data, (25, 40, 9)))
    np.testing.assert_allclose(tiled.spectra, found.spectra)
    data[:3], data[::7, ::5, 4], data[..., 9] = np.nan, np.nan, np.nan
    gapped = nl.endmembers(labels, data).spectra
    assert np.isnan(gapped[:, 9]).all()
    np.testing.assert_allclose(np.delete(gapped - found.spectra, 9, axis=1), 0, atol=0.01)


def test_a_result_gives_a_plane_for_each_segment():
    cube = hyperspectral_scene(shape=(60, 70))[0]
    result = nl.segment(cube, 5)
    found = nl.unmix(cube, result)
    assert np.mean(found.argmax(axis=0) + 1 == result.labels) > 0.8


def test_an_undeclared_fill_is_left_out():
    data = MIXED.copy()
    data[:, :3] = -9999
    found = nl.unmix(data, PURE, channel_axis=0)
    assert not found[:, :3].any()
    np.testing.assert_allclose(found[:, 3:], SHARES[:, 3:], atol=1e-6)


def test_what_the_result_left_out_stays_out():
    data = np.moveaxis(MIXED, 0, -1).copy()
    data[:3] = 0.3
    found = nl.unmix(data, nl.segment(data, 3, channel_axis=-1, no_data=0.3))
    assert not found[:, :3].any()
    np.testing.assert_allclose(found[:, 3:].sum(axis=0), 1, atol=1e-6)


@pytest.mark.parametrize(
    ("spectra", "error", "message"),
    [
        (PURE.T, ValueError, "31 bands"),
        (np.ones((33, 31)), ValueError, "at most 32 endmembers"),
        (PURE * [[1], [np.nan], [1]], ValueError, "'spectrum 2'"),
        (MIXED, ValueError, r"endmembers must have the shape \(spectra, bands\)"),
        ("library.sli", TypeError, "read_library"),
        (None, TypeError, "endmembers must hold"),
    ],
)
def test_bad_endmembers_are_named(spectra, error, message):
    with pytest.raises(error, match=message):
        nl.unmix(CUBE, spectra)
