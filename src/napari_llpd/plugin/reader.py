"""Opening files, and the samples, as layers."""

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import napari
import numpy as np
from napari.layers import Layer

from ..images.cube import Cube
from ..images.raster import as_raster
from ..io import AmbiguousFileError, can_read
from ..io.files import open_file
from ..io.stored import Stored, stacked
from .layers.classes import class_colormap, name_features
from .layers.composite import sampled_values, usable_bands
from .layers.description import levels
from .layers.display import MAX_PLANE_PIXELS, contrast, pyramid
from .layers.placement import on_its_image, placement

LayerData = tuple[Any, ...]

# Larger labels stay in their file, where they cannot be painted.
_MAX_PAINTABLE_BYTES = 2**29
# napari's own reader takes a TIFF of such integers for labels, and saves labels so.
_LABEL_TYPES = ("int32", "uint32", "int64", "uint64")
_CLASS_KEYS = ("class_names", "class_colours")
# Only napari itself can tell a layer its source.
_ADDED_FROM: WeakKeyDictionary[Layer, Path] = WeakKeyDictionary()


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """napari's entry point: a function that reads these files, or None if they are not ours."""
    paths = path if isinstance(path, list) else [path]
    return read_layers if all(map(can_read, paths)) else None


def read_layers(path: str | list[str]) -> list[LayerData]:
    """A layer for each file, or one for a list of files that can be stacked."""
    paths = path if isinstance(path, list) else [path]
    files = [stored for each in paths if (stored := _open_or_ask(Path(each))) is not None]
    # napari takes [(None,)] for a file that was read and gave no layer.
    return [_layer(stored) for stored in stacked(files)] or [(None,)]


def add_file(viewer: Any, path: Path) -> list[Layer]:
    """Open a file whose ending, or lack of one, would not lead napari to this reader."""
    layers = [Layer.create(*each) for each in read_layers(str(path)) if each[0] is not None]
    _ADDED_FROM.update(dict.fromkeys(layers, path.absolute()))
    return list(map(viewer.add_layer, layers))


def file_of(layer: Layer) -> str | None:
    """The whole path of the file that napari or `add_file` opened as this layer."""
    path = layer.source.path or _ADDED_FROM.get(layer)
    return str(Path(path).absolute()) if path else None


def photograph() -> list[LayerData]:
    """A colour photograph that comes with scikit-image."""
    from skimage import data

    return [(data.coffee(), {"name": "coffee", "rgb": True}, "image")]


def micrograph() -> list[LayerData]:
    """Stained glands of the colon, which come with scikit-image."""
    from skimage import data

    return [(data.immunohistochemistry(), {"name": "colon", "rgb": True}, "image")]


def hyperspectral_scene() -> list[LayerData]:
    """The generated cube, and its true classes as a hidden layer."""
    from .. import samples

    cube, classes = samples.hyperspectral_scene()
    names = dict(enumerate(samples.CLASS_NAMES, 1))
    truth = {"name": "true classes", "visible": False, "features": name_features(names)}
    truth["axis_labels"] = ("y", "x")
    image = image_layer([replace(cube, axes="CYX")])
    return [image, (classes.astype(np.uint8), truth, "labels")]


def _layer(stored: Stored) -> LayerData:
    cubes = [stored.cube(level) for level in range(len(stored.levels))]
    cube = cubes[0]
    is_plain = stored.path.suffix.lower().startswith(".tif") and cube.transform is None
    looks_so = is_plain and "C" not in stored.axes and cube.data.dtype.name in _LABEL_TYPES
    if cube.data.dtype.kind in "iu" and (cube.class_names is not None or looks_so):
        return _labels_layer(cubes, stored.image_layout)
    return image_layer(cubes)


def image_layer(cubes: list[Cube]) -> LayerData:
    """A pyramid's levels as a picture, with a slider for bands. Only a few pixels are read."""
    cube, coarsest = cubes[0], cubes[-1].frame(0)
    has_bands = isinstance(cube.channel_axis, int)
    if not has_bands:
        middle = tuple(length // 2 for length in coarsest.data.shape[:-3])
        coarsest = Cube(coarsest.data[middle], None, no_data=cube.no_data)
    raster = as_raster(coarsest)
    sample = sampled_values(raster)[: raster.n_channels - raster.has_alpha]
    arrays = [each.data for each in cubes]
    if cube.rgb:
        arrays = [np.moveaxis(array, cube.channel_axis, -1) for array in arrays]
        axes = cube.axes and cube.axes.replace("C", "") + "C"
        cube = replace(cube, data=arrays[0], axes=axes, channel_axis=cube.data.ndim - 1)
        band, limits = None, (0.0, 255.0) if cube.data.dtype == np.uint8 else contrast(sample, 0.5)
    else:
        usable = usable_bands(raster, sample)
        band = _clearest(sample, usable)
        limits = _limits(sample[usable], sample[band])
    if len(arrays) == 1 and not isinstance(cube.data, np.ndarray):
        rows = cube.data.ndim - cube.rgb - 2
        arrays = pyramid(cube.data, (rows, rows + 1), MAX_PLANE_PIXELS)
    _adjust_once_added(cube, band if has_bands else None, contrast(sample))
    keywords = _keywords(cube, len(arrays)) | {"rgb": cube.rgb, "contrast_limits": limits}
    return arrays if len(arrays) > 1 else arrays[0], keywords, "image"


def _labels_layer(cubes: list[Cube], image_layout: tuple[str, int] | None) -> LayerData:
    cube = cubes[0]
    arrays = [each.data for each in cubes]
    if cube.data.nbytes <= _MAX_PAINTABLE_BYTES and len(cubes) == 1:
        arrays = [np.array(cube.data, cube.data.dtype.newbyteorder("="))]
    arrays, described = on_its_image(arrays, cube, image_layout)
    colours = {label: np.divide(rgb, 255) for label, rgb in (cube.class_colours or {}).items()}
    keywords = _keywords(cube, len(arrays)) | {"colormap": class_colormap(colours)}
    keywords["metadata"] |= described.pop("metadata")
    if cube.class_names:
        keywords["features"] = name_features(cube.class_names)
    return arrays if len(arrays) > 1 else arrays[0], keywords | described, "labels"


def _keywords(cube: Cube, n_levels: int) -> dict[str, Any]:
    unsaid = ("data", "name", *_CLASS_KEYS, *["channel_axis"] * (cube.channel_axis == "auto"))
    described = {f.name: getattr(cube, f.name) for f in fields(cube) if f.name not in unsaid}
    metadata = {key: value for key, value in described.items() if value is not None}
    keywords = {"name": cube.name, "multiscale": n_levels > 1, "metadata": metadata}
    return keywords | placement(cube)


def _clearest(sample: Any, usable: Any) -> int:
    """The band with the widest range of values."""
    some = usable[:: max(1, len(usable) // 64)]
    return int(max(some, key=lambda band: np.ptp(contrast(sample[band], 10))))


def _limits(all_bands: Any, first_shown: Any) -> tuple[float, float]:
    """From the dark end of all bands, so that dim ones show, to the bright end of the first."""
    low, high = contrast(first_shown, 0.5)
    return min(low, contrast(all_bands[:, ::8], 10)[0]), high


def _adjust_once_added(cube: Cube, band: int | None, extremes: tuple[float, float]) -> None:
    """Do what no keyword of a layer can: widen the contrast slider, and choose the band.

    napari starts at the middle band, which in many cubes is one that water vapour blanks.
    """
    viewer = napari.current_viewer()
    if viewer is None:
        return
    from qtpy.QtCore import QTimer

    def adjust() -> None:
        for layer in viewer.layers:
            if levels(layer)[0] is not cube.data:
                continue
            ends = (*extremes, *layer.contrast_limits_range)
            layer.contrast_limits_range = min(ends), max(ends)
            if band is not None:
                axis = viewer.dims.ndim - layer.ndim + cube.channel_axis
                position = layer.data_to_world([band] * layer.ndim)[cube.channel_axis]
                viewer.dims.set_point(axis, position)

    QTimer.singleShot(0, adjust)


def _open_or_ask(path: Path) -> Stored | None:
    """Open a file, asking which image is meant if it holds several. None if the user declines."""
    try:
        return open_file(path)
    except AmbiguousFileError as error:
        if napari.current_viewer() is None:
            raise
        from qtpy.QtWidgets import QApplication, QInputDialog

        shapes = error.candidates
        names = {f"{name}  ({' × '.join(map(str, shapes[name]))})": name for name in shapes}
        question = "This file holds several images. Which one do you want?"
        chosen, is_accepted = QInputDialog.getItem(
            QApplication.activeWindow(), "Open", question, list(names), 0, False
        )
        return open_file(path, names[chosen]) if is_accepted else None
