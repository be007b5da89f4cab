"""LLPD between all points, and to the nearest ones, read from the dendrogram's leaf order."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel, spread
from .dendrogram import Dendrogram

VALUES_PER_CHUNK = 2**20
# Drawings and clean spots have a step this large between successive heights; photographs do not.
CLEAR_GAP = 4


def count_at_clear_gap(heights: NDArray[np.float64], floor: float) -> int:
    """The clusters left by a cut in the last clear gap among descending heights above `floor`.

    It is 0 if there is no such gap.
    """
    gaps = np.flatnonzero((heights[:-1] > CLEAR_GAP * heights[1:]) & (heights[:-1] > floor))
    return int(gaps[-1]) + 2 if len(gaps) else 0


def with_thresholds(tree: Dendrogram, n_thresholds: int) -> Dendrogram:
    """Round the heights up to geometrically spaced thresholds: the thesis's Algorithm 1."""
    positive = tree.heights[tree.heights > 0]
    if not len(positive):
        return tree
    steps = np.geomspace(positive[-1], positive[0], n_thresholds).clip(positive[0], positive[-1])
    thresholds = np.sort(np.r_[0, steps])
    return replace(tree, heights=thresholds[thresholds.searchsorted(tree.heights)])


def distance_matrix(tree: Dendrogram, points: NDArray[Any] | None = None) -> NDArray[np.float64]:
    """The LLPD between every two of some distinct points, by default all. O(n + points²)."""
    kept, ranks = np.unique(
        tree.places if points is None else tree.places[points], return_inverse=True
    )
    steps = np.maximum.reduceat(tree.heights[tree.dividers][: kept[-1]], kept[:-1])
    count, places = len(kept), ranks.astype(np.int32)
    matrix = np.empty((count, count))

    def fill(start: int, stop: int) -> None:
        _fill_rows(steps, places, start, np.empty(count), matrix[start:stop])

    spread(fill, count, VALUES_PER_CHUNK // count)
    return matrix


def nearest_points(tree: Dendrogram, count: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The distances and indices of each point's `count` nearest others, ascending. O(n·count)."""
    steps = np.r_[np.inf, tree.heights[tree.dividers], np.inf]
    places, order = tree.places, np.argsort(tree.places)
    distances = np.empty((len(order), count))
    indices = np.empty(distances.shape, np.intp)

    def fill(start: int, stop: int) -> None:
        _walk_outwards(steps, order, places[start:stop], distances[start:stop], indices[start:stop])

    spread(fill, len(order), VALUES_PER_CHUNK // count)
    return distances, indices


def kth_distances(tree: Dendrogram, rank: int) -> NDArray[np.float64]:
    """Each point's LLPD to its `rank`-th nearest other, for 0 < rank < n. O(n) for any rank.

    That is the height at which its cluster first holds more than `rank` points.
    """
    is_small = tree.counts <= rank
    merges, sides = np.nonzero(is_small[tree.children] & ~is_small[tree.n_points :, np.newaxis])
    by_place = np.empty(tree.n_points)
    starts = tree.starts[tree.children[merges, sides]]
    by_place[starts] = tree.heights[merges]
    latest = np.zeros(tree.n_points, np.int32)
    latest[starts] = starts
    return by_place[np.maximum.accumulate(latest)[tree.places]]


@kernel
def _fill_rows(
    steps: NDArray[np.float64],
    places: NDArray[np.int32],
    first_row: int,
    by_place: NDArray[np.float64],
    rows: NDArray[np.float64],
) -> None:
    for row in range(len(rows)):
        origin = places[first_row + row]
        by_place[origin] = height = 0.0
        for place in range(origin, len(steps)):
            by_place[place + 1] = height = max(height, steps[place])
        height = 0.0
        for place in range(origin - 1, -1, -1):
            by_place[place] = height = max(height, steps[place])
        for point in range(len(places)):
            rows[row, point] = by_place[np.uintp(places[point])]


@kernel
def _walk_outwards(
    steps: NDArray[np.float64],
    order: NDArray[np.intp],
    places: NDArray[np.int32],
    distances: NDArray[np.float64],
    indices: NDArray[np.intp],
) -> None:
    """Widen a run of places by its lower step. `steps[i]` lies just before place i."""
    for row in range(len(places)):
        low = high = np.intp(places[row])
        height = 0.0
        for rank in range(distances.shape[1]):
            distances[row, rank] = height = max(height, min(steps[low], steps[high + 1]))
            if steps[low] <= steps[high + 1]:
                low -= 1
                indices[row, rank] = order[low]
            else:
                high += 1
                indices[row, rank] = order[high]
