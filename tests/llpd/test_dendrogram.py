import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from napari_llpd.llpd.dendrogram import Dendrogram
from napari_llpd.llpd.seeds import spread_seeds
from napari_llpd.llpd.spanning_tree import Legs, euclidean_tree
from tests.references import llpd, same_partition


def tree_of(points):
    return Dendrogram.from_legs(euclidean_tree(points), len(points))


def random_points(seed):
    """Odd seeds give a coarse grid, with ties and duplicates."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(random.integers(1, 70), random.integers(1, 6)))
    return points.round() if seed % 2 else points


def test_points_on_a_line_by_hand():
    tree = tree_of(np.array([[0.0], [1], [5], [7], [7]]))
    assert tree.heights.tolist() == [0, 1, 2, 4]
    assert tree.distances_from(2).tolist() == [4, 4, 0, 2, 2]
    assert tree.cut(3, np.ones(5)).tolist() == [2, 2, 3, 1, 1]


@pytest.mark.parametrize("seed", range(12))
def test_distances_and_products_match_brute_force_minimax(seed):
    points = random_points(seed)
    tree, expected = tree_of(points), llpd(points)
    found = [tree.distances_from(point) for point in range(len(points))]
    np.testing.assert_allclose(found, expected, atol=1e-12)
    values = np.random.default_rng(seed).normal(size=len(points))
    product = tree.sum_over_others(tree.heights, values)
    np.testing.assert_allclose(product, expected @ values, atol=1e-10)


def test_cuts_are_single_linkage_and_keep_their_labels():
    points = np.random.default_rng(0).normal(size=(60, 3))
    tree, weights = tree_of(points), np.ones(60)
    for count in range(2, 20):
        before, after = tree.cut(count - 1, weights), tree.cut(count, weights)
        assert same_partition(after, fcluster(linkage(points), count, "maxclust"))
        assert set(after[after != before]) == {count}


def test_legs_that_leave_a_point_out_are_refused():
    with pytest.raises(ValueError, match="connect"):
        Dendrogram.from_legs(Legs(np.array([[0, 1]], np.int32), np.ones(1)), 3)


@pytest.mark.parametrize("seed", range(5))
def test_points_take_a_seed_that_is_nearest_by_llpd(seed):
    random = np.random.default_rng(seed)
    points, seeds = random.normal(size=(60, 2)), np.zeros(60, np.int32)
    seeds[:6] = [1, 2, 3, 1, 2, 3]
    labels = spread_seeds(tree_of(points).legs, seeds)
    distances = llpd(points)[:, :6]
    to_own = np.where(labels[:, np.newaxis] == seeds[:6], distances, np.inf).min(axis=1)
    np.testing.assert_array_equal(to_own, distances.min(axis=1))


def test_tied_legs_keep_their_order():
    lengths = np.random.default_rng(0).integers(4, size=999).astype(float)
    chain = np.c_[:999, 1:1000].astype(np.int32)
    tree = Dendrogram.from_legs(Legs(chain, lengths), 1000)
    np.testing.assert_array_equal(tree.legs, chain[np.argsort(lengths, kind="stable")])
