"""The "materials" preset: areas that look alike share a label wherever they lie."""

from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.denoising import denoised, estimate_noise
from ...features.values import Features
from ...llpd.queries import count_at_clear_gap
from ...llpd.spanning_tree import Legs
from ...superpixels.graph import Measurements, SuperpixelGraph, cluster_means
from ...superpixels.oversegmentation import Oversegmentation
from ...superpixels.sizing import Sizing
from ...tiling.division import Analysis
from ..method import Method
from ..settings import SegmentSettings
from .likeness import likeness_legs
from .linking import Linking, fit_linking
from .metric import fit_metric, sample_pixels, spreads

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
# A clear gap counts only under a height of this share of the highest.
GAP_SHARE = 0.04
# A rim has at least this share of its superpixels' borders on each side, and its mean lies so
# nearly between those of the sides that the detour through it is at most this.
RIM_SIDE, RIM_DETOUR = 0.12, 1.03


class Space(NamedTuple):
    """The axes of the fitted metric, and the superpixels' means and spreads along them."""

    axes: NDArray[np.float64]
    points: NDArray[np.float64]
    spreads: NDArray[np.float64]


class Materials(Method):
    preset: ClassVar = {
        "legs": "materials",
        "labelling": "cut",
        "to_pixels": "refined",
        "n_components": 16,
        "compactness": 6.0,
    }
    # Smaller superpixels are noisy, and larger ones swallow cells and other small things.
    sizing = Sizing(2000, smallest=4, largest=10, fewest=100)

    @staticmethod
    def analysis(sample: Features, settings: SegmentSettings, shape: tuple[int, ...]) -> Analysis:
        measure = partial(_measure, settings.seed)
        if sample.feature_map.band_map.projection is not None:
            return Analysis(_balanced_spectra, measure)
        noise = estimate_noise(sample)
        if _two_values(sample.values[0].ravel(), sample.valid.ravel()) is not None:
            # Averaging would make up values that are not there.
            noise = noise._replace(grain=(0.0,) * len(noise.grain))
        return Analysis(partial(denoised, noise=noise), measure)

    @cached_property
    def space(self) -> Space:
        return _fit_space(self.graph, self.summary.measurements.samples["values"])

    def legs(self) -> Legs:
        return likeness_legs(self.graph, self.space.points, self.settings.seed)

    def count(self) -> int:
        """Stop at the last clear gap between merge heights, or else where they become faint."""
        heights = np.r_[self.tree.heights[::-1][:MOST_AUTOMATIC], 0]
        if not heights[0]:
            return 1
        points = self.space.points
        count = count_at_clear_gap(heights, max(FAINT_HEIGHT, GAP_SHARE * heights[0]))
        if count <= 2:
            # With one or two channels, every shade between two materials would pass for a third.
            share = LEAST_SHARE if points.shape[1] > 2 else LEAST_SHARE_OF_GREY
            count = self.tree.count_above(max(FAINT_HEIGHT, share * heights[0]))
        count = min(count, MOST_AUTOMATIC)
        while count > 2 and _is_rim(self.graph, points, self.tree.cut(count, self.graph.sizes) - 1):
            count -= 1
        return max(count, 2)

    def labeller(self, segments: NDArray[np.int32]) -> Linking:
        return replace(self._linking, segments=segments)

    @cached_property
    def _linking(self) -> Linking:
        return fit_linking(self.graph, self.tree, *self.space, np.empty(0, np.int32))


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


def _measure(seed: int, divided: Oversegmentation, _: Features) -> Measurements:
    samples = sample_pixels(divided.features.values, divided.labels, divided.graph.sizes, seed)
    return Measurements({}, {"values": samples})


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


def _is_rim(
    graph: SuperpixelGraph, points: NDArray[np.float64], clusters: NDArray[np.int32]
) -> bool:
    """Whether the last cluster of a cut is only the blurred edge between two others."""
    count = clusters.max() + 1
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
