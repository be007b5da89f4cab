"""An image together with all that its file says about it."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    """An image with its description, accepted wherever an image is. What is unknown is None.

    Attributes
    ----------
    data : array
        The stored values: possibly a read-only view of a file, or a Dask array.
    channel_axis : int, None or "auto"
        The axis of `data` that runs over bands, or None for a single band. It is "auto" for a
        stack whose file does not say whether it holds bands, planes or frames.
    wavelengths : ndarray
        The centre of each band.
    wavelength_units : str
        The units of `wavelengths`, spelled as in the file.
    band_names : tuple of str
        One name for each band.
    bad_bands : tuple of int
        Indices, from 0, of the bands to leave out.
    no_data : float
        The stored value that marks a missing measurement.
    name : str
        A name to show, such as the file's.
    axes : str
        A letter for each axis of `data`: T for time, C for channels, and Z, Y and X for space.
    rgb : bool
        Whether the channels are red, green and blue, and then alpha if there are four.
    spacing, origin : tuple of float
        Along each spatial axis, the size of a pixel and the centre of the first one.
    units : tuple of str
        The unit of `spacing` and `origin` along each spatial axis, such as "µm".
    crs : rasterio.crs.CRS
        The coordinate system of a map.
    transform : affine.Affine
        From (column, row), counted from the first pixel's corner, to the map's (x, y).
    gains, offsets : ndarray
        For each band, what turns a stored value into a physical one: value × gain + offset.
    frame_interval : float
        The time from one frame to the next, in `time_units`.
    frame_index : int
        Which frame of a time series this is.
    file_name : str
        The name of the file that it was read from.
    default_bands : tuple of int
        Indices, from 0, of the bands to show as red, green and blue.
    class_names, class_colours : dict
        In a file of labels, each label's name, and its red, green and blue from 0 to 255.
    """

    data: Any
    channel_axis: Any
    wavelengths: np.ndarray | None = None
    wavelength_units: str | None = None
    band_names: tuple[str, ...] | None = None
    bad_bands: tuple[int, ...] = ()
    no_data: float | None = None
    name: str = ""
    _: KW_ONLY
    axes: str | None = None
    rgb: bool = False
    spacing: tuple[float, ...] | None = None
    origin: tuple[float, ...] | None = None
    units: tuple[str, ...] | None = None
    crs: Any = None
    transform: Any = None
    gains: np.ndarray | None = None
    offsets: np.ndarray | None = None
    frame_interval: float | None = None
    time_units: str | None = None
    frame_index: int | None = None
    file_name: str | None = None
    default_bands: tuple[int, ...] | None = None
    class_names: dict[int, str] | None = None
    class_colours: dict[int, tuple[int, ...]] | None = None

    @property
    def time_axis(self) -> int | None:
        return self.axes.index("T") if self.axes and "T" in self.axes else None

    @property
    def n_frames(self) -> int:
        """1 unless this is a time series."""
        return 1 if self.time_axis is None else self.data.shape[self.time_axis]

    def frame(self, index: int) -> "Cube":
        """One frame of a time series, without the time axis. Any other image is its own frame 0."""
        if index not in range(self.n_frames):
            raise ValueError(f"frame must be from 0 to {self.n_frames - 1}; got {index!r}")
        time, channels = self.time_axis, self.channel_axis
        if time is None or self.axes is None:
            return self
        if channels not in (None, "auto"):
            channels %= len(self.axes)
            channels -= time < channels
        data = self.data[(*[slice(None)] * time, index)]
        axes = self.axes.replace("T", "")
        return replace(self, data=data, channel_axis=channels, axes=axes, frame_index=index)

    def __repr__(self) -> str:
        return (
            f"Cube(name={self.name!r}, shape={self.data.shape}, dtype={self.data.dtype}, "
            f"channel_axis={self.channel_axis})"
        )
