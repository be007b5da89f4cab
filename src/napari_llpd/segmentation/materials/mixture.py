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
from ...runtime import checkpoint, fast_kernel
from ...superpixels.graph import SuperpixelGraph
from . import constants
from .division import Division, central_members, faded_borders

# A merge under this share of the highest is rounding.
SAME = 1e-6


def redrawn(tree: Dendrogram, graph: SuperpixelGraph, points: NDArray[f32]) -> Division:
    """The top of `tree`, with each superpixel on the more likely side of each split in turn."""
    count = min(constants.N_REDRAWN + 1, tree.count_above(SAME * tree.diameter))
    cuts = [tree.cut(n + 1, graph.sizes) - 1 for n in range(count)]
    cores = central_members(points, graph.sizes, cuts[-1])
    leaves, borders = np.zeros(len(points), np.int32), faded_borders(graph, points)
    for new, (coarse, fine) in enumerate(pairwise(cuts), 1):
        checkpoint()
        sides = [coarse[cores[new]], new]
        inside = leaves == sides[0]
        members, numbers = np.flatnonzero(inside), np.cumsum(inside, dtype=np.int32) - 1
        joined = inside.take(graph.pairs[:, 0]) & inside.take(graph.pairs[:, 1])
        is_second = _is_second(
            points.take(members, axis=0),
            graph.sizes.take(members).astype(f32),
            numbers.take(graph.pairs.compress(joined, axis=0)),
            borders.compress(joined),
            np.equal.outer(sides, fine.take(members)).astype(f32),
            numbers[cores[sides]],
        )
        leaves[members.compress(is_second)] = new
        # No leaf may be left empty.
        leaves[cores] = fine[cores]

    top = slice(len(tree.heights) - count + 1, None)
    ends, heights = cuts[-1][tree.legs[top]], tree.heights[top]
    ceilings = np.full(count, np.inf)
    np.minimum.at(ceilings, ends.ravel(), heights.repeat(2))
    return Division(leaves, Legs(cores[ends], heights), ceilings, points)


def _is_second(
    points: NDArray[f32],
    sizes: NDArray[f32],
    pairs: NDArray[np.int32],
    borders: NDArray[f32],
    shares: NDArray[f32],
    cores: NDArray[np.int32],
) -> NDArray[np.bool_]:
    """Expectation and maximisation from two rows of `shares`. The `cores` keep their sides."""
    votes = borders * f32(constants.VOTE * len(points) / (2 * borders.sum() or 1))
    columns, identity = np.ascontiguousarray(points.T), np.eye(points.shape[1])
    gaps, scatters = np.empty((2, *columns.shape), f32), np.empty((2, *identity.shape))
    for _ in range(constants.N_ROUNDS):
        part = _moments(columns, shares * sizes, gaps, scatters)
        pooled = scatters[0] + part * (scatters[1] - scatters[0])
        scatters += constants.POOLING * (pooled - scatters)
        scatters += (constants.RIDGE * pooled.trace() + 1e-6) * identity
        _expect(gaps, np.linalg.cholesky(scatters).astype(f32), pairs, votes, shares)
        shares[:, cores] = (1, 0), (0, 1)
    return np.asarray(shares[1] > 0.5)


@fast_kernel
def _moments(
    columns: NDArray[f32], weights: NDArray[f32], gaps: NDArray[f32], scatters: NDArray[np.float64]
) -> float:
    """Fill each side's gaps from its mean, and its scatter. Returns the second side's share."""
    n_axes, count = columns.shape
    total = part = f32(0)
    for side in range(2):
        part = f32(0)
        for i in range(count):
            part += weights[side, i]
        total += part
        for a in range(n_axes):
            moment = f32(0)
            for i in range(count):
                moment += weights[side, i] * columns[a, i]
            for i in range(count):
                gaps[side, a, i] = columns[a, i] - moment / part
            for b in range(a + 1):
                moment = f32(0)
                for i in range(count):
                    moment += weights[side, i] * gaps[side, a, i] * gaps[side, b, i]
                scatters[side, a, b] = scatters[side, b, a] = moment / part
    return float(part / total)


@fast_kernel
def _expect(
    gaps: NDArray[f32],
    factors: NDArray[f32],
    pairs: NDArray[np.int32],
    votes: NDArray[f32],
    shares: NDArray[f32],
) -> None:
    """Update `shares` from the Cholesky `factors` of the scatters. This whitens the `gaps`."""
    _, n_axes, count = gaps.shape
    odds = np.zeros(count, f32)
    for pair in range(len(pairs)):
        one, other = np.uintp(pairs[pair, 0]), np.uintp(pairs[pair, 1])
        odds[one] += votes[pair] * (shares[1, other] - shares[0, other])
        odds[other] += votes[pair] * (shares[1, one] - shares[0, one])
    for side in range(2):
        for a in range(n_axes):
            row, sign = gaps[side, a], f32(0.5 - side)
            for b in range(a):
                factor, earlier = factors[side, a, b], gaps[side, b]
                for i in range(count):
                    row[i] -= factor * earlier[i]
            scale, volume = f32(1) / factors[side, a, a], f32(2) * np.log(factors[side, a, a])
            for i in range(count):
                row[i] *= scale
                odds[i] += sign * (row[i] * row[i] + volume)
    for i in range(count):
        shares[1, i] = f32(1) / (f32(1) + np.exp(min(-odds[i], f32(30))))
        shares[0, i] = f32(1) - shares[1, i]
