"""Exact nearest neighbours, optionally only those in another component than the query's.

SciPy's tree cannot pass over a component, which is what makes Borůvka's algorithm quick.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, fast_kernel, spread

Matrix = NDArray[np.float64]
Indices = NDArray[np.int32]

# The component of a node whose points belong to several.
MIXED = -1
# Bounds the work between two checkpoints, even if a search has to visit every point.
WORK_PER_CHUNK = 10**9


class KDTree(NamedTuple):
    """Node 1 is the root, node i has the children 2i and 2i + 1, and the last half are leaves.

    `order` lists the points leaf by leaf, and a place is an index into it. `leaves` holds their
    coordinates as (leaves, axes, points), padded with infinity. `boxes` is (nodes, 2, axes).
    """

    order: Indices
    leaves: NDArray[np.float64]
    boxes: NDArray[np.float64]

    @classmethod
    def build(cls, points: NDArray[Any]) -> "KDTree":
        """Index rows of finite coordinates. O(n log n)."""
        count, n_axes = points.shape
        # Boxes exclude less in more dimensions, where long vectorised scans pay.
        width = 16 if n_axes <= 3 else 64 if n_axes <= 6 else 128
        n_leaves = -(-count // width)
        planes, order = np.array(points.T, float, order="C"), np.arange(count, dtype=np.int32)
        for level in range((n_leaves - 1).bit_length(), 0, -1):
            checkpoint()
            moves = _halve(planes, width << level)
            planes, order = planes.take(moves, axis=1), order[moves]

        starts = np.arange(0, count, width)
        lows = _up_the_tree(np.minimum.reduceat(planes, starts, axis=1).T, np.minimum, np.inf)
        highs = _up_the_tree(np.maximum.reduceat(planes, starts, axis=1).T, np.maximum, -np.inf)
        planes = np.pad(planes, [(0, 0), (0, -count % width)], constant_values=np.inf)
        leaves = planes.reshape(n_axes, n_leaves, width).transpose(1, 0, 2)
        return cls(order, np.ascontiguousarray(leaves), np.stack([lows, highs], axis=1))

    def nearest(self, queries: NDArray[Any], count: int) -> tuple[Matrix, Indices]:
        """For each row, the squared distances to its `count` nearest points, and their indices."""
        outside = np.full(len(queries), len(self.order), np.int32)
        squares, places = self.nearest_foreign(
            queries, outside, np.full(len(queries), np.inf), np.zeros_like(self.order), count, False
        )
        return squares, self.order[places]

    def nearest_foreign(
        self,
        queries: NDArray[Any],
        homes: Indices,
        limits: NDArray[np.float64],
        components: Indices,
        count: int = 1,
        compete: bool = True,
    ) -> tuple[Matrix, Indices]:
        """The squared distances and places of the nearest points outside each query's home.

        `components` is by place. Where none is nearer than the query's squared limit, the result
        is that limit and place −1. If successive queries with one home `compete`, each is also
        limited by the best before it.
        """
        width = self.leaves.shape[2]
        starts = np.arange(0, len(components), width)
        least = _up_the_tree(np.minimum.reduceat(components, starts), np.minimum, len(components))
        most = _up_the_tree(np.maximum.reduceat(components, starts), np.maximum, MIXED)
        owners = np.where(least == most, least, np.int32(MIXED))
        queries = np.require(queries, float, ["C", "W"])
        squares = np.repeat(limits[:, np.newaxis], count, axis=1)
        places = np.full(squares.shape, -1, np.int32)

        def search(start: int, stop: int) -> None:
            part = slice(start, stop)
            _search(
                self.leaves, self.boxes, owners, components, queries[part], homes[part], compete,
                np.empty(64, np.intp), np.empty(64), np.empty(width), squares[part], places[part],
            )  # fmt: skip

        spread(search, len(queries), min(max(WORK_PER_CHUNK // self.leaves.size, 256), 1024))
        return squares, places


def _halve(planes: Matrix, size: int) -> NDArray[np.intp]:
    """The moves that split each run of `size` points in two along its widest axis."""
    count, half = planes.shape[1], size // 2
    moves = np.arange(count)
    n_whole = count - count % size
    for start, stop in (0, n_whole), (n_whole, count):
        if stop - start > half:
            runs = planes[:, start:stop].reshape(len(planes), -1, min(size, stop - start))
            # A sample of each run is enough to choose its axis.
            sample = np.ascontiguousarray(runs[:, :, :: size // 16].transpose(2, 0, 1))
            keys = runs[np.ptp(sample, axis=0).argmax(axis=0), np.arange(runs.shape[1])]
            firsts = np.arange(start, stop, size)[:, np.newaxis]
            moves[start:stop] = (keys.argpartition(half, axis=1) + firsts).ravel()
    return moves


def _up_the_tree(values: NDArray[Any], combine: np.ufunc, empty: float) -> NDArray[Any]:
    """A value for every node, from those of the leaves."""
    first = 1 << (len(values) - 1).bit_length()
    nodes = np.full((2 * first, *values.shape[1:]), empty, values.dtype)
    nodes[first : first + len(values)] = values
    while first > 1:
        level = nodes[first : 2 * first]
        nodes[first // 2 : first] = combine(level[::2], level[1::2])
        first //= 2
    return nodes


@fast_kernel
def _search(
    leaves: NDArray[np.float64],
    boxes: NDArray[np.float64],
    owners: Indices,
    components: Indices,
    queries: Matrix,
    homes: Indices,
    compete: bool,
    stack: NDArray[np.intp],
    floors: NDArray[np.float64],
    distances: NDArray[np.float64],
    squares: Matrix,
    places: Indices,
) -> None:
    """Depth first, nearer child first. `floors` are the squared distances to the stack's boxes."""
    n_axes, width = leaves.shape[1], leaves.shape[2]
    first_leaf, last = len(boxes) // 2, squares.shape[1] - 1
    for query in range(len(queries)):
        home, limit = homes[query], squares[query, last]
        if compete and query and homes[query - 1] == home:
            limit = squares[query, last] = min(limit, squares[query - 1, last])
        stack[0], floors[0], top = 1, 0.0, 1
        while top:
            top -= 1
            node = np.uintp(stack[top])
            if floors[top] >= limit or owners[node] == home:
                continue
            if stack[top] < first_leaf:
                left = node + node
                right = left + np.uintp(1)
                to_left = to_right = 0.0
                for axis in range(n_axes):
                    x = queries[query, axis]
                    to_left += (x - min(max(x, boxes[left, 0, axis]), boxes[left, 1, axis])) ** 2
                    to_right += (x - min(max(x, boxes[right, 0, axis]), boxes[right, 1, axis])) ** 2
                stack[top], stack[top + 1] = left, left
                stack[top + (to_right < to_left)] = right
                floors[top], floors[top + 1] = max(to_left, to_right), min(to_left, to_right)
                top += 2
                continue

            leaf = node - np.uintp(first_leaf)
            x = queries[query, 0]
            for i in range(width):
                distances[i] = (leaves[leaf, 0, i] - x) ** 2
            for axis in range(np.uintp(1), np.uintp(n_axes)):
                x = queries[query, axis]
                for i in range(width):
                    distances[i] += (leaves[leaf, axis, i] - x) ** 2
            # Counting vectorises, and most leaves hold nothing near enough.
            n_near = 0
            for i in range(width):
                n_near += distances[i] < limit
            for i in range(width if n_near else 0):
                distance = distances[i]
                if distance < limit and components[np.intp(leaf) * width + i] != home:
                    rank = last
                    while rank and squares[query, rank - 1] > distance:
                        squares[query, rank] = squares[query, rank - 1]
                        places[query, rank] = places[query, rank - 1]
                        rank -= 1
                    squares[query, rank], places[query, rank] = distance, np.intp(leaf) * width + i
                    limit = squares[query, last]
