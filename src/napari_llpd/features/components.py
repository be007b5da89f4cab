"""A block's features in each superpixel: on one scale, and as colours."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from .grid import principal_axes

# The total variance of DINOv2's tokens in a usual photograph.
TOKEN_VARIANCE = 0.6
# A component's colour runs from none to full over this many deviations.
COLOUR_SPAN = 4


def comparable(sums: NDArray[f32], sizes: NDArray[np.float64], is_tokens: bool) -> NDArray[f32]:
    """Superpixels' totals as unit tokens, or as means that are scaled to vary as tokens do."""
    if is_tokens:
        return (sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)).astype(f32)
    means = sums / sizes[:, np.newaxis]
    centred = means - np.average(means, axis=0, weights=sizes)
    deviations = np.sqrt(np.average(centred**2, axis=0, weights=sizes))
    # What a constant feature varies by is the rounding of its sums.
    varies = deviations > 1e-5 * np.abs(means).max(axis=0)
    gain = np.sqrt(TOKEN_VARIANCE / max(varies.sum(), 1))
    return (centred * gain / np.where(varies, deviations, np.inf)).astype(f32)


def component_colours(
    sums: NDArray[f32], sizes: NDArray[np.float64], is_tokens: bool
) -> NDArray[np.uint8]:
    """The first three principal components as (red, green and blue, superpixels)."""
    points = comparable(sums, sizes, is_tokens)
    points -= np.average(points, axis=0, weights=sizes)
    components = np.resize(principal_axes(points, 3, sizes) @ points.T, (3, len(points)))
    deviations = np.sqrt(np.average(components**2, axis=1, weights=sizes, keepdims=True))
    shares = 0.5 + components / np.maximum(COLOUR_SPAN * deviations, 1e-4)
    return np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
