"""Small filters for (channels, *spatial) values. A plane is the last two axes."""

import math

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import checkpoint, fast_kernel, spread

CHUNK_PIXELS = 80_000


def blur(values: NDArray[f32], gains: NDArray[f32]) -> NDArray[f32]:
    """Blur by a binomial filter with a deviation of one pixel, and multiply by channel `gains`."""
    height, width = values.shape[-2:]
    rows = values.reshape(len(values), -1, width)
    blurred = np.empty_like(rows)

    def blur_rows(start: int, stop: int) -> None:
        _blur(rows, gains, height, start, stop, np.empty(width + 4, f32), blurred)

    spread(blur_rows, rows.shape[1], CHUNK_PIXELS // width)
    return blurred.reshape(values.shape)


def binned(
    values: NDArray[f32], valid: NDArray[np.bool_], steps: tuple[int, ...]
) -> tuple[NDArray[f32], NDArray[np.bool_]]:
    """The mean of the valid pixels in each whole block of `steps`, and the blocks that have one."""
    if math.prod(steps) == 1:
        return values, valid
    sums = np.array([_block_sums(channel, steps) for channel in values])
    counts = _block_sums(valid, steps)
    sums /= np.maximum(counts, 1)
    return sums, counts > 0


def _block_sums(array: np.ndarray, steps: tuple[int, ...]) -> NDArray[f32]:
    for axis, step in enumerate(steps):
        checkpoint()
        along = array.swapaxes(0, axis)
        stop = len(along) // step * step
        total = along[:stop:step].astype(f32)
        for offset in range(1, step):
            total += along[offset:stop:step]
        array = total.swapaxes(0, axis)
    return array


def padded_into_gaps(values: NDArray[f32], valid: NDArray[np.bool_], reach: int) -> NDArray[f32]:
    """Copy valid values up to `reach` pixels into the gaps, so that filters see no edge there."""
    if valid.all():
        return values
    height, width = valid.shape[-2:]
    flat, filled = values.reshape(len(values), -1).copy(), valid.flatten()
    for stride, length in ((1, width), (width, height)):
        for shift in (stride, -stride):
            checkpoint()
            before, after = filled[:-stride], filled[stride:]
            is_edge = before > after if shift > 0 else after > before
            sources = np.flatnonzero(is_edge) + max(-shift, 0)
            for _ in range(reach):
                sources = sources[sources // stride % length != (length - 1) * (shift > 0)]
                sources = sources[~filled[sources + shift]]
                flat[:, sources + shift] = flat[:, sources]
                sources += shift
                filled[sources] = True
    return flat.reshape(values.shape)


@fast_kernel
def _blur(
    rows: NDArray[f32],
    gains: NDArray[f32],
    height: int,
    start: int,
    stop: int,
    line: NDArray[f32],
    blurred: NDArray[f32],
) -> None:
    width = rows.shape[2]
    for channel in range(len(rows)):
        gain = gains[channel] / f32(256)
        for row in range(start, stop):
            top = row - row % height
            a, b = max(row - 2, top), max(row - 1, top)
            c, d = min(row + 1, top + height - 1), min(row + 2, top + height - 1)
            for x in range(width):
                near = rows[channel, b, x] + rows[channel, c, x]
                far = rows[channel, a, x] + rows[channel, d, x]
                line[x + 2] = f32(6) * rows[channel, row, x] + f32(4) * near + far
            line[0] = line[1] = line[2]
            line[width + 2] = line[width + 3] = line[width + 1]
            for x in range(width):
                near, far = line[x + 1] + line[x + 3], line[x] + line[x + 4]
                blurred[channel, row, x] = gain * (f32(6) * line[x + 2] + f32(4) * near + far)
