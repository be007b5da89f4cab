"""Bringing spectra to the scale of an image's values, such as from 0–1 to 0–10,000."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...images.pixels import has_data, over_slabs, read_values
from ...images.raster import Raster
from ...runtime import checkpoint
from .constants import (
    ANGLE_COST,
    FACTOR_COST,
    HIGHEST_REFLECTANCE,
    SHAPE_DOUBT,
    UNIT_COST,
    UNIT_FACTORS,
)

_FEW_PIXELS, _MOST_CHUNKS, _LONGEST_SIDE = 100, 8, 256
# In place of a factor: the spectra are stored values already.
_STORED = 0.0
# Sums of squares stay within float64's range for values between this and its inverse.
MOST_SQUARED = 1e140


def calibration(raster: Raster) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each band's gain and offset, which turn a stored value into a physical one."""
    gains = np.ones(raster.n_channels) if raster.gains is None else raster.gains
    offsets = np.zeros(raster.n_channels) if raster.offsets is None else raster.offsets
    return np.asarray(gains, float), np.asarray(offsets, float)


def physical(stored: NDArray[Any], raster: Raster) -> NDArray[np.float64]:
    """Rows of stored values as physical ones."""
    gains, offsets = calibration(raster)
    return stored * gains + offsets


def read_physical(
    raster: Raster, bands: NDArray[np.intp], dtype: DTypeLike = np.float64
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """As `read_values`, with the image's gains and offsets applied."""
    values, missing = read_values(raster, bands, dtype=dtype)
    if raster.gains is not None or raster.offsets is not None:
        gains, offsets = calibration(raster)
        values *= gains[bands, np.newaxis]
        values += offsets[bands, np.newaxis] * (True if missing is None else ~missing)
    return values, missing


def check_magnitude(size: float, most: float, name: str) -> None:
    """Refuse values of this `size` unless it is 0, or between `most` and its inverse."""
    if size > most or 0 < size < 1 / most:
        raise ValueError(
            f"{name} has values of about {size:.0e}, and those from {1 / most:g} to {most:g} can "
            "be worked with. Rescale it, or pass no_data= if they mark missing data"
        )


def typical_magnitude(raster: Raster) -> float:
    """Of a few pixels of an image in memory. Only float64 can be extreme, so others give 0."""
    if raster.data.dtype.itemsize < 8:
        return 0
    few = replace(raster, mask=None).pixels_at(_scattered(raster.n_pixels, _FEW_PIXELS))
    values = read_physical(few, np.arange(raster.n_bands))[0]
    sizes = np.sort(np.abs(values[values != 0]))
    return float(sizes[len(sizes) // 2]) if len(sizes) else 0


def shared_bands(spectra: NDArray[Any], raster: Raster) -> NDArray[np.intp]:
    """The good bands of an image in which all of some rows have a value."""
    bands = raster.good_bands
    return bands[np.isfinite(spectra).all(axis=0)[bands]]


def in_stored_units(spectra: NDArray[np.float64], raster: Raster) -> NDArray[np.float64]:
    """Rows that share one unknown scale, in an image's stored units.

    Of all readings, this takes the one under which some pixel comes closest to some spectrum in
    both shape and brightness. It prefers them as they are, then the usual units of reflectance.
    """
    best = (np.inf, 1.0)
    for part in _parts(raster):
        check_magnitude(typical_magnitude(part), MOST_SQUARED, "cube")
        best = min(best, *over_slabs(part, lambda _, slab: _best_reading(spectra, slab)))
        if best[0] < FACTOR_COST and best[1] in (_STORED, 1):
            break
    cost, factor = best
    gains, offsets = calibration(raster)
    return spectra if factor == _STORED or cost == np.inf else (spectra * factor - offsets) / gains


def _parts(raster: Raster) -> Iterator[Raster]:
    """A few pixels, which often settle the matter, and then all that can be afforded."""
    if not raster.is_lazy:
        if not isinstance(raster.mask, np.ndarray):
            raster = replace(raster, mask=None)
        yield raster.pixels_at(_scattered(raster.n_pixels, _FEW_PIXELS))
        yield raster
        return
    edges = [np.cumsum((0, *lengths)) for lengths in raster.data.chunks[1:]]
    counts, n_read = raster.data.numblocks[1:], 0
    for chunk in _scattered(math.prod(counts), math.prod(counts)):
        checkpoint()
        starts = [at[i] for at, i in zip(edges, np.unravel_index(chunk, counts), strict=True)]
        sides = zip(starts, raster.data.chunksize[1:], strict=True)
        part = raster.crop(tuple(slice(at, at + min(side, _LONGEST_SIDE)) for at, side in sides))
        yield (part := part.loaded())
        n_read += bool(has_data(part).any())
        if n_read == _MOST_CHUNKS:
            return


def _scattered(length: int, count: int) -> NDArray[np.intp]:
    return np.random.default_rng(0).choice(length, min(length, count), replace=False)


def _best_reading(spectra: NDArray[np.float64], slab: Raster) -> tuple[float, float]:
    """The least cost, and the factor that then turns the spectra into physical values."""
    bands, count = shared_bands(spectra, slab), len(spectra)
    rows = np.concatenate([physical(spectra, slab), spectra])[:, bands]
    values, missing = read_physical(slab, bands)
    energies = np.square(rows).sum(1, keepdims=True) if missing is None else rows**2 @ ~missing
    with np.errstate(all="ignore"):
        ratios = np.sqrt(np.einsum("bp,bp->p", values, values) / energies)
        shapes = ANGLE_COST * np.arccos(np.clip(rows @ values / (ratios * energies), -1, 1))
        decades = np.log10(ratios)
    shapes[~np.isfinite(shapes)] = np.inf

    def cost(part: slice, factor: float) -> float:
        return np.hypot(shapes[part], decades[part] - np.log10(factor)).min()

    readings = [(cost(np.s_[:count], 1), _STORED)]
    most = max(HIGHEST_REFLECTANCE / (rows[count:].max() or 1), 1)
    factors = [factor for factor in UNIT_FACTORS if factor <= most]
    readings += [(cost(np.s_[count:], factor) + UNIT_COST, factor) for factor in factors]
    # A file's own scale is believed, and a band or two have too little shape to go by.
    if slab.gains is None and len(bands) > 2:
        nearest = shapes.argmin()
        readings.append((SHAPE_DOUBT * shapes.flat[nearest] + FACTOR_COST, ratios.flat[nearest]))
    return min(readings)
