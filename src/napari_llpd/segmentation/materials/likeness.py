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

# Look-alikes are sought this far along the order of the widest coordinate, on each side.
WINDOW = 128
N_LAST_GROUPS = 48
# Under thresholds, the order of merges matters less than their speed.
HASTE = 4
CHUNK_POINTS = 512
# A squared distance below this is rounding, and its leg has length 0.
SAME = 1e-5
TINY, NEVER = 1e-20, 1e30

# The columns of a group's sums, and those of a pair's.
_WEIGHT, _CONTACT, _LINKS, _LEAF, _POINT = range(5)
_SHARED_CONTACT, _STEP, _SHARED_LINKS = range(3)


class Likeness:
    """What merging needs to know of superpixels whose features are `points`, in noise units.

    Unless it `is_thorough`, it leaves out look-alikes and purity, and merges in fewer rounds.
    """

    def __init__(self, graph: SuperpixelGraph, points: NDArray[f32], is_thorough: bool) -> None:
        steps, ranges = squared_steps(graph, points), np.ptp(points, axis=0)
        unit = min(quantile(steps, constants.STEP_QUANTILE), constants.LARGEST_UNIT)
        # Flat areas have steps of 0. This floor also keeps float32's rounding below SAME.
        self._unit = max(unit, 1e-6 * float(ranges @ ranges), TINY)
        steps /= f32(self._unit)
        self._points = (points - points.mean(axis=0)) / f32(self._unit**0.5)
        weights = graph.sizes * _purity(graph, steps) if is_thorough else graph.sizes
        self._weights = (weights / weights.mean()).astype(f32)
        self._order = np.argsort(points[:, points.var(axis=0).argmax()]).astype(np.int32)

        links = _look_alikes(self._points, self._order, constants.N_LINKS * is_thorough)
        self._pairs = np.r_[graph.pairs, links]
        self._borders = np.zeros((len(self._pairs), 3), f32)
        adjacent, linked = np.split(self._borders, [len(steps)])
        adjacent[:, _SHARED_CONTACT] = graph.borders / (1 + steps) ** constants.FADING
        adjacent[:, _STEP] = adjacent[:, _SHARED_CONTACT] * steps
        linked[:, _SHARED_LINKS] = self._weights[links[:, 0]]
        self._haste = 1 if is_thorough else HASTE

    def legs(self, leaves: NDArray[np.int32]) -> Legs:
        """A spanning tree of each leaf's superpixels. O(b log b).

        A length is the square root of its merge's cost, with weights as shares of the image,
        raised to that of the merges under it.
        """
        count, weights = len(leaves), self._weights
        # A chain through all its superpixels makes sure that each leaf becomes one group.
        chain = self._order[np.argsort(leaves[self._order].astype(np.uint8), kind="stable")]
        pairs = np.ascontiguousarray(np.r_[self._pairs, np.c_[chain[:-1], chain[1:]]])
        borders = np.r_[self._borders, np.zeros((count - 1, 3), f32)]
        pairs *= (leaves.take(pairs[:, 0]) == leaves.take(pairs[:, 1]))[:, np.newaxis]
        selves, ranks = np.arange(count, dtype=np.int32), np.zeros(len(pairs), np.int32)
        n_pairs = sum_pairs(pairs, borders, selves, ranks)
        pairs, borders = pairs[:n_pairs], borders[:n_pairs]

        groups = np.empty((count, _POINT + self._points.shape[1]), f32)
        groups[:, _WEIGHT], groups[:, _LEAF] = weights, weights * leaves
        groups[:, _POINT:] = weights[:, np.newaxis] * self._points
        for total, shared in (_CONTACT, _SHARED_CONTACT), (_LINKS, _SHARED_LINKS):
            groups[:, total] = TINY + np.bincount(
                pairs.ravel(), borders[:, shared].repeat(2), count
            )
        merges = merge_regions(groups, pairs, borders, _costs, self._haste, N_LAST_GROUPS)
        heights = merges.heights().astype(float)
        within = heights < NEVER / 2
        return Legs(merges.legs[within], np.sqrt(heights[within] * self._unit / count))


def _purity(graph: SuperpixelGraph, steps: NDArray[f32]) -> NDArray[np.float64]:
    """Superpixels unlike all their neighbours are mostly mixtures, and should not use up labels."""
    ends, count = graph.pairs.ravel(), len(graph.sizes)
    faint = np.bincount(ends, (graph.borders / (1 + steps / constants.PURE_STEP)).repeat(2), count)
    whole = np.bincount(ends, graph.borders.repeat(2), count)
    return ((faint + TINY) / (whole + TINY) + constants.LEAST_PURITY) ** constants.PURITY_POWER


def _look_alikes(points: NDArray[f32], order: NDArray[np.int32], n_links: int) -> NDArray[np.int32]:
    """Pairs of each point and about its nearest others."""
    nearest = np.empty((len(points), min(n_links, len(points) - 1)), np.int32)
    columns = np.ascontiguousarray(points[order].T)
    if nearest.size:
        spread(partial(_find_nearest, columns, WINDOW, nearest), len(points), CHUNK_POINTS)
    return np.c_[order.repeat(nearest.shape[1]), order[nearest.ravel()]]


@fast_kernel
def _find_nearest(
    columns: NDArray[f32], window: int, nearest: NDArray[np.int32], start: int, stop: int
) -> None:
    count, n_links = nearest.shape
    width = min(2 * window + 1, count)
    squares, least = np.empty(width, f32), np.empty(n_links, f32)
    for own in range(start, stop):
        first = min(max(own - window, 0), count - width)
        squares[:] = 0
        for column in columns:
            here, others = column[own], column[first : first + width]
            for i in range(width):
                squares[i] += (others[i] - here) * (others[i] - here)
        squares[own - first], least[:] = np.inf, np.inf
        # From the middle outwards, the nearest come early and few displace them.
        for turn in range(width):
            i = width // 2 + (turn // 2 if turn % 2 == 0 else -(turn // 2) - 1)
            if squares[i] < least[-1]:
                slot = n_links - 1
                while slot and least[slot - 1] > squares[i]:
                    least[slot], nearest[own, slot] = least[slot - 1], nearest[own, slot - 1]
                    slot -= 1
                least[slot], nearest[own, slot] = squares[i], first + i


def _costs(groups: NDArray[f32], pairs: NDArray[np.int32], borders: NDArray[f32]) -> NDArray[f32]:
    costs = np.empty(len(pairs), f32)
    shares = f32(constants.CONTACT_SHARE), f32(constants.LINK_SHARE), f32(constants.BORDER_SHARE)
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
    border_share: f32,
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
        if borders[i, _STEP] < square * contact:
            # The step across the border counts in place of the distance between the means.
            step = max(borders[i, _STEP] / contact, f32(2 * SAME))
            doubt = border_share / (touching + border_share)
            square = step * (square / step) ** doubt if doubt > 0.02 else step
        by_contact, by_links = one + touching / contact_share, np.sqrt(one + linked / link_share)
        ease = np.sqrt(by_contact * by_links) * by_links
        costs[i] = (square + apart / by_contact) / ((per_a + per_b) * ease)
