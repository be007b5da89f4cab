import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from napari_llpd import metrics


def stripes(*columns):
    """A 240×320 image, whose default tolerance is 3 pixels, that changes label at `columns`."""
    return np.tile(np.searchsorted(columns, np.arange(320), side="right"), (240, 1))


def test_boundary_lies_on_the_top_left_side():
    assert np.flatnonzero(metrics.boundary_map(stripes(100)).any(axis=0)).tolist() == [99]
    assert np.flatnonzero(metrics.boundary_map(stripes(100).T).any(axis=1)).tolist() == [99]


def test_tolerance_is_a_share_of_the_diagonal():
    assert metrics.boundary_f(stripes(103), stripes(100)) == 1
    assert metrics.boundary_f(stripes(104), stripes(100)) == 0
    assert metrics.boundary_f(stripes(104), stripes(100), tolerance=0.01) == 1


def test_a_true_pixel_is_matched_once():
    counts = metrics.boundary_counts(stripes(99, 101), stripes(100))
    assert counts == (240, 480, 240, 240)
    assert (counts.precision, counts.recall, counts.f) == pytest.approx((1 / 2, 1, 2 / 3))


def test_any_truth_makes_a_pixel_correct_and_all_count_for_recall():
    counts = metrics.boundary_counts(stripes(50, 100), [stripes(50), stripes(100, 200)])
    assert (counts.precision, counts.recall) == pytest.approx((1, 2 / 3))


def test_each_truth_takes_the_nearest_boundary():
    assert metrics.boundary_counts(stripes(99, 102), [stripes(100), stripes(101)]).precision == 1
    assert metrics.boundary_counts(stripes(99, 102), [stripes(100), stripes(99)]).precision == 0.5


def test_no_boundaries():
    assert metrics.boundary_f(stripes(), stripes()) == 1
    assert metrics.boundary_f([[1]], [[2]]) == 1
    assert metrics.boundary_f(stripes(), stripes(100)) == 0
    assert metrics.boundary_f(stripes(100), stripes()) == 0


def test_mask_hides_boundaries_and_adds_none():
    counts = metrics.boundary_counts(stripes(100, 200, 250), stripes(100), mask=stripes(200) == 0)
    assert counts == (240, 240, 240, 240)


@pytest.mark.parametrize("tolerance", [0, 0.04, 0.08, 0.2, 1])
def test_matching_is_as_large_as_the_hungarian_method_finds(tolerance):
    rng = np.random.default_rng(0)
    for _ in range(40):
        shape = rng.integers(1, 25, size=2)
        drawn, true = rng.random((2, *shape)) < rng.uniform(0.1, 0.4, (2, 1, 1))
        is_near = cdist(np.argwhere(drawn), np.argwhere(true)) <= tolerance * np.hypot(*shape)
        most = is_near[linear_sum_assignment(is_near, maximize=True)].sum()
        counts = metrics.match_boundaries(drawn, true, tolerance=tolerance)
        assert counts == (most, drawn.sum(), most, true.sum())


def test_volumes_are_refused():
    volume = np.zeros((3, 4, 5), int)
    with pytest.raises(ValueError, match=r"labels has shape \(3, 4, 5\).*2-D"):
        metrics.boundary_f(volume, volume)


@pytest.mark.parametrize("tolerance", [-1, 2, np.nan, "wide"])
def test_bad_tolerance_is_named(tolerance):
    with pytest.raises(ValueError, match="tolerance is"):
        metrics.boundary_f(stripes(), stripes(), tolerance=tolerance)
