from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from napari_llpd.features.denoising import Noise, denoised, estimate_noise
from napari_llpd.features.filters import binned, blur, padded_into_gaps
from napari_llpd.features.settings import FeatureSettings
from napari_llpd.features.values import extract_features

HALVES = np.tile(np.arange(120) >= 60, (90, 1)).astype(np.float32)


def features_of(image):
    return extract_features(FeatureSettings().read(image), FeatureSettings())


def unscaled(plane, valid=None):
    valid = np.ones(plane.shape, bool) if valid is None else valid
    values = (plane * valid)[np.newaxis].astype(np.float32)
    return replace(features_of(plane), values=values, valid=valid)


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (30, 3), (3, 9, 11)])
def test_blur_is_the_binomial_filter_on_each_plane(shape):
    values = np.random.default_rng(0).random((2, *shape), np.float32)
    expected = values
    for axis in (-1, -2):
        expected = ndimage.convolve1d(expected, np.r_[1, 4, 6, 4, 1] / 16, axis, mode="nearest")
    found = blur(values, np.array([1, 3], np.float32))
    np.testing.assert_allclose(found, [expected[0], 3 * expected[1]], rtol=1e-5)


def test_bins_average_only_valid_pixels():
    values = np.array([[[1, 3, 0, 0, 9], [0, 8, 0, 0, 9]]], np.float32)
    means, valid = binned(values, values[0] > 0, (2, 2))
    assert means.tolist() == [[[4, 0]]]
    assert valid.tolist() == [[True, False]]


def test_padding_stops_at_its_reach_and_at_the_ends_of_rows():
    values = np.zeros((1, 4, 5), np.float32)
    values[0, 0, 4] = 7
    expected = np.zeros_like(values)
    expected[0, :3, 2:] = 7
    np.testing.assert_array_equal(padded_into_gaps(values, values[0] > 0, 2), expected)


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "rocket", "camera"])
def test_clean_pictures_are_left_alone(name):
    features = features_of(getattr(data, name)())
    assert denoised(features, estimate_noise(features)) is features


@pytest.mark.parametrize("deviation", [0.03, 0.1])
def test_grain_is_measured_and_removed_and_the_edge_stays(deviation):
    features = unscaled(np.random.default_rng(0).normal(HALVES, deviation))
    noise = estimate_noise(features)
    assert not noise.has_impulses
    assert noise.grain[0] == pytest.approx(deviation, rel=0.25)
    errors = denoised(features, noise).values[0] - HALVES
    assert errors.std() < deviation / 2.5
    assert np.abs(errors[:, 59:61]).mean() < deviation


def test_impulses_are_found_and_removed():
    rng = np.random.default_rng(0)
    features = unscaled(np.where(rng.random(HALVES.shape) < 0.03, 1 - HALVES, HALVES))
    noise = estimate_noise(features)
    assert noise == Noise(True, (0,))
    assert (denoised(features, noise).values[0] != HALVES).mean() < 0.002


def test_gaps_neither_darken_their_neighbours_nor_fill_up():
    valid = np.random.default_rng(0).random((40, 40)) > 0.2
    cleaned = denoised(unscaled(np.ones((40, 40)), valid), Noise(True, (0.5,)))
    np.testing.assert_allclose(cleaned.values[0], valid, atol=1e-5)
