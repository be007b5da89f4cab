"""Borůvka's algorithm on a k-d tree: each round joins components to their nearest neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel
from ..runtime.disjoint_sets import find_root
from .kd_tree import Indices, KDTree, Matrix

# Listing this many neighbours at the start spares most of the searches of later rounds.
N_LISTED = 6


def connecting_pairs(points: NDArray[Any], given: Indices) -> Indices:
    """The pairs of least total length that connect the points, beyond the `given` pairs.

    Exact, and near O(n log n) when the points fill few dimensions.
    """
    count = len(points)
    tree = KDTree.build(points)
    points = points[tree.order].astype(float, copy=False)
    places = np.empty(count, np.int32)
    places[tree.order] = np.arange(count)
    roots, components = np.arange(count, dtype=np.int32), np.empty(count, np.int32)
    pairs = np.empty((count, 2), np.int32)
    n_given = n_pairs = _join(np.ascontiguousarray(places[given]), roots, components, pairs, 0)

    # For each point: a list of near points, and a floor under the distance to any foreign point
    # that is not listed. All distances are squared.
    if n_given:
        squares, near = np.zeros((count, 1)), np.full((count, 1), -1, np.int32)
    else:
        squares, near = tree.nearest_foreign(
            points, components, np.full(count, np.inf), components, N_LISTED, compete=False
        )
    floors = squares[:, -1].copy()
    while n_pairs < count - 1:
        checkpoint()
        shortest, exits = np.full(count, np.inf), np.full((count, 2), -1, np.int32)
        _offer(np.arange(count), near, squares, components, shortest, exits)
        # The largest component has the costliest search, and the others will come to it.
        largest = np.bincount(components).argmax()
        shortest[largest] = 0
        asking = np.flatnonzero(floors < shortest[components])
        asking = asking[np.argsort(components[asking], kind="stable")]
        homes = components[asking]
        found_squares, found = tree.nearest_foreign(
            points[asking], homes, shortest[homes], components
        )
        _offer(asking, found, found_squares, components, shortest, exits)
        squares[asking, :1], near[asking, :1] = found_squares, found
        floors[asking] = np.maximum(floors[asking], found_squares[:, 0])
        exits[largest] = -1
        n_before = n_pairs
        n_pairs = _join(exits[exits[:, 0] >= 0], roots, components, pairs, n_pairs)
        if n_pairs == n_before:
            raise ValueError("points must be finite, and so must their squared distances")
    return tree.order[pairs[n_given:n_pairs]]


@kernel
def _offer(
    sources: NDArray[np.intp],
    near: Indices,
    squares: Matrix,
    components: Indices,
    shortest: NDArray[np.float64],
    exits: Indices,
) -> None:
    """Keep each component's shortest way out among the listed legs."""
    for row in range(len(sources)):
        home = components[sources[row]]
        for rank in range(near.shape[1]):
            target = near[row, rank]
            if target >= 0 and components[target] != home:
                if squares[row, rank] < shortest[home]:
                    shortest[home] = squares[row, rank]
                    exits[home, 0], exits[home, 1] = sources[row], target
                break


@kernel
def _join(legs: Indices, roots: Indices, components: Indices, pairs: Indices, n_pairs: int) -> int:
    """Append the legs that close no cycle. Exits form one only if all are equally long."""
    for leg in range(len(legs)):
        first, second = find_root(roots, legs[leg, 0]), find_root(roots, legs[leg, 1])
        if first != second:
            roots[max(first, second)] = min(first, second)
            pairs[n_pairs, 0], pairs[n_pairs, 1] = legs[leg, 0], legs[leg, 1]
            n_pairs += 1
    # A parent comes before its children, so its component is already known.
    for point in range(len(roots)):
        components[point] = point if roots[point] == point else components[roots[point]]
    return n_pairs
