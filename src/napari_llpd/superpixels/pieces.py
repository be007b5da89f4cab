"""The connected pieces of a label image, with their sums and contacts, found strip by strip."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel, spread
from ..runtime.disjoint_sets import find_root
from .runs import Runs, add_positions, add_values, contacts, find_runs

N_STRIPS, FEWEST_PIXELS, MOST_PIXELS, LEAST_THICKNESS = 8, 80_000, 2**21, 8
RECENT_PAIRS = 2**13


class Strip(NamedTuple):
    """The `runs` of some `rows` of the first axis, labelled with the strip's own pieces, from 1.

    `above` are its pieces for the runs just before it, which the strip above numbers too.
    """

    rows: slice
    runs: Runs
    above: NDArray[np.int32]
    labels: NDArray[np.int32]
    sums: NDArray[np.float64]
    touching: NDArray[np.int32]


class Pieces(NamedTuple):
    """Each strip's pieces in scan order. The one at its offset stands for all of its label 0.

    A row of `sums` totals a piece's values, its positions and its pixels. `touching` has rows of
    (piece, piece, shared faces), in which a pair may recur. `seams` are the pairs that are one.
    """

    strips: list[Strip]
    offsets: list[int]
    labels: NDArray[np.int32]
    sums: NDArray[np.float64]
    touching: NDArray[np.int32]
    seams: NDArray[np.int32]

    def paint(self, numbers: NDArray[np.int32], out: NDArray[np.int32]) -> NDArray[np.int32]:
        """Give the pixels of `out` the numbers of their pieces."""

        def paint_strip(at: int, _: int) -> None:
            strip = self.strips[at]
            strip.runs.paint(numbers[self.offsets[at] :], out[strip.rows])

        spread(paint_strip, len(self.strips), 1)
        return out


def find_pieces(labels: NDArray[np.int32], values: NDArray[np.float32]) -> Pieces:
    """`values` are (channels, *spatial), and there may be no channels."""
    pixels = min(max(labels.size // N_STRIPS, FEWEST_PIXELS), MOST_PIXELS)
    thickness = max(-(-pixels * len(labels) // labels.size), LEAST_THICKNESS)
    flat = values.reshape(len(values), labels.size)
    strips = spread(partial(_strip, labels, flat), len(labels), thickness)
    offsets, seams = [0], [np.empty((0, 2), np.int32)]
    for before, strip in pairwise(strips):
        ends = before.runs.labels[-len(strip.above) :] + offsets[-1]
        offsets.append(offsets[-1] + len(before.labels))
        seams.append(np.stack([ends, strip.above + offsets[-1]], axis=1))
        strip.touching[:, 0] += offsets[-1]
        strip.touching[:, 1] += offsets[-1]
    own, sums, touching = map(np.concatenate, list(zip(*strips, strict=True))[3:])
    return Pieces(strips, offsets, own, sums, touching, np.concatenate(seams))


def _strip(labels: NDArray[np.int32], values: NDArray[np.float32], start: int, stop: int) -> Strip:
    top, plane = max(start - 1, 0), labels[0].size
    runs = find_runs(labels[top:stop])
    n_above = int(runs.bounds.searchsorted((start - top) * plane))
    touching = contacts(runs, start - top)
    pieces, own = (
        np.arange(len(runs.labels), dtype=np.int32),
        np.zeros(len(runs.labels) + 1, np.int32),
    )
    links, recent = np.empty((len(touching), 2), np.int32), np.zeros(RECENT_PAIRS, np.int32)
    n_pieces, n_pairs = _number_pieces(runs.labels, touching, links, recent, pieces, own)
    bounds = runs.bounds[n_above:] - (start - top) * plane
    runs = Runs((stop - start, *labels.shape[1:]), bounds, pieces[n_above:])
    sums = np.zeros((n_pieces, len(values) + labels.ndim + 1))
    add_values(values, start * plane, runs.bounds, runs.labels, sums)
    add_positions(np.array(labels.shape), start * plane, runs.bounds, runs.labels, sums)
    return Strip(
        slice(start, stop), runs, pieces[:n_above], own[:n_pieces], sums, touching[:n_pairs].copy()
    )


@kernel
def _number_pieces(
    labels: NDArray[np.int32],
    touching: NDArray[np.int32],
    links: NDArray[np.int32],
    recent: NDArray[np.int32],
    pieces: NDArray[np.int32],
    own: NDArray[np.int32],
) -> tuple[int, int]:
    """Turn `pieces` into each run's piece, and the start of `touching` into pairs of pieces.

    Rows are written and then kept or not by a count, since such branches cannot be predicted.
    """
    n_links = n_left = 0
    for i in range(len(touching)):
        first, second, faces = touching[i, 0], touching[i, 1], touching[i, 2]
        links[n_links, 0], links[n_links, 1] = first, second
        touching[n_left, 0], touching[n_left, 1], touching[n_left, 2] = first, second, faces
        is_link = labels[np.uintp(first)] == labels[np.uintp(second)]
        n_links += is_link
        n_left += not is_link

    for i in range(n_links):
        run = links[i, 1]
        first, second = pieces[np.uintp(links[i, 0])], pieces[np.uintp(run)]
        if second == run:
            pieces[np.uintp(run)] = first
        elif first != second:
            first, second = find_root(pieces, first), find_root(pieces, second)
            pieces[max(first, second)] = min(first, second)

    # A parent always comes before its child, so it has its number by then.
    n_pieces = 1
    for run in range(len(pieces)):
        parent = pieces[run]
        own[n_pieces], pieces[run] = labels[run], n_pieces * (labels[run] > 0)
        pieces[run] = pieces[np.uintp(parent)]
        n_pieces += (parent == run) & (labels[run] > 0)

    n_pairs = 0
    for i in range(n_left):
        first, second = pieces[np.uintp(touching[i, 0])], pieces[np.uintp(touching[i, 1])]
        low, high, faces = min(first, second), max(first, second), touching[i, 2]
        touching[n_pairs, 0], touching[n_pairs, 1], touching[n_pairs, 2] = low, high, 0
        slot = np.uintp((low * 1237 + high) % RECENT_PAIRS)
        seen = np.uintp(recent[slot])
        is_new = (seen >= n_pairs) | (touching[seen, 0] != low) | (touching[seen, 1] != high)
        recent[slot] += is_new * (n_pairs - recent[slot])
        touching[np.uintp(recent[slot]), 2] += faces
        n_pairs += is_new
    return n_pieces, n_pairs
