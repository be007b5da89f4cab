"""Spectral clustering of a table of points by LLPD (thesis sections III and IV)."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..embedding.affinity import llpd_affinity
from ..embedding.eigenpairs import Eigenpairs, solve
from ..embedding.extension import LLPDExtension
from ..embedding.kmeans import kmeans, nearest_centres
from ..llpd.dendrogram import Dendrogram
from ..llpd.kd_tree import KDTree, Matrix
from ..runtime import checkpoint, spread
from .denoising import Elbow, attach_stragglers, denoise
from .distances import read_points
from .scales import widest_gap
from .settings import ClusterSettings

NOISE = -1
# How many eigenvalues beyond the gap are computed, to show it.
EXTRA_EIGENVALUES = 5
# Beyond this many vertices, a new point takes legs only to those around its nearest one.
MAX_EXACT_VERTICES = 5000
N_LINKS = 16


@dataclass(frozen=True, eq=False)
class Embedding:
    """The spectral embedding of the denoised points, or vertices, and its extension to others."""

    vertices: Matrix
    tree: Dendrogram
    eigenpairs: Eigenpairs
    n_clusters: int

    @property
    def coordinates(self) -> Matrix:
        """The vertices' own, as rows. They have unit variance when weighted by degree."""
        return self.eigenpairs.coordinates(self.n_clusters) * self._scale

    @property
    def _scale(self) -> float:
        return np.sqrt(self.eigenpairs.degrees.sum())

    def extend(self, points: Matrix) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """The points' coordinates, as (coordinates, points), and distances to the vertices."""
        squares, nearest = self._index.nearest(points, 1)
        coordinates = self.coordinates.T.astype(np.float32).take(nearest[:, 0], axis=1)
        # A vertex keeps its own coordinates, even if the dendrogram's heights were rounded.
        order = np.flatnonzero(squares)
        order = order[nearest[order, 0].argsort(kind="stable")]
        extension = self._extension

        def fill(start: int, stop: int) -> None:
            rows = order[start:stop]
            coordinates[:, rows] = extension(points[rows], nearest[rows, 0])

        spread(fill, len(order), 1024)
        return coordinates, np.sqrt(squares[:, 0])

    @cached_property
    def _index(self) -> KDTree:
        return KDTree.build(self.vertices)

    @cached_property
    def _extension(self) -> LLPDExtension:
        links = None
        if len(self.vertices) > MAX_EXACT_VERTICES:
            members = self._index.nearest(self.vertices, N_LINKS)[1]
            # Among many equal points, a vertex may be missing from its own list.
            members[:, 0] = np.arange(len(members))
            links = np.arange(0, members.size + 1, N_LINKS), members.ravel()
        values = self.eigenpairs.extendable(self.n_clusters) * self._scale
        return LLPDExtension(self.vertices, values, self.eigenpairs.sigma, self.tree, links)


@dataclass(frozen=True, eq=False)
class Clustering:
    """The clusters of some points.

    Attributes
    ----------
    labels
        One for each point, from 0 for the largest cluster. Removed noise has −1.
    settings
        Every value used, with the automatic ones filled in.
    elbow
        The sorted distances that decided what is noise, if points were to be removed.
    """

    labels: NDArray[np.int32] = field(repr=False)
    settings: ClusterSettings
    elbow: Elbow | None = field(repr=False)
    _embedding: Embedding = field(repr=False)
    _centres: NDArray[np.float32] = field(repr=False)

    @property
    def n_clusters(self) -> int:
        """How many were found: fewer than were asked for if fewer points can be told apart."""
        return len(self._centres)

    @property
    def n_coordinates(self) -> int:
        """The width of the embedding. It leaves out the constant eigenvector."""
        return self._centres.shape[1]

    @property
    def eigenvalues(self) -> NDArray[np.float64]:
        """The Laplacian's smallest, ascending. The eigengap follows the first `n_clusters`."""
        return self._embedding.eigenpairs.eigenvalues

    def transform(self, points: ArrayLike) -> NDArray[np.float32]:
        """Embed new points by out-of-sample extension, as rows of `n_clusters` − 1 coordinates."""
        return self._embedding.extend(self._read(points))[0].T

    def predict(self, points: ArrayLike) -> NDArray[np.int32]:
        """Label new points. One that is beyond the noise threshold from all kept points gets −1."""
        coordinates, distances = self._embedding.extend(self._read(points))
        labels = nearest_centres(coordinates, self._centres)[0]
        if self.elbow:
            labels[distances > self.elbow.threshold] = NOISE
        return labels

    def _read(self, points: ArrayLike) -> Matrix:
        table, n_axes = read_points(points), self._embedding.vertices.shape[1]
        if table.shape[1] != n_axes:
            raise ValueError(f"points must have {n_axes} columns, as before; got {table.shape[1]}")
        return table


def cluster_points(points: ArrayLike, **keywords: Any) -> Clustering:
    """Cluster points by longest-leg path distance, which follows clusters of any shape.

    Parameters
    ----------
    points
        Shape (n, dimensions). Distances are Euclidean, so the columns need comparable units.
    **keywords
        The fields of `ClusterSettings`.

    Returns
    -------
    Clustering
    """
    settings, table = ClusterSettings.from_keywords(keywords), read_points(points)
    if (settings.n_clusters or 1) > len(table):
        raise ValueError(
            f"n_clusters must be at most the number of points, n_samples={len(table)}; "
            f"got {settings.n_clusters}"
        )
    checkpoint("Denoising")
    denoised = denoise(table, settings)
    tree, settings = denoised.tree, denoised.settings

    checkpoint("Embedding")
    count = settings.n_clusters or widest_gap(tree, None, settings.bandwidth)[0]
    tree = attach_stragglers(tree, denoised.straggler_size, count)
    bandwidth = widest_gap(tree, count, settings.bandwidth)[1]
    eigenpairs = solve(llpd_affinity(tree, bandwidth), count + EXTRA_EIGENVALUES, settings.seed)
    embedding = Embedding(denoised.vertices, tree, eigenpairs, count)

    checkpoint("Clustering")
    coordinates = embedding.coordinates.T.astype(np.float32, order="C")
    centres = kmeans(coordinates, eigenpairs.degrees, count, settings.seed)
    if settings.denoising == "average":
        coordinates = embedding.extend(table)[0]
    sizes = np.bincount(nearest_centres(coordinates, centres)[0])
    centres = centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
    labels = np.full(len(table), NOISE, np.int32)
    labels[denoised.kept] = nearest_centres(coordinates, centres)[0]
    settings = replace(settings, n_clusters=count, bandwidth=bandwidth)
    return Clustering(labels, settings, denoised.elbow, embedding, centres)
