"""Pairing a label array with its image, frame by frame."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ..images.calibration import Calibration
from ..images.cube import Cube
from ..images.raster import ChannelAxis, Raster, as_raster, finest_level


def paired_frames(
    labels: Any,
    image: Any,
    name: str,
    *,
    channel_axis: ChannelAxis,
    mask: Any = None,
    units: str | Sequence[str] | None = None,
    **keywords: Any,
) -> tuple[list[tuple[Any, Raster]], int | None]:
    """Each frame's labels with its raster, and the axis along which labels would be stacked.

    Without an image the labels stand in for it.
    `name` is what the caller calls the labels, and `keywords` are those of `as_raster`.
    """
    own = _label_cube(labels, name)
    if image is None:
        cube, channel_axis, keywords = own, None, keywords | {"rgb": False}
    else:
        cube = _image_cube(image, own, channel_axis, keywords.get("rgb"))
    if units is not None:
        if keywords.get("spacing") is None and cube.spacing is None:
            raise ValueError(f"units={units!r} needs spacing, the size of a pixel in that unit")
        cube = replace(cube, units=units)  # type: ignore[arg-type]
    mask = None if mask is None else _label_cube(mask, "mask")
    frames = []
    for index in range(cube.n_frames):
        raster = as_raster(cube.frame(index), mask=_frame(mask, cube, index, "mask"), **keywords)
        frames.append((raster.per_pixel(_frame(own, cube, index, name), name), raster))
    return frames, _stacking_axis(cube)


def _label_cube(labels: Any, name: str) -> Cube:
    """Labels as a Cube without a channel axis."""
    cube = labels if isinstance(labels, Cube) else Cube(labels, None)
    data = _finest(cube.data, name)
    if data.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be an array of whole numbers or booleans; got "
            f"{type(cube.data).__name__} of dtype {data.dtype}"
        )
    axes = cube.axes
    if cube.channel_axis not in (None, "auto"):
        if data.shape[cube.channel_axis] != 1:
            raise ValueError(f"{name} must have one channel; got {data.shape[cube.channel_axis]}")
        data, axes = data.squeeze(cube.channel_axis), axes and axes.replace("C", "")
    if data.ndim < 2 or data.size == 0:
        raise ValueError(f"{name} must have at least two axes and one pixel; got {data.shape}")
    calibration = {field: getattr(cube, field) for field in Calibration._fields}
    return Cube(data, None, axes=axes, **calibration)


def _finest(data: Any, name: str) -> Any:
    if isinstance(data, str | PathLike):
        raise TypeError(
            f"{name} must be an array or a Cube; got the path {data!r}. Read it with read_cube"
        )
    return finest_level(data)


def _image_cube(image: Any, labels: Cube, channel_axis: ChannelAxis, rgb: bool | None) -> Cube:
    """The image with its axes settled, and with the labels' calibration if it has none."""
    is_plain = not isinstance(image, Cube)
    cube = Cube(image, None) if is_plain else image
    cube = replace(cube, data=_finest(cube.data, "image"))
    shape = cube.data.shape
    if channel_axis != "auto":
        if channel_axis != cube.channel_axis:
            cube = _with_channel_axis(cube, channel_axis)
    elif is_plain or cube.channel_axis == "auto":
        cube = replace(cube, channel_axis=_extra_axis(shape, labels.data.shape, rgb))
    if is_plain:
        is_last = cube.channel_axis in (-1, len(shape) - 1)
        cube = replace(cube, rgb=is_last and shape[-1] in (3, 4))
    has_channels = cube.channel_axis is not None
    if cube.axes is None and labels.axes and len(labels.axes) + has_channels == len(shape):
        at = (cube.channel_axis or 0) % len(shape)
        cube = replace(cube, axes=labels.axes[:at] + "C" * has_channels + labels.axes[at:])
    for group in _CALIBRATION_GROUPS:
        if all(getattr(cube, field) is None for field in group):
            cube = replace(cube, **{field: getattr(labels, field) for field in group})
    return cube


_CALIBRATION_GROUPS = (
    ("spacing", "origin", "units", "crs", "transform"),
    ("frame_interval", "time_units"),
    ("frame_index",),
    ("file_name",),
)


def _with_channel_axis(cube: Cube, channel_axis: Any) -> Cube:
    """A cube read along another axis, without what it says of the bands that it had."""
    checked = as_raster(cube.data, channel_axis=channel_axis).channel_axis
    if cube.channel_axis not in (None, "auto") and checked == cube.channel_axis % cube.data.ndim:
        return cube
    bands: dict[str, Any] = dict.fromkeys(("wavelengths", "band_names", "gains", "offsets"))
    return replace(cube, channel_axis=checked, bad_bands=(), rgb=False, **bands)


def _extra_axis(shape: tuple[int, ...], spatial: tuple[int, ...], rgb: bool | None) -> int | None:
    if shape == spatial:
        return None
    axes = [at for at in range(len(shape)) if shape[:at] + shape[at + 1 :] == spatial]
    if not axes:
        raise ValueError(
            f"image must have the labels' shape {spatial}, with or without an axis of channels; "
            f"got {shape}"
        )
    if len(axes) > 1 and shape[axes[0]] > 1 and not rgb:
        raise ValueError(
            f"image of shape {shape} fits the labels in several ways. Pass "
            + " or ".join(f"channel_axis={axis}" for axis in axes)
        )
    return axes[-1]


def _stacking_axis(image: Cube) -> int | None:
    """Where time lies among the axes that are not channels."""
    return None if image.time_axis is None else str(image.axes).replace("C", "").index("T")


def _frame(labels: Cube | None, image: Cube, index: int, name: str) -> Any:
    if labels is None:
        return None
    axis = labels.time_axis
    if axis is None and labels.data.ndim == image.data.ndim - (image.channel_axis is not None):
        axis = _stacking_axis(image)
    if axis is None:
        return labels.data
    if labels.data.shape[axis] != image.n_frames:
        raise ValueError(
            f"{name} must have the image's {image.n_frames} frames; got {labels.data.shape[axis]}"
        )
    return np.moveaxis(labels.data, axis, 0)[index]
