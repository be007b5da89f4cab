"""Non-negative least squares for many pixels and the same few spectra."""

import numpy as np
from numpy.typing import NDArray

from ...runtime import fast_kernel

# Each pixel starts from the last one's solution. This often it starts afresh, so that rounding
# errors cannot build up.
RESTART = 64
TINY = 1e-13


@fast_kernel
def solve_abundances(
    products: NDArray[np.float64],
    gram: NDArray[np.float64],
    endmembers: NDArray[np.float64],
    gaps: NDArray[np.bool_],
    abundances: NDArray[np.float32],
) -> None:
    """Minimise a′Ga − 2a′b over a ≥ 0 for each row b of `products`, and scale a to sum to 1.

    This is Lawson and Hanson's method on a swept copy of G. Its product with b gives the solution
    for the endmembers that are in use and the gradient for the others, so a pixel that uses the
    same ones as its neighbour costs one small product.

    `gaps` is (pixels, bands), or has no rows. A pixel's gaps are taken out of G, using the
    (bands, k) `endmembers`. `abundances` is (k, pixels).
    """
    k = len(gram)
    own, swept = np.empty((k, k)), np.empty((k, k))
    current, trial, pivot_row = np.zeros(k), np.zeros(k), np.zeros(k)
    in_use = np.zeros(k, np.bool_)
    for pixel in range(len(products)):
        if len(gaps) or pixel % RESTART == 0:
            for i in range(k):
                current[i], in_use[i] = 0, False
                for j in range(k):
                    own[i, j] = gram[i, j]
            for band in range(gaps.shape[1] if len(gaps) else 0):
                if gaps[pixel, band]:
                    for i in range(k):
                        for j in range(k):
                            own[i, j] -= endmembers[band, i] * endmembers[band, j]
            for i in range(k):
                for j in range(k):
                    swept[i, j] = own[i, j]
        for i in range(k):
            trial[i] = 0 if in_use[i] else products[pixel, i]
        for j in range(k):
            if in_use[j]:
                product = products[pixel, j]
                for i in range(k):
                    trial[i] -= swept[j, i] * product

        for _ in range(10 * k):
            # Go towards the trial solution as far as no abundance turns negative.
            pivot, step = -1, 1.0
            for i in range(k):
                if in_use[i] and trial[i] < 0:
                    reach = current[i] / (current[i] - trial[i])
                    if reach <= step:
                        pivot, step = i, reach
            for i in range(k):
                current[i] += step * (trial[i] - current[i]) if in_use[i] else 0
            if pivot >= 0:
                current[pivot] = 0
            else:
                steepest = TINY
                for i in range(k):
                    if not in_use[i] and trial[i] > steepest and swept[i, i] > TINY:
                        pivot, steepest = i, trial[i]
                if pivot < 0:
                    break
            sign = -1.0 if in_use[pivot] else 1.0
            in_use[pivot] = not in_use[pivot]
            inverse = 1 / swept[pivot, pivot]
            change = trial[pivot] * inverse
            for i in range(k):
                pivot_row[i] = swept[pivot, i]
                trial[i] -= pivot_row[i] * change
            for i in range(k):
                factor = pivot_row[i] * inverse
                for j in range(k):
                    swept[i, j] -= factor * pivot_row[j]
            for i in range(k):
                swept[i, pivot] = swept[pivot, i] = sign * pivot_row[i] * inverse
            swept[pivot, pivot], trial[pivot] = -inverse, sign * change

        total = 0.0
        for i in range(k):
            total += max(current[i], 0)
        if total > 0:
            for i in range(k):
                abundances[i, pixel] = max(current[i], 0) / total
        else:
            # No endmember points this pixel's way, so it gets the nearest.
            nearest, best = 0, -np.inf
            for i in range(k):
                abundances[i, pixel] = 0
                if products[pixel, i] - own[i, i] / 2 > best:
                    nearest, best = i, products[pixel, i] - own[i, i] / 2
            abundances[nearest, pixel] = 1
