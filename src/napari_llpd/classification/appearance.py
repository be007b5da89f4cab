"""What the pixels of an image or tile look like, at the taught pixel size.

Saved files hold rows of these features, so their meaning must not change: see docs/classifier.md.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.blocks import FeatureBlock
from ..features.filters import blur, padded_into_gaps
from ..features.grid import FeatureGrid
from ..features.pyramid import resized
from ..features.texture import MEAN_LEVELS, N_MEASURES, texture_bank
from ..features.values import FeatureMap, Features
from ..images.raster import Window
from .shapes import N_BENDS, N_LEVELS, fill_shapes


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
    """Each pixel's `values`, sharp and `blurred`, and `grids` of all else.

    There are `zooms` pixels for each given one. `given_valid` has the shape of the given pixels,
    the first of which lies at `origin`. Only the valid ones in its `core` are `wanted`.
    """

    values: NDArray[f32]
    blurred: NDArray[f32]
    grids: tuple[FeatureGrid, ...]
    wanted: NDArray[np.bool_]
    given_valid: NDArray[np.bool_]
    origin: tuple[int, ...]
    core: Window
    zooms: tuple[float, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.wanted.shape

    @property
    def means(self) -> FeatureGrid:
        """Each channel's mean over 4 pixels."""
        bank = self.grids[0]
        return FeatureGrid(bank.values[N_MEASURES:][: len(self.values)], bank.steps)

    def is_valid(self, pixels: NDArray[np.intp]) -> NDArray[np.bool_]:
        return self.given_valid[*(pixels - self.origin).T]

    def rows_at(self, pixels: NDArray[np.intp]) -> NDArray[f32]:
        """A row of features for each row of coordinates in the whole image."""
        places = ((pixels - self.origin + 0.5) * self.zooms).astype(np.intp)
        places = np.minimum(places, np.subtract(self.shape, 1))
        bank, *others = (grid.at(places) for grid in self.grids)
        means = bank[:, N_MEASURES:][:, : len(self.values)]
        details = [each[:, *places.T].T - means for each in (self.values, self.blurred)]
        return np.hstack([*details, bank, *others])


class Describer(NamedTuple):
    """Makes the `Appearance` of any window of one image. `aspect` is that after zooming."""

    feature_map: FeatureMap
    block: FeatureBlock | None
    zooms: tuple[float, ...]
    aspect: tuple[float, ...]

    def __call__(self, given: Features, core: Window) -> Appearance:
        """`given` comes from the `feature_map`."""
        features = replace(_zoomed(given, self.zooms), aspect=self.aspect)
        values, valid = features.values, features.valid
        bank = texture_bank(features, spare=N_LEVELS + N_BENDS)
        blurred = blur(padded_into_gaps(values, valid, 2), np.ones(len(values), f32))
        if not valid.all():
            # A gap takes on its surroundings, so that it has no shape.
            means = resized(bank.values[N_MEASURES:][: len(values)], bank.steps, valid.shape)
            np.copyto(blurred, means, where=~valid)
        weights = brightness_weights(self.feature_map)
        brightness = blurred[0] if weights[0] == 1 else np.tensordot(weights, blurred, 1)
        fill_shapes(brightness, self.aspect, bank.values[-N_LEVELS - N_BENDS :])
        wanted = valid.copy()
        for axis, (part, zoom) in enumerate(zip(core, self.zooms, strict=True)):
            along = wanted.swapaxes(0, axis)
            along[: max(int((part.start - 1) * zoom), 0)] = False
            along[math.ceil((part.stop + 1) * zoom) :] = False
        grids = [bank]
        if self.block:
            grid = self._block_for_given()(given)
            grids.append(FeatureGrid(grid.values, tuple(np.multiply(grid.steps, self.zooms))))
        return Appearance(
            values, blurred, tuple(grids), wanted, given.valid, given.origin, core, self.zooms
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
