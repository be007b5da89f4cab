"""Carrying values from superpixels back to pixels, a chunk of pixels at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel, spread
from ..superpixels.runs import find_runs
from ..tiling.blocks import Block, look_up
from .kmeans import nearest_centres

CHUNK_PIXELS = 16_384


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


# Carries values from superpixels to pixels, as float32 (values, pixels).
Upsampler = Callable[[Pixels], NDArray[np.float32]]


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


def values_at_pixels(upsample: Upsampler, n_values: int, block: Block) -> NDArray[np.float32]:
    """An upsampler's values as (values, *spatial); 0 where a pixel is left out."""
    values = np.zeros((n_values, block.superpixels.size), np.float32)

    def store(pixels: Pixels) -> None:
        values[:, pixels.index] = upsample(pixels)

    over_pixels(block, store)
    return values.reshape(n_values, *block.superpixels.shape)


def labels_at_pixels(
    upsample: Upsampler,
    centres: NDArray[np.float32],
    segments: NDArray[np.int32],
    doubtful: NDArray[np.bool_],
    block: Block,
) -> NDArray[np.int32]:
    """Label pixels by their nearest centre; the first centre has label 1.

    Superpixels that are not `doubtful` are known to lie wholly in their own `segments`.
    """
    labels = look_up(segments, block.superpixels)
    flat = labels.ravel()

    def store(pixels: Pixels) -> None:
        flat[pixels.index] = nearest_centres(upsample(pixels), centres)[0] + 1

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
