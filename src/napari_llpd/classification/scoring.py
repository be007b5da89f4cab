"""Scoring every pixel: each cell of the grid first, then the pixels whose detail could matter."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.grid import FeatureGrid
from ..features.pyramid import linear_taps, resized
from ..runtime import checkpoint, fast_kernel, kernel, spread
from .appearance import Appearance, check_feature_count
from .learning.machine import Distances, Machine, widened

CHUNK_CELLS, CHUNK_PIXELS = 4096, 2**15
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
        lengths = zip(shape, appearance.zooms, given_shape, strict=True)
        nearest = (np.minimum((np.arange(n) + 0.5) // zoom, most - 1) for n, zoom, most in lengths)
        index = np.ix_(*(places.astype(np.intp) for places in nearest))
        paths = paths._replace(superpixels=paths.superpixels[index])
    points, cell_scores, steps = _score_cells(appearance, machine)
    scores = resized(cell_scores, steps, shape)

    flat, owners = scores.reshape(len(scores), -1), paths.superpixels.ravel()
    details = appearance.details.reshape(len(appearance.details), -1)
    lengths, lines = appearance.detail_lengths.ravel(), points.reshape(-1, *points.shape[-2:])
    *leading, columns = map(linear_taps, points.shape[:-1], steps, shape)
    corners, shares = np.zeros((1, 1), np.uint32), np.ones((1, 1), f32)
    for taps, n_cells in zip(leading, points.shape, strict=False):
        size = (len(corners) * len(taps.sources), -1)
        corners = (corners[:, None, :, None] * n_cells + taps.sources[:, None, :]).reshape(size)
        shares = (shares[:, None, :, None] * taps.weights[:, None, :]).reshape(size)
    distances, detail_axes = Distances(machine.centres), machine.axes[: len(details)]

    def refine(start: int, stop: int) -> None:
        pixels = _doubtful(flat, owners, paths.table, lengths, f32(machine.slope), start, stop)
        wide = np.empty((len(pixels), machine.axes.shape[1] + 2), f32)
        _points_at(pixels, lines, corners, shares, *columns, details, detail_axes, wide)
        exact = distances.times(wide, machine.weights)
        _store(pixels, exact, machine.biases, owners, paths.table, flat)

    spread(refine, flat.shape[1], CHUNK_PIXELS)
    return resized(scores, tuple(1 / zoom for zoom in appearance.zooms), given_shape)


def _score_cells(
    appearance: Appearance, machine: Machine
) -> tuple[NDArray[f32], NDArray[f32], tuple[float, ...]]:
    """The finest grid's (*cells, axes) points without detail, their scores, and its steps."""
    ends = np.cumsum([len(appearance.details), *map(len, appearance.grids)])
    check_feature_count(ends[-1], len(machine.axes), len(appearance.grids[-1]))
    parts = zip(appearance.grids, np.split(machine.axes, ends[:-1])[1:], strict=True)
    (finest, axes), *others = sorted(parts, key=lambda part: math.prod(part[0].steps))
    cells = finest.values.shape[1:]
    added = [_on_cells_of(finest, *part).reshape(-1, axes.shape[1]) for part in others]
    values = finest.values.reshape(len(finest), -1)
    points = np.empty((values.shape[1], axes.shape[1]), f32)
    scores = np.empty((len(machine.classes), len(points)), f32)
    distances = Distances(machine.centres)

    def score(start: int, stop: int) -> None:
        chunk = np.matmul(values[:, start:stop].T, axes, out=points[start:stop])
        chunk -= machine.offset
        for other in added:
            chunk += other[start:stop]
        scores[:, start:stop] = distances.times(widened(chunk), machine.weights).T
        scores[:, start:stop] += machine.biases[:, np.newaxis]

    spread(score, len(points), CHUNK_CELLS)
    steps = tuple(max(step, 1) for step in finest.steps)
    if steps != finest.steps:
        # Shrinking the image has made a function's cells smaller than its pixels.
        zooms = tuple(np.divide(finest.steps, steps))
        shape = tuple(map(math.ceil, np.multiply(cells, zooms)))
        points = resized(points.reshape(1, *cells, -1), (*zooms, 1), (*shape, axes.shape[1]))
        return points[0], resized(scores.reshape(-1, *cells), zooms, shape), steps
    return points.reshape(*cells, -1), scores.reshape(-1, *cells), steps


def _on_cells_of(finest: FeatureGrid, grid: FeatureGrid, axes: NDArray[f32]) -> NDArray[f32]:
    points = np.tensordot(grid.values, axes, (0, 0))[np.newaxis]
    zooms = (*np.divide(grid.steps, finest.steps), 1)
    return resized(points, zooms, (*finest.values.shape[1:], axes.shape[1]))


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
    pixels, found = np.empty(count + 1, np.intp), 0
    for i in range(count):
        pixels[found] = start + i
        found += best[i] - second[i] < slope * reach[i] + f32(LEAST_LEAD)
    return pixels[:found]


@fast_kernel
def _points_at(
    pixels: NDArray[np.intp],
    lines: NDArray[f32],
    corners: NDArray[np.uint32],
    shares: NDArray[f32],
    columns: NDArray[np.uint32],
    column_shares: NDArray[f32],
    details: NDArray[f32],
    detail_axes: NDArray[f32],
    wide: NDArray[f32],
) -> None:
    """Fill `wide` with the widened points of some flat pixels: the grid's, plus their detail."""
    width, n_axes = len(columns), lines.shape[2]
    for n in range(len(pixels)):
        pixel = pixels[n]
        row, x = divmod(pixel, width)
        left, right = columns[x, 0], columns[x, 1]
        for axis in range(n_axes):
            wide[n, axis] = 0
        for corner in range(corners.shape[1]):
            line, share = corners[row, corner], shares[row, corner]
            a, b = share * column_shares[x, 0], share * column_shares[x, 1]
            for axis in range(n_axes):
                wide[n, axis] += a * lines[line, left, axis] + b * lines[line, right, axis]
        for channel in range(len(details)):
            detail = details[channel, pixel]
            for axis in range(n_axes):
                wide[n, axis] += detail * detail_axes[channel, axis]
        square = f32(0)
        for axis in range(n_axes):
            square += wide[n, axis] * wide[n, axis]
        wide[n, n_axes], wide[n, n_axes + 1] = square, 1


@kernel
def _store(
    pixels: NDArray[np.intp],
    exact: NDArray[f32],
    biases: NDArray[f32],
    owners: NDArray[np.int32],
    table: NDArray[f32],
    scores: NDArray[f32],
) -> None:
    for n, pixel in enumerate(pixels):
        owner = owners[pixel] if len(owners) else 0
        for k in range(len(biases)):
            scores[k, pixel] = exact[n, k] + biases[k] + table[owner, k]
