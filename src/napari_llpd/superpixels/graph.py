"""What is kept of each superpixel: its size, centre and mean, and whom it touches."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel
from .runs import Runs, contacts, find_runs, row_positions, sum_runs


class SuperpixelGraph(NamedTuple):
    """Row i describes the superpixel labelled i + 1.

    `centres` are in pixels. `pairs` lists the adjacent superpixels once each, the lower index
    first, and `borders` counts the pixel faces that each pair shares.
    """

    sizes: NDArray[np.float64]
    centres: NDArray[np.float64]
    means: NDArray[np.float64]
    pairs: NDArray[np.int32]
    borders: NDArray[np.float64]


class Measurements(NamedTuple):
    """What a job measures besides the graph, in named blocks with a row for each superpixel.

    Where a superpixel spans tiles, its `sums` add up, and its `samples` are its largest piece's.
    `borders` has a row of sums over the pixel faces of each of the graph's pairs.
    """

    sums: dict[str, NDArray[Any]]
    samples: dict[str, NDArray[Any]]
    borders: NDArray[Any] | None = None


def describe(labels: NDArray[np.int32], values: NDArray[np.float32]) -> SuperpixelGraph:
    """Summarise superpixels numbered from 1 without gaps, over (channels, *spatial) values."""
    runs = find_runs(labels)
    count = int(runs.labels.max())
    sizes, centres = sizes_and_centres(runs, count)
    means = sum_runs(values, runs, runs.labels, count + 1)[1:] / sizes[:, np.newaxis]
    touching = contacts(runs)
    checkpoint()
    n_pairs = _gather_pairs(
        touching,
        runs.labels,
        sizes,
        np.full(count, -1, np.int32),
        np.empty(len(touching), np.int32),
    )
    found = touching[:n_pairs]
    return SuperpixelGraph(sizes, centres, means, found[:, :2].copy(), found[:, 2].astype(float))


def sizes_and_centres(runs: Runs, count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The pixel count and mean position of the labels from 1 to `count`."""
    moments = np.zeros((count + 1, len(runs.shape) + 1))
    _sum_positions(runs.bounds, runs.labels, row_positions(runs.shape), runs.shape[-1], moments)
    sizes = moments[1:, -1].copy()
    return sizes, moments[1:, :-1] / np.maximum(sizes, 1)[:, np.newaxis]


def cluster_means(
    points: NDArray[Any], sizes: NDArray[np.float64], clusters: NDArray[Any]
) -> NDArray[np.float64]:
    """The weighted mean of the points in each cluster, numbered from 0."""
    sums = np.stack([np.bincount(clusters, sizes * column) for column in points.T], axis=1)
    return sums / np.bincount(clusters, sizes)[:, np.newaxis]


def components(pairs: NDArray[np.int32], count: int) -> NDArray[np.int32]:
    """Number the groups of `count` items that `pairs` connect, from 0."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]


def neighbour_lists(
    pairs: NDArray[np.int32], count: int
) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """Superpixel i and then those that it touches, as `members[starts[i] : starts[i + 1]]`."""
    starts = np.zeros(count + 1, np.intp)
    np.cumsum(np.bincount(pairs.ravel(), minlength=count) + 1, out=starts[1:])
    members = np.empty(starts[-1], np.int32)
    members[starts[:-1]] = np.arange(count)
    _list_neighbours(pairs, starts[:-1] + 1, members)
    return starts, members


@kernel
def _list_neighbours(
    pairs: NDArray[np.int32], free: NDArray[np.intp], members: NDArray[np.int32]
) -> None:
    for i in range(len(pairs)):
        for side in range(2):
            members[free[pairs[i, side]]] = pairs[i, 1 - side]
            free[pairs[i, side]] += 1


@kernel
def _sum_positions(
    bounds: NDArray[np.intp],
    labels: NDArray[np.int32],
    rows: NDArray[np.intp],
    width: int,
    moments: NDArray[np.float64],
) -> None:
    n_leading = rows.shape[1]
    row = 0
    for run in range(len(labels)):
        row += bounds[run] == (row + 1) * width
        length = bounds[run + 1] - bounds[run]
        for axis in range(n_leading):
            moments[labels[run], axis] += length * rows[row, axis]
        moments[labels[run], n_leading] += length * (bounds[run] - row * width + (length - 1) / 2)
        moments[labels[run], n_leading + 1] += length


@kernel
def _gather_pairs(
    touching: NDArray[np.int32],
    labels: NDArray[np.int32],
    sizes: NDArray[np.float64],
    heads: NDArray[np.int32],
    links: NDArray[np.int32],
) -> int:
    """Overwrite the start of `touching` with distinct (superpixel, superpixel, faces) rows.

    Among the many contacts of runs, these short lists are up to twice as fast as `sum_pairs`.
    """
    n_pairs = 0
    for i in range(len(touching)):
        first, second = labels[touching[i, 0]] - 1, labels[touching[i, 1]] - 1
        if first == second:
            continue
        low, high, faces = min(first, second), max(first, second), touching[i, 2]
        # The smaller one keeps the list: a background can touch every other superpixel.
        keeper = low if sizes[low] <= sizes[high] else high
        pair = heads[keeper]
        while pair >= 0 and touching[pair, 0] + touching[pair, 1] != low + high:
            pair = links[pair]
        if pair < 0:
            touching[n_pairs, 0], touching[n_pairs, 1], touching[n_pairs, 2] = low, high, faces
            links[n_pairs], heads[keeper] = heads[keeper], n_pairs
            n_pairs += 1
        else:
            touching[pair, 2] += faces
    return n_pairs
