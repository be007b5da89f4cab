"""Biased normalized cuts (Maji, Vishnoi and Malik 2011)."""

import math

import numpy as np
from numpy.typing import NDArray

from ..embedding.affinity import Affinity, tree_affinity
from ..llpd.dendrogram import Dendrogram

TOLERANCE = 1e-6


def heavy_tailed_affinity(tree: Dendrogram, sigma: float) -> Affinity:
    """W = 1 / (1 + d²/σ²) by LLPD. Unlike a Gaussian, it still ranks points far beyond σ."""
    return tree_affinity(tree, 1 / (1 + np.square(tree.heights / sigma)), sigma)


def biased_cut(affinity: Affinity, seeds: NDArray[np.float64], gamma: float) -> NDArray[np.float64]:
    """The sum of v (v′ D s) / (λ − γ) over all non-constant eigenvectors, for γ < 0.

    s is `seeds` made D-orthogonal to the constant. The sum solves (D − W − γD) x = D s, so no
    eigenvector is needed: each step of the iteration shrinks the error by 1 / (1 − γ).
    """
    degrees = affinity.times(np.ones(affinity.size))
    bias = seeds - np.average(seeds, weights=degrees)
    cut = np.zeros(affinity.size)
    for _ in range(math.ceil(-math.log(TOLERANCE) / math.log(1 - gamma))):
        cut = (bias + affinity.times(cut) / degrees) / (1 - gamma)
    return cut
