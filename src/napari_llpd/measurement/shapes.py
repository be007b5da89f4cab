"""Each label's length, width and outline, from its moments and intercepts."""

import numpy as np
from numpy.typing import NDArray

from .moments import Moments, directions


def shape_columns(
    moments: Moments, metrics: NDArray[np.float64], extents: NDArray[np.float64], unit: str
) -> dict[str, NDArray[np.float64]]:
    """The shapes of labels in two or three axes, whose areas or volumes are `extents`.

    `metrics` holds the matrix G for which a step of d pixels is √(dᵀ G d) long: one for all
    labels, or in two axes one for each.
    """
    n_axes = metrics.shape[-1]
    bases = np.linalg.cholesky(metrics)
    # A pixel is a square, not a point. With its own variance, lengths do not depend on the level.
    covariances = moments.scatters / moments.sizes[:, None, None] + np.eye(n_axes) / 12
    variances = np.linalg.eigvalsh(bases.mT @ covariances @ bases)
    widths, lengths = 2 * np.sqrt((n_axes + 2) * variances[:, [0, -1]].T)

    # Crofton's formula: an outline is as long as the number of lines that cross it.
    steps = directions(n_axes) @ bases
    step_lengths = np.linalg.norm(steps, axis=-1)
    weights = _shares_of_directions(steps / step_lengths[..., np.newaxis]) / step_lengths
    shadows = (moments.intercepts * weights).sum(axis=1) * extents / moments.sizes
    if n_axes == 2:
        diameters, outlines = 2 * np.sqrt(extents / np.pi), np.pi * shadows
        outline, roundness = f"perimeter ({unit})", "circularity"
        ratios = (np.pi * diameters / outlines) ** 2
    else:
        diameters, outlines = np.cbrt(6 * extents / np.pi), 4 * shadows
        outline, roundness = f"surface ({unit}²)", "sphericity"
        ratios = np.pi * diameters**2 / outlines
    return {
        f"diameter ({unit})": diameters,
        f"length ({unit})": lengths,
        f"width ({unit})": widths,
        outline: outlines,
        "elongation": lengths / widths,
        # The outline of a few pixels can come out shorter than a circle's.
        roundness: np.minimum(ratios, 1),
    }


def _shares_of_directions(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """The part of all lines through a point that lies nearest to each of some unit vectors."""
    if vectors.shape[-1] == 2:
        angles = np.arctan2(vectors[..., 0], vectors[..., 1])
        turns = (angles[:, np.newaxis] - angles[..., np.newaxis]) % np.pi + np.pi * np.eye(4)
        return (turns.min(axis=1) + turns.min(axis=2)) / (2 * np.pi)
    from scipy.spatial import SphericalVoronoi

    (half,) = vectors
    cells = SphericalVoronoi(np.concatenate([half, -half]), threshold=1e-12)
    return cells.calculate_areas()[: len(half)] / (2 * np.pi)
