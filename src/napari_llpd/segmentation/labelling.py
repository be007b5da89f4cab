"""From a model and a number of segments to a label for every pixel."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..embedding.kmeans import kmeans, nearest_centres
from ..runtime import checkpoint
from ..superpixels.graph import components
from ..tiling.blocks import Block, Labeller, Lookup, look_up
from .model import Model
from .to_pixels import NEAREST_ONLY, ToPixels, indicators

KMEANS_SAMPLE = 4096
# Features closer than this differ only by rounding.
SAME = 1e-6


class Partition(NamedTuple):
    """Labels from 1 without gaps: each superpixel's, and the function that gives the pixels'."""

    segments: NDArray[np.int32]
    labeller: Labeller
    n_segments: int


def n_possible(model: Model, wanted: int) -> int:
    """`wanted`, or fewer if the image has fewer areas that can be told apart."""
    graph = model.graph
    if model.settings.labelling == "cut" or model.settings.distance == "llpd":
        tree = model.method.tree_for(wanted)
        wanted = min(wanted, tree.count_above(SAME * tree.diameter))
    first, second = graph.pairs.T
    alike = graph.pairs[np.abs(graph.means[first, 0] - graph.means[second, 0]) < SAME]
    alike = alike[np.abs(graph.means[alike[:, 0]] - graph.means[alike[:, 1]]).max(axis=1) < SAME]
    count = len(graph.sizes)
    if count - len(alike) >= wanted:
        return int(wanted)
    # Position alone would still cut up a flat area.
    return int(min(wanted, 1 + components(alike, count).max()))


def partition(pixels: ToPixels, n_segments: int, previous: NDArray[np.int32] | None) -> Partition:
    """Cut or cluster. Clusters take the labels of the `previous` segments that they resemble."""
    model = pixels.model
    if model.settings.labelling == "kmeans" and n_segments > 1:
        return _clustered(pixels, n_segments, previous)
    segments = model.method.tree_for(n_segments).cut(n_segments, model.graph.sizes)
    if model.settings.smoothing != "after":
        return Partition(segments, pixels.labeller(segments), n_segments)
    shares = pixels.image.map_blocks(pixels.values(indicators(segments), NEAREST_ONLY), np.float32)
    corners = np.eye(n_segments, dtype=np.float32)
    return Partition(segments, partial(_nearest, pixels.smoothed(shares), corners), n_segments)


def _clustered(pixels: ToPixels, n_segments: int, previous: NDArray[np.int32] | None) -> Partition:
    model, settings = pixels.model, pixels.model.settings
    points = np.ascontiguousarray(model.coordinates(n_segments).T, np.float32)
    sample, weights, embedding = points, model.graph.sizes, None
    is_smoothed = settings.smoothing == "after"
    if is_smoothed or (pixels.extrapolates and settings.tile_size is None):
        # These pixels can lie far from every superpixel, so the centres are fitted on pixels.
        embedding = pixels.embedding(n_segments)
        embedding = pixels.smoothed(embedding) if is_smoothed else embedding
        valid = np.flatnonzero(pixels.image.superpixels)
        if len(valid) > KMEANS_SAMPLE:
            valid = np.random.default_rng(settings.seed).choice(valid, KMEANS_SAMPLE, replace=False)
        sample = embedding.reshape(len(embedding), pixels.image.raster.n_pixels).take(valid, axis=1)
        weights = np.ones(len(valid))
    checkpoint("Clustering")
    centres = kmeans(sample, weights, n_segments, settings.seed)
    clusters = nearest_centres(points, centres)[0]
    order = _label_order(clusters, len(centres), model.graph.sizes, previous)
    centres, segments = centres[order], np.argsort(order).astype(np.int32)[clusters] + 1
    if embedding is not None:
        return Partition(segments, partial(_nearest, embedding, centres), len(centres))
    return Partition(segments, pixels.cluster_labeller(n_segments, centres, segments), len(centres))


def _label_order(
    clusters: NDArray[np.int32],
    count: int,
    sizes: NDArray[np.float64],
    previous: NDArray[np.int32] | None,
) -> NDArray[np.intp]:
    """The cluster for each label: the one that mostly is that previous segment, else by size."""
    areas = np.bincount(clusters, sizes, count)
    order = np.full(count, -1)
    if previous is not None:
        old, new = persisting(previous - 1, clusters, sizes)
        order[old[old < count]] = new[old < count]
    by_size = np.argsort(-areas, kind="stable")
    order[order < 0] = by_size[~np.isin(by_size, order)]
    return order


def persisting(
    old: NDArray[np.int32], new: NDArray[np.int32], sizes: NDArray[np.float64]
) -> tuple[NDArray[np.intp], ...]:
    """The old and new labels, from 0, that share over half their union. None is in two pairs."""
    shape = old.max() + 1, new.max() + 1
    shared = np.bincount(old * shape[1] + new, sizes, shape[0] * shape[1]).reshape(shape)
    return np.nonzero(3 * shared > shared.sum(axis=0) + shared.sum(axis=1, keepdims=True))


def _nearest(values: NDArray[Any], centres: NDArray[np.float32], block: Block) -> NDArray[np.int32]:
    labels = nearest_centres(values.reshape(len(values), block.superpixels.size), centres)[0] + 1
    return labels.reshape(block.superpixels.shape) * block.features.valid


def without_empty(found: Partition, labels: NDArray[np.int32]) -> Partition:
    """Close the gaps left by labels that no pixel took, in `labels` too."""
    taken = np.zeros(found.n_segments + 1, bool)
    flat = labels.ravel()
    # Most labels show in a sample, which spares a pass over all pixels.
    taken[flat[::61]] = True
    if not taken[1:].all():
        taken[flat] = True
    if taken[1:].all():
        return found
    numbers = np.maximum(np.cumsum(taken[1:], dtype=np.int32), 1)
    labels[...] = look_up(numbers, labels)
    return renumbered(found, numbers)


def renumbered(found: Partition, numbers: NDArray[np.int32]) -> Partition:
    """The partition in which label i has become `numbers[i - 1]`."""
    return Partition(
        numbers[found.segments - 1], relabelled(numbers, found.labeller), int(numbers.max())
    )


def relabelled(table: NDArray[Any], labeller: Labeller) -> Callable[[Block], NDArray[Any]]:
    """The function that gives each pixel the entry of `table` for its label."""
    if isinstance(labeller, Lookup):
        return Lookup(table[..., labeller.table - 1])
    return partial(_looked_up, table, labeller)


def _looked_up(table: NDArray[Any], labeller: Labeller, block: Block) -> NDArray[Any]:
    return look_up(table, labeller(block))
