"""What the image does across the borders between superpixels."""

import math

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import fast_kernel, spread
from .pairs import sum_pairs

CHUNK_PIXELS = 80_000


def measure_borders(
    labels: NDArray[np.int32],
    pairs: NDArray[np.int32],
    values: NDArray[f32],
    level: NDArray[f32],
    gains: NDArray[f32] | None = None,
    depth: int = 1,
) -> NDArray[f32]:
    """For each pair: its pixel faces, and the totals of the step across them and of a flat `level`.

    The step is that of `values` times `gains`, between the means of `depth` pixels, 1 or 2, on
    each side.
    """
    flat = values.reshape(len(values), -1)
    gains = np.ones(len(flat), f32) if gains is None else gains
    rows_by_label = np.arange(-1, max(labels.max(), pairs.max(initial=0) + 1), dtype=np.int32)

    def across(axis: int) -> NDArray[f32]:
        differs, along = np.zeros(labels.shape, bool), labels.swapaxes(0, axis)
        np.not_equal(along[:-1], along[1:], out=differs.swapaxes(0, axis)[:-1])
        pixels = np.flatnonzero(differs)
        # The pairs go first, with nothing, so that the totals come out in their order.
        start, n_rows = len(pairs), len(pairs) + len(pixels)
        sides, sums = np.empty((n_rows, 2), np.int32), np.zeros((n_rows, 3), f32)
        sides[:start] = pairs + 1
        _measure_faces(
            pixels, math.prod(labels.shape[axis + 1 :]), labels.shape[axis], depth > 1,
            labels.ravel(), flat, gains, level, sides[start:], sums[start:],
        )  # fmt: skip
        sum_pairs(sides, sums, rows_by_label, np.zeros(n_rows, np.int32))
        return sums[:start]

    chunk = CHUNK_PIXELS // labels.size
    parts = spread(lambda start, stop: list(map(across, range(start, stop))), labels.ndim, chunk)
    return np.sum([sums for part in parts for sums in part], axis=0)


@fast_kernel
def _measure_faces(
    pixels: NDArray[np.intp],
    stride: int,
    length: int,
    is_deep: bool,
    labels: NDArray[np.int32],
    values: NDArray[f32],
    gains: NDArray[f32],
    level: NDArray[f32],
    sides: NDArray[np.int32],
    sums: NDArray[f32],
) -> None:
    for face in range(len(pixels)):
        pixel = pixels[face]
        before = here = np.uintp(pixel)
        after = there = np.uintp(pixel + stride)
        if is_deep:
            place = pixel // stride % length
            if place > 0 and labels[pixel - stride]:
                before = np.uintp(pixel - stride)
            if place + 2 < length and labels[pixel + 2 * stride]:
                after = np.uintp(pixel + 2 * stride)
        square = f32(0)
        for channel in range(len(values)):
            gap = values[channel, here] - values[channel, there]
            gap = gains[channel] * (gap + (values[channel, before] - values[channel, after]))
            square += gap * gap
        sides[face, 0], sides[face, 1] = labels[here], labels[there]
        sums[face, 0], sums[face, 1] = 1, f32(0.5) * np.sqrt(square)
        sums[face, 2] = f32(0.5) * (level[here] + level[there])
