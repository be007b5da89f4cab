"""The "regions" preset: legs as long as the chance that a border is an outline."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..images.denoising import denoised, estimate_noise
from ..images.features import Features
from ..images.raster import Raster
from ..paths.border_cues import DIFFERS, log_cues, starting_sums
from ..paths.islands import join_islands
from ..paths.merging import merge_regions
from ..paths.spanning_tree import Legs
from ..superpixels.appearance import Appearance, bin_size, channel_gains, measure_appearance
from ..superpixels.slic import region_size_for
from .prepare import Prepared
from .recipe import Measurements, Recipe
from .segment_settings import SegmentSettings

if TYPE_CHECKING:
    from .model import Model

N_SUPERPIXELS, FEWEST_SUPERPIXELS = 1400, 200
# A smaller superpixel has too few pixels to show a texture.
TEXTURE_SIZE = 9
WEIGHTS = np.array(
    [0.7, 0.12, -0.51, 0.17, -0.89, 0.2, 0.52, -0.28, -0.35, 0.56, 0.31, 1.14, 0.26, 0.21, 0.6], f32
)
BIAS = 5.3
AUTOMATIC_HEIGHT = 0.47


def region_size(raster: Raster) -> int:
    size_for = partial(region_size_for, raster.shape, raster.spacing)
    return max(size_for(N_SUPERPIXELS), min(TEXTURE_SIZE, size_for(FEWEST_SUPERPIXELS)))


def _clean(features: Features) -> Features:
    size = region_size_for(features.shape, features.spacing, N_SUPERPIXELS)
    return denoised(features, estimate_noise(features), bin_size(size))


def _measure(prepared: Prepared, settings: SegmentSettings) -> Measurements:
    assert settings.region_size is not None
    features, labels, graph = prepared.features, prepared.labels, prepared.graph
    return Measurements(*measure_appearance(features, labels, graph, settings.region_size))


def log_odds(
    weights: NDArray[f32], regions: NDArray[f32], pairs: NDArray[np.int32], borders: NDArray[f32]
) -> NDArray[f32]:
    odds = weights @ log_cues(regions, pairs, borders)
    odds[borders[:, DIFFERS] == 0] -= 200
    return odds


def _legs(model: "Model") -> Legs:
    graph, gains = model.graph, channel_gains(model.canvas.feature_map)
    regions, borders = starting_sums(graph, Appearance(*model.measurements), gains)
    merges = merge_regions(regions, graph.pairs, borders, partial(log_odds, WEIGHTS))
    chances = 0.5 + 0.5 * np.tanh((merges.heights().astype(float) + BIAS) / 2)
    return join_islands(Legs(merges.legs, chances), graph.sizes, graph.means * gains)


def count_above(model: "Model", height: float) -> int:
    """The number of segments that are left when the legs longer than `height` are cut."""
    return 1 + int(np.count_nonzero(model.tree.heights > height))


RECIPE = Recipe(
    settings={"legs": "regions", "labelling": "cut", "to_pixels": "refined"},
    region_size=region_size,
    clean=_clean,
    measure=_measure,
    legs=_legs,
    count=lambda model: max(2, count_above(model, AUTOMATIC_HEIGHT)),
)
