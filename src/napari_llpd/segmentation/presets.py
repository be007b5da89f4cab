"""Named sets of settings, and filling in the automatic ones."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..images.probes import occupied_share
from ..images.raster import Raster
from .materials.method import Materials
from .method import Method
from .regions.method import Regions
from .settings import SegmentSettings
from .thesis import method as thesis
from .thesis.method import Thesis

# With fewer, most of the work would go on the tiles' padding.
CELLS_ACROSS_A_TILE = 8

METHODS: dict[str, type[Method]] = {"euclidean": Thesis, "regions": Regions, "materials": Materials}
PRESETS: dict[str, Mapping[str, Any]] = {
    "regions": Regions.preset,
    "materials": Materials.preset,
    **thesis.PRESETS,
}


_DEFAULTS = {name: getattr(SegmentSettings, name) for name in SegmentSettings.declarations()}


def default_preset(rgb: bool) -> str:
    return "regions" if rgb else "materials"


def resolve(raster: Raster, keywords: Mapping[str, Any]) -> SegmentSettings:
    """Fill in every setting but the number of segments and the tile size."""
    given = SegmentSettings.from_keywords(keywords)
    preset = given.preset or default_preset(raster.rgb)
    from_preset = {name: value for name, value in PRESETS[preset].items() if name not in keywords}
    settings = replace(given, preset=preset, **from_preset)
    sizing = METHODS[settings.legs].sizing_for(settings)
    region_size = settings.region_size or sizing.region_size(raster, occupied_share(raster))
    if settings.region_size is None and (tile_size := settings.tile_size_for(raster)):
        region_size = min(region_size, max(tile_size // CELLS_ACROSS_A_TILE, 4))
    sigma = settings.smoothing_sigma or min(region_size / 4, 100)
    return replace(settings, region_size=region_size, smoothing_sigma=sigma)


def used_settings(settings: SegmentSettings, raster: Raster) -> set[str]:
    """The settings that can change the labels of this image, given the others."""
    used = {"n_segments", "preset", "legs", "labelling", "to_pixels", "smoothing"}
    used |= {
        "region_size",
        "compactness",
        "tile_size",
        *settings.used_on(raster),
        *METHODS[settings.legs].uses,
    }
    if settings.features != "dinov2":
        used.discard("feature_scale")
    if settings.smoothing != "none":
        used |= {"smoothing_kind", "smoothing_sigma"}
    if settings.labelling == "kmeans":
        used |= {"bandwidth", "distance", *["alpha"] * (settings.distance == "euclidean")}
    return used


def unused_notes(settings: SegmentSettings, raster: Raster) -> tuple[str, ...]:
    """Say so if the caller changed a setting that cannot change these labels."""
    assert settings.preset is not None
    usual = {**_DEFAULTS, **PRESETS[settings.preset]}
    unused = _DEFAULTS.keys() - used_settings(settings, raster)
    changed = [
        name for name in unused if usual[name] != settings[name] and name != "smoothing_sigma"
    ]
    if settings.to_pixels == "refined" and METHODS[settings.legs].labeller is Method.labeller:
        changed.append(f"to_pixels='refined', which legs={settings.legs!r} does not have")
    if not changed:
        return ()
    return (f"With these settings the labels do not depend on {', '.join(sorted(changed))}.",)
