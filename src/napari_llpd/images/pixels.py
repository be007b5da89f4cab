"""Reading an image's values as float32, with whatever is missing marked."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..runtime import kernel, spread
from .raster import Raster

T = TypeVar("T")

# Small enough to stay in the processor's cache from one step to the next.
SLAB_VALUES = 2**18
# With fewer bands than this, copying them into planes pays for itself.
MANY_BANDS = 16


def over_slabs(
    raster: Raster, task: Callable[[slice, Raster], T], n_values: int = SLAB_VALUES
) -> list[T]:
    """Run `task(rows, slab)` on thin slabs along the first spatial axis, on all cores."""

    def on_slab(start: int, stop: int) -> T:
        return task(slice(start, stop), raster.crop((slice(start, stop),)))

    length = raster.shape[0]
    return spread(on_slab, length, n_values * length // raster.data.size)


def read_values(
    raster: Raster,
    bands: NDArray[np.intp],
    offset: float = 0.0,
    unit: float = 1.0,
    dtype: DTypeLike = np.float32,
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """Return `(data - offset) / unit` as a new (bands, pixels) array, and what is missing from it.

    Missing values are those that are not finite, no-data, masked or transparent; they are set to
    0. The second array is None if there are none.
    """
    is_run = bands[-1] - bands[0] + 1 == len(bands)
    selected = raster.data[slice(bands[0], bands[-1] + 1) if is_run else bands]
    stored = np.ma.getdata(selected)
    order: Any = "K" if len(bands) >= MANY_BANDS else "C"
    with np.errstate(all="ignore"):
        shifted = stored if (offset, unit) == (0, 1) else (stored - np.float64(offset)) / unit
        values = np.array(shifted, dtype=dtype, order=order)

    reasons = []
    if stored.dtype.kind == "f":
        reasons.append(~np.isfinite(values))
    if np.ma.is_masked(selected):
        reasons.append(np.ma.getmaskarray(selected))
    for marker in (*raster.fills, *[raster.no_data] * (raster.no_data is not None)):
        with np.errstate(over="ignore"):
            is_no_data = stored == marker
        # A colour may well have one channel at the no-data value: pure red has two zeros.
        reasons.append(is_no_data.all(axis=0) if raster.rgb else is_no_data)
    if raster.mask is not None:
        reasons.append(~raster.mask)
    if raster.has_alpha:
        reasons.append(np.ma.getdata(raster.data[3]) == 0)

    missing = None
    for reason in reasons:
        if reason.any():
            missing = np.zeros_like(values, bool) if missing is None else missing
            missing |= reason
    if missing is None:
        return values.reshape(len(bands), -1), None
    np.copyto(values, 0, where=missing)
    return values.reshape(len(bands), -1), missing.reshape(len(bands), -1)


def nan_where_missing(values: NDArray[Any], missing: NDArray[np.bool_] | None) -> NDArray[Any]:
    """What `read_values` gives, as one array."""
    return values if missing is None else np.where(missing, np.nan, values)


def has_data(raster: Raster, bands: NDArray[np.intp] | None = None) -> NDArray[np.bool_]:
    """For each pixel, flat, whether any of `bands` has a value there. By default all count."""
    bands = np.arange(raster.n_bands) if bands is None else bands
    missing = read_values(raster, bands, dtype=np.float64)[1]
    if missing is None:
        return np.ones(raster.n_pixels, bool)
    return np.logical_not(missing.all(axis=0))


def pixels_with_data(raster: Raster, bands: NDArray[np.intp] | None = None) -> NDArray[np.intp]:
    """The flat positions at which `has_data` holds."""
    return np.flatnonzero(np.concatenate(over_slabs(raster, lambda _, slab: has_data(slab, bands))))


def fill_gaps(
    values: NDArray[Any], missing: NDArray[np.bool_], band_means: NDArray[np.float32]
) -> NDArray[np.bool_]:
    """Fill single missing values in place, and return the pixels that have any value."""
    valid = np.logical_not(missing.all(axis=0))
    gapped = np.flatnonzero(valid & missing.any(axis=0))
    if len(gapped):
        spectra = np.ascontiguousarray(values[:, gapped].T - band_means, np.float32)
        _copy_nearest_band(spectra, np.ascontiguousarray(missing[:, gapped].T))
        values[:, gapped] = (spectra + band_means).T
    return valid


@kernel
def _copy_nearest_band(spectra: NDArray[np.float32], missing: NDArray[np.bool_]) -> None:
    n_bands = spectra.shape[1]
    for pixel in range(len(spectra)):
        for band in range(n_bands):
            reach = 0
            source = band
            while missing[pixel, source]:
                reach += 1
                below = max(band - reach, 0)
                source = min(band + reach, n_bands - 1) if missing[pixel, below] else below
            spectra[pixel, band] = spectra[pixel, source]
