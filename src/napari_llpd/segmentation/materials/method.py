"""The "materials" preset: areas that look alike share a label wherever they lie."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.values import Features
from ...llpd.dendrogram import Dendrogram
from ...llpd.spanning_tree import Legs
from ...superpixels.graph import neighbour_lists
from ...superpixels.sizing import Sizing
from ...tiling.division import Analysis, Summary
from ..method import Method
from ..settings import SegmentSettings
from . import constants
from .counting import count_materials
from .division import Division, central_members, quantile
from .joining import joined_points
from .likeness import Likeness
from .linking import Linking, Placing
from .metric import fit_metric
from .mixture import redrawn
from .preparation import fit_preparation
from .shading import fit_shading
from .thresholds import divide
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
    }
    uses = ("features", "feature_scale", "shading")
    # Smaller superpixels are noisy, and larger ones swallow cells and other small things.
    sizing = Sizing(1500, smallest=4, largest=10, fewest=100)

    @classmethod
    def sizing_for(cls, settings: SegmentSettings) -> Sizing:
        """A texture is wider than a cell."""
        return cls.sizing._replace(largest=16) if settings.features == "texture" else cls.sizing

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
        leaves, cuts, ceilings, *_ = self._division
        pairs, lengths = self._likeness.legs(leaves)
        lengths = np.minimum(lengths, 0.999 * ceilings[leaves[pairs[:, 0]]])
        return Legs(np.r_[pairs, cuts.pairs], np.r_[lengths, cuts.lengths])

    def tree_for(self, n_segments: int) -> Dendrogram:
        _, cuts, ceilings, *_ = self._division
        # No merge within a leaf can come between these cuts.
        is_settled = n_segments <= 1 + np.count_nonzero(cuts.lengths >= ceilings.max())
        return self._leaf_tree if is_settled else self.tree

    @cached_property
    def _leaf_tree(self) -> Dendrogram:
        leaves, cuts, *_ = self._division
        everyone, heads = np.arange(len(leaves)), np.empty(len(cuts.pairs) + 1, np.intp)
        heads[leaves] = everyone
        pairs = np.r_[np.c_[heads[leaves], everyone], cuts.pairs]
        legs = Legs(pairs, np.r_[np.zeros(len(leaves)), cuts.lengths])
        return Dendrogram.from_legs(legs, len(leaves))

    def count(self) -> int:
        return count_materials(self.tree, self.graph, self._division)

    def labeller(self, segments: NDArray[np.int32]) -> Linking:
        linking = replace(self._linking, segments=segments)
        if self._block is not None or linking.leaf_labels.all():
            return linking
        return replace(linking, landmarks=self._landmarks)

    @cached_property
    def _place(self) -> Placing:
        if self._has_spectra:
            axes = fit_metric(self.graph, self._samples, self.settings.shading == "correct")
            return partial(_project, axes.astype(f32))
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
        pixels = self._place(samples.reshape(-1, n_channels), owners).reshape(
            *samples.shape[:2], -1
        )
        gaps = pixels - self._points[:, np.newaxis]
        return pixels, np.einsum("ijk,ijk->ij", gaps, gaps)

    @cached_property
    def _noise(self) -> float:
        """The usual distance between the points of neighbouring pixels of shades."""
        steps = self.summary.measurements.samples.get("noise")
        if steps is None:
            return 0
        strays = np.linalg.norm(self._samples[:, 0] - self.graph.means, axis=1)
        magnification = quantile(self._pixels[1][:, 0], 0.5) ** 0.5 / (quantile(strays, 0.5) or 1)
        return quantile(steps, 0.5) * magnification

    @cached_property
    def _likeness(self) -> Likeness:
        if self._has_spectra and self._block is None:
            return Likeness(self.graph, self._points, is_thorough=True)
        return Likeness(self.graph, self._division.points, is_thorough=False)

    @cached_property
    def _division(self) -> Division:
        points, sizes = self._points, self.graph.sizes
        if self._block is not None:
            points = joined_points(
                self.graph, points, self._block, self.settings.features == "dinov2"
            )
            return divide(points, points, sizes, 0)
        if self._has_spectra:
            legs = self._likeness.legs(np.zeros(len(points), np.int32))
            return redrawn(Dendrogram.from_legs(legs, len(points)), self.graph, points)
        pixels, squares = self._pixels
        is_noise = squares <= (constants.NOISE_REACH * self._noise) ** 2
        samples = np.where(is_noise[..., np.newaxis], points[:, np.newaxis], pixels)
        samples, weights = samples.reshape(-1, points.shape[1]), sizes.repeat(squares.shape[1])
        return divide(points, samples, weights, self._noise)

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
        # A pixel has only its values, which say nothing about a block's cuts or far superpixels.
        thresholds = self._division.thresholds if self._block is None else None
        leaves = np.zeros(len(points), np.int32)
        if thresholds:
            leaves = self._division.leaves
            tolerances[:] = (constants.NOISE_REACH * self._noise) ** 2
        return Linking(
            self._place, points, tolerances, penalties, thresholds, leaves, starts, members,
            np.empty(0, np.int32), leaves,
        )  # fmt: skip

    @cached_property
    def _landmarks(self) -> NDArray[np.int32]:
        # Each leaf needs a landmark, even if this cut leaves it joined to another.
        clusters = self.tree.cut(constants.N_LANDMARKS, self.graph.sizes)
        keys = clusters * constants.MOST_LEAVES + self._linking.leaves
        clusters = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        return central_members(self._points, self.graph.sizes, clusters)


def _project(axes: NDArray[f32], values: NDArray[f32], owners: NDArray[Any]) -> NDArray[f32]:
    return values @ axes
