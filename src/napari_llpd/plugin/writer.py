"""File > Save for a Labels layer."""

from pathlib import Path
from typing import Any

import numpy as np

from ..images.axes import axis_letters, guess_axes
from ..images.cube import Cube
from ..images.raster import as_array
from ..images.units import symbol
from ..io import write_labels
from ..io.labels.layout import MOST_CLASSES
from ..io.labels.write import SUFFIXES
from .layers.classes import class_names, mapped_colours
from .layers.geometry import Layout, slots_for
from .layers.placement import described_pixels, open_images
from .layers.source import PLACE_KEYS


def write_tiff(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """napari's entry point, as are the next two. `meta` has the layer's properties."""
    return _write(_with_ending(path, ".tif"), data, meta)


def write_zarr(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    return _write(_with_ending(path, ".ome.zarr"), data, meta)


def write_envi(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    return _write(_with_ending(path, ".hdr"), data, meta)


def _with_ending(path: str, ending: str) -> str:
    """napari's dialog offers the layer's bare name, and does not add the chosen type's ending."""
    if path.lower().endswith(SUFFIXES):
        return path
    # Nor has it asked about replacing this file, which may be the image itself.
    if Path(path := path + ending).exists():
        raise FileExistsError(f"{path} exists. To replace it, give its name in full.")
    return path


def _write(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    labels = as_array(data[0] if meta["multiscale"] else data)
    names = class_names(meta["features"])
    colours = mapped_colours(meta["colormap"], {*range(1, MOST_CLASSES + 1), *names})
    as_bytes = {label: [round(255 * part) for part in rgba] for label, rgba in colours.items()}
    return [str(write_labels(path, labels, _image_for(labels.shape, meta), names, as_bytes))]


def _image_for(shape: tuple[int, ...], meta: dict[str, Any]) -> Cube:
    """An image without values that has the layer's axes and calibration."""
    stated = meta["metadata"] if "axes" in meta["metadata"] else _beneath(shape, meta)
    axes = stated.get("axes") or ""
    if len(axes) != len(shape):
        inner = next((axis for axis in range(1, len(shape) - 2) if shape[axis] == 1), None)
        axes = axis_letters(len(shape), inner, guess_axes(shape, meta["axis_labels"]).time_axis)
    fields: dict[str, Any] = {key: stated.get(key) for key in (*PLACE_KEYS, "file_name")}
    scale, shift = np.abs(meta["scale"]), np.asarray(meta["translate"], float)
    units = [symbol(unit) for unit in meta["units"]]
    space = [axis for axis, letter in enumerate(axes) if letter not in "TC"]
    # The layer's own calibration counts for more than its file's, since the user may correct it.
    if units[space[-1]] or (fields["spacing"] is None and np.any(scale[space] != 1)):
        fields["spacing"], fields["origin"] = tuple(scale[space]), tuple(shift[space])
        fields["units"] = tuple(units[axis] for axis in space)
    if fields["transform"] is not None:
        fields["origin"] = None
    if "T" in axes and units[time := axes.index("T")]:
        fields |= {"frame_interval": scale[time], "time_units": units[time]}
    # The one pixel along C is as thick as all the image's channels.
    full = [max(1, round(scale[at])) if a == "C" else shape[at] for at, a in enumerate(axes)]
    channel_axis = axes.index("C") if "C" in axes else None
    return Cube(np.broadcast_to(False, full), channel_axis, axes=axes, **fields)


def _beneath(shape: tuple[int, ...], meta: dict[str, Any]) -> dict[str, Any]:
    """What is known of the image under a layer that is no result, such as a painted one."""
    for source in open_images():
        layer = source.layer
        own, found = (meta["scale"], meta["translate"]), (layer.scale, layer.translate)
        is_on_it = all(np.allclose(a[-2:], b[-2:], 1e-12) for a, b in zip(own, found, strict=True))
        if is_on_it and shape[-2:] == source.full_shape[-2:]:
            known = described_pixels(source)
            if shape == slots_for(source, Layout.PIXELS).shape:
                return known
            return {key: known[key] for key in ("crs", "transform", "file_name")}
    return {}
