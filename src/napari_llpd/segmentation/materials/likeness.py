"""Legs that gather look-alike superpixels wherever they lie.

Groups merge by Ward's criterion, made cheaper where a path of short steps leads from one to the
other: across a faint border in the picture, or through near neighbours in feature space. Rounds of
many merges bring any number of superpixels down to `N_GROUPS`, which then merge one at a time.
"""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...llpd.spanning_tree import Legs
from ...runtime import checkpoint, fast_kernel, kernel
from ...superpixels.graph import SuperpixelGraph
from ...superpixels.pairs import sum_pairs

N_GROUPS = 256
# In a round, a group meets those that it touches and this many on each side in a sorted order.
WINDOW = 8
# A group that has merged in a round still takes in others up to this share of its size.
SMALL_SHARE = 0.25
# The unit of squared distance is this quantile of the steps between adjacent superpixels.
STEP_QUANTILE = 0.3
# Where hardly any two adjacent superpixels are alike, the unit is this many times the noise.
LARGEST_UNIT = 1.5
# A border counts as contact by its length over (1 + squared step) to this power.
FADING = 4
# Groups that do not touch count as this many units farther apart.
APART = 1.0
# The shares of a group's contact, and of its links in feature space, that begin to matter.
CONTACT_SHARE, LINK_SHARE = 0.02, 0.05
CONTACT_POWER = 0.6
N_LINKS = 5
# With less contact than this share, the step across the border says little about two groups.
BORDER_SHARE = 0.0005
# A squared distance below this is rounding, and its leg has length 0.
SAME = 1e-5
TINY = 1e-30


@dataclass
class _Groups:
    """Row i is a group. `borders` holds each pair's contact, and that times its squared step."""

    sizes: NDArray[np.float64]
    means: NDArray[f32]
    contacts: NDArray[np.float64]
    heights: NDArray[np.float64]
    members: NDArray[np.int32]  # a superpixel that stands for the group
    pairs: NDArray[np.int32]
    borders: NDArray[f32]


def likeness_legs(graph: SuperpixelGraph, points: NDArray[np.float64], seed: int) -> Legs:
    """A spanning tree of superpixels whose features are the rows of `points`. O(b log b).

    `points` are in units of the noise, and so are the lengths: each is the square root of its
    merge's cost, with sizes as shares of the image, raised to that of the merges under it.
    """
    groups, unit = _single_superpixels(graph, points)
    random = np.random.default_rng(seed)
    found = []
    while len(groups.sizes) > N_GROUPS:
        checkpoint()
        found.append(_merge_many(groups, random.standard_normal((points.shape[1],), f32)))
    found.append(_merge_rest(groups))
    pairs, costs = (np.concatenate(part) for part in zip(*found, strict=True))
    return Legs(pairs, np.sqrt(costs * unit / len(points)))


def _single_superpixels(
    graph: SuperpixelGraph, points: NDArray[np.float64]
) -> tuple[_Groups, float]:
    count = len(points)
    steps = np.square(points[graph.pairs[:, 0]] - points[graph.pairs[:, 1]]).sum(axis=1)
    rank = int(STEP_QUANTILE * len(steps))
    unit = np.partition(steps, rank)[rank] if len(steps) else 0
    # Flat areas have steps of 0. This floor also keeps float32's rounding below SAME.
    unit = max(min(unit, LARGEST_UNIT), 1e-6 * np.square(np.ptp(points, axis=0)).sum(), TINY)
    steps /= unit
    contact = graph.borders / (1 + steps) ** FADING
    groups = _Groups(
        sizes=graph.sizes / graph.sizes.mean(),
        means=np.ascontiguousarray((points - points.mean(axis=0)) / unit**0.5, f32),
        contacts=np.full(count, TINY) + np.bincount(graph.pairs.ravel(), contact.repeat(2), count),
        heights=np.zeros(count),
        members=np.arange(count, dtype=np.int32),
        pairs=graph.pairs.copy(),
        borders=np.stack([contact, contact * steps], axis=1).astype(f32),
    )
    return groups, unit


def _merge_many(groups: _Groups, direction: NDArray[f32]) -> Legs:
    """One round: the half of the groups with the cheapest partners merge, where they can."""
    count = len(groups.sizes)
    costs, partners = np.full(count, np.inf), np.zeros(count, np.int32)
    order = np.argsort(groups.means @ direction)
    _find_partners(
        groups.sizes, groups.means, groups.contacts, groups.pairs, groups.borders, order,
        costs, partners,
    )  # fmt: skip
    owners = np.arange(count, dtype=np.int32)
    legs, heights = np.empty((count - N_GROUPS, 2), np.int32), np.empty(count - N_GROUPS)
    n_merges = _merge_partners(
        np.argsort(costs)[: count // 2], costs, partners, groups.sizes, groups.means,
        groups.contacts, groups.heights, groups.members, np.zeros(count, bool), owners,
        legs, heights,
    )  # fmt: skip
    is_kept = owners == np.arange(count)
    numbers = np.cumsum(is_kept, dtype=np.int32) - 1
    ranks = np.zeros(len(groups.pairs), np.int32)
    n_pairs = sum_pairs(groups.pairs, groups.borders, numbers[owners], ranks)
    groups.pairs, groups.borders = groups.pairs[:n_pairs], groups.borders[:n_pairs]
    kept = np.flatnonzero(is_kept)
    for name in ("sizes", "means", "contacts", "heights", "members"):
        setattr(groups, name, getattr(groups, name).take(kept, axis=0))
    return Legs(legs[:n_merges], heights[:n_merges])


def _merge_rest(groups: _Groups) -> Legs:
    count = len(groups.sizes)
    means = groups.means.astype(np.float64)
    lengths = np.square(means).sum(axis=1)
    gaps = lengths[:, np.newaxis] + lengths - 2 * means @ means.T
    np.fill_diagonal(gaps, np.inf)
    n_links = min(N_LINKS, count - 1)
    # For each two groups: their contact, that times its squared step, and their links.
    shared = np.zeros((count, count, 3), f32)
    rows, nearest = np.arange(count)[:, np.newaxis], gaps.argpartition(n_links)[:, :n_links]
    shared[rows, nearest, 2] = groups.sizes[:, np.newaxis]
    shared[nearest, rows, 2] += groups.sizes[:, np.newaxis]
    first, second = groups.pairs.T
    shared[first, second, :2] = shared[second, first, :2] = groups.borders
    links = shared[..., 2].sum(axis=1, dtype=np.float64)
    legs, heights = np.empty((count - 1, 2), np.int32), np.empty(count - 1)
    _merge_cheapest(
        groups.sizes, groups.means, groups.contacts, links, groups.heights, shared, gaps,
        np.full((count, count), np.inf, f32), np.zeros(count, np.intp), np.full(count, -1),
        legs, heights,
    )  # fmt: skip
    return Legs(groups.members[legs], heights)


@fast_kernel
def _ward(square: float, size: float, other_size: float, contact_share: float) -> float:
    apart = APART * CONTACT_SHARE / (CONTACT_SHARE + contact_share)
    return (square + apart) * size * other_size / (size + other_size) * (square > SAME)


@fast_kernel
def _find_partners(
    sizes: NDArray[np.float64],
    means: NDArray[f32],
    contacts: NDArray[np.float64],
    pairs: NDArray[np.int32],
    borders: NDArray[f32],
    order: NDArray[np.intp],
    costs: NDArray[np.float64],
    partners: NDArray[np.int32],
) -> None:
    for meeting in range(len(pairs) + WINDOW * (len(sizes) - WINDOW)):
        if meeting < len(pairs):
            a, b = np.uintp(pairs[meeting, 0]), np.uintp(pairs[meeting, 1])
            share = borders[meeting, 0] * (1 / contacts[a] + 1 / contacts[b])
        else:
            place, ahead = (meeting - len(pairs)) // WINDOW, (meeting - len(pairs)) % WINDOW
            a, b, share = np.uintp(order[place]), np.uintp(order[place + ahead + 1]), 0.0
        square = f32(0)
        for channel in range(means.shape[1]):
            gap = means[a, channel] - means[b, channel]
            square += gap * gap
        cost = _ward(np.float64(square), sizes[a], sizes[b], share)
        if cost < costs[a]:
            costs[a], partners[a] = cost, b
        if cost < costs[b]:
            costs[b], partners[b] = cost, a


@kernel
def _merge_partners(
    choosers: NDArray[np.intp],
    costs: NDArray[np.float64],
    partners: NDArray[np.int32],
    sizes: NDArray[np.float64],
    means: NDArray[f32],
    contacts: NDArray[np.float64],
    heights: NDArray[np.float64],
    members: NDArray[np.int32],
    has_merged: NDArray[np.bool_],
    owners: NDArray[np.int32],
    legs: NDArray[np.int32],
    lengths: NDArray[np.float64],
) -> int:
    n_merges = 0
    for chooser in choosers:
        large, small = chooser, np.intp(partners[chooser])
        if sizes[large] < sizes[small]:
            large, small = small, large
        if has_merged[small] or owners[large] != large or n_merges == len(lengths):
            continue
        if has_merged[large] and sizes[small] > SMALL_SHARE * sizes[large]:
            continue
        has_merged[small] = has_merged[large] = True
        owners[small] = large
        legs[n_merges, 0], legs[n_merges, 1] = members[large], members[small]
        lengths[n_merges] = _absorb(large, small, costs[chooser], sizes, means, contacts, heights)
        n_merges += 1
    return n_merges


@kernel
def _absorb(
    keeper: np.intp,
    other: np.intp,
    cost: float,
    sizes: NDArray[np.float64],
    means: NDArray[f32],
    contacts: NDArray[np.float64],
    heights: NDArray[np.float64],
) -> float:
    """Add one group's sums to another's, and return the height of their merge."""
    sizes[keeper] += sizes[other]
    contacts[keeper] += contacts[other]
    share = sizes[other] / sizes[keeper]
    for channel in range(means.shape[1]):
        means[keeper, channel] += share * (means[other, channel] - means[keeper, channel])
    sizes[other] = 0
    heights[keeper] = max(cost, max(heights[keeper], heights[other]))
    return heights[keeper]


@fast_kernel
def _price(
    a: np.intp,
    stop: int,
    sizes: NDArray[np.float64],
    means: NDArray[f32],
    contacts: NDArray[np.float64],
    links: NDArray[np.float64],
    shared: NDArray[f32],
    costs: NDArray[f32],
) -> None:
    """Enter the cost of merging group `a` with each group before `stop`."""
    for b in range(stop):
        if b == a or sizes[b] == 0:
            continue
        direct = f32(0)
        for channel in range(means.shape[1]):
            gap = means[a, channel] - means[b, channel]
            direct += gap * gap
        square, contact, share, ease = np.float64(direct), shared[a, b, 0], 0.0, 1.0
        if contact > 0 and square > SAME:
            share = contact * (1 / contacts[a] + 1 / contacts[b])
            step = min(max(shared[a, b, 1] / contact, 2 * SAME), square)
            square *= (step / square) ** (share / (share + BORDER_SHARE))
            ease = (1 + share / CONTACT_SHARE) ** CONTACT_POWER
        if shared[a, b, 2] > 0:
            ease *= np.sqrt(1 + shared[a, b, 2] * (1 / links[a] + 1 / links[b]) / LINK_SHARE)
        costs[a, b] = costs[b, a] = _ward(square, sizes[a], sizes[b], share) / ease


@kernel
def _merge_cheapest(
    sizes: NDArray[np.float64],
    means: NDArray[f32],
    contacts: NDArray[np.float64],
    links: NDArray[np.float64],
    heights: NDArray[np.float64],
    shared: NDArray[f32],
    gaps: NDArray[np.float64],
    costs: NDArray[f32],
    partners: NDArray[np.intp],
    next_members: NDArray[np.intp],
    legs: NDArray[np.int32],
    lengths: NDArray[np.float64],
) -> None:
    """Merge greedily. A merge's leg joins the two closest of the groups that it began with.

    A group looks for a new partner only when its own has merged. The cheapest pair is still found,
    since the younger of its two groups has seen the other.
    """
    count = len(sizes)
    for group in range(count):
        _price(np.intp(group), group, sizes, means, contacts, links, shared, costs)
    a = b = np.intp(0)
    for merge in range(count - 1):
        cost, first = np.inf, a
        for group in range(count):
            if sizes[group] == 0:
                continue
            if group == a or partners[group] == a or partners[group] == b:
                least = f32(np.inf)
                for other in range(count):
                    if costs[group, other] < least:
                        least, partners[group] = costs[group, other], other
            if costs[group, partners[group]] < cost:
                cost, first = costs[group, partners[group]], np.intp(group)
        a, b = first, partners[first]

        shortest, here, last = np.inf, a, a
        while here >= 0:
            there = b
            while there >= 0:
                if gaps[here, there] < shortest:
                    shortest, legs[merge, 0], legs[merge, 1] = gaps[here, there], here, there
                there = next_members[there]
            last, here = here, next_members[here]
        next_members[last] = b

        lengths[merge] = _absorb(a, b, cost, sizes, means, contacts, heights)
        links[a] += links[b]
        for group in range(count):
            costs[group, b] = np.inf
            for column in range(3):
                shared[a, group, column] += shared[b, group, column]
                shared[group, a, column] = shared[a, group, column]
        _price(a, count, sizes, means, contacts, links, shared, costs)
