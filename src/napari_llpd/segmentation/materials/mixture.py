"""Redrawing the first few splits of the tree that merging found.

A merge is never undone, and Ward's criterion takes all groups to be equally wide. A few rounds of
a mixture of two Gaussians, in which alike neighbours vote, mend both.
"""

from itertools import pairwise

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...llpd.dendrogram import Dendrogram
from ...llpd.spanning_tree import Legs
from ...runtime import checkpoint
from ...superpixels.graph import SuperpixelGraph
from . import constants
from .division import Division, central_members, faint_borders

N_ROUNDS = 3
# A merge under this share of the highest is rounding.
SAME = 1e-6


def redrawn(tree: Dendrogram, graph: SuperpixelGraph, points: NDArray[f32]) -> Division:
    """The top of `tree`, with each superpixel on the more likely side of each split in turn."""
    count = min(constants.N_REDRAWN + 1, tree.count_above(SAME * tree.diameter))
    cuts = [tree.cut(n + 1, graph.sizes) - 1 for n in range(count)]
    cores = central_members(points, graph.sizes, cuts[-1])
    leaves = np.zeros(len(points), np.int32)
    for new, (coarse, fine) in enumerate(pairwise(cuts), 1):
        checkpoint()
        sides = [coarse[cores[new]], new]
        inside = leaves == sides[0]
        members, numbers = np.flatnonzero(inside), np.cumsum(inside) - 1
        joined = inside.take(graph.pairs[:, 0]) & inside.take(graph.pairs[:, 1])
        part = SuperpixelGraph(
            graph.sizes[members],
            graph.centres[members],
            graph.means[members],
            numbers[graph.pairs[joined]].astype(np.int32),
            graph.borders[joined],
        )
        shares = np.equal.outer(sides, fine[members]).astype(float)
        leaves[members[_is_second(part, points[members], shares, numbers[cores[sides]])]] = new
        # No leaf may be left empty.
        leaves[cores] = fine[cores]

    top = slice(len(tree.heights) - count + 1, None)
    ends, heights = cuts[-1][tree.legs[top]], tree.heights[top]
    ceilings = np.full(count, np.inf)
    np.minimum.at(ceilings, ends.ravel(), heights.repeat(2))
    return Division(leaves, Legs(cores[ends], heights), ceilings, points)


def _is_second(
    graph: SuperpixelGraph,
    points: NDArray[f32],
    shares: NDArray[np.float64],
    cores: NDArray[np.intp],
) -> NDArray[np.bool_]:
    """Expectation and maximisation from two rows of `shares`. The `cores` keep their sides."""
    votes = faint_borders(graph, points)
    votes.data *= constants.VOTE * len(points) / (votes.data.sum() or 1)
    columns, identity = np.array(points.T, float, order="C"), np.eye(points.shape[1])
    for _ in range(N_ROUNDS):
        weights = shares * graph.sizes
        sizes = weights.sum(axis=1)
        weights /= sizes[:, np.newaxis]
        gaps = columns - (weights @ columns.T)[..., np.newaxis]
        scatters = (gaps * weights[:, np.newaxis]) @ gaps.swapaxes(1, 2)
        pooled = (sizes[0] * scatters[0] + sizes[1] * scatters[1]) / sizes.sum()
        scatters += constants.POOLING * (pooled - scatters)
        scatters += (constants.RIDGE * np.trace(pooled) + 1e-6) * identity
        costs = np.einsum("kij,kij->kj", np.linalg.inv(scatters) @ gaps, gaps)
        costs += np.linalg.slogdet(scatters)[1][:, np.newaxis]
        odds = (costs[0] - costs[1]) / 2 + votes @ (shares[1] - shares[0])
        shares = (1 + np.outer((-1, 1), np.tanh(odds / 2))) / 2
        shares[:, cores] = np.eye(2)
    return np.asarray(shares[1] > 0.5)
