"""Some pixels of every segment, the same ones however the image is tiled."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.raster import Raster
from ...runtime import map_with_progress, spread
from ...tiling.scheduling import compute_tiles
from ..moments import whole_numbers
from .scale import read_physical

# Of each segment in each frame: as many pixels as fit in so many values in all, within these.
FEWEST_PIXELS, MOST_PIXELS, MOST_VALUES = 9, 1000, 2**24
PART_PIXELS = 2**20
# Multiples of this scatter evenly over the unsigned integers.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

Sample = tuple[NDArray[Any], NDArray[Any]]


def sample_segments(frames: list[tuple[Any, Raster]]) -> Sample:
    """Each sampled pixel's label, and its row of physical values, NaN where they are missing."""
    parts = map_with_progress(lambda frame: _of_frame(len(frames), *frame), frames, "Frame")
    if len(parts) == 1:
        return parts[0]
    labels, pixels = map(np.concatenate, zip(*parts, strict=True))
    return labels, pixels


def _of_frame(n_frames: int, labels: Any, raster: Raster) -> Sample:
    if raster.mask is not None:
        labels = np.where(raster.mask, labels, 0)
    owners, positions = map(np.concatenate, zip(*_of_parts(labels), strict=True))
    if not len(owners):
        return owners, np.zeros((0, raster.n_channels))
    count = MOST_VALUES // (n_frames * raster.n_channels * len(np.unique(owners)))
    owners, positions = _thinned(owners, positions, min(max(count, FEWEST_PIXELS), MOST_PIXELS))
    values, missing = read_physical(_pixels_at(raster, positions), np.arange(raster.n_channels))
    return owners, (values if missing is None else np.where(missing, np.nan, values)).T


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
    labels = whole_numbers(labels)
    index = np.nonzero(labels)
    moved = tuple(along + start for along, start in zip(index, origin, strict=True))
    return _thinned(labels[index].astype(np.int64), np.ravel_multi_index(moved, shape), MOST_PIXELS)


def _thinned(labels: NDArray[np.int64], positions: NDArray[np.intp], count: int) -> Sample:
    """Of each label, the `count` pixels whose positions draw the lowest lots."""
    import pandas as pd

    owners = pd.factorize(labels)[0]
    lots = positions.astype(np.uint64) * _GOLDEN / 2**64
    # Only these can be among the lowest, which saves sorting the rest.
    likely = np.flatnonzero(lots * np.bincount(owners)[owners] < 2 * MOST_PIXELS)
    order = likely[np.lexsort((lots[likely], owners[likely]))]
    places = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    kept = order[places < count]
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
