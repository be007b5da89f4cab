"""What the pixels of an image or tile look like, at the taught pixel size.

Saved files hold rows of these features, so their meaning must not change: see docs/classifier.md.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.blocks import FeatureBlock
from ..features.filters import blur, padded_into_gaps
from ..features.grid import FeatureGrid
from ..features.pyramid import resized
from ..features.texture import MEAN_LEVELS, N_MEASURES, TextureBlock
from ..features.values import FeatureMap, Features
from ..images.raster import Window
from ..runtime import fast_kernel, spread
from .shapes import N_BENDS, N_LEVELS, shape_bank

CHUNK_PIXELS = 2**16


class Columns(NamedTuple):
    """Where each kind of feature lies in a row. The first five have a column for each channel."""

    sharp_detail: slice
    blurred_detail: slice
    mean_4: slice
    mean_8: slice
    mean_16: slice
    texture: slice
    levels: slice
    bends: slice
    pretrained: slice


def columns(n_channels: int) -> Columns:
    """A pixel's detail is its value, sharp or blurred by a pixel, less its mean over 4 pixels."""

    def channels(start: int) -> slice:
        return slice(start, start + n_channels)

    texture = slice(2 * n_channels, 2 * n_channels + N_MEASURES)
    means = [channels(texture.stop + n * n_channels) for n in range(len(MEAN_LEVELS))]
    levels = slice(means[-1].stop, means[-1].stop + N_LEVELS)
    bends = slice(levels.stop, levels.stop + N_BENDS)
    parts = channels(0), channels(n_channels), *means, texture, levels, bends
    return Columns._make((*parts, slice(bends.stop, None)))


def blurred_values(rows: NDArray[f32], n_channels: int) -> NDArray[f32]:
    at = columns(n_channels)
    return rows[:, at.blurred_detail] + rows[:, at.mean_4]


def brightness_weights(feature_map: FeatureMap) -> NDArray[f32]:
    """Shapes are measured in the lightness, the first component, or else the channels' mean."""
    count = len(feature_map.low)
    if feature_map.colour_space in ("lab", "luv") or feature_map.band_map.projection is not None:
        return np.eye(count, dtype=f32)[0]
    return np.full(count, 1 / count, f32)


def check_feature_count(found: int, taught: int, n_from_function: int) -> None:
    """Only the user's function can make rows of two lengths."""
    if found != taught:
        raise ValueError(
            f"the features function returned {n_from_function} features, and the classifier was "
            f"taught with {n_from_function + taught - found}. Use the same function throughout"
        )


@dataclass(frozen=True, eq=False)
class Appearance:
    """The `details` of each pixel, and `grids` of all else, at `zooms` pixels for each given one.

    `given_valid` has the shape of the given pixels, the first of which lies at `origin`.
    Only the valid ones in its `core` need labels; elsewhere `detail_lengths` are minus infinity.
    """

    details: NDArray[f32]
    detail_lengths: NDArray[f32]
    grids: tuple[FeatureGrid, ...]
    given_valid: NDArray[np.bool_]
    origin: tuple[int, ...]
    core: Window
    zooms: tuple[float, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.details.shape[1:]

    def is_valid(self, pixels: NDArray[np.intp]) -> NDArray[np.bool_]:
        return self.given_valid[*(pixels - self.origin).T]

    def rows_at(self, pixels: NDArray[np.intp]) -> NDArray[f32]:
        """A row of features for each row of coordinates in the whole image."""
        places = ((pixels - self.origin + 0.5) * self.zooms).astype(np.intp)
        places = np.minimum(places, np.subtract(self.shape, 1))
        return np.hstack([self.details[:, *places.T].T, *(grid.at(places) for grid in self.grids)])


class Describer(NamedTuple):
    """Makes the `Appearance` of any window of one image. `aspect` is that after zooming."""

    feature_map: FeatureMap
    block: FeatureBlock | None
    zooms: tuple[float, ...]
    aspect: tuple[float, ...]

    def __call__(self, given: Features, core: Window) -> Appearance:
        """`given` comes from the `feature_map`."""
        features = replace(_zoomed(given, self.zooms), aspect=self.aspect)
        bank = TextureBlock()(features)
        values, n_channels = features.values, len(features.values)
        means = resized(bank.values[N_MEASURES:][:n_channels], bank.steps, features.shape)
        blurred = blur(padded_into_gaps(values, features.valid, 2), np.ones(n_channels, f32))
        details = np.empty((2 * n_channels, *features.shape), f32)
        lengths, brightness = np.empty(features.shape, f32), np.zeros(features.shape, f32)
        flat: list[Any] = [
            each.reshape(len(each), -1) for each in (values, blurred, means, details)
        ]
        flat += [features.valid.ravel(), lengths.ravel(), brightness.ravel()]
        flat += [brightness_weights(self.feature_map)]
        spread(partial(_fill_details, *flat), lengths.size, CHUNK_PIXELS)
        for axis, (part, zoom) in enumerate(zip(core, self.zooms, strict=True)):
            along = lengths.swapaxes(0, axis)
            along[: max(int((part.start - 1) * zoom), 0)] = -np.inf
            along[math.ceil((part.stop + 1) * zoom) :] = -np.inf
        shapes = shape_bank(brightness, self.aspect)
        grids = [replace(bank, values=np.concatenate([bank.values, shapes]))]
        if self.block:
            grid = self._block_for_given()(given)
            grids.append(FeatureGrid(grid.values, tuple(np.multiply(grid.steps, self.zooms))))
        return Appearance(
            details, lengths, tuple(grids), given.valid, given.origin, core, self.zooms
        )

    def _block_for_given(self) -> Any:
        """A network enlarges the image itself, so it is asked to allow for the zoom too."""
        block: Any = self.block
        if block.name != "dinov2":
            return block
        return replace(block, scale=block.scale * min(self.zooms[-2:]))


def _zoomed(features: Features, zooms: tuple[float, ...]) -> Features:
    if all(zoom == 1 for zoom in zooms):
        return features
    shape = tuple(map(math.ceil, np.multiply(features.shape, zooms)))
    values = resized(features.values, zooms, shape)
    weights = resized(features.valid[np.newaxis].astype(f32), zooms, shape)[0]
    return replace(features, values=values / np.maximum(weights, f32(1e-6)), valid=weights > 0)


@fast_kernel
def _fill_details(
    values: NDArray[f32],
    blurred: NDArray[f32],
    means: NDArray[f32],
    details: NDArray[f32],
    valid: NDArray[np.bool_],
    lengths: NDArray[f32],
    brightness: NDArray[f32],
    weights: NDArray[f32],
    start: int,
    stop: int,
) -> None:
    """A gap has no detail, and the brightness of its surroundings."""
    span = range(np.uintp(start), np.uintp(stop))
    for i in span:
        lengths[i] = 0
    for channel in range(len(values)):
        sharp, soft, weight = details[channel], details[len(values) + channel], weights[channel]
        for i in span:
            sharp[i] = (values[channel, i] - means[channel, i]) * f32(valid[i])
        for i in span:
            soft[i] = (blurred[channel, i] - means[channel, i]) * f32(valid[i])
        for i in span:
            lengths[i] += sharp[i] * sharp[i] + soft[i] * soft[i]
            brightness[i] += weight * (means[channel, i] + soft[i])
    for i in span:
        lengths[i] = np.sqrt(lengths[i]) if valid[i] else f32(-np.inf)
