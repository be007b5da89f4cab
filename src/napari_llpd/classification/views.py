"""One image as a classifier sees it, whole or tile by tile."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.grid import FeatureGrid
from ..features.texture import TOP_LEVEL, TextureBlock, level_steps
from ..features.values import Features
from ..images.raster import Raster
from ..runtime import checkpoint, spread
from ..tiling.blocks import within
from ..tiling.scheduling import compute_tiles
from ..tiling.windows import Tile, constant, delayed_window
from .appearance import Appearance, Describer
from .learning.lessons import Lesson
from .learning.machine import Machine
from .learning.paths import Paths, path_scores, tiled_paths, whole_paths
from .outputs import Output, Scored
from .settings import ClassifierSettings
from .strokes import Strokes, evenly

# So many pixels from all over an image stand for it, from at most so many of its tiles.
N_UNPAINTED, MOST_SAMPLED_TILES = 1024, 16

Rows = tuple[NDArray[np.intp], NDArray[f32]]


class Painted(NamedTuple):
    """An image's strokes, and the (classes, superpixels) `gains` from the paths to them."""

    strokes: Strokes
    gains: NDArray[f32]


class View(ABC):
    _distances: tuple[Any, Any, Any] = (None, None, None)

    def measure(self, beside: Callable[[], Any]) -> None:
        """Find the `unpainted` rows, and do some other work."""
        _ = self.unpainted, beside()

    def distances(self, strokes: Strokes, classes: NDArray[np.int32]) -> NDArray[f32]:
        """Those of `paths` to some of the painted classes. Teaching and labelling share them."""
        known, n_classes, distances = self._distances
        if known is not strokes or n_classes != len(classes):
            distances = self.paths.distances(strokes.only(classes).marks())
            self._distances = strokes, len(classes), distances
        return distances

    def painted(self, lesson: Lesson | None, machine: Machine) -> Painted | None:
        if lesson is None:
            return None
        classes = np.unique(lesson.labels)
        table = path_scores(self.distances(lesson.strokes, classes), classes, machine.classes)
        return Painted(lesson.strokes.only(classes), table.T.copy())

    @property
    @abstractmethod
    def paths(self) -> Paths: ...

    @abstractmethod
    def rows_at(self, pixels: NDArray[np.intp]) -> Rows:
        """The indices of those rows of coordinates that are valid, and their features."""

    @property
    @abstractmethod
    def unpainted(self) -> Rows:
        """The coordinates and features of valid pixels from all over the image."""

    @abstractmethod
    def result(self, output: Output, machine: Machine, lesson: Lesson | None) -> Any:
        """An image, or a stack of them, made from the scores. `lesson` is this image's own."""


class WholeView(View):
    """Its features are computed once, and its scores once for each machine."""

    def __init__(
        self, features: Features, describer: Describer, settings: ClassifierSettings
    ) -> None:
        self._features, self._describer, self._settings = features, describer, settings
        self._last: Scored | None = None

    def measure(self, beside: Callable[[], Any]) -> None:
        # A network stays on this thread, where it can report its progress.
        if self._describer.block or "appearance" in vars(self):
            super().measure(beside)
        else:
            checkpoint("Measuring texture")
            # Neither task fills the cores alone.
            spread(lambda task, _: beside() if task else self.unpainted, 2, 1)

    @cached_property
    def appearance(self) -> Appearance:
        checkpoint("Measuring texture")
        return self._describer(self._features, tuple(slice(0, n) for n in self._features.shape))

    @cached_property
    def paths(self) -> Paths:
        return whole_paths(self._features, self._settings)

    def rows_at(self, pixels: NDArray[np.intp]) -> Rows:
        return _valid_rows(self.appearance, pixels)

    @cached_property
    def unpainted(self) -> Rows:
        return _spread_rows(self.appearance, N_UNPAINTED)

    def result(self, output: Output, machine: Machine, lesson: Lesson | None) -> Any:
        scored = self._last
        if scored is None or scored.machine is not machine:
            painted = self.painted(lesson, machine)
            regions = (self.paths.superpixels, self.paths.steps) if painted else ()
            self._last = scored = _scored(self.appearance, machine, painted, *regions)
        return output.make(scored)


class TiledView(View):
    """Its results are Dask arrays."""

    def __init__(
        self, raster: Raster, describer: Describer, settings: ClassifierSettings, tile_size: int
    ) -> None:
        from dask import delayed

        from ..tiling.layout import Tiles

        tiles, shared = Tiles(raster, tile_size, 1), constant(describer)
        self._assembled, self._division = tiles.assembled, (raster, settings, tile_size)
        self.tiles = [_padded(tile, tiles.raster, describer) for tile in tiles.grid.flat]
        self.appearances = [
            delayed(_describe)(shared, delayed_window(tiles.raster, tile.padded), constant(tile))
            for tile in self.tiles
        ]

    @cached_property
    def paths(self) -> Paths:
        return tiled_paths(*self._division)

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

    def result(self, output: Output, machine: Machine, lesson: Lesson | None) -> Any:
        from dask import delayed

        found = self.painted(lesson, machine)
        shared = constant((output, machine, found))
        tasks = [
            delayed(_tile_result)(
                shared, appearance, constant(tile), found and self.paths.superpixels[tile.core]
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
    origin = tuple(part.start for part in tile.padded)
    return describer(describer.feature_map(window, origin), tile.inner)


def _valid_rows(appearance: Appearance, pixels: NDArray[np.intp]) -> Rows:
    kept = np.flatnonzero(appearance.is_valid(pixels))
    return kept, appearance.rows_at(pixels[kept])


def _spread_rows(appearance: Appearance, count: int) -> Rows:
    valid = appearance.given_valid[appearance.core]
    if valid.all():
        flat = evenly(valid.size, count)
    else:
        flat = np.flatnonzero(valid)[evenly(int(valid.sum()), count)]
    corner = np.add(appearance.origin, [part.start for part in appearance.core])
    pixels = np.transpose(np.unravel_index(flat, valid.shape)) + corner
    return pixels, appearance.rows_at(pixels)


def _scored(
    appearance: Appearance,
    machine: Machine,
    painted: Painted | None,
    superpixels: Any = None,
    steps: tuple[int, ...] = (),
) -> Scored:
    if painted is None:
        return Scored(appearance, machine, None, np.empty(0, np.intp), np.empty(0, np.int32))
    paths = FeatureGrid(painted.gains.take(superpixels, axis=1), steps)
    marks = painted.strokes.within(appearance.origin, appearance.given_valid.shape)
    return Scored(appearance, machine, paths, *marks)


def _tile_result(shared: Any, appearance: Appearance, tile: Tile, superpixels: Any) -> NDArray[Any]:
    output, machine, painted = shared
    superpixels = painted and np.pad(superpixels, tile.margins, "edge")
    scored = _scored(appearance, machine, painted, superpixels, (1,) * len(tile.shape))
    return output.make(scored)[..., *tile.inner].copy()
