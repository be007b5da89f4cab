"""The exact Euclidean minimum spanning tree, which holds every longest-leg path."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, fast_kernel
from .boruvka import connecting_pairs
from .kd_tree import KDTree

WORK_BETWEEN_CHECKPOINTS = 10**8
# Prim's algorithm is the quicker up to this many points for each dimension, in float64.
PRIM_POINTS_PER_AXIS = 800


class Legs(NamedTuple):
    """The edges of a graph: rows of two vertices, and their lengths. Length zero is an edge too."""

    pairs: NDArray[np.int32]
    lengths: NDArray[np.float64]


def euclidean_legs(points: NDArray[Any], pairs: NDArray[np.int32]) -> Legs:
    """The given pairs of (n, dimensions) points, with their Euclidean lengths."""
    gaps = points[pairs[:, 0]].astype(np.float64) - points[pairs[:, 1]]
    return Legs(pairs, np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))


def euclidean_tree(points: NDArray[Any]) -> Legs:
    """The minimum spanning tree of the complete graph on float32 or float64 points.

    Equal points are joined by legs of length zero. The time is near O(n log n) when the points
    fill few dimensions, and O(n²) at worst.
    """
    if len(points) <= PRIM_POINTS_PER_AXIS * points.shape[1] * 8 // points.itemsize:
        return euclidean_legs(points, _prim(points))
    return euclidean_legs(points, connecting_pairs(points, np.empty((0, 2), np.int32)))


def join_components(points: NDArray[Any], legs: Legs) -> Legs:
    """The legs, followed by the shortest Euclidean ones that connect their components."""
    added = euclidean_legs(points, connecting_pairs(points, legs.pairs))
    return Legs(np.vstack([legs.pairs, added.pairs]), np.r_[legs.lengths, added.lengths])


def neighbour_legs(points: NDArray[Any], n_neighbours: int) -> Legs:
    """The legs from each point to its nearest ones, with the graph's components joined."""
    squares, near = KDTree.build(points).nearest(points, min(n_neighbours + 1, len(points)))
    sources = np.repeat(np.arange(len(points), dtype=np.int32), near.shape[1])
    pairs = np.stack([sources, near.ravel()], axis=1)
    return join_components(points, Legs(pairs, np.sqrt(squares.ravel())))


def _prim(points: NDArray[Any]) -> NDArray[np.int32]:
    """Quadratic in time but linear in memory, and its loops vectorise."""
    count = len(points)
    outside = np.array(points.T, order="C")
    names, sources = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
    nearest, distances = np.full(count, np.inf, points.dtype), np.zeros(count, points.dtype)
    # Floats that are not negative sort as their bits do, and only an integer minimum vectorises.
    ranks = nearest.view(f"i{points.itemsize}")
    step = max(1, WORK_BETWEEN_CHECKPOINTS // points.size)
    for start in range(count - 1, 0, -step):
        checkpoint()
        _grow(outside, names, sources, nearest, ranks, distances, start, max(start - step, 0))
    return np.stack([sources[:-1], names[:-1]], axis=1)


@fast_kernel
def _grow(
    points: NDArray[Any],
    names: NDArray[np.int32],
    sources: NDArray[np.int32],
    nearest: NDArray[Any],
    ranks: NDArray[Any],
    distances: NDArray[Any],
    start: int,
    stop: int,
) -> None:
    """The points before `newest` are outside the tree; the nearest is swapped to their end."""
    for newest in range(start, stop, -1):
        for axis in range(len(points)):
            origin = points[axis, newest]
            for i in range(newest):
                gap = points[axis, i] - origin
                distances[i] += gap * gap
        name = names[newest]
        for i in range(newest):
            distance, least, held = distances[i], nearest[i], sources[i]
            sources[i] = held ^ ((held ^ name) & -np.int32(distance < least))
            nearest[i] = min(distance, least)
            distances[i] = 0
        lowest = ranks[0]
        for i in range(newest):
            lowest = min(lowest, ranks[i])
        last = chosen = newest - 1
        while ranks[np.uintp(chosen)] != lowest:
            chosen -= 1
        for axis in range(len(points)):
            points[axis, chosen], points[axis, last] = points[axis, last], points[axis, chosen]
        names[chosen], names[last] = names[last], names[chosen]
        sources[chosen], sources[last] = sources[last], sources[chosen]
        nearest[chosen] = nearest[last]
