"""Slow, independent references and the images that several test files share."""

import numpy as np
from scipy.spatial.distance import cdist


def minimax(legs):
    """All-pairs LLPD from a matrix of leg lengths, by Floyd and Warshall's algorithm."""
    paths = legs.copy()
    for via in range(len(paths)):
        paths = np.minimum(paths, np.maximum(paths[:, [via]], paths[[via]]))
    return paths


def llpd(points):
    return minimax(cdist(points, points))


def disc(noise=0.05, seed=0):
    """A noisy disc of radius 37, and where it is."""
    rows, columns = np.indices((128, 128))
    inside = np.hypot(rows - 60, columns - 70) <= 37
    return inside + np.random.default_rng(seed).normal(0, noise, inside.shape), inside


def accuracy(labels, truth):
    """The share of labelled pixels that are right under the best one-to-one matching."""
    from scipy.optimize import linear_sum_assignment

    valid = labels > 0
    table = np.zeros((labels.max() + 1, int(truth.max()) + 1))
    np.add.at(table, (labels[valid], truth[valid].astype(int)), 1)
    return table[linear_sum_assignment(table, maximize=True)].sum() / valid.sum()


def same_partition(first, second):
    pairs = np.unique(np.stack([np.ravel(first), np.ravel(second)]), axis=1)
    return pairs.shape[1] == len(np.unique(first)) == len(np.unique(second))
