"""Legs that gather look-alike superpixels wherever they lie.

Groups merge by Ward's criterion, made cheaper where a path of short steps leads from one to the
other: across a faint border in the picture, or through near neighbours in feature space.
"""

from functools import partial

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...llpd.merging import merge_regions
from ...llpd.spanning_tree import Legs
from ...runtime import fast_kernel, spread
from ...superpixels.graph import SuperpixelGraph
from ...superpixels.pairs import sum_pairs
from . import constants
from .division import quantile, squared_steps

# Look-alikes are sought so far, a power of 2, each way along the order of the widest coordinate.
WINDOW = 128
N_LAST_GROUPS = 32
# The order of merges matters little until so few groups are left.
N_CAREFUL_GROUPS = 150
# Under thresholds, the order of merges matters less than their speed.
HASTE = 4
# In a hurried round, a group waits rather than pay this many times its cheapest price.
REGRET = 4
CHUNK_POINTS = 1024
# A squared distance below this is rounding, and its leg has length 0.
SAME = 1e-5
TINY, NEVER = 1e-20, 1e30

# The columns of a group's sums, and those of a pair's.
_WEIGHT, _CONTACT, _LINKS, _LEAF, _POINT = range(5)
_SHARED_CONTACT, _SHARED_LINKS = range(2)


class Likeness:
    """What merging needs to know of superpixels whose features are `points`, in noise units.

    Unless it `is_thorough`, it leaves out look-alikes, and merges in fewer rounds.
    """

    def __init__(self, graph: SuperpixelGraph, points: NDArray[f32], is_thorough: bool) -> None:
        columns = np.array(points.T, order="C")
        columns -= columns.mean(axis=1, keepdims=True)
        steps, ranges = squared_steps(graph, points), np.ptp(columns, axis=1)
        unit = min(quantile(steps, constants.STEP_QUANTILE), constants.LARGEST_UNIT)
        # Flat areas have steps of 0. This floor also keeps float32's rounding below SAME.
        self._unit = max(unit, 1e-6 * float(ranges @ ranges), TINY)
        steps /= f32(self._unit)
        self._columns = columns / f32(self._unit**0.5)
        self._weights = (graph.sizes / graph.sizes.mean()).astype(f32)
        self._order = np.argsort(columns[columns.var(axis=1).argmax()]).astype(np.int32)

        links = _look_alikes(self._columns, self._order, constants.N_LINKS * is_thorough)
        self._pairs = np.r_[graph.pairs, links]
        self._borders = np.zeros((len(self._pairs), 2), f32)
        adjacent, linked = np.split(self._borders, [len(steps)])
        adjacent[:, _SHARED_CONTACT] = graph.borders / (1 + steps) ** constants.FADING
        linked[:, _SHARED_LINKS] = self._weights[links[:, 0]]
        self._is_thorough = is_thorough

    def legs(self, leaves: NDArray[np.int32]) -> Legs:
        """A spanning tree of each leaf's superpixels. O(b log b).

        A length is the square root of its merge's cost, with weights as shares of the image,
        raised to that of the merges under it.
        """
        count, weights = len(leaves), self._weights
        # A chain through all its superpixels makes sure that each leaf becomes one group.
        chain = self._order[np.argsort(leaves[self._order].astype(np.uint8), kind="stable")]
        pairs = np.concatenate([self._pairs, np.stack([chain[:-1], chain[1:]], axis=1)])
        borders = np.concatenate([self._borders, np.zeros((count - 1, 2), f32)])
        if leaves.any():
            ends = leaves.take(pairs)
            inside = ends[:, 0] == ends[:, 1]
            pairs, borders = pairs.compress(inside, axis=0), borders.compress(inside, axis=0)
        selves, ranks = np.arange(count, dtype=np.int32), np.zeros(len(pairs), np.int32)
        n_pairs = sum_pairs(pairs, borders, selves, ranks)
        pairs, borders = pairs[:n_pairs], borders[:n_pairs]

        groups = np.empty((count, _POINT + len(self._columns)), f32)
        groups[:, _WEIGHT], groups[:, _LEAF] = weights, weights * leaves
        groups[:, _POINT:] = (weights * self._columns).T
        for total, shared in (_CONTACT, _SHARED_CONTACT), (_LINKS, _SHARED_LINKS):
            groups[:, total] = TINY + np.bincount(
                pairs.ravel(), borders[:, shared].repeat(2), count
            )
        haste, careful = (1, N_CAREFUL_GROUPS) if self._is_thorough else (HASTE, np.inf)
        merges = merge_regions(
            groups, pairs, borders, _costs, haste, N_LAST_GROUPS, careful, REGRET
        )
        heights = merges.heights().astype(float)
        within = heights < NEVER / 2
        return Legs(merges.legs[within], np.sqrt(heights[within] * self._unit / count))


def _look_alikes(
    columns: NDArray[f32], order: NDArray[np.int32], n_links: int
) -> NDArray[np.int32]:
    """Pairs of each point and about its nearest others."""
    nearest = np.empty((len(order), min(n_links, len(order) - 1)), np.int32)
    if nearest.size:
        spread(
            partial(_find_nearest, columns.take(order, axis=1), nearest), len(order), CHUNK_POINTS
        )
    return np.stack([order.repeat(nearest.shape[1]), order.take(nearest.ravel())], axis=1)


@fast_kernel
def _find_nearest(columns: NDArray[f32], nearest: NDArray[np.int32], start: int, stop: int) -> None:
    count, n_links = nearest.shape
    width = min(2 * WINDOW + 1, count)
    squares = np.empty(width, f32)
    # Floats from 0 up sort as their bits do. With the place in the last bits, a search for the
    # least key runs in vector registers.
    keys, places = squares.view(np.int32), np.int32(4 * WINDOW - 1)
    for own in range(start, stop):
        first = min(max(own - WINDOW, 0), count - width)
        squares[:] = 0
        for column in columns:
            here, others = column[own], column[first : first + width]
            for i in range(width):
                squares[i] += (others[i] - here) * (others[i] - here)
        for i in range(width):
            keys[i] = keys[i] & ~places | np.int32(i)
        found = own - first
        for slot in range(n_links):
            keys[found] = least = np.int32(2**31 - 1)
            for i in range(width):
                least = min(least, keys[i])
            found = int(least & places)
            nearest[own, slot] = first + found


def _costs(groups: NDArray[f32], pairs: NDArray[np.int32], borders: NDArray[f32]) -> NDArray[f32]:
    costs = np.empty(len(pairs), f32)
    shares = f32(constants.CONTACT_SHARE), f32(constants.LINK_SHARE)
    _price(groups, pairs, borders, f32(constants.APART), *shares, costs)
    return costs


@fast_kernel
def _price(
    groups: NDArray[f32],
    pairs: NDArray[np.int32],
    borders: NDArray[f32],
    apart: f32,
    contact_share: f32,
    link_share: f32,
    costs: NDArray[f32],
) -> None:
    one = f32(1)
    for i in range(len(pairs)):
        a, b = np.uintp(pairs[i, 0]), np.uintp(pairs[i, 1])
        per_a, per_b = one / groups[a, _WEIGHT], one / groups[b, _WEIGHT]
        square = f32(0)
        for column in range(np.uintp(_POINT), np.uintp(groups.shape[1])):
            gap = groups[a, column] * per_a - groups[b, column] * per_b
            square += gap * gap
        if abs(groups[a, _LEAF] * per_a - groups[b, _LEAF] * per_b) > 0.5:
            costs[i] = NEVER
            continue
        if square <= SAME:
            costs[i] = 0
            continue
        contact = borders[i, _SHARED_CONTACT]
        touching = contact / groups[a, _CONTACT] + contact / groups[b, _CONTACT]
        linked = borders[i, _SHARED_LINKS] * (one / groups[a, _LINKS] + one / groups[b, _LINKS])
        by_contact, by_links = one + touching / contact_share, np.sqrt(one + linked / link_share)
        ease = np.sqrt(by_contact * by_links) * by_links
        costs[i] = (square + apart / by_contact) / ((per_a + per_b) * ease)
