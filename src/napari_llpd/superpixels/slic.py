"""SLIC superpixels (Achanta et al. 2012), arranged so that the inner loops vectorise.

Each pixel weighs the centres of its own grid cell and of the cells around it. The rows that cross
the same cells form a band. A band's centres are laid out once, pixel by pixel, so that a whole row
is compared with one candidate in one long loop.
"""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.values import Features
from ..images.raster import cell_shape
from ..runtime import checkpoint, fast_kernel, kernel, spread
from .connectivity import connect
from .runs import row_positions

# Centres move on a few rows of each cell, different ones in each round.
N_ROUNDS = 4
ROWS_PER_AXIS = 3
CHUNK_PIXELS = 80_000
# With less compactness than this many noise levels, noise shatters the superpixels.
NOISE_COMPACTNESS = 1.5
SMALLEST_SHARE = 0.25
NOWHERE = f32(1e15)


class _Grid(NamedTuple):
    steps: tuple[int, ...]
    band_starts: NDArray[np.intp]
    band_rows: NDArray[np.intp]
    band_neighbours: NDArray[np.intp]  # -1 beyond the image
    row_positions: NDArray[np.intp]
    n_columns: int
    margin: int  # pixels before the first column of cells; negative if the grid overhangs


def slic_labels(
    features: Features, region_size: int, compactness: float, anchor: tuple[int, ...] | None = None
) -> NDArray[np.int32]:
    """Connected superpixels, numbered from 1 in scan order; 0 where a pixel is not valid.

    A cell begins at the `anchor`, a pixel of the whole image. Without one, the grid is centred.
    """
    checkpoint("Finding superpixels")
    shape = features.shape
    local = anchor and tuple(np.subtract(anchor, features.origin).tolist())
    grid = _grid(shape, cell_shape(shape, features.aspect, region_size), local)
    pull = max(compactness / 100, NOISE_COMPACTNESS * features.feature_map.noise)
    weights = np.minimum(np.array(features.aspect) / region_size, 1) * pull
    row_places = (grid.row_positions * weights[:-1]).astype(f32)
    column_places = (np.arange(shape[-1]) * weights[-1]).astype(f32)
    seen = features.values[: features.feature_map.n_outlining]
    values = seen.reshape(len(seen), -1, shape[-1])
    valid = features.valid.reshape(-1, shape[-1])

    n_bands, n_neighbours = grid.band_neighbours.shape
    centres = np.full((n_bands, grid.n_columns, len(values) + len(shape)), NOWHERE)
    # Each band sums for its neighbours' centres apart, so threads never share a sum.
    sums = np.zeros((n_bands, n_neighbours * grid.n_columns, centres.shape[2] + 1), f32)
    labels = np.empty(valid.shape, np.int32)

    def assign(stride: int, phase: int, is_last: bool) -> None:
        def assign_bands(start: int, stop: int) -> None:
            _assign(
                values, valid, row_places, column_places, grid.band_starts, grid.band_rows,
                grid.band_neighbours, grid.steps[-1], grid.margin, centres,
                start, stop, stride, phase, is_last, sums, labels,
            )  # fmt: skip

        spread(assign_bands, n_bands, CHUNK_PIXELS * n_bands // valid.size + 1)

    stride = _row_stride(grid.steps)
    for round_ in range(N_ROUNDS):
        assign(stride, stride // 2 + round_ * _coprime(stride, round(0.38 * stride)), False)
        _move_centres(sums, grid.band_neighbours, centres)
    assign(1, 0, True)
    return connect(labels.reshape(shape), seen, smallest_size(grid.steps))


def smallest_size(cell: tuple[int, ...]) -> int:
    """The fewest pixels that a superpixel may have, unless it is an island."""
    return math.ceil(SMALLEST_SHARE * math.prod(cell))


def _row_stride(steps: tuple[int, ...]) -> int:
    wanted = math.prod(max(1, step // ROWS_PER_AXIS) for step in steps[:-1])
    # In a volume, a stride that shares a factor with the cell would sample only a few planes.
    return wanted if len(steps) == 2 else _coprime(steps[-2], wanted)


def _coprime(other: int, least: int) -> int:
    return next(number for number in itertools.count(max(least, 1)) if math.gcd(number, other) == 1)


@lru_cache(maxsize=4)
def _grid(shape: tuple[int, ...], steps: tuple[int, ...], anchor: tuple[int, ...] | None) -> _Grid:
    counts = np.rint(np.divide(shape, steps)).astype(np.intp)
    margins = (shape - counts * steps) // 2
    if anchor:
        halves = np.floor_divide(steps, 2)
        margins = np.where(counts > 1, (anchor + halves) % steps - halves, margins)
        counts = np.rint((shape - margins) / steps).astype(np.intp)
    positions = row_positions(shape)
    cells = np.clip((positions - margins[:-1]) // steps[:-1], 0, counts[:-1] - 1)
    bands = np.ravel_multi_index(tuple(cells.T), counts[:-1])
    numbers = np.pad(np.arange(counts[:-1].prod()).reshape(counts[:-1]), 1, constant_values=-1)
    around = np.lib.stride_tricks.sliding_window_view(numbers, (3,) * numbers.ndim)
    return _Grid(
        steps=steps,
        band_starts=np.concatenate([[0], np.bincount(bands).cumsum()]),
        band_rows=np.argsort(bands, kind="stable"),
        band_neighbours=around.reshape(-1, 3**numbers.ndim).copy(),
        row_positions=positions,
        n_columns=int(counts[-1]),
        margin=int(margins[-1]),
    )


@fast_kernel
def _assign(
    values: NDArray[f32],
    valid: NDArray[np.bool_],
    row_places: NDArray[f32],
    column_places: NDArray[f32],
    band_starts: NDArray[np.intp],
    band_rows: NDArray[np.intp],
    band_neighbours: NDArray[np.intp],
    step: int,
    margin: int,
    centres: NDArray[f32],
    start: int,
    stop: int,
    stride: int,
    phase: int,
    is_last: bool,
    sums: NDArray[f32],
    labels: NDArray[np.int32],
) -> None:
    """Give the sampled rows of some bands their nearest centres; sum them, or write labels.

    A pixel with no centre near it starts one in its own cell, which is how the grid is seeded.
    """
    n_channels, _, width = values.shape
    n_columns, n_coordinates = centres.shape[1:]
    n_neighbours = band_neighbours.shape[1]
    # Two cells of padding on each side, for the margin and for the candidates beyond it.
    laid_out = np.empty((n_neighbours * n_coordinates, (n_columns + 4) * step), f32)
    pixels = np.empty((n_coordinates, width), f32)
    distances, nearest = np.empty(width, f32), np.empty(width, f32)
    cells, own, slots = (
        np.empty(width, np.int32),
        np.empty(width, np.int32),
        np.empty(width, np.int32),
    )
    slot_labels = np.empty(n_neighbours * n_columns, np.int32)
    for x in range(width):
        pixels[n_coordinates - 1, x] = column_places[x]
        cells[x] = (x - margin) // step
        own[x] = n_neighbours // 2 * n_columns + min(max(cells[x], 0), n_columns - 1)

    for band in range(start, stop):
        for neighbour in range(n_neighbours):
            source = band_neighbours[band, neighbour]
            for column in range(n_columns):
                slot_labels[neighbour * n_columns + column] = source * n_columns + column + 1
            for coordinate in range(n_coordinates if source >= 0 else 0):
                line = laid_out[neighbour * n_coordinates + coordinate]
                for column in range(-2, n_columns + 2):
                    inside = 0 <= column < n_columns
                    value = centres[source, column, coordinate] if inside else NOWHERE
                    for x in range(np.uintp((column + 2) * step), np.uintp((column + 3) * step)):
                        line[x] = value

        for index in range(band_starts[band] + phase % stride, band_starts[band + 1], stride):
            row = band_rows[index]
            for channel in range(n_channels):
                for x in range(width):
                    pixels[channel, x] = values[channel, row, x]
            for axis in range(row_places.shape[1]):
                place = row_places[row, axis]
                for x in range(width):
                    pixels[n_channels + axis, x] = place
            for x in range(width):
                distances[x], nearest[x], slots[x] = 0, f32(1e29), own[x]

            for candidate in range(3 * n_neighbours):
                neighbour, shift = candidate // 3, candidate % 3 - 1
                if band_neighbours[band, neighbour] < 0:
                    continue
                offset = np.uintp((shift + 2) * step - margin)
                for coordinate in range(n_coordinates):
                    table_row = neighbour * n_coordinates + coordinate
                    for x in range(np.uintp(width)):
                        gap = pixels[coordinate, x] - laid_out[table_row, x + offset]
                        distances[x] += gap * gap
                first_slot = np.int32(neighbour * n_columns + shift)
                for x in range(width):
                    distance, least = distances[x], nearest[x]
                    slot, held = np.int32(cells[x] + first_slot), slots[x]
                    slots[x] = held ^ ((held ^ slot) & -np.int32(distance < least))
                    nearest[x] = min(distance, least)
                    distances[x] = 0

            if is_last:
                for x in range(width):
                    labels[row, x] = slot_labels[np.uintp(slots[x])] * valid[row, x]
                continue
            for x in range(width):
                if valid[row, x]:
                    taken = np.uintp(slots[x])
                    for coordinate in range(n_coordinates):
                        sums[band, taken, coordinate] += pixels[coordinate, x]
                    sums[band, taken, n_coordinates] += f32(1)


@kernel
def _move_centres(
    sums: NDArray[f32], band_neighbours: NDArray[np.intp], centres: NDArray[f32]
) -> None:
    """Move each centre that has pixels to their mean, and clear the sums."""
    n_bands, n_columns, n_coordinates = centres.shape
    n_neighbours = band_neighbours.shape[1]
    total = np.empty(n_coordinates + 1, f32)
    for band in range(n_bands):
        for column in range(n_columns):
            for coordinate in range(n_coordinates + 1):
                total[coordinate] = 0
            for neighbour in range(n_neighbours):
                source = band_neighbours[band, neighbour]
                slot = (n_neighbours - 1 - neighbour) * n_columns + column
                for coordinate in range(n_coordinates + 1 if source >= 0 else 0):
                    total[coordinate] += sums[source, slot, coordinate]
                    sums[source, slot, coordinate] = 0
            for coordinate in range(n_coordinates if total[n_coordinates] else 0):
                centres[band, column, coordinate] = total[coordinate] / total[n_coordinates]
