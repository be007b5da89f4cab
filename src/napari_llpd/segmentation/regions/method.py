"""The "regions" preset: legs as long as the chance that a border is an outline."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...features.denoising import denoised, estimate_noise
from ...features.values import Features
from ...images.raster import Raster
from ...llpd.merging import merge_regions
from ...llpd.spanning_tree import Legs
from ...superpixels.division import Prepared
from ...superpixels.slic import region_size_for
from ..method import Cleaner, Measurements, Recipe
from ..settings import SegmentSettings
from .appearance import Appearance, bin_size, channel_gains, measure_appearance
from .border_cues import log_odds, starting_sums
from .islands import join_islands, pairs_across_gaps

if TYPE_CHECKING:
    from ..model import Model

N_SUPERPIXELS, FEWEST_SUPERPIXELS, MOST_SUPERPIXELS = 1400, 200, 100_000
# A smaller superpixel has too few pixels to show a texture.
TEXTURE_SIZE = 9
# Covering and PRI on BSDS500 train are both near their best at this height.
AUTOMATIC_HEIGHT = 0.45
# Drawings and clean spots have a step this large between successive heights; photographs do not.
# It counts only if the upper height is above the faintest.
CLEAR_GAP, FAINTEST = 4, 0.03
# The automatic count leaves segments at least this many pixels on average.
SMALLEST_MEAN_AREA = 100
# Superpixels face each other across a gap if their centres are within this many region sizes.
GAP_REACH = 2


def region_size(raster: Raster, share: float) -> int:
    size = min(TEXTURE_SIZE, region_size_for(raster, FEWEST_SUPERPIXELS / share))
    return max(size, region_size_for(raster, min(N_SUPERPIXELS / share, MOST_SUPERPIXELS)))


def _cleaner(sample: Features, settings: SegmentSettings) -> Cleaner:
    assert settings.region_size is not None
    return partial(denoised, noise=estimate_noise(sample), bin_size=bin_size(settings.region_size))


def _measure(prepared: Prepared, settings: SegmentSettings) -> Measurements:
    assert settings.region_size is not None
    features, labels, graph = prepared.features, prepared.labels, prepared.graph
    return Measurements(*measure_appearance(features, labels, graph, settings.region_size))


def region_sums(
    model: "Model",
) -> tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.float32]]:
    """The rows for superpixels, their pairs, and the rows for those, from which merging starts."""
    graph, appearance = model.graph, Appearance(*model.measurements)
    if graph.sizes.sum() < model.raster.n_pixels:
        # A dead row or a seam between scans is no outline: its two sides count as neighbours.
        assert model.settings.region_size is not None
        reach = GAP_REACH * model.settings.region_size
        across = pairs_across_gaps(graph.pairs, graph.centres * model.raster.aspect, reach)
        borders = np.pad(graph.borders, (0, len(across)), constant_values=2)
        graph = graph._replace(pairs=np.concatenate([graph.pairs, across]), borders=borders)
        contours = np.pad(appearance.contours, ((0, len(across)), (0, 0)))
        appearance = appearance._replace(contours=contours)
    gains = channel_gains(model.canvas.feature_map)
    regions, sums = starting_sums(graph, appearance, gains, model.raster.shape)
    return regions, graph.pairs, sums


def _legs(model: "Model") -> Legs:
    graph, gains = model.graph, channel_gains(model.canvas.feature_map)
    merges = merge_regions(*region_sums(model), log_odds)
    chances = (1 + np.tanh(merges.heights().astype(float) / 2)) / 2
    return join_islands(Legs(merges.legs, chances), graph.sizes, graph.means * gains)


def count_above(model: "Model", height: float) -> int:
    """The number of segments that are left when the legs longer than `height` are cut."""
    return 1 + int(np.count_nonzero(model.tree.heights > height))


def _count(model: "Model") -> int:
    """Cut the borders that are likely outlines, or all above a clear gap among the others."""
    count = count_above(model, AUTOMATIC_HEIGHT)
    falling = model.tree.heights[::-1][: len(model.graph.sizes) // 4]
    gaps = np.flatnonzero((falling[:-1] > CLEAR_GAP * falling[1:]) & (falling[:-1] > FAINTEST))
    if len(gaps):
        count = max(count, int(gaps[-1]) + 2)
    return max(2, min(count, int(model.graph.sizes.sum()) // SMALLEST_MEAN_AREA))


RECIPE = Recipe(
    settings={"legs": "regions", "labelling": "cut", "to_pixels": "refined"},
    region_size=region_size,
    cleaner=_cleaner,
    measure=_measure,
    legs=_legs,
    count=_count,
)
