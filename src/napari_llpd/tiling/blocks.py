"""The pixels that one task works on, and giving them values by their labels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..features.values import Features
from ..images.raster import Window
from ..runtime import spread

CHUNK_PIXELS = 65_536


def within(
    positions: NDArray[np.intp], origin: tuple[int, ...], shape: tuple[int, ...]
) -> NDArray[np.bool_]:
    """Which rows of `positions` lie in the box of this origin and shape."""
    local = positions - origin
    return np.asarray(((local >= 0) & (local < shape)).all(axis=1))


class Block(NamedTuple):
    """An image or one tile of it. `superpixels` are numbered as in the whole image.

    `padded` is what was read, with the margin around the tile, and `inner` the tile within that.
    """

    features: Features
    superpixels: NDArray[np.int32]
    padded: Features
    inner: Window

    @property
    def origin(self) -> tuple[int, ...]:
        return self.features.origin

    def locate(self, positions: NDArray[np.intp]) -> tuple[NDArray[np.bool_], tuple[Any, ...]]:
        """Which rows of `positions` in the whole image lie in this block, and their index in it."""
        inside = within(positions, self.origin, self.superpixels.shape)
        return inside, tuple((positions[inside] - self.origin).T)


# Gives a block's pixels their labels. It is sent to other processes, so it must pickle, and hold
# only arrays the size of the superpixel graph.
Labeller = Callable[[Block], NDArray[np.int32]]


def look_up(table: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[Any]:
    """Give each pixel the last-axis entry of `table` for its label; label 0 gets 0."""
    padded = np.concatenate([np.zeros_like(table[..., :1]), table], axis=-1)
    flat = labels.ravel()
    found = np.empty((*table.shape[:-1], len(flat)), table.dtype)

    def fill(start: int, stop: int) -> None:
        found[..., start:stop] = padded.take(flat[start:stop], axis=-1, mode="clip")

    spread(fill, len(flat), CHUNK_PIXELS)
    return found.reshape(*table.shape[:-1], *labels.shape)


class Lookup:
    """Gives each pixel of a block its superpixel's entry along the last axis of `table`."""

    def __init__(self, table: NDArray[Any]) -> None:
        self.table = table

    def __call__(self, block: Block) -> NDArray[Any]:
        return self.at(block.superpixels)

    def at(self, superpixels: NDArray[np.int32]) -> NDArray[Any]:
        """The same without the block's features, which a tile would have to read."""
        return look_up(self.table, superpixels)
