"""Measures of shape within each plane: what is left of small things, and how ridges bend."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.filters import blur
from ..features.pyramid import halved
from ..features.texture import level_steps

# Openings and closings use squares of 3 and 11 samples, two pixels apart. Each reach is what one
# step adds to the square on each side.
REACHES = ((1,), (1, 2, 2))
N_LEVELS, N_BENDS = 2 * len(REACHES), 2


def shape_bank(brightness: NDArray[f32], aspect: tuple[float, ...]) -> NDArray[f32]:
    """The openings and closings, then the Hessian's eigenvalues, on the texture bank's cells."""
    steps = level_steps(aspect, 1)
    factors = tuple(a // b for a, b in zip(level_steps(aspect, 2), steps, strict=True))
    plain = halved(brightness[np.newaxis], steps)[0]
    levels = [
        _extreme(_extreme(plain, first, reaches), second, reaches)
        for first, second in ((np.minimum, np.maximum), (np.maximum, np.minimum))
        for reaches in REACHES
    ]
    cells = halved(np.stack([*levels, plain]), factors)
    smooth = blur(cells[-1:], np.ones(1, f32))[0]
    smooth = np.pad(smooth, [(0, 0)] * (smooth.ndim - 2) + [(1, 1)] * 2, "edge")
    twice = 2 * smooth[..., 1:-1, 1:-1]
    yy = smooth[..., 2:, 1:-1] + smooth[..., :-2, 1:-1] - twice
    xx = smooth[..., 1:-1, 2:] + smooth[..., 1:-1, :-2] - twice
    across = smooth[..., 2:] - smooth[..., :-2]
    gap = np.sqrt(np.square(yy - xx) + np.square(across[..., 2:, :] - across[..., :-2, :]) / 4)
    return np.concatenate([cells[:-1], [yy + xx + gap, yy + xx - gap]])


def _extreme(image: NDArray[f32], pick: np.ufunc, reaches: tuple[int, ...]) -> NDArray[f32]:
    """A minimum or maximum filter. Whole shifted arrays are ten times as fast as SciPy's."""
    for reach in reaches:
        for rest in ((), (slice(None),)):
            before, after = (..., slice(-reach), *rest), (..., slice(reach, None), *rest)
            result = image.copy()
            pick(image[before], image[after], out=result[before])
            pick(result[after], image[before], out=result[after])
            image = result
    return image
