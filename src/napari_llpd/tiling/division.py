"""An image divided into superpixels, whole or in tiles, and what a job asks of that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..features.values import FeatureMap, Features
from ..images.raster import Raster
from ..superpixels.graph import Measurements, SuperpixelGraph
from ..superpixels.oversegmentation import Oversegmentation
from .blocks import Block


def _unchanged(features: Features) -> Features:
    return features


def _nothing(divided: Oversegmentation, unfiltered: Features) -> Measurements:
    return Measurements({}, {})


class Analysis(NamedTuple):
    """What a job does to an image or to each tile. It must pickle, and holds no pixels.

    `prefilter` gives what SLIC and the blocks see. `measure` gets the superpixels, and the
    features as they were before the filter. Both look at most `reach` pixels beyond a tile.
    If it `is_anchored`, the superpixels' grid follows the content and not the frame.
    """

    prefilter: Callable[[Features], Features] = _unchanged
    measure: Callable[[Oversegmentation, Features], Measurements] = _nothing
    reach: int = 0
    is_anchored: bool = False


# It gets the image's features or, for tiles, those of a stack of patches from all of them.
FitAnalysis = Callable[[Features], Analysis]


class Summary(NamedTuple):
    """All that is kept of an image's pixels once its superpixels are measured."""

    graph: SuperpixelGraph
    measurements: Measurements
    feature_map: FeatureMap
    shape: tuple[int, ...]
    aspect: tuple[float, ...]


class DividedImage(ABC):
    """All pixel work goes through this, so whole images and tiles run the same code."""

    raster: Raster
    summary: Summary
    #: Labels from 1, which the pipeline goes on using.
    superpixels: Any

    @abstractmethod
    def map_blocks(
        self,
        function: Callable[[Block], NDArray[Any]],
        dtype: DTypeLike,
        n_values: int | None = None,
    ) -> Any:
        """The image, or stack of `n_values` images, that `function` gives block by block."""

    @abstractmethod
    def blocks_at(self, positions: NDArray[np.intp]) -> Iterable[Block]:
        """The blocks that hold any of these rows of pixel coordinates."""
