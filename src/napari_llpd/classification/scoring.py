"""Scoring every pixel: each cell of the grid first, then the pixels whose detail could matter.

A pixel's point is a weighted sum of the points of the cells around it, and of one axis for each
number in its detail. All is done row by row, so that nothing of the image's size is stored.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.grid import FeatureGrid
from ..features.pyramid import linear_taps, resized
from ..runtime import checkpoint, fast_kernel, spread
from .appearance import Appearance, check_feature_count
from .distances import N_SPARE, Regression, aligned_zeros, score_cells, score_sums
from .learning.machine import Machine

CHUNK_PIXELS = 2**16
# Scores between cells are not quite linear, so a lead under this is never taken as safe.
LEAST_LEAD = 0.03


class _Grid(NamedTuple):
    """(maps, rows, columns) `values`, and how to interpolate them at the pixels.

    Each row of pixels has the `rows` of cells around it, with their `row_shares` and with the
    `slots` where they are kept meanwhile. Each column has two `columns`.
    """

    values: NDArray[f32]
    rows: NDArray[np.intp]
    slots: NDArray[np.intp]
    row_shares: NDArray[f32]
    columns: NDArray[np.uint32]
    column_shares: NDArray[f32]


def pixel_scores(
    appearance: Appearance, machine: Machine, paths: FeatureGrid | None
) -> NDArray[f32]:
    """The scores of the given pixels, as (classes, *spatial). Those of `paths` are added."""
    scores = np.empty((len(machine.classes), *appearance.shape), f32)
    _score(appearance, machine, paths, scores, np.empty(0, np.int32))
    zooms = tuple(1 / zoom for zoom in appearance.zooms)
    return resized(scores, zooms, appearance.given_valid.shape)


def pixel_labels(
    appearance: Appearance, machine: Machine, paths: FeatureGrid | None
) -> NDArray[np.int32]:
    """The class with the best of `pixel_scores`, and 0 where a pixel is not valid."""
    if any(zoom != 1 for zoom in appearance.zooms):
        best = pixel_scores(appearance, machine, paths).argmax(axis=0)
        return machine.classes[best] * appearance.given_valid
    labels = np.empty(appearance.shape, np.int32)
    _score(appearance, machine, paths, np.empty((len(machine.classes), 0), f32), labels)
    return labels


def _score(
    appearance: Appearance,
    machine: Machine,
    paths: FeatureGrid | None,
    scores: NDArray[f32],
    labels: NDArray[np.int32],
) -> None:
    """Fill whichever of `scores` and `labels` is not empty."""
    checkpoint("Labelling pixels")
    shape, width = appearance.shape, appearance.shape[-1]
    cells, cell_axes = _cells(appearance, machine)
    means = _on_cells(appearance.means, cells.steps, cells.values.shape[1:])
    if paths is None:
        paths = FeatureGrid(np.zeros((len(machine.classes), *[1] * len(shape)), f32), shape)
    paths = _no_finer_than_pixels(paths.values, np.multiply(paths.steps, appearance.zooms))

    def as_rows(array: NDArray[Any]) -> NDArray[Any]:
        return array.reshape(len(array), -1, width)

    score_rows = partial(
        _score_rows,
        as_rows(appearance.values),
        as_rows(appearance.blurred),
        appearance.wanted.reshape(-1, width),
        _grid(cells, shape),
        means.reshape(len(means), -1, means.shape[-1]),
        _grid(paths, shape),
        Regression.of(machine, cell_axes, 2 * len(means)),
        machine.classes,
        f32(machine.slope),
        as_rows(scores),
        labels.reshape(-1, width),
    )
    # The first row of cells in a chunk is also the last of the one before.
    chunk = max(CHUNK_PIXELS // width, 8 * math.ceil(cells.steps[-2]))
    spread(score_rows, math.prod(shape[:-1]), chunk)


def _cells(appearance: Appearance, machine: Machine) -> tuple[FeatureGrid, NDArray[f32]]:
    """One grid, and the axes that turn its features into the machine's points."""
    grids = appearance.grids
    ends = np.cumsum([2 * len(appearance.values), *map(len, grids)])
    check_feature_count(ends[-1], len(machine.axes), len(grids[-1]))
    axes = np.split(machine.axes, ends[:-1])[1:]
    if len(grids) == 1:
        return grids[0], axes[0]
    parts = [grid.projected(own.T) for grid, own in zip(grids, axes, strict=True)]
    finest, other = sorted(parts, key=lambda part: math.prod(part.steps))
    points = _no_finer_than_pixels(finest.values, finest.steps)
    points.values[:] += _on_cells(other, points.steps, points.values.shape[1:])
    return points, np.eye(len(points), dtype=f32)


def _no_finer_than_pixels(values: NDArray[f32], steps: Any) -> FeatureGrid:
    """Shrinking an image can make cells smaller than its pixels."""
    larger = tuple(max(step, 1) for step in steps)
    cells = tuple(map(math.ceil, np.divide(steps, larger) * values.shape[1:]))
    return FeatureGrid(_on_cells(FeatureGrid(values, steps), larger, cells), larger)


def _on_cells(grid: FeatureGrid, steps: tuple[float, ...], cells: tuple[int, ...]) -> NDArray[f32]:
    return resized(grid.values, tuple(np.divide(grid.steps, steps)), cells)


def _grid(grid: FeatureGrid, shape: tuple[int, ...]) -> _Grid:
    cells = grid.values.shape[1:]
    *leading, columns = map(linear_taps, cells, grid.steps, shape)
    rows, slots, shares = np.zeros((1, 1), np.intp), np.zeros((1, 1), np.intp), np.ones((1, 1), f32)
    for taps, n_cells in zip(leading, cells, strict=False):
        size, sources = (len(rows) * len(taps.sources), -1), taps.sources[:, None, :]
        rows = (rows[:, None, :, None] * n_cells + sources).reshape(size)
        slots = (slots[:, None, :, None] * 2 + sources % 2).reshape(size)
        shares = (shares[:, None, :, None] * taps.weights[:, None, :]).reshape(size)
    values = np.ascontiguousarray(grid.values).reshape(len(grid), -1, cells[-1])
    return _Grid(values, rows, slots, shares, *columns)


@fast_kernel
def _score_rows(
    values: NDArray[f32],
    blurred: NDArray[f32],
    wanted: NDArray[np.bool_],
    cells: _Grid,
    means: NDArray[f32],
    paths: _Grid,
    model: Regression,
    classes: NDArray[np.int32],
    slope: f32,
    scores: NDArray[f32],
    labels: NDArray[np.int32],
    start: int,
    stop: int,
) -> None:
    """Score some rows of pixels. A row of cells is scored once, and kept in a slot."""
    (n_channels, _, width), (n_features, _, n_cells) = values.shape, cells.values.shape
    n_classes, n_slots, n_details = len(classes), cells.rows.shape[1], 2 * n_channels

    # After the spare rows come one for each detail's axis, and one for each cell in each slot.
    n_fixed = N_SPARE + n_details
    points = aligned_zeros(n_fixed + n_slots * n_cells, len(model.offset))
    products = aligned_zeros(len(points), len(model.centre_squares))
    for detail in range(n_details):
        for axis in range(points.shape[1]):
            points[N_SPARE + detail, axis] = model.detail_axes[detail, axis]
    np.dot(points[:n_fixed], model.minus_twice_centres, products[:n_fixed])
    terms = np.zeros((width, (n_details + 2 * n_slots + 3) // 5 * 5 + 1), np.uint32)
    shares, exact = np.zeros(terms.shape, f32), np.empty((len(model.weights), width), f32)

    # Maps are the classes' scores, and then the channels' means. Gains are the paths' scores.
    maps, gains = np.empty((n_classes + n_channels, width), f32), np.empty((n_classes, width), f32)
    kept_maps = np.empty((n_slots, *maps.shape), f32)
    kept_gains = np.empty((n_slots, *gains.shape), f32)
    # Three more rows take the scores of idle classes.
    cell_maps = np.empty((len(maps) + 3, n_cells), f32)
    cell_gains = np.empty((n_classes, paths.values.shape[2]), f32)
    features, scratch = np.empty((n_features, n_cells), f32), np.empty((3, width), f32)
    # One more than the row of cells that each slot holds, of the maps and of the gains.
    held, doubtful = np.zeros((2, n_slots), np.uint32), np.empty(width + 1, np.uint32)

    for row in range(start, stop):
        for corner in range(n_slots):
            cell_row, slot = cells.rows[row, corner], cells.slots[row, corner]
            if held[0, slot] != cell_row + 1:
                held[0, slot], first = cell_row + 1, n_fixed + slot * n_cells
                _copy_row(cells.values, cell_row, features)
                last = first + n_cells
                score_cells(features, model, points[first:last], products[first:last], cell_maps)
                _copy_row(means, cell_row, cell_maps[n_classes:])
                _widen(cell_maps, cells.columns, cells.column_shares, kept_maps[slot])
            cell_row, slot = paths.rows[row, corner], paths.slots[row, corner]
            if held[1, slot] != cell_row + 1:
                held[1, slot] = cell_row + 1
                _copy_row(paths.values, cell_row, cell_gains)
                _widen(cell_gains, paths.columns, paths.column_shares, kept_gains[slot])
        _blend(kept_maps, cells.slots[row], cells.row_shares[row], maps)
        _blend(kept_gains, paths.slots[row], paths.row_shares[row], gains)

        count = _doubtful(values, blurred, row, wanted[row], gains, slope, maps, scratch, doubtful)
        _list_terms(values, blurred, row, maps[n_classes:], cells, doubtful[:count], terms, shares)
        score_sums(terms[:count], shares, model, points, products, exact)
        for k in range(n_classes):
            for i in range(count):
                maps[k, doubtful[i]] = exact[k, i] + gains[k, doubtful[i]]

        if len(labels):
            _choose(maps, classes, wanted[row], scratch[0], labels[row])
        else:
            for k in range(n_classes):
                for x in range(width):
                    scores[k, row, x] = maps[k, x]


@fast_kernel
def _copy_row(maps: NDArray[f32], row: int, copy: NDArray[f32]) -> None:
    for n in range(len(maps)):
        for x in range(maps.shape[2]):
            copy[n, x] = maps[n, row, x]


@fast_kernel
def _widen(
    maps: NDArray[f32], columns: NDArray[np.uint32], shares: NDArray[f32], wide: NDArray[f32]
) -> None:
    for n in range(len(wide)):
        for x in range(len(columns)):
            left, right = maps[n, columns[x, 0]], maps[n, columns[x, 1]]
            wide[n, x] = shares[x, 0] * left + shares[x, 1] * right


@fast_kernel
def _blend(
    kept: NDArray[f32], slots: NDArray[np.intp], shares: NDArray[f32], maps: NDArray[f32]
) -> None:
    for corner in range(0, len(slots), 2):
        a, b, p, q = slots[corner], slots[corner + 1], shares[corner], shares[corner + 1]
        for n in range(len(maps)):
            for x in range(maps.shape[1]):
                earlier = maps[n, x] if corner else f32(0)
                maps[n, x] = earlier + p * kept[a, n, x] + q * kept[b, n, x]


@fast_kernel
def _doubtful(
    values: NDArray[f32],
    blurred: NDArray[f32],
    row: int,
    wanted: NDArray[np.bool_],
    gains: NDArray[f32],
    slope: f32,
    maps: NDArray[f32],
    scratch: NDArray[f32],
    doubtful: NDArray[np.uint32],
) -> int:
    """Add the `gains` to a row's scores, and list the pixels whose detail could change the best."""
    width, best, second, squares = len(wanted), scratch[0], scratch[1], scratch[2]
    for x in range(width):
        best[x], second[x], squares[x] = -np.inf, -np.inf, 0
    for k in range(len(gains)):
        for x in range(width):
            maps[k, x] = score = maps[k, x] + gains[k, x]
            second[x], best[x] = max(second[x], min(best[x], score)), max(best[x], score)
    for channel in range(len(values)):
        means = maps[len(gains) + channel]
        for x in range(width):
            sharp, soft = values[channel, row, x] - means[x], blurred[channel, row, x] - means[x]
            squares[x] += sharp * sharp + soft * soft
    for x in range(width):
        best[x] -= second[x] + slope * np.sqrt(squares[x])
    count = np.uintp(0)
    for x in range(width):
        doubtful[count] = x
        count += np.uintp((best[x] < f32(LEAST_LEAD)) & wanted[x])
    return int(np.intp(count))


@fast_kernel
def _list_terms(
    values: NDArray[f32],
    blurred: NDArray[f32],
    row: int,
    means: NDArray[f32],
    cells: _Grid,
    pixels: NDArray[np.uint32],
    terms: NDArray[np.uint32],
    shares: NDArray[f32],
) -> None:
    """The points that some pixels of a row are the sums of: their details' axes, then cells."""
    n_channels, n_cells = len(values), cells.values.shape[2]
    for sharp in range(n_channels):
        soft = n_channels + sharp
        for i in range(len(pixels)):
            x = pixels[i]
            terms[i, sharp], terms[i, soft] = N_SPARE + sharp, N_SPARE + soft
            shares[i, sharp] = values[sharp, row, x] - means[sharp, x]
            shares[i, soft] = blurred[sharp, row, x] - means[sharp, x]
    for corner in range(cells.rows.shape[1]):
        first = N_SPARE + 2 * n_channels + cells.slots[row, corner] * n_cells
        share = cells.row_shares[row, corner]
        for i in range(len(pixels)):
            for side in range(2):
                term, x = np.uintp(2 * (n_channels + corner) + side), pixels[i]
                terms[i, term] = first + cells.columns[x, side]
                shares[i, term] = share * cells.column_shares[x, side]


@fast_kernel
def _choose(
    scores: NDArray[f32],
    classes: NDArray[np.int32],
    wanted: NDArray[np.bool_],
    best: NDArray[f32],
    labels: NDArray[np.int32],
) -> None:
    for x in range(len(labels)):
        best[x], labels[x] = -np.inf if wanted[x] else np.inf, 0
    for k in range(len(classes)):
        label = classes[k]
        for x in range(len(labels)):
            labels[x] += (label - labels[x]) * np.int32(scores[k, x] > best[x])
            best[x] = max(best[x], scores[k, x])
