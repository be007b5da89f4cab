"""The two ways to keep noise from bridging clusters (thesis sections III.4 and IV.1)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..embedding.kmeans import lloyd
from ..llpd.dendrogram import Dendrogram
from ..llpd.kd_tree import KDTree, Matrix
from ..llpd.queries import kth_distances
from ..llpd.spanning_tree import Legs, join_components
from ..runtime import checkpoint
from .constants import CURVE_END, DENSITY_RANK, LEAST_NOISE_RATIO, LLOYD_ROUNDS, STRAY_SHARE
from .distances import dendrogram_of
from .settings import ClusterSettings


class Elbow(NamedTuple):
    """Each point's LLPD to its K-th neighbour, ascending. Those above `threshold` are noise."""

    distances: NDArray[np.float64]
    threshold: float


class Denoised(NamedTuple):
    """The vertices that stand for the `kept` points, their dendrogram, and the settings used.

    A clump of at most `straggler_size` vertices is too small to be a cluster.
    """

    vertices: Matrix
    tree: Dendrogram
    kept: NDArray[np.bool_]
    settings: ClusterSettings
    straggler_size: int = 0
    elbow: Elbow | None = None


def denoise(points: Matrix, settings: ClusterSettings) -> Denoised:
    """Remove points, average them or leave them, as the settings say."""
    everything = np.ones(len(points), bool)
    if settings.denoising == "none":
        return Denoised(points.copy(), dendrogram_of(points, settings), everything, settings)
    if settings.denoising == "average":
        size = settings.precluster_size or automatic_precluster_size(
            len(points), settings.n_clusters
        )
        means = precluster_means(points, size, settings.seed)
        tree = dendrogram_of(means, settings)
        return Denoised(means, tree, everything, replace(settings, precluster_size=size), 1)
    return _without_noise(points, settings)


def _without_noise(points: Matrix, settings: ClusterSettings) -> Denoised:
    # In a small table, whole clusters would otherwise count as noise.
    most = max(len(points) // max(2 * (settings.n_clusters or 0), 6), 1)
    rank, threshold = min(settings.noise_neighbors, most), settings.noise_threshold
    tree = dendrogram_of(points, settings)
    distances = kth_distances(tree, rank) if len(points) > 1 else np.zeros(1)
    if threshold is None:
        threshold = elbow_threshold(np.sort(distances))
        if (clump := _largest_stray_clump(tree, threshold, settings.n_clusters)) > rank:
            rank, distances = clump, kth_distances(tree, clump)
    curve, kept = np.sort(distances), distances <= threshold
    checkpoint()
    if not kept.any():
        raise ValueError(
            f"noise_threshold={threshold:g} removes every point; "
            f"use at least {curve[0]:.6g}, or None (automatic)"
        )
    if settings.graph_neighbors or settings.n_thresholds:
        tree = dendrogram_of(points[kept], settings)
    elif not kept.all():
        # A leg of the spanning tree whose ends are both kept is also a leg of the new one.
        stays = kept[tree.legs].all(axis=1)
        renumbered = kept.cumsum(dtype=np.int32) - 1
        legs = join_components(
            points[kept], Legs(renumbered[tree.legs[stays]], tree.heights[stays])
        )
        tree = Dendrogram.from_legs(legs, int(kept.sum()))
    settings = replace(settings, noise_threshold=threshold, noise_neighbors=rank)
    return Denoised(points[kept], tree, kept, settings, rank, Elbow(curve, threshold))


def _largest_stray_clump(tree: Dendrogram, threshold: float, n_clusters: int | None) -> int:
    """Among the groups that steps up to `threshold` connect, one far smaller than those wanted."""
    sizes = np.sort(np.bincount(tree.cut(tree.count_above(threshold), np.ones(tree.n_points))))
    if n_clusters is None or n_clusters >= len(sizes):
        return 0
    return int(sizes[sizes <= STRAY_SHARE * sizes[-n_clusters]].max())


def elbow_threshold(curve: NDArray[np.float64]) -> float:
    """The value at which an ascending curve lies farthest below its chord."""
    # Stacks of equal points say nothing about the spacing of the others.
    curve = curve[curve > 0]
    if not len(curve):
        return 0.0
    curve = curve[: int(CURVE_END * len(curve)) + 1]
    elbow = curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)]
    return float(max(elbow, LEAST_NOISE_RATIO * np.median(curve)))


def attach_stragglers(tree: Dendrogram, size: int, n_clusters: int) -> Dendrogram:
    """Shorten to the median the legs by which clumps of at most `size` points join others.

    Such a clump then goes with the cluster nearest to it, and cannot pass for a cluster itself.
    The merges between larger clusters keep their heights. Nothing changes if that would leave
    fewer than `n_clusters`.
    """
    is_straggler = tree.counts[tree.children].min(axis=1) <= size
    if np.count_nonzero(~is_straggler) < max(n_clusters - 1, 1):
        return tree
    checkpoint()
    usual = tree.heights[len(tree.heights) // 2]
    lengths = np.where(is_straggler, np.minimum(tree.heights, usual), tree.heights)
    return Dendrogram.from_legs(Legs(tree.legs, lengths), tree.n_points)


def automatic_precluster_size(n_points: int, n_clusters: int | None) -> int:
    """A size that grows as √n, while leaving several pre-clusters to each cluster."""
    return max(1, min(round(0.3 * n_points**0.5), n_points // (4 * (n_clusters or 1))))


def precluster_means(points: Matrix, size: int, seed: int) -> Matrix:
    """The weighted means of compact groups that each weigh about as much as `size` points.

    This is k-means from seeds at equal steps of weight, in which a group of less than half the
    size is merged into those around it.
    """
    index = KDTree.build(points)
    points = points[index.order]
    weights = _crowding(points, index)
    totals = weights.cumsum()
    count = max(1, round(totals[-1] / size))
    steps = np.arange(count) + np.random.default_rng(seed).random()
    means = points[totals.searchsorted(steps * (totals[-1] / count) * (1 - 1e-12))]

    def nearest(_: Matrix, centres: Matrix) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        squares, owners = KDTree.build(centres).nearest(points, 1)
        return owners.ravel(), squares.ravel()

    _, means, sizes = lloyd(points.T, weights, means, nearest, LLOYD_ROUNDS, size / 2)
    # A stack of equal points cannot be divided, so its mean is repeated to keep its weight.
    return means.repeat(np.maximum(sizes // size, 1).astype(int), axis=0)


def _crowding(points: Matrix, index: KDTree) -> NDArray[np.float64]:
    """Weights that fall from 1 where points are sparse, so that noise forms no group of its own."""
    squares = index.nearest(points, min(DENSITY_RANK + 1, len(points)))[0][:, -1]
    if not squares.any():
        return np.ones(len(points))
    usual = LEAST_NOISE_RATIO**2 * np.median(squares[squares > 0])
    return np.square(usual / np.maximum(squares, usual))
