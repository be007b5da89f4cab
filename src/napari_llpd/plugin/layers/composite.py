"""A false-colour picture of an image with many bands."""

from typing import Any

import numpy as np

from ...images.raster import Raster, as_raster
from ...runtime import checkpoint
from .display import contrast
from .geometry import Layout
from .outputs import Output, image_output
from .source import Source

# Near infrared, red and green, in nanometres: the composite in which plants are red.
_COLOUR_INFRARED = (850, 660, 550)
_SAMPLE_SIDE = 256


def composite_output(source: Source) -> tuple[Output, tuple[int, ...]]:
    """The picture, and the bands that are its red, green and blue."""
    checkpoint("Making false colours")
    rasters = [as_raster(source.image(frame).value) for frame in source.frames]
    no_data = rasters[0].no_data
    sample = central_sample(rasters[0])
    bands = _three_bands(rasters[0], usable_bands(rasters[0], sample))
    limits = [contrast(sample[band], 2, no_data) for band in bands]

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


def central_sample(raster: Raster) -> Any:
    """Every band's values in a few whole rows, as (bands, n). A huge file is hardly read."""
    n_rows = raster.shape[0]
    rows = np.unique(np.linspace(0, n_rows - 1, 18).astype(int)[1:-1]) if n_rows > 2 else [0]
    rest = [slice(None, None, max(1, n // _SAMPLE_SIDE)) for n in raster.shape[1:]]
    parts = [np.asarray(raster.data[:, row, *rest]) for row in rows]
    return np.stack(parts, axis=1).reshape(raster.n_channels, -1)


def usable_bands(raster: Raster, sample: Any) -> Any:
    """The bands that are not marked as bad and that vary; all of them if there are none."""
    valid = np.isfinite(sample) & (sample != raster.no_data)
    values = np.ma.masked_array(sample, ~valid)
    varies = (values.max(axis=1) > values.min(axis=1)).filled(False)
    usable = np.setdiff1d(np.flatnonzero(varies), raster.bad_bands)
    return usable if len(usable) else np.arange(raster.n_channels)


def _three_bands(raster: Raster, usable: Any) -> tuple[int, ...]:
    if len(usable) < 3:
        return int(usable[0]), int(usable[-1]), int(usable[0])
    if raster.wavelengths is not None:
        wavelengths = np.asarray(raster.wavelengths, float)[usable]
        nanometres = wavelengths * (1000 if wavelengths.max() < 100 else 1)
        gaps = np.abs(nanometres[:, np.newaxis] - _COLOUR_INFRARED)
        if gaps.min(axis=0).max() < 50:
            return tuple(usable[gaps.argmin(axis=0)].tolist())
    return tuple(int(usable[len(usable) * sixth // 6]) for sixth in (5, 3, 1))
