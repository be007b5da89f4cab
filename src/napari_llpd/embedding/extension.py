"""Out-of-sample extension (thesis section IV.2): Σ K(x, i) values[i] / Σ K(x, i) for new points.

With `values` the eigenvectors divided by μ = 1 − λ, this extends the embedding. Kernels are taken
relative to the nearest point's, so an outlier never underflows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..llpd.dendrogram import Dendrogram
from ..runtime import fast_kernel, kernel

Matrix = NDArray[np.float64]
Lists = tuple[NDArray[np.intp], NDArray[np.int32]]

BLOCK_VALUES = 2**16
N_RINGS = 16


class EuclideanExtension:
    """The extension by Euclidean distance to every one of `points`."""

    def __init__(self, points: Matrix, values: Matrix, sigma: float) -> None:
        self._planes = np.ascontiguousarray(points.T)
        self._values = _with_ones(values)
        self._sigma = sigma

    def __call__(self, queries: Matrix, anchors: NDArray[np.int32]) -> NDArray[np.float32]:
        """The values at rows of `queries`, as (values, queries). `anchors` are not needed."""
        step = max(16, BLOCK_VALUES // len(self._values))
        kernels = np.empty((step, len(self._values)))
        sums = np.empty((len(queries), self._values.shape[1]))
        for start in range(0, len(queries), step):
            part = queries[start : start + step]
            _gaussians(part, self._planes, self._sigma, kernels, kernels.view(np.int64))
            np.matmul(kernels[: len(part)], self._values, out=sums[start : start + step])
        return _normalised(sums)


class _Tables(NamedTuple):
    """For each node: its parent, a longer jump upwards, its height and its parent's."""

    parents: NDArray[np.int32]
    jumps: NDArray[np.int32]
    heights: NDArray[np.float64]
    ceilings: NDArray[np.float64]


class LLPDExtension:
    """The extension by LLPD, d(x, j) = min over i of max(|x − x_i|, U(i, j)): Algorithm 2.

    A query may take a leg to any of `points`, which makes d the exact LLPD with the query added
    to the complete graph. With `links`, it may take one only to those listed for its anchor.
    Only legs that bridge clusters add work, a few look-ups each in sums stored along the tree.
    """

    def __init__(
        self,
        points: Matrix,
        values: Matrix,
        sigma: float,
        tree: Dendrogram,
        links: Lists | None = None,
    ) -> None:
        self._sigma, self._links = sigma, links
        self._places = tree.places
        self._ancestors = _range_maxima(tree.dividers + np.int32(tree.n_points))
        n_nodes = len(tree.starts)
        parents = np.full(n_nodes, n_nodes - 1, np.int32)
        parents[tree.children] = np.arange(tree.n_points, n_nodes)[:, np.newaxis]
        heights = np.r_[np.zeros(tree.n_points), tree.heights]
        ceilings = np.r_[heights[parents[:-1]], np.inf]
        self._tables = _Tables(parents, parents.copy(), heights, ceilings)
        self._sums = np.zeros((n_nodes, 2, values.shape[1] + 1))
        self._sums[: tree.n_points, 0] = _with_ones(values)
        _fill_tables(tree.children, *self._tables, sigma, self._sums, np.zeros(n_nodes, np.intp))
        self._planes = np.ascontiguousarray(points.T)

    def __call__(self, queries: Matrix, anchors: NDArray[np.int32]) -> NDArray[np.float32]:
        """The values at rows of `queries`, as (values, queries).

        Each query's anchor is a point near it. It is quickest if equal anchors are together.
        """
        sums = np.zeros((len(queries), self._sums.shape[2]))
        starts, members = self._links or (np.empty(0, np.intp), np.empty(0, np.int32))
        _extend(
            queries, anchors, self._planes, starts, members, self._places,
            self._ancestors, *self._tables, self._sigma, self._sums, sums,
        )  # fmt: skip
        return _normalised(sums)


def _with_ones(values: Matrix) -> Matrix:
    return np.column_stack([values, np.ones(len(values))])


def _normalised(sums: Matrix) -> NDArray[np.float32]:
    return (sums[:, :-1] / sums[:, -1:]).T.astype(np.float32, order="C")


def _range_maxima(items: NDArray[np.int32]) -> NDArray[np.int32]:
    """Row r holds the maximum of the 2**r items from each place on."""
    table = np.tile(items, (max(len(items).bit_length(), 1), 1))
    for row in range(1, len(table)):
        half = 2 ** (row - 1)
        table[row, :-half] = np.maximum(table[row - 1, :-half], table[row - 1, half:])
    return table


@fast_kernel
def _squares_to(point: NDArray[np.float64], planes: Matrix, squares: NDArray[np.float64]) -> None:
    for i in range(len(squares)):
        squares[i] = 0
    for axis in range(len(planes)):
        origin = point[axis]
        for i in range(len(squares)):
            gap = planes[axis, i] - origin
            squares[i] += gap * gap


@fast_kernel
def _gaussians(
    queries: Matrix, planes: Matrix, sigma: float, kernels: Matrix, ranks: NDArray[np.int64]
) -> None:
    """Fill `kernels` with Gaussians relative to each query's nearest point.

    `ranks` views the same memory as integers, which order squares alike and whose minimum
    vectorises. The row's first place turns that minimum back into a float.
    """
    for query in range(len(queries)):
        row = kernels[query]
        _squares_to(queries[query], planes, row)
        first, lowest = row[0], ranks[query, 0]
        for i in range(len(row)):
            lowest = min(lowest, ranks[query, i])
        ranks[query, 0] = lowest
        least, row[0] = row[0], first
        for i in range(len(row)):
            # exp(x) as a series in x / 256, squared eight times: unlike exp, this vectorises.
            x = max((least - row[i]) / sigma**2, -64.0) / 256
            value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
            for _ in range(8):
                value *= value
            row[i] = value


@kernel
def _fill_tables(
    children: NDArray[np.int32],
    parents: NDArray[np.int32],
    jumps: NDArray[np.int32],
    heights: NDArray[np.float64],
    ceilings: NDArray[np.float64],
    sigma: float,
    sums: NDArray[np.float64],
    depths: NDArray[np.intp],
) -> None:
    """`sums[node, 0]` is the sum inside a node. `sums[node, 1]` is the kernel-weighted sum outside
    it, divided by the kernel at its ceiling."""
    n_points = len(children) + 1
    for merge in range(len(children)):
        first, second = children[merge, 0], children[merge, 1]
        for i in range(sums.shape[2]):
            sums[n_points + merge, 0, i] = sums[first, 0, i] + sums[second, 0, i]
    for merge in range(len(children) - 1, -1, -1):
        node = n_points + merge
        fall = np.exp((heights[node] ** 2 - ceilings[node] ** 2) / sigma**2)
        # Skew-binary jumps reach any ancestor in O(log n) steps.
        jump = jumps[node]
        is_even = depths[node] - depths[jump] == depths[jump] - depths[jumps[jump]]
        for side in range(2):
            child, sibling = children[merge, side], children[merge, 1 - side]
            depths[child] = depths[node] + 1
            jumps[child] = jumps[jump] if is_even else node
            for i in range(sums.shape[2]):
                sums[child, 1, i] = sums[sibling, 0, i] + fall * sums[node, 1, i]


@kernel
def _common_ancestor(
    first: Any, second: Any, places: NDArray[np.int32], ancestors: NDArray[np.int32]
) -> int:
    if first == second:
        return first
    low, high = min(places[first], places[second]), max(places[first], places[second])
    row = (np.float32(high - low).view(np.int32) >> 23) - 127  # the floor of log2
    return max(ancestors[row, low], ancestors[row, high - (1 << row)])


@kernel
def _rank_candidates(
    anchor: Any,
    reach: float,
    squares: NDArray[np.float64],
    places: NDArray[np.int32],
    ancestors: NDArray[np.int32],
    heights: NDArray[np.float64],
    ring_ends: NDArray[np.intp],
    ranked: NDArray[np.int32],
    scratch: NDArray[np.int32],
) -> None:
    """Order the points so that a query in ring r around the anchor needs only `ring_ends[r]`.

    A leg matters only if it beats the path through the anchor. For a point at distance d and LLPD
    u from the anchor, the query must then be more than min(d / 2, d − u) from the anchor.
    """
    count, farthest = 0, (reach + max(reach, heights[len(heights) - 1])) ** 2
    for point in range(len(squares)):
        scratch[0, count] = point
        count += squares[point] <= farthest
    for ring in range(N_RINGS + 2):
        ring_ends[ring] = 0
    for item in range(count):
        other = np.intp(scratch[0, item])
        distance = np.sqrt(squares[other])
        llpd = heights[_common_ancestor(anchor, other, places, ancestors)]
        scratch[1, item] = int(min(max(min(distance / 2, distance - llpd), 0) / reach, 1) * N_RINGS)
        ring_ends[scratch[1, item] + 1] += 1
    for ring in range(N_RINGS):
        ring_ends[ring + 1] += ring_ends[ring]
    for item in range(count):
        ranked[ring_ends[scratch[1, item]]] = scratch[0, item]
        ring_ends[scratch[1, item]] += 1


@fast_kernel
def _extend(
    queries: Matrix,
    anchors: NDArray[np.int32],
    planes: Matrix,
    starts: NDArray[np.intp],
    members: NDArray[np.int32],
    places: NDArray[np.int32],
    ancestors: NDArray[np.int32],
    parents: NDArray[np.int32],
    jumps: NDArray[np.int32],
    heights: NDArray[np.float64],
    ceilings: NDArray[np.float64],
    sigma: float,
    sums: NDArray[np.float64],
    result: Matrix,
) -> None:
    """Add each query's kernel-weighted `sums` to `result`.

    The points worth a leg are listed once for a run of queries with one anchor. A leg is `live`
    while it is shorter than the height at which its point `joins` a cluster already reached.
    """
    n_axes, n_points = planes.shape
    squares, radii, origin = np.empty(n_points), np.empty(len(queries)), np.empty(n_axes)
    near, scratch = np.empty(n_points, np.int32), np.empty((2, n_points + 1), np.int32)
    live, joins = np.empty(n_points, np.intp), np.empty(n_points, np.intp)
    near_planes, near_llpd = np.empty((n_axes, n_points)), np.empty(n_points)
    ring_ends = np.empty(N_RINGS + 2, np.intp)
    stop, reach = 0, 0.0
    for query in range(len(queries)):
        if query == stop:
            anchor, reach = np.intp(anchors[query]), 1e-100
            for axis in range(n_axes):
                origin[axis] = planes[axis, anchor]
            while stop < len(queries) and anchors[stop] == anchor:
                square = 0.0
                for axis in range(n_axes):
                    square += (queries[stop, axis] - origin[axis]) ** 2
                radii[stop] = np.sqrt(square) * (1 + 1e-12)
                reach = max(reach, radii[stop] * (1 + 1e-9))
                stop += 1
            if len(starts):
                for ring in range(N_RINGS):
                    ring_ends[ring] = starts[anchor + 1] - starts[anchor]
                for item in range(ring_ends[0]):
                    near[item] = members[starts[anchor] + item]
            else:
                _squares_to(origin, planes, squares)
                _rank_candidates(
                    anchor, reach, squares, places, ancestors, heights, ring_ends, near, scratch
                )
            for item in range(ring_ends[N_RINGS - 1]):
                point = np.intp(near[item])
                near_llpd[item] = heights[_common_ancestor(anchor, point, places, ancestors)]
                for axis in range(n_axes):
                    near_planes[axis, item] = planes[axis, point]

        n_near = ring_ends[int(radii[query] / reach * N_RINGS)]
        _squares_to(queries[query], near_planes, squares[:n_near])
        n_live = 0
        for item in range(n_near):
            square = squares[item]
            live[n_live], squares[n_live], joins[n_live] = near[item], square, -1
            n_live += square <= max(radii[query], near_llpd[item]) ** 2

        # Take the legs from the shortest up. Each adds its cluster from its own length until the
        # height at which that cluster joins one that was reached before.
        least = -1.0
        while n_live:
            shortest, square = 0, squares[0]
            for item in range(1, n_live):
                shortest = item if squares[item] < square else shortest
                square = min(square, squares[item])
            least = square if least < 0 else least
            point, join = live[shortest], joins[shortest]
            node, length = point, np.sqrt(square)
            while ceilings[node] <= length:
                node = jumps[node] if heights[jumps[node]] <= length else parents[node]
            for sign in range(1, -2 if join >= 0 else 0, -2):
                inside = sign * np.exp((least - square) / sigma**2)
                outside = sign * np.exp((least - ceilings[node] ** 2) / sigma**2)
                for i in range(result.shape[1]):
                    result[query, i] += inside * sums[node, 0, i] + outside * sums[node, 1, i]
                node, square = join, heights[join] ** 2

            n_left = 0
            for item in range(n_live):
                join = _common_ancestor(point, live[item], places, ancestors)
                join = join if joins[item] < 0 else min(join, joins[item])
                live[n_left], squares[n_left], joins[n_left] = live[item], squares[item], join
                n_left += squares[item] < heights[join] ** 2
            n_live = n_left
