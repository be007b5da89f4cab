"""Adding up what is known of each pair of regions."""

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel


def sum_pairs(
    pairs: NDArray[np.int32],
    sums: NDArray[np.float32],
    owners: NDArray[np.int32],
    ranks: NDArray[np.int32],
) -> int:
    """Replace each member of `pairs` by its owner and gather equal pairs, all in place.

    The distinct pairs move to the start in order of first appearance, lower index first, with the
    total of their `sums` and the least of their `ranks`. Their number is returned. A pair with one
    owner for both members, or with a negative one, is dropped.
    """
    slots = np.zeros(2 << len(pairs).bit_length(), np.int32)
    return _sum_pairs(pairs, sums, owners, ranks, slots)


@kernel
def _sum_pairs(
    pairs: NDArray[np.int32],
    sums: NDArray[np.float32],
    owners: NDArray[np.int32],
    ranks: NDArray[np.int32],
    slots: NDArray[np.int32],
) -> int:
    # A hash table, since lists of neighbours are slow where a background touches everything.
    last_slot = len(slots) - 1
    count = 0
    for i in range(len(pairs)):
        first, second = owners[np.uintp(pairs[i, 0])], owners[np.uintp(pairs[i, 1])]
        low, high = min(first, second), max(first, second)
        if low == high or low < 0:
            continue
        # The first try keeps pairs that are near in the image near in memory.
        step = (low * 0x9E3779B1 + high * 0x85EBCA77) >> 8 | 1
        slot = (8 * high + low % 7) & last_slot
        found = slots[np.uintp(slot)] - 1
        while found >= 0 and (pairs[found, 0] != low or pairs[found, 1] != high):
            slot = (slot + step) & last_slot
            found = slots[np.uintp(slot)] - 1
        if found < 0:
            pairs[count, 0], pairs[count, 1], ranks[count] = low, high, ranks[i]
            for column in range(sums.shape[1]):
                sums[count, column] = sums[i, column]
            count += 1
            slots[slot] = count
        else:
            ranks[found] = min(ranks[found], ranks[i])
            for column in range(sums.shape[1]):
                sums[found, column] += sums[i, column]
    return count
