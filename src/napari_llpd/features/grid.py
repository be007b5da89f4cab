"""Features on a grid that may be coarser than the pixels."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..images.raster import Window
from ..runtime import fast_kernel, spread

CHUNK_PIXELS = 2**19
CHUNK_FEATURES = 32


@dataclass(frozen=True, eq=False)
class FeatureGrid:
    """`values` of shape (features, *cells), in cells that are `steps` pixels long on each axis.

    The first cell begins at the image's corner, or at `corner` in pixels from there. A pixel's
    features are interpolated linearly between the cells' centres, and are level beyond the last.
    """

    values: NDArray[f32]
    steps: tuple[float, ...]
    corner: tuple[float, ...] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def crop(self, window: Window) -> "FeatureGrid":
        """The same features for a window of the image, such as a tile without its margin."""
        corner = np.subtract(self.corner or 0, [part.start or 0 for part in window])
        return replace(self, corner=tuple(corner.tolist()))

    def projected(self, axes: NDArray[Any]) -> "FeatureGrid":
        """The grid of the weighted sums of features that are the rows of `axes`."""
        return replace(self, values=np.tensordot(axes.astype(f32), self.values, 1))

    def at(self, pixels: NDArray[Any]) -> NDArray[f32]:
        """The features at (n, axes) coordinates, as (n, features)."""
        flat = self.values.reshape(len(self), -1)
        cells, weights = self._corners(pixels)
        found = np.zeros((len(self), len(pixels)), f32)
        for cell, weight in zip(cells.T, weights.T, strict=True):
            found += flat.take(cell, axis=1) * weight
        return found.T

    def sums(self, labels: NDArray[np.int32], count: int) -> NDArray[f32]:
        """The total over the pixels of each label from 1 to `count`, as (count, features)."""
        width = labels.shape[-1]
        rows = np.ascontiguousarray(labels, np.int32).reshape(-1, width)
        lines = np.ascontiguousarray(self.values).reshape(len(self), -1, self.values.shape[-1])
        cells, weights = self._corners(np.argwhere(np.ones(labels.shape[:-1], bool)))
        columns = self._between(labels.ndim - 1, np.arange(width))
        totals = np.zeros((count + 1, len(self)), f32)
        n_rows = math.ceil(CHUNK_PIXELS / width)
        for part in (slice(start, start + n_rows) for start in range(0, len(rows), n_rows)):
            task = partial(
                _sum_rows, rows[part], cells[part], weights[part], *columns, lines, totals
            )
            spread(task, len(self), CHUNK_FEATURES)
        return totals[1:]

    def _between(
        self, axis: int, positions: NDArray[Any]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[f32]]:
        """The cells on either side of each position along an axis, and the second one's share."""
        last = self.values.shape[axis + 1] - 1
        corner = self.corner[axis] if self.corner else 0
        places = np.clip((positions + 0.5 - corner) / self.steps[axis] - 0.5, 0, last)
        below = places.astype(np.intp)
        return below, np.ceil(places).astype(np.intp), (places - below).astype(f32)

    def _corners(self, pixels: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[f32]]:
        """The flat cells around each position on the first axes, and their weights."""
        cells, weights = np.zeros((len(pixels), 1), np.intp), np.ones((len(pixels), 1), f32)
        for axis, positions in enumerate(pixels.T):
            below, above, share = self._between(axis, positions[:, np.newaxis])
            cells = cells * self.values.shape[axis + 1]
            if share.any():
                cells = np.hstack([cells + below, cells + above])
                weights = np.hstack([weights * (1 - share), weights * share])
            else:
                cells += below
        return cells, weights


def principal_axes(rows: NDArray[Any], count: int, weights: Any = None) -> NDArray[f32]:
    """Up to `count` unit directions in which (n, features) `rows` vary most, the first first."""
    shares = np.ones(len(rows)) if weights is None else weights
    centred = (rows - np.average(rows, axis=0, weights=shares)) * np.sqrt(shares)[:, np.newaxis]
    axes = np.linalg.eigh(centred.T @ centred)[1].T[::-1][:count]
    # An eigenvector's sign is arbitrary, and would differ between machines.
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return (axes * signs[:, np.newaxis]).astype(f32)


@fast_kernel
def _sum_rows(
    labels: NDArray[np.int32],
    cells: NDArray[np.intp],
    weights: NDArray[f32],
    left: NDArray[np.intp],
    right: NDArray[np.intp],
    shares: NDArray[f32],
    lines: NDArray[f32],
    totals: NDArray[f32],
    start: int,
    stop: int,
) -> None:
    """Add features `start` to `stop` to `totals`, a run of equal labels at a time."""
    width, n_cells = labels.shape[1], lines.shape[2]
    line, cover = np.empty((n_cells, stop - start), f32), np.zeros(n_cells, f32)
    for row in range(len(labels)):
        line[:] = 0
        for corner in range(cells.shape[1]):
            weight = weights[row, corner]
            for feature in range(stop - start):
                source = lines[start + feature, cells[row, corner]]
                for cell in range(n_cells):
                    line[cell, feature] += weight * source[cell]
        first = 0
        for x in range(width):
            cover[left[x]] += f32(1) - shares[x]
            cover[right[x]] += shares[x]
            if x + 1 == width or labels[row, x + 1] != labels[row, x]:
                total = totals[labels[row, x], start:stop]
                for cell in range(left[first], right[x] + 1):
                    weight, cover[cell] = cover[cell], 0
                    for feature in range(len(total)):
                        total[feature] += weight * line[cell, feature]
                first = x + 1
