"""Images larger than memory: superpixels tile by tile, one graph, and lazy labels.

The image is usually read twice: for a sample that fixes its scaling and band reduction, then
for its superpixels, which are kept compressed. A lazy result reads a tile again only if it needs
pixels.
"""

import operator
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import dask.array as da
import numpy as np
from dask import delayed
from numpy.typing import DTypeLike, NDArray

from ..embedding.pixels import Block, SuperpixelPainter, within
from ..features.values import FeatureMap, Features, extract_features
from ..images.pixels import pixels_with_data
from ..images.probes import occupied_share
from ..images.raster import Raster
from ..runtime import checkpoint
from ..segmentation.method import Cleaner, Measurements, Recipe
from ..segmentation.settings import SegmentSettings
from ..superpixels.division import Prepared, divide
from ..superpixels.runs import Runs, find_runs
from ..superpixels.settings import TiledSettings
from ..superpixels.slic import smallest_size
from .patches import flat_bands, sample_patches, stack_samples, varying_patches
from .scheduling import compute_tiles
from .seams import Outline, cut_out, join_outlines
from .tile_graphs import TileGraph, join_graphs, with_ghosts, without_ghosts
from .windows import PATCH, Tile, cell_shape, constant, delayed_window, tile_grid

T = TypeVar("T")

# A sample with less data than this is drawn again, from the tiles that have some.
SPARSE_SHARE = 0.1


class _Stored(NamedTuple):
    """A tile's pieces of superpixels, and the label in the whole image for each, 0 included."""

    tile: Tile
    packed: bytes
    labels: NDArray[np.int32]

    def unpack(self) -> NDArray[np.int32]:
        lengths, steps = np.frombuffer(zlib.decompress(self.packed), np.int32).reshape(2, -1)
        runs = Runs(self.tile.shape, np.r_[0, lengths.cumsum()], steps.cumsum(dtype=np.int32))
        return runs.paint(self.labels[runs.labels])


def _pack(pieces: NDArray[np.int32]) -> bytes:
    runs = find_runs(pieces)
    table = np.stack([np.diff(runs.bounds), np.diff(runs.labels, prepend=0)]).astype(np.int32)
    return zlib.compress(table.tobytes(), 1)


@dataclass(frozen=True, eq=False)
class _Steps:
    """What every tile goes through."""

    settings: TiledSettings
    feature_map: FeatureMap
    clean: Cleaner | None
    measure: Callable[[Prepared], Measurements] | None

    def features(self, padded: Raster) -> Features:
        features = self.feature_map(padded)
        return self.clean(features) if self.clean and features.valid.any() else features

    def divide(self, padded: Raster, tile: Tile) -> tuple[bytes, Outline, TileGraph | None]:
        features = self.features(padded)
        pieces, outline = cut_out(divide(features, self.settings).labels, tile)
        if self.measure is None or not len(outline.sizes):
            return _pack(pieces), outline, None
        ghosted, ghost_faces = with_ghosts(pieces, tile, features.valid)
        prepared = Prepared(replace(features, valid=ghosted > 0), ghosted)
        part = without_ghosts(prepared.graph, self.measure(prepared), tile, ghost_faces)
        return _pack(pieces), outline, part

    def block(self, padded: Raster, stored: _Stored) -> Block:
        return Block(_core(self.features(padded), stored.tile), stored.unpack(), stored.tile.origin)


class Tiles:
    """An image's superpixels, found tile by tile."""

    def __init__(
        self, raster: Raster, settings: TiledSettings, recipe: Recipe | None = None
    ) -> None:
        assert settings.tile_size is not None
        assert settings.region_size is not None
        self.raster = raster
        self._grid = tile_grid(raster, settings.tile_size, settings.region_size)
        tiles = list(self._grid.flat)
        self._windows = []
        for tile in tiles:
            checkpoint()
            self._windows.append(delayed_window(raster, tile.padded))
        sample = extract_features(self._sample(settings.seed), settings)
        self.feature_map = sample.feature_map
        steps = _Steps(settings, self.feature_map, None, None)
        if recipe is not None:
            assert isinstance(settings, SegmentSettings)
            measure = partial(recipe.measure, settings=settings)  # type: ignore[call-arg]
            steps = replace(steps, clean=recipe.cleaner(sample, settings), measure=measure)
        self._steps = constant(steps)

        tasks = [
            delayed(_Steps.divide)(self._steps, window, constant(tile))
            for window, tile in zip(self._windows, tiles, strict=True)
        ]
        packed, outlines, parts = zip(*compute_tiles(tasks, "Finding superpixels"), strict=True)
        places = list(np.ndindex(self._grid.shape))
        self._parts = {place: part for place, part in zip(places, parts, strict=True) if part}
        min_size = smallest_size(cell_shape(raster.shape, raster.aspect, settings.region_size))
        self._joining = join_outlines(dict(zip(places, outlines, strict=True)), min_size)
        labels = np.split(self._joining.owners + 1, list(self._joining.offsets.values())[1:])
        self._stored = list(map(_Stored, tiles, packed, (np.insert(part, 0, 0) for part in labels)))

    @cached_property
    def superpixels(self) -> da.Array:
        return self._assembled(self._labels, np.int32, None)

    @cached_property
    def _labels(self) -> list[Any]:
        return [delayed(_Stored.unpack)(constant(stored)) for stored in self._stored]

    def _assembled(self, tasks: list[Any], dtype: DTypeLike, n_values: int | None) -> da.Array:
        leading = () if n_values is None else (n_values,)
        blocks = np.empty(self._grid.shape, object)
        for (place, tile), task in zip(np.ndenumerate(self._grid), tasks, strict=True):
            blocks[place] = da.from_delayed(task, leading + tile.shape, dtype)
        return da.block(blocks.tolist())

    def _sample(self, seed: int) -> Raster:
        if self._grid.size == 1:
            return compute_tiles(self._windows, "Reading the image")[0]
        shapes = [tile.shape for tile in self._grid.flat]
        read = [[part.stop - part.start for part in tile.padded] for tile in self._grid.flat]
        side = tuple(np.minimum(np.min(read, axis=0)[-2:], PATCH).tolist())

        def draw(weights: NDArray[Any], search: bool) -> Raster:
            shares = weights / weights.sum()
            tasks = [
                delayed(sample_patches)(self._windows[i], shares[i], (seed, i), side, search)
                for i in np.flatnonzero(weights).tolist()
            ]
            return stack_samples(compute_tiles(tasks, "Reading the image"))

        sample = draw(np.prod(shapes, axis=1), search=False)
        if occupied_share(sample) < SPARSE_SHARE:
            tasks = [delayed(_count_data)(window) for window in self._windows]
            counts = np.array(compute_tiles(tasks, "Looking for data"))
            sample = draw(counts, search=True) if counts.any() else sample
        if len(bands := flat_bands(sample)):
            # The sample can miss a sparse channel's signal, and the band would be left out.
            tasks = [delayed(varying_patches)(window, bands, side) for window in self._windows]
            sample = stack_samples([sample, *compute_tiles(tasks, "Checking flat bands")])
        return sample


class TiledCanvas(Tiles):
    """A `Canvas` whose images are Dask arrays."""

    def __init__(self, raster: Raster, settings: SegmentSettings, recipe: Recipe) -> None:
        super().__init__(raster, settings, recipe)
        self.graph, self.measurements = join_graphs(
            self._parts, self._joining, recipe.measures_sums
        )
        del self._parts

    def paint(
        self,
        function: Callable[[Block], NDArray[Any]],
        dtype: DTypeLike,
        n_values: int | None = None,
    ) -> da.Array:
        shared = constant(function)
        if isinstance(function, SuperpixelPainter):
            tasks = [delayed(SuperpixelPainter.paint)(shared, labels) for labels in self._labels]
        else:
            tasks = [delayed(operator.call)(shared, block) for block in self._blocks]
        return self._assembled(tasks, dtype, n_values)

    def gather(self, function: Callable[[Raster, Block], T]) -> list[T]:
        shared = constant(function)
        tasks = [
            delayed(operator.call)(
                shared, delayed(Raster.crop)(window, constant(tile.inner)), block
            )
            for window, tile, block in zip(
                self._windows, self._grid.flat, self._blocks, strict=True
            )
        ]
        return compute_tiles(tasks, "Measuring segments")

    def blocks_at(self, positions: NDArray[np.intp]) -> Iterable[Block]:
        for tile, block in zip(self._grid.flat, self._blocks, strict=True):
            if within(positions, tile.origin, tile.shape).any():
                checkpoint()
                yield block.compute()

    @cached_property
    def _blocks(self) -> list[Any]:
        return [
            delayed(_Steps.block)(self._steps, window, constant(stored))
            for window, stored in zip(self._windows, self._stored, strict=True)
        ]


def _core(features: Features, tile: Tile) -> Features:
    values = np.ascontiguousarray(features.values[:, *tile.inner])
    return replace(features, values=values, valid=np.ascontiguousarray(features.valid[tile.inner]))


def _count_data(window: Raster) -> int:
    return len(pixels_with_data(window))
