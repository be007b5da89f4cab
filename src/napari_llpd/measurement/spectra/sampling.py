"""Some pixels of every segment, the same ones however the image is tiled."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.pixels import nan_where_missing
from ...images.raster import Raster
from ...runtime import map_with_progress, spread
from ...superpixels.runs import find_runs
from ...tiling.scheduling import compute_tiles
from ..moments import whole_numbers
from .scale import read_physical

# Of each segment in each frame: as many pixels as fit in so many values in all, within these.
FEWEST_PIXELS, MOST_PIXELS, MOST_VALUES = 9, 1000, 2**24
PART_PIXELS = 2**18
# Multiples of this scatter evenly over the 64-bit integers.
_GOLDEN = np.int64(0x9E3779B97F4A7C15 - 2**64)

Sample = tuple[NDArray[Any], NDArray[Any]]


def sample_segments(frames: list[tuple[Any, Raster]]) -> Sample:
    """The sampled pixels' labels, ascending, and their rows of physical values, NaN if missing."""
    parts = map_with_progress(lambda frame: _of_frame(len(frames), *frame), frames, "Frame")
    if len(parts) == 1:
        return parts[0]
    labels, pixels = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(labels, kind="stable")
    return labels[order], pixels[order]


def _of_frame(n_frames: int, labels: Any, raster: Raster) -> Sample:
    if raster.mask is not None:
        labels = np.where(raster.mask, labels, 0)
    owners, positions = map(np.concatenate, zip(*_of_parts(labels), strict=True))
    dtype = np.result_type(raster.data.dtype.newbyteorder("="), np.float32)
    if not len(owners):
        return owners, np.zeros((0, raster.n_channels), dtype)
    count = MOST_VALUES // (n_frames * raster.n_channels * len(np.unique(owners)))
    owners, positions = _thinned(owners, positions, min(max(count, FEWEST_PIXELS), MOST_PIXELS))
    bands = np.arange(raster.n_channels)
    values, missing = read_physical(_pixels_at(raster, positions), bands, dtype)
    return owners, nan_where_missing(values, missing).T


def _of_parts(labels: Any) -> list[Sample]:
    if isinstance(labels, np.ndarray):

        def of_rows(start: int, stop: int) -> Sample:
            return _of_block(labels[start:stop], (start, *[0] * (labels.ndim - 1)), labels.shape)

        return spread(of_rows, len(labels), PART_PIXELS * len(labels) // labels.size)
    from dask import delayed

    origins = itertools.product(*(np.cumsum((0, *sides[:-1])) for sides in labels.chunks))
    blocks = zip(labels.to_delayed().ravel(), origins, strict=True)
    tasks = [delayed(_of_block)(block, origin, labels.shape) for block, origin in blocks]
    return compute_tiles(tasks, "Sampling the segments")


def _of_block(labels: NDArray[Any], origin: tuple[int, ...], shape: tuple[int, ...]) -> Sample:
    """The pixels that can be among their label's lowest lots, with their flat positions."""
    runs = find_runs(labels := whole_numbers(labels))
    owners, lengths = np.unique(runs.labels, return_inverse=True)[1], np.diff(runs.bounds)
    limits = (runs.labels != 0) * 2 * MOST_PIXELS / np.bincount(owners, lengths)[owners]
    strides = np.cumprod((1, *shape[:0:-1]))[::-1]
    sides = np.indices(labels.shape, sparse=True)
    positions = (sum(map(np.multiply, sides, strides)) + strides @ origin).ravel()
    likely = np.flatnonzero(_lots(positions) < limits.repeat(lengths))
    found = labels.ravel()[likely].astype(np.int64), positions[likely]
    return found if labels.shape == shape else _thinned(*found, MOST_PIXELS)


def _lots(positions: NDArray[np.intp]) -> NDArray[np.float64]:
    """From 0 to 1."""
    return positions * _GOLDEN / 2.0**64 + 0.5


def _thinned(labels: NDArray[np.int64], positions: NDArray[np.intp], count: int) -> Sample:
    """Of each label in turn, the `count` pixels whose positions draw the lowest lots."""
    values, sizes = np.unique(labels, return_counts=True)
    order = np.argsort(2 * np.searchsorted(values, labels) + _lots(positions))
    kept = order[np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes) < count]
    return labels[kept], positions[kept]


def _pixels_at(raster: Raster, positions: NDArray[np.intp]) -> Raster:
    raster = replace(raster, mask=None)
    if not raster.is_lazy:
        return raster.pixels_at(positions)
    from dask import delayed

    chosen = delayed(np.transpose)(
        raster.data.vindex[:, *np.unravel_index(positions, raster.shape)]
    )
    return replace(raster, data=compute_tiles([chosen], "Reading spectra")[0])
