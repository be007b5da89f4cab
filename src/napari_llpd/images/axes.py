"""Telling channels and time from space."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

_CHANNEL_NAMES = {"c", "s", "b", "ch", "channel", "channels", "band", "bands", "wavelength"}
_TIME_NAMES = {"t", "time", "frame", "frames"}
_DEPTH_NAMES = {"z", "depth", "plane"}
# An unnamed axis this short is taken for channels rather than for depth.
_MOST_UNNAMED_CHANNELS = 8


class Guess(NamedTuple):
    """A reading of an array's axes. `is_sure` is False if only its shape spoke for it."""

    channel_axis: int | None
    time_axis: int | None
    is_sure: bool = True


def guess_axes(
    shape: Sequence[int],
    names: Sequence[str] = (),
    channel_axis: int | None = None,
    n_bands: int | None = None,
) -> Guess:
    """Go by a stated channel axis, the axes' names, the number of bands and the shape, in turn."""
    if len(shape) <= 2:
        return Guess(None, None)

    def named(wanted: Collection[str]) -> int | None:
        return next((axis for axis, name in enumerate(names) if name.lower() in wanted), None)

    time_axis = named(_TIME_NAMES)
    channel_axis = named(_CHANNEL_NAMES) if channel_axis is None else channel_axis % len(shape)
    if channel_axis is None and n_bands in shape:
        channel_axis = shape.index(n_bands)
    if channel_axis is not None:
        is_free = time_axis != channel_axis and len(shape) > 3
        return Guess(channel_axis, time_axis if is_free else None)

    spoken_for = (time_axis, named(_DEPTH_NAMES))
    free = [axis for axis, length in enumerate(shape) if axis not in spoken_for and length > 1]
    if len(free) <= 2:
        return Guess(None, time_axis)
    shortest = min(free, key=shape.__getitem__)
    return Guess(shortest if shape[shortest] <= _MOST_UNNAMED_CHANNELS else None, time_axis, False)


def axis_letters(n_axes: int, channel_axis: int | None, time_axis: int | None) -> str:
    """A `Cube`'s `axes`. The last spatial axis is X."""
    letters = {channel_axis: "C", time_axis: "T"}
    spatial = iter("XYZ")
    return "".join(letters.get(a) or next(spatial, "W") for a in reversed(range(n_axes)))[::-1]
