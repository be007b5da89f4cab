"""From a model and a number of segments to a label for every pixel."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..embedding.kmeans import kmeans, nearest_centres
from ..embedding.pixels import Block, SuperpixelPainter, labels_at_pixels, look_up
from ..runtime import checkpoint
from ..superpixels.graph import components
from ..tiling.whole import WholeCanvas
from .method import Painter
from .model import Model

KMEANS_SAMPLE = 4096
# Features closer than this differ only by rounding.
SAME = 1e-6
# Narrows the extension's kernel until a pixel takes the label that is nearest by LLPD.
NEAREST_ONLY = 100


class Partition(NamedTuple):
    """Labels from 1 without gaps: each superpixel's, and the function that gives the pixels'."""

    segments: NDArray[np.int32]
    painter: Painter
    n_segments: int


def n_possible(model: Model, wanted: int) -> int:
    """`wanted`, or fewer if the image has fewer areas that can be told apart."""
    graph = model.graph
    if model.settings.labelling == "cut" or model.settings.distance == "llpd":
        heights = model.tree.heights
        wanted = min(wanted, 1 + int(np.count_nonzero(heights > SAME * model.tree.diameter)))
    first, second = graph.pairs.T
    alike = graph.pairs[np.abs(graph.means[first, 0] - graph.means[second, 0]) < SAME]
    alike = alike[np.abs(graph.means[alike[:, 0]] - graph.means[alike[:, 1]]).max(axis=1) < SAME]
    count = len(graph.sizes)
    if count - len(alike) >= wanted:
        return int(wanted)
    # Position alone would still cut up a flat area.
    return int(min(wanted, 1 + components(alike, count).max()))


def partition(model: Model, n_segments: int, previous: NDArray[np.int32] | None) -> Partition:
    """Cut or cluster. Clusters take the labels of the `previous` segments that they resemble."""
    if model.settings.labelling == "cut" or n_segments == 1:
        segments = model.tree.cut(n_segments, model.graph.sizes)
        if model.settings.smoothing != "after":
            return Partition(segments, painter_for(model, segments), n_segments)
        indicators = model.to_pixels(_indicators(segments), NEAREST_ONLY)
        values = _smoothed(model, model.canvas.paint(indicators, np.float32))
        corners = np.eye(n_segments, dtype=np.float32)
        return Partition(segments, partial(_nearest, values, corners), n_segments)
    return _clustered(model, n_segments, previous)


def painter_for(model: Model, segments: NDArray[np.int32]) -> Painter:
    """The way back for labels that were given to whole superpixels."""
    way = model.settings.to_pixels
    if way == "refined" and model.recipe.refine:
        return model.recipe.refine(model, segments)
    if way in ("superpixel", "refined") or segments.max() == 1:
        return SuperpixelPainter(segments)
    way_back = model.way_back(_indicators(segments), NEAREST_ONLY)
    corners = np.eye(segments.max(), dtype=np.float32)
    return partial(labels_at_pixels, way_back, corners, segments, _doubtful(model, segments))


def smoothed_embedding(model: Model, n_segments: int) -> NDArray[np.float32]:
    return _smoothed(model, model.embedding(n_segments))


def _clustered(model: Model, n_segments: int, previous: NDArray[np.int32] | None) -> Partition:
    settings = model.settings
    points = np.ascontiguousarray(model.coordinates(n_segments).T, np.float32)
    sample, weights, embedding = points, model.graph.sizes, None
    if isinstance(model.canvas, WholeCanvas) and (
        settings.smoothing == "after" or settings.to_pixels == "extension"
    ):
        # These pixels can lie far from every superpixel, so the centres are fitted on pixels.
        embedding = model.embedding(n_segments)
        embedding = _smoothed(model, embedding) if settings.smoothing == "after" else embedding
        valid = np.flatnonzero(model.canvas.superpixels)
        if len(valid) > KMEANS_SAMPLE:
            valid = np.random.default_rng(settings.seed).choice(valid, KMEANS_SAMPLE, replace=False)
        sample = embedding.reshape(len(embedding), model.raster.n_pixels).take(valid, axis=1)
        weights = np.ones(len(valid))

    checkpoint("Clustering")
    centres = kmeans(sample, weights, n_segments, settings.seed)
    clusters = nearest_centres(points, centres)[0]
    order = _label_order(clusters, len(centres), model.graph.sizes, previous)
    centres, segments = centres[order], np.argsort(order).astype(np.int32)[clusters] + 1

    if embedding is not None:
        painter: Painter = partial(_nearest, embedding, centres)
    elif settings.to_pixels in ("superpixel", "refined") or len(centres) == 1:
        painter = painter_for(model, segments)
    else:
        way_back = model.way_back(model.extensible(n_segments))
        painter = partial(labels_at_pixels, way_back, centres, segments, _doubtful(model, segments))
    return Partition(segments, painter, len(centres))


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
        n_old = max(previous.max(), count)
        shared = np.bincount((previous - 1) * count + clusters, sizes, n_old * count)
        shared = shared.reshape(n_old, count)
        # An overlap of more than half their union can hold for only one pair of each.
        old, new = np.nonzero((3 * shared > areas + shared.sum(axis=1, keepdims=True))[:count])
        order[old] = new
    by_size = np.argsort(-areas, kind="stable")
    order[order < 0] = by_size[~np.isin(by_size, order)]
    return order


def _doubtful(model: Model, segments: NDArray[np.int32]) -> NDArray[np.bool_] | None:
    """Interpolation cannot leave a cluster that holds a superpixel and all its neighbours."""
    if model.settings.to_pixels != "interpolation":
        return None
    pairs = model.graph.pairs
    doubtful = np.zeros(len(segments), bool)
    doubtful[pairs[segments[pairs[:, 0]] != segments[pairs[:, 1]]]] = True
    return doubtful


def _indicators(segments: NDArray[np.int32]) -> NDArray[np.float64]:
    return np.eye(segments.max())[segments - 1]


def _smoothed(model: Model, values: NDArray[np.float32]) -> NDArray[np.float32]:
    assert isinstance(model.canvas, WholeCanvas)
    return model.canvas.smoothed(values)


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
    painter = partial(_renumbered, numbers, found.painter)
    return Partition(numbers[found.segments - 1], painter, int(numbers[-1]))


def _renumbered(numbers: NDArray[np.int32], painter: Painter, block: Block) -> NDArray[np.int32]:
    return look_up(numbers, painter(block))
