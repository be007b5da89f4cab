"""Colour histograms of superpixels, over a palette that is chosen for the image."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...runtime import fast_kernel
from .constants import SOFTNESS

N_COLOURS = 32


def colour_shares(colours: NDArray[np.float64]) -> NDArray[f32]:
    """Share each of (n, channels) colours among a palette, as (n, N_COLOURS) rows that sum to 1.

    Each entry of the palette is the colour farthest from the earlier ones, so that a rare colour
    has an entry of its own.
    """
    tones = np.ascontiguousarray(colours.T, f32)
    squares = np.zeros((N_COLOURS, tones.shape[1]), f32)
    nearest = np.full(tones.shape[1], np.inf, f32)
    chosen = 0
    for row in squares:
        _add_colour(tones, chosen, row, nearest)
        chosen = int(nearest.argmax())
    squares -= nearest
    squares *= f32(-0.5 / SOFTNESS**2)
    weights = np.exp(np.maximum(squares, f32(-20), out=squares), out=squares)
    weights /= weights.sum(axis=0)
    return weights.T


@fast_kernel
def _add_colour(
    tones: NDArray[f32], chosen: int, squares: NDArray[f32], nearest: NDArray[f32]
) -> None:
    for channel in range(len(tones)):
        colour = tones[channel, chosen]
        for i in range(len(squares)):
            gap = tones[channel, i] - colour
            squares[i] += gap * gap
    for i in range(len(squares)):
        nearest[i] = min(nearest[i], squares[i])
