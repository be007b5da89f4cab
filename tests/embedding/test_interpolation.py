import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial.distance import cdist

from napari_llpd.embedding.interpolation import Interpolation
from napari_llpd.embedding.pixels import Pixels
from napari_llpd.superpixels.graph import neighbour_lists


def interpolate(centres, values, positions, spacing):
    pairs = np.transpose(np.triu_indices(len(centres), 1)).astype(np.int32, order="C")
    way = Interpolation(values, centres, spacing, *neighbour_lists(pairs, len(centres)))
    owners = cdist(positions, centres).argmin(axis=1).astype(np.int32)
    return way(Pixels(None, None, owners, positions)).T


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (3.0, 1.0), (5.0, 1.0, 1.0)])
def test_matches_scipy_inside_the_hull_and_stays_in_range_outside(spacing):
    random, spacing = np.random.default_rng(0), np.array(spacing)
    centres = random.random((25, len(spacing))) * 50
    values = random.random((25, 2), np.float32)
    positions = random.random((500, len(spacing))) * 50
    found = interpolate(centres, values, positions, spacing)
    expected = LinearNDInterpolator(centres * spacing, values)(positions * spacing)
    inside = np.isfinite(expected[:, 0])
    assert 100 < inside.sum() < 500
    np.testing.assert_allclose(found[inside], expected[inside], atol=1e-5)
    assert values.min() - 1e-6 <= found.min() <= found.max() <= values.max() + 1e-6


def test_centres_on_a_line_by_hand():
    centres, values = np.array([[0.0, 2], [0, 6]]), np.array([[1], [3]], np.float32)
    positions = np.array([[0.0, 0], [0, 3], [0, 5], [0, 9], [2, 4]])
    found = interpolate(centres, values, positions, np.ones(2))
    np.testing.assert_allclose(found[:, 0], [1, 1.5, 2.5, 3, 2], atol=1e-2)
