"""Opening ENVI and MATLAB files, and the samples, as layers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..images.cube import Cube
from ..images.raster import as_raster
from ..io import AmbiguousFileError, can_read, read_cube
from .layers.composite import central_sample, usable_bands
from .layers.description import BAND_KEYS
from .layers.display import contrast

LayerData = tuple[Any, ...]


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """napari's entry point: a function that reads these files, or None if they are not ours."""
    paths = path if isinstance(path, list) else [path]
    return read_layers if all(map(can_read, paths)) else None


def read_layers(path: str | list[str]) -> list[LayerData]:
    cubes = [_read_or_ask(each) for each in (path if isinstance(path, list) else [path])]
    # napari takes [(None,)] for a file that was read and gave no layer.
    return [cube_layer(cube) for cube in cubes if cube is not None] or [(None,)]


def photograph() -> list[LayerData]:
    """A colour photograph that comes with scikit-image."""
    from skimage import data

    return [(data.coffee(), {"name": "coffee", "rgb": True}, "image")]


def hyperspectral_scene() -> list[LayerData]:
    """The generated cube, and its true classes as a hidden layer."""
    from .. import samples

    cube, classes = samples.hyperspectral_scene()
    features = {"index": range(len(samples.CLASS_NAMES) + 1), "class": ["", *samples.CLASS_NAMES]}
    truth = {"name": "true classes", "visible": False, "features": features}
    truth["axis_labels"] = ("y", "x")
    return [cube_layer(cube), (classes.astype(np.uint8), truth, "labels")]


def cube_layer(cube: Cube) -> LayerData:
    """A cube as a picture with a band slider. Only a few of its rows are read."""
    raster = as_raster(cube)
    sample = central_sample(raster)
    usable = usable_bands(raster, sample)
    band = _clearest(sample, usable, cube.no_data)
    described = {key: getattr(cube, key) for key in (*BAND_KEYS, "no_data", "channel_axis")}
    keywords = {
        "name": cube.name,
        "rgb": False,
        "multiscale": False,
        "axis_labels": ("band", "y", "x")[-cube.data.ndim :],
        "contrast_limits": _limits(sample[usable], sample[band], cube.no_data),
        "metadata": {key: value for key, value in described.items() if value is not None},
    }
    if cube.channel_axis is not None:
        _show_band_once_added(cube.data, band)
    return cube.data, keywords, "image"


def _clearest(sample: Any, usable: Any, no_data: float | None) -> int:
    """The band with the widest range of values."""
    some = usable[:: max(1, len(usable) // 64)]
    return int(max(some, key=lambda band: np.ptp(contrast(sample[band], 10, no_data))))


def _limits(all_bands: Any, first_shown: Any, no_data: float | None) -> tuple[float, float]:
    """From the dark end of all bands, so that dim ones show, to the bright end of the first."""
    low, high = contrast(first_shown, 0.5, no_data)
    return min(low, contrast(all_bands[:, ::8], 10, no_data)[0]), high


def _show_band_once_added(data: Any, band: int) -> None:
    """napari starts at the middle band, which in many cubes is one that water vapour blanks."""
    import napari

    viewer = napari.current_viewer()
    if viewer is None:
        return
    from qtpy.QtCore import QTimer

    def show() -> None:
        for layer in viewer.layers:
            if layer.data is data:
                viewer.dims.set_point(viewer.dims.ndim - 3, layer.data_to_world((band, 0, 0))[0])

    QTimer.singleShot(0, show)


def _read_or_ask(path: str) -> Cube | None:
    """Read a file, asking which array is meant if it holds several. None if the user declines."""
    try:
        return read_cube(path)
    except AmbiguousFileError as error:
        import napari

        if napari.current_viewer() is None:
            raise
        from qtpy.QtWidgets import QApplication, QInputDialog

        shapes = error.candidates
        names = {f"{name}  ({' × '.join(map(str, shapes[name]))})": name for name in shapes}
        question = "This file holds several images. Which one do you want?"
        chosen, is_accepted = QInputDialog.getItem(
            QApplication.activeWindow(), "Open", question, list(names), 0, False
        )
        return read_cube(path, names[chosen]) if is_accepted else None
