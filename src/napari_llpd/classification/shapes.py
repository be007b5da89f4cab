"""Measures of shape within each plane: what is left of small things, and how ridges bend."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.filters import blur
from ..features.pyramid import halved
from ..features.texture import level_steps
from ..runtime import fast_kernel

# Openings and closings use squares of 3 and 11 samples, two pixels apart. Each reach is what one
# step adds to the square on each side.
REACHES = ((1,), (1, 2, 2))
N_LEVELS, N_BENDS = 2 * len(REACHES), 2


def fill_shapes(brightness: NDArray[f32], aspect: tuple[float, ...], maps: NDArray[f32]) -> None:
    """The openings and closings, then the Hessian's eigenvalues, on the texture bank's cells."""
    steps = level_steps(aspect, 1)
    factors = tuple(a // b for a, b in zip(level_steps(aspect, 2), steps, strict=True))
    plain = halved(brightness[np.newaxis], steps)[0]
    levels = [
        _extreme(_extreme(plain, sign, reaches), -sign, reaches)
        for sign in (-1, 1)
        for reaches in REACHES
    ]
    cells = [halved(level[np.newaxis], factors) for level in (*levels, plain)]
    smooth = blur(cells.pop(), np.ones(1, f32))[0]
    smooth = np.pad(smooth, [(0, 0)] * (smooth.ndim - 2) + [(1, 1)] * 2, "edge")
    twice = 2 * smooth[..., 1:-1, 1:-1]
    yy = smooth[..., 2:, 1:-1] + smooth[..., :-2, 1:-1] - twice
    xx = smooth[..., 1:-1, 2:] + smooth[..., 1:-1, :-2] - twice
    across = smooth[..., 2:] - smooth[..., :-2]
    gap = np.sqrt(np.square(yy - xx) + np.square(across[..., 2:, :] - across[..., :-2, :]) / 4)
    np.concatenate([*cells, [yy + xx + gap, yy + xx - gap]], out=maps)


def _extreme(image: NDArray[f32], sign: int, reaches: tuple[int, ...]) -> NDArray[f32]:
    """A maximum filter, or a minimum one if `sign` is -1, ten times as fast as SciPy's."""
    rows = image.reshape(-1, image.shape[-1])
    for reach in reaches:
        rows = _widen(rows, image.shape[-2], reach, f32(sign))
    return rows.reshape(image.shape)


@fast_kernel
def _widen(rows: NDArray[f32], height: int, reach: int, sign: f32) -> NDArray[f32]:
    """The extreme of nine samples that lie `reach` apart."""
    width = rows.shape[1]
    result, line = np.empty_like(rows), np.empty(width + 2 * reach, f32)
    centre, right = line[reach:], line[2 * reach :]
    for row in range(len(rows)):
        top = row - row % height
        up, down = rows[max(row - reach, top)], rows[min(row + reach, top + height - 1)]
        for x in range(width):
            centre[x] = max(max(sign * up[x], sign * rows[row, x]), sign * down[x])
        for x in range(reach):
            line[x], centre[width + x] = centre[0], centre[width - 1]
        for x in range(width):
            result[row, x] = sign * max(max(line[x], centre[x]), right[x])
    return result
