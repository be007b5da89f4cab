"""A false-colour picture of an image with many bands."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.raster import Raster, as_raster
from ...images.units import nanometres
from ...runtime import checkpoint
from .display import contrast
from .geometry import Layout
from .outputs import Output, image_output
from .source import Source

# Near infrared, red and green, in nanometres: the composite in which plants are red.
_COLOUR_INFRARED = (850, 660, 550)
_SAMPLE_SIDE = 256
_PATCH_SIDE = 48


def composite_output(source: Source) -> tuple[Output, tuple[int, ...]]:
    """The picture, and the bands that are its red, green and blue."""
    checkpoint("Making false colours")
    rasters = [as_raster(source.image(frame).value) for frame in source.frames]
    no_data = rasters[0].no_data
    sample = sampled_values(rasters[0])
    stated = source.fields.get("default_bands")
    bands = stated or _three_bands(rasters[0], usable_bands(rasters[0], sample))
    limits = [contrast(sample[band], 2) for band in bands]

    def stretched(plane: Any, low: float, high: float) -> Any:
        checkpoint()
        scaled = (plane.astype(np.float32) - low) * (255 / (high - low))
        return np.where(np.isfinite(scaled) & (plane != no_data), scaled, 0).clip(0, 255)

    frames = [
        np.stack(
            [stretched(raster.data[b], *limits[i]).astype(np.uint8) for i, b in enumerate(bands)],
            axis=-1,
        )
        for raster in rasters
    ]
    return image_output(source, "false colour", frames, Layout.COLOURS), bands


def sampled_values(raster: Raster) -> NDArray[np.float64]:
    """Every band's values at a few pixels, as (bands, n), and NaN where there is none.

    A huge file is hardly read: a few whole rows of a mapped one, and a few patches of a lazy one.
    """
    if raster.is_lazy:
        import dask

        starts = [np.unique((np.array([1, 3, 5]) * n // 6 - 1).clip(0)) for n in raster.shape]
        starts[:-2] = [each[len(each) // 2 :][:1] for each in starts[:-2]]
        sides = [*[1] * (len(starts) - 2), _PATCH_SIDE, _PATCH_SIDE]
        windows = (map(slice, at, np.add(at, sides)) for at in itertools.product(*starts))
        parts = dask.compute(*(raster.data[:, *window] for window in windows))
    else:
        n_rows = raster.shape[0]
        rows = np.unique(np.linspace(0, n_rows - 1, 18).astype(int)[1:-1]) if n_rows > 2 else [0]
        most = _SAMPLE_SIDE if len(raster.shape) <= 3 else _PATCH_SIDE
        rest = [slice(None, None, max(1, n // most)) for n in raster.shape[1:]]
        parts = [raster.data[:, row, *rest] for row in rows]
    flat = [np.ma.filled(part.astype(float), np.nan).reshape(len(part), -1) for part in parts]
    values = np.concatenate(flat, axis=1)
    return np.where(np.isfinite(values) & (values != raster.no_data), values, np.nan)


def usable_bands(raster: Raster, sample: Any) -> Any:
    """The bands that are not marked as bad and that vary; all of them if there are none."""
    varies = np.fmax.reduce(sample, axis=1) > np.fmin.reduce(sample, axis=1)
    usable = np.setdiff1d(np.flatnonzero(varies), raster.bad_bands)
    return usable if len(usable) else np.arange(raster.n_channels)


def _three_bands(raster: Raster, usable: Any) -> tuple[int, ...]:
    if len(usable) < 3:
        return int(usable[0]), int(usable[-1]), int(usable[0])
    given = raster.wavelengths
    wavelengths = None if given is None else nanometres(given, raster.wavelength_units)
    if wavelengths is not None:
        gaps = np.abs(wavelengths[usable, np.newaxis] - _COLOUR_INFRARED)
        if gaps.min(axis=0).max() < 50:
            return tuple(usable[gaps.argmin(axis=0)].tolist())
    return tuple(int(usable[len(usable) * sixth // 6]) for sixth in (5, 3, 1))
