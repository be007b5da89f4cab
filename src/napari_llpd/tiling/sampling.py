"""A sample from all of an image's tiles, on which what they share is fitted."""

from dataclasses import replace
from typing import Any

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from ..images.artefacts import without_faulty_lines, without_fills
from ..images.pixels import pixels_with_data
from ..images.probes import occupied_share
from ..images.raster import Raster
from .patches import (
    Side,
    find_extremes,
    flat_bands,
    patches_at,
    sample_patches,
    stack_samples,
    varying_patches,
)
from .scheduling import compute_tiles
from .windows import PATCH, delayed_window, tile_grid

# A sample with less data than this is drawn again, from the tiles that have some.
SPARSE_SHARE = 0.1


def sample_tiles(raster: Raster, tile_size: int, seed: int) -> tuple[Raster, Raster]:
    """The image without its fills and faulty lines, and a stack of patches from all over it.

    The patches hold the image's extremes, and some signal of every band that has any.
    """
    raster = without_faulty_lines(raster)
    sample = _sample(raster, tile_size, seed)
    if fills := without_fills(sample).fills:
        raster = replace(raster, fills=fills)
        sample = _sample(raster, tile_size, seed)
    return raster, sample


def _sample(raster: Raster, tile_size: int, seed: int) -> Raster:
    tiles = tile_grid(raster, tile_size, 1).ravel()
    windows = [delayed_window(raster, tile.padded) for tile in tiles]
    if len(windows) == 1:
        return compute_tiles(windows, "Reading the image")[0]
    shapes = np.array([[at.stop - at.start for at in tile.padded] for tile in tiles])
    side = tuple(np.minimum(shapes.min(axis=0)[-2:], PATCH).tolist())
    sample = _draw(windows, shapes.prod(axis=1), seed, side, search=False)
    if occupied_share(sample) < SPARSE_SHARE:
        tasks = [delayed(_count_data)(window) for window in windows]
        if (counts := np.array(compute_tiles(tasks, "Looking for data"))).any():
            sample = _draw(windows, counts, seed, side, search=True)
    if len(bands := flat_bands(sample)):
        # The sample can miss a sparse channel's signal, and the band would be left out.
        tasks = [delayed(varying_patches)(window, bands, side) for window in windows]
        sample = stack_samples([sample, *compute_tiles(tasks, "Checking flat bands")])
    return sample


def _draw(windows: list[Any], weights: NDArray[Any], seed: int, side: Side, search: bool) -> Raster:
    """Patches from each window in proportion to its weight, and those around the extremes."""
    shares, read = weights / weights.sum(), np.flatnonzero(weights).tolist()
    tasks = [delayed(_patches)(windows[i], shares[i], (seed, i), side, search) for i in read]
    samples, reaches, positions = zip(*compute_tiles(tasks, "Reading the image"), strict=True)
    # The range must not depend on whether the sample meets a rare object.
    best = np.argmax(reaches, axis=0)
    tasks = [
        delayed(patches_at)(windows[read[at]], positions[at][best == at], side)
        for at in np.unique(best)
    ]
    return stack_samples([*samples, *compute_tiles(tasks, "Reading the extremes")])


def _patches(window: Raster, share: float, seed: Any, side: Side, search: bool) -> tuple[Any, ...]:
    return sample_patches(window, share, seed, side, search), *find_extremes(window)


def _count_data(window: Raster) -> int:
    return len(pixels_with_data(window))
