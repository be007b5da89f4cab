"""Making superpixels connected, without specks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel
from ..runtime.disjoint_sets import find_root
from .runs import contacts, find_runs, sum_runs


def connect(
    labels: NDArray[np.int32], values: NDArray[np.float32], min_size: int
) -> NDArray[np.int32]:
    """Number the connected pieces of `labels` from 1, in scan order; 0 stays 0.

    A piece under `min_size` pixels joins the neighbour that is nearest in mean `values`.
    """
    runs = find_runs(labels)
    touching = contacts(runs)
    pieces = np.arange(len(runs.labels), dtype=np.int32)
    checkpoint()
    n_pieces, n_pairs = _number_pieces(runs.labels, touching, pieces)
    sizes: NDArray[Any] = np.bincount(pieces, np.diff(runs.bounds), n_pieces)
    sums = sum_runs(values, runs, pieces, n_pieces)
    parents = np.arange(n_pieces, dtype=np.int32)
    while n_pairs:
        checkpoint()
        nearest, targets = np.full(n_pieces, np.inf), np.zeros(n_pieces, np.int32)
        n_pairs = _absorb(touching[:n_pairs], sizes, sums, min_size, parents, nearest, targets)
    numbers = np.zeros(n_pieces, np.int32)
    _number_roots(parents, numbers)
    return runs.paint(numbers[pieces])


@kernel
def _number_pieces(
    labels: NDArray[np.int32], touching: NDArray[np.int32], pieces: NDArray[np.int32]
) -> tuple[int, int]:
    """Turn `pieces` into each run's piece, and the start of `touching` into pairs of pieces."""
    n_pairs = 0
    for i in range(len(touching)):
        first, second = touching[i, 0], touching[i, 1]
        if labels[first] == labels[second]:
            first, second = find_root(pieces, first), find_root(pieces, second)
            pieces[max(first, second)] = min(first, second)
        else:
            touching[n_pairs, 0], touching[n_pairs, 1] = first, second
            n_pairs += 1
    # A parent always comes before its child, so it has its number by then.
    n_pieces = 1
    for run in range(len(pieces)):
        if labels[run] == 0:
            pieces[run] = 0
        elif pieces[run] == run:
            pieces[run] = n_pieces
            n_pieces += 1
        else:
            pieces[run] = pieces[pieces[run]]
    for i in range(n_pairs):
        touching[i, 0], touching[i, 1] = pieces[touching[i, 0]], pieces[touching[i, 1]]
    return n_pieces, n_pairs


@kernel
def _absorb(
    pairs: NDArray[np.int32],
    sizes: NDArray[np.float64],
    sums: NDArray[np.float64],
    min_size: int,
    parents: NDArray[np.int32],
    nearest: NDArray[np.float64],
    targets: NDArray[np.int32],
) -> int:
    """Join each small piece to one neighbour, and keep the pairs that may still matter."""
    n_kept = 0
    for i in range(len(pairs)):
        first, second = parents[pairs[i, 0]], parents[pairs[i, 1]]
        if first == second or min(sizes[first], sizes[second]) >= min_size:
            continue
        pairs[n_kept, 0], pairs[n_kept, 1] = first, second
        n_kept += 1
        distance = 0.0
        first_share, second_share = 1 / sizes[first], 1 / sizes[second]
        for channel in range(sums.shape[1]):
            gap = sums[first, channel] * first_share - sums[second, channel] * second_share
            distance += gap * gap
        # Taking the first offer whatever its distance means that every round makes progress.
        if sizes[first] < min_size and (distance < nearest[first] or not targets[first]):
            nearest[first], targets[first] = distance, second
        if sizes[second] < min_size and (distance < nearest[second] or not targets[second]):
            nearest[second], targets[second] = distance, first
    for piece in range(len(targets)):
        if targets[piece]:
            small, target = find_root(parents, np.int32(piece)), find_root(parents, targets[piece])
            if small != target:
                parents[small] = target
                sizes[target] += sizes[small]
                for channel in range(sums.shape[1]):
                    sums[target, channel] += sums[small, channel]
    for piece in range(len(parents)):
        parents[piece] = find_root(parents, np.int32(piece))
    return n_kept


@kernel
def _number_roots(roots: NDArray[np.int32], numbers: NDArray[np.int32]) -> None:
    count = 0
    for piece in range(1, len(roots)):
        if numbers[roots[piece]] == 0:
            count += 1
            numbers[roots[piece]] = count
        numbers[piece] = numbers[roots[piece]]
