import numpy as np
import pytest
from scipy.linalg import eigh

from napari_llpd.detection.biased_cuts import biased_cut, heavy_tailed_affinity
from napari_llpd.llpd.dendrogram import Dendrogram
from napari_llpd.llpd.spanning_tree import euclidean_tree
from tests.references import llpd


@pytest.mark.parametrize("gamma", [-0.1, -2.0])
def test_it_is_the_weighted_sum_of_all_eigenvectors(gamma):
    points = np.random.default_rng(0).normal(size=(50, 2))
    tree = Dendrogram.from_legs(euclidean_tree(points), 50)
    affinity = heavy_tailed_affinity(tree, 0.3)
    weights = 1 / (1 + np.square(llpd(points) / 0.3))
    degrees = np.diag(weights.sum(axis=1))
    values, vectors = eigh(degrees - weights, degrees)
    seeds = np.isin(np.arange(50), [3, 17]).astype(float)
    expected = vectors[:, 1:] @ (vectors[:, 1:].T @ degrees @ seeds / (values[1:] - gamma))
    np.testing.assert_allclose(biased_cut(affinity, seeds, gamma), expected, atol=1e-5)
