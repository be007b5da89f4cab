import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from napari_llpd.llpd import merging
from napari_llpd.llpd.dendrogram import Dendrogram
from napari_llpd.segmentation.materials import constants, likeness
from napari_llpd.superpixels.graph import SuperpixelGraph
from tests.references import accuracy


def tree_of(points, pairs, sizes=None):
    points = np.array(points, np.float32).reshape(len(points), -1)
    pairs = np.array(pairs, np.int32).reshape(-1, 2)
    sizes = np.ones(len(points)) if sizes is None else sizes
    graph = SuperpixelGraph(sizes, np.zeros((len(points), 2)), points, pairs, np.ones(len(pairs)))
    legs = likeness.Likeness(graph, points, is_thorough=True).legs(np.zeros(len(points), np.int32))
    assert len(legs.pairs) == len(points) - 1
    return Dendrogram.from_legs(legs, len(points))


def chain(count):
    return np.stack([np.arange(count - 1), np.arange(1, count)], axis=1)


def test_without_borders_or_links_it_is_wards_method(monkeypatch):
    monkeypatch.setattr(constants, "N_LINKS", 0)
    monkeypatch.setattr(merging, "SHARE", 0)
    points = np.random.default_rng(0).normal(size=(likeness.N_LAST_GROUPS, 3))
    expected = linkage(points, "ward")[:, 2] / np.sqrt(2 * len(points))
    np.testing.assert_allclose(tree_of(points, []).heights, expected, rtol=5e-3)


def test_a_slope_stays_whole_beside_a_smaller_step():
    values = np.r_[np.linspace(0, 1, 100), np.full(20, 1.3)]
    values += np.random.default_rng(0).normal(0, 0.002, 120)
    labels = tree_of(values, chain(120)).cut(2, np.ones(120))
    np.testing.assert_array_equal(labels, np.repeat([1, 2], [100, 20]))


@pytest.mark.parametrize("count", [40, likeness.N_LAST_GROUPS + 1, 5000])
def test_look_alikes_join_although_they_never_touch(count):
    random = np.random.default_rng(count)
    kinds = np.arange(count) % 4
    points = 10 * np.eye(4)[kinds] + random.normal(0, 0.3, (count, 4))
    sizes = random.uniform(1, 5, count)
    assert accuracy(tree_of(points, chain(count), sizes).cut(4, sizes), kinds) == 1


def test_equal_superpixels_are_joined_by_legs_of_length_zero():
    heights = tree_of(np.arange(900) // 300, chain(900)).heights
    assert np.count_nonzero(heights) == 2


def test_a_background_that_touches_everything_takes_few_rounds(monkeypatch):
    rounds = []
    monkeypatch.setattr(merging, "checkpoint", lambda: rounds.append(None))
    count = 20_000
    star = np.stack([np.zeros(count - 1), np.arange(1, count)], axis=1)
    for points in (np.zeros(count), np.random.default_rng(0).normal(size=(count, 5))):
        rounds.clear()
        tree_of(points, star, np.r_[1e6, np.ones(count - 1)])
        assert 0 < len(rounds) < 40


def test_one_superpixel_has_no_legs():
    assert tree_of([0.5], []).diameter == 0


def test_look_alikes_meet_although_another_lies_between_them_in_every_order():
    centres = np.array([(0, 0), (1, 30), (2, 0), (100, 0)])
    kinds = np.arange(400) // 100
    points = centres[kinds] + np.random.default_rng(0).normal(0, 0.01, (400, 2))
    labels = tree_of(points, chain(400)).cut(3, np.ones(400))
    assert accuracy(labels, np.array([0, 1, 0, 2])[kinds]) == 1


def test_merging_stays_within_leaves():
    points = np.random.default_rng(0).normal(size=(300, 2)).astype(np.float32)
    pairs, leaves = chain(300).astype(np.int32), np.arange(300, dtype=np.int32) % 3
    graph = SuperpixelGraph(np.ones(300), points, points, pairs, np.ones(299))
    legs = likeness.Likeness(graph, points, is_thorough=False).legs(leaves)
    assert len(legs.pairs) == 297
    np.testing.assert_array_equal(*leaves[legs.pairs].T)
