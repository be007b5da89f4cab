"""Giving every point the label of the seed that is nearest by LLPD."""

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel
from ..runtime.disjoint_sets import find_root


def spread_seeds(legs: NDArray[np.int32], seeds: NDArray[np.int32]) -> NDArray[np.int32]:
    """Label all points from `seeds`, which is 0 for the unlabelled, along ascending `legs`.

    This is a minimum spanning forest rooted in the seeds. Between seeds that are equally near by
    LLPD, the path with the shorter next-longest leg wins.
    """
    labels = seeds.copy()
    _grow_forest(legs, np.arange(len(seeds), dtype=np.int32), labels)
    return labels


@kernel
def _grow_forest(
    legs: NDArray[np.int32], roots: NDArray[np.int32], labels: NDArray[np.int32]
) -> None:
    for leg in range(len(legs)):
        first, second = find_root(roots, legs[leg, 0]), find_root(roots, legs[leg, 1])
        if labels[first] == 0:
            roots[first] = second
        elif labels[second] == 0:
            roots[second] = first
    for point in range(len(labels)):
        labels[point] = labels[find_root(roots, np.int32(point))]
