"""Dividing an image in memory, or handing it on to be tiled."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..images.raster import Raster
from ..runtime import checkpoint
from ..superpixels.anchor import find_anchor, searched_window
from ..superpixels.oversegmentation import divide, features_within
from ..superpixels.settings import SuperpixelSettings
from .blocks import Block
from .division import DividedImage, FitAnalysis, Summary
from .settings import TiledSettings


def divide_image(
    raster: Raster, settings: TiledSettings, fit: FitAnalysis, superpixels: Any = None
) -> DividedImage:
    """Find and measure the superpixels: in tiles if `tile_size` is set, and otherwise whole."""
    if settings.tile_size is None:
        return WholeImage(raster, settings, fit, superpixels)
    from .tiles import TiledImage

    return TiledImage(raster, settings, fit)


class WholeImage(DividedImage):
    """One block, in memory."""

    def __init__(
        self,
        raster: Raster,
        settings: SuperpixelSettings,
        fit: FitAnalysis,
        superpixels: Any = None,
    ) -> None:
        self.raster, unfiltered, own = features_within(raster, settings, superpixels)
        analysis = fit(unfiltered)
        anchor = None
        if analysis.is_anchored:
            middle = searched_window(raster)
            anchor = find_anchor(unfiltered.values[:, *middle], middle)
        divided = divide(analysis.prefilter(unfiltered), settings, own, anchor)
        checkpoint("Measuring superpixels")
        features, self.superpixels = divided.features, divided.labels
        measured = analysis.measure(divided, unfiltered)
        self.summary = Summary(
            divided.graph, measured, features.feature_map, raster.shape, raster.aspect
        )
        self.block = Block(features, divided.labels, features, (slice(None),) * len(raster.shape))

    def map_blocks(
        self,
        function: Callable[[Block], NDArray[Any]],
        dtype: DTypeLike,
        n_values: int | None = None,
    ) -> NDArray[Any]:
        return function(self.block)

    def blocks_at(self, positions: NDArray[np.intp]) -> Iterable[Block]:
        return [self.block]
