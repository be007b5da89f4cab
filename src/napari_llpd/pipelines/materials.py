"""The "materials" preset: areas that look alike share a label wherever they lie."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..embedding.linking import Linking, cluster_means, fit_linking
from ..images.denoising import denoised, estimate_noise
from ..images.features import Features
from ..images.raster import Raster
from ..paths.likeness import likeness_legs
from ..paths.spanning_tree import Legs
from ..superpixels.scatter import fit_metric, sample_pixels, spreads
from ..superpixels.slic import region_size_for
from .prepare import Prepared
from .recipe import Cleaner, Measurements, Recipe
from .segment_settings import SegmentSettings

if TYPE_CHECKING:
    from .model import Model

# The number of superpixels grows with the square root of the number of pixels, within limits.
SUPERPIXELS_PER_SIDE, SUPERPIXEL_LIMITS = 8, (2000, 100_000)
# Superpixels are no smaller than this, unless an image would have too few.
SMALLEST_SIZE, FEWEST_SUPERPIXELS = 4, 100
# Spectra darker than this share of the mean one are not brightened further.
DARKNESS = 0.05

MOST_AUTOMATIC = 16
# Merges below this height, in noise deviations, or these shares of the highest, stay uncut.
FAINT_HEIGHT, LEAST_SHARE, LEAST_SHARE_OF_GREY = 0.25, 0.02, 0.15
# A height is above a clear gap if it is this many times the next, and this share of the highest.
CLEAR_GAP, GAP_SHARE = 4, 0.04
# A rim has at least this share of its superpixels' borders on each side, and its mean lies so
# nearly between those of the sides that the detour through it is at most this.
RIM_SIDE, RIM_DETOUR = 0.12, 1.03


class Space(NamedTuple):
    """The axes of the fitted metric, and the superpixels' means along them."""

    axes: NDArray[np.float64]
    points: NDArray[np.float64]


# Re-cuts and strokes share what was fitted for their model.
_spaces: "WeakKeyDictionary[Model, Space]" = WeakKeyDictionary()
_linkings: "WeakKeyDictionary[Model, Linking]" = WeakKeyDictionary()


def region_size(raster: Raster) -> int:
    size_for = partial(region_size_for, raster.shape, raster.spacing)
    wanted = int(np.clip(SUPERPIXELS_PER_SIDE * raster.n_pixels**0.5, *SUPERPIXEL_LIMITS))
    return max(size_for(wanted), min(SMALLEST_SIZE, size_for(FEWEST_SUPERPIXELS)))


def _cleaner(sample: Features, settings: SegmentSettings) -> Cleaner:
    if sample.feature_map.band_map.projection is None:
        return partial(denoised, noise=estimate_noise(sample))
    return without_half_the_shade


def without_half_the_shade(features: Features) -> Features:
    """Divide each reduced spectrum by the square root of its length.

    Shade then matters half as much as a change of shape, and dark materials are told apart.
    """
    feature_map = features.feature_map
    bands = feature_map.band_map
    if bands.projection is None or bands.by_angle or bands.offset:
        return features
    mean = bands.projection @ (bands.means if bands.gains is None else bands.means * bands.gains)
    usual = f32(np.linalg.norm(mean) * feature_map.gain)
    if not usual > 0:
        return features
    black = (-feature_map.low * f32(feature_map.gain)).reshape(-1, *(1,) * features.valid.ndim)
    values = features.values - black
    lengths = np.sqrt(np.einsum("c...,c...->...", values, values))
    values /= np.sqrt(lengths / usual + f32(DARKNESS))
    values += black
    values *= features.valid
    return replace(features, values=values)


def _measure(prepared: Prepared, settings: SegmentSettings) -> Measurements:
    graph = prepared.graph
    samples = sample_pixels(prepared.features.values, prepared.labels, graph.sizes, settings.seed)
    return Measurements(samples, np.empty((len(graph.pairs), 0)))


def _space(model: "Model") -> Space:
    if model not in _spaces:
        axes = fit_metric(model.graph, model.measurements.per_superpixel)
        _spaces[model] = Space(axes, model.graph.means.dot(axes))
    return _spaces[model]


def _legs(model: "Model") -> Legs:
    return likeness_legs(model.graph, _space(model).points, model.settings.seed)


def _count(model: "Model") -> int:
    """Stop at the last clear gap between merge heights, or else where they become faint."""
    heights = np.r_[model.tree.heights[::-1][:MOST_AUTOMATIC], 0]
    if not heights[0]:
        return 1
    points = _space(model).points
    is_strong = heights[:-1] > max(FAINT_HEIGHT, GAP_SHARE * heights[0])
    gaps = np.flatnonzero(is_strong & (heights[:-1] > CLEAR_GAP * heights[1:]))
    if len(gaps) and gaps[-1] > 0:
        count = gaps[-1] + 2
    else:
        # With one or two channels, every shade between two materials would pass for a third.
        share = LEAST_SHARE if points.shape[1] > 2 else LEAST_SHARE_OF_GREY
        count = 1 + np.count_nonzero(heights[:-1] > max(FAINT_HEIGHT, share * heights[0]))
    count = min(count, MOST_AUTOMATIC)
    while count > 2 and _newest_is_rim(model, points, count):
        count -= 1
    return max(int(count), 2)


def _newest_is_rim(model: "Model", points: NDArray[np.float64], count: int) -> bool:
    """Whether the last segment of a cut is only the blurred edge between two others."""
    graph = model.graph
    clusters = model.tree.cut(count, graph.sizes) - 1
    ends = clusters[graph.pairs]
    is_newest = ends == count - 1
    touching = is_newest.any(axis=1)
    borders = np.bincount(ends[touching].min(axis=1), graph.borders[touching], count)
    first, second = np.argsort(-borders[:-1])[:2]
    if borders[second] <= RIM_SIDE * (borders.sum() + borders[-1]):
        return False
    means = cluster_means(points, graph.sizes, clusters)
    sides = np.linalg.norm(means[[first, second]] - means[-1], axis=1).sum()
    return bool(sides < RIM_DETOUR * np.linalg.norm(means[first] - means[second]))


def linking(model: "Model", segments: NDArray[np.int32]) -> Linking:
    """The way back to pixels for these labels of the superpixels."""
    if model not in _linkings:
        axes, points = _space(model)
        strays = spreads(model.graph, model.measurements.per_superpixel, axes)
        _linkings[model] = fit_linking(model.graph, model.tree, axes, points, strays, segments)
    return replace(_linkings[model], segments=segments)


RECIPE = Recipe(
    settings={
        "legs": "materials",
        "labelling": "cut",
        "to_pixels": "refined",
        "n_components": 16,
        "compactness": 2.0,
    },
    region_size=region_size,
    cleaner=_cleaner,
    measure=_measure,
    legs=_legs,
    count=_count,
    refine=linking,
)
