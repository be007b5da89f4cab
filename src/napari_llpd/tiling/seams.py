"""Superpixels that cross from one tile into the next.

Each tile finds superpixels on its padded window and keeps the pieces within its core. Pieces that
face each other across a seam are united where the tiles saw them as one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..superpixels.connectivity import connect
from ..superpixels.graph import components
from ..superpixels.runs import Runs, find_runs
from .windows import Tile

Place = tuple[int, ...]


class Face(NamedTuple):
    """The pixels along one face of a tile: their pieces, from 1, and whether each one's superpixel
    went on into the padding."""

    pieces: NDArray[np.int32]
    goes_on: NDArray[np.bool_]


class Outline(NamedTuple):
    """What a tile's neighbours need to know of it. `faces` is keyed by (axis, side)."""

    sizes: NDArray[Any]
    faces: dict[tuple[int, int], Face]


class Seam(NamedTuple):
    """The pieces that touch across a seam, numbered through all tiles from 0.

    `borders` counts their shared pixel faces, and `votes` how often a tile saw one as no border.
    """

    before: Place
    after: Place
    axis: int
    pairs: NDArray[np.int32]
    borders: NDArray[np.float64]
    votes: NDArray[Any]


class Joining(NamedTuple):
    """A tile's pieces start at its `offsets`; `owners` gives each piece's superpixel, from 0."""

    offsets: dict[Place, int]
    seams: list[Seam]
    owners: NDArray[np.int32]


def cut_out(padded: NDArray[np.int32], tile: Tile) -> tuple[NDArray[np.int32], Runs, Outline]:
    """The connected pieces of a padded window's superpixels within the core, in three forms."""
    core = np.ascontiguousarray(padded[tile.inner])
    pieces = connect(core, np.empty((0, *core.shape), np.float32), min_size=0)
    faces = {}
    for axis, side in tile.open_faces:
        beyond = padded[tile.beyond(axis, side)].take(side - 1, axis=axis)
        goes_on = core.take(-side, axis=axis) == beyond
        faces[axis, side] = Face(pieces.take(-side, axis=axis).ravel(), goes_on.ravel())
    runs = find_runs(pieces)
    return pieces, runs, Outline(np.bincount(runs.labels, np.diff(runs.bounds))[1:], faces)


def join_outlines(outlines: dict[Place, Outline], min_size: int) -> Joining:
    """Unite the pieces that are each other's best match, and each small one with its best."""
    sizes = np.concatenate([outline.sizes for outline in outlines.values()])
    starts = np.cumsum([0, *(len(outline.sizes) for outline in outlines.values())]).tolist()
    offsets = dict(zip(outlines, starts, strict=False))
    seams = [
        _seam(outlines, offsets, place, axis)
        for place, outline in outlines.items()
        for axis, side in outline.faces
        if side
    ]
    united = [np.empty((0, 2), np.int32)]
    for seam in seams:
        order = np.argsort(-seam.votes, kind="stable")
        pairs = seam.pairs[order[seam.votes[order] > 0]]
        is_best = np.zeros(pairs.shape, bool)
        for side in range(2):
            is_best[np.unique(pairs[:, side], return_index=True)[1], side] = True
        united.append(
            pairs[is_best.all(axis=1) | (is_best & (sizes[pairs] < min_size)).any(axis=1)]
        )
    return Joining(offsets, seams, components(np.concatenate(united), len(sizes)))


def _seam(
    outlines: dict[Place, Outline], offsets: dict[Place, int], place: Place, axis: int
) -> Seam:
    beyond = (*place[:axis], place[axis] + 1, *place[axis + 1 :])
    first, second = outlines[place].faces[axis, 1], outlines[beyond].faces[axis, 0]
    both = (first.pieces > 0) & (second.pieces > 0)
    keys = first.pieces[both].astype(np.int64) << 32 | second.pieces[both]
    distinct, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    pairs = np.c_[np.divmod(distinct, 2**32)] + [offsets[place] - 1, offsets[beyond] - 1]
    votes = np.bincount(which, first.goes_on[both].astype(float) + second.goes_on[both])
    return Seam(place, beyond, axis, pairs.astype(np.int32), counts.astype(float), votes)
