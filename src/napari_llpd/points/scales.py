"""The bandwidth and the number of clusters, from the eigengap over several scales.

This follows Little, Maggioni and Murphy, "Path-based spectral clustering" (the thesis's [1]).
"""

import numpy as np
from numpy.typing import NDArray

from ..llpd.dendrogram import Dendrogram
from ..runtime import checkpoint
from .settings import MIN_BANDWIDTH

MAX_AUTOMATIC_CLUSTERS = 20
N_SCALES = 16
SAMPLE_SIZE = 200
SAMPLES_PER_CLUSTER = 10


def widest_gap(
    tree: Dendrogram, n_clusters: int | None, bandwidth: float | None
) -> tuple[int, float]:
    """The count and the bandwidth with the widest eigengap; either stays as it is if given."""
    if tree.diameter == 0 or n_clusters == 1:
        return 1, bandwidth or 1.0
    if n_clusters and bandwidth:
        return n_clusters, bandwidth
    steps = _sampled_steps(tree, max(SAMPLE_SIZE, SAMPLES_PER_CLUSTER * (n_clusters or 0)))
    steps /= tree.diameter
    # With hardly more points than clusters, a narrow kernel makes every point a cluster.
    most = n_clusters or int(np.clip(len(steps) // 3, 2, MAX_AUTOMATIC_CLUSTERS))
    splits = np.sort(steps[steps > 0])[::-1]
    if not len(splits):
        splits = np.ones(1)
    highest, lowest = np.maximum([splits[0], splits[: most - 1][-1] / 4], MIN_BANDWIDTH)
    scales = np.array([bandwidth]) if bandwidth else np.geomspace(highest, lowest, N_SCALES)
    upper = np.maximum.accumulate(np.triu(np.tile(np.r_[0, steps], (len(steps) + 1, 1)), 1), axis=1)
    squares = np.square(upper + upper.T)
    gaps = np.array([np.diff(_eigenvalues(squares, scale, most + 1)) for scale in scales])
    fewest = n_clusters or 2
    scale, count = np.unravel_index(
        gaps[:, fewest - 1 :].argmax(), (len(scales), most - fewest + 1)
    )
    return fewest + int(count), float(scales[scale])


def _sampled_steps(tree: Dendrogram, size: int) -> NDArray[np.float64]:
    """The LLPD between successive points of an even sample of the leaf order.

    Every cluster is a run of that order, so each is sampled in proportion to its size.
    """
    size = min(size, tree.n_points)
    places = ((np.arange(size) + 0.5) * tree.n_points / size).astype(int)
    return np.maximum.reduceat(tree.heights[tree.dividers][: places[-1]], places[:-1])


def _eigenvalues(squares: NDArray[np.float64], sigma: float, count: int) -> NDArray[np.float64]:
    """The Laplacian's smallest eigenvalues, padded with ones."""
    checkpoint()
    # The floor keeps out subnormal numbers, which are slow.
    affinity = np.exp(np.maximum(-squares / sigma**2, -50))
    scales = affinity.sum(axis=1) ** -0.5
    mus = np.linalg.eigvalsh(affinity * scales * scales[:, np.newaxis])
    return 1 - np.r_[mus[::-1], np.zeros(count)][:count]
