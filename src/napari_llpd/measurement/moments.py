"""What one pass over the pixels gathers about each label, whole or tile by tile."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.pixels import SLAB_VALUES, read_values
from ..images.raster import Raster
from ..runtime import checkpoint, kernel, spread
from ..superpixels.runs import find_runs, row_positions
from ..tiling.scheduling import compute_tiles
from ..tiling.windows import automatic_tile_size, cell_shape, constant, delayed_window
from .ground import Ground, curved_ground

# An image in memory is shared among the cores in parts of about this size.
PART_PIXELS = 2**19
PART_VALUES = 2**24


class Moments(NamedTuple):
    """A row for each of `labels`, which ascend. Positions are in pixels, and values as stored.

    `scatters` and `squares` are sums of products of deviations from `centres` and `means`.
    `intercepts` counts how often a label ends along each of `directions`. `areas` are in square
    metres where pixels differ in area, and otherwise equal `sizes`. The last five have a column
    for each channel, in which `counts` pixels have a value.
    """

    labels: NDArray[np.integer]
    sizes: NDArray[np.float64]
    areas: NDArray[np.float64]
    centres: NDArray[np.float64]
    scatters: NDArray[np.float64]
    intercepts: NDArray[np.float64]
    counts: NDArray[np.float64]
    means: NDArray[np.float64]
    squares: NDArray[np.float64]
    minima: NDArray[np.float64]
    maxima: NDArray[np.float64]

    @property
    def spreads(self) -> NDArray[np.float64]:
        """Standard deviations."""
        return np.sqrt(self.squares / self.counts)


def directions(n_axes: int) -> NDArray[np.intp]:
    """The steps from a pixel to its neighbours, one of each opposite pair."""
    return np.array(list(itertools.product((-1, 0, 1), repeat=n_axes))[: 3**n_axes // 2])


def label_moments(labels: Any, raster: Raster, with_values: bool = True) -> Moments:
    """Measure NumPy or Dask labels, of a raster's `shape` or `given_shape`."""
    if labels.shape != raster.shape:
        labels = raster.per_pixel(labels, "labels")
    if raster.mask is not None:
        labels = np.where(raster.mask, labels, labels.dtype.type(0))
    ground = curved_ground(raster)
    image = replace(raster, mask=None) if with_values else None
    is_lazy = not isinstance(labels, np.ndarray) or (with_values and raster.is_lazy)
    parts = (
        _in_tiles(labels, image, raster, ground) if is_lazy else _in_parts(labels, image, ground)
    )
    merged = _merged(parts)
    empty = merged.counts == 0
    for values in (merged.means, merged.squares, merged.minima, merged.maxima):
        values[empty] = np.nan
    # Centres have the caller's axes.
    return merged._replace(centres=_with_zeros(merged.centres, raster.dropped))


def _with_zeros(centres: NDArray[np.float64], axes: tuple[int, ...]) -> NDArray[np.float64]:
    for axis in axes:
        centres = np.insert(centres, axis, 0, axis=1)
    return centres


def _in_parts(labels: NDArray[Any], image: Raster | None, ground: Ground | None) -> list[Moments]:
    length = len(labels)

    def measure_rows(start: int, stop: int) -> Moments:
        margins = [(int(start == 0), int(stop == length)), *[(1, 1)] * (labels.ndim - 1)]
        padded = np.pad(labels[max(start - 1, 0) : stop + 1], margins)
        part = image and image.crop((slice(start, stop),))
        return _block_moments(padded, part, (start, *[0] * (labels.ndim - 1)), ground)

    pixels = min(PART_PIXELS, PART_VALUES // (image.n_channels if image else 1))
    return spread(measure_rows, length, pixels * length // labels.size)


def _in_tiles(
    labels: Any, image: Raster | None, raster: Raster, ground: Ground | None
) -> list[Moments]:
    import dask.array as da
    from dask import delayed

    largest = cell_shape(raster.shape, raster.aspect, automatic_tile_size(raster))
    if isinstance(labels, np.ndarray):
        labels = da.from_array(labels, _tile_chunks(raster.data.chunks[1:], largest), name=False)
    else:
        labels = labels.rechunk(_tile_chunks(labels.chunks, largest))
    padded = da.overlap.overlap(labels, depth=1, boundary=0).to_delayed().ravel()
    edges = [np.cumsum((0, *lengths)).tolist() for lengths in labels.chunks]
    windows = list(itertools.product(*(list(map(slice, at[:-1], at[1:])) for at in edges)))
    if image is not None and image.is_lazy:
        # Cutting each window out on its own would go through the whole graph every time.
        described = constant(replace(image, data=None))
        blocks = image.data.rechunk((-1, *labels.chunks)).to_delayed().ravel()
        parts = [delayed(replace)(described, data=block) for block in blocks]
    else:
        parts = [image and delayed_window(image, window) for window in windows]
    shared = constant(ground)
    tasks = [
        delayed(_block_moments)(tile, part, tuple(side.start for side in window), shared)
        for tile, part, window in zip(padded, parts, windows, strict=True)
    ]
    return compute_tiles(tasks, "Measuring")


def _tile_chunks(chunks: Sequence[Sequence[int]], largest: Sequence[int]) -> tuple[int, ...]:
    """Tiles of whole chunks, or of parts of a chunk that is too large."""
    sides = (max(lengths) for lengths in chunks)
    return tuple(most // side * side or most for side, most in zip(sides, largest, strict=True))


def whole_numbers(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels with 0 where they are masked or NaN. Fractions are refused."""
    labels = np.ma.filled(labels, 0)
    if labels.dtype.kind != "f":
        return labels
    labels = np.where(np.isnan(labels), 0, labels)
    with np.errstate(invalid="ignore"):
        whole = labels.astype(np.int64)
    if (wrong := whole != labels).any():
        raise ValueError(
            f"labels must be whole numbers; got {labels[wrong][0]}. Pass the labels first, "
            "and then the image"
        )
    return whole


def _block_moments(
    padded: NDArray[Any], image: Raster | None, origin: tuple[int, ...], ground: Ground | None
) -> Moments:
    """Measure the labels within a margin of one pixel. The rows are in no order."""
    import pandas as pd

    padded = whole_numbers(padded)
    core = padded[(slice(1, -1),) * padded.ndim]
    runs = find_runs(core)
    labelled = np.flatnonzero(runs.labels)
    starts, lengths = runs.bounds[labelled], np.diff(runs.bounds)[labelled]
    dtype = np.uint64 if core.dtype.name == "uint64" else np.int64
    owners, labels = pd.factorize(runs.labels[labelled].astype(dtype))
    owned = np.stack([starts, lengths, owners])

    n_labels, n_axes = len(labels), core.ndim
    rows = row_positions(core.shape)
    sums = np.zeros((n_labels, n_axes + 1, n_axes + 1))
    steps = directions(n_axes)
    intercepts = np.zeros((n_labels, len(steps)))
    strides = np.cumprod((1, *padded.shape[:0:-1]))[::-1]
    _sum_geometry(
        padded.astype(np.int64, order="C", copy=False).ravel(),
        (rows + 1) @ strides[:-1] + 1,
        steps @ strides,
        rows,
        core.shape[-1],
        owned,
        sums,
        intercepts,
    )
    sizes = sums[:, -1, -1]
    areas: NDArray[Any] = sizes
    centres = sums[:, -1, :-1] / sizes[:, np.newaxis]
    scatters = sums[:, :-1, :-1] - sums[:, :-1, -1:] * centres[:, np.newaxis]
    if ground is not None:
        row, column = np.divmod(starts, core.shape[-1])
        run_areas = ground.run_areas(row + origin[0], column + origin[1], lengths)
        areas = np.bincount(owners, run_areas, n_labels)
    values = _value_moments(image, owned, n_labels)
    return Moments(labels, sizes, areas, centres + origin, scatters, intercepts, *values)


@kernel
def _sum_geometry(
    padded: NDArray[np.int64],
    row_starts: NDArray[np.intp],
    steps: NDArray[np.intp],
    rows: NDArray[np.intp],
    width: int,
    runs: NDArray[np.intp],
    sums: NDArray[np.float64],
    intercepts: NDArray[np.float64],
) -> None:
    """Sum the outer products of (*position, 1) over runs of (start, length, owner)."""
    last = rows.shape[1]
    middle = np.ones(last + 2)
    for run in range(runs.shape[1]):
        row, column = divmod(runs[0, run], width)
        length, owner = runs[1, run], runs[2, run]
        for axis in range(last):
            middle[axis] = rows[row, axis]
        middle[last] = column + (length - 1) / 2
        for a in range(last + 2):
            for b in range(last + 2):
                sums[owner, a, b] += length * middle[a] * middle[b]
        sums[owner, last, last] += length * (length * length - 1.0) / 12

        first = row_starts[row] + column
        label = padded[first]
        for direction in range(len(steps)):
            begin = np.uintp(first + steps[direction])
            ends = 0
            for pixel in range(begin, begin + np.uintp(length)):
                ends += padded[pixel] != label
            intercepts[owner, direction] += ends


@np.errstate(over="ignore", invalid="ignore")
def _value_moments(
    image: Raster | None, runs: NDArray[np.intp], n_labels: int
) -> tuple[NDArray[np.float64], ...]:
    bands = np.arange(image.n_channels if image else 0)
    totals = np.zeros((n_labels, len(bands), 6))
    totals[..., 4:] = np.inf, -np.inf
    if image is not None:
        length = image.shape[0]
        row_size, thickness = image.n_pixels // length, SLAB_VALUES * length // image.data.size or 1
        for row in range(0, length, thickness):
            first, last = np.searchsorted(runs[0], (row * row_size, (row + thickness) * row_size))
            if first == last:
                continue
            checkpoint()
            slab = image.crop((slice(row, row + thickness),))
            values, missing = read_values(slab, bands, dtype=np.float64)
            if missing is not None:
                np.copyto(values, np.nan, where=missing)
            by_band, by_pixel = (
                (1, len(bands)) if values.flags.f_contiguous else (values.shape[1], 1)
            )
            _sum_values(
                values.ravel("A"), by_band, by_pixel, runs, first, last, row * row_size, totals
            )
    counts, shifts, sums, squares, minima, maxima = np.moveaxis(totals, 2, 0)
    deviations = sums / np.maximum(counts, 1)
    return counts, shifts + deviations, squares - sums * deviations, minima, maxima


@kernel
def _sum_values(
    values: NDArray[np.float64],
    band_stride: int,
    pixel_stride: int,
    runs: NDArray[np.intp],
    first: int,
    last: int,
    origin: int,
    totals: NDArray[np.float64],
) -> None:
    """Add to each owner's count, shift, sum, sum of squares, minimum and maximum in each band.

    Values are taken less the owner's first, the shift, so that an offset costs no precision.
    """
    for run in range(first, last):
        start, length, owner = runs[0, run] - origin, runs[1, run], runs[2, run]
        for band in range(totals.shape[1]):
            count, shift = totals[owner, band, 0], totals[owner, band, 1]
            least, most = totals[owner, band, 4], totals[owner, band, 5]
            total = squares = 0.0
            for pixel in range(start, start + length):
                value = values[np.uintp(band * band_stride + pixel * pixel_stride)]
                if value == value:
                    if count == 0:
                        shift = value
                    count += 1
                    total += value - shift
                    squares += (value - shift) ** 2
                    least, most = min(least, value), max(most, value)
            totals[owner, band, 0], totals[owner, band, 1] = count, shift
            totals[owner, band, 2] += total
            totals[owner, band, 3] += squares
            totals[owner, band, 4], totals[owner, band, 5] = least, most


@np.errstate(over="ignore", invalid="ignore")
def _merged(parts: list[Moments]) -> Moments:
    """Join the rows of each label, adding the spread between them to the spread within."""
    order = np.argsort(np.concatenate([part.labels for part in parts]), kind="stable")
    rows = Moments._make(np.concatenate(field)[order] for field in zip(*parts, strict=True))
    labels, firsts, owners = np.unique(rows.labels, return_index=True, return_inverse=True)

    def total(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.add.reduceat(values, firsts)

    sizes, counts, weights = total(rows.sizes), total(rows.counts), rows.sizes[:, np.newaxis]
    centres = total(weights * rows.centres) / sizes[:, np.newaxis]
    means = total(rows.counts * rows.means) / np.maximum(counts, 1)
    away = rows.centres - centres[owners]
    return Moments(
        labels=labels,
        sizes=sizes,
        areas=total(rows.areas),
        centres=centres,
        scatters=total(rows.scatters + (weights * away)[:, np.newaxis] * away[..., np.newaxis]),
        intercepts=total(rows.intercepts),
        counts=counts,
        means=means,
        squares=np.maximum(
            total(rows.squares + rows.counts * (rows.means - means[owners]) ** 2), 0
        ),
        minima=np.minimum.reduceat(rows.minima, firsts),
        maxima=np.maximum.reduceat(rows.maxima, firsts),
    )
