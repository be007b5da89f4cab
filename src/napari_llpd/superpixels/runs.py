"""Label images as runs along the last axis, which serves any number of axes alike."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel, spread

CHUNK_RUNS = 2**20


class Runs(NamedTuple):
    """Run i has `labels[i]` from flat position `bounds[i]` to `bounds[i + 1]`, within one row."""

    shape: tuple[int, ...]
    bounds: NDArray[np.intp]
    labels: NDArray[np.int32]

    def paint(self, values: NDArray[np.int32]) -> NDArray[np.int32]:
        """An image that has one value for each run."""
        return np.repeat(values, np.diff(self.bounds)).reshape(self.shape)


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


def contacts(runs: Runs) -> NDArray[np.int32]:
    """Rows of (run, run, shared faces) for the labelled runs that touch."""
    checkpoint()
    shape = runs.shape
    row_starts = np.searchsorted(runs.bounds, np.arange(0, math.prod(shape) + 1, shape[-1]))
    strides = np.array([math.prod(shape[axis + 1 : -1]) for axis in range(len(shape) - 1)])
    rows_back = np.where(row_positions(shape) > 0, strides, 0)

    def in_rows(start: int, stop: int) -> NDArray[np.int32]:
        behind = np.arange(start, stop)[:, np.newaxis] - rows_back[start:stop]
        most = (row_starts[behind + 1] - row_starts[behind]).sum()
        found = np.empty((most + len(shape) * (row_starts[stop] - row_starts[start]), 3), np.int32)
        count = _contacts(
            runs.bounds, runs.labels, row_starts, rows_back, shape[-1], start, stop, found
        )
        return found[:count]

    parts = spread(in_rows, len(rows_back), CHUNK_RUNS * len(rows_back) // len(runs.labels))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@kernel
def _contacts(
    bounds: NDArray[np.intp],
    labels: NDArray[np.int32],
    row_starts: NDArray[np.intp],
    rows_back: NDArray[np.intp],
    width: int,
    start: int,
    stop: int,
    found: NDArray[np.int32],
) -> int:
    # Every pair is written, and kept by advancing the count: branches here cannot be predicted.
    count = 0
    for row in range(start, stop):
        end = row_starts[row + 1]
        for run in range(row_starts[row] + 1, end):
            found[count, 0], found[count, 1], found[count, 2] = run - 1, run, 1
            count += (labels[run - 1] > 0) & (labels[run] > 0)
        for axis in range(rows_back.shape[1]):
            back = rows_back[row, axis]
            run, other = row_starts[row], row_starts[row - back]
            position = bounds[run]
            while back and run < end:
                run_end, other_end = bounds[run + 1], bounds[other + 1] + back * width
                reached = min(run_end, other_end)
                found[count, 0], found[count, 1], found[count, 2] = other, run, reached - position
                count += (labels[other] > 0) & (labels[run] > 0)
                position = reached
                run += run_end == reached
                other += other_end == reached
    return count


def sum_runs(
    values: NDArray[np.float32], runs: Runs, owners: NDArray[np.int32], n_owners: int
) -> NDArray[np.float64]:
    """Sum (channels, *spatial) values over the runs of each owner, as (owners, channels)."""
    flat = values.reshape(len(values), runs.bounds[-1])
    sums = np.zeros((n_owners, len(values)))
    for start in range(0, len(owners), CHUNK_RUNS):
        checkpoint()
        _sum_runs(flat, runs.bounds[start:], owners[start : start + CHUNK_RUNS], sums)
    return sums


@kernel
def _sum_runs(
    values: NDArray[np.float32],
    bounds: NDArray[np.intp],
    owners: NDArray[np.int32],
    sums: NDArray[np.float64],
) -> None:
    # Three channels at a time: the cost is in each run's unpredictable end, not in the additions.
    last = len(values) - 1
    for first in range(0, len(values), 3):
        a, b, c = values[first], values[min(first + 1, last)], values[min(first + 2, last)]
        for run in range(len(owners)):
            sum_a = sum_b = sum_c = 0.0
            for pixel in range(np.uintp(bounds[run]), np.uintp(bounds[run + 1])):
                sum_a += a[pixel]
                sum_b += b[pixel]
                sum_c += c[pixel]
            sums[owners[run], first] += sum_a
            if first + 1 <= last:
                sums[owners[run], first + 1] += sum_b
            if first + 2 <= last:
                sums[owners[run], first + 2] += sum_c
