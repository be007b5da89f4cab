"""The "materials" preset: areas that look alike share a label wherever they lie."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..embedding.linking import Linking
from ..images.denoising import denoised, estimate_noise
from ..images.features import Features
from ..images.raster import Raster
from ..paths.likeness import likeness_legs
from ..paths.spanning_tree import Legs
from ..superpixels.scatter import Metric, fit_metric, sample_pixels, spreads
from ..superpixels.slic import region_size_for
from .prepare import Prepared
from .recipe import Cleaner, Measurements, Painter, Recipe
from .segment_settings import SegmentSettings

if TYPE_CHECKING:
    from .model import Model

# The number of superpixels grows with the square root of the number of pixels, within limits.
SUPERPIXELS_PER_SIDE, SUPERPIXEL_LIMITS = 8, (2000, 100_000)
# Superpixels are no smaller than this, unless an image would have too few.
SMALLEST_SIZE, FEWEST_SUPERPIXELS = 4, 100
# Spectra darker than this share of the mean one are not brightened further.
DARKNESS = 0.05
N_LANDMARKS = 32
MOST_AUTOMATIC = 20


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
    values, count = prepared.features.values, len(graph.sizes)
    samples = sample_pixels(values, prepared.labels, count, settings.seed)
    return Measurements(samples, np.empty((len(graph.pairs), 0)))


class Space(NamedTuple):
    """The superpixels in the fitted metric, and what the way back needs of them."""

    metric: Metric
    points: NDArray[np.float64]


def _space(model: "Model") -> Space:
    metric = fit_metric(model.graph, model.measurements.per_superpixel)
    return Space(metric, model.graph.means.dot(metric.axes))


def _legs(model: "Model") -> Legs:
    metric, points = _space(model)
    return likeness_legs(model.graph, points / metric.noise**0.5, model.settings.seed)


def _count(model: "Model") -> int:
    return min(2, model.tree.n_points)


def _landmarks(model: "Model", points: NDArray[np.float64]) -> NDArray[np.int32]:
    """In each cluster of a fine cut, the superpixel that is nearest to its mean."""
    sizes = model.graph.sizes
    clusters = model.tree.cut(N_LANDMARKS, sizes) - 1
    sums = np.stack([np.bincount(clusters, sizes * column) for column in points.T], axis=1)
    gaps = points - (sums / np.bincount(clusters, sizes)[:, np.newaxis])[clusters]
    order = np.argsort(np.einsum("ij,ij->i", gaps, gaps))
    return order[np.unique(clusters[order], return_index=True)[1]].astype(np.int32)


def _refine(model: "Model", segments: NDArray[np.int32]) -> Painter:
    metric, points = _space(model)
    return Linking(
        metric.axes.astype(f32),
        points.astype(f32),
        spreads(model.graph, model.measurements.per_superpixel, metric),
        *model.neighbours,
        _landmarks(model, points),
        segments,
    )


RECIPE = Recipe(
    settings={
        "legs": "materials",
        "labelling": "cut",
        "to_pixels": "refined",
        "n_components": 12,
        "compactness": 5.0,
    },
    region_size=region_size,
    cleaner=_cleaner,
    measure=_measure,
    legs=_legs,
    count=_count,
    refine=_refine,
)
