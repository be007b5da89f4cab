"""Finding what a file or a detector put in place of measurements, lest it set the scale."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel, spread
from .pixels import nan_where_missing, over_slabs, read_values
from .probes import probe
from .raster import Raster

# A fill lies this many times the range of the other values beyond them. Less will do for a
# customary number, and with many bands, since no measured spectrum is one constant.
FILL_GAP, NEAR_GAP, MANY_BANDS = 20, 0.5, 8
CUSTOMARY_FILLS = (-32768, -32767, -9999, -999, 32767, 65535)
FILL_PIXELS, MOST_FILLS = 4, 3
# With fewer levels than this an image is a drawing, whose flat areas are things, up to this gap.
DRAWING_LEVELS, DRAWING_GAP = 16, 1000
# Neighbouring pixels of a picture correlate by more than this, and those of bare noise do not.
PICTURE_CORRELATION = 0.2
# A faulty line lies this many times its band's range beyond that, and is at most so wide.
LINE_GAP, LINE_GAP_OF_SPECTRA, LINE_WIDTH = 50, 10, 2
N_PROBES, N_CROSSINGS, SHORTEST_LINE = 64, 5, 16
MOST_CROSSED_VALUES = 2**28
# Few long calls, since each must win back the GIL from the fitting that runs beside them.
SCANNED_VALUES = 2**24


def without_artefacts(raster: Raster) -> Raster:
    """An image in memory, without its fills and faulty lines."""
    mended = without_faulty_lines(without_fills(raster))
    return replace(mended, data=mended.data.compute()) if mended.is_lazy else mended


def without_fills(raster: Raster) -> Raster:
    """Take as missing the flat areas far outside all other values of an image in memory.

    On a ground of bare noise such an area is the only thing to see, and stays.
    """
    bands, is_declared_none = raster.good_bands, np.isnan(raster.no_data or 0)
    if raster.data.dtype.itemsize == 1 or is_declared_none or not len(bands):
        return raster
    if not _may_have_fill(raster, bands):
        return raster
    parts = over_slabs(raster, lambda _, slab: _outer_levels(slab, bands))
    levels, index = np.unique(np.concatenate([part[0] for part in parts]), return_inverse=True)
    is_flat = np.bincount(index, np.concatenate([part[1] for part in parts])) >= FILL_PIXELS
    is_spectral = len(bands) >= MANY_BANDS
    far = np.full(len(levels), DRAWING_GAP if len(levels) < DRAWING_LEVELS else FILL_GAP, float)
    if len(levels) >= DRAWING_LEVELS:
        far[is_spectral | np.isin(levels, CUSTOMARY_FILLS)] = NEAR_GAP
    # How many of the lowest and of the highest levels may be fills, the most first.
    choices = sorted(product(range(MOST_FILLS + 1), repeat=2), key=sum, reverse=True)
    for below, above in choices[:-1]:
        last = len(levels) - 1 - above
        outer = np.r_[:below, last + 1 : len(levels)]
        if last <= below or not is_flat[outer].all():
            continue
        gaps = np.maximum(levels[below] - levels[outer], levels[outer] - levels[last])
        if (gaps > far[outer] * (levels[last] - levels[below])).all():
            found = replace(raster, fills=(*raster.fills, *levels[outer].tolist()))
            return found if is_spectral or _shows_something(found, bands) else raster
    return raster


def without_faulty_lines(raster: Raster) -> Raster:
    """Copy its neighbour over each whole column or row that is wild in only a few bands."""
    if raster.rgb or len(raster.shape) > 2 or min(raster.shape) < SHORTEST_LINE:
        return raster
    if len(bands := raster.good_bands) < 2:
        return raster
    # To cross the rows of a file or a lazy array, nearly all of it would have to be read.
    axes = (1,) if raster.is_lazy or raster.data.size > MOST_CROSSED_VALUES else (1, 0)
    found = spread(lambda at, _: _faulty_lines(raster, bands, axes[at]), len(axes), 1)
    lines = [(axis, *line) for axis, each in zip(axes, found, strict=True) for line in each]
    if not lines:
        return raster
    data = raster.data.copy() if len(axes) == 2 else _lazy(raster.data)
    for axis, band, place, neighbour in lines:
        before = (band, *[slice(None)] * axis)
        data[*before, place] = data[*before, neighbour]
    named = [f"{('row', 'column')[axis]} {at} of band {band}" for axis, band, at, _ in lines]
    return replace(raster, data=data, mended=tuple(named))


def artefact_notes(raster: Raster) -> tuple[str, ...]:
    notes = []
    if raster.fills:
        notes.append(
            f"Flat areas at {' and '.join(f'{fill:g}' for fill in raster.fills)}, far outside all "
            "other values, were taken for missing data. To keep them, set no_data to nan."
        )
    if raster.mended:
        listed = ", ".join(raster.mended[:10]) + ", …" * (len(raster.mended) > 10)
        notes.append(f"Faulty, and taken from the line beside it (the first is 0): {listed}.")
    return tuple(notes)


def _may_have_fill(raster: Raster, bands: NDArray[np.intp]) -> bool:
    """A quick test that can err only towards yes: a sample's range is no more than the image's."""
    values, missing = read_values(probe(raster, N_PROBES), bands, dtype=np.float64)
    levels = np.unique(values if missing is None else values[~missing])[MOST_FILLS:-MOST_FILLS]
    if not len(levels):
        return True
    floor, ceiling = levels[[0, -1]] + NEAR_GAP * np.ptp(levels) * np.array([-1, 1])

    # In the order of memory, which is read twice as fast as slabs of every band are.
    stored = np.atleast_2d(np.ma.getdata(raster.data).squeeze())
    stored = stored.transpose(np.argsort(np.abs(stored.strides))[::-1])

    def outliers(start: int, stop: int) -> NDArray[Any]:
        part = stored[start:stop][_leave_range(stored[start:stop], floor, ceiling)]
        if not len(part):
            return np.empty(0)
        found, counts = np.unique(part[(part < floor) | (part > ceiling)], return_counts=True)
        outer = _outermost(len(found))
        return found[outer].repeat(np.minimum(counts[outer], FILL_PIXELS))

    parts = spread(outliers, len(stored), SCANNED_VALUES * len(stored) // stored.size)
    found, counts = np.unique(np.concatenate(parts), return_counts=True)
    is_new = np.isfinite(found) & (found != raster.no_data)
    if raster.n_channels < MANY_BANDS:
        is_far = np.maximum(levels[0] - found, found - levels[-1]) > FILL_GAP * np.ptp(levels)
        is_new &= is_far | np.isin(found, CUSTOMARY_FILLS)
    return bool((counts[is_new][_outermost(is_new.sum(), MOST_FILLS)] >= FILL_PIXELS).any())


def _leave_range(values: NDArray[Any], floor: float, ceiling: float) -> NDArray[np.bool_]:
    """For each index of the first axis, whether any value lies outside the range."""
    if values.dtype == np.float32 and values.flags.c_contiguous:
        # The usual type of a large cube, whose time goes on reading: one pass is twice as fast.
        with np.errstate(over="ignore"):
            return _rows_outside(
                values.reshape(len(values), -1), np.float32(floor), np.float32(ceiling)
            )
    rest = tuple(range(1, values.ndim))
    return np.asarray(
        (np.fmin.reduce(values, rest) < floor) | (np.fmax.reduce(values, rest) > ceiling)
    )


@kernel
def _rows_outside(
    rows: NDArray[np.float32], floor: np.float32, ceiling: np.float32
) -> NDArray[np.bool_]:
    found = np.empty(len(rows), np.bool_)
    for row in range(len(rows)):
        count = np.int32(0)
        for i in range(rows.shape[1]):
            count += (rows[row, i] < floor) | (rows[row, i] > ceiling)
        found[row] = count > 0
    return found


def _outermost(length: int, count: int = DRAWING_LEVELS // 2) -> NDArray[np.intp]:
    """The first and last few indices."""
    return np.union1d(np.arange(min(count, length)), np.arange(max(length - count, 0), length))


def _outer_levels(slab: Raster, bands: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The lowest and highest few values, and how often each occurs."""
    values, missing = read_values(slab, bands, dtype=np.float64)
    levels, counts = np.unique(values if missing is None else values[~missing], return_counts=True)
    outer = _outermost(len(levels))
    return levels[outer], counts[outer]


def _shows_something(raster: Raster, bands: NDArray[np.intp]) -> bool:
    """Whether any band's neighbouring pixels are more alike than noise would make them."""
    for band in bands:
        values, missing = read_values(raster, np.array([band]), dtype=np.float64)
        both = slice(None) if missing is None else ~(missing[0, 1:] | missing[0, :-1])
        first, second = values[0, 1:][both], values[0, :-1][both]
        if len(first) and np.var(first - second) < 2 * (1 - PICTURE_CORRELATION) * np.var(first):
            return True
    return False


def _faulty_lines(raster: Raster, bands: NDArray[np.intp], axis: int) -> list[tuple[int, int, int]]:
    """The band, place and nearest sound place of each line that is wild at most crossings."""
    step = raster.shape[1 - axis] // N_CROSSINGS
    window = (slice(step // 2, None, step), slice(None))[:: 1 if axis else -1]
    crossings = raster.crop(window).loaded()
    # Laid out as (bands, crossings, lines), every step below runs along memory.
    crossings = crossings if axis else _transposed(crossings)
    values = nan_where_missing(*read_values(crossings, bands))
    values = np.ascontiguousarray(values).reshape(-1, *crossings.shape)
    least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    # Each band's range without its few most extreme lines. Sorting puts NaN last.
    rank = max(2 * LINE_WIDTH, least.shape[1] // 50)
    low, high = np.sort(least)[:, rank, np.newaxis], -np.sort(-most)[:, rank, np.newaxis]
    with np.errstate(over="ignore", invalid="ignore"):
        margin = (LINE_GAP_OF_SPECTRA if len(bands) >= MANY_BANDS else LINE_GAP) * (high - low)
        floor = np.minimum(low - margin, np.fmin.reduce(low))
        ceiling = np.maximum(high + margin, np.fmax.reduce(high))
    if not ((most > ceiling) | (least < floor)).any():
        return []
    # Not every crossing: a wrong gain hardly shows over water or shadow.
    is_beyond = (values > ceiling[:, np.newaxis]) | (values < floor[:, np.newaxis])
    is_wild = (is_beyond.sum(axis=1) > values.shape[1] / 2) & (margin > 0)
    # A line that many bands show is in the scene.
    is_wild &= is_wild.sum(axis=0) <= max(len(bands) // 4, 1)
    lines = []
    for row, place in np.argwhere(is_wild).tolist():
        sound = np.flatnonzero(~is_wild[row])
        if (
            np.count_nonzero(is_wild[row, max(place - LINE_WIDTH, 0) : place + LINE_WIDTH + 1])
            <= LINE_WIDTH
        ):
            lines.append((int(bands[row]), place, int(sound[np.abs(sound - place).argmin()])))
    return lines


def _transposed(raster: Raster) -> Raster:
    mask = None if raster.mask is None else raster.mask.T
    return replace(raster, data=raster.data.swapaxes(1, 2).copy(), mask=mask)


def _lazy(data: Any) -> Any:
    import dask.array

    return (
        data.copy()
        if hasattr(data, "dask")
        else dask.array.from_array(data, (-1, "auto", -1), name=False)
    )
