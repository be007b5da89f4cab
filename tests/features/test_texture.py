import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from napari_llpd.features.pyramid import HALVING, halved, resized
from napari_llpd.features.texture import FAINTEST, N_MEASURES, TOP_LEVEL, TextureBlock

EDGES, SPOTS, POLARITY, COHERENCE = range(4)
# The first row of the finest detail in the widest window.
WIDE = 4


def bank(values, valid=None, aspect=None):
    values = np.ascontiguousarray(values, np.float32)
    valid = np.ones(values.shape[1:], bool) if valid is None else valid
    features = SimpleNamespace(
        values=values * valid, valid=valid, aspect=aspect or (1.0,) * valid.ndim, shape=valid.shape
    )
    return TextureBlock()(features)


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("factors", [(2, 1, 2), (1, 2, 2), (2, 2, 2)])
def test_halving_matches_scipy(factors):
    values = noise(2, 9, 14, 11)
    expected = values
    for axis in np.flatnonzero(np.equal(factors, 2)) + 1:
        blurred = ndimage.correlate1d(expected, HALVING, axis, mode="nearest", origin=-1)
        expected = blurred.take(range(0, expected.shape[axis], 2), axis)
    np.testing.assert_allclose(halved(values, factors), expected, atol=1e-6)


def test_enlarging_matches_scipy_and_shrinking_skips_no_pixel():
    values = noise(1, 6, 8)
    expected = ndimage.zoom(values[0], (4, 1.5), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(resized(values, (4, 1.5), (24, 12))[0], expected, atol=1e-6)
    for column in range(10, 20):
        line = np.zeros((1, 1, 40), np.float32)
        line[..., column] = 1
        assert resized(line, (1, 0.2), (1, 8)).sum() == pytest.approx(0.2)


def test_a_ramp_has_its_slope_one_direction_and_no_spots():
    y, x = np.indices((160, 160))
    middle = bank([0.003 * y + 0.004 * x]).values[:, 20, 20]
    # A central difference spans two pixels.
    assert np.exp(middle[EDGES]) == pytest.approx(np.hypot(0.01, FAINTEST), rel=1e-3)
    assert np.exp(middle[SPOTS]) == pytest.approx(FAINTEST, rel=1e-3)
    assert middle[COHERENCE] == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(middle[N_MEASURES:], 0.007 * 81.5, rtol=1e-4)


def test_noise_has_no_direction_and_specks_have_their_sign():
    assert bank(noise(1, 128, 128)).values[WIDE + COHERENCE].mean() < 0.1
    assert bank(noise(1, 40, 40, 40)).values[WIDE + COHERENCE].mean() < 0.1
    specks = noise(1, 128, 128) > 0.97
    assert bank(specks).values[WIDE + POLARITY].min() > 0.4
    assert bank(~specks).values[WIDE + POLARITY].max() < -0.4


@pytest.mark.parametrize("shape", [(2, 64, 96), (1, 32, 48, 32)])
def test_turning_and_mirroring_the_image_turn_the_bank(shape):
    values = noise(*shape)
    turned = bank(values.swapaxes(1, -1)[:, ::-1]).values
    np.testing.assert_allclose(turned[:, ::-1].swapaxes(1, -1), bank(values).values, atol=1e-4)


def test_thick_planes_are_measured_in_world_space():
    z = np.indices((40, 48, 48))[0]
    thin, thick = bank([0.01 * z]), bank([0.04 * z], aspect=(4.0, 1.0, 1.0))
    assert (thin.steps, thick.steps) == ((4, 4, 4), (1, 4, 4))
    assert thick.values[EDGES, 20, 6, 6] == pytest.approx(thin.values[EDGES, 5, 6, 6], abs=1e-3)


@pytest.mark.parametrize("shape", [(100, 120), (12, 50, 50)])
def test_a_gap_shows_no_edge(shape):
    valid = np.ones(shape, bool)
    valid[3:7, 13:41] = False
    values = np.full((1, *shape), 0.7)
    np.testing.assert_allclose(bank(values, valid).values, bank(values).values, atol=1e-3)


def test_texture_beside_a_gap_is_that_of_the_valid_pixels():
    values, valid = noise(1, 128, 128), np.indices((128, 128))[1] < 62
    beside = bank(values, valid).values[WIDE + EDGES, :, 14]
    np.testing.assert_allclose(beside, bank(values).values[WIDE + EDGES, :, 14], atol=0.08)


def test_a_tile_with_its_margin_has_the_features_of_the_whole():
    values, valid = noise(2, 40, 400), noise(40, 400) > 0.1
    start, reach = 9 * 2**TOP_LEVEL, TextureBlock.reach
    window = np.s_[..., start - reach : start + 48 + reach]
    tile = bank(values[window], valid[window]).values[..., reach // 4 : -reach // 4]
    whole = bank(values, valid).values[..., start // 4 : start // 4 + 12]
    np.testing.assert_allclose(tile, whole, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (7, 9), (2, 3, 5), (3, 4, 9, 9)])
def test_any_shape_gives_finite_features(shape):
    for valid in (None, np.zeros(shape, bool)):
        grid = bank(noise(2, *shape), valid)
        assert grid.values.shape == (N_MEASURES + 6, *-(-np.array(shape) // grid.steps))
        assert np.isfinite(grid.values).all()


def test_the_block_pickles():
    assert pickle.loads(pickle.dumps(TextureBlock())) == TextureBlock()
