"""From a camera's counts to reflectance, with white and dark references."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...images.cube import Cube
from ...images.pixels import over_slabs
from ...images.raster import MAX_LOADED_BYTES, ChannelAxis, Raster, as_array, as_raster
from ...io.library import Library, as_library, wavelengths_of
from ...runtime import checkpoint
from .arguments import frames_of, has_time, map_chunks
from .scale import check_magnitude, read_physical, typical_magnitude

# Two recordings by one camera differ by less than this share in their wavelengths.
SAME_WAVELENGTH = 0.002
# The work is done in float32.
MOST_COUNTS = 1e36


def reflectance(
    cube: ArrayLike | Cube,
    white: Any,
    dark: Any = None,
    *,
    panel: Any = 1.0,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    no_data: float | None = None,
) -> Any:
    """Turn counts into reflectance: panel × (cube − dark) / (white − dark).

    Parameters
    ----------
    cube : array or Cube
        As for `segment`.
    white, dark : array, Cube or number
        Recordings of a white panel and with the shutter closed, at the cube's exposure. One of the
        cube's shape applies pixel by pixel. One with the cube's columns and another number of
        lines, as a line scanner takes, is averaged over its lines. One of any other size is
        averaged whole. An array has the cube's order of axes, or is one line, or one spectrum.
    panel : float, array or Library
        The white panel's own reflectance, from 0 to 1: one number, or its spectrum.
    channel_axis, rgb, mask, spacing, no_data
        As for `segment`.

    Returns
    -------
    Cube or array
        Like `cube`, as float32; lazy if that is, or is over 4 GiB. NaN where a value is missing or
        the white is no brighter than the dark. Values are not clipped.

    Examples
    --------
    >>> counts = np.full((2, 1, 1), 60)
    >>> reflectance(counts, white=[110, 210], dark=10, channel_axis=0).ravel().tolist()
    [0.5, 0.25]
    """
    rasters = frames_of(
        cube, channel_axis=channel_axis, rgb=rgb, mask=mask, spacing=spacing, no_data=no_data
    )
    checkpoint("Reading the references")
    first = rasters[0]
    low = np.float32(0) if dark is None else _reference(dark, first, "dark")
    span = _reference(white, first, "white") - low
    if isinstance(span, np.ndarray) and 2 * np.sum(span > 0) <= np.sum(span == span):
        raise ValueError("white is mostly no brighter than dark. Check that they are not swapped")
    gain = _panel(panel, first) / np.where(span > 0, span, np.float32(np.nan))
    parts = [raster.like_input(_corrected(raster, low, gain)) for raster in rasters]
    if not isinstance(cube, Cube):
        return parts[0]
    data = np.stack(parts, axis=cube.time_axis or 0) if has_time(cube) else parts[0]
    return replace(cube, data=data, no_data=None, gains=None, offsets=None)


def _corrected(raster: Raster, dark: Any, gain: Any) -> Any:
    values = _values(raster)
    if not isinstance(values, np.ndarray):
        return (values - dark) * gain
    values -= np.asarray(dark)
    values *= np.asarray(gain)
    return values


def _values(raster: Raster) -> Any:
    """Physical values as a new float32 array, NaN where they are missing."""
    if not raster.is_lazy and 4 * raster.data.size > MAX_LOADED_BYTES:
        import dask.array as da

        chunks = (-1, "auto", *[-1] * len(raster.shape[1:]))
        raster = replace(raster, data=da.from_array(raster.data, chunks, name=False))
    return map_chunks(_values_in_memory, raster, raster.n_channels)


def _values_in_memory(raster: Raster) -> NDArray[np.float32]:
    values = np.empty(raster.data.shape, np.float32)

    def read(rows: slice, slab: Raster) -> None:
        part, missing = read_physical(slab, np.arange(raster.n_channels), np.float32)
        if missing is not None:
            part[missing] = np.nan
        values[:, rows] = part.reshape(slab.data.shape)

    over_slabs(raster, read)
    return values


def _reference(given: Any, raster: Raster, name: str) -> Any:
    """Physical values that broadcast against the image's (bands, *spatial)."""
    own = _as_recording(given, raster, name)
    if own.n_channels != raster.n_channels:
        raise ValueError(
            f"{name} must have the cube's {raster.n_channels} bands; got {own.n_channels}"
        )
    ours, theirs = wavelengths_of(raster), wavelengths_of(own)
    if ours is not None and theirs is not None and not np.allclose(ours, theirs, SAME_WAVELENGTH):
        band = np.abs(ours - theirs).argmax()
        raise ValueError(
            f"{name} must have the cube's wavelengths; its band {band} is at {theirs[band]:g} nm, "
            f"and the cube's at {ours[band]:g} nm"
        )
    if not own.is_lazy:
        check_magnitude(typical_magnitude(own), MOST_COUNTS, name)
    values = _values(own)
    n_more = len(raster.shape) - len(own.shape)
    if n_more < 0:
        raise ValueError(
            f"{name} has more spatial axes, {own.shape}, than the cube's {raster.shape}"
        )
    values = values[:, *[np.newaxis] * n_more]
    averaged = tuple(
        at for at in range(1, values.ndim) if values.shape[at] != raster.data.shape[at]
    )
    if not averaged:
        return values
    counts = np.sum(values == values, averaged, keepdims=True)
    sums = np.nansum(values, averaged, np.float64, keepdims=True)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan), np.float32)


def _as_recording(given: Any, raster: Raster, name: str) -> Raster:
    """A reference in any of its forms. Plain numbers are stored as the cube's own are."""
    if isinstance(given, Cube):
        return as_raster(given)
    data = as_array(given)
    if data.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be a Cube or hold numbers; got {given!r:.60}")
    count, axis, n_axes = raster.n_channels, raster.channel_axis, len(raster.given_shape)
    if data.ndim == 0 or (data.ndim == 1 and axis is not None):
        data, axis = (np.full(count, data) if data.ndim == 0 else data).reshape(-1, 1, 1), 0
    elif axis is not None and data.ndim == n_axes:
        # One line: the rows are the first spatial axis.
        data = data[:, np.newaxis] if axis == 0 else data[np.newaxis]
    elif data.ndim == 1:
        data = data[np.newaxis]
    elif axis is not None and data.ndim != n_axes + 1:
        raise ValueError(
            f"{name} must have the cube's axes, or be a line or a spectrum; got shape {data.shape}"
        )
    own = as_raster(data, channel_axis=axis, rgb=False)
    return replace(own, gains=raster.gains, offsets=raster.offsets)


def _panel(panel: Any, raster: Raster) -> NDArray[np.float32]:
    library = as_library(panel, "panel")
    is_flat = not isinstance(panel, Library) and library.spectra.size == 1
    values = (library if is_flat else library.resampled(raster)).spectra
    if len(values) > 1 or np.isnan(values).all() or np.any((values <= 0) | (values > 1.1)):
        raise ValueError(
            "panel must be one reflectance or one spectrum, from 0 to 1 and not in per cent; got "
            f"{values.ravel()[:3].tolist()}{' and more' * (values.size > 3)}"
        )
    return values.astype(np.float32).reshape(-1, *[1] * len(raster.shape))
