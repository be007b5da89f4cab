"""One-to-one matching of boundary pixels.

SciPy's `maximum_bipartite_matching` is far slower on the long, thin graphs that boundaries
make, and has no preference for near pairs.
"""

import heapq
from typing import Any

import numpy as np

from ..runtime import kernel
from ..runtime.disjoint_sets import find_root

_NONE, _FAR = -1, 2**62


def match_pixels(drawn: np.ndarray, true: np.ndarray, radius: float) -> np.ndarray:
    """Pair as many marked pixels of two planes as possible, none farther apart than `radius`.

    Returns whether each marked pixel of `drawn`, in row order, has a partner. Berkeley's benchmark
    takes the largest matching of least total length. Starting from the nearest pairs gives one of
    the same size that uses nearly the same pixels.
    """
    reach = [min(int(radius), length - 1) for length in drawn.shape]
    margins = [(width, width) for width in reach]
    # The margins let one flat step stand for an offset in rows and columns everywhere.
    drawn, true = np.pad(drawn != 0, margins), np.pad(true != 0, margins)
    # How far a partner may lie to the side, in rows that are ever farther away.
    rows = np.array(sorted(range(-reach[0], reach[0] + 1), key=abs))
    spans = (np.hypot(rows[:, np.newaxis], np.arange(1, reach[1] + 1)) <= radius).sum(axis=1)
    disc = np.stack([rows, rows * drawn.shape[1], spans], axis=1)

    drawn_at, true_at = np.flatnonzero(drawn), np.flatnonzero(true)
    # The drawn pixels in a stretch of a row are a range of indices, so a search costs a step for
    # each row of the disc, and not for each of its pixels.
    before = np.zeros(drawn.size + 1, np.int32)
    np.cumsum(drawn, out=before[1:])
    of_drawn = np.full(drawn_at.size, _NONE)
    _pair_nearest(before, drawn_at, true_at, disc, of_drawn)
    width = drawn.shape[1]
    return _largest(np.divmod(drawn_at, width), np.divmod(true_at, width), radius, of_drawn)


def _largest(drawn: Any, true: Any, radius: float, of_drawn: np.ndarray) -> np.ndarray:
    """Which drawn pixels have a partner once the matching has grown to its largest size.

    They are sorted by bands of rows and then by column, so a pixel's candidates are three ranges.
    """
    side, width = int(radius) + 1, 2**32
    keys = drawn[0] // side * width + drawn[1]
    order = np.argsort(keys, kind="stable")
    middles = (true[0] // side * width + true[1])[:, np.newaxis] + [0, -width, width]
    ranges = keys[order].searchsorted(np.stack([middles - side, middles + side], axis=2))
    of_drawn, of_true = of_drawn[order], np.full(len(ranges), _NONE)
    of_true[of_drawn[of_drawn != _NONE]] = np.flatnonzero(of_drawn != _NONE)
    _augment(
        np.stack(drawn, axis=1)[order],
        np.stack(true, axis=1),
        ranges,
        radius**2 * (1 + 1e-12),
        of_drawn,
        of_true,
        np.arange(len(order) + 1),
    )
    return (of_drawn != _NONE)[np.argsort(order)]


@kernel
def _pair_nearest(
    before: np.ndarray,
    drawn_at: np.ndarray,
    true_at: np.ndarray,
    disc: np.ndarray,
    of_drawn: np.ndarray,
) -> None:
    """Pair free pixels, shortest step first; `of_drawn` receives the partners."""
    # Each true pixel's best offer: the squared length, the step, itself and the drawn pixel.
    offers = [(-1, 0, true, _NONE) for true in range(true_at.size)]
    while offers:
        _, _, true, drawn = heapq.heappop(offers)
        if drawn != _NONE and of_drawn[drawn] == _NONE:
            of_drawn[drawn] = true
            continue
        best = (_FAR, 0, true, _NONE)
        for line in range(len(disc)):
            row, middle, span = disc[line, 0], true_at[true] + disc[line, 1], disc[line, 2]
            if row * row > best[0]:
                break
            for other in range(before[middle - span], before[middle + span + 1]):
                square = row * row + (drawn_at[other] - middle) ** 2
                offer = (square, drawn_at[other] - true_at[true], true, other)
                if of_drawn[other] == _NONE and offer < best:
                    best = offer
        if best[3] != _NONE:
            heapq.heappush(offers, best)


@kernel
def _augment(
    drawn_at: np.ndarray,
    true_at: np.ndarray,
    ranges: np.ndarray,
    square: float,
    of_drawn: np.ndarray,
    of_true: np.ndarray,
    unreached: np.ndarray,
) -> None:
    """Search breadth first for augmenting paths. `unreached` leads past the pixels already seen."""
    reached_from, queue = np.empty_like(of_drawn), np.empty_like(of_true)
    seen, is_barred = np.empty_like(of_drawn), np.zeros(len(of_drawn), np.bool_)
    for root in range(len(true_at)):
        if of_true[root] != _NONE:
            continue
        queue[0] = root
        head, tail, n_seen, end = 0, 1, 0, _NONE
        while head < tail and end == _NONE:
            true = queue[head]
            head += 1
            nearest = np.inf
            for band in range(3):
                drawn = find_root(unreached, ranges[true, band, 0])
                while drawn < ranges[true, band, 1]:
                    down = drawn_at[drawn, 0] - true_at[true, 0]
                    right = drawn_at[drawn, 1] - true_at[true, 1]
                    gap = down * down + right * right
                    if is_barred[drawn] or (gap <= square and of_drawn[drawn] != _NONE):
                        reached_from[drawn], unreached[drawn], seen[n_seen] = true, drawn + 1, drawn
                        n_seen += 1
                        if not is_barred[drawn]:
                            queue[tail] = of_drawn[drawn]
                            tail += 1
                    elif gap <= square and gap < nearest:
                        reached_from[drawn], end, nearest = true, drawn, gap
                    drawn = find_root(unreached, drawn + 1)
        for drawn in seen[:n_seen]:
            unreached[drawn] = drawn
            # No later path can pass through a search that failed.
            is_barred[drawn] |= end == _NONE
        drawn = end
        while drawn != _NONE:
            true = reached_from[drawn]
            released = of_true[true]
            of_drawn[drawn], of_true[true] = true, drawn
            drawn = released
