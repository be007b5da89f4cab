"""What was learnt: a score for each class, from a pixel's distances to a hundred or so others."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

# Keeps a squared distance above 0 in spite of rounding.
SLACK = 1e-5
# A vectorised loop takes so many axes or centres at a time, so that fewer cost no less.
LANES = 32
# So many distances stay in the processor's cache between the three steps that use them.
CHUNK_DISTANCES = 2**16


class Machine(NamedTuple):
    """A row of features is the point `row @ axes - offset`, and its scores are
    `distances to the centres @ weights + biases`: near 1 for its class and 0 for the others.

    A pixel's detail changes a difference of scores by at most about `slope` times its length.
    `sharpness` times the scores are the logarithms of probabilities. A pixel is like a class if
    its blurred value lies within the `radii` of one of the `samples`.
    """

    classes: NDArray[np.int32]
    axes: NDArray[f32]
    offset: NDArray[f32]
    centres: NDArray[f32]
    weights: NDArray[f32]
    biases: NDArray[f32]
    samples: NDArray[f32]
    radii: NDArray[f32]
    slope: float
    sharpness: float


class Distances:
    """Distances to some centres, as one matrix product with points that are `widened`."""

    def __init__(self, centres: NDArray[f32]) -> None:
        squares = np.square(centres).sum(axis=1) * (1 + SLACK) + SLACK
        self.table = np.vstack(
            [-2 * centres.T, np.full(len(centres), 1 + SLACK), squares], dtype=f32
        )

    def __call__(self, wide: NDArray[f32]) -> NDArray[f32]:
        squares = wide @ self.table
        return np.sqrt(squares, out=squares)

    def times(self, wide: NDArray[f32], weights: NDArray[f32]) -> NDArray[f32]:
        """The distances times `weights`, without holding them all."""
        products = np.empty((len(wide), weights.shape[1]), f32)
        step = CHUNK_DISTANCES // len(weights) + 1
        for start in range(0, len(wide), step):
            np.matmul(self(wide[start : start + step]), weights, out=products[start : start + step])
        return products


def widened(points: NDArray[Any]) -> NDArray[f32]:
    """Each row, followed by its squared length and 1."""
    wide = np.ones((len(points), points.shape[1] + 2), f32)
    wide[:, :-2] = points
    wide[:, -2] = np.einsum("ij,ij->i", points, points)
    return wide


def softmax(logarithms: NDArray[Any], axis: int) -> NDArray[Any]:
    odds = np.exp(logarithms - logarithms.max(axis=axis, keepdims=True))
    odds /= odds.sum(axis=axis, keepdims=True)
    return odds
