"""What a file says about an image that another reader has loaded from it."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .files import open_file
from .formats import pictures, tiff
from .stored import Stored


def describe_file(path: str | Path, shape: tuple[int, ...]) -> dict[str, Any]:
    """The fields of `Cube` for a file's array of this shape; none if that does not fit the file.

    Where alpha or black ink would be misread, "corrected" is a function that mends the array.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    # Pictures are decoded to be described, so those that cannot be mistaken are left alone.
    is_doubtful = len(shape) == 3 and shape[-1] in ((2,) if suffix == ".png" else (2, 4))
    if path.is_dir() or suffix in tiff.SUFFIXES or (suffix in pictures.SUFFIXES and is_doubtful):
        with suppress(OSError, ValueError):
            found = _describe(open_file(path), tuple(shape))
            unsaid = ("name", "channel_axis") if found.get("channel_axis") == "auto" else ("name",)
            return {k: value for k, value in found.items() if k not in unsaid and value is not None}
    return {}


def _describe(stored: Stored, shape: tuple[int, ...]) -> dict[str, Any]:
    first = stored.levels[0]
    if stored.axes == "YXC" and shape == (*first.shape[:2], 4) and first.shape[2] == 3:
        return stored.description("YXC") | {"corrected": _inks_as_colours}
    axes = _axes_for(stored, shape)
    if axes is None:
        return {}
    found = stored.description(axes)
    if stored.has_alpha and not found["rgb"] and "C" in axes:
        axis = axes.index("C")
        found |= dict.fromkeys(("wavelengths", "band_names", "gains", "offsets"))
        found["bad_bands"] = (*found.get("bad_bands", ()), shape[axis] - 1)
        found["corrected"] = partial(_masked_where_clear, axis=axis)
    return found


def _axes_for(stored: Stored, shape: tuple[int, ...]) -> str | None:
    """GDAL gives a map's bands first, even if there is one or they are stored last."""
    full = stored.levels[0].shape
    if shape == full:
        return stored.axes
    lengths = dict(zip(stored.axes, full, strict=True))
    fitting = (axes for axes in ("YX", "YXC", "CYX") if shape == tuple(map(lengths.get, axes)))
    return next(fitting, None) if len(full) == 3 else None


def _inks_as_colours(inks: np.ndarray) -> np.ndarray:
    from PIL import Image

    return np.array(Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes()).convert("RGBA"))


def _masked_where_clear(data: np.ndarray, axis: int) -> np.ndarray:
    is_clear = np.broadcast_to(np.take(data, [-1], axis) == 0, data.shape)
    return np.ma.masked_array(data, is_clear.copy())
