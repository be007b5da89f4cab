import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from napari_llpd.embedding.kmeans import kmeans, nearest_centres


def test_weighted_means_by_hand():
    points = np.array([[0, 1, 10, 12]], np.float32)
    centres = kmeans(points, np.array([3.0, 1, 1, 1]), 2, seed=0)
    assert sorted(centres[:, 0]) == [0.25, 11]


def test_fewer_centres_when_fewer_points_differ():
    assert len(kmeans(np.array([[1, 1, 2, 2]], np.float32), np.ones(4), 3, seed=0)) == 2


def test_fits_as_well_as_scikit_learn_and_assigns_exactly():
    points = np.random.default_rng(0).normal(size=(4, 3000)).astype(np.float32)
    centres = kmeans(points, np.ones(3000), 8, seed=0)
    labels, squares = nearest_centres(points, centres)
    np.testing.assert_array_equal(labels, cdist(points.T, centres).argmin(axis=1))
    assert squares.sum() < 1.02 * KMeans(8, n_init=4, random_state=0).fit(points.T).inertia_
