"""Splitting one class into single objects."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..images.cube import Cube
from ..images.raster import ChannelAxis, Raster, as_mask
from ..images.stacking import stacked
from ..runtime import checkpoint
from ..runtime.settings import Settings, setting
from .frames import paired_frames
from .separation import constants
from .separation.glow import glowing
from .separation.joining import Sizes, cues, join, weighed
from .separation.landscape import mask_basins

# A frame is worked on whole, in about 40 bytes a pixel.
MAX_PIXELS = 2**28


@dataclass(frozen=True, kw_only=True)
class ObjectSettings(Settings):
    """The settings of `separate_objects`."""

    diameter: float | None = setting(
        None,
        float,
        "Diameter",
        "The width of a typical object, in pixels along the finest axis. Raise it if objects are "
        "cut in pieces, and lower it if they stay joined.",
        low=1,
        high=10_000,
        unset="automatic",
    )
    min_size: int | None = setting(
        None,
        int,
        "Smallest size",
        "Objects of fewer pixels are dropped. By default only specks are; 0 keeps everything.",
        low=0,
        unset="automatic",
    )
    drop_border: bool = setting(
        False, bool, "Drop at the border", "Drop the objects that the image's border cuts."
    )
    trim_glow: bool = setting(
        True,
        bool,
        "Trim glow",
        "Take the wide, dim rim off an object so bright that the class holds its glow too.",
    )


def separate_objects(
    mask: ArrayLike | Cube,
    image: ArrayLike | Cube | None = None,
    *,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    spacing: ArrayLike | None = None,
    no_data: float | None = None,
    **settings: Any,
) -> NDArray[np.int32]:
    """Number the objects in a mask, splitting those that touch.

    A watershed cuts the mask at every neck of its shape and valley of its image. The pieces are
    then joined again, unless the cut is deep or leaves two rounder objects of a likely size.

    Parameters
    ----------
    mask : array or Cube
        Not zero in the objects, as `result.labels == 2` is. In two or three spatial axes; a time
        series is taken frame by frame.
    image : array or Cube, optional
        What the mask lies on, with bright or dark objects. A Cube gives its spacing and time axis.
    channel_axis, rgb, spacing, no_data
        As for `measure`.
    **settings
        `diameter`, `min_size`, `drop_border` and `trim_glow`: see `ObjectSettings`.

    Returns
    -------
    int32 array
        Of the mask's shape: objects from 1 in each frame, in reading order, and 0 outside them.

    Examples
    --------
    >>> y, x = np.mgrid[:40, :60]
    >>> discs = (np.hypot(y - 20, x - 20) < 12) | (np.hypot(y - 20, x - 40) < 12)
    >>> separate_objects(discs)[20, [5, 20, 40]].tolist()
    [0, 1, 2]
    """
    checked = ObjectSettings.from_keywords(settings)
    frames, time_axis = paired_frames(
        mask, image, "mask", channel_axis=channel_axis, rgb=rgb, spacing=spacing, no_data=no_data
    )
    _check_shape(frames[0][1])

    def frame_objects(values: Any, raster: Raster) -> NDArray[np.int32]:
        inside = _checked_mask(values, raster)
        pixels = None if image is None else raster.loaded()
        return raster.unsqueezed(_separated(inside, pixels, raster.aspect, checked))

    if time_axis is None:
        return frame_objects(*frames[0])
    shape = (len(frames), *frames[0][1].given_shape)
    return stacked(lambda at: frame_objects(*frames[at]), shape, np.int32, time_axis, "Frame")


def _check_shape(raster: Raster) -> None:
    if len(raster.shape) > 3:
        raise ValueError(
            f"mask must have 2 or 3 spatial axes; got shape {raster.shape}. For a time series, "
            "pass a Cube whose axes include T"
        )
    if raster.n_pixels > MAX_PIXELS:
        raise ValueError(
            f"mask has {raster.n_pixels:,} pixels in a frame, and objects are separated in at "
            f"most {MAX_PIXELS:,}. Crop it or take a coarser level"
        )


def _checked_mask(values: Any, raster: Raster) -> NDArray[np.bool_]:
    values = values if isinstance(values, np.ndarray) else values.compute()
    inside = np.ascontiguousarray(as_mask(values, raster.shape, "mask"))
    if inside.all() and values.min() != values.max():
        raise ValueError(
            f"mask has values from {values.min()} to {values.max()} and no 0, so all of it would "
            "be one object. Pass one class, as in labels == 2"
        )
    return inside


def _separated(
    mask: NDArray[np.bool_],
    image: Raster | None,
    aspect: tuple[float, ...],
    settings: ObjectSettings,
) -> NDArray[np.int32]:
    checkpoint("Separating objects")
    if not mask.any() or mask.all():
        is_whole = not settings.drop_border and mask.size >= (settings.min_size or 0)
        return (mask & is_whole).astype(np.int32)

    def pixels_across(diameter: float) -> float:
        """The pixels in a disc or sphere."""
        return math.pi * diameter**mask.ndim / (2 * mask.ndim) / math.prod(aspect)

    stated = None
    if settings.diameter is not None:
        stated = Sizes(pixels_across(settings.diameter), constants.STATED_SPREAD)
    basins, brightness, usual = mask_basins(mask, image, aspect, stated)
    weights = constants.WEIGHTS_WITHOUT_IMAGE if brightness is None else constants.WEIGHTS
    objects = join(
        basins,
        lambda regions, borders, _: weighed(cues(regions, borders, usual, mask.ndim), weights),
    )

    # Basins cover the mask's pinholes too.
    is_inside = mask.take(basins.pixels)
    pixels, owners = basins.pixels[is_inside], objects.take(basins.owners[is_inside])
    sizes, glow = np.bincount(owners), pixels[:0]
    if settings.trim_glow and brightness is not None:
        glow = glowing(pixels, owners, brightness, aspect)
        np.subtract.at(sizes, owners[glow], 1)
    speck = min(constants.SPECK * usual.typical, pixels_across(constants.WIDEST_SPECK))
    is_kept = sizes >= max(speck if settings.min_size is None else settings.min_size, 1)
    labels = np.zeros(mask.shape, np.int32)

    def paint(numbers: NDArray[np.int32]) -> None:
        labels.ravel()[pixels] = numbers
        labels.ravel()[pixels[glow]] = 0

    if settings.drop_border:
        paint(owners + 1)
        for axis in np.flatnonzero(np.array(mask.shape) > 1):
            cut = labels.take([0, -1], axis)
            is_kept[cut[cut > 0] - 1] = False
    # Basins are in reading order, and an object is named by its first.
    paint((np.cumsum(is_kept, dtype=np.int32) * is_kept).take(owners))
    return labels
