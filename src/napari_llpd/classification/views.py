"""One image as a classifier sees it, whole or tile by tile."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.texture import TOP_LEVEL, TextureBlock, level_steps
from ..images.raster import Raster
from ..tiling.blocks import within
from ..tiling.scheduling import compute_tiles
from ..tiling.windows import Tile, constant, delayed_window
from .appearance import Appearance, Describer
from .learning.machine import Machine
from .outputs import Output, Scored
from .scoring import PathScores, pixel_scores
from .strokes import Strokes, evenly

# So many pixels from all over an image stand for it, from at most so many of its tiles.
N_UNPAINTED, MOST_SAMPLED_TILES = 1024, 16

Rows = tuple[NDArray[np.intp], NDArray[f32]]


class Painted(NamedTuple):
    """What the strokes on an image add to its scores."""

    strokes: Strokes
    paths: PathScores


class View(ABC):
    @abstractmethod
    def rows_at(self, pixels: NDArray[np.intp]) -> Rows:
        """The indices of those rows of coordinates that are valid, and their features."""

    @property
    @abstractmethod
    def unpainted(self) -> Rows:
        """The coordinates and features of valid pixels from all over the image."""

    @abstractmethod
    def result(
        self, output: Output, machine: Machine, painted: Callable[[], Painted | None]
    ) -> Any:
        """An image, or a stack of them, made from the pixels' scores."""


class WholeView(View):
    """Its features are computed once, and its scores once for each machine."""

    def __init__(self, raster: Raster, describer: Describer) -> None:
        everything = tuple(slice(0, length) for length in raster.shape)
        self.appearance = _describe(describer, raster, Tile(everything, everything))
        self._last: Scored | None = None

    def rows_at(self, pixels: NDArray[np.intp]) -> Rows:
        return _valid_rows(self.appearance, pixels)

    @cached_property
    def unpainted(self) -> Rows:
        return _spread_rows(self.appearance, N_UNPAINTED)

    def result(
        self, output: Output, machine: Machine, painted: Callable[[], Painted | None]
    ) -> Any:
        scored = self._last
        if scored is None or scored.machine is not machine:
            self._last = scored = _scored(self.appearance, machine, painted())
        return output.make(scored)


class TiledView(View):
    """Its results are Dask arrays."""

    def __init__(self, tiles: Any, describer: Describer) -> None:
        from dask import delayed

        self._assembled, shared = tiles.assembled, constant(describer)
        self.tiles = [_padded(tile, tiles.raster, describer) for tile in tiles.grid.flat]
        self.appearances = [
            delayed(_describe)(shared, delayed_window(tiles.raster, tile.padded), constant(tile))
            for tile in self.tiles
        ]

    def rows_at(self, pixels: NDArray[np.intp]) -> Rows:
        from dask import delayed

        insides = [np.flatnonzero(within(pixels, tile.origin, tile.shape)) for tile in self.tiles]
        used = [at for at, inside in enumerate(insides) if len(inside)]
        tasks = [delayed(_valid_rows)(self.appearances[at], pixels[insides[at]]) for at in used]
        found, rows = zip(*compute_tiles(tasks, "Measuring the strokes"), strict=True)
        kept = np.concatenate([insides[at][part] for at, part in zip(used, found, strict=True)])
        return np.sort(kept), np.concatenate(rows)[kept.argsort()]

    @cached_property
    def unpainted(self) -> Rows:
        from dask import delayed

        chosen = evenly(len(self.tiles), MOST_SAMPLED_TILES)
        count = math.ceil(N_UNPAINTED / len(chosen))
        tasks = [delayed(_spread_rows)(self.appearances[at], count) for at in chosen]
        pixels, rows = zip(*compute_tiles(tasks, "Sampling the image"), strict=True)
        return np.concatenate(pixels), np.concatenate(rows)

    def result(
        self, output: Output, machine: Machine, painted: Callable[[], Painted | None]
    ) -> Any:
        from dask import delayed

        found, superpixels = painted(), None
        if found:
            superpixels = found.paths.superpixels
            found = found._replace(paths=found.paths._replace(superpixels=None))
        shared = constant((output, machine, found))
        tasks = [
            delayed(_tile_result)(
                shared, appearance, constant(tile), found and superpixels[tile.core]
            )
            for appearance, tile in zip(self.appearances, self.tiles, strict=True)
        ]
        return self._assembled(
            tasks, output.dtype, len(machine.classes) if output.per_class else None
        )


def _padded(tile: Tile, raster: Raster, describer: Describer) -> Tile:
    """The tile with the margin that its features need, in step with the whole image's pyramid."""
    # In a volume the full margin would be ten times the tile, and its outer half hardly counts.
    reach = TextureBlock.reach / (1 if len(raster.shape) == 2 else 2)
    reach = max(reach, describer.block.reach if describer.block else 0)
    steps, window = level_steps(describer.aspect, TOP_LEVEL), []
    for axis, core in enumerate(tile.core):
        zoom = describer.zooms[axis]
        margin, step = math.ceil(reach / describer.aspect[axis] / zoom), steps[axis] / zoom
        start = round((core.start - margin) // step * step)
        window.append(slice(max(start, 0), min(core.stop + margin, raster.shape[axis])))
    return Tile(tile.core, tuple(window))


def _describe(describer: Describer, window: Raster, tile: Tile) -> Appearance:
    return describer(window, tuple(part.start for part in tile.padded), tile.inner)


def _valid_rows(appearance: Appearance, pixels: NDArray[np.intp]) -> Rows:
    kept = np.flatnonzero(appearance.is_valid(pixels))
    return kept, appearance.rows_at(pixels[kept])


def _spread_rows(appearance: Appearance, count: int) -> Rows:
    valid = appearance.given_valid[appearance.core]
    if valid.all():
        flat = evenly(valid.size, count)
    else:
        flat = np.flatnonzero(valid)[evenly(np.count_nonzero(valid), count)]
    corner = np.add(appearance.origin, [part.start for part in appearance.core])
    pixels = np.transpose(np.unravel_index(flat, valid.shape)) + corner
    return pixels, appearance.rows_at(pixels)


def _scored(appearance: Appearance, machine: Machine, painted: Painted | None) -> Scored:
    scores = pixel_scores(appearance, machine, painted.paths if painted else None)
    pixels = np.empty(0, np.intp)
    if painted:
        pixels, labels = painted.strokes.within(appearance.origin, scores.shape[1:])
        scores.reshape(len(scores), -1)[:, pixels] = machine.classes[:, np.newaxis] == labels
    return Scored(appearance, machine, scores, pixels)


def _tile_result(shared: Any, appearance: Appearance, tile: Tile, superpixels: Any) -> NDArray[Any]:
    output, machine, painted = shared
    if painted:
        paths = painted.paths._replace(superpixels=np.pad(superpixels, tile.margins, "edge"))
        painted = painted._replace(paths=paths)
    return output.make(_scored(appearance, machine, painted))[..., *tile.inner].copy()
