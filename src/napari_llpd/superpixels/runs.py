"""Label images as runs along the last axis, which serves any number of axes alike."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel

CHUNK_RUNS = 2**20


class Runs(NamedTuple):
    """Run i has `labels[i]` from flat position `bounds[i]` to `bounds[i + 1]`, within one row."""

    shape: tuple[int, ...]
    bounds: NDArray[np.intp]
    labels: NDArray[np.int32]

    def paint(
        self, table: NDArray[np.int32], out: NDArray[np.int32] | None = None
    ) -> NDArray[np.int32]:
        """The image in which each run has the entry of `table` for its label."""
        out = np.empty(self.shape, np.int32) if out is None else out
        _paint(self.bounds, self.labels, table, out.reshape(-1))
        return out


def find_runs(labels: NDArray[np.int32]) -> Runs:
    flat = labels.ravel()
    begins = np.empty(len(flat) + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=begins[1:-1])
    begins[:: labels.shape[-1]] = True
    bounds = np.flatnonzero(begins)
    return Runs(labels.shape, bounds, flat[bounds[:-1]])


def row_positions(shape: tuple[int, ...]) -> NDArray[np.intp]:
    """For each row, its position on every axis but the last."""
    return np.ascontiguousarray(np.indices(shape[:-1]).reshape(len(shape) - 1, -1).T)


def contacts(runs: Runs, start: int = 0) -> NDArray[np.int32]:
    """Rows of (earlier run, run, shared faces) for the labelled runs that touch.

    The later run lies at `start` or beyond on the first axis.
    """
    checkpoint()
    shape = runs.shape
    row_starts = runs.bounds.searchsorted(np.arange(0, math.prod(shape) + 1, shape[-1]))
    found = np.empty((2 * len(shape) * len(runs.labels), 3), np.int32)
    first_row = start * math.prod(shape[1:-1])
    return found[
        : _contacts(runs.bounds, runs.labels, row_starts, np.array(shape), first_row, found)
    ]


def sum_runs(
    values: NDArray[np.float32], runs: Runs, owners: NDArray[np.int32], n_owners: int
) -> NDArray[np.float64]:
    """Sum (channels, *spatial) values over the runs of each owner, as (owners, channels)."""
    flat = values.reshape(len(values), runs.bounds[-1])
    sums = np.zeros((n_owners, len(values)))
    for start in range(0, len(owners), CHUNK_RUNS):
        checkpoint()
        add_values(flat, 0, runs.bounds[start:], owners[start : start + CHUNK_RUNS], sums)
    return sums


@kernel
def _paint(
    bounds: NDArray[np.intp],
    labels: NDArray[np.int32],
    table: NDArray[np.int32],
    out: NDArray[np.int32],
) -> None:
    # A running total of the steps between runs, since their ends cannot be predicted.
    for pixel in range(len(out)):
        out[pixel] = 0
    value = 0
    for run in range(len(labels)):
        following = table[np.uintp(labels[run])]
        out[np.uintp(bounds[run])], value = following - value, following
    value = 0
    for pixel in range(len(out)):
        value += out[pixel]
        out[pixel] = value


@kernel
def _contacts(
    bounds: NDArray[np.intp],
    labels: NDArray[np.int32],
    row_starts: NDArray[np.intp],
    shape: NDArray[np.intp],
    first_row: int,
    found: NDArray[np.int32],
) -> np.intp:
    # Every pair is written, and kept by advancing the count: branches here cannot be predicted.
    count, width, one = np.uintp(0), shape[len(shape) - 1], np.uintp(1)
    for row in range(first_row, len(row_starts) - 1):
        begin, end = np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])
        for run in range(begin + one, end):
            found[count, 0], found[count, 1], found[count, 2] = run - one, run, 1
            count += np.uintp((labels[run - one] > 0) & (labels[run] > 0))
        back = len(row_starts) - 1
        for axis in range(len(shape) - 1):
            back //= shape[axis]
            if row // back % shape[axis] == 0:
                continue
            own, other, position = begin, np.uintp(row_starts[row - back]), bounds[begin]
            while own < end:
                own_end, other_end = bounds[own + one], bounds[other + one] + back * width
                reached = min(own_end, other_end)
                found[count, 0], found[count, 1], found[count, 2] = other, own, reached - position
                count += np.uintp((labels[other] > 0) & (labels[own] > 0))
                position = reached
                own += np.uintp(own_end <= other_end)
                other += np.uintp(other_end <= own_end)
    return np.intp(count)


@kernel
def add_values(
    values: NDArray[np.float32],
    origin: int,
    bounds: NDArray[np.intp],
    owners: NDArray[np.int32],
    sums: NDArray[np.float64],
) -> None:
    """Add (channels, pixels) values to the first columns of `sums`. Runs count from `origin`."""
    # Three channels at a time: the cost is in each run's unpredictable end, not in the additions.
    last = len(values) - 1
    for first in range(0, len(values), 3):
        a, b, c = values[first], values[min(first + 1, last)], values[min(first + 2, last)]
        for run in range(len(owners)):
            sum_a = sum_b = sum_c = 0.0
            for pixel in range(np.uintp(origin + bounds[run]), np.uintp(origin + bounds[run + 1])):
                sum_a += a[pixel]
                sum_b += b[pixel]
                sum_c += c[pixel]
            owner = np.uintp(owners[run])
            sums[owner, first] += sum_a
            if first + 1 <= last:
                sums[owner, first + 1] += sum_b
            if first + 2 <= last:
                sums[owner, first + 2] += sum_c


@kernel
def add_positions(
    shape: NDArray[np.intp],
    origin: int,
    bounds: NDArray[np.intp],
    owners: NDArray[np.int32],
    sums: NDArray[np.float64],
) -> None:
    """Add the pixels' positions in an image of `shape`, and their count, to the last columns."""
    n_leading, last = len(shape) - 1, sums.shape[1] - 1
    width, begin = shape[n_leading], 0
    while begin < len(owners):
        left, end = bounds[begin], begin
        while bounds[end] < left + width:
            length, owner = bounds[end + 1] - bounds[end], np.uintp(owners[end])
            sums[owner, last - 1] += length * (bounds[end] - left + (length - 1) / 2)
            sums[owner, last] += length
            end += 1
        row = (origin + left) // width
        for back in range(n_leading):
            row, position = divmod(row, shape[n_leading - 1 - back])
            for run in range(np.uintp(begin), np.uintp(end)):
                length = bounds[run + np.uintp(1)] - bounds[run]
                sums[np.uintp(owners[run]), last - 2 - back] += length * position
        begin = end
