"""The top of the tree, which thresholds or a mixture give, and what those share."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...llpd.spanning_tree import Legs
from ...superpixels.graph import SuperpixelGraph, cluster_means


class Thresholds(NamedTuple):
    """Cut i moves the points of leaf `parents[i]` that lie above it to leaf i + 1.

    It explains the part `shares[i]` of that leaf's variance along its direction.
    """

    parents: NDArray[np.int32]
    directions: NDArray[f32]
    levels: NDArray[f32]
    shares: NDArray[np.float64]


class Division(NamedTuple):
    """Each superpixel's leaf, from 0, and the legs that join the leaves.

    `ceilings` are the heights at which the leaves were cut off. The superpixels of a leaf merge
    under that, by their `points`.
    """

    leaves: NDArray[np.int32]
    legs: Legs
    ceilings: NDArray[np.float64]
    points: NDArray[f32]
    thresholds: Thresholds | None = None


def central_members(
    points: NDArray[f32], sizes: NDArray[np.float64], clusters: NDArray[Any]
) -> NDArray[np.int32]:
    """For each cluster, numbered from 0 without gaps, the member that is nearest its mean."""
    gaps = points - cluster_means(points, sizes, clusters)[clusters]
    misfits = np.einsum("ij,ij->i", gaps, gaps)
    least = np.full(clusters.max() + 1, np.inf)
    np.minimum.at(least, clusters, misfits)
    nearest = np.flatnonzero(misfits == least[clusters])
    found = np.empty(len(least), np.int32)
    found[clusters[nearest]] = nearest
    return found


def squared_steps(graph: SuperpixelGraph, points: NDArray[f32]) -> NDArray[f32]:
    """The squared distance between each two adjacent superpixels."""
    gaps = points.take(graph.pairs[:, 0], axis=0) - points.take(graph.pairs[:, 1], axis=0)
    return np.einsum("ij,ij->i", gaps, gaps)


def faded_borders(graph: SuperpixelGraph, points: NDArray[f32]) -> NDArray[f32]:
    """The borders' lengths, which fade where the step is more than usual."""
    steps = squared_steps(graph, points)
    faded = graph.borders / np.square(1 + steps / np.float64(quantile(steps, 0.5) + 1e-12))
    return faded.astype(f32)


def quantile(values: NDArray[Any], share: float) -> float:
    """The value at that rank, or 0 if there is none. It is several times quicker than NumPy's."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank]) if len(values) else 0.0
