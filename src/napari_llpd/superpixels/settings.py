"""The settings of SLIC."""

from dataclasses import dataclass

from ..features.settings import FeatureSettings
from ..images.raster import Raster
from ..runtime.settings import setting
from ..tiling.windows import automatic_tile_size, needs_tiles


@dataclass(frozen=True, kw_only=True)
class SuperpixelSettings(FeatureSettings):
    """How an image is divided into superpixels."""

    region_size: int | None = setting(
        None,
        int,
        "Region size",
        "The side of a superpixel, in pixels along the finest axis. Smaller keeps finer detail; "
        "larger is quicker and averages out more noise.",
        low=1,
        high=10_000,
        unset="automatic",
    )
    compactness: float = setting(
        10.0,
        float,
        "Compactness",
        "Higher gives squarer superpixels; lower lets them follow faint edges. "
        "It is raised as far as the image's noise requires.",
        low=0.01,
        high=10_000,
    )


@dataclass(frozen=True, kw_only=True)
class TiledSettings(SuperpixelSettings):
    """Superpixels for a job that can work tile by tile."""

    tile_size: int | None = setting(
        None,
        int,
        "Tile size",
        "Work in tiles of at most this side, and give lazy results. Automatic does so for lazy "
        "arrays and for large files, and takes other images whole.",
        low=16,
        high=10**9,
        unset="automatic",
    )

    def tile_size_for(self, raster: Raster) -> int | None:
        """The side of a tile, or None if the image is taken whole."""
        return self.tile_size or (automatic_tile_size(raster) if needs_tiles(raster) else None)
