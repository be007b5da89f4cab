"""Empty layers for the user to paint or click on."""

import math
from typing import Any

import numpy as np
from napari.layers import Labels, Points

from .display import MAX_PLANE_PIXELS, blank
from .geometry import Layout, face_picture, slots_for, transforms
from .ownership import Record
from .palette import label_colormap
from .source import Source


def add_paint_layer(viewer: Any, source: Source, role: str) -> Labels:
    """A Labels layer on every frame of the source, with the brush in hand."""
    if math.prod(source.shape[-2:]) > MAX_PLANE_PIXELS:
        raise ValueError("This image is too large to paint on. Crop it, or take a coarser level.")
    data = blank(slots_for(source, Layout.PIXELS).shape, np.uint8, 0, False)
    keywords = _keywords(source, role)
    layer = Labels(data, multiscale=False, opacity=1, colormap=label_colormap(), **keywords)
    _add(viewer, source, role, layer)
    layer.brush_size = max(1, max(source.shape[-2:]) // 80)
    layer.mode = "paint"
    return layer


def add_points_layer(viewer: Any, source: Source, role: str) -> Points:
    """A Points layer on the source, ready for clicks."""
    keywords = _keywords(source, role)
    layer = Points(ndim=len(keywords["scale"]), **point_style(max(source.shape) / 50), **keywords)
    _add(viewer, source, role, layer)
    layer.mode = "add"
    return layer


def point_style(size: float) -> dict[str, Any]:
    return {"size": size, "face_color": "yellow", "border_color": "black"}


def _keywords(source: Source, role: str) -> dict[str, Any]:
    return {"name": f"{source.layer.name} {role}", **transforms(source, Layout.PIXELS)}


def _add(viewer: Any, source: Source, role: str, layer: Labels | Points) -> None:
    slots = slots_for(source, Layout.PIXELS)
    layer.llpd_record = Record(None, source.layer.unique_id, role, slots, is_for_marking=True)
    viewer.add_layer(layer)
    face_picture(viewer, source)
