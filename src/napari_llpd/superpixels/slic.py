"""SLIC superpixels (Achanta et al. 2012), arranged so that the inner loops vectorise.

Each pixel weighs the centres of its own grid cell and of the cells around it. The rows that cross
the same cells form a band. A band's centres are laid out once, pixel by pixel, so that a whole row
is compared with one candidate in one long loop.
"""

import itertools
import math
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uintp
from numpy.typing import NDArray

from ..features.values import Features
from ..images.raster import cell_shape
from ..runtime import checkpoint, fast_kernel, kernel, spread
from .runs import row_positions

# Centres move on a few rows of each cell, different ones in each round.
N_ROUNDS = 4
ROWS_PER_AXIS = 3
CHUNK_PIXELS, CHUNK_CENTRES = 80_000, 8000
# With less compactness than this many noise levels, noise shatters the superpixels.
NOISE_COMPACTNESS = 1.5
SMALLEST_SHARE = 0.25
NOWHERE = f32(1e15)
NONE_NEAR = f32(1e29)
# A row is worked on a span at a time, in whole vectors, in one flat array. Its fixed layout shows
# the compiler that these parts do not overlap: the distances to three candidates, the least so
# far, that candidate's slot less the pixel's column, and then each coordinate of the pixels.
SPAN, VECTOR = 256, 16
BEFORE, AT, AFTER, LEAST, SLOT, PIXELS = range(0, 6 * SPAN, SPAN)


class _Grid(NamedTuple):
    steps: tuple[int, ...]
    band_starts: NDArray[np.intp]
    band_rows: NDArray[np.intp]
    band_neighbours: NDArray[np.intp]  # -1 beyond the image
    row_positions: NDArray[np.intp]
    n_columns: int
    margin: int  # pixels before the first column of cells; negative if the grid overhangs


def slic_clusters(
    features: Features, region_size: int, compactness: float, anchor: tuple[int, ...] | None = None
) -> NDArray[np.int32]:
    """A number for each pixel's centre, or 0 where it is not valid. A cluster may be in pieces.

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

    stride = _row_stride(grid.steps)

    def assign(round_: int, start: int, stop: int) -> None:
        phase = stride // 2 + round_ * _coprime(stride, round(0.38 * stride))
        _assign(
            values, valid, row_places, column_places, grid.band_starts, grid.band_rows,
            grid.band_neighbours, grid.steps[-1], grid.margin, centres,
            start, stop, stride if round_ < N_ROUNDS else 1, phase, round_, sums, labels,
        )  # fmt: skip

    def move(start: int, stop: int) -> None:
        _move_centres(sums.ravel(), grid.band_neighbours, start, stop, centres)

    chunk = CHUNK_PIXELS * n_bands // valid.size + 1
    for round_ in range(N_ROUNDS):
        spread(partial(assign, round_), n_bands, chunk)
        spread(move, n_bands, CHUNK_CENTRES // grid.n_columns)
    spread(partial(assign, N_ROUNDS), n_bands, chunk)
    return labels.reshape(shape)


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
    round_: int,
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
    length = (n_columns + 4) * step + VECTOR
    lines = np.empty(n_neighbours * n_coordinates * length, f32)
    work = np.empty(PIXELS + n_coordinates * SPAN, f32)
    columns, slots = np.empty(length, np.int32), np.empty(SPAN, np.int32)
    slot_labels = np.empty(n_neighbours * n_columns, np.int32)
    laid_out = np.empty(n_neighbours, np.int32)
    for x in range(length):
        columns[x] = x // step - 2
    for x in range(len(work)):
        work[x] = 0
    for place in range(n_neighbours):
        laid_out[place] = -1

    for band in range(start, stop):
        for neighbour in range(n_neighbours):
            source = band_neighbours[band, neighbour]
            for column in range(n_columns):
                slot_labels[neighbour * n_columns + column] = source * n_columns + column + 1
            # Two of every three were laid out for the band before, and stay in their places.
            place = neighbour // 3 * 3 + source % 3
            if round_ and source >= 0 and laid_out[place] != source:
                laid_out[place] = source
                for k in range(n_coordinates):
                    line = uintp((place * n_coordinates + k) * length)
                    for x in range(uintp(length)):
                        cell = columns[x]
                        is_cell = 0 <= cell < n_columns
                        lines[line + x] = centres[source, uintp(cell), k] if is_cell else NOWHERE

        for left in range(0, width, SPAN):
            count = min(SPAN, width - left)
            for index in range(band_starts[band] + phase % stride, band_starts[band + 1], stride):
                row = band_rows[index]
                for channel in range(n_channels):
                    to = uintp(PIXELS + channel * SPAN)
                    for x in range(uintp(count)):
                        work[to + x] = values[channel, row, uintp(left) + x]
                for axis in range(row_places.shape[1]):
                    to, row_place = (
                        uintp(PIXELS + (n_channels + axis) * SPAN),
                        row_places[row, axis],
                    )
                    for x in range(uintp(count)):
                        work[to + x] = row_place
                for x in range(uintp(count)):
                    work[uintp(len(work) - SPAN) + x] = column_places[uintp(left) + x]
                    work[uintp(LEAST) + x] = NONE_NEAR

                for neighbour in range(n_neighbours if round_ else 0):
                    source = band_neighbours[band, neighbour]
                    if source >= 0:
                        place = neighbour // 3 * 3 + source % 3
                        begin = place * n_coordinates * length + left + step - margin
                        _compare(lines, begin, step, length, count, neighbour * n_columns, work)

                for x in range(uintp(count)):
                    column = columns[uintp(left + 2 * step - margin) + x]
                    own = n_neighbours // 2 * n_columns + min(max(column, 0), n_columns - 1)
                    found = column + np.int32(work[uintp(SLOT) + x])
                    slots[x] = found if work[uintp(LEAST) + x] < NONE_NEAR else own
                if round_ == N_ROUNDS:
                    for x in range(uintp(count)):
                        at = uintp(left) + x
                        labels[row, at] = slot_labels[uintp(slots[x])] * valid[row, at]
                    continue
                # Not in order, or each addition would wait for the one before.
                for first in range(VECTOR):
                    for x in range(first, count, VECTOR):
                        if valid[row, uintp(left + x)]:
                            slot = uintp(slots[uintp(x)])
                            sums[band, slot, uintp(n_coordinates)] += f32(1)
                            for k in range(3):
                                sums[band, slot, k] += work[uintp(PIXELS + k * SPAN + x)]
                            for k in range(3, n_coordinates):
                                sums[band, slot, k] += work[uintp(PIXELS + k * SPAN + x)]


@fast_kernel
def _compare(
    lines: NDArray[f32],
    begin: int,
    step: int,
    length: int,
    count: int,
    slot: int,
    work: NDArray[f32],
) -> None:
    """Offer each pixel of a span the centres before it, at it and after it in one band."""
    count, one, two = -(-count // VECTOR) * VECTOR, uintp(step), uintp(2 * step)
    for k in range(3, (len(work) - PIXELS) // SPAN):
        own, line = uintp(PIXELS + k * SPAN), uintp(begin + k * length)
        for x in range(count):
            value, at = work[own + uintp(x)], line + uintp(x)
            work[BEFORE + x] += (value - lines[at]) ** 2
            work[AT + x] += (value - lines[at + one]) ** 2
            work[AFTER + x] += (value - lines[at + two]) ** 2

    # Every image has three coordinates, and they go with the choice in one pass.
    a, b, c = uintp(begin), uintp(begin + length), uintp(begin + 2 * length)

    def square(x: int, at: Any) -> Any:
        return (
            (work[PIXELS + x] - lines[a + at]) ** 2
            + (work[PIXELS + SPAN + x] - lines[b + at]) ** 2
            + (work[PIXELS + 2 * SPAN + x] - lines[c + at]) ** 2
        )

    for x in range(count):
        least, nearest = work[LEAST + x], work[SLOT + x]
        distance = work[BEFORE + x] + square(x, uintp(x))
        least, nearest = min(distance, least), f32(slot - 1) if distance < least else nearest
        distance = work[AT + x] + square(x, uintp(x) + one)
        least, nearest = min(distance, least), f32(slot) if distance < least else nearest
        distance = work[AFTER + x] + square(x, uintp(x) + two)
        work[SLOT + x] = f32(slot + 1) if distance < least else nearest
        work[LEAST + x] = min(distance, least)
        work[BEFORE + x] = work[AT + x] = work[AFTER + x] = 0


@kernel
def _move_centres(
    sums: NDArray[f32],
    band_neighbours: NDArray[np.intp],
    start: int,
    stop: int,
    centres: NDArray[f32],
) -> None:
    """Move each centre of some bands that has pixels to their mean, and clear its sums."""
    n_columns, n_coordinates = centres.shape[1:]
    n_neighbours, size = band_neighbours.shape[1], n_coordinates + 1
    totals = np.empty(n_columns * size, f32)
    for band in range(start, stop):
        for at in range(len(totals)):
            totals[at] = 0
        for neighbour in range(n_neighbours):
            source = band_neighbours[band, neighbour]
            if source >= 0:
                begin = uintp(((source + 1) * n_neighbours - 1 - neighbour) * len(totals))
                for at in range(uintp(len(totals))):
                    totals[at] += sums[begin + at]
                    sums[begin + at] = 0
        for column in range(n_columns):
            count = totals[column * size + n_coordinates]
            for k in range(n_coordinates if count else 0):
                centres[band, column, k] = totals[uintp(column * size + k)] / count
