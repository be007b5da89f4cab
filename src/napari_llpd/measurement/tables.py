"""A row for each label, in the image's own units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..images.cube import Cube
from ..images.frames import LOADED_VALUES
from ..images.raster import ChannelAxis, Raster
from ..runtime import map_with_progress
from .frames import paired_frames
from .geometry import geometry_columns
from .moments import Moments, label_moments
from .spectra.scale import MOST_SQUARED, calibration, check_magnitude
from .statistics import channel_names

if TYPE_CHECKING:
    import pandas as pd

INTENSITIES = ("mean", "sd", "min", "max", "sum")
MOST_SUMMED = 1e290


def measure(
    labels: ArrayLike | Cube,
    image: ArrayLike | Cube | None = None,
    *,
    names: Mapping[int, str] | None = None,
    intensities: str | Sequence[str] = ("mean",),
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    units: str | Sequence[str] | None = None,
    no_data: float | None = None,
) -> "pd.DataFrame":
    """Measure the size, position, shape and intensity of each label.

    Parameters
    ----------
    labels : array or Cube
        Whole numbers, of which 0 is left out. Dask and Zarr arrays are read tile by tile. For a
        time series, either every frame's labels or one frame's for all.
    image : array or Cube, optional
        What the labels lie on. A Cube gives its units, map, time axis and band names.
    names : dict, optional
        A name for any of the labels. By default those that a file of labels holds.
    intensities : sequence of str
        What to give for each channel: any of "mean", "sd", "min", "max" and "sum".
    channel_axis : int, None or "auto"
        By default the axis that the image has and the labels lack.
    rgb, mask, spacing, no_data
        As for `segment`.
    units : str or sequence of str, optional
        The unit of `spacing`, such as "µm".

    Returns
    -------
    pandas.DataFrame
        A row for each label that is present, in each frame. `size` and `centre y` are in pixels,
        and the columns that are in other units say so, as `area (µm²)` does.

    Examples
    --------
    >>> labels = np.array([[0, 7, 7], [0, 0, 900]])
    >>> table = measure(labels, labels * 10, spacing=0.5, units="µm")
    >>> table[["label", "area (µm²)", "mean 0"]].to_numpy().tolist()
    [[7.0, 0.5, 70.0], [900.0, 0.25, 9000.0]]
    """
    import pandas as pd

    intensities = (intensities,) if isinstance(intensities, str) else tuple(intensities)
    if not set(intensities) <= set(INTENSITIES):
        raise ValueError(f"intensities must be among {INTENSITIES}; got {intensities}")
    if names is not None and not (
        isinstance(names, Mapping) and all(isinstance(label, Integral) for label in names)
    ):
        raise TypeError(f"names must map labels to names, as {{1: 'water'}} does; got {names!r}")
    if names is None and isinstance(labels, Cube):
        names = labels.class_names
    frames, _ = paired_frames(
        labels,
        image,
        "labels",
        channel_axis=channel_axis,
        rgb=rgb,
        mask=mask,
        spacing=spacing,
        units=units,
        no_data=no_data,
    )
    wanted = () if image is None else intensities

    def frame_table(frame: tuple[Any, Raster]) -> "pd.DataFrame":
        frame_labels, raster = frame
        if len(frames) > 1 and raster.data.size <= LOADED_VALUES:
            raster = raster.loaded() if wanted else raster
            if not isinstance(frame_labels, np.ndarray):
                frame_labels = frame_labels.compute()
        if spacing is not None:
            raster = replace(raster, calibration=raster.calibration._replace(transform=None))
        return as_table(label_moments(frame_labels, raster, bool(wanted)), raster, names, wanted)

    return pd.concat(map_with_progress(frame_table, frames, "Frame"), ignore_index=True)


def label_table(
    labels: Any, raster: Raster, names: Mapping[int, str] | None = None
) -> "pd.DataFrame":
    """`measure` for one image that is already checked."""
    return as_table(label_moments(labels, raster), raster, names)


def as_table(
    moments: Moments,
    raster: Raster,
    names: Mapping[int, str] | None = None,
    intensities: Sequence[str] = ("mean",),
) -> "pd.DataFrame":
    import pandas as pd

    calibration = raster.calibration
    columns: dict[str, Any] = {}
    if calibration.frame_index is not None:
        columns["frame"] = calibration.frame_index
        if calibration.frame_interval is not None:
            heading = f"time ({calibration.time_units})" if calibration.time_units else "time"
            columns[heading] = calibration.frame_index * float(calibration.frame_interval)
    columns["label"] = moments.labels
    if names:
        texts = [str(names.get(label, "")) for label in moments.labels.tolist()]
        columns["name"] = pd.Series(texts, dtype=str)
    columns["size"] = moments.sizes.astype(np.int64)
    columns |= geometry_columns(moments, raster)
    columns |= _intensity_columns(moments, raster, intensities)
    if calibration.file_name:
        columns["file"] = calibration.file_name
    return pd.DataFrame(columns)


def _intensity_columns(
    moments: Moments, raster: Raster, intensities: Sequence[str]
) -> dict[str, NDArray[np.float64]]:
    """The stored values, and then the physical ones where a file says how they differ."""
    if not intensities:
        return {}
    size = max(np.fmax.reduce(end, None, initial=0) for end in (-moments.minima, moments.maxima))
    check_magnitude(size, MOST_SQUARED if "sd" in intensities else MOST_SUMMED, "image")
    gains, offsets = calibration(raster)
    scales: dict[str, Any] = {"": (1.0, 0.0)}
    if np.any(gains != 1) or np.any(offsets != 0):
        scales["calibrated "] = gains, offsets
    columns: dict[str, NDArray[np.float64]] = {}
    for prefix, (gain, offset) in scales.items():
        means = moments.means * gain + offset
        ends = moments.minima * gain + offset, moments.maxima * gain + offset
        values = {
            "mean": means,
            "sd": moments.spreads * np.abs(gain),
            "min": np.minimum(*ends),
            "max": np.maximum(*ends),
            "sum": means * moments.counts,
        }
        for kind in intensities:
            headings = (f"{prefix}{kind} {name}" for name in channel_names(raster))
            columns.update(zip(headings, values[kind].T, strict=True))
    return columns
