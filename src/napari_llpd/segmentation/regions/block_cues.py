"""The cues that texture, DINOv2 or the user's own features add to those of the values.

Superpixels are compared by their profiles: how much each resembles some landmarks among the others.
Those have one length and one scale, whatever the features.
"""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.grid import principal_axes
from ...runtime import checkpoint, fast_kernel
from .constants import LIKENESS_VARIANCE

N_LANDMARKS, N_COMPONENTS = 128, 32


def profiles(points: NDArray[f32], sizes: NDArray[np.float64]) -> NDArray[f32]:
    """A centred row for each superpixel. Distances between rows are Hellinger's, at most √2."""
    checkpoint()
    landmarks = points[np.linspace(0, len(points) - 1, N_LANDMARKS).astype(int)]
    closeness = points @ landmarks.T - np.square(landmarks).sum(axis=1) / 2
    likeness = np.exp((closeness - closeness.max(axis=1, keepdims=True)) / f32(LIKENESS_VARIANCE))
    roots = np.sqrt(likeness / likeness.sum(axis=1, keepdims=True))
    roots -= np.average(roots, axis=0, weights=sizes).astype(f32)
    checkpoint()
    return roots @ principal_axes(roots, N_COMPONENTS, sizes).T


@fast_kernel
def profile_cues(
    regions: NDArray[f32], at: int, pairs: NDArray[np.int32], cues: NDArray[f32]
) -> None:
    """Fill three rows: the mean profiles' squared distance and angle, and the larger variance.

    A region's row begins with its size. From column `at` it has the total of its profiles, and
    then that of their squared lengths.
    """
    for pair in range(len(pairs)):
        first, second = regions[pairs[pair, 0]], regions[pairs[pair, 1]]
        own = other = shared = f32(0)
        for column in range(at, at + N_COMPONENTS):
            a, b = first[column] / first[0], second[column] / second[0]
            own, other, shared = own + a * a, other + b * b, shared + a * b
        squares = at + N_COMPONENTS
        cues[0, pair] = own + other - f32(2) * shared
        cues[1, pair] = f32(1) - shared / np.sqrt(own * other + f32(1e-9))
        cues[2, pair] = max(first[squares] / first[0] - own, second[squares] / second[0] - other)
