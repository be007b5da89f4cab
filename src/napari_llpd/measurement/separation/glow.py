"""Trimming the glow from bright objects.

A class has one threshold, which for an object several times as bright as the others lies far out
in its glow, and doubles its area. An object that has no wide, dim rim is left exactly as it is.
"""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...runtime import checkpoint, kernel
from .constants import GLOW_LEVEL, GLOW_REACH, GLOW_SHARE


def glowing(
    pixels: NDArray[np.intp],
    owners: NDArray[np.int32],
    brightness: NDArray[f32],
    aspect: tuple[float, ...],
) -> NDArray[np.intp]:
    """The indices of those `pixels`, flat positions, that are only their owner's glow."""
    peaks, excess = np.zeros((2, owners.max() + 1))
    _count_dim(pixels, owners, brightness.ravel(), GLOW_LEVEL, GLOW_SHARE, peaks, excess)
    indices = np.flatnonzero((excess > 0).take(owners))
    indices = indices[np.argsort(owners[indices], kind="stable")]
    window = [2 * round(GLOW_REACH / step) + 1 for step in aspect]
    found = [indices[:0]]
    for own in np.split(indices, np.flatnonzero(np.diff(owners[indices], prepend=-1)))[1:]:
        checkpoint()
        positions = np.array(np.unravel_index(pixels[own], brightness.shape))
        positions -= positions.min(axis=1, keepdims=True) - 1
        values = np.zeros(positions.max(axis=1) + 2, f32)
        values[*positions] = brightness.take(pixels[own])
        found.append(own[_glow(values, window)[*positions]])
    return np.concatenate(found)


@kernel
def _count_dim(
    pixels: NDArray[np.intp],
    owners: NDArray[np.int32],
    brightness: NDArray[f32],
    level: float,
    share: float,
    peaks: NDArray[np.float64],
    excess: NDArray[np.float64],
) -> None:
    """By how many each owner's pixels under a `level` of its peak exceed a `share` of them all."""
    for index in range(len(pixels)):
        peaks[owners[index]] = max(peaks[owners[index]], brightness[pixels[index]])
    for index in range(len(pixels)):
        excess[owners[index]] += (brightness[pixels[index]] < level * peaks[owners[index]]) - share


def _glow(values: NDArray[f32], window: list[int]) -> NDArray[np.bool_]:
    """The glow of one object, whose `values` are positive within a margin of zeros."""
    from scipy import ndimage

    inside, outside = values > 0, ~ndimage.binary_fill_holes(values)
    is_dim = values < GLOW_LEVEL * ndimage.maximum_filter(values, window)
    rim = ndimage.binary_propagation(outside, mask=is_dim | outside) & inside
    pieces, _ = ndimage.label(inside & ~rim, np.ones((3,) * values.ndim))
    body = pieces == pieces.flat[values.argmax()]
    # If much is cut off beyond the rim, the bright part is only a spot in a dim object.
    cut_off = np.count_nonzero(pieces) - body.sum()
    is_glow = rim.sum() >= GLOW_SHARE * inside.sum() and cut_off <= GLOW_SHARE * rim.sum()
    return inside & ~body & is_glow
