"""Colour histograms of superpixels, over a palette that is chosen for the image."""

from functools import cache

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from .constants import FAR_COLOUR, PALETTE_ROUNDS, PALETTE_SPREAD, SOFTNESS

N_COLOURS = 32
SAMPLE_SIZE = 4096
# Of the nearest two entries, the later one moves, so that rounding cannot decide.
_NOT_EARLIER = np.triu(np.full((N_COLOURS, N_COLOURS), np.inf, f32))


def colour_shares(colours: NDArray[np.float64]) -> NDArray[f32]:
    """Share each of (n, channels) colours among a palette, as (n, N_COLOURS) rows that sum to 1.

    The palette is a fixed pattern, stretched over the colours and moved by soft k-means. So a
    small change to a photograph changes it only a little.
    """
    centred = (colours - colours.mean(axis=0)).astype(f32)
    sample = centred[:: len(centred) // SAMPLE_SIZE + 1]
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    stretch = (axes * np.sqrt(np.abs(variances))) @ axes.T
    palette = _pattern(colours.shape[1]) @ stretch
    for _ in range(PALETTE_ROUNDS):
        shares = _shares(sample, palette)
        # A colour counts for more the rarer it is, so that a small thing keeps an entry.
        shares *= shares.sum(axis=1) ** -0.5 @ shares
        palette = shares @ sample / shares.sum(axis=1, keepdims=True)
    _add_far_colours(sample, palette)
    return _shares(centred, palette).T


def _add_far_colours(colours: NDArray[f32], palette: NDArray[f32]) -> None:
    """Move the most crowded entries to colours that are far from all, as in a chart of many."""
    lengths = np.square(colours).sum(axis=1)
    squares = np.square(palette).sum(axis=1, keepdims=True) - 2 * palette @ colours.T
    for _ in range(N_COLOURS // 4):
        nearest = squares.min(axis=0) + lengths
        far = nearest.argmax()
        if nearest[far] < FAR_COLOUR**2:
            break
        products = palette @ palette.T
        own = products.diagonal()
        moved = (own[:, np.newaxis] - 2 * products + own + _NOT_EARLIER).argmin() // N_COLOURS
        palette[moved], squares[moved] = colours[far], lengths[far] - colours @ (2 * colours[far])


@cache
def _pattern(n_channels: int) -> NDArray[f32]:
    """Points that fill a cube evenly: the additive sequence of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (n_channels + 1))
    points = np.outer(np.arange(N_COLOURS), ratio ** -np.arange(1, n_channels + 1)) + 0.5
    return (PALETTE_SPREAD * (2 * (points % 1) - 1)).astype(f32)


def _shares(colours: NDArray[f32], palette: NDArray[f32]) -> NDArray[f32]:
    """As (palette, colours)."""
    scaled = palette / f32(SOFTNESS**2)
    closeness = scaled @ colours.T
    closeness -= (scaled * palette).sum(axis=1, keepdims=True) / 2
    closeness -= closeness.max(axis=0)
    weights = np.exp(np.maximum(closeness, f32(-20), out=closeness), out=closeness)
    weights /= weights.sum(axis=0)
    return weights
