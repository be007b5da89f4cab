"""`write_labels`: checking its arguments, and choosing the format."""

import os
import shutil
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ...images.axes import axis_letters
from ...images.calibration import calibration_of
from ...images.cube import Cube
from ...images.palette import Colour
from ...images.raster import finest_level
from ...runtime import checkpoint
from ..atomic import replacing
from ..files import checked_path, open_file
from ..formats.envi import find_data
from ..stored import Step
from .envi import write_envi
from .geotiff import SIDECARS, write_geotiff
from .layout import LabelMap, settled
from .ome import write_ome_tiff, write_ome_zarr

SUFFIXES = (".tif", ".tiff", ".ome.tif", ".ome.tiff", ".ome.zarr", ".zarr", ".hdr")


def write_labels(
    path: str | os.PathLike[str],
    labels: Any,
    like: Cube | None = None,
    names: Mapping[int, str] | None = None,
    colours: Mapping[int, Any] | None = None,
) -> Path:
    """Write labels so that they lie on their image, here and in other programs.

    An older file is replaced only once the new one is whole.

    Parameters
    ----------
    path : str or path
        Its ending chooses the format: ``.ome.tif``, ``.ome.zarr``, ``.hdr`` for an ENVI
        Classification, or ``.tif``, which is a GeoTIFF for a map and else an OME-TIFF.
    labels : array or Segmentation
        Whole numbers, with 0 for no label. A Dask array is computed once, tile by tile.
    like : Cube, optional
        The image that was labelled, which gives the axes, the pixel size and the map.
    names : dict, optional
        Such as ``{1: "water"}``. By default a Segmentation's own.
    colours : dict, optional
        Red, green and blue from 0 to 255, as in ``{1: (0, 0, 255)}``. By default the viewer's.

    Returns
    -------
    Path
        The file that was written.
    """
    path = checked_path(path)
    name = path.name.lower()
    if not name.endswith(SUFFIXES):
        raise ValueError(f"path must end in .tif, .ome.tif, .ome.zarr or .hdr; got {path.name!r}")
    if not isinstance(like, Cube | None):
        raise TypeError(f"like must be a Cube or None; got {type(like).__name__}")
    if isinstance(labels, Cube):
        like, names = like or labels, labels.class_names if names is None else names
        labels, colours = labels.data, labels.class_colours if colours is None else colours
    elif hasattr(labels, "label_values"):
        labels, names = labels.labels, labels.names if names is None else names
    data, axes = _along_axes(_checked_labels(labels), like)
    described = {
        "names": {key: str(text) for key, text in _by_label(names, "names").items() if text},
        "given_colours": {k: _colour(rgb) for k, rgb in _by_label(colours, "colours").items()},
        **_placement(like, axes),
    }
    _spare_images(path, like)

    stale = []
    if name.endswith(".hdr"):
        data_name = _data_file(path).name
        write, stale = partial(write_envi, data_name=data_name), [f"{data_name}.aux.xml"]
    elif name.endswith(".zarr"):
        write = partial(write_ome_zarr)
    else:
        is_map = described["transform"] is not None and ".ome.tif" not in name[-9:]
        write = partial(write_geotiff if is_map else write_ome_tiff)
        stale = [path.name + suffix for suffix in SIDECARS]
    with replacing(path, stale) as temporary:
        scratch = temporary.with_name(f"{path.name}.tiles")
        data, highest = settled(data, scratch)
        checkpoint(f"Writing {path.name}")
        write(temporary, LabelMap(data, axes, highest, **described))
        if scratch.exists():
            shutil.rmtree(scratch)
    return path


def _checked_labels(labels: Any) -> Any:
    data = finest_level(labels)
    if data.dtype.kind not in "biuf":
        raise TypeError(f"labels must be an array of whole numbers; got dtype {data.dtype}")
    if data.ndim < 2 or data.size == 0:
        raise ValueError(f"labels must have at least two axes and one pixel; got {data.shape}")
    return np.ma.filled(data, 0) if np.ma.isMaskedArray(data) else data


def _image_axes(like: Cube) -> str:
    """A letter for each of the image's axes. What is neither time nor channels is space."""
    n_axes = np.ndim(like.data)
    channel_axis = None if like.channel_axis in (None, "auto") else like.channel_axis % n_axes
    return axis_letters(n_axes, channel_axis, like.time_axis)


def _along_axes(data: Any, like: Cube | None) -> tuple[Any, str]:
    """The labels in the order TZYX, and the letters that they have of those."""
    readings = ["TZYX"[-data.ndim :]]
    if like is not None and like.channel_axis != "auto":
        letters = _image_axes(like)
        lengths = dict(zip(letters, np.shape(like.data), strict=True)) | {"C": 1}
        plain = letters.replace("C", "")
        readings = [plain, letters, plain.replace("T", "")]
        readings = [axes for axes in readings if data.shape == tuple(map(lengths.get, axes))]
        if not readings:
            raise ValueError(
                f"labels must have the shape of like without its channels, "
                f"{tuple(map(lengths.get, plain))}; got {data.shape}"
            )
    axes = readings[0]
    if len(axes) != data.ndim or "W" in axes:
        raise ValueError(f"labels must have at most time and three axes of space; got {data.shape}")
    if "C" in axes:
        data, axes = data.squeeze(axes.index("C")), axes.replace("C", "")
    ordered = "".join(letter for letter in "TZYX" if letter in axes)
    return data.transpose([axes.index(letter) for letter in ordered]), ordered


def _placement(like: Cube | None, axes: str) -> dict[str, Any]:
    if like is None:
        return {"steps": {}, "crs": None, "transform": None, "image_layout": None}
    space = axes.removeprefix("T")
    where = calibration_of(like, None, len(space))
    steps = {}
    if where.spacing is not None:
        units, origin = where.units or [None] * len(space), where.origin or [0] * len(space)
        steps = dict(zip(space, map(Step, where.spacing, units, map(float, origin)), strict=True))
    if "T" in axes and where.frame_interval is not None:
        steps["T"] = Step(float(where.frame_interval), where.time_units)
    letters, crs, transform = _image_axes(like), None, None
    is_inner = "C" in letters[1:-1] and not like.rgb
    if where.transform is not None:
        from rasterio import CRS, Affine

        crs = None if where.crs is None else CRS.from_user_input(where.crs)
        transform = Affine(*tuple(where.transform)[:6])
    layout = (letters, like.data.shape[like.channel_axis]) if is_inner else None
    return {"steps": steps, "crs": crs, "transform": transform, "image_layout": layout}


def _by_label(entries: Any, name: str) -> dict[int, Any]:
    if not isinstance(entries, Mapping | None):
        raise TypeError(f"{name} must be a dict with labels as its keys; got {entries!r}")
    for label in entries or ():
        if not isinstance(label, Integral) or int(label) < 0:
            raise ValueError(f"{name} must have labels, from 1, as its keys; got {label!r}")
    return {int(label): entry for label, entry in sorted((entries or {}).items()) if label}


def _colour(rgb: Any) -> Colour:
    parts = np.asarray(rgb)
    is_triple = parts.dtype.kind in "iu" and parts.shape in ((3,), (4,))
    if not is_triple or parts.min() < 0 or parts.max() > 255:
        raise ValueError(f"colours must each be three whole numbers from 0 to 255; got {rgb!r}")
    return tuple(parts[:3].tolist())


def _spare_images(path: Path, like: Cube | None) -> None:
    """Refuse to replace the labels' own image, or a folder or pair that holds anything else."""
    is_own = like is not None and like.file_name == path.name
    if not (path.exists() and (is_own or path.is_dir() or path.suffix.lower() == ".hdr")):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            is_spared = "class_names" not in open_file(path).fields
    except (OSError, ValueError):
        is_spared = path.is_dir() and any(path.iterdir())
    if is_spared:
        raise FileExistsError(
            f"{path.name} holds something other than labels, and is not replaced. "
            "Choose another name."
        )


def _data_file(header: Path) -> Path:
    """Where an ENVI header's labels go: in place of its older ones, and of nothing else."""
    with suppress(OSError):
        if header.exists():
            return find_data(header)
    usual = header.with_suffix("" if header.stem.lower().endswith(".img") else ".img")
    for other in (usual, header.with_suffix("")):
        if other.is_file():
            raise FileExistsError(
                f"{other.name} exists, and would be taken for the data of {header.name}. "
                "Choose another name."
            )
    return usual
