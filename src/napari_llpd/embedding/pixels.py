"""Carrying values from superpixels back to pixels, a chunk of pixels at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..features.values import Features
from ..runtime import kernel, spread
from ..superpixels.runs import find_runs
from .kmeans import nearest_centres

CHUNK_PIXELS = 16_384


def within(
    positions: NDArray[np.intp], origin: tuple[int, ...], shape: tuple[int, ...]
) -> NDArray[np.bool_]:
    """Which rows of `positions` lie in the box of this origin and shape."""
    local = positions - origin
    return np.asarray(((local >= 0) & (local < shape)).all(axis=1))


class Block(NamedTuple):
    """An image or one tile of it. `superpixels` are numbered as in the whole image."""

    features: Features
    superpixels: NDArray[np.int32]
    origin: tuple[int, ...]

    def locate(self, positions: NDArray[np.intp]) -> tuple[NDArray[np.bool_], tuple[Any, ...]]:
        """Which rows of `positions` in the whole image lie in this block, and their index in it."""
        inside = within(positions, self.origin, self.superpixels.shape)
        return inside, tuple((positions[inside] - self.origin).T)


class Pixels(NamedTuple):
    """Some pixels of a block, grouped by superpixel.

    `index` is flat within the block, `owners` count superpixels from 0, and `positions` are rows
    of coordinates in the whole image.
    """

    block: Block
    index: NDArray[np.intp]  # type: ignore[assignment]
    owners: NDArray[np.int32]
    positions: NDArray[np.float64]

    @property
    def features(self) -> NDArray[np.float32]:
        """Rows of features."""
        values = self.block.features.values
        return values.reshape(len(values), -1)[:, self.index].T


# A way back gives (values, pixels) as float32.
WayBack = Callable[[Pixels], NDArray[np.float32]]


def look_up(table: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[Any]:
    """Give each pixel the last-axis entry of `table` for its label; label 0 gets 0."""
    padded = np.concatenate([np.zeros_like(table[..., :1]), table], axis=-1)
    flat = labels.ravel()
    painted = np.empty((*table.shape[:-1], len(flat)), table.dtype)

    def paint(start: int, stop: int) -> None:
        painted[..., start:stop] = padded.take(flat[start:stop], axis=-1, mode="clip")

    spread(paint, len(flat), 4 * CHUNK_PIXELS)
    return painted.reshape(*table.shape[:-1], *labels.shape)


class SuperpixelPainter:
    """Gives each pixel of a block its superpixel's entry along the last axis of `table`."""

    def __init__(self, table: NDArray[Any]) -> None:
        self.table = table

    def __call__(self, block: Block) -> NDArray[Any]:
        return self.paint(block.superpixels)

    def paint(self, superpixels: NDArray[np.int32]) -> NDArray[Any]:
        """The same without the block's features, which a tile would have to read."""
        return look_up(self.table, superpixels)


def over_pixels(
    block: Block, task: Callable[[Pixels], None], wanted: NDArray[np.bool_] | None = None
) -> None:
    """Run `task` on the pixels of every superpixel, or of the `wanted` ones, on all cores."""
    runs = find_runs(block.superpixels)
    chosen = np.flatnonzero(runs.labels if wanted is None else np.r_[False, wanted][runs.labels])
    chosen = chosen[np.argsort(runs.labels[chosen], kind="stable")]
    starts, owners = runs.bounds[chosen], runs.labels[chosen] - 1
    lengths = runs.bounds[chosen + 1] - starts
    shape, origin = np.array(runs.shape), np.array(block.origin)

    def on_runs(start: int, stop: int) -> None:
        part = slice(start, stop)
        count = lengths[part].sum()
        index, positions = np.empty(count, np.intp), np.empty((count, len(shape)))
        _list_pixels(starts[part], lengths[part], shape, origin, index, positions)
        task(Pixels(block, index, np.repeat(owners[part], lengths[part]), positions))

    spread(on_runs, len(chosen), CHUNK_PIXELS * len(chosen) // max(lengths.sum(), 1))


def values_at_pixels(way: WayBack, n_values: int, block: Block) -> NDArray[np.float32]:
    """A way back's values as (values, *spatial); 0 where a pixel is left out."""
    values = np.zeros((n_values, block.superpixels.size), np.float32)

    def store(pixels: Pixels) -> None:
        values[:, pixels.index] = way(pixels)

    over_pixels(block, store)
    return values.reshape(n_values, *block.superpixels.shape)


def labels_at_pixels(
    way: WayBack,
    centres: NDArray[np.float32],
    segments: NDArray[np.int32],
    doubtful: NDArray[np.bool_] | None,
    block: Block,
) -> NDArray[np.int32]:
    """Label pixels by their nearest centre; the first centre has label 1.

    Superpixels that are not `doubtful` are known to lie wholly in their own `segments`.
    """
    labels = look_up(segments, block.superpixels)
    flat = labels.ravel()

    def store(pixels: Pixels) -> None:
        flat[pixels.index] = nearest_centres(way(pixels), centres)[0] + 1

    over_pixels(block, store, doubtful)
    return labels


@kernel
def _list_pixels(
    starts: NDArray[np.intp],
    lengths: NDArray[np.intp],
    shape: NDArray[np.intp],
    origin: NDArray[np.intp],
    index: NDArray[np.intp],
    positions: NDArray[np.float64],
) -> None:
    first = 0
    last_axis = len(shape) - 1
    for run in range(len(starts)):
        rest = starts[run]
        for axis in range(last_axis, -1, -1):
            position = rest % shape[axis] + origin[axis]
            rest //= shape[axis]
            for step in range(lengths[run]):
                positions[first + step, axis] = position + step * (axis == last_axis)
                index[first + step] = starts[run] + step
        first += lengths[run]
