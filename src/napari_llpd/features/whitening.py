"""Evening out the variance of correlated features."""

import numpy as np
from numpy.typing import NDArray


def whitening(
    scatter: NDArray[np.float64], power: float, least_ratio: float
) -> NDArray[np.float64]:
    """Axes, as columns, along which a nonzero `scatter` matrix is raised to 1 − `power`.

    A variance counts as at least `least_ratio` of the largest.
    """
    variances, directions = np.linalg.eigh(scatter)
    return directions / np.maximum(variances, least_ratio * variances[-1]) ** (power / 2)
