"""Describing tiles' superpixels apart, and joining the descriptions into one graph."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.windows import Tile
from .graph import Measurements, SuperpixelGraph


class TileGraph(NamedTuple):
    """A tile's part of the graph, in its own numbering.

    `faces[axis, side]` holds the labels along one face of the tile, and `rates[axis, side]` each
    superpixel's border measurements there, per pixel face.
    """

    graph: SuperpixelGraph
    measurements: Measurements
    faces: dict[tuple[int, int], NDArray[np.int32]]
    rates: dict[tuple[int, int], NDArray[Any]]


def with_ghosts(
    labels: NDArray[np.int32], tile: Tile, valid: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Extend a tile's labels over its padding, so that borders along its faces get measured.

    Each superpixel on a face casts a ghost straight outwards. The ghosts are numbered after the
    tile's own superpixels; the second array gives each one's face as 2 × axis + side.
    """
    padded = np.zeros(valid.shape, np.int32)
    padded[tile.inner] = labels
    count, faces = int(labels.max()), [np.empty(0, np.intp)]
    for axis, side in _open_faces(tile):
        core = tile.inner[axis]
        beyond = slice(core.stop, None) if side else slice(0, core.start)
        window = (*tile.inner[:axis], beyond, *tile.inner[axis + 1 :])
        cast = labels.take([-side], axis=axis) * valid[window]
        is_cast = np.bincount(cast.ravel()) > 0
        is_cast[0] = False
        padded[window] = ((count + is_cast.cumsum()) * is_cast)[cast]
        count += is_cast.sum()
        faces.append(np.full(is_cast.sum(), 2 * axis + side))
    return padded, np.concatenate(faces)


def without_ghosts(
    graph: SuperpixelGraph,
    measurements: Measurements,
    labels: NDArray[np.int32],
    tile: Tile,
    ghost_faces: NDArray[np.intp],
) -> TileGraph:
    """Keep what was found of the tile's own superpixels, with centres in the whole image."""
    count = len(graph.sizes) - len(ghost_faces)
    first, second = graph.pairs.T
    face_of_pair = np.r_[np.full(count, -1), ghost_faces][second]
    faces, rates = {}, {}
    for axis, side in _open_faces(tile):
        outward = (first < count) & (face_of_pair == 2 * axis + side)
        faces[axis, side] = labels.take(-side, axis=axis)
        rates[axis, side] = np.zeros((count, measurements.per_border.shape[1]), np.float32)
        per_face = measurements.per_border[outward] / graph.borders[outward, np.newaxis]
        rates[axis, side][first[outward]] = per_face
    inside = second < count
    own = SuperpixelGraph(
        sizes=graph.sizes[:count],
        centres=graph.centres[:count] + [part.start for part in tile.padded],
        means=graph.means[:count],
        pairs=graph.pairs[inside],
        borders=graph.borders[inside],
    )
    kept = Measurements(measurements.per_superpixel[:count], measurements.per_border[inside])
    return TileGraph(own, kept, faces, rates)


def join_tiles(
    parts: dict[tuple[int, ...], TileGraph], offsets: dict[tuple[int, ...], int]
) -> tuple[SuperpixelGraph, Measurements]:
    """One graph from the tiles', keyed by place in the grid. `offsets` start their numbering."""
    links = []
    for place, part in parts.items():
        pairs = part.graph.pairs + offsets[place]
        links.append((pairs, part.graph.borders, part.measurements.per_border))
        for axis in range(len(place)):
            beyond = (*place[:axis], place[axis] + 1, *place[axis + 1 :])
            if beyond in parts:
                pairs, borders, sums = _seam(part, parts[beyond], axis)
                links.append((np.add(pairs, [offsets[place], offsets[beyond]]), borders, sums))
    pairs, borders, per_border = (np.concatenate(column) for column in zip(*links, strict=True))
    rows = [(*part.graph[:3], part.measurements.per_superpixel) for part in parts.values()]
    sizes, centres, means, per_superpixel = map(np.concatenate, zip(*rows, strict=True))
    graph = SuperpixelGraph(sizes, centres, means, pairs.astype(np.int32, order="C"), borders)
    return graph, Measurements(per_superpixel, per_border)


def _open_faces(tile: Tile) -> list[tuple[int, int]]:
    return [(axis, side) for axis, ends in enumerate(tile.margins) for side in (0, 1) if ends[side]]


def _seam(before: TileGraph, after: TileGraph, axis: int) -> tuple[NDArray[Any], ...]:
    facing = np.stack([before.faces[axis, 1].ravel(), after.faces[axis, 0].ravel()], axis=1)
    pairs, counts = np.unique(facing[facing.min(axis=1) > 0] - 1, axis=0, return_counts=True)
    rates = (before.rates[axis, 1][pairs[:, 0]] + after.rates[axis, 0][pairs[:, 1]]) / 2
    sums = (rates * counts[:, np.newaxis]).astype(before.measurements.per_border.dtype)
    return pairs, counts.astype(float), sums
