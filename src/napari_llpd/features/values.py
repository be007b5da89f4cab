"""The first step of every job: an image becomes planar float32 features in a unit range."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.pixels import SLAB_VALUES, over_slabs
from ..images.raster import EmptyImageError, Raster
from ..runtime import checkpoint, spread
from .bands import BandMap, fit_bands
from .colour import convert_colours
from .scaling import noise_level, rescale, robust_range
from .settings import FeatureSettings

CHUNK_PIXELS = 80_000
# How far beyond the robust range a value may lie before it is clipped, in ranges.
OUTLIER_MARGIN = 1.0


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Everything that was fitted on an image, so that each tile of it is treated alike.

    `noise` is the median distance between neighbouring pixels' features. `colour_space` is None
    for an image that is not colour. SLIC sees only the first `n_outlining` features, if set.
    """

    band_map: BandMap
    low: NDArray[np.float32]
    gain: float
    colour_space: str | None
    noise: float = 0.0
    n_outlining: int | None = None

    def __call__(self, raster: Raster, origin: tuple[int, ...] | None = None) -> "Features":
        """The features of an image or tile that is in memory."""
        values, valid = components(raster, self.band_map)
        self.scale(values, valid)
        return Features(values, valid, raster.aspect, self, origin or (0,) * valid.ndim, raster)

    def scale(self, values: NDArray[np.float32], valid: NDArray[np.bool_]) -> None:
        """Turn components into features, in place."""
        flat, flat_valid = values.reshape(len(values), -1), valid.ravel()
        gain = np.float32(self.gain)
        margin = np.float32(0 if self.colour_space else OUTLIER_MARGIN)

        def scale_chunk(start: int, stop: int) -> None:
            chunk = flat[:, start:stop]
            for channel, low in zip(chunk, self.low, strict=True):
                rescale(channel, flat_valid[start:stop], low, gain, margin)
            if self.colour_space in ("lab", "luv"):
                convert_colours(chunk[0], chunk[1], chunk[2], self.colour_space == "luv")

        spread(scale_chunk, len(flat_valid), CHUNK_PIXELS)


@dataclass(frozen=True, eq=False)
class Features:
    """C-contiguous `values` of shape (features, *spatial); they are 0 where not `valid`.

    They were made from `raster`, whose first pixel lies at `origin` in the whole image.
    """

    values: NDArray[np.float32]
    valid: NDArray[np.bool_]
    aspect: tuple[float, ...]
    feature_map: FeatureMap
    origin: tuple[int, ...]
    raster: Raster

    @property
    def shape(self) -> tuple[int, ...]:
        return self.valid.shape


def extract_features(raster: Raster, settings: FeatureSettings) -> Features:
    """Fit a `FeatureMap` on an image that is in memory, and apply it."""
    checkpoint("Reading the image")
    band_map = fit_bands(raster, settings)
    return fit_scaling(raster, band_map, ranged_components(raster, band_map), settings)


class Ranged(NamedTuple):
    """An image's `components`, with the low and the high end of each one's `robust_range`."""

    values: NDArray[np.float32]
    valid: NDArray[np.bool_]
    extent: tuple[NDArray[np.float32], NDArray[np.float32]]


def ranged_components(raster: Raster, band_map: BandMap) -> Ranged:
    values, valid = components(raster, band_map)
    if not valid.any():
        raise EmptyImageError(
            "image has no valid pixel: each one is NaN, infinite, masked, transparent or at "
            f"no_data={raster.no_data}. At least one must have a value and lie inside mask"
        )
    return Ranged(values, valid, robust_range(values, valid))


def fit_scaling(
    raster: Raster, band_map: BandMap, ranged: Ranged, settings: FeatureSettings
) -> Features:
    """Fit the rest of a `FeatureMap`. The `ranged` values become the features, in place."""
    values, valid, extent = ranged
    low, high = (end.astype(np.float64) for end in extent)
    is_colour = raster.rgb and len(values) == 3 and not band_map.by_angle
    if is_colour and band_map.gains is None:
        low = np.full(3, low.min())
    feature_map = FeatureMap(
        band_map=band_map,
        low=low.astype(np.float32),
        gain=1 / max((high - low).max(), 1e-30),
        colour_space=settings.colour_space if is_colour else None,
    )
    feature_map.scale(values, valid)
    feature_map = replace(feature_map, noise=noise_level(values, valid))
    return Features(values, valid, raster.aspect, feature_map, (0,) * valid.ndim, raster)


def components(raster: Raster, band_map: BandMap) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Unscaled, unclipped components as (components, *spatial), and the valid pixels."""
    values = np.empty((band_map.n_components, *raster.shape), np.float32)
    valid = np.ones(raster.shape, bool)

    def convert(rows: slice, slab: Raster) -> None:
        slab_valid = band_map.write(slab, values[:, rows].reshape(len(values), -1))
        if slab_valid is not None:
            valid[rows] = slab_valid.reshape(slab.shape)

    # A projection of float32 bands makes no copy that would have to stay in the cache.
    is_direct = band_map.projection is not None and raster.data.dtype == np.float32
    over_slabs(raster, convert, SLAB_VALUES * (4 if is_direct else 1))
    return values, valid
