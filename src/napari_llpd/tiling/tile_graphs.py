"""Describing each tile's pieces of superpixels apart, and joining that into one graph."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..superpixels.graph import Measurements, SuperpixelGraph
from ..superpixels.pairs import sum_pairs
from .seams import Joining, Place
from .windows import Tile


class TileGraph(NamedTuple):
    """A tile's part of the graph, in its own numbering.

    `rates[axis, side]` holds each piece's border measurements along one face, per pixel face.
    """

    graph: SuperpixelGraph
    measurements: Measurements
    rates: dict[tuple[int, int], NDArray[Any]]


def with_halo(
    pieces: NDArray[np.int32], tile: Tile, valid: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Extend a tile's labels over its padding, so that borders along its faces get measured.

    Each piece on a face goes on straight outwards under a halo label. Those are numbered after the
    pieces; the second array gives each one's face as 2 × axis + side.
    """
    padded = np.zeros(valid.shape, np.int32)
    padded[tile.inner] = pieces
    count, faces = int(pieces.max()), [np.empty(0, np.intp)]
    for axis, side in tile.open_faces:
        window = tile.beyond(axis, side)
        cast = pieces.take([-side], axis=axis) * valid[window]
        is_cast = np.bincount(cast.ravel()) > 0
        is_cast[0] = False
        padded[window] = ((count + is_cast.cumsum()) * is_cast)[cast]
        count += is_cast.sum()
        faces.append(np.full(is_cast.sum(), 2 * axis + side))
    return padded, np.concatenate(faces)


def without_halo(
    graph: SuperpixelGraph, measurements: Measurements, tile: Tile, halo_faces: NDArray[np.intp]
) -> TileGraph:
    """Keep what was found of the tile's own pieces, with centres in the whole image."""
    count = len(graph.sizes) - len(halo_faces)
    first, second = graph.pairs.T
    face_of_pair = np.r_[np.full(count, -1), halo_faces][second]
    rates = {}
    sums, samples, borders = measurements
    borders = np.empty((len(first), 0)) if borders is None else borders
    for axis, side in tile.open_faces:
        outward = (first < count) & (face_of_pair == 2 * axis + side)
        rates[axis, side] = np.zeros((count, borders.shape[1]), np.float32)
        per_face = borders[outward] / graph.borders[outward, np.newaxis]
        rates[axis, side][first[outward]] = per_face
    inside = second < count
    own = SuperpixelGraph(
        sizes=graph.sizes[:count],
        centres=graph.centres[:count] + [part.start for part in tile.padded],
        means=graph.means[:count],
        pairs=graph.pairs[inside],
        borders=graph.borders[inside],
    )
    sums, samples = (
        {name: rows[:count] for name, rows in each.items()} for each in (sums, samples)
    )
    return TileGraph(own, Measurements(sums, samples, borders[inside]), rates)


def join_graphs(
    parts: dict[Place, TileGraph], joining: Joining
) -> tuple[SuperpixelGraph, Measurements]:
    """One graph from the tiles'."""
    from scipy.sparse import csc_array

    rows = [part.graph[:3] for part in parts.values()]
    sizes, centres, means = map(np.concatenate, zip(*rows, strict=True))
    owners = joining.owners
    members = csc_array((np.ones(len(owners), np.float32), owners, np.arange(len(owners) + 1)))
    totals, weights = members @ sizes, sizes[:, np.newaxis]
    centres, means = (
        members @ (weights * part) / totals[:, np.newaxis] for part in (centres, means)
    )
    by_size, largest = np.argsort(sizes, kind="stable"), np.empty(len(totals), np.intp)
    largest[owners[by_size]] = by_size
    measured = [part.measurements for part in parts.values()]
    sums = {
        name: members @ np.concatenate([m.sums[name] for m in measured])
        for name in measured[0].sums
    }
    samples = {
        name: np.concatenate([m.samples[name] for m in measured])[largest]
        for name in measured[0].samples
    }
    pairs, borders = _joined_borders(parts, joining)
    graph = SuperpixelGraph(totals, centres, means, pairs, borders[:, 0].astype(float))
    return graph, Measurements(sums, samples, np.ascontiguousarray(borders[:, 1:]))


def _joined_borders(
    parts: dict[Place, TileGraph], joining: Joining
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The pairs of superpixels, and for each its shared faces followed by its measurements."""
    offsets, links = joining.offsets, []
    for place, (graph, measurements, _) in parts.items():
        links.append((graph.pairs + offsets[place], np.c_[graph.borders, measurements.borders]))
    for before, after, axis, pairs, borders, _ in joining.seams:
        if len(pairs):
            near = parts[before].rates[axis, 1][pairs[:, 0] - offsets[before]]
            far = parts[after].rates[axis, 0][pairs[:, 1] - offsets[after]]
            links.append((pairs, np.c_[borders, (near + far) / 2 * borders[:, np.newaxis]]))
    pairs = np.ascontiguousarray(np.concatenate([link[0] for link in links]), np.int32)
    sums = np.ascontiguousarray(np.concatenate([link[1] for link in links]), np.float32)
    count = sum_pairs(pairs, sums, joining.owners, np.zeros(len(pairs), np.int32))
    return pairs[:count], sums[:count]
