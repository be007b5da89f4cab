"""The regression's scores at cells, and at points that are weighted sums of others.

A sum's products with the centres are the same sum of its terms' products, so its distance to a
centre takes a few multiplications in place of one for each axis. The loops over centres store
nothing and serve four classes at once, which makes them three times as fast.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import fast_kernel
from .learning.machine import LANES, SLACK, Machine

# The first rows of a table of points or products hold partial sums.
N_SPARE = 2


class Regression(NamedTuple):
    """A `Machine`, with idle axes and centres up to a multiple of `LANES`, and classes up to 4."""

    cell_axes: NDArray[f32]
    detail_axes: NDArray[f32]
    offset: NDArray[f32]
    minus_twice_centres: NDArray[f32]  # (axes, centres)
    centre_squares: NDArray[f32]
    weights: NDArray[f32]  # (classes, centres)
    biases: NDArray[f32]

    @classmethod
    def of(cls, machine: Machine, cell_axes: NDArray[f32], n_details: int) -> Self:
        def padded(array: NDArray[f32], row_multiple: int = 1) -> NDArray[f32]:
            n_rows, n_columns = array.shape
            larger = aligned_zeros(n_rows + -n_rows % row_multiple, n_columns + -n_columns % LANES)
            larger[:n_rows, :n_columns] = array
            return larger

        squares = np.square(machine.centres).sum(axis=1) * f32(1 + SLACK) + f32(SLACK)
        return cls(
            cell_axes=padded(cell_axes),
            detail_axes=padded(machine.axes[:n_details]),
            offset=padded(machine.offset[np.newaxis])[0],
            minus_twice_centres=padded(-2 * machine.centres.T, LANES),
            centre_squares=padded(squares[np.newaxis])[0],
            weights=padded(machine.weights.T, 4),
            biases=padded(machine.biases[np.newaxis])[0],
        )


@fast_kernel
def aligned_zeros(n_rows: int, n_columns: int) -> NDArray[f32]:
    """Loads that straddle two lines of the cache take half as long again."""
    buffer = np.zeros(n_rows * n_columns + 16, f32)
    first = 16 - np.intp(buffer.ctypes.data) // 4 % 16
    return buffer[first : first + n_rows * n_columns].reshape(n_rows, n_columns)


@fast_kernel
def score_cells(
    features: NDArray[f32],
    model: Regression,
    points: NDArray[f32],
    products: NDArray[f32],
    scores: NDArray[f32],
) -> None:
    """For each column of `features`, fill a row of `points` and `products`, and one of `scores`."""
    weights, biases, centre_squares = model.weights, model.biases, model.centre_squares
    np.dot(features.T, model.cell_axes, points)
    for i in range(len(points)):
        square = f32(0)
        for j in range(points.shape[1]):
            points[i, j] -= model.offset[j]
            square += points[i, j] ** 2
        scores[-1, i] = square * f32(1 + SLACK)
    np.dot(points, model.minus_twice_centres, products)
    for i in range(len(points)):
        square = scores[-1, i]
        for k in range(0, len(weights), 4):
            s0 = s1 = s2 = s3 = f32(0)
            for j in range(products.shape[1]):
                distance = np.sqrt(abs(products[i, j] + square + centre_squares[j]))
                s0, s1 = s0 + distance * weights[k, j], s1 + distance * weights[k + 1, j]
                s2, s3 = s2 + distance * weights[k + 2, j], s3 + distance * weights[k + 3, j]
            scores[k, i], scores[k + 1, i] = s0 + biases[k], s1 + biases[k + 1]
            scores[k + 2, i], scores[k + 3, i] = s2 + biases[k + 2], s3 + biases[k + 3]


@fast_kernel
def score_sums(
    terms: NDArray[np.uint32],
    shares: NDArray[f32],
    model: Regression,
    points: NDArray[f32],
    products: NDArray[f32],
    scores: NDArray[f32],
) -> None:
    """Column i of `scores` is for the sum of `shares[i]` times the `points` at `terms[i]`.

    Each sum has 6 terms, or 11, or 16...
    """
    weights, biases, centre_squares = model.weights, model.biases, model.centre_squares
    last = np.uintp(terms.shape[1] - 5)
    for i in range(len(terms)):
        a, p = _first_terms(points, terms, shares, i) if last > 1 else (terms[i, 0], shares[i, 0])
        (b, c, d, e, f), (q, r, u, v, w) = _five(terms, i, last), _five(shares, i, last)
        square = f32(0)
        for j in range(points.shape[1]):
            half = p * points[a, j] + q * points[b, j] + r * points[c, j]
            square += (half + u * points[d, j] + v * points[e, j] + w * points[f, j]) ** 2
        scores[-1, i] = square * f32(1 + SLACK)
    for i in range(len(terms)):
        a, p = _first_terms(products, terms, shares, i) if last > 1 else (terms[i, 0], shares[i, 0])
        (b, c, d, e, f), (q, r, u, v, w) = _five(terms, i, last), _five(shares, i, last)
        square = scores[-1, i]
        for k in range(0, len(weights), 4):
            s0 = s1 = s2 = s3 = f32(0)
            for j in range(products.shape[1]):
                half = p * products[a, j] + q * products[b, j] + r * products[c, j]
                half += u * products[d, j] + v * products[e, j] + w * products[f, j]
                distance = np.sqrt(abs(half + square + centre_squares[j]))
                s0, s1 = s0 + distance * weights[k, j], s1 + distance * weights[k + 1, j]
                s2, s3 = s2 + distance * weights[k + 2, j], s3 + distance * weights[k + 3, j]
            scores[k, i], scores[k + 1, i] = s0 + biases[k], s1 + biases[k + 1]
            scores[k + 2, i], scores[k + 3, i] = s2 + biases[k + 2], s3 + biases[k + 3]


@fast_kernel
def _first_terms(
    table: NDArray[f32], terms: NDArray[np.uint32], shares: NDArray[f32], i: int
) -> tuple[np.uint32, f32]:
    """Add up all but the last five terms of a sum in a spare row, and return that as one term."""
    a, p = terms[i, 0], shares[i, 0]
    for first in range(np.uintp(1), np.uintp(terms.shape[1] - 5), np.uintp(5)):
        (b, c, d, e, f), (q, r, u, v, w) = _five(terms, i, first), _five(shares, i, first)
        spare = np.uint32(first % np.uintp(N_SPARE))
        for j in range(table.shape[1]):
            half = p * table[a, j] + q * table[b, j] + r * table[c, j]
            table[spare, j] = half + u * table[d, j] + v * table[e, j] + w * table[f, j]
        a, p = spare, f32(1)
    return a, p


@fast_kernel
def _five(rows: NDArray[Any], row: int, first: Any) -> tuple[Any, ...]:
    at = np.intp(first)
    return rows[row, at], rows[row, at + 1], rows[row, at + 2], rows[row, at + 3], rows[row, at + 4]
