"""Measures of shape within each plane: what is left of small things, and how ridges bend."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.filters import blur
from ..features.pyramid import halved
from ..features.texture import level_steps
from ..runtime import fast_kernel

N_LEVELS, N_BENDS = 4, 2


def fill_shapes(brightness: NDArray[f32], aspect: tuple[float, ...], maps: NDArray[f32]) -> None:
    """The openings and closings, then the Hessian's eigenvalues, on the texture bank's cells."""
    steps = level_steps(aspect, 1)
    factors = tuple(a // b for a, b in zip(level_steps(aspect, 2), steps, strict=True))
    plain = halved(brightness[np.newaxis], steps)
    levels = _opened_and_closed(plain.reshape(-1, plain.shape[-1]), plain.shape[-2])
    maps[:N_LEVELS] = halved(levels.reshape(-1, *plain.shape[1:]), factors)
    smooth = blur(halved(plain, factors), np.ones(1, f32))[0]
    smooth = np.pad(smooth, [(0, 0)] * (smooth.ndim - 2) + [(1, 1)] * 2, "edge")
    twice = 2 * smooth[..., 1:-1, 1:-1]
    yy = smooth[..., 2:, 1:-1] + smooth[..., :-2, 1:-1] - twice
    xx = smooth[..., 1:-1, 2:] + smooth[..., 1:-1, :-2] - twice
    across = smooth[..., 2:] - smooth[..., :-2]
    gap = np.sqrt(np.square(yy - xx) + np.square(across[..., 2:, :] - across[..., :-2, :]) / 4)
    maps[N_LEVELS], maps[N_LEVELS + 1] = yy + xx + gap, yy + xx - gap


@fast_kernel
def _opened_and_closed(rows: NDArray[f32], height: int) -> NDArray[f32]:
    """The openings and then the closings by squares of 3 and 11, ten times as fast as SciPy's."""
    levels = np.empty((N_LEVELS, *rows.shape), f32)
    # These add up to 5 on each side, and leave no sample out.
    reaches = np.array([1, 2, 2])
    for first in range(0, N_LEVELS, 2):
        sign, small, large = f32(first - 1), levels[first], levels[first + 1]
        _widen(rows, height, reaches[0], sign, large)
        _widen(large, height, reaches[0], -sign, small)
        for step in range(1, 6):
            _widen(large, height, reaches[step % 3], sign if step < 3 else -sign, large)
    return levels


@fast_kernel
def _widen(rows: NDArray[f32], height: int, reach: int, sign: f32, result: NDArray[f32]) -> None:
    """The maximum of nine samples that lie `reach` apart, or their minimum if `sign` is -1.

    `result` may be `rows`: each row is read, and kept, before it is overwritten.
    """
    width, n_kept = rows.shape[1], 2 * reach + 1
    kept, line = np.empty((n_kept, width), f32), np.empty(width + 2 * reach, f32)
    centre, right = line[reach:], line[2 * reach :]
    for top in range(0, len(rows), height):
        for ahead in range(height + reach):
            if ahead < height:
                source, filtered = rows[top + ahead], kept[ahead % n_kept]
                for x in range(width):
                    centre[x] = sign * source[x]
                for x in range(reach):
                    line[x], centre[width + x] = centre[0], centre[width - 1]
                for x in range(width):
                    filtered[x] = max(max(line[x], centre[x]), right[x])
            y = ahead - reach
            if y >= 0:
                up, down = kept[max(y - reach, 0) % n_kept], kept[min(ahead, height - 1) % n_kept]
                middle, out = kept[y % n_kept], result[top + y]
                for x in range(width):
                    out[x] = sign * max(max(up[x], middle[x]), down[x])
