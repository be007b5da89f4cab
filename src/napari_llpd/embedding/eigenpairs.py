"""The generalised eigenproblem (D − W) v = λ D v (thesis equation II.5)."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint
from .affinity import Affinity

Vector = NDArray[np.float64]

# Up to here a dense solver is quicker than Lanczos.
MAX_DENSE_SIZE = 150
# Extending a coordinate divides by μ = 1 − λ.
SMALLEST_MU = 1e-6
TOLERANCE = 1e-9


class Eigenpairs(NamedTuple):
    """Ascending eigenvalues from 0, and D-orthonormal eigenvectors as columns."""

    eigenvalues: Vector
    vectors: NDArray[np.float64]
    degrees: Vector
    sigma: float

    def coordinates(self, n_clusters: int) -> NDArray[np.float64]:
        """The embedding for so many clusters, as (points, coordinates).

        The constant vector is left out, and so is any that cannot be extended.
        """
        n_usable = np.count_nonzero(1 - self.eigenvalues[:n_clusters] >= SMALLEST_MU)
        return self.vectors[:, 1:n_usable]

    def extendable(self, n_clusters: int) -> NDArray[np.float64]:
        """The `coordinates` over μ = 1 − λ, so that extending them gives a point its own."""
        coordinates = self.coordinates(n_clusters)
        return coordinates / (1 - self.eigenvalues[1 : 1 + coordinates.shape[1]])


def solve(affinity: Affinity, count: int, seed: int) -> Eigenpairs:
    """The `count` smallest eigenpairs, or as many as there are points. Never fails to converge."""
    degrees = affinity.times(np.ones(affinity.size))
    scales = degrees**-0.5
    constant = np.sqrt(degrees / degrees.sum())

    def normalised(vector: Vector) -> Vector:
        # Without the constant vector, which would otherwise mix with those of separate clusters.
        checkpoint()
        vector = vector.ravel()
        return scales * affinity.times(scales * vector) - 2 * (constant @ vector) * constant

    wanted = min(count, affinity.size) - 1
    mus, vectors = largest_eigenpairs(normalised, affinity.size, wanted, seed)
    vectors = np.column_stack([constant, vectors]) * scales[:, np.newaxis]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(wanted + 1)])
    return Eigenpairs(np.clip(1 - np.r_[1, mus], 0, 1), vectors, degrees, affinity.sigma)


def eigengap(eigenvalues: Vector) -> int:
    """The number of eigenvalues before the largest gap, other than the gap after the first."""
    gaps = np.diff(eigenvalues[1:])
    return int(gaps.argmax()) + 2 if len(gaps) else len(eigenvalues)


def largest_eigenpairs(
    times: Callable[[Vector], Vector], size: int, count: int, seed: int
) -> tuple[Vector, NDArray[np.float64]]:
    """Descending eigenpairs of a symmetric operator whose eigenvalues lie in [−1, 1]."""
    if count == 0:
        return np.empty(0), np.empty((size, 0))
    if size <= max(MAX_DENSE_SIZE, 6 * count):
        values, vectors = np.linalg.eigh([times(unit) for unit in np.eye(size)])
        return values[::-1][:count], vectors[:, ::-1][:, :count]

    from scipy.sparse.linalg import ArpackError, LinearOperator, lobpcg

    random = np.random.default_rng(seed)
    try:
        values, vectors = _lanczos(times, size, count, random)
    except ArpackError:
        # Lanczos stalls on a tight cluster of eigenvalues, where any vectors from it will do.
        operator = LinearOperator((size, size), times, dtype=float)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            values, vectors = lobpcg(operator, random.normal(size=(size, count)), maxiter=40)
    order = np.argsort(-values, kind="stable")
    return values[order], vectors[:, order]


def _lanczos(
    times: Callable[[Vector], Vector], size: int, count: int, random: np.random.Generator
) -> tuple[Vector, NDArray[np.float64]]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    def largest(
        product: Callable[[Vector], Vector], k: int, tolerance: float
    ) -> tuple[Vector, NDArray[np.float64]]:
        operator = LinearOperator((size, size), product, dtype=float)
        start = random.normal(size=size)
        return eigsh(operator, k, which="LA", v0=start, tol=tolerance, maxiter=30, rng=random)

    values, vectors = largest(times, count, TOLERANCE)

    def without_found(vector: Vector) -> Vector:
        return times(vector) - vectors @ (values * (vector @ vectors))

    # Equal heights give repeated eigenvalues, of which one run of Lanczos may find only one.
    for _ in range(count):
        threshold = max(values.min(), 0) * (1 + 1e-6) + 1e-12
        if largest(without_found, 1, 1e-2)[0][0] <= threshold:
            break
        missed, vector = largest(without_found, 1, TOLERANCE)
        smallest = values.argmin()
        values[smallest], vectors[:, smallest] = missed[0], vector[:, 0]
    return values, vectors
