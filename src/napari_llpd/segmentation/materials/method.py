"""The "materials" preset: areas that look alike share a label wherever they lie."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.denoising import denoised, estimate_noise
from ...features.values import Features
from ...images.raster import Raster
from ...llpd.spanning_tree import Legs
from ...superpixels.division import Prepared
from ...superpixels.graph import SuperpixelGraph, cluster_means
from ...superpixels.slic import region_size_for
from ..method import Cleaner, Measurements, Recipe
from ..settings import SegmentSettings
from .likeness import likeness_legs
from .linking import Linking, fit_linking
from .metric import fit_metric, sample_pixels, spreads

if TYPE_CHECKING:
    from ..model import Model

N_SUPERPIXELS, FEWEST_SUPERPIXELS, MOST_SUPERPIXELS = 2000, 100, 100_000
# Smaller superpixels are noisy, and larger ones swallow cells and other small things.
SMALLEST_SIZE, LARGEST_SIZE = 4, 10
# Spectra darker than this share of the mean one are not brightened further.
DARKNESS = 0.05
# Materials differ by less of a cube's range than of a grey image's, and superpixels must follow.
SPECTRAL_GAIN = 3
N_PROBES = 2000
# A two-valued image has no noise to measure by, so its values count as this far apart.
TWO_VALUES_APART = 100

MOST_AUTOMATIC = 16
# Merges below this height, in noise deviations, or these shares of the highest, stay uncut.
FAINT_HEIGHT, LEAST_SHARE, LEAST_SHARE_OF_GREY = 0.25, 0.02, 0.2
# A height is above a clear gap if it is this many times the next, and this share of the highest.
CLEAR_GAP, GAP_SHARE = 4, 0.04
# A rim has at least this share of its superpixels' borders on each side, and its mean lies so
# nearly between those of the sides that the detour through it is at most this.
RIM_SIDE, RIM_DETOUR = 0.12, 1.03


class Space(NamedTuple):
    """The axes of the fitted metric, and the superpixels' means and spreads along them."""

    axes: NDArray[np.float64]
    points: NDArray[np.float64]
    spreads: NDArray[np.float64]


# Re-cuts and strokes share what was fitted for their model.
_spaces: "WeakKeyDictionary[Model, Space]" = WeakKeyDictionary()
_linkings: "WeakKeyDictionary[Model, Linking]" = WeakKeyDictionary()


def region_size(raster: Raster, share: float) -> int:
    size_for = partial(region_size_for, raster)
    size = min(max(size_for(N_SUPERPIXELS / share), SMALLEST_SIZE), LARGEST_SIZE)
    return max(min(size, size_for(FEWEST_SUPERPIXELS / share)), size_for(MOST_SUPERPIXELS))


def _cleaner(sample: Features, settings: SegmentSettings) -> Cleaner:
    if sample.feature_map.band_map.projection is not None:
        return _balanced_spectra
    noise = estimate_noise(sample)
    if _two_values(sample.values[0].ravel(), sample.valid.ravel()) is not None:
        # Averaging would make up values that are not there.
        noise = noise._replace(grain=(0.0,) * len(noise.grain))
    return partial(denoised, noise=noise)


def _two_values(values: NDArray[f32], valid: NDArray[np.bool_]) -> NDArray[f32] | None:
    """The two values that a sample of the valid ones has, if it has just two."""
    step = len(values) // N_PROBES | 1
    found = np.unique(values[::step][valid[::step]])
    return found if len(found) == 2 else None


def _balanced_spectra(features: Features) -> Features:
    """Magnify reduced spectra, and divide each by the square root of its length.

    Shade then matters half as much as a change of shape, and dark materials are told apart.
    """
    old, bands = features.feature_map, features.feature_map.band_map
    assert bands.projection is not None
    feature_map = replace(old, gain=SPECTRAL_GAIN * old.gain, noise=SPECTRAL_GAIN * old.noise)
    values = features.values * f32(SPECTRAL_GAIN)
    mean = bands.projection @ (bands.means if bands.gains is None else bands.means * bands.gains)
    usual = f32(np.linalg.norm(mean) * feature_map.gain)
    if usual > 0 and not bands.by_angle and not bands.offset:
        black = (-old.low * f32(feature_map.gain)).reshape(-1, *(1,) * features.valid.ndim)
        values -= black
        lengths = np.sqrt(np.einsum("c...,c...->...", values, values))
        values /= np.sqrt(lengths / usual + f32(DARKNESS))
        values += black
        values *= features.valid
    return replace(features, values=values, feature_map=feature_map)


def _measure(prepared: Prepared, settings: SegmentSettings) -> Measurements:
    graph = prepared.graph
    samples = sample_pixels(prepared.features.values, prepared.labels, graph.sizes, settings.seed)
    return Measurements(samples, np.empty((len(graph.pairs), 0)))


def _space(model: "Model") -> Space:
    if model not in _spaces:
        _spaces[model] = _fit_space(model.graph, model.measurements.per_superpixel)
    return _spaces[model]


def _fit_space(graph: SuperpixelGraph, samples: NDArray[f32]) -> Space:
    means = graph.means
    ends = _two_values(samples[:, 1], samples[:, 0] == 1) if means.shape[1] == 1 else None
    if ends is not None and ends[0] - 1e-6 < means.min() <= means.max() < ends[1] + 1e-6:
        # In a two-valued image, a superpixel that mixes them is no third material.
        is_high = means > np.average(means, axis=0, weights=graph.sizes)
        axes = np.full((1, 1), TWO_VALUES_APART / np.ptp(ends), float)
        return Space(axes, np.where(is_high, ends[1], ends[0]) * axes, np.ones(len(means)))
    axes = fit_metric(graph, samples)
    return Space(axes, means.dot(axes), spreads(graph, samples, axes))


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
        _linkings[model] = fit_linking(model.graph, model.tree, *_space(model), segments)
    return replace(_linkings[model], segments=segments)


RECIPE = Recipe(
    settings={
        "legs": "materials",
        "labelling": "cut",
        "to_pixels": "refined",
        "n_components": 16,
        "compactness": 6.0,
    },
    region_size=region_size,
    cleaner=_cleaner,
    measure=_measure,
    measures_sums=False,
    legs=_legs,
    count=_count,
    refine=linking,
)
