import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import multivariate_normal

from napari_llpd.llpd.dendrogram import Dendrogram
from napari_llpd.llpd.spanning_tree import Legs
from napari_llpd.segmentation.materials import constants, mixture
from napari_llpd.segmentation.materials.division import faded_borders
from napari_llpd.superpixels.graph import SuperpixelGraph


def slow_sides(graph, points, is_second, cores):
    votes = np.zeros((len(points),) * 2)
    votes[*graph.pairs.T] = faded_borders(graph, points)
    votes = (votes + votes.T) * constants.VOTE * len(points) / (2 * votes.sum())
    second = is_second.astype(float)
    for _ in range(constants.N_ROUNDS):
        weights = graph.sizes * np.array([1 - second, second])
        scatters = [np.cov(points.T, aweights=row, ddof=0) for row in weights]
        pooled = np.average(scatters, axis=0, weights=weights.sum(axis=1))
        shared = constants.POOLING * pooled + constants.RIDGE * pooled.trace() * np.eye(3)
        logs = [
            multivariate_normal.logpdf(
                points, row @ points / row.sum(), (1 - constants.POOLING) * scatter + shared
            )
            for row, scatter in zip(weights, scatters, strict=True)
        ]
        second = expit(logs[1] - logs[0] + votes @ (2 * second - 1))
        second[cores] = 0, 1
    return second > 0.5


@pytest.mark.parametrize("seed", range(5))
def test_a_split_is_redrawn_as_a_slow_mixture_would(seed, monkeypatch):
    monkeypatch.setattr(constants, "N_REDRAWN", 1)
    random, ranks = np.random.default_rng(seed), np.arange(200)
    points = random.normal(size=(200, 3)) * np.where(ranks < 110, 1, 2)[:, np.newaxis]
    points = (points + 3 * (ranks >= 110)[:, np.newaxis]).astype(np.float32)
    pairs = np.c_[ranks[:-1], ranks[1:]].astype(np.int32)
    graph = SuperpixelGraph(random.uniform(1, 3, 200), points, points, pairs, np.ones(199))
    # The tree's split is 30 places too late.
    tree = Dendrogram.from_legs(Legs(pairs, 1.0 + (ranks[1:] == 140)), 200)
    cores = mixture.central_members(points, graph.sizes, (ranks >= 140).astype(int))

    leaves = mixture.redrawn(tree, graph, points).leaves
    np.testing.assert_array_equal(leaves, slow_sides(graph, points, ranks >= 140, cores))
    assert np.mean(leaves == (ranks >= 110)) > 0.9
