import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_llpd.embedding.affinity import llpd_affinity
from napari_llpd.embedding.eigenpairs import solve
from napari_llpd.embedding.extension import EuclideanExtension, LLPDExtension
from napari_llpd.llpd.dendrogram import Dendrogram
from napari_llpd.llpd.spanning_tree import euclidean_tree
from tests.references import llpd, minimax


def problem(seed):
    random = np.random.default_rng(seed)
    points, queries = random.random((45, 3)), random.normal(0.5, 0.4, (60, 3))
    if seed % 2:
        points, queries = (points * 4).round() / 4, (queries * 8).round() / 8
    anchors = np.sort(random.integers(45, size=60)).astype(np.int32)
    return points, Dendrogram.from_legs(euclidean_tree(points), 45), queries, anchors


def kernel_shares(distances, sigma):
    kernels = np.exp(-np.square(np.array(distances) / sigma))
    return (kernels / kernels.sum(axis=1, keepdims=True)).T


@pytest.mark.parametrize("seed", range(6))
def test_distances_match_minimax_with_the_query_appended(seed):
    # Extending the identity gives every kernel value, and so every distance.
    points, tree, queries, anchors = problem(seed)
    found = LLPDExtension(points, np.eye(45), 0.4, tree)(queries, anchors)
    distances = [llpd(np.vstack([points, query]))[-1, :-1] for query in queries]
    np.testing.assert_allclose(found, kernel_shares(distances, 0.4), rtol=1e-5)


def test_linked_queries_take_only_their_listed_legs():
    points, tree, queries, anchors = problem(0)
    members = (np.arange(45)[:, np.newaxis] + [0, 3, 11]) % 45
    links = np.arange(0, 136, 3), members.ravel().astype(np.int32)
    found = LLPDExtension(points, np.eye(45), 0.6, tree, links)(queries, anchors)
    distances = []
    for query, anchor in zip(queries, anchors, strict=True):
        legs = np.pad(llpd(points), (0, 1), constant_values=np.inf)
        legs[-1, members[anchor]] = cdist([query], points[members[anchor]])
        distances.append(minimax(np.minimum(legs, legs.T))[-1, :-1])
    np.testing.assert_allclose(found, kernel_shares(distances, 0.6), rtol=1e-5)


def test_euclidean_extension_matches_its_formula():
    points, _, queries, anchors = problem(0)
    found = EuclideanExtension(points, np.eye(45), 0.7)(queries, anchors)
    np.testing.assert_allclose(found, kernel_shares(cdist(queries, points), 0.7), rtol=1e-6)


def test_each_point_gets_its_own_coordinates_back():
    points, tree, _, _ = problem(0)
    spectrum = solve(llpd_affinity(tree, 1), 6, seed=0)
    values = spectrum.vectors / (1 - spectrum.eigenvalues)
    found = LLPDExtension(points, values, spectrum.sigma, tree)(points, np.zeros(45, np.int32))
    np.testing.assert_allclose(found.T, spectrum.vectors, atol=1e-6)


def test_far_outliers_stay_finite():
    points, tree, _, _ = problem(0)
    far, anchors = np.full((1, 3), 1e4), np.zeros(1, np.int32)
    np.testing.assert_allclose(LLPDExtension(points, np.eye(45), 1e-3, tree)(far, anchors), 1 / 45)
    nearest = EuclideanExtension(points, np.eye(45), 1e-3)(far, anchors)
    assert nearest[cdist(far, points).argmin()] == pytest.approx(1)
