import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import napari_llpd as nl
from napari_llpd.llpd.queries import kth_distances
from napari_llpd.points.distances import dendrogram_of
from napari_llpd.points.settings import ClusterSettings

LINE = [[0], [1], [2], [7], [9]]


def floyd(lengths):
    for via in range(len(lengths)):
        lengths = np.minimum(lengths, np.maximum.outer(lengths[via], lengths[via]))
    return lengths


@pytest.fixture(params=[None, 0], ids=["distinct", "ties and repeats"])
def points(request):
    values = np.random.default_rng(0).normal(0, 2, (80, 2))
    return values if request.param is None else values.round(request.param)


def test_a_line_by_hand():
    assert nl.llpd_matrix(LINE)[[0, 3]].tolist() == [[0, 1, 1, 5, 5], [5, 5, 5, 0, 2]]
    distances, indices = nl.llpd_neighbors(LINE, 2)
    assert distances.tolist() == [[1, 1], [1, 1], [1, 1], [2, 5], [2, 5]]
    assert indices[3:, 0].tolist() == [4, 3]
    assert nl.llpd_matrix([[1, 2]]).tolist() == [[0]]


def test_the_matrix_agrees_with_floyd(points):
    np.testing.assert_allclose(nl.llpd_matrix(points), floyd(cdist(points, points)))


@pytest.mark.parametrize("k", [1, 10, 79])
def test_neighbours_are_the_nearest_others(points, k):
    matrix = floyd(cdist(points, points))
    np.fill_diagonal(matrix, np.inf)
    distances, indices = nl.llpd_neighbors(points, k)
    np.testing.assert_allclose(distances, np.sort(matrix)[:, :k])
    np.testing.assert_allclose(distances, np.take_along_axis(matrix, indices, 1))
    assert all(len(set(row)) == k for row in indices)
    tree = dendrogram_of(points, ClusterSettings())
    np.testing.assert_allclose(kth_distances(tree, k), distances[:, -1])


@pytest.mark.parametrize("count", [2, 6])
def test_thresholds_agree_with_algorithm_1(points, count):
    lengths = cdist(points, points)
    exact = floyd(lengths)
    expected = np.zeros_like(exact)
    for threshold in np.geomspace(exact.max(), exact[exact > 0].min(), count):
        components = connected_components(lengths <= threshold * (1 + 1e-12))[1]
        expected[np.equal.outer(components, components) & (lengths > 0)] = threshold
    np.testing.assert_allclose(nl.llpd_matrix(points, n_thresholds=count), expected)


def test_a_neighbour_graph_allows_only_its_own_steps():
    points = np.random.default_rng(4).random((200, 2))
    lengths = cdist(points, points)
    is_step = lengths <= np.sort(lengths)[:, [3]]
    expected = floyd(np.where(is_step | is_step.T, lengths, np.inf))
    matrix = nl.llpd_matrix(points, graph_neighbors=3)
    assert (matrix > nl.llpd_matrix(points) + 1e-9).any()
    is_connected = np.isfinite(expected)
    np.testing.assert_allclose(matrix[is_connected], expected[is_connected])


def test_the_components_of_a_neighbour_graph_are_joined():
    assert np.array_equal(nl.llpd_matrix(LINE, graph_neighbors=1), nl.llpd_matrix(LINE))


@pytest.mark.parametrize(
    ("points", "error", "message"),
    [
        ([1, 2, 3], ValueError, r"shape \(n, dimensions\).*\(3,\)"),
        (np.empty((0, 2)), ValueError, "at least one"),
        ([[0, 1], [np.nan, 1]], ValueError, "row 1 holds nan"),
        ([[1e200], [0]], ValueError, "row 0"),
        ([["a"]], TypeError, "real numbers"),
        ([[1j]], TypeError, "complex"),
        (np.zeros((15_001, 1)), ValueError, "15,001 rows.*at most 15,000"),
    ],
)
def test_bad_points_are_refused(points, error, message):
    with pytest.raises(error, match=message):
        nl.llpd_matrix(points)


@pytest.mark.parametrize(("k", "error"), [(0, ValueError), (5, ValueError), (1.5, TypeError)])
def test_a_bad_k_is_refused(k, error):
    with pytest.raises(error, match="k must be a whole number from 1 to 4"):
        nl.llpd_neighbors(LINE, k)


def test_distances_do_not_import_scikit_learn():
    code = "import sys, napari_llpd as nl; nl.llpd_matrix; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "napari_llpd.points.distances" in modules
    assert "sklearn" not in modules
