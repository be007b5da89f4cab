"""Maps that show how LLPD sees an image (thesis section V.1)."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..embedding.affinity import squared_distances
from ..tiling.blocks import Lookup, look_up
from ..tiling.division import DividedImage
from .model import Model
from .settings import SegmentSettings


def degree_map(image: DividedImage, model: Model, distance: str | None) -> Any:
    return _mapped(image, _degrees(model, distance))


def contour_map(image: DividedImage, model: Model, distance: str | None) -> Any:
    steps, labels = partial(_steps, _degrees(model, distance)), image.superpixels
    if isinstance(labels, np.ndarray):
        return image.raster.unsqueezed(steps(labels))
    like = np.empty((0,) * labels.ndim, np.float32)
    return image.raster.unsqueezed(labels.map_overlap(steps, 1, "none", meta=like))


def distance_map(image: DividedImage, model: Model, pixel: Any, distance: str | None) -> Any:
    positions = np.array([image.raster.pixel(pixel)])
    (block,) = image.blocks_at(positions)
    source = block.superpixels[block.locate(positions)[1]].item() - 1
    if source < 0:
        raise ValueError(f"pixel {pixel!r} is left out of the result; choose one that has a label")
    if _is_llpd(model, distance):
        return _mapped(image, model.tree.distances_from(source))
    return _mapped(image, np.linalg.norm(model.points - model.points[source], axis=1))


def _is_llpd(model: Model, distance: str | None) -> bool:
    return SegmentSettings(distance=distance or model.settings.distance).distance == "llpd"


def _degrees(model: Model, distance: str | None) -> NDArray[np.float32]:
    shares = model.graph.sizes / model.graph.sizes.sum()
    if _is_llpd(model, distance):
        return model.tree.sum_over_others(model.tree.heights, shares).astype(np.float32)
    return (np.sqrt(squared_distances(model.points)) @ shares).astype(np.float32)


def _mapped(image: DividedImage, values: NDArray[Any]) -> Any:
    return image.raster.unsqueezed(image.map_blocks(Lookup(values.astype(np.float32)), np.float32))


def _steps(degrees: NDArray[np.float32], superpixels: NDArray[np.int32]) -> NDArray[np.float32]:
    """The largest change of degree from each pixel to a neighbour."""
    mapped = look_up(degrees, superpixels)
    steps = np.zeros_like(mapped)
    for axis in range(mapped.ndim):
        values, valid, out = (a.swapaxes(0, axis) for a in (mapped, superpixels > 0, steps))
        change = np.abs(values[1:] - values[:-1]) * (valid[1:] & valid[:-1])
        np.maximum(out[1:], change, out=out[1:])
        np.maximum(out[:-1], change, out=out[:-1])
    return steps
