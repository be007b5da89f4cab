"""Halving, enlarging and resizing (channels, *spatial) values, one axis at a time.

A coarse sample lies at the centre of the pixels that it covers, and an image's edge is repeated.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import fast_kernel, spread

CHUNK_VALUES = 2**19
# Binomial, with a deviation of 1.1 samples: shorter filters alias, and then a shift changes much.
HALVING = np.array([1, 5, 10, 10, 5, 1], f32) / 32


class Taps(NamedTuple):
    """Sample i of the result is the sum of `weights[i]` times the samples at `sources[i]`."""

    sources: NDArray[np.uint32]
    weights: NDArray[f32]


def halved(values: NDArray[f32], factors: tuple[int, ...]) -> NDArray[f32]:
    """Blur and halve along the spatial axes whose factor is 2; the others have 1."""
    in_plane = factors[-2:] == (2, 2)
    for axis, factor in enumerate(factors[:-2] if in_plane else factors, 1):
        if factor > 1 and values.shape[axis] > 1:
            values = _filtered(values, axis, _halving_taps(values.shape[axis]))
    if not in_plane:
        return values
    height, width = values.shape[-2:]
    rows = np.ascontiguousarray(values).reshape(-1, width)
    result = np.empty((*values.shape[:-2], (height + 1) // 2, (width + 1) // 2), f32)
    new_rows = result.reshape(-1, result.shape[-1])

    def halve_rows(start: int, stop: int) -> None:
        _halve_planes(rows, height, start, stop, new_rows)

    spread(halve_rows, len(new_rows), CHUNK_VALUES // (2 * width))
    return result


def resized(
    values: NDArray[f32],
    zooms: tuple[float, ...],
    shape: tuple[int, ...],
    out: NDArray[f32] | None = None,
) -> NDArray[f32]:
    """Interpolate linearly to `shape`, at `zooms` new samples for each old one.

    Shrinking averages, so that no sample is skipped. `out` must be contiguous.
    """
    old = values.shape[1:]
    axes = [axis for axis in range(len(shape)) if zooms[axis] != 1 or shape[axis] != old[axis]]
    # Along the last axis the loop does not vectorise, so it gets the fewest rows.
    axes.sort(reverse=bool(zooms[-1] >= 1))
    for axis in axes:
        taps = linear_taps(old[axis], zooms[axis], shape[axis])
        values = _filtered(values, axis + 1, taps, out if axis == axes[-1] else None)
    if out is not None and not axes:
        out[:] = values
    return values


@lru_cache(maxsize=256)
def _halving_taps(length: int) -> Taps:
    sources = np.arange(0, length, 2)[:, np.newaxis] + np.arange(-2, 4)
    weights = np.tile(HALVING, (len(sources), 1)).astype(f32)
    return Taps(sources.clip(0, length - 1).astype(np.uint32), weights)


@lru_cache(maxsize=256)
def linear_taps(length: int, zoom: float, new_length: int) -> Taps:
    """A triangle filter as wide as the old samples or the new ones, whichever are wider."""
    radius = max(1, 1 / zoom)
    centres = (np.arange(new_length)[:, np.newaxis] + 0.5) / zoom - 0.5
    sources = np.floor(centres - radius) + 1 + np.arange(2 * math.ceil(radius))
    weights = np.maximum(radius - np.abs(sources - centres), 0)
    weights /= weights.sum(axis=1, keepdims=True)
    return Taps(sources.clip(0, length - 1).astype(np.uint32), weights.astype(f32))


def _filtered(
    values: NDArray[f32], axis: int, taps: Taps, out: NDArray[f32] | None = None
) -> NDArray[f32]:
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    source = np.ascontiguousarray(values).reshape(math.prod(before), -1, math.prod(after))
    shape = (len(source), len(taps.sources), source.shape[2])
    result = np.empty(shape, f32) if out is None else out.reshape(shape)

    def filter_lines(start: int, stop: int) -> None:
        _filter(source[start:stop], *taps, result[start:stop])

    spread(filter_lines, len(source), CHUNK_VALUES // max(source[0].size, result[0].size))
    return result.reshape(*before, -1, *after)


@fast_kernel
def _halve_planes(
    rows: NDArray[f32], height: int, start: int, stop: int, result: NDArray[f32]
) -> None:
    """Both axes of a plane at once, which is five times as fast as `_filter` on each."""
    width, (far, middle, near) = rows.shape[1], HALVING[:3]
    line = np.empty(width + 5, f32)
    for row in range(start, stop):
        plane, y = divmod(row, (height + 1) // 2)
        top, last = plane * height, height - 1
        a, b = rows[top + max(2 * y - 2, 0)], rows[top + max(2 * y - 1, 0)]
        c, d = rows[top + 2 * y], rows[top + min(2 * y + 1, last)]
        e, f = rows[top + min(2 * y + 2, last)], rows[top + min(2 * y + 3, last)]
        for x in range(width):
            line[x + 2] = far * (a[x] + f[x]) + middle * (b[x] + e[x]) + near * (c[x] + d[x])
        line[0] = line[1] = line[2]
        line[width + 2] = line[width + 3] = line[width + 4] = line[width + 1]
        for x in range(result.shape[1]):
            outer = far * (line[2 * x] + line[2 * x + 5])
            inner = near * (line[2 * x + 2] + line[2 * x + 3])
            result[row, x] = outer + middle * (line[2 * x + 1] + line[2 * x + 4]) + inner


@fast_kernel
def _filter(
    values: NDArray[f32], sources: NDArray[np.uint32], weights: NDArray[f32], result: NDArray[f32]
) -> None:
    """Filter along the middle of three axes. The number of taps is even."""
    n_outer, length, n_inner = result.shape
    n_taps = sources.shape[1]
    if n_inner == 1:
        lines, filtered = values.reshape(n_outer, -1), result.reshape(n_outer, -1)
        for outer in range(n_outer):
            for tap in range(0, n_taps, 2):
                for i in range(length):
                    total = filtered[outer, i] if tap else f32(0)
                    total += weights[i, tap] * lines[outer, sources[i, tap]]
                    total += weights[i, tap + 1] * lines[outer, sources[i, tap + 1]]
                    filtered[outer, i] = total
        return
    for outer in range(n_outer):
        for i in range(length):
            for tap in range(0, n_taps, 2):
                a, b = sources[i, tap], sources[i, tap + 1]
                weight_a, weight_b = weights[i, tap], weights[i, tap + 1]
                for x in range(n_inner):
                    both = weight_a * values[outer, a, x] + weight_b * values[outer, b, x]
                    result[outer, i, x] = result[outer, i, x] + both if tap else both
