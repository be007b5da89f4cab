"""Weighted k-means on (coordinates, points) arrays.

With scikit-learn's, the thesis's methods take a third longer, and a second more to start.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import checkpoint, fast_kernel, spread

MAX_STARTS = 4
MAX_ROUNDS = 40
# Further starts are given up once one round takes this many operations.
WORK_FOR_ALL_STARTS = 10**8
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
    random = np.random.default_rng(seed)
    n_starts = np.clip(WORK_FOR_ALL_STARTS // (points.size * n_clusters + 1), 1, MAX_STARTS)
    fits = [
        lloyd(points, weights, _seeds(points, weights, n_clusters, random)) for _ in range(n_starts)
    ]
    return min(fits, key=lambda fit: fit[0])[1]


def _seeds(
    points: NDArray[f32], weights: NDArray[np.float64], n_clusters: int, random: np.random.Generator
) -> NDArray[f32]:
    centres = np.empty((n_clusters, len(points)), f32)
    count = points.shape[1]
    labels, squares = np.zeros(count, np.int32), np.full(count, np.inf, f32)
    chances = weights.cumsum()
    # Points that differ only by rounding are one point.
    negligible = 1e-10 * float(np.square(points).max(initial=0))
    for index in range(n_clusters):
        checkpoint()
        centres[index] = points[:, chances.searchsorted(random.random() * chances[-1])]
        _assign(points, centres[index : index + 1], 0, count, labels, squares)
        if squares.max() <= negligible:
            return centres[: index + 1]
        chances = (weights * squares).cumsum()
    return centres


def lloyd(
    points: NDArray[Any],
    weights: NDArray[np.float64],
    centres: NDArray[Any],
    nearest: Callable[..., Any] = nearest_centres,
    n_rounds: int = MAX_ROUNDS,
    least_mass: float = 0,
) -> tuple[float, NDArray[Any], NDArray[np.float64]]:
    """The inertia, centres and their masses. A centre that draws under `least_mass` is dropped."""
    previous = np.inf
    for _ in range(n_rounds):
        labels, squares = nearest(points, centres)
        inertia, masses = _move(points, weights, labels, squares, centres)
        stays = masses >= min(least_mass, masses.max())
        centres, masses = centres[stays], masses[stays]
        if abs(previous - inertia) <= 1e-4 * inertia:
            break
        previous = inertia
    return inertia, centres, masses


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


@fast_kernel
def _move(
    points: NDArray[f32],
    weights: NDArray[np.float64],
    labels: NDArray[np.int32],
    squares: NDArray[f32],
    centres: NDArray[f32],
) -> tuple[float, NDArray[np.float64]]:
    """Move the centres to their points' means. Gives the earlier inertia, and their masses."""
    n_axes = len(points)
    sums = np.zeros((len(centres), n_axes + 1))
    inertia = 0.0
    for i in range(len(labels)):
        label, weight = np.uintp(labels[i]), weights[i]
        inertia += weight * squares[i]
        sums[label, n_axes] += weight
        for axis in range(n_axes):
            sums[label, axis] += weight * points[axis, i]
    for centre in range(len(centres)):
        for axis in range(n_axes if sums[centre, n_axes] else 0):
            centres[centre, axis] = sums[centre, axis] / sums[centre, n_axes]
    return inertia, sums[:, n_axes]
