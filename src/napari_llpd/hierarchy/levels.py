"""Lay splits out as nested levels, and suggest one of them."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .constants import GROWTH, WORTHWHILE_GRADIENT
from .lattice import Lattice
from .recursion import Division, Split


class Nesting(NamedTuple):
    """`labels` has a row for each level and a column for each cell.

    `origins` gives, for each split, the level that it makes and its segment's label before that.
    """

    labels: NDArray[np.int32]
    parents: list[dict[int, int]]
    times: NDArray[np.float64]
    origins: list[tuple[int, int]]


def nest(division: Division, masses: NDArray[np.float64]) -> Nesting:
    """Make a level of each time at which something splits, or several if much does.

    The heaviest child keeps its parent's label, and the others take the next unused ones.
    """
    splits = division.splits
    rows, times = [(division.islands + 1).astype(np.int32)], [division.first_time]
    parents = [dict.fromkeys(range(1, rows[0].max() + 1), 0)]
    origins = [(0, 0)] * len(splits)
    for indices in _batches(splits, len(parents[0])):
        before, groups = rows[-1], rows[-1].astype(np.intp)
        count = len(parents[-1])
        for index in indices:
            cells, parts = splits[index][:2]
            origins[index] = len(rows), int(before[cells[0]])
            groups[cells] = count + 1 + parts
            count += parts.max() + 1
        labels, lineage = _inherit(before, groups, masses)
        rows.append(labels)
        parents.append(lineage)
        times.append(splits[indices[0]].time)
    return Nesting(np.array(rows), parents, np.array(times), origins)


def _batches(splits: list[Split], count: int) -> Iterator[list[int]]:
    """The indices of each level's splits, given the `count` of segments before any."""
    # A cluster has more cells than its children, so at one time it still comes before them.
    order = sorted(range(len(splits)), key=lambda i: (-splits[i].time, -len(splits[i].cells)))
    for _, indices in groupby(order, key=lambda i: splits[i].time):
        batch, enough = [], GROWTH * count
        for index in indices:
            batch.append(index)
            count += splits[index].parts.max()
            if count >= enough:
                yield batch
                batch, enough = [], GROWTH * count
        if batch:
            yield batch


def _inherit(
    before: NDArray[np.int32], groups: NDArray[np.intp], masses: NDArray[np.float64]
) -> tuple[NDArray[np.int32], dict[int, int]]:
    sizes = np.bincount(groups, masses)
    parent_of = np.zeros(len(sizes), np.int32)
    parent_of[groups] = before
    heaviest_first = (-sizes).argsort(kind="stable")[: np.count_nonzero(sizes)]
    heirs = np.unique(parent_of[heaviest_first], return_index=True)[1]
    by_label = np.concatenate([heaviest_first[heirs], np.delete(heaviest_first, heirs)])
    label_of = np.zeros(len(sizes), np.int32)
    label_of[by_label] = np.arange(1, len(by_label) + 1)
    return label_of[groups], dict(enumerate(parent_of[by_label].tolist(), 1))


def suggest_level(labels: NDArray[np.int32], lattice: Lattice) -> int:
    """The level whose boundaries gain most, where strong borders gain and weak ones cost."""
    gains = lattice.borders * (lattice.gradients - WORTHWHILE_GRADIENT)
    first, second = lattice.pairs.T
    return int(np.argmax([gains[row[first] != row[second]].sum() for row in labels]))
