"""Scoring every pixel: each cell of the grid first, then the pixels whose detail could matter."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.grid import FeatureGrid
from ..features.pyramid import linear_taps, nearest, resized
from ..runtime import checkpoint, fast_kernel, kernel, spread
from .appearance import Appearance, check_feature_count
from .learning.machine import SLACK, Machine

CHUNK_CELLS, CHUNK_PIXELS = 4096, 2**15
# So many points are scored at once, which keeps their coordinates in the nearest cache.
BATCH = 256
# Scores between cells are not quite linear, so a lead under this is never taken as safe.
LEAST_LEAD = 0.03


class PathScores(NamedTuple):
    """A pixel's scores gain the row of `table` that its number in `superpixels` picks."""

    superpixels: Any
    table: NDArray[f32]


def pixel_scores(
    appearance: Appearance, machine: Machine, paths: PathScores | None
) -> NDArray[f32]:
    """The scores of the given pixels, as (classes, *spatial)."""
    checkpoint("Labelling pixels")
    shape, given_shape = appearance.shape, appearance.given_valid.shape
    if paths is None:
        paths = PathScores(np.empty(0, np.int32), np.zeros((1, len(machine.classes)), f32))
    elif shape != given_shape:
        paths = paths._replace(superpixels=nearest(paths.superpixels, appearance.zooms, shape))
    machine = _in_fours(machine)
    regression = machine.centres, machine.weights, machine.biases
    points, cell_scores = _score_cells(appearance, machine)
    scores = resized(cell_scores, points.steps, shape)

    flat, owners = scores.reshape(len(scores), -1), paths.superpixels.ravel()
    details = appearance.details.reshape(len(appearance.details), -1)
    lengths, cells = appearance.detail_lengths.ravel(), points.values.shape[1:]
    *leading, columns = map(linear_taps, cells, points.steps, shape)
    corners, shares = np.zeros((1, 1), np.uint32), np.ones((1, 1), f32)
    for taps, n_cells in zip(leading, cells, strict=False):
        size = (len(corners) * len(taps.sources), -1)
        corners = (corners[:, None, :, None] * n_cells + taps.sources[:, None, :]).reshape(size)
        shares = (shares[:, None, :, None] * taps.weights[:, None, :]).reshape(size)
    grid = points.values.reshape(len(points), -1), corners * cells[-1], shares, *columns

    def refine(start: int, stop: int) -> None:
        pixels = _doubtful(flat, owners, paths.table, lengths, f32(machine.slope), start, stop)
        _score_pixels(pixels, *grid, details, machine.axes, *regression, owners, paths.table, flat)

    spread(refine, flat.shape[1], CHUNK_PIXELS)
    return resized(scores, tuple(1 / zoom for zoom in appearance.zooms), given_shape)


def _in_fours(machine: Machine) -> Machine:
    """The same machine, with idle axes and centres that make their numbers multiples of 4."""

    def padded(array: NDArray[f32], *axes: int) -> NDArray[f32]:
        shape = [length + -length % 4 * (axis in axes) for axis, length in enumerate(array.shape)]
        larger = np.zeros(shape, f32)
        larger[tuple(map(slice, array.shape))] = array
        return larger

    return machine._replace(
        axes=padded(machine.axes, 1),
        offset=padded(machine.offset, 0),
        centres=padded(machine.centres, 0, 1),
        weights=padded(machine.weights, 0),
    )


def _score_cells(appearance: Appearance, machine: Machine) -> tuple[FeatureGrid, NDArray[f32]]:
    """The points of the finest grid's cells, which have no detail, and their scores."""
    ends = np.cumsum([len(appearance.details), *map(len, appearance.grids)])
    check_feature_count(ends[-1], len(machine.axes), len(appearance.grids[-1]))
    parts = zip(appearance.grids, np.split(machine.axes, ends[:-1])[1:], strict=True)
    (finest, axes), *others = sorted(parts, key=lambda part: math.prod(part[0].steps))
    # Shrinking the image can make a function's cells smaller than its pixels.
    steps = tuple(max(step, 1) for step in finest.steps)
    cells = tuple(map(math.ceil, np.divide(finest.steps, steps) * finest.values.shape[1:]))

    def on_cells(grid: FeatureGrid) -> NDArray[f32]:
        values = resized(grid.values, tuple(np.divide(grid.steps, steps)), cells)
        return values.reshape(len(grid), -1)

    values, added = on_cells(finest), [on_cells(grid.projected(own.T)) for grid, own in others]
    points = np.empty((axes.shape[1], values.shape[1]), f32)
    scores = np.empty((len(machine.classes), values.shape[1]), f32)

    def score(start: int, stop: int) -> None:
        chunk = axes.T @ values[:, start:stop]
        for other in added:
            chunk += other[:, start:stop]
        np.subtract(chunk, machine.offset[:, np.newaxis], out=points[:, start:stop])
        _score_points(points, start, stop, machine.centres, machine.weights, machine.biases, scores)

    spread(score, values.shape[1], CHUNK_CELLS)
    return FeatureGrid(points.reshape(-1, *cells), steps), scores.reshape(-1, *cells)


@kernel
def _doubtful(
    scores: NDArray[f32],
    owners: NDArray[np.int32],
    table: NDArray[f32],
    lengths: NDArray[f32],
    slope: f32,
    start: int,
    stop: int,
) -> NDArray[np.intp]:
    """Add the paths' scores to some pixels, and list those whose detail could change the best."""
    count = stop - start
    best, second = np.full(count, -np.inf, f32), np.full(count, -np.inf, f32)
    own, reach = owners[start:stop], lengths[start:stop]
    for k in range(len(scores)):
        score = scores[k, start:stop]
        for i in range(len(own)):
            score[i] += table[np.uint32(own[i]), k]
        for i in range(count):
            second[i] = max(second[i], min(best[i], score[i]))
            best[i] = max(best[i], score[i])
    pixels, found = np.empty(count + 1, np.intp), np.uintp(0)
    for i in range(count):
        pixels[found] = start + i
        found += np.uintp(best[i] - second[i] < slope * reach[i] + f32(LEAST_LEAD))
    return pixels[:found]


@fast_kernel
def _score_points(
    points: NDArray[f32],
    start: int,
    stop: int,
    centres: NDArray[f32],
    weights: NDArray[f32],
    biases: NDArray[f32],
    scores: NDArray[f32],
) -> None:
    """Fill some columns of `scores` from those of `points`.

    Four centres and four axes at a time, it is twice as fast as matrix products and a root.
    """
    squares = np.empty(BATCH, f32)
    a, b, c, d = squares.copy(), squares.copy(), squares.copy(), squares.copy()
    batch, totals = np.zeros((len(points), BATCH), f32), np.empty((len(biases), BATCH), f32)
    own_squares = np.zeros(len(centres), f32)
    for j in range(len(centres)):
        for axis in range(len(points)):
            own_squares[j] += centres[j, axis] * centres[j, axis] * f32(1 + SLACK)
    for first in range(start, stop, BATCH):
        count = min(BATCH, stop - first)
        for i in range(BATCH):
            squares[i] = SLACK
        for axis in range(len(points)):
            line = points[axis, first : first + count]
            for i in range(count):
                batch[axis, i] = f32(-2) * line[i]
                squares[i] += line[i] * line[i] * f32(1 + SLACK)
        for k in range(len(biases)):
            for i in range(BATCH):
                totals[k, i] = biases[k]
        for j in range(0, len(centres), 4):
            a0, b0, c0, d0 = _four(own_squares, j)
            for i in range(BATCH):
                square = squares[i]
                a[i], b[i], c[i], d[i] = square + a0, square + b0, square + c0, square + d0
            for axis in range(0, len(points), 4):
                a0, a1, a2, a3 = _four(centres[j], axis)
                b0, b1, b2, b3 = _four(centres[j + 1], axis)
                c0, c1, c2, c3 = _four(centres[j + 2], axis)
                d0, d1, d2, d3 = _four(centres[j + 3], axis)
                for i in range(BATCH):
                    w, x = batch[axis, i], batch[axis + 1, i]
                    y, z = batch[axis + 2, i], batch[axis + 3, i]
                    a[i] += a0 * w + a1 * x + a2 * y + a3 * z
                    b[i] += b0 * w + b1 * x + b2 * y + b3 * z
                    c[i] += c0 * w + c1 * x + c2 * y + c3 * z
                    d[i] += d0 * w + d1 * x + d2 * y + d3 * z
            for i in range(BATCH):
                a[i], b[i], c[i], d[i] = np.sqrt(a[i]), np.sqrt(b[i]), np.sqrt(c[i]), np.sqrt(d[i])
            for k in range(len(biases)):
                a0, b0 = weights[j, k], weights[j + 1, k]
                c0, d0 = weights[j + 2, k], weights[j + 3, k]
                for i in range(BATCH):
                    totals[k, i] += a0 * a[i] + b0 * b[i] + c0 * c[i] + d0 * d[i]
        for k in range(len(biases)):
            line = scores[k, first : first + count]
            for i in range(count):
                line[i] = totals[k, i]


@fast_kernel
def _four(values: NDArray[f32], at: int) -> tuple[f32, f32, f32, f32]:
    return values[at], values[at + 1], values[at + 2], values[at + 3]


@fast_kernel
def _score_pixels(
    pixels: NDArray[np.intp],
    grid: NDArray[f32],
    corners: NDArray[np.uint32],
    shares: NDArray[f32],
    columns: NDArray[np.uint32],
    column_shares: NDArray[f32],
    details: NDArray[f32],
    axes: NDArray[f32],
    centres: NDArray[f32],
    weights: NDArray[f32],
    biases: NDArray[f32],
    owners: NDArray[np.int32],
    table: NDArray[f32],
    scores: NDArray[f32],
) -> None:
    """Score some flat pixels at their own points: the grid's between cells, plus their detail.

    For each row of pixels, `corners` has the first cells of the rows of cells around it.
    """
    most = 4 * BATCH
    points, exact = np.empty((len(grid), most + 16), f32), np.empty((len(biases), most), f32)
    width, n_cells = len(columns), np.intp(columns[-1, 1]) + 1
    cells, parts = np.empty((2, most), np.uint32), np.empty((2, most), f32)
    detail, line = np.empty(most, f32), np.empty(n_cells, f32)
    for first in range(0, len(pixels), most):
        batch, begin = pixels[first : first + most], 0
        while begin < len(batch):
            row, end = batch[begin] // width, begin
            while end < len(batch) and batch[end] < (row + 1) * width:
                x = batch[end] - row * width
                for side in range(2):
                    cells[side, end], parts[side, end] = columns[x, side], column_shares[x, side]
                end += 1
            crossed = range(np.uintp(cells[0, begin]), np.uintp(cells[1, end - 1] + 1))
            for axis in range(len(grid)):
                for corner in range(0, corners.shape[1], 2):
                    a, b = np.uintp(corners[row, corner]), np.uintp(corners[row, corner + 1])
                    p, q = shares[row, corner], shares[row, corner + 1]
                    for cell in crossed:
                        earlier = line[cell] if corner else f32(0)
                        line[cell] = earlier + p * grid[axis, a + cell] + q * grid[axis, b + cell]
                for i in range(np.uintp(begin), np.uintp(end)):
                    left, right = line[cells[0, i]], line[cells[1, i]]
                    points[axis, i] = parts[0, i] * left + parts[1, i] * right
            begin = end
        for channel in range(len(details)):
            for i in range(len(batch)):
                detail[i] = details[channel, np.uintp(batch[i])]
            for axis in range(len(grid)):
                share = axes[channel, axis]
                for i in range(len(batch)):
                    points[axis, i] += share * detail[i]
        # Not a literal 0, for which Numba would compile the kernel a second time.
        _score_points(points, first * 0, len(batch), centres, weights, biases, exact)
        for i in range(len(batch)):
            owner = owners[batch[i]] if len(owners) else 0
            for k in range(len(biases)):
                scores[k, batch[i]] = exact[k, i] + table[owner, k]
