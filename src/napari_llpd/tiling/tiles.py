"""Images larger than memory: superpixels tile by tile, one graph, and lazy labels.

The image is usually read twice: for a sample that fixes its scaling and band reduction, then
for its superpixels, which are kept compressed. A lazy result reads a tile again only if it needs
pixels.
"""

import operator
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask import delayed
from numpy.typing import DTypeLike, NDArray

from ..features.values import FeatureMap, Features, extract_features
from ..images.raster import Raster, cell_shape
from ..runtime import checkpoint
from ..superpixels.anchor import find_anchor, searched_window
from ..superpixels.oversegmentation import Oversegmentation, divide
from ..superpixels.runs import Runs
from ..superpixels.slic import smallest_size
from .blocks import Block, Lookup, within
from .division import Analysis, DividedImage, FitAnalysis, Summary
from .layout import Tiles
from .sampling import sample_tiles
from .scheduling import compute_tiles
from .seams import Outline, cut_out, join_outlines
from .settings import TiledSettings
from .tile_graphs import TileGraph, join_graphs, with_halo, without_halo
from .windows import Tile, constant


class _Stored(NamedTuple):
    """A tile's pieces of superpixels, and the label in the whole image for each, 0 included."""

    tile: Tile
    packed: bytes
    labels: NDArray[np.int32]

    def unpack(self) -> NDArray[np.int32]:
        lengths, steps = np.frombuffer(zlib.decompress(self.packed), np.int32).reshape(2, -1)
        runs = Runs(self.tile.shape, np.r_[0, lengths.cumsum()], steps.cumsum(dtype=np.int32))
        return runs.paint(self.labels)


def _pack(runs: Runs) -> bytes:
    table = np.stack([np.diff(runs.bounds), np.diff(runs.labels, prepend=0)]).astype(np.int32)
    return zlib.compress(table.tobytes(), 1)


class _Steps(NamedTuple):
    """What every tile goes through. Without an `analysis`, only its superpixels are found."""

    settings: TiledSettings
    feature_map: FeatureMap
    analysis: Analysis | None
    anchor: tuple[int, ...] | None

    def features(self, padded: Raster, tile: Tile) -> tuple[Features, Features]:
        """Before the prefilter and after it."""
        found = self.feature_map(padded, tuple(part.start for part in tile.padded))
        if self.analysis is None or not found.valid.any():
            return found, found
        return found, self.analysis.prefilter(found)

    def divide(self, padded: Raster, tile: Tile) -> tuple[bytes, Outline, TileGraph | None]:
        unfiltered, features = self.features(padded, tile)
        labels = divide(features, self.settings, anchor=self.anchor).labels
        pieces, runs, outline = cut_out(labels, tile)
        if self.analysis is None or not len(outline.sizes):
            return _pack(runs), outline, None
        extended, halo_faces = with_halo(pieces, tile, features.valid)
        divided = Oversegmentation(replace(features, valid=extended > 0), extended)
        measured = self.analysis.measure(divided, unfiltered)
        return _pack(runs), outline, without_halo(divided.graph, measured, tile, halo_faces)

    def block(self, padded: Raster, stored: _Stored) -> Block:
        features, inner = self.features(padded, stored.tile)[1], stored.tile.inner
        values, valid = features.values[:, *inner].copy(), features.valid[inner].copy()
        core = replace(
            features,
            values=values,
            valid=valid,
            origin=stored.tile.origin,
            raster=padded.crop(inner),
        )
        return Block(core, stored.unpack(), features, inner)


class TiledImage(DividedImage):
    """Its images are Dask arrays. Without `fit` it has superpixels, but no `summary`."""

    def __init__(
        self, raster: Raster, settings: TiledSettings, fit: FitAnalysis | None = None
    ) -> None:
        assert settings.region_size is not None
        assert settings.tile_size is not None
        tile_size = max(settings.tile_size, settings.region_size)
        self.raster, patches = sample_tiles(raster, tile_size, settings.seed)
        sample = extract_features(patches, settings)
        analysis, anchor = fit(sample) if fit else None, None
        if analysis and analysis.is_anchored:
            middle = searched_window(raster)
            features = sample.feature_map(self.raster.crop(middle).loaded())
            anchor = find_anchor(features.values, middle)
        reach = analysis.reach if analysis else 0
        self._tiles = Tiles(self.raster, tile_size, settings.region_size, reach)
        self._steps = constant(_Steps(settings, sample.feature_map, analysis, anchor))
        tiles, places = list(self._tiles.grid.flat), list(np.ndindex(self._tiles.grid.shape))
        tasks = [
            delayed(_Steps.divide)(self._steps, window, constant(tile))
            for window, tile in zip(self._tiles.windows, tiles, strict=True)
        ]
        packed, outlines, parts = zip(*compute_tiles(tasks, "Finding superpixels"), strict=True)
        min_size = smallest_size(cell_shape(raster.shape, raster.aspect, settings.region_size))
        joining = join_outlines(dict(zip(places, outlines, strict=True)), min_size)
        labels = np.split(joining.owners + 1, list(joining.offsets.values())[1:])
        self._stored = list(map(_Stored, tiles, packed, (np.insert(part, 0, 0) for part in labels)))
        if analysis:
            graphs = {place: part for place, part in zip(places, parts, strict=True) if part}
            self.summary = Summary(
                *join_graphs(graphs, joining), sample.feature_map, raster.shape, raster.aspect
            )

    @cached_property
    def superpixels(self) -> da.Array:
        return self._tiles.assembled(self._labels, np.int32, None)

    def map_blocks(
        self,
        function: Callable[[Block], NDArray[Any]],
        dtype: DTypeLike,
        n_values: int | None = None,
    ) -> da.Array:
        shared = constant(function)
        if isinstance(function, Lookup):
            tasks = [delayed(Lookup.at)(shared, labels) for labels in self._labels]
        else:
            tasks = [delayed(operator.call)(shared, block) for block in self._blocks]
        return self._tiles.assembled(tasks, dtype, n_values)

    def blocks_at(self, positions: NDArray[np.intp]) -> Iterable[Block]:
        for tile, block in zip(self._tiles.grid.flat, self._blocks, strict=True):
            if within(positions, tile.origin, tile.shape).any():
                checkpoint()
                yield block.compute()

    @cached_property
    def _labels(self) -> list[Any]:
        return [delayed(_Stored.unpack)(constant(stored)) for stored in self._stored]

    @cached_property
    def _blocks(self) -> list[Any]:
        return [
            delayed(_Steps.block)(self._steps, window, constant(stored))
            for window, stored in zip(self._tiles.windows, self._stored, strict=True)
        ]
