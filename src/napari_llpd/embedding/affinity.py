"""Gaussian affinities W = exp(−d²/σ²) with a unit diagonal, as products with a vector."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..llpd.dendrogram import Dendrogram
from ..runtime import checkpoint

# Euclidean affinities need the whole matrix.
MAX_DENSE_POINTS = 6000


class Affinity(NamedTuple):
    """`times(v)` is W·v for `size` points, and `sigma` is the kernel's width."""

    times: Callable[[NDArray[np.float64]], NDArray[np.float64]]
    size: int
    sigma: float


def llpd_affinity(tree: Dendrogram, bandwidth: float) -> Affinity:
    """Affinity by LLPD, with σ = `bandwidth` × the largest distance. Each product is O(n)."""
    sigma = bandwidth * tree.diameter or 1.0
    return tree_affinity(tree, np.exp(-np.square(tree.heights / sigma)), sigma)


def tree_affinity(tree: Dendrogram, weights: NDArray[np.float64], sigma: float) -> Affinity:
    """The affinity in which two points have the weight of the merge that joins them."""
    return Affinity(partial(_tree_product, tree, weights), tree.n_points, sigma)


def _tree_product(
    tree: Dendrogram, weights: NDArray[np.float64], vector: NDArray[np.float64]
) -> NDArray[np.float64]:
    return vector + tree.sum_over_others(weights, vector)


def euclidean_affinity(points: NDArray[np.float64], bandwidth: float) -> Affinity:
    """Affinity by Euclidean distance, with σ as in `llpd_affinity`. Time and memory are O(n²)."""
    squares = squared_distances(points)
    sigma = bandwidth * float(np.sqrt(squares.max())) or 1.0
    squares *= -1 / sigma**2
    return Affinity(np.exp(squares, out=squares).dot, len(points), sigma)


def check_dense(n_points: int) -> None:
    """Refuse Euclidean distances between more points than the stated limit."""
    if n_points > MAX_DENSE_POINTS:
        raise ValueError(
            f"distance='euclidean' compares every two superpixels and takes at most "
            f"{MAX_DENSE_POINTS}; there are about {n_points}. "
            "Raise region_size, or use distance='llpd'"
        )


def squared_distances(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """The full matrix of squared Euclidean distances."""
    from scipy.spatial.distance import cdist

    check_dense(len(points))
    checkpoint()
    return cdist(points, points, "sqeuclidean")
