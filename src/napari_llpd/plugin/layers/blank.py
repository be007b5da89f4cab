"""Empty layers for the user to paint or click on."""

import math
from typing import Any

import numpy as np
from napari.layers import Labels, Points

from .display import MAX_PLANE_PIXELS
from .geometry import Layout, arrange, face_picture, transforms
from .palette import label_colormap
from .source import Source


def add_paint_layer(viewer: Any, source: Source, role: str) -> Labels:
    """A Labels layer on the source, with the brush in hand."""
    if math.prod(source.shape[-2:]) > MAX_PLANE_PIXELS:
        raise ValueError("This image is too large to paint on. Crop it, or take a coarser level.")
    blank = np.broadcast_to(np.uint8(0), source.shape)
    shape = arrange(source, [blank] * len(source.frames), Layout.PIXELS).shape
    layer = Labels(
        np.zeros(shape, np.uint8), opacity=1, colormap=label_colormap(), **_keywords(source, role)
    )
    _add(viewer, source, layer)
    layer.brush_size = max(1, max(source.shape[-2:]) // 80)
    layer.mode = "paint"
    return layer


def add_points_layer(viewer: Any, source: Source, role: str) -> Points:
    """A Points layer on the source, ready for clicks."""
    keywords = _keywords(source, role)
    layer = Points(ndim=len(keywords["scale"]), **point_style(max(source.shape) / 50), **keywords)
    _add(viewer, source, layer)
    layer.mode = "add"
    return layer


def point_style(size: float) -> dict[str, Any]:
    return {"size": size, "face_color": "yellow", "border_color": "black"}


def _keywords(source: Source, role: str) -> dict[str, Any]:
    return {"name": f"{source.layer.name} {role}", **transforms(source, Layout.PIXELS)}


def _add(viewer: Any, source: Source, layer: Labels | Points) -> None:
    viewer.add_layer(layer)
    face_picture(viewer, source)
