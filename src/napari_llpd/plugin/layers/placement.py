"""Where in napari's world a file's pixels go."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import napari
import numpy as np
from napari.layers import Image

from ...images.axes import axis_letters
from ...images.cube import Cube
from ...images.units import long_name
from .description import layer_axes
from .geometry import Layout, slots_for, transforms
from .source import PLACE_KEYS, Source
from .world import is_calibrated

# Here float32 is right to an eighth of a pixel.
_MOST_PIXELS_FROM_ORIGIN = 2**21


def placement(cube: Cube, n_channels: int = 1) -> dict[str, Any]:
    """A layer's axis labels, scale, translation and units. Its C axis may stand for several."""
    if cube.axes is None:
        return {}
    axes = cube.axes.removesuffix("C") if cube.rgb else cube.axes
    space = [letter for letter in axes if letter in "ZYX"]
    sizes = {"T": cube.frame_interval, "C": n_channels} | _by_axis(space, cube.spacing)
    shifts = {"C": (n_channels - 1) / 2} | _by_axis(space, cube.origin) | _on_map(cube)
    units = {"T": cube.time_units} | _by_axis(space, cube.units)
    names = {"C": "band" if axes == "CYX" else "channel"}
    return {
        "axis_labels": tuple(names.get(letter, letter.lower()) for letter in axes),
        "scale": tuple(sizes.get(letter) or 1 for letter in axes),
        "translate": tuple(shifts.get(letter, 0) for letter in axes),
        "units": tuple(long_name(units.get(letter)) or "pixel" for letter in axes),
    }


def _by_axis(letters: list[str], values: Any) -> dict[str, Any]:
    return {} if values is None else dict(zip(letters, values, strict=True))


def _on_map(cube: Cube) -> dict[str, float]:
    """The first pixel's centre, so that maps line up.

    napari draws in float32, which would shift fine pixels that lie far from the origin. Such a map
    moves the origin to itself, for all maps of its coordinate system that are opened beside it.
    """
    if cube.transform is None or cube.spacing is None:
        return {}
    position, viewer = _first_centre(cube.transform), napari.current_viewer()
    is_fine = np.abs(position).max() > _MOST_PIXELS_FROM_ORIGIN * min(cube.spacing)
    origin = position * (is_fine and viewer is not None)
    for layer in viewer.layers if viewer is not None else ():
        transform, crs = map(layer.metadata.get, ("transform", "crs"))
        if transform is not None and crs == cube.crs and is_calibrated(layer):
            origin = _first_centre(transform) - layer.translate[-2:]
    return dict(zip("YX", (position - origin).tolist(), strict=True))


def _first_centre(transform: Any) -> Any:
    """Rows run down the screen, so north counts as less."""
    a, b, east, d, e, north = transform[:6]
    return np.copysign(1, [e, a]) * [north + (d + e) / 2, east + (a + b) / 2]


def on_its_image(
    arrays: list[Any], labels: Cube, image_layout: tuple[str, int] | None
) -> tuple[list[Any], dict[str, Any]]:
    """Labels' levels and keywords, as a result on their image would have them.

    If that image is open, they follow its layer, whichever reader made it. If not, they go where
    our reader will put it.
    """
    source = next((each for each in open_images() if _fits(each, labels)), None)
    if source is not None:
        shape = slots_for(source, Layout.PIXELS).shape
        arrays = [_with_single_axes(array, shape) for array in arrays]
        known = {
            key: value for key, value in described_pixels(source).items() if key != "file_name"
        }
        return arrays, transforms(source, Layout.PIXELS) | {"metadata": known}
    if image_layout is None or labels.axes is None:
        return arrays, {"metadata": {}}
    image_axes, n_channels = image_layout
    before = sum(letter in labels.axes for letter in image_axes.partition("C")[0])
    axes = f"{labels.axes[:before]}C{labels.axes[before:]}"
    keywords = placement(replace(labels, axes=axes), n_channels) | {"metadata": {"axes": axes}}
    return [array[(*[slice(None)] * before, np.newaxis)] for array in arrays], keywords


def described_pixels(source: Source) -> dict[str, Any]:
    """The metadata that lets labels on this image be saved with its calibration."""
    fields: dict[str, Any] = {key: source.fields.get(key) for key in (*PLACE_KEYS, "file_name")}
    if fields["units"] is None and {*fields["spacing"]} == {1} and not any(fields["origin"]):
        fields |= {"spacing": None, "origin": None}
    letters = axis_letters(source.ndim, source.channel_axis, source.time_axis)
    return fields | {"axes": letters.removeprefix("C")}


def open_images() -> Iterator[Source]:
    """The viewer's images, from the top."""
    viewer = napari.current_viewer()
    for layer in reversed(viewer.layers) if viewer is not None else ():
        if isinstance(layer, Image):
            channel_axis, time_axis, _ = layer_axes(layer)
            yield Source([layer], channel_axis=channel_axis, time_axis=time_axis)


def _fits(source: Source, labels: Cube) -> bool:
    """Whether the labels have this image's pixels, for all that their file says."""
    if _long_sides(slots_for(source, Layout.PIXELS).shape) != _long_sides(labels.data.shape):
        return False
    if labels.transform is not None:
        return labels.transform == source.fields.get("transform")
    if labels.spacing is None:
        return True
    n_axes = len(labels.spacing)
    own = (*labels.spacing, *(labels.origin or [0] * n_axes))
    found = (*source.fields["spacing"][-n_axes:], *source.fields["origin"][-n_axes:])
    return len(own) == len(found) and np.allclose(own, found)


def _long_sides(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length > 1]


def _with_single_axes(array: Any, shape: tuple[int, ...]) -> Any:
    """Give a level the axes of length 1 that the finest should have, and no others."""
    lengths = iter(_long_sides(array.shape))
    return array.reshape([next(lengths, 1) if length > 1 else 1 for length in shape])
