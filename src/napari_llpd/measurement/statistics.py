"""Each segment's size, centre and spectrum, in the input's own units."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.raster import Raster
from .moments import Moments, label_moments


class Statistics(NamedTuple):
    """A row for each of `labels`. `means` and `spreads` (standard deviations) have a column for
    each channel, and are NaN where a segment has no value in it. `centres` are in pixels."""

    labels: NDArray[np.integer]
    sizes: NDArray[np.int64]
    centres: NDArray[np.float64]
    means: NDArray[np.float64]
    spreads: NDArray[np.float64]


def label_statistics(labels: Any, raster: Raster) -> Statistics:
    """A row for each label that is present, in NumPy or Dask labels."""
    return as_statistics(label_moments(labels, raster))


def as_statistics(moments: Moments) -> Statistics:
    sizes = moments.sizes.astype(np.int64)
    return Statistics(moments.labels, sizes, moments.centres, moments.means, moments.spreads)


def displayable(values: NDArray[Any], raster: Raster) -> NDArray[Any]:
    """Values in the input's units, in a dtype that a viewer shows as it shows the input."""
    dtype = raster.data.dtype.newbyteorder("=")
    if raster.rgb and dtype.kind in "iu":
        return np.rint(np.nan_to_num(values)).astype(dtype)
    return np.nan_to_num(values).astype(np.promote_types(dtype, np.float32))


def channel_names(raster: Raster) -> list[str]:
    """A distinct name for each channel: its own, its wavelength, its colour or its number."""
    if raster.band_names is not None:
        names = list(raster.band_names)
    elif raster.wavelengths is not None:
        names = [
            f"{value:g} {raster.wavelength_units or ''}".strip() for value in raster.wavelengths
        ]
    elif raster.rgb:
        names = ["red", "green", "blue", "alpha"][: raster.n_channels]
    else:
        names = [str(channel) for channel in range(raster.n_channels)]
    if len(set(names)) == len(names):
        return names
    return [f"{name} ({channel})" for channel, name in enumerate(names)]
