import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

from napari_llpd.llpd import spanning_tree
from napari_llpd.llpd.kd_tree import KDTree
from napari_llpd.llpd.spanning_tree import euclidean_legs, euclidean_tree, join_components
from napari_llpd.runtime import watch

KINDS = {
    "uniform": lambda random, shape: random.random(shape),
    "clumps": lambda random, shape: random.normal(20 * random.integers(2, size=shape)),
    "lattice with repeats": lambda random, shape: random.integers(6, size=shape).astype(float),
    "all equal": lambda random, shape: np.ones(shape),
    "float32": lambda random, shape: random.random(shape, np.float32),
    "far from the origin": lambda random, shape: 1e9 + random.random(shape),
}


def n_components(pairs, count):
    return connected_components(coo_array((np.ones(len(pairs)), pairs.T), (count, count)))[0]


@pytest.fixture(params=[0, 10**6], ids=["Boruvka", "Prim"])
def route(request, monkeypatch):
    monkeypatch.setattr(spanning_tree, "PRIM_POINTS_PER_AXIS", request.param)


@pytest.mark.usefixtures("route")
def test_points_on_a_line_are_joined_in_order():
    legs = euclidean_tree(np.array([[7.0], [0], [3], [1], [3]]))
    assert sorted(legs.lengths) == [0, 1, 2, 4]
    assert n_components(legs.pairs, 5) == 1


@pytest.mark.usefixtures("route")
def test_one_point_has_no_legs():
    assert euclidean_tree(np.zeros((1, 3))).pairs.shape == (0, 2)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(2, 2), (17, 1), (513, 2), (1300, 3), (700, 5), (300, 12)])
def test_lengths_are_those_of_single_linkage(kind, shape):
    points = KINDS[kind](np.random.default_rng(0), shape)
    legs = euclidean_tree(points)
    assert n_components(legs.pairs, len(points)) == 1
    np.testing.assert_allclose(np.sort(legs.lengths), linkage(points, "single")[:, 2], rtol=1e-6)


@pytest.mark.parametrize("n_given", [0, 1, 150, 3000])
def test_joining_adds_the_least_length(n_given):
    random = np.random.default_rng(1)
    points = random.random((300, 3))
    given = random.integers(300, size=(n_given, 2), dtype=np.int32)
    legs = join_components(points, euclidean_legs(points, given))
    costs = cdist(points, points)
    costs[given[:, 0], given[:, 1]] = 1e-7
    assert np.array_equal(legs.pairs[:n_given], given)
    assert len(legs.pairs) - n_given == n_components(given, 300) - 1
    least = minimum_spanning_tree(costs).sum()
    assert legs.lengths[n_given:].sum() == pytest.approx(least, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_nearest_points_agree_with_brute_force(kind):
    random = np.random.default_rng(2)
    points, queries = KINDS[kind](random, (333, 4)), KINDS[kind](random, (50, 4))
    squares, indices = KDTree.build(points).nearest(queries, 7)
    expected = cdist(queries, points, "sqeuclidean")
    np.testing.assert_allclose(squares, np.sort(expected)[:, :7])
    np.testing.assert_allclose(squares, np.take_along_axis(expected, indices, 1))


@pytest.mark.usefixtures("route")
def test_a_watcher_can_cancel():
    def cancel(stage):
        raise InterruptedError

    with watch(cancel), pytest.raises(InterruptedError):
        euclidean_tree(np.random.default_rng(0).random((100, 2)))
