import numpy as np
import pytest
from skimage.filters import threshold_otsu

from napari_llpd.segmentation.materials.thresholds import best_cut, divide


def column(values):
    return np.array(values, np.float32)[:, np.newaxis]


def test_a_cut_solved_by_hand():
    cut = best_cut(column([0, 0, 0, 4]), np.full(4, 0.25))
    assert (cut.level, cut.gain, cut.share, cut.gap) == pytest.approx((2, 3, 1, 4))


@pytest.mark.parametrize("seed", range(5))
def test_without_rarity_it_is_otsus_threshold(seed):
    values = np.random.default_rng(seed).gamma(1 + seed, size=5000)
    level = best_cut(column(values), np.ones(5000)).level
    assert level == pytest.approx(threshold_otsu(values, nbins=4096), abs=0.01 * np.ptp(values))


def test_rarity_prefers_a_small_clear_class_to_halving_the_noise():
    values = np.random.default_rng(0).normal(size=10_000)
    values[:100] -= 7
    assert best_cut(column(values), np.ones(10_000)).level > -1
    assert -5 < best_cut(column(values), np.ones(10_000), rarity=0.4).level < -3


def test_a_cut_turns_to_where_the_classes_differ():
    random = np.random.default_rng(0)
    is_second = random.random(2000) < 0.5
    points = (random.normal(0, 0.1, (2000, 3)) + np.outer(is_second, (1, -2, 2))).astype(np.float32)
    cut = best_cut(points, np.ones(2000))
    assert abs(np.corrcoef(points @ cut.direction > cut.level, is_second)[0, 1]) > 0.999
    assert cut.gap == pytest.approx(3, rel=0.01)


def test_equal_points_have_no_cut():
    assert best_cut(np.ones((9, 2), np.float32), np.ones(9)) is None


def test_legs_are_the_roots_of_the_gains():
    points = column([0, 1, 10, 14])
    division = divide(points, points, np.ones(4), noise=0)
    assert division.leaves.tolist() == [0, 3, 1, 2]
    np.testing.assert_allclose(division.legs.lengths**2, [5.75**2, 2, 1 / 8], rtol=1e-5)
    assert division.legs.pairs.tolist() == [[1, 2], [2, 3], [0, 1]]
