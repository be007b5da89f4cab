"""Weighted k-means on (coordinates, points) arrays, and giving pixels their nearest centre."""

import warnings
from functools import cache
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import checkpoint, fast_kernel, spread
from ..superpixels.graph import cluster_means

N_STARTS, MAX_ROUNDS = 4, 40
# Further starts are given up once one round takes this many operations.
WORK_FOR_ALL_STARTS = 2 * 10**6
BLOCK = 1024


def nearest_centres(
    points: NDArray[f32], centres: NDArray[f32]
) -> tuple[NDArray[np.int32], NDArray[f32]]:
    """For each point, the index of the nearest row of `centres` and the squared distance to it."""
    count = points.shape[1]
    labels, squares = np.zeros(count, np.int32), np.full(count, np.inf, f32)
    spread(
        lambda start, stop: _assign(points, centres, start, stop, labels, squares),
        count,
        max(BLOCK, 4_000_000 // (centres.size + 1)),
    )
    return labels, squares


def kmeans(
    points: NDArray[f32], weights: NDArray[np.float64], n_clusters: int, seed: int
) -> NDArray[f32]:
    """The best centres, as rows, from a few k-means++ starts. Fewer if fewer points differ."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # Points that differ only by rounding are one point.
    rows = np.round(points.T / (np.abs(points).max(initial=0) or 1), 5)
    if not rows.any():
        return points.T[:1].copy()
    checkpoint()
    n_starts = int(np.clip(WORK_FOR_ALL_STARTS // (points.size * n_clusters), 1, N_STARTS))
    fit = KMeans(
        min(n_clusters, len(rows)), n_init=n_starts, max_iter=MAX_ROUNDS, random_state=seed
    )
    # On several threads its sums would depend on their order.
    with (
        _openmp().limit(limits=1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        clusters = np.unique(fit.fit_predict(rows, sample_weight=weights), return_inverse=True)[1]
    return np.ascontiguousarray(cluster_means(points.T, weights, clusters), f32)


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


@fast_kernel
def _assign(
    points: NDArray[f32],
    centres: NDArray[f32],
    start: int,
    stop: int,
    labels: NDArray[np.int32],
    squares: NDArray[f32],
) -> None:
    distances = np.empty(BLOCK, f32)
    for first in range(start, stop, BLOCK):
        offset, count = np.uintp(first), np.uintp(min(BLOCK, stop - first))
        for centre in range(len(centres)):
            for i in range(count):
                distances[i] = 0
            for axis in range(len(points)):
                origin = centres[centre, axis]
                for i in range(count):
                    gap = points[axis, offset + i] - origin
                    distances[i] += gap * gap
            for i in range(count):
                distance, least, held = distances[i], squares[offset + i], labels[offset + i]
                labels[offset + i] = held ^ ((held ^ centre) & -np.int32(distance < least))
                squares[offset + i] = min(distance, least)
