"""What a layer says about its own axes and bands."""

from pathlib import Path
from typing import Any, NamedTuple

from napari.layers import Image

#: The keys of a layer's metadata that describe its bands, named as in `Cube`.
BAND_KEYS = ("wavelengths", "wavelength_units", "band_names", "bad_bands")

_CHANNEL_NAMES = {"c", "s", "b", "ch", "channel", "channels", "band", "bands", "wavelength"}
_TIME_NAMES = {"t", "time", "frame", "frames"}
# An unnamed axis this short is taken for channels rather than for depth.
_MOST_UNNAMED_CHANNELS = 8
_GDAL_NO_DATA_TAG = 42113


class Guess(NamedTuple):
    """A first reading of a layer. `is_sure` is False if only its shape spoke for it."""

    channel_axis: int | None
    time_axis: int | None
    no_data: float | None
    is_sure: bool


def level_shapes(layer: Any) -> list[tuple[int, ...]]:
    """The shape of each level of a layer's data, with the colour axis if it has one."""
    return [tuple(level.shape) for level in (layer.data if layer.multiscale else [layer.data])]


def guess_axes(layer: Image) -> Guess:
    """Read a layer's axes from its `rgb`, metadata, axis labels, TIFF tags and shape, in turn."""
    shape = level_shapes(layer)[0]
    tiff_axes, no_data = _tiff_description(layer)
    no_data = layer.metadata.get("no_data", no_data)
    names = [{label.lower()} for label in layer.axis_labels]
    for axis_names, letter in zip(names, tiff_axes, strict=False):
        axis_names.add(letter.lower())

    def named(wanted: set[str]) -> int | None:
        found = (axis for axis, axis_names in enumerate(names) if axis_names & wanted)
        return next(found, None) if layer.ndim > 2 else None

    time_axis = named(_TIME_NAMES)
    if layer.rgb or layer.ndim == 2:
        return Guess(layer.ndim if layer.rgb else None, time_axis, no_data, True)
    stated = layer.metadata.get("channel_axis")
    channel_axis = stated % layer.ndim if isinstance(stated, int) else named(_CHANNEL_NAMES)
    wavelengths = layer.metadata.get("wavelengths")
    if channel_axis is None and wavelengths is not None and len(wavelengths) in shape:
        channel_axis = shape.index(len(wavelengths))
    if channel_axis is not None:
        is_free = time_axis != channel_axis and layer.ndim > 3
        return Guess(channel_axis, time_axis if is_free else None, no_data, True)

    spoken_for = {time_axis, named({"z", "depth", "plane"})} - {None}
    free = [axis for axis in range(layer.ndim) if axis not in spoken_for]
    shortest = min(free, key=shape.__getitem__)
    is_short = len(free) > 2 and shape[shortest] <= _MOST_UNNAMED_CHANNELS
    return Guess(shortest if is_short else None, time_axis, no_data, len(free) <= 2)


def _tiff_description(layer: Image) -> tuple[str, float | None]:
    """The axes and no-data value in a layer's TIFF file, which napari's reader drops."""
    path = Path(layer.source.path or "")
    if path.suffix.lower() not in (".tif", ".tiff") or not path.is_file():
        return "", None
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            series = file.series[0]
            no_data = series.keyframe.tags.valueof(_GDAL_NO_DATA_TAG)
            axes = series.axes if series.shape == level_shapes(layer)[0] else ""
            return axes, None if no_data is None else float(no_data)
    except (OSError, ValueError, IndexError):
        return "", None
