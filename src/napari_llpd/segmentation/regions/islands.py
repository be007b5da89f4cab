"""Joining the separate islands of a mask, which no border connects."""

import numpy as np
from numpy.typing import NDArray

from ...llpd.spanning_tree import Legs, euclidean_tree
from ...superpixels.graph import cluster_means, components
from .constants import SPECK_SHARE


def pairs_across_gaps(
    pairs: NDArray[np.int32], centres: NDArray[np.float64], reach: float
) -> NDArray[np.int32]:
    """The superpixels of different islands whose centres are within `reach` of each other."""
    islands = components(pairs, len(centres))
    if not islands.any():
        return pairs[:0]
    from scipy.spatial import KDTree

    near = KDTree(centres).query_pairs(reach, output_type="ndarray").astype(np.int32)
    return near[islands[near[:, 0]] != islands[near[:, 1]]]


def join_islands(forest: Legs, sizes: NDArray[np.float64], colours: NDArray[np.float64]) -> Legs:
    """Complete a spanning forest, whose legs are at most 1 long, with legs between its trees.

    These are longer than 1 by the distance between the islands' mean `colours`, so islands join
    last and the most alike first. A speck would waste a segment that way, so it joins the
    superpixel that it resembles most by a leg of no length.
    """
    count = len(sizes)
    if len(forest.pairs) == count - 1:
        return forest
    from scipy.spatial import KDTree

    islands = components(forest.pairs, count)
    members = np.unique(islands, return_index=True)[1]
    areas = np.bincount(islands, sizes)
    means = cluster_means(colours, sizes, islands)
    is_speck = areas < min(SPECK_SHARE * areas.max(), sizes.max())
    hosts = np.flatnonzero(~is_speck[islands])
    nearest = hosts[KDTree(colours[hosts]).query(means[is_speck])[1]]
    bridges = euclidean_tree(means[~is_speck])
    pairs = [forest.pairs, np.c_[members[is_speck], nearest], members[~is_speck][bridges.pairs]]
    lengths = [forest.lengths, np.zeros(len(nearest)), 1 + bridges.lengths]
    return Legs(np.concatenate(pairs).astype(np.int32), np.concatenate(lengths))
