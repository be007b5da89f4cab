"""The user's own function from an image to a grid of features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...runtime import checkpoint
from ..grid import FeatureGrid
from ..values import Features


@dataclass(frozen=True)
class FunctionBlock:
    """`function` gets the image, or a tile of it, with the values and axes that the user gave.

    It returns (features, *cells) or (*cells, features), whose cells divide the image evenly.
    """

    function: Callable[[Any], Any]

    name = "function"
    # What a function needs is unknown. This is four cells of a usual vision transformer.
    reach = 64

    def __call__(self, features: Features) -> FeatureGrid:
        checkpoint("Running the features function")
        raster = features.raster
        # A copy, since a function may well scale its argument in place.
        returned = self.function(raster.like_input(raster.data).copy())
        values = _features_first(np.asarray(returned), raster.given_shape, returned)
        values = values.squeeze(tuple(axis + 1 for axis in raster.dropped)).astype(np.float32, "C")
        for feature in values:
            is_known = np.isfinite(feature)
            if not is_known.any():
                raise ValueError(
                    "the features function returned a feature that is NaN or infinite everywhere. "
                    "If the image has gaps, the function must fill them or pass them by"
                )
            feature[~is_known] = feature.mean(where=is_known)
        return FeatureGrid(values, tuple(np.divide(raster.shape, values.shape[1:]).tolist()))


def _features_first(values: np.ndarray, shape: tuple[int, ...], returned: Any) -> np.ndarray:
    """Of the axes that could be the features, take the one that leaves the squarest cells."""
    if values.dtype.kind not in "biuf":
        raise TypeError(
            "the features function must return an array of real numbers; "
            f"got {type(returned).__name__} of dtype {values.dtype}"
        )
    readings = [values[np.newaxis]] if values.ndim == len(shape) else []
    if values.ndim == len(shape) + 1:
        readings = [values, np.moveaxis(values, -1, 0)]
    readings = [
        grid for grid in readings if grid.size and all(np.less_equal(grid.shape[1:], shape))
    ]
    if not readings:
        raise ValueError(
            f"the features function must return (features, *cells) with {len(shape)} axes of "
            f"cells, none longer than the image's {shape}; got shape {values.shape}"
        )

    def unevenness(grid: np.ndarray) -> tuple[float, bool]:
        steps = np.divide(shape, grid.shape[1:])[-2:]
        return steps.max() / steps.min(), grid.shape[1:] != shape

    return min(readings, key=unevenness)
