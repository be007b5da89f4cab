"""Greedy merging of adjacent regions, recorded as legs between superpixels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel
from ..superpixels.pairs import sum_pairs

Cost = Callable[[NDArray[f32], NDArray[np.int32], NDArray[f32]], NDArray[f32]]

# Each round considers this share of the borders, the cheapest ones, and then prices all anew.
SHARE = 0.15
# After its first merge of a round, a region takes more only while it has grown less than this.
GROWTH = 0.1
FULL_HASTE = 5


class Merges(NamedTuple):
    """Row i is a merge, listed after those that made its two regions.

    `legs` are the adjacent superpixels across the cheapest piece of the border that vanished, and
    `parents` the rows in which the merged regions merge again, or -1.
    """

    legs: NDArray[np.int32]
    costs: NDArray[f32]
    parents: NDArray[np.int32]

    def heights(self) -> NDArray[f32]:
        """The costs, each raised to those of the merges before it in its two regions."""
        heights = self.costs.copy()
        _raise_parents(self.parents, heights)
        return heights


def merge_regions(
    regions: NDArray[f32],
    pairs: NDArray[np.int32],
    borders: NDArray[f32],
    cost: Cost,
    haste: float = 1,
    all_meet_at: int = 0,
    hurried_above: float = np.inf,
    regret: float = np.inf,
) -> Merges:
    """Merge adjacent regions, cheapest first, until only the graph's components are left.

    Parameters
    ----------
    regions
        A row of sums for each superpixel. Column 0 is its size. Rows add when regions merge.
    pairs
        The adjacent superpixels, once each.
    borders
        A row of sums for each pair. Rows add when borders become one.
    cost
        Prices each pair from the current `(regions, pairs, borders)`. Rows of `regions` that no
        pair names are stale.
    haste
        Multiplies the pairs that a round considers, which then merge less strictly in order.
    all_meet_at
        Once only so many regions are left, every two are a pair, with a border of zeros if they
        had none. Rounds then consider few pairs each.
    hurried_above
        While more regions than this are left, the haste is `FULL_HASTE`.
    regret
        A region whose cheapest partner is taken waits for the next round, rather than pay more
        than this many times as much. It never waits for a price below 0.

    Notes
    -----
    A round shrinks the graph by a share of its size, so there are O(log b) rounds of array work.
    """
    originals, count = pairs, len(regions)
    regions, pairs, borders = regions.copy(), pairs.copy(), borders.copy()
    owners = np.arange(count, dtype=np.int32)
    latest, parents = np.full((2, count), -1, np.int32)
    leg_ranks, costs = np.empty(count, np.int32), np.empty(count, f32)
    ranks = np.empty(len(pairs), np.int32)
    n_merges, n_pairs, have_met = 0, len(pairs), False
    while n_pairs:
        checkpoint()
        if not have_met and count - n_merges <= all_meet_at:
            live = np.flatnonzero(owners == np.arange(count)).astype(np.int32)
            added = live[np.argwhere(live[:, np.newaxis] < live)]
            pairs = np.ascontiguousarray(np.r_[pairs[:n_pairs], added])
            borders = np.r_[borders[:n_pairs], np.zeros((len(added), borders.shape[1]), f32)]
            ranks = np.r_[ranks[:n_pairs], len(originals) + np.arange(len(added))].astype(np.int32)
            originals = np.r_[originals, added]
            n_pairs, have_met = sum_pairs(pairs, borders, owners, ranks), True
        prices = cost(regions, pairs[:n_pairs], borders[:n_pairs])
        order = prices.argsort()
        if n_merges == 0:
            originals = pairs.take(order, axis=0)
            ranks[order] = np.arange(n_pairs)
        pace = FULL_HASTE if count - n_merges > hurried_above else haste
        considered = 1 + int(SHARE * (count - n_merges if have_met else pace * n_pairs))
        gained, cheapest = np.zeros(count, f32), np.full(count, np.inf, f32)
        n_merges = _merge_round(
            order[:considered], pairs, prices, ranks, regions, gained, cheapest, f32(regret),
            owners, latest, parents, leg_ranks, costs, n_merges,
        )  # fmt: skip
        n_pairs = sum_pairs(pairs[:n_pairs], borders, owners, ranks)
    return Merges(
        originals.take(leg_ranks[:n_merges], axis=0), costs[:n_merges], parents[:n_merges]
    )


@kernel
def _merge_round(
    candidates: NDArray[np.intp],
    pairs: NDArray[np.int32],
    prices: NDArray[f32],
    ranks: NDArray[np.int32],
    regions: NDArray[f32],
    gained: NDArray[f32],
    cheapest: NDArray[f32],
    regret: f32,
    owners: NDArray[np.int32],
    latest: NDArray[np.int32],
    parents: NDArray[np.int32],
    leg_ranks: NDArray[np.int32],
    costs: NDArray[f32],
    n_merges: int,
) -> int:
    """Make those of the merges whose prices the earlier ones have not put out of date."""
    for pair in candidates:
        large, small = pairs[pair, 0], pairs[pair, 1]
        if regions[large, 0] < regions[small, 0]:
            large, small = small, large
        for region in (large, small):
            cheapest[region] = min(cheapest[region], prices[pair])
        if 0 <= regret * cheapest[small] < prices[pair]:
            continue
        if owners[large] != large or owners[small] != small or gained[small]:
            continue
        if gained[large] > GROWTH * regions[large, 0]:
            continue
        gained[large] += regions[small, 0]
        owners[small] = large
        kept, gone = regions[large], regions[small]
        for column in range(len(kept)):
            kept[column] += gone[column]
        for child in (latest[large], latest[small]):
            if child >= 0:
                parents[child] = n_merges
        latest[large] = n_merges
        leg_ranks[n_merges], costs[n_merges] = ranks[pair], prices[pair]
        n_merges += 1
    return n_merges


@kernel
def _raise_parents(parents: NDArray[np.int32], heights: NDArray[f32]) -> None:
    for merge in range(len(parents)):
        if parents[merge] >= 0:
            heights[parents[merge]] = max(heights[parents[merge]], heights[merge])
