"""Making superpixels connected, without specks."""

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel
from ..runtime.disjoint_sets import find_root
from .pieces import Pieces, find_pieces

FARTHEST = 1e300


def connect(
    labels: NDArray[np.int32], values: NDArray[np.float32], min_size: int
) -> NDArray[np.int32]:
    """Number the connected pieces of `labels` from 1, in scan order; 0 stays 0.

    A piece under `min_size` pixels joins the neighbour that is nearest in mean `values`.
    """
    pieces = find_pieces(labels, values)
    return pieces.paint(
        join_specks(pieces, len(values), min_size), np.empty(labels.shape, np.int32)
    )


def join_specks(pieces: Pieces, n_channels: int, min_size: int) -> NDArray[np.int32]:
    """The number that `connect` gives each piece, if it sees the first `n_channels` values."""
    count = len(pieces.labels)
    sums = pieces.sums.take([*range(n_channels), -1], axis=1)
    parents, numbers = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
    pairs, joins = pieces.touching.copy(), np.empty((count, 2), np.int32)
    means, nearest = np.empty((count, n_channels)), np.empty(count)
    _join(pieces.seams, sums, parents)
    while len(pairs):
        checkpoint()
        n_pairs, n_joins = _choose(pairs, sums, min_size, parents, means, nearest, joins)
        _join(joins[:n_joins], sums, parents)
        pairs = pairs[:n_pairs]
    _number_roots(parents, pieces.labels, numbers)
    return numbers


@kernel
def _choose(
    pairs: NDArray[np.int32],
    sums: NDArray[np.float64],
    min_size: int,
    roots: NDArray[np.int32],
    means: NDArray[np.float64],
    nearest: NDArray[np.float64],
    joins: NDArray[np.int32],
) -> tuple[int, int]:
    """Keep the pairs that have a small piece, and list each of those with its nearest neighbour."""
    n_channels = means.shape[1]
    for piece in range(len(roots)):
        nearest[piece] = np.inf if sums[piece, n_channels] < min_size else -1
        joins[piece, 1] = 0
        share = 1 / sums[piece, n_channels]
        for channel in range(n_channels):
            means[piece, channel] = sums[piece, channel] * share
    n_kept = 0
    for i in range(len(pairs)):
        first, second = roots[np.uintp(pairs[i, 0])], roots[np.uintp(pairs[i, 1])]
        pairs[n_kept, 0], pairs[n_kept, 1] = first, second
        n_kept += (first != second) & (nearest[np.uintp(first)] + nearest[np.uintp(second)] > 0)
    for i in range(n_kept):
        first, second = pairs[i, 0], pairs[i, 1]
        distance = 0.0
        for channel in range(n_channels):
            gap = means[np.uintp(first), channel] - means[np.uintp(second), channel]
            distance += gap * gap
        # Even NaN must beat no offer at all, so that every round makes progress.
        distance = distance if distance < FARTHEST else FARTHEST
        for own, other in ((np.uintp(first), second), (np.uintp(second), first)):
            joins[own, 1] += (other - joins[own, 1]) * (distance < nearest[own])
            nearest[own] = min(nearest[own], distance)
    n_joins = 0
    for piece in range(len(roots)):
        target = joins[piece, 1]
        joins[n_joins, 0], joins[n_joins, 1] = piece, target
        n_joins += target > 0
    return n_kept, n_joins


@kernel
def _join(pairs: NDArray[np.int32], sums: NDArray[np.float64], roots: NDArray[np.int32]) -> None:
    """Unite each pair under its earliest piece, which gets their `sums`."""
    for i in range(len(pairs)):
        first, second = find_root(roots, pairs[i, 0]), find_root(roots, pairs[i, 1])
        if first != second:
            first, second = min(first, second), max(first, second)
            roots[second] = first
            for column in range(sums.shape[1]):
                sums[first, column] += sums[second, column]
    for piece in range(len(roots)):
        roots[piece] = roots[np.uintp(roots[piece])]


@kernel
def _number_roots(
    roots: NDArray[np.int32], labels: NDArray[np.int32], numbers: NDArray[np.int32]
) -> None:
    count = 0
    for piece in range(len(roots)):
        is_first = (roots[piece] == piece) & (labels[piece] > 0)
        count += is_first
        numbers[piece] = count * is_first
        numbers[piece] = numbers[np.uintp(roots[piece])]
