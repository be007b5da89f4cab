import math

import numpy as np
import pytest

from napari_llpd.llpd import merging
from napari_llpd.llpd.dendrogram import Dendrogram
from napari_llpd.llpd.merging import merge_regions
from napari_llpd.llpd.spanning_tree import Legs
from napari_llpd.segmentation.regions.islands import join_islands
from napari_llpd.superpixels.pairs import sum_pairs


def mean_strength(regions, pairs, borders):
    return borders[:, 1] / borders[:, 0]


def merged(count, pairs, strengths, cost=mean_strength):
    borders = np.stack([np.ones(len(pairs)), strengths], axis=1).astype(np.float32)
    return merge_regions(np.ones((count, 1), np.float32), np.array(pairs, np.int32), borders, cost)


def lattice(side):
    index = np.arange(side * side).reshape(side, side)
    return np.r_[
        np.c_[index[:-1].ravel(), index[1:].ravel()],
        np.c_[index[:, :-1].ravel(), index[:, 1:].ravel()],
    ]


def test_a_square_solved_by_hand():
    merges = merged(4, [(0, 1), (2, 3), (0, 2), (1, 3)], [1, 2, 9, 5])
    assert merges.legs.tolist() == [[0, 1], [2, 3], [1, 3]]
    assert merges.costs.tolist() == [1, 2, 7]
    assert merges.parents.tolist() == [2, 2, -1]


def test_a_merge_is_never_lower_than_those_inside_it():
    def falls_with_size(regions, pairs, borders):
        return borders[:, 1] / regions[pairs, 0].sum(axis=1) ** 2

    merges = merged(3, [(0, 1), (1, 2)], [8, 9], falls_with_size)
    assert merges.costs.tolist() == [2, 1]
    assert merges.heights().tolist() == [2, 2]


@pytest.mark.parametrize("seed", range(3))
def test_one_merge_a_round_is_average_linkage(monkeypatch, seed):
    monkeypatch.setattr(merging, "SHARE", 0)
    pairs = lattice(6)
    strengths = np.random.default_rng(seed).random(len(pairs))
    owners, expected = np.arange(36), []
    while len(set(owners)) > 1:
        sides = np.sort(owners[pairs], axis=1)
        mean, a, b = min(
            (strengths[(sides == (a, b)).all(axis=1)].mean(), a, b) for a, b in sides if a != b
        )
        expected.append(mean)
        owners[owners == b] = a
    np.testing.assert_allclose(merged(36, pairs, strengths).costs, expected, rtol=1e-5)


@pytest.mark.parametrize("graph", ["lattice", "chain", "star"])
@pytest.mark.parametrize("tied", [False, True])
def test_legs_span_the_graph_in_few_rounds(graph, tied):
    count, others = 10_000, np.arange(1, 10_000)
    pairs = {
        "lattice": lattice(100),
        "chain": np.c_[others - 1, others],
        "star": np.c_[0 * others, others],
    }[graph]
    rounds = []

    def cost(*sums):
        rounds.append(1)
        return mean_strength(*sums)

    merges = merged(count, pairs, np.arange(len(pairs)) * (not tied), cost)
    assert len(rounds) < 20 * math.log2(count)
    assert set(map(tuple, merges.legs.tolist())) <= set(map(tuple, pairs.tolist()))
    assert len(merges.legs) == count - 1
    assert Dendrogram.from_legs(Legs(merges.legs, merges.heights()), count).n_points == count


def test_summed_pairs_match_a_dictionary():
    rng = np.random.default_rng(0)
    pairs = rng.integers(40, size=(900, 2), dtype=np.int32)
    owners = rng.integers(-1, 25, 40, dtype=np.int32)
    sums = rng.integers(9, size=(900, 1)).astype(np.float32)
    ranks = rng.permutation(900).astype(np.int32)
    expected = {}
    for (a, b), value, rank in zip(np.sort(owners[pairs]), sums[:, 0], ranks, strict=True):
        if 0 <= a != b:
            total, least = expected.get((a, b), (0, rank))
            expected[a, b] = (total + value, min(least, rank))
    count = sum_pairs(pairs, sums, owners, ranks)
    assert list(map(tuple, pairs[:count])) == list(expected)
    assert list(zip(sums[:count, 0], ranks[:count], strict=True)) == list(expected.values())


def test_islands_join_last_by_colour_and_specks_first():
    forest = Legs(np.array([[0, 1]], np.int32), np.array([0.9]))
    sizes = np.array([100.0, 100, 100, 100, 1])
    colours = np.array([[0.0], [0.2], [0.8], [0.15], [0.7]])
    tree = Dendrogram.from_legs(join_islands(forest, sizes, colours), 5)
    np.testing.assert_allclose(tree.heights, [0, 0.9, 1.05, 1.65])
    assert tree.cut(2, sizes).tolist() == [1, 1, 2, 1, 2]


def test_many_regions_are_hurried_and_the_last_are_not():
    pairs, counts = lattice(40).astype(np.int32), []
    strengths = np.random.default_rng(0).random(len(pairs))
    borders = np.stack([np.ones(len(pairs)), strengths], axis=1).astype(np.float32)

    def cost(regions, pairs, borders):
        counts.append(len(np.unique(pairs)))
        return mean_strength(regions, pairs, borders)

    merge_regions(np.ones((1600, 1), np.float32), pairs, borders, cost, 0.2, hurried_above=400)
    before, left = np.array(counts[:-1]), np.divide(counts[1:], counts[:-1])
    assert left[before > 400].max() < 0.8 < left[(before <= 400) & (before > 30)].min()


@pytest.mark.parametrize("regret", [4, np.inf])
def test_prices_below_zero_are_paid(regret):
    rounds = iter(range(10))

    def cost(regions, pairs, borders):
        assert next(rounds) < 3, "a round merged nothing"
        return borders[:, 0].copy()

    pairs, borders = np.array([[0, 1], [1, 2]], np.int32), np.array([[-1], [-2]], np.float32)
    merges = merge_regions(np.ones((3, 1), np.float32), pairs, borders, cost, regret=regret)
    assert merges.costs.tolist() == [-2, -1]
