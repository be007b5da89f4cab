"""What a layer says about its image: its `metadata`, under the names of `Cube`'s fields."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from ...images.axes import Guess, axis_letters, guess_axes
from ...io.description import describe_file
from .display import contrast, thinned

#: The keys that hold something for each band.
BAND_KEYS = (
    "wavelengths",
    "wavelength_units",
    "band_names",
    "bad_bands",
    "gains",
    "offsets",
    "default_bands",
)


def levels(layer: Any) -> list[Any]:
    """The array of each level of a layer's data, finest first."""
    return list(layer.data) if layer.multiscale else [layer.data]


def level_shapes(layer: Any) -> list[tuple[int, ...]]:
    """The shape of each level, with the colour axis if the layer has one."""
    return [tuple(level.shape) for level in levels(layer)]


def level_under(labels: Labels, image: Image) -> int | None:
    """The level of an image that has the labels' height and width, if one has."""
    plane = [length for length in level_shapes(labels)[0] if length > 1][-2:]
    shapes = ([length for length in shape if length > 1] for shape in level_shapes(image))
    return next((i for i, shape in enumerate(shapes) if plane in (shape[-2:], shape[-3:-1])), None)


def description(layer: Layer) -> dict[str, Any]:
    """A layer's metadata, completed once with what napari's own reader drops from a file."""
    opened: Any = layer
    while opened is not None and not opened.source.path:
        opened = opened.source.parent and opened.source.parent()
    if opened is not None and "file_name" not in layer.metadata:
        path = Path(opened.source.path)
        found = describe_file(path, level_shapes(layer)[0])
        found["file_name"] = path.name
        corrected = found.pop("corrected", None)
        layer.metadata.update(found | layer.metadata)
        if corrected is not None and isinstance(layer.data, np.ndarray):
            layer.data = corrected(layer.data)
        _leave_out_of_contrast(layer, found.get("no_data"))
    return layer.metadata


def _leave_out_of_contrast(layer: Layer, no_data: float | None) -> None:
    """napari's limits span all values, so a fill value far from the rest washes a picture out."""
    is_plain = isinstance(layer, Image) and not layer.rgb and isinstance(layer.data, np.ndarray)
    if is_plain and no_data and no_data in layer.contrast_limits:
        layer.contrast_limits = contrast(thinned(layer.data), 0.5, no_data)


def layer_axes(layer: Image) -> Guess:
    """Go by the layer's `rgb`, metadata, axis labels and shape, in turn."""
    shape, metadata = level_shapes(layer)[0], description(layer)
    letters, wavelengths = metadata.get("axes"), metadata.get("wavelengths")
    names = list(layer.axis_labels)
    stated = metadata.get("channel_axis")
    if isinstance(letters, str) and len(letters) != len(shape):
        # They describe data that the layer no longer has.
        letters = stated = None
    if letters:
        names = [new if new in "TCSZYXW" else old for old, new in zip(names, letters, strict=False)]
    if layer.rgb:
        stated = layer.ndim
    elif stated is None and letters and set(letters) <= set("TZYXW"):
        return Guess(None, letters.index("T") if "T" in letters else None)
    n_bands = None if wavelengths is None else len(wavelengths)
    return guess_axes(shape, names, None if stated is None else int(stated), n_bands)


def state_axes(layer: Image, channel_axis: int | None, time_axis: int | None, rgb: bool) -> None:
    """Keep the user's correction with the image, where every widget finds it."""
    axes = axis_letters(layer.ndim + layer.rgb, channel_axis, time_axis)
    layer.metadata.update(axes=axes, channel_axis=channel_axis, rgb=rgb)


def is_colour(layer: Image, channel_axis: int | None) -> bool:
    could_be = channel_axis is not None and level_shapes(layer)[0][channel_axis] in (3, 4)
    return could_be and bool(layer.metadata.get("rgb", layer.rgb))
