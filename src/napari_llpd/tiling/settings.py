"""The setting that chooses between a whole image and tiles."""

from dataclasses import dataclass

from ..images.raster import Raster
from ..runtime.settings import setting
from ..superpixels.settings import SuperpixelSettings
from .windows import automatic_tile_size, needs_tiles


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
