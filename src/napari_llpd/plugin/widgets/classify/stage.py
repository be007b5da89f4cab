"""Showing one image at a time, since napari lays all that are opened on top of each other."""

from typing import Any

import numpy as np
from napari.layers import Image
from numpy.typing import NDArray

from ...layers.description import is_colour, layer_axes, level_shapes
from ...layers.ownership import is_ours, record_of
from ...layers.source import Source


def images_in(viewer: Any) -> list[Image]:
    return [layer for layer in viewer.layers if isinstance(layer, Image) and not is_ours(layer)]


def levels_of(viewer: Any, layer: Image) -> list[Source]:
    """Each level of a layer, read as it describes itself."""
    channel_axis, time_axis, _ = layer_axes(layer)
    axes: dict[str, Any] = {"channel_axis": channel_axis, "time_axis": time_axis}
    colour = is_colour(layer, channel_axis)
    return [
        Source([layer], level=level, colour=colour, dims=viewer.dims, **axes)
        for level in range(len(level_shapes(layer)))
    ]


def bring_forward(viewer: Any, source: Source) -> None:
    """Hide the other images that lie on this one, with their results, and show its own again.

    The view is fitted to it if it takes the place of one of another size, or is out of sight.
    """
    extent, centre = source.layer.extent.world[:, -2:], viewer.scene.camera.center[-2:]
    is_in_view = viewer.dims.ndisplay == 3 or _overlap(extent, np.array([centre, centre]))
    own = {layer.unique_id for layer in source.layers}
    # Additive layers are other channels of the same scene, which help in painting.
    own |= {each.unique_id for each in images_in(viewer) if _is_channel(each, source.layer)}
    for layer in viewer.layers:
        record = record_of(layer)
        if record is None and not isinstance(layer, Image):
            continue
        if (layer.unique_id if record is None else record.image_id) in own:
            if not layer.visible and (
                vars(layer).pop("llpd_hidden", False) or layer is source.layer
            ):
                layer.visible = True
        elif layer.visible and _overlap(other := layer.extent.world[:, -2:], extent):
            layer.visible, layer.llpd_hidden = False, True
            is_in_view &= record is not None or np.array_equal(other, extent)
    if not is_in_view:
        viewer.fit_to_view(layers=source.layers)


def _is_channel(layer: Image, other: Image) -> bool:
    is_additive = "additive" in (layer.blending, other.blending)
    return is_additive and layer.source.path == other.source.path


def _overlap(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Whether two boxes, each of a lowest and a highest corner, meet."""
    return bool(np.all((one[0] <= other[1]) & (other[0] <= one[1])))
