"""The "regions" preset: legs as long as the chance that a border is an outline."""

import math
from functools import partial
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...features.blocks import FeatureBlock, fit_block
from ...features.components import comparable
from ...features.denoising import denoised, estimate_noise
from ...features.values import Features
from ...llpd.merging import merge_regions
from ...llpd.queries import count_at_clear_gap
from ...llpd.spanning_tree import Legs
from ...superpixels.graph import Measurements
from ...superpixels.oversegmentation import Oversegmentation
from ...superpixels.sizing import Sizing
from ...tiling.division import Analysis
from ..method import Method
from ..settings import SegmentSettings
from .appearance import Appearance, bin_size, channel_gains, measure_appearance
from .block_cues import profiles
from .border_cues import log_odds, starting_sums
from .constants import (
    AUTOMATIC_HEIGHTS,
    CELL_SHARE,
    FAINTEST,
    GAP_REACH,
    HASTE,
    HURRIED_ABOVE,
    SMALLEST_MEAN_AREA,
    WEIGHTS,
)
from .islands import join_islands, pairs_across_gaps


class Regions(Method):
    preset: ClassVar = {"legs": "regions", "labelling": "cut", "to_pixels": "superpixel"}
    uses = ("features", "feature_scale")
    # A smaller superpixel has too few pixels to show a texture.
    sizing = Sizing(1400, smallest=9, fewest=200)

    @staticmethod
    def analysis(sample: Features, settings: SegmentSettings, shape: tuple[int, ...]) -> Analysis:
        assert settings.region_size is not None
        noise, size = estimate_noise(sample), settings.region_size
        prefilter = partial(denoised, noise=noise, bin_size=bin_size(size))
        block = None
        if settings.features != "values":
            block = fit_block(settings.features, sample, settings, shape, CELL_SHARE * size)
        reach = block.reach if block else 0
        return Analysis(prefilter, partial(_measure, size, block), reach, is_anchored=True)

    def sums(self) -> tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.float32]]:
        """The rows for superpixels, their pairs, and the rows for those, where merging starts."""
        graph, measured, feature_map, shape, aspect = self.summary
        contours = measured.borders
        assert contours is not None
        if graph.sizes.sum() < math.prod(shape):
            # A dead row or a seam between scans is no outline: its two sides count as neighbours.
            assert self.settings.region_size is not None
            reach = GAP_REACH * self.settings.region_size
            across = pairs_across_gaps(graph.pairs, graph.centres * aspect, reach)
            borders = np.pad(graph.borders, (0, len(across)), constant_values=2)
            graph = graph._replace(pairs=np.concatenate([graph.pairs, across]), borders=borders)
            contours = np.pad(contours, ((0, len(across)), (0, 0)))
        appearance = Appearance(measured.sums["textons"], contours)
        gains = channel_gains(feature_map)
        regions, sums = starting_sums(graph, appearance, gains, shape, self._profiles())
        return regions, graph.pairs, sums

    def _profiles(self) -> NDArray[np.float32] | None:
        sums, sizes = self.summary.measurements.sums.get("block"), self.graph.sizes
        if sums is None:
            return None
        return profiles(comparable(sums, sizes, self.settings.features == "dinov2"), sizes)

    @property
    def _kind(self) -> str:
        """Whose weights apply. The user's own features are trusted as much as DINOv2's."""
        return "dinov2" if callable(self.settings.features) else self.settings.features

    def legs(self) -> Legs:
        graph, gains = self.graph, channel_gains(self.summary.feature_map)
        weights = np.array(WEIGHTS[self._kind], np.float32)
        merges = merge_regions(
            *self.sums(), partial(log_odds, weights), HASTE, hurried_above=HURRIED_ABOVE
        )
        chances = (1 + np.tanh(merges.heights().astype(float) / 2)) / 2
        return join_islands(Legs(merges.legs, chances), graph.sizes, graph.means * gains)

    def count(self) -> int:
        """Cut the borders that are likely outlines, or all above a clear gap among the others."""
        falling = self.tree.heights[::-1][: len(self.graph.sizes) // 4]
        likely = self.tree.count_above(AUTOMATIC_HEIGHTS[self._kind])
        count = max(likely, count_at_clear_gap(falling, FAINTEST))
        return max(2, min(count, int(self.graph.sizes.sum()) // SMALLEST_MEAN_AREA))


def _measure(
    region_size: int, block: FeatureBlock | None, divided: Oversegmentation, unfiltered: Features
) -> Measurements:
    found = measure_appearance(divided.features, divided.labels, divided.graph, region_size)
    sums = {"textons": found.textures}
    if block is not None:
        sums["block"] = block(unfiltered).sums(divided.labels, len(divided.graph.sizes))
    return Measurements(sums, {}, found.contours)
