"""The exact Euclidean distance from each pixel of a mask to the background."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...runtime import kernel, spread

CHUNK_PIXELS = 2**18


def depths(mask: NDArray[np.bool_], aspect: tuple[float, ...]) -> NDArray[f32]:
    """As `scipy.ndimage.distance_transform_edt`, but with no work for the background.

    The image's border is no edge, since objects go on beyond it. The mask must have a background.
    """
    squares = np.where(mask, f32(np.inf), f32(0))
    for axis, step in enumerate(aspect):
        lines = squares.reshape(np.prod(mask.shape[:axis], dtype=int), mask.shape[axis], -1)
        _along_axis(lines, step, is_first=axis == 0)
    return np.sqrt(squares, out=squares)


def _along_axis(lines: NDArray[f32], step: float, is_first: bool) -> None:
    n_before, length, n_after = lines.shape

    def sweep(start: int, stop: int) -> None:
        _sweep(lines[0], f32(step), start, stop)

    def envelopes(start: int, stop: int) -> None:
        _envelopes(lines, step, start, stop, np.empty((3, length + 1)))

    chunk = max(CHUNK_PIXELS // length, 512)
    spread(sweep if is_first else envelopes, n_before * n_after, chunk)


@kernel
def _sweep(rows: NDArray[f32], step: f32, start: int, stop: int) -> None:
    """Turn 0 and infinity into squared distances along some columns."""
    columns = range(np.uintp(start), np.uintp(stop))
    for row in range(1, len(rows)):
        for x in columns:
            rows[row, x] = min(rows[row, x], rows[row - 1, x] + step)
    for row in range(len(rows) - 1, 0, -1):
        for x in columns:
            rows[row - 1, x] = min(rows[row - 1, x], rows[row, x] + step)
            rows[row, x] *= rows[row, x]
    for x in columns:
        rows[0, x] *= rows[0, x]


@kernel
def _envelopes(
    lines: NDArray[f32], step: float, start: int, stop: int, parabolas: NDArray[np.float64]
) -> None:
    """Felzenszwalb and Huttenlocher's lower envelope, within each stretch between two zeros."""
    length = lines.shape[1]
    apexes, heights, begins = parabolas[0], parabolas[1], parabolas[2]
    for index in range(start, stop):
        line = lines[index // lines.shape[2], :, index % lines.shape[2]]
        first = 0
        while first < length:
            if line[first] == 0:
                first += 1
                continue
            last, top = max(first - 1, 0), -1
            while last < length:
                at, height = last * step, line[last]
                if height < np.inf:
                    begin = -np.inf
                    while top >= 0:
                        rise = (height - heights[top]) / (at - apexes[top])
                        begin = (rise + at + apexes[top]) / 2
                        if begin > begins[top]:
                            break
                        top -= 1
                    top += 1
                    apexes[top], heights[top], begins[top] = at, height, begin
                if height == 0 and last > first:
                    break
                last += 1
            if top >= 0:
                for x in range(last - 1, first - 1, -1):
                    while begins[top] > x * step:
                        top -= 1
                    line[x] = heights[top] + (x * step - apexes[top]) ** 2
            first = last
