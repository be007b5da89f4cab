"""The automatic size of superpixels."""

import math
from typing import NamedTuple

from ..images.raster import Raster, cell_shape


class Sizing(NamedTuple):
    """A method aims at `aim` superpixels of a side from `smallest` to `largest`.

    It leaves that range only to keep their number from `fewest` to `most`.
    """

    aim: int = 1
    smallest: int = 1
    largest: float = math.inf
    fewest: int = 0
    most: float = 100_000

    def region_size(self, raster: Raster, share: float = 1) -> int:
        """The side for an image of which `share` has data. `most` counts the rest too."""
        size = self.smallest
        while size < self.largest and count_cells(raster, size) > self.aim / share:
            size += 1 + size // 32
        while size > 1 and count_cells(raster, size - 1) <= self.fewest / share:
            size -= 1
        while count_cells(raster, size) > self.most:
            size += 1 + size // 32
        return size


def count_cells(raster: Raster, region_size: int) -> float:
    """About how many superpixels the whole image would have."""
    return raster.n_pixels / math.prod(cell_shape(raster.shape, raster.aspect, region_size))
