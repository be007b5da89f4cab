"""Showing one image at a time, since napari lays all that are opened on top of each other."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer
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


def show_alone(viewer: Any, source: Source) -> None:
    """Hide the other images that lie on this one, with their results, and show its own again."""
    own = {layer.unique_id for layer in source.layers}
    # Additive layers are other channels of the same scene, which help in painting.
    own |= {each.unique_id for each in images_in(viewer) if _is_channel(each, source.layer)}
    for layer in viewer.layers:
        record = record_of(layer)
        if record is None and not isinstance(layer, Image):
            continue
        if (layer.unique_id if record is None else record.image_id) in own:
            is_wanted = vars(layer).pop("llpd_hidden", False) or layer is source.layer
            if is_wanted and not layer.visible:
                layer.visible = True
        elif layer.visible and _overlap(_box(layer), _box(source.layer)):
            hide_for_now(layer)


def hide_for_now(layer: Layer) -> None:
    """Until its image is shown again."""
    layer.visible, layer.llpd_hidden = False, True


def fit_view(viewer: Any, layer: Image, last: Image | None) -> None:
    """Show all of an image, unless it lies just where the last did: then the zoom is kept."""
    if last is not None and not np.array_equal(_box(layer), _box(last)):
        viewer.fit_to_view(layers=[layer])


def fill_view(viewer: Any, layer: Image) -> None:
    """Zoom in on an image that is smaller than the canvas, but never out."""
    camera = viewer.scene.camera
    centre, zoom = camera.center, camera.zoom
    viewer.fit_to_view(layers=[layer])
    if camera.zoom < zoom * 1.1:
        camera.center, camera.zoom = centre, zoom


def _box(layer: Layer) -> NDArray[Any]:
    return layer.extent.world[:, -2:]


def _is_channel(layer: Image, other: Image) -> bool:
    is_additive = "additive" in (layer.blending, other.blending)
    return is_additive and layer.source.path == other.source.path


def _overlap(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Whether two boxes, each of a lowest and a highest corner, meet."""
    return bool(np.all((one[0] <= other[1]) & (other[0] <= one[1])))
