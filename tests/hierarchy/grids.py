"""Small lattices, and dense matrices to check the factored ones against."""

import numpy as np
from scipy.linalg import expm
from scipy.spatial.distance import cdist

from napari_llpd.hierarchy.lattice import Lattice


def grid(rows, columns, seed=None):
    """A 4-connected mesh of unit cells; with a seed, its conductances are random."""
    cells = np.arange(rows * columns).reshape(rows, columns)
    down = np.column_stack([cells[:-1].ravel(), cells[1:].ravel()])
    across = np.column_stack([cells[:, :-1].ravel(), cells[:, 1:].ravel()])
    pairs = np.vstack([down, across])
    ones = np.ones(len(pairs))
    weights = ones if seed is None else np.random.default_rng(seed).uniform(0.05, 1, len(pairs))
    return Lattice(np.ones(cells.size), pairs, weights, ones.copy(), ones.copy())


def dense_laplacian(lattice):
    weights = np.zeros((len(lattice.masses),) * 2)
    weights[tuple(lattice.pairs.T)] = lattice.conductances
    weights += weights.T
    return np.diag(weights.sum(axis=1)) - weights


def dense_kernel(lattice, time):
    """Column j holds the chances of a walker that left cell j."""
    return expm(-time * dense_laplacian(lattice) / lattice.masses)


def dense_similarity(points, width):
    """The paper's A, with its zero diagonal."""
    return np.exp(-cdist(points, points, "sqeuclidean") / width**2) - np.eye(len(points))
