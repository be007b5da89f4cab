import numpy as np
import pytest
import scipy.linalg
from scipy.spatial.distance import cdist

from napari_llpd.embedding.affinity import euclidean_affinity, llpd_affinity
from napari_llpd.embedding.eigenpairs import eigengap, solve
from napari_llpd.llpd.dendrogram import Dendrogram
from napari_llpd.llpd.spanning_tree import euclidean_tree
from tests.references import llpd


def affinities(points, distance, bandwidth):
    """Ours, and the dense matrix."""
    distances = llpd(points) if distance == "llpd" else cdist(points, points)
    dense = np.exp(-np.square(distances / (bandwidth * distances.max())))
    if distance == "euclidean":
        return euclidean_affinity(points, bandwidth), dense
    tree = Dendrogram.from_legs(euclidean_tree(points), len(points))
    return llpd_affinity(tree, bandwidth), dense


def check_against_dense_solver(affinity, dense, count):
    degrees = np.diag(dense.sum(axis=1))
    expected = scipy.linalg.eigh(degrees - dense, degrees, eigvals_only=True)[:count]
    values, vectors, *_ = solve(affinity, count, seed=0)
    np.testing.assert_allclose(values, expected, atol=1e-8)
    np.testing.assert_allclose((degrees - dense) @ vectors, degrees @ vectors * values, atol=1e-6)
    np.testing.assert_allclose(vectors.T @ degrees @ vectors, np.eye(count), atol=1e-6)


@pytest.mark.parametrize("distance", ["llpd", "euclidean"])
@pytest.mark.parametrize("size", [40, 300])
@pytest.mark.parametrize("bandwidth", [0.3, 1])
def test_embedding_matches_a_dense_generalised_solver(distance, size, bandwidth):
    points = np.random.default_rng(size).random((size, 3))
    check_against_dense_solver(*affinities(points, distance, bandwidth), count=10)


@pytest.mark.parametrize("count", [3, 8, 12])
def test_repeated_eigenvalues_are_all_found(count):
    cloud = np.random.default_rng(0).integers(0, 1024, (40, 2)) / 1024
    points = np.concatenate([cloud + np.array([2 * shift, 0]) for shift in range(8)])
    check_against_dense_solver(*affinities(points, "llpd", 1), count=count)


@pytest.mark.parametrize("bandwidth", [1e-9, 0.02, 0.1, 1e9])
def test_extreme_bandwidths_give_finite_vectors(bandwidth):
    affinity, _ = affinities(np.random.default_rng(1).random((400, 3)), "llpd", bandwidth)
    spectrum = solve(affinity, 20, seed=0)
    assert np.isfinite(spectrum.vectors).all()
    assert (np.diff(spectrum.eigenvalues) >= 0).all()


def test_eigengap_by_hand():
    assert eigengap(np.array([0, 0.5, 0.55, 0.9, 0.95])) == 3
    assert eigengap(np.array([0.0])) == 1
