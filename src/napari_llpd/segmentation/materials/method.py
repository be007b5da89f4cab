"""The "materials" preset: areas that look alike share a label wherever they lie."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.values import Features
from ...llpd.spanning_tree import Legs
from ...superpixels.graph import neighbour_lists
from ...superpixels.sizing import Sizing
from ...tiling.division import Analysis, Summary
from ..method import Method
from ..settings import SegmentSettings
from . import constants
from .counting import count_materials
from .joining import joined_points
from .likeness import likeness_legs
from .linking import Linking, Placing, central_members
from .metric import fit_metric
from .preparation import fit_preparation
from .shading import fit_shading
from .thresholds import Division, divide
from .tones import fit_tones

# Thresholds are fitted on about this many pixels, and on at least two of every superpixel.
N_THRESHOLD_SAMPLES = 32_768


class Materials(Method):
    """Thresholds divide shades and blocks from above. Merging does the rest, and all of spectra."""

    preset: ClassVar = {
        "legs": "materials",
        "labelling": "cut",
        "to_pixels": "refined",
        "n_components": 16,
        "compactness": 6.0,
    }
    uses = ("features", "feature_scale", "shading")
    # Smaller superpixels are noisy, and larger ones swallow cells and other small things.
    sizing = Sizing(2000, smallest=4, largest=10, fewest=100)

    def __init__(self, summary: Summary, settings: SegmentSettings) -> None:
        super().__init__(summary, settings)
        sums, samples, _ = summary.measurements
        self._block, self._has_spectra = sums.get("block"), "spectra" in samples
        self._samples = samples["spectra" if self._has_spectra else "shades"]

    @staticmethod
    def analysis(sample: Features, settings: SegmentSettings, shape: tuple[int, ...]) -> Analysis:
        preparation = fit_preparation(sample, settings, shape)
        reach = preparation.block.reach if preparation.block else 0
        return Analysis(preparation.prefilter, preparation.measure, reach)

    def legs(self) -> Legs:
        _, leaves, cuts, ceilings, points, _ = self._division
        pairs, lengths = likeness_legs(self.graph, points, leaves)
        lengths = np.minimum(lengths, 0.999 * ceilings[leaves[pairs[:, 0]]])
        return Legs(np.r_[pairs, cuts.pairs], np.r_[lengths, cuts.lengths])

    def count(self) -> int:
        return count_materials(self.tree, self.graph, self._division)

    def labeller(self, segments: NDArray[np.int32]) -> Linking:
        return replace(self._linking, segments=segments)

    @cached_property
    def _place(self) -> Placing:
        if self._has_spectra:
            return partial(_project, fit_metric(self.graph, self._samples).astype(f32))
        is_lit = "noise" in self.summary.measurements.samples and self.settings.shading == "correct"
        is_colour = self.summary.feature_map.colour_space in ("lab", "luv")
        shading = fit_shading(self.graph) if is_lit else None
        return fit_tones(self.graph, self._samples, shading, is_colour)

    @cached_property
    def _points(self) -> NDArray[f32]:
        """The superpixels' mean values, placed."""
        return self._place(self.graph.means.astype(f32), np.arange(len(self.graph.sizes)))

    @cached_property
    def _pixels(self) -> tuple[NDArray[f32], NDArray[f32]]:
        """Some pixels of each superpixel, placed, and their squared distances from its point."""
        count, _, n_channels = self._samples.shape
        samples = self._samples[:, : max(N_THRESHOLD_SAMPLES // count, 2)]
        owners = np.arange(count).repeat(samples.shape[1])
        pixels = self._place(samples.reshape(-1, n_channels), owners).reshape(samples.shape)
        gaps = pixels - self._points[:, np.newaxis]
        return pixels, np.einsum("ijk,ijk->ij", gaps, gaps)

    @cached_property
    def _noise(self) -> float:
        """The usual distance between the points of neighbouring pixels of shades."""
        steps = self.summary.measurements.samples.get("noise")
        if steps is None:
            return 0
        strays = np.linalg.norm(self._samples[:, 0] - self.graph.means, axis=1)
        magnification = np.sqrt(np.median(self._pixels[1][:, 0])) / (np.median(strays) or 1)
        return float(np.median(steps) * magnification)

    @cached_property
    def _division(self) -> Division:
        points, sizes = self._points, self.graph.sizes
        if self._block is not None:
            points = joined_points(
                self.graph, points, self._block, self.settings.features == "dinov2"
            )
            return divide(points, points, sizes, 0, constants.MOST_LEAVES)
        if self._has_spectra:
            return divide(points, points, sizes, 0, 1)
        pixels, squares = self._pixels
        is_noise = squares <= (constants.NOISE_REACH * self._noise) ** 2
        samples = np.where(is_noise[..., np.newaxis], points[:, np.newaxis], pixels)
        samples, weights = samples.reshape(-1, points.shape[1]), sizes.repeat(squares.shape[1])
        return divide(points, samples, weights, self._noise, constants.MOST_LEAVES)

    @cached_property
    def _linking(self) -> Linking:
        graph, points = self.graph, self._points
        starts, members = neighbour_lists(graph.pairs, len(points))
        # A thin line through a superpixel does not count as its spread, but texture does. A few
        # samples say little, so it is averaged with those around.
        squares = np.sort(self._pixels[1], axis=1)
        logs = np.log1p(squares[:, (squares.shape[1] - 1) // 2])
        spreads = np.exp(np.add.reduceat(logs[members], starts[:-1]) / np.diff(starts))
        penalties = np.outer(spreads, (constants.NEAR_PENALTY, constants.FAR_PENALTY)).astype(f32)
        tolerances = penalties[:, 0].copy()
        if self._block is None:
            thresholds, leaves = self._division[:2]
            clusters = self.tree.cut(constants.N_LANDMARKS, graph.sizes) - 1
            # Each leaf needs a landmark, even if that cut leaves it joined to another.
            keys = clusters * constants.MOST_LEAVES + leaves
            clusters = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
            landmarks = central_members(points, graph.sizes, clusters)
            if len(thresholds.levels):
                tolerances[:] = (constants.NOISE_REACH * self._noise) ** 2
        else:
            # A pixel has only its values, which say nothing about distant superpixels.
            thresholds, leaves = divide(points, points, graph.sizes, 0, 1)[:2]
            landmarks = np.empty(0, np.int32)
        return Linking(
            self._place, points, tolerances, penalties, thresholds, leaves, starts, members,
            landmarks, leaves,
        )  # fmt: skip


def _project(axes: NDArray[f32], values: NDArray[f32], owners: NDArray[Any]) -> NDArray[f32]:
    return values @ axes
