"""An image as a grid of Dask tasks, and a sample on which what they share is fitted."""

from dataclasses import replace
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed
from numpy.typing import DTypeLike, NDArray

from ..images.artefacts import without_faulty_lines, without_fills
from ..images.pixels import pixels_with_data
from ..images.probes import occupied_share
from ..images.raster import Raster
from ..runtime import checkpoint
from .patches import (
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


class Tiles:
    """`grid` holds the `Tile`s, and `windows` a task that reads each one with its padding."""

    def __init__(self, raster: Raster, tile_size: int, region_size: int, reach: int = 0) -> None:
        self.raster, self.grid = raster, tile_grid(raster, tile_size, region_size, reach)
        self.windows = []
        for tile in self.grid.flat:
            checkpoint()
            self.windows.append(delayed_window(raster, tile.padded))

    def assembled(self, tasks: list[Any], dtype: DTypeLike, n_values: int | None) -> da.Array:
        leading = () if n_values is None else (n_values,)
        blocks = np.empty(self.grid.shape, object)
        for (place, tile), task in zip(np.ndenumerate(self.grid), tasks, strict=True):
            blocks[place] = da.from_delayed(task, leading + tile.shape, dtype)
        return da.block(blocks.tolist())

    def sample(self, seed: int) -> Raster:
        """Patches from all tiles, stacked, with every band's signal and the extremes in them."""
        if self.grid.size == 1:
            return compute_tiles(self.windows, "Reading the image")[0]
        shapes = [tile.shape for tile in self.grid.flat]
        read = [[part.stop - part.start for part in tile.padded] for tile in self.grid.flat]
        side = tuple(np.minimum(np.min(read, axis=0)[-2:], PATCH).tolist())

        def draw(weights: NDArray[Any], search: bool) -> Raster:
            shares = weights / weights.sum()
            tasks = [
                delayed(_patches)(self.windows[i], shares[i], (seed, i), side, search)
                for i in np.flatnonzero(weights).tolist()
            ]
            samples, extremes = zip(*compute_tiles(tasks, "Reading the image"), strict=True)
            # The range must not depend on whether the sample meets a rare object.
            reaches, positions = map(np.array, zip(*extremes, strict=True))
            best, read_tiles = reaches.argmax(axis=0), np.flatnonzero(weights)
            tasks = [
                delayed(patches_at)(self.windows[read_tiles[at]], positions[at, best == at], side)
                for at in np.unique(best)
            ]
            return stack_samples([*samples, *compute_tiles(tasks, "Reading the extremes")])

        sample = draw(np.prod(shapes, axis=1), search=False)
        if occupied_share(sample) < SPARSE_SHARE:
            tasks = [delayed(_count_data)(window) for window in self.windows]
            counts = np.array(compute_tiles(tasks, "Looking for data"))
            sample = draw(counts, search=True) if counts.any() else sample
        if len(bands := flat_bands(sample)):
            # The sample can miss a sparse channel's signal, and the band would be left out.
            tasks = [delayed(varying_patches)(window, bands, side) for window in self.windows]
            sample = stack_samples([sample, *compute_tiles(tasks, "Checking flat bands")])
        return sample


def _patches(
    window: Raster, share: float, seed: Any, side: Any, search: bool
) -> tuple[Raster, Any]:
    return sample_patches(window, share, seed, side, search), find_extremes(window)


def _count_data(window: Raster) -> int:
    return len(pixels_with_data(window))


def screened_sample(
    raster: Raster, tile_size: int, region_size: int, seed: int
) -> tuple[Tiles, Raster]:
    """The tiles of an image without its fills and faulty lines, and their sample."""
    tiles = Tiles(without_faulty_lines(raster), tile_size, region_size)
    sample = tiles.sample(seed)
    if fills := without_fills(sample).fills:
        tiles = Tiles(replace(tiles.raster, fills=fills), tile_size, region_size)
        sample = tiles.sample(seed)
    return tiles, sample
