"""The pixels of an image, as the rest of the pipeline sees them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..embedding.pixels import Block
from ..features.smoothing import smooth
from ..features.values import FeatureMap
from ..images.pixels import read_values
from ..images.raster import Raster
from ..runtime import checkpoint
from ..segmentation.method import Measurements, Recipe
from ..segmentation.settings import SegmentSettings
from ..superpixels.division import divide, features_within
from ..superpixels.graph import SuperpixelGraph

T = TypeVar("T")


class Canvas(Protocol):
    """An image divided into superpixels, whole or in tiles. All pixel work goes through this."""

    raster: Raster
    feature_map: FeatureMap
    graph: SuperpixelGraph
    measurements: Measurements

    @property
    def superpixels(self) -> Any:
        """Labels from 1, which the pipeline goes on using."""

    def paint(
        self,
        function: Callable[[Block], NDArray[Any]],
        dtype: DTypeLike,
        n_values: int | None = None,
    ) -> Any:
        """The image, or stack of `n_values` images, that `function` gives block by block."""

    def gather(self, function: Callable[[Raster, Block], T]) -> list[T]:
        """The results of `function` for every block and its part of the input."""

    def blocks_at(self, positions: NDArray[np.intp]) -> Iterable[Block]:
        """The blocks that hold any of these rows of pixel coordinates."""


class WholeCanvas:
    """A `Canvas` that is one block, in memory."""

    def __init__(
        self, raster: Raster, settings: SegmentSettings, recipe: Recipe, superpixels: Any
    ) -> None:
        self.raster, features, own = features_within(raster, settings, superpixels)
        self._settings, self._features = settings, features
        if settings.smoothing == "before":
            features = replace(features, values=self.smoothed(features.values))
        clean = recipe.cleaner(features, settings)
        prepared = divide(clean(features) if clean else features, settings, own)
        checkpoint("Measuring superpixels")
        self.feature_map = prepared.features.feature_map
        self.graph = prepared.graph
        self.measurements = recipe.measure(prepared, settings)
        self.superpixels = prepared.labels
        self.block = Block(prepared.features, prepared.labels, (0,) * len(raster.shape))

    def paint(
        self,
        function: Callable[[Block], NDArray[Any]],
        dtype: DTypeLike,
        n_values: int | None = None,
    ) -> NDArray[Any]:
        return function(self.block)

    def gather(self, function: Callable[[Raster, Block], T]) -> list[T]:
        return [function(self.raster, self.block)]

    def blocks_at(self, positions: NDArray[np.intp]) -> Iterable[Block]:
        return [self.block]

    def smoothed(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """(channels, *spatial) values smoothed as the settings say, within the image's edges."""
        settings, features = self._settings, self._features
        guides = None if values is features.values else features.values
        sigmas = tuple(settings.smoothing_sigma / step for step in features.aspect)
        return smooth(values, features.valid, settings.smoothing_kind, sigmas, guides)

    def smoothed_channels(self) -> NDArray[np.float32]:
        """The input's own channels, smoothed as its features are."""
        valid = self._features.valid
        channels, missing = read_values(self.raster, np.arange(self.raster.n_channels))
        if missing is not None:
            means = channels.sum(axis=1) / np.maximum((~missing).sum(axis=1), 1)
            channels = np.where(missing, means[:, np.newaxis].astype(np.float32), channels)
        return self.smoothed(channels.reshape(-1, *valid.shape) * valid)
