"""What is kept of each superpixel: its size, centre and mean, and whom it touches."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel
from .pairs import sum_pairs
from .pieces import Pieces, find_pieces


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
    pieces = find_pieces(labels, values)
    return graph_of(pieces, pieces.labels)


def graph_of(pieces: Pieces, numbers: NDArray[np.int32]) -> SuperpixelGraph:
    """The graph of the superpixels in which the pieces have these numbers."""
    checkpoint()
    sums = np.zeros((numbers.max() + 1, pieces.sums.shape[1]))
    _add_rows(pieces.sums, numbers, sums)
    sizes, n_axes = sums[1:, -1].copy(), len(pieces.strips[0].runs.shape)
    means, centres = (
        part / sizes[:, np.newaxis]
        for part in (sums[1:, : -n_axes - 1], sums[1:, -n_axes - 1 : -1])
    )
    pairs, faces = pieces.touching[:, :2].copy(), pieces.touching[:, 2:].astype(np.float32)
    count = sum_pairs(pairs, faces, numbers - 1, np.zeros(len(pairs), np.int32))
    return SuperpixelGraph(
        sizes, centres, means, pairs[:count].copy(), faces[:count, 0].astype(float)
    )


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
def _add_rows(
    rows: NDArray[np.float64], owners: NDArray[np.int32], sums: NDArray[np.float64]
) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            sums[np.uintp(owners[row]), column] += rows[row, column]
