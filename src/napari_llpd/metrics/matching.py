"""One-to-one matching of boundary pixels.

SciPy's `maximum_bipartite_matching` is far slower on the long, thin graphs that boundaries
make, and has no preference for near pairs.
"""

import numpy as np

from ..runtime import kernel

_NONE = -1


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
    rows, columns = np.mgrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1].reshape(2, -1)
    lengths = np.hypot(rows, columns)
    nearest = np.argsort(lengths, kind="stable")[: np.count_nonzero(lengths <= radius)]
    steps = (rows * drawn.shape[1] + columns)[nearest]

    drawn_at, true_at = np.flatnonzero(drawn), np.flatnonzero(true)
    drawn_index = np.full(drawn.size, _NONE, np.int32)
    drawn_index[drawn_at] = np.arange(drawn_at.size)
    of_drawn, of_true = np.full(drawn_at.size, _NONE), np.full(true_at.size, _NONE)
    _pair_nearest(drawn_index, true_at, steps, of_drawn, of_true)
    reached_from, queue = np.full_like(of_drawn, _NONE), np.empty_like(of_true)
    _augment(drawn_index, true_at, steps, of_drawn, of_true, reached_from, queue)
    return of_drawn != _NONE


@kernel
def _pair_nearest(
    drawn_index: np.ndarray,
    true_at: np.ndarray,
    steps: np.ndarray,
    of_drawn: np.ndarray,
    of_true: np.ndarray,
) -> None:
    """Pair free pixels, shortest step first; `of_drawn` and `of_true` receive the partners."""
    for step in steps:
        for true in range(true_at.size):
            if of_true[true] == _NONE:
                drawn = drawn_index[true_at[true] + step]
                if drawn != _NONE and of_drawn[drawn] == _NONE:
                    of_drawn[drawn], of_true[true] = true, drawn


@kernel
def _augment(
    drawn_index: np.ndarray,
    true_at: np.ndarray,
    steps: np.ndarray,
    of_drawn: np.ndarray,
    of_true: np.ndarray,
    reached_from: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Grow the matching to its largest size, by breadth-first search for augmenting paths."""
    for root in range(true_at.size):
        if of_true[root] != _NONE:
            continue
        queue[0] = root
        head, tail, end = 0, 1, _NONE
        while head < tail and end == _NONE:
            true = queue[head]
            head += 1
            for step in steps:
                drawn = drawn_index[true_at[true] + step]
                if drawn == _NONE or reached_from[drawn] != _NONE:
                    continue
                reached_from[drawn] = true
                if of_drawn[drawn] == _NONE:
                    end = drawn
                    break
                queue[tail] = of_drawn[drawn]
                tail += 1
        if end == _NONE:
            # No later path can pass through a failed search, so its marks stay to bar the way.
            continue
        drawn = end
        while drawn != _NONE:
            true = reached_from[drawn]
            released = of_true[true]
            of_drawn[drawn], of_true[true] = true, drawn
            drawn = released
        for position in range(tail):
            reached_from[of_true[queue[position]]] = _NONE
