"""Where a layer's pixels lie in napari's world, whose units may differ from the layer's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.utils.transforms import Affine
from numpy.typing import NDArray

from ...images.units import conversion, symbol
from .description import level_shapes


def to_world(layer: Any, units: Sequence[Any] | None = None, level: int = 0) -> NDArray[np.float64]:
    """The matrix from (*pixel, 1) of a level to (*position, 1), in the layer's units or these."""
    n_axes = layer.ndim
    steps = level_steps(layer, level) if level else np.ones(n_axes)
    from_level = np.diag([*steps, 1.0])
    from_level[:-1, -1] = (steps - 1) / 2
    return in_units(layer.units, units) @ _from_data(layer) @ from_level


def in_units(own: Sequence[Any], units: Sequence[Any] | None) -> NDArray[np.float64]:
    """The matrix that converts a position. As everywhere in napari, the last axes go together."""
    factors = np.ones(len(own) + 1)
    for back in range(1, min(len(own), len(units or ())) + 1):
        if units is not None and own[-back] != units[-back]:
            factors[-back - 1] = conversion(own[-back], units[-back])
    return np.diag(factors)


def level_steps(layer: Any, level: int) -> NDArray[np.float64]:
    """The size of a level's pixels, in those of the finest."""
    shapes = level_shapes(layer)
    return np.divide(shapes[0], shapes[level])[: layer.ndim]


def padded(matrix: NDArray[np.float64], n_axes: int) -> NDArray[np.float64]:
    """The same transform with more axes in front."""
    result = np.eye(n_axes + 1)
    result[-len(matrix) :, -len(matrix) :] = matrix
    return result


def is_calibrated(layer: Any) -> bool:
    """Whether a layer has been given a scale or units."""
    return any(map(symbol, layer.units)) or bool(np.any(np.asarray(layer.scale) != 1))


def _from_data(layer: Any) -> NDArray[np.float64]:
    # Not from `data_to_world`, whose differences lose digits far from the origin of a map.
    own = Affine(
        scale=layer.scale, translate=layer.translate, rotate=layer.rotate, shear=layer.shear
    )
    return layer.affine.affine_matrix @ own.affine_matrix
