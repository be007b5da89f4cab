"""Each segment's size, centre and spectrum, in the input's own units."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.pixels import over_slabs, read_values
from ..images.raster import Raster
from ..superpixels.graph import sizes_and_centres
from ..superpixels.runs import find_runs

if TYPE_CHECKING:
    import pandas as pd


class Statistics(NamedTuple):
    """A row for each of `labels`. `means` and `spreads` (standard deviations) have a column for
    each channel, and are NaN where a segment has no value in it. `centres` are in pixels."""

    labels: NDArray[np.int32]
    sizes: NDArray[np.int64]
    centres: NDArray[np.float64]
    means: NDArray[np.float64]
    spreads: NDArray[np.float64]


class Sums(NamedTuple):
    """What blocks contribute to `Statistics`. `moments` are counts, sums and sums of squares."""

    sizes: NDArray[np.float64]
    positions: NDArray[np.float64]
    moments: NDArray[np.float64]


def sum_block(
    raster: Raster, labels: NDArray[np.int32], count: int, origin: tuple[int, ...], offset: float
) -> Sums:
    """Sum a block over labels from 1 to `count`. Values are taken less `offset`."""
    from scipy.sparse import csc_array

    sizes, centres = sizes_and_centres(find_runs(labels), count)
    bands = np.arange(raster.n_channels)

    def slab_moments(rows: slice, slab: Raster) -> tuple[NDArray[Any], NDArray[np.float64]]:
        values, missing = read_values(slab, bands, offset, dtype=np.float64)
        flat = labels[rows].ravel()
        areas = np.bincount(flat)
        present = np.flatnonzero(areas)
        numbers = np.cumsum(areas > 0) - 1
        members = csc_array((np.ones(len(flat)), numbers[flat], np.arange(len(flat) + 1)))
        sums = members @ values.T
        counts = areas[present, np.newaxis] + np.zeros_like(sums)
        if missing is not None:
            counts -= members @ missing.T.astype(float)
        return present, np.array([counts, sums, members @ np.square(values, out=values).T])

    moments = np.zeros((3, count + 1, len(bands)))
    for present, part in over_slabs(raster, slab_moments):
        moments[:, present] += part
    return Sums(sizes, (centres + origin) * sizes[:, np.newaxis], moments[:, 1:])


def combine(parts: list[Sums], labels: NDArray[np.int32], offset: float) -> Statistics:
    sizes, positions, (counts, sums, squares) = (
        np.sum(part, axis=0) for part in zip(*parts, strict=True)
    )
    with np.errstate(invalid="ignore"):
        means = sums / counts
        spreads = np.sqrt(np.maximum(squares / counts - means**2, 0))
        centres = positions / sizes[:, np.newaxis]
    return Statistics(labels, sizes.astype(np.int64), centres, means + offset, spreads)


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


def as_table(statistics: Statistics, raster: Raster) -> "pd.DataFrame":
    import pandas as pd

    axes = "wzyx"[-len(raster.shape) :]
    # The prefix also keeps a spreadsheet from running a channel's name as a formula.
    means = [f"mean {name}" for name in channel_names(raster)]
    return pd.DataFrame(
        {
            "label": statistics.labels,
            "size": statistics.sizes,
            **dict(zip((f"centre {axis}" for axis in axes), statistics.centres.T, strict=True)),
            **dict(zip(means, statistics.means.T, strict=True)),
        }
    )


def write_csv(table: "pd.DataFrame", path: str | Path) -> None:
    """Quoted names stay whole where a spreadsheet splits at semicolons; the mark says UTF-8."""
    import csv

    table.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig")
