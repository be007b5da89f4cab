"""The single-linkage dendrogram: the LLPD of two points is the height at which they merge."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel
from ..runtime.disjoint_sets import find_root
from .spanning_tree import Legs


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """Nodes 0 to n − 1 are the points. Node n + i joins `children[i]` at `heights[i]`.

    Heights ascend, and ties keep the order of the legs. `legs[i]` is the pair of points whose leg
    made that merge. In the leaf order, each node covers `counts` places from its `starts`.
    """

    children: NDArray[np.int32]
    heights: NDArray[np.float64]
    legs: NDArray[np.int32]
    starts: NDArray[np.int32]
    counts: NDArray[np.int32]

    @classmethod
    def from_legs(cls, legs: Legs, n_points: int) -> Self:
        """Run Kruskal's algorithm on legs that connect all the points. O(m log m)."""
        order = _stable_order(legs.lengths)
        pairs = legs.pairs.take(order, axis=0).astype(np.int32, copy=False)
        children, used = np.empty((n_points - 1, 2), np.int32), np.empty(n_points - 1, np.intp)
        starts, counts = np.zeros(2 * n_points - 1, np.int32), np.ones(2 * n_points - 1, np.int32)
        roots = np.arange(2 * n_points - 1, dtype=np.int32)
        if _kruskal(pairs, roots, children, used, starts, counts) < n_points - 1:
            raise ValueError("legs must connect all the points")
        heights = legs.lengths[order[used]].astype(float)
        return cls(children, heights, pairs.take(used, axis=0), starts, counts)

    @property
    def n_points(self) -> int:
        return len(self.heights) + 1

    @property
    def diameter(self) -> float:
        """The largest LLPD."""
        return float(self.heights.max(initial=0))

    @property
    def places(self) -> NDArray[np.int32]:
        """Each point's place in the leaf order."""
        return self.starts[: self.n_points]

    @property
    def dividers(self) -> NDArray[np.int32]:
        """For each two successive places in the leaf order, the merge that joins them.

        The merge that joins any two places is the largest of those between them.
        """
        merges = np.empty(len(self.heights), np.int32)
        merges[self.starts[self.children[:, 1]] - 1] = np.arange(len(merges))
        return merges

    def count_above(self, height: float) -> int:
        """The number of clusters that are left when the legs longer than `height` are cut."""
        return 1 + int(np.count_nonzero(self.heights > height))

    def distances_from(self, point: int) -> NDArray[np.float64]:
        """The LLPD from one point to all of them. O(n)."""
        steps, place = self.heights[self.dividers], self.places[point]
        before = np.maximum.accumulate(steps[:place][::-1])[::-1]
        return np.concatenate([before, [0], np.maximum.accumulate(steps[place:])])[self.places]

    def sum_over_others(
        self, merge_weights: NDArray[np.float64], values: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """For each i, the sum over j ≠ i of `values[j]` times the weight of their merge. O(n).

        This multiplies by any matrix that is a function of LLPD without forming it.
        """
        sums = np.empty(len(self.starts))
        sums[: self.n_points] = values
        _sum_over_others(self.children, merge_weights, sums)
        return sums[: self.n_points]

    def cut(self, n_clusters: int, weights: NDArray[np.float64]) -> NDArray[np.int32]:
        """Label the points from 1 by undoing the highest merges.

        At each split the heavier side keeps its label and the other takes the next, so a cluster
        has the same label in every cut that holds it.
        """
        totals = np.concatenate([weights, np.empty(len(self.heights))])
        labels = np.ones(len(self.starts), np.int32)
        _cut(self.children, totals, n_clusters, labels)
        return labels[: self.n_points]


def _stable_order(values: NDArray[Any]) -> NDArray[np.intp]:
    """A stable argsort from two of NumPy's vectorised sorts, which is four times as fast."""
    order = values.argsort()
    ranks = np.zeros(len(order), np.intp)
    np.cumsum(values[order[1:]] != values[order[:-1]], out=ranks[1:])
    return np.sort(ranks << 32 | order) & 2**32 - 1


@kernel
def _kruskal(
    pairs: NDArray[np.int32],
    roots: NDArray[np.int32],
    children: NDArray[np.int32],
    used: NDArray[np.intp],
    starts: NDArray[np.int32],
    counts: NDArray[np.int32],
) -> int:
    n_points = len(children) + 1
    n_merges = 0
    for leg in range(len(pairs)):
        first, second = find_root(roots, pairs[leg, 0]), find_root(roots, pairs[leg, 1])
        if first != second:
            node = n_points + n_merges
            roots[first] = roots[second] = node
            counts[node] = counts[first] + counts[second]
            children[n_merges, 0], children[n_merges, 1], used[n_merges] = first, second, leg
            n_merges += 1
    for merge in range(n_merges - 1, -1, -1):
        first, second = children[merge, 0], children[merge, 1]
        starts[first] = starts[n_points + merge]
        starts[second] = starts[first] + counts[first]
    return n_merges


@kernel
def _sum_over_others(
    children: NDArray[np.int32], merge_weights: NDArray[np.float64], sums: NDArray[np.float64]
) -> None:
    """Going up, `sums` holds what is inside each node; going down, what is outside."""
    n_points = len(children) + 1
    for merge in range(len(children)):
        sums[n_points + merge] = sums[children[merge, 0]] + sums[children[merge, 1]]
    sums[len(sums) - 1] = 0
    for merge in range(len(children) - 1, -1, -1):
        first, second = children[merge, 0], children[merge, 1]
        outside, weight = sums[n_points + merge], merge_weights[merge]
        sums[first], sums[second] = outside + weight * sums[second], outside + weight * sums[first]


@kernel
def _cut(
    children: NDArray[np.int32], totals: NDArray[Any], n_clusters: int, labels: NDArray[np.int32]
) -> None:
    n_points = len(children) + 1
    for merge in range(len(children)):
        totals[n_points + merge] = totals[children[merge, 0]] + totals[children[merge, 1]]
    for merge in range(len(children) - 1, -1, -1):
        first, second = children[merge, 0], children[merge, 1]
        labels[first] = labels[second] = labels[n_points + merge]
        if n_points - merge <= n_clusters:
            labels[first if totals[first] < totals[second] else second] = n_points - merge
