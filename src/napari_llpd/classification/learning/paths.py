"""Where paths of short legs lead from the strokes, within the image that they were painted on."""

from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.filters import blur, padded_into_gaps
from ...features.pyramid import resized
from ...features.scaling import noise_level
from ...features.values import FeatureMap, Features
from ...images.raster import Raster, cell_shape
from ...llpd.dendrogram import Dendrogram
from ...llpd.spanning_tree import Legs, euclidean_legs
from ...runtime import checkpoint, fast_kernel, kernel
from ...superpixels.oversegmentation import divide
from ...superpixels.sizing import Sizing
from ...tiling.division import Analysis
from ...tiling.whole import divide_image
from .. import constants
from ..settings import ClassifierSettings
from ..strokes import Marks
from .metric import whitening_axes

SIZING = Sizing(aim=8000, smallest=2, largest=10, fewest=100)
# From this side on, squares this share as wide score as well as superpixels, and cost far less.
SQUARE_FROM, SQUARE_SHARE = 8, 0.7
# Even a leg of length 0 costs this much, so that a walk ends in a flat area too.
STEP_COST, LONGEST_WALK, N_SWEEPS = 0.1, 32, 4


class Paths(NamedTuple):
    """An image's superpixels, which may be lazy, and their dendrogram in typical legs.

    Each element of `superpixels` is `steps` pixels long. `costs` are what the legs between `pairs`
    of neighbours add to a walk. An LLPD over `longest` crosses a gap.
    """

    superpixels: Any
    steps: tuple[int, ...]
    tree: Dendrogram
    pairs: NDArray[np.int32]
    costs: NDArray[f32]
    longest: float

    def owners(self, pixels: NDArray[np.intp]) -> NDArray[np.int32]:
        """The superpixel, from 1, at each row of coordinates."""
        places = (pixels // self.steps).T
        return np.asarray(getattr(self.superpixels, "vindex", self.superpixels)[*places])

    def distances(self, marks: Marks) -> NDArray[f32]:
        """The LLPD and the cheapest walk to each class, as (superpixels from 0, 2, classes)."""
        classes, ranks = np.unique(marks.labels, return_inverse=True)
        owners, places = np.unique(self.owners(marks.pixels), return_inverse=True)
        claims = np.bincount(places * len(classes) + ranks, minlength=len(owners) * len(classes))
        claims = claims.reshape(len(owners), -1)
        # Only the largest claim seeds a superpixel, so a slip of the brush does not spread.
        is_seed = claims == claims.max(axis=1, keepdims=True)
        count = self.tree.n_points
        distances = np.full((2 * count, len(classes)), self.longest + 1, f32)
        distances[owners] *= ~is_seed
        _lower_to_llpd(self.tree.children, self.tree.heights, distances[1:])
        llpd = distances[: count + 1]
        # A gap is no sign of a difference.
        llpd = np.where(llpd > self.longest + 0.5, _neutral(llpd.T)[:, np.newaxis], llpd)
        walks = np.full((count + 1, len(classes)), LONGEST_WALK, f32)
        walks[owners] *= ~is_seed
        _lower_to_walks(self.pairs, self.costs, walks[1:])
        return np.stack([llpd, walks], axis=1)


def whole_paths(features: Features, settings: ClassifierSettings) -> Paths:
    size = settings.region_size or SIZING.region_size(features.raster)
    if size >= SQUARE_FROM and not settings.region_size:
        return _square_paths(features, round(SQUARE_SHARE * size))
    noise = noise_level(features.values, features.valid)
    features = replace(features, feature_map=replace(features.feature_map, noise=noise))
    divided = divide(_blurred(features), replace(settings, region_size=size))
    return _paths(divided.labels, divided.graph.pairs, divided.graph.means, features.feature_map)


def _square_paths(features: Features, side: int) -> Paths:
    steps = cell_shape(features.shape, features.aspect, side)
    zooms = tuple(1 / step for step in steps)
    cells = tuple(-(-length // step) for length, step in zip(features.shape, steps, strict=True))
    means, valid = resized(features.values, zooms, cells), np.ones(cells, bool)
    if not features.valid.all():
        weights = resized(features.valid[np.newaxis].astype(f32), zooms, cells)[0]
        means, valid = means / np.maximum(weights, f32(1e-6)), weights > 0
    squares = valid.cumsum(dtype=np.int32).reshape(cells) * valid
    # Each square with the next along each axis, in scan order.
    pairs = np.zeros((*cells, len(cells), 2), np.int32)
    pairs[..., 0] = squares[..., np.newaxis]
    for axis in range(len(cells)):
        pairs[..., axis, 1].swapaxes(0, axis)[:-1] = squares.swapaxes(0, axis)[1:]
    pairs = pairs.reshape(-1, 2)
    pairs = pairs.compress((pairs[:, 0] > 0) & (pairs[:, 1] > 0), axis=0) - 1
    means = means.reshape(len(means), -1).compress(valid.ravel(), axis=1).T
    return _paths(squares, pairs, means, features.feature_map)._replace(steps=steps)


def tiled_paths(raster: Raster, settings: ClassifierSettings, tile_size: int) -> Paths:
    size = settings.region_size or SIZING.region_size(raster)
    divided = divide_image(
        raster, replace(settings, region_size=size, tile_size=tile_size), _blurring
    )
    graph = divided.summary.graph
    return _paths(divided.superpixels, graph.pairs, graph.means, divided.summary.feature_map)


def _paths(
    superpixels: Any, pairs: NDArray[np.int32], means: NDArray[Any], feature_map: FeatureMap
) -> Paths:
    checkpoint("Linking superpixels")
    if not feature_map.colour_space and means.shape[1] > 1:
        means = means.dot(whitening_axes(means, constants.WHITENING))
    lengths = euclidean_legs(means, pairs).lengths
    if lengths.any():
        # The mean keeps an image without noise from having a unit of 0.
        lengths /= np.median(lengths) + lengths.mean() / 10
    longest = lengths.max(initial=0)
    # A chain of still longer legs joins the islands between gaps.
    chain = np.arange(len(means), dtype=np.int32).repeat(2)[1:-1].reshape(-1, 2)
    legs = Legs(np.vstack([pairs, chain]), np.r_[lengths, np.full(len(chain), longest + 1)])
    tree, costs = Dendrogram.from_legs(legs, len(means)), np.square(lengths) + STEP_COST
    return Paths(superpixels, (1,) * superpixels.ndim, tree, pairs, costs.astype(f32), longest)


def _blurring(_: Features) -> Analysis:
    return Analysis(prefilter=_blurred, reach=2)


def _blurred(features: Features) -> Features:
    """Grain would shatter the superpixels, and mending them costs more than finding them."""
    values = padded_into_gaps(features.values, features.valid, 2)
    values = blur(values, np.ones(len(values), f32))
    return replace(features, values=values if features.valid.all() else values * features.valid)


def path_scores(
    distances: NDArray[f32], painted: NDArray[Any], classes: NDArray[Any]
) -> NDArray[f32]:
    """What the `distances` to the `painted` classes add to the score of each of all `classes`."""
    llpd, walks = np.moveaxis(distances, 0, -1).copy()
    filled = np.tile(_neutral(llpd), (len(classes), 1))
    ranks = np.searchsorted(classes, painted)
    filled[ranks] = llpd
    scores = np.log(filled + f32(constants.SHORT_LEG)) * f32(-constants.PATH_WEIGHT)
    scores[ranks] += f32(constants.NEARBY_WEIGHT) * np.exp(walks / f32(-constants.NEARBY_REACH))
    return scores.T.copy()


def _neutral(llpd: NDArray[f32]) -> NDArray[f32]:
    """A class that is painted only beyond a gap, or on other images, counts as near as any."""
    return reduce(np.minimum, llpd).clip(1)


@kernel
def _lower_to_llpd(
    children: NDArray[np.int32], heights: NDArray[np.float64], distances: NDArray[f32]
) -> None:
    """`distances` has a row for each node, and begins as 0 at the seeds and the largest elsewhere.

    A node that has a seed below it is at most its own height away. Any other is as far as its
    parent.
    """
    n_points, n_classes = len(heights) + 1, distances.shape[1]
    for merge in range(len(heights)):
        left, right, height = children[merge, 0], children[merge, 1], f32(heights[merge])
        for k in range(n_classes):
            nearer = min(distances[left, k], distances[right, k])
            distances[n_points + merge, k] = max(nearer, height)
    for merge in range(len(heights) - 1, -1, -1):
        for side in range(2):
            child = children[merge, side]
            for k in range(n_classes):
                distances[child, k] = min(distances[child, k], distances[n_points + merge, k])


@fast_kernel
def _lower_to_walks(pairs: NDArray[np.int32], costs: NDArray[f32], walks: NDArray[f32]) -> None:
    """Sweep down the image and up again, as a chamfer distance does. `pairs` are in scan order."""
    for sweep in range(N_SWEEPS):
        for step in range(len(pairs)):
            leg = len(pairs) - 1 - step if sweep % 2 else step
            a, b, cost = np.uint32(pairs[leg, 0]), np.uint32(pairs[leg, 1]), costs[leg]
            for k in range(walks.shape[1]):
                here, there = walks[a, k], walks[b, k]
                walks[a, k], walks[b, k] = min(here, there + cost), min(there, here + cost)
