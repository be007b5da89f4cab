"""The bandwidth and the number of clusters, from the eigengap over several scales.

This follows Little, Maggioni and Murphy, "Path-based spectral clustering" (the thesis's [1]).
"""

import numpy as np
from numpy.typing import NDArray

from ..llpd.dendrogram import Dendrogram
from ..llpd.queries import distance_matrix
from ..runtime import checkpoint
from .constants import MAX_AUTOMATIC_CLUSTERS, N_SCALES, SAMPLE_SIZE, SAMPLES_PER_CLUSTER
from .settings import MIN_BANDWIDTH


def widest_gap(
    tree: Dendrogram, n_clusters: int | None, bandwidth: float | None
) -> tuple[int, float]:
    """The count and the bandwidth with the widest eigengap; either stays as it is if given."""
    if tree.diameter == 0 or n_clusters == 1:
        return 1, bandwidth or 1.0
    if n_clusters and bandwidth:
        return n_clusters, bandwidth
    # Every cluster is a run of the leaf order, so an even sample of that has each in proportion.
    size = min(max(SAMPLE_SIZE, SAMPLES_PER_CLUSTER * (n_clusters or 0)), tree.n_points)
    places = ((np.arange(size) + 0.5) * tree.n_points / size).astype(int)
    distances = distance_matrix(tree, np.argsort(tree.places)[places]) / tree.diameter
    steps, squares = distances.diagonal(1), np.square(distances)
    # With hardly more points than clusters, a narrow kernel makes every point a cluster.
    most = n_clusters or int(np.clip(len(steps) // 3, 2, MAX_AUTOMATIC_CLUSTERS))
    splits = np.sort(steps[steps > 0])[::-1]
    if not len(splits):
        splits = np.ones(1)
    highest, lowest = np.maximum([splits[0], splits[: most - 1][-1] / 4], MIN_BANDWIDTH)
    scales = np.array([bandwidth]) if bandwidth else np.geomspace(highest, lowest, N_SCALES)
    gaps = np.array([np.diff(_eigenvalues(squares, scale, most + 1)) for scale in scales])
    fewest = n_clusters or 2
    scale, count = np.unravel_index(
        gaps[:, fewest - 1 :].argmax(), (len(scales), most - fewest + 1)
    )
    return fewest + int(count), float(scales[scale])


def _eigenvalues(squares: NDArray[np.float64], sigma: float, count: int) -> NDArray[np.float64]:
    """The Laplacian's smallest eigenvalues, padded with ones."""
    checkpoint()
    # The floor keeps out subnormal numbers, which are slow.
    affinity = np.exp(np.maximum(-squares / sigma**2, -50))
    scales = affinity.sum(axis=1) ** -0.5
    mus = np.linalg.eigvalsh(affinity * scales * scales[:, np.newaxis])
    return 1 - np.r_[mus[::-1], np.zeros(count)][:count]
