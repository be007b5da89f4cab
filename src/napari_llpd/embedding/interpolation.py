"""Linear interpolation between superpixel centres (thesis section IV.5), on any number of axes.

A pixel is interpolated in the Delaunay triangulation of its own and the adjacent superpixels'
centres. That simplex is the solution of a small linear program: of the weights w ≥ 0 that
reproduce the pixel's position, those with the least Σ w |centre|². The dual simplex method solves
it, starting from the previous pixel's answer, so most pixels need no step at all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..runtime import fast_kernel
from .pixels import Pixels

# Beyond the centres' hull, far-off vertices complete the simplex with almost no weight.
FAR = 1e3
MAX_PIVOTS = 64


@dataclass(frozen=True, eq=False)
class Interpolation:
    """An upsampler for (superpixels, values) `values`. The lists are from `neighbour_lists`."""

    values: NDArray[np.float32]
    centres: NDArray[np.float64]
    spacing: NDArray[np.float64]
    starts: NDArray[np.intp]
    members: NDArray[np.int32]

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        n_axes = len(self.spacing)
        count = len(pixels.owners)
        most = (self.starts[pixels.owners + 1] - self.starts[pixels.owners]).max()
        vertices, weights = np.empty((count, n_axes + 1), np.int32), np.empty((count, n_axes + 1))
        tableau = np.empty((most + 3 * n_axes + 1, n_axes + 2))
        _locate(
            pixels.positions, pixels.owners, self.centres, self.spacing, self.starts, self.members,
            tableau, vertices, weights,
        )  # fmt: skip
        result = np.empty((self.values.shape[1], count), np.float32)
        _blend(self.values, vertices, weights, result)
        return result


@fast_kernel
def _locate(
    positions: NDArray[np.float64],
    owners: NDArray[np.int32],
    centres: NDArray[np.float64],
    spacing: NDArray[np.float64],
    starts: NDArray[np.intp],
    members: NDArray[np.int32],
    tableau: NDArray[np.float64],
    vertices: NDArray[np.int32],
    weights: NDArray[np.float64],
) -> None:
    """Find each pixel's simplex and its weights there.

    A row of `tableau` holds barycentric coordinates in the current simplex, then a reduced cost.
    The first rows are a step along each axis and the owner's centre; the candidates follow.
    """
    n_axes = len(spacing)
    cost = n_axes + 1
    simplex = np.empty(n_axes + 1, np.int32)
    owner = n_rows = n_near = unseeded = -1
    for pixel in range(len(owners)):
        if owners[pixel] != owner:
            owner = owners[pixel]
            n_near = starts[owner + 1] - starts[owner]
            n_rows = 3 * n_axes + n_near
            _start(centres, spacing, members[starts[owner] : starts[owner + 1]], tableau)
            for corner in range(n_axes + 1):
                simplex[corner] = owner
            unseeded = n_axes
        for _ in range(MAX_PIVOTS):
            leaving, lowest = unseeded, -1e-9
            for corner in range(n_axes + 1):
                weight = tableau[n_axes, corner]
                for axis in range(n_axes):
                    offset = positions[pixel, axis] - centres[owner, axis]
                    weight += offset * tableau[axis, corner]
                weights[pixel, corner] = max(weight, 0)
                vertices[pixel, corner] = simplex[corner]
                if weight < lowest and not unseeded:
                    leaving, lowest = corner, weight
            if not unseeded and lowest == -1e-9:
                break
            unseeded = max(unseeded - 1, 0)

            entering, best_cost, best_rate = -1, 1.0, 0.0
            for row in range(n_axes, n_rows):
                rate = -tableau[row, leaving]
                if rate > 1e-9 and tableau[row, cost] * best_rate < best_cost * rate:
                    entering, best_cost, best_rate = row, tableau[row, cost], rate
            if entering < 0:
                break
            near = entering - n_axes
            simplex[leaving] = members[starts[owner] + near] if near < n_near else owner
            for column in range(n_axes + 2):
                pivot = tableau[entering, column] - (column == leaving)
                tableau[n_rows, column] = pivot / best_rate
            for row in range(n_rows):
                share = tableau[row, leaving]
                for column in range(n_axes + 2):
                    tableau[row, column] += share * tableau[n_rows, column]


@fast_kernel
def _start(
    centres: NDArray[np.float64],
    spacing: NDArray[np.float64],
    near: NDArray[np.int32],
    tableau: NDArray[np.float64],
) -> None:
    """Start from the owner, `near[0]`, with the axes standing in for the other corners."""
    n_axes = len(spacing)
    for row in range(3 * n_axes + len(near)):
        far = row - n_axes - len(near)
        tableau[row, 0], tableau[row, n_axes + 1] = row >= n_axes, 0
        for axis in range(n_axes):
            if row < n_axes:
                offset = 1.0 * (row == axis)
            elif far < 0:
                offset = centres[near[row - n_axes], axis] - centres[near[0], axis]
            else:
                reach = FAR * (10 + abs(centres[near[0], axis]))
                offset = reach * (far // 2 == axis) * (1 - 2 * (far % 2))
            tableau[row, axis + 1] = offset
            tableau[row, n_axes + 1] += (offset * spacing[axis]) ** 2


@fast_kernel
def _blend(
    values: NDArray[np.float32],
    vertices: NDArray[np.int32],
    weights: NDArray[np.float64],
    result: NDArray[np.float32],
) -> None:
    for pixel in range(len(vertices)):
        for index in range(len(result)):
            total = 0.0
            for corner in range(vertices.shape[1]):
                total += weights[pixel, corner] * values[np.uintp(vertices[pixel, corner]), index]
            result[index, pixel] = total
