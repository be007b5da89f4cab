"""An image as a grid of Dask tasks."""

from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from ..images.raster import Raster
from .windows import delayed_window, tile_grid


class Tiles:
    """`grid` holds the `Tile`s, and `windows` a task that reads each one with its padding."""

    def __init__(self, raster: Raster, tile_size: int, region_size: int, reach: int = 0) -> None:
        self.raster, self.grid = raster, tile_grid(raster, tile_size, region_size, reach)
        self.windows = [delayed_window(raster, tile.padded) for tile in self.grid.flat]

    def assembled(self, tasks: list[Any], dtype: DTypeLike, n_values: int | None) -> da.Array:
        leading = () if n_values is None else (n_values,)
        blocks = np.empty(self.grid.shape, object)
        for (place, tile), task in zip(np.ndenumerate(self.grid), tasks, strict=True):
            blocks[place] = da.from_delayed(task, leading + tile.shape, dtype)
        return da.block(blocks.tolist())
