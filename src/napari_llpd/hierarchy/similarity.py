"""The Gaussian similarity as a product of thin factors, so that no n × n matrix is needed."""

import numpy as np
from numpy.typing import NDArray


def factorise(
    points: NDArray[np.float64], width: float, *, tolerance: float = 0.03, max_rank: int = 48
) -> NDArray[np.float64]:
    """Find F of shape (rank, n) with F′F close to exp(−d²/width²), by pivoted Cholesky.

    No entry is off by more than `tolerance`, unless `max_rank` is reached first.
    """
    scaled = np.ascontiguousarray(points.T) / width
    factors = np.empty((min(max_rank, len(points)), len(points)))
    residual = np.ones(len(points))
    pivot = np.square(points - points.mean(axis=0)).sum(axis=1).argmin()
    for rank, row in enumerate(factors):
        similarity = np.exp(-np.square(scaled - scaled[:, [pivot]]).sum(axis=0))
        row[:] = (similarity - factors[:rank, pivot] @ factors[:rank]) / np.sqrt(residual[pivot])
        residual -= row * row
        pivot = residual.argmax()
        if rank == 0:
            # When all points are alike, what matters is how they differ.
            tolerance = max(tolerance * residual[pivot], 1e-12)
        if residual[pivot] < tolerance:
            break
    return factors[: rank + 1]
