"""Named sets of settings, and filling in the automatic ones."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..images.probes import occupied_share
from ..images.raster import Raster
from .materials import method as materials
from .method import Recipe
from .regions import method as regions
from .settings import SegmentSettings
from .thesis import method as thesis

# With fewer, most of the work would go on the tiles' padding.
CELLS_ACROSS_A_TILE = 8

RECIPES: dict[str, Recipe] = {
    "euclidean": thesis.RECIPE,
    "regions": regions.RECIPE,
    "materials": materials.RECIPE,
}
PRESETS: dict[str, Mapping[str, Any]] = {
    "regions": regions.RECIPE.settings,
    "materials": materials.RECIPE.settings,
    **thesis.PRESETS,
}


def default_preset(rgb: bool) -> str:
    return "regions" if rgb else "materials"


def resolve(image: Any, mask: Any, keywords: Mapping[str, Any]) -> tuple[Raster, SegmentSettings]:
    """Check an image and keywords, and fill in every setting but the number of segments."""
    given = SegmentSettings.from_keywords(keywords)
    raster = given.read(image, mask)
    preset = given.preset or default_preset(raster.rgb)
    from_preset = {name: value for name, value in PRESETS[preset].items() if name not in keywords}
    settings = replace(given, preset=preset, **from_preset)
    recipe = RECIPES[settings.legs]
    region_size = settings.region_size or recipe.region_size(raster, occupied_share(raster))
    if settings.region_size is None and (tile_size := settings.tile_size_for(raster)):
        region_size = min(region_size, max(tile_size // CELLS_ACROSS_A_TILE, 4))
    sigma = settings.smoothing_sigma or min(region_size / 4, 100)
    return raster, replace(settings, region_size=region_size, smoothing_sigma=sigma)
