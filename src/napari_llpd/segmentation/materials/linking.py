"""Labelling pixels so that each pixel joins the superpixel that it is most like."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...runtime import fast_kernel, spread
from ...tiling.blocks import Block
from .division import Thresholds

CHUNK_PIXELS = 32_768

# Gives the points of (pixels, channels) values, whose superpixels count from 0.
Placing = Callable[[NDArray[f32], NDArray[Any]], NDArray[f32]]


@dataclass(frozen=True, eq=False)
class Linking:
    """Gives each pixel of a block the label of one superpixel, whatever the labels are.

    A pixel within its own superpixel's squared tolerance of that one's point stays. Another goes
    to a leaf by the `thresholds`, and there to the nearest of its own superpixel, the adjacent
    ones (`starts` and `members`, as from `neighbour_lists`) and the `landmarks`. The last two cost
    more, by the two columns of `penalties`. A pixel moves only if one of the eight around it
    agrees, so lines move and impulses stay.
    """

    place: Placing
    points: NDArray[f32]
    tolerances: NDArray[f32]
    penalties: NDArray[f32]
    thresholds: Thresholds | None
    leaves: NDArray[np.int32]
    starts: NDArray[np.intp]
    members: NDArray[np.int32]
    landmarks: NDArray[np.int32]
    segments: NDArray[np.int32]

    @cached_property
    def leaf_labels(self) -> NDArray[np.int32]:
        """Each leaf's label, or 0 if its superpixels have several."""
        labels = np.zeros(self.leaves.max() + 1, np.int32)
        labels[self.leaves] = self.segments
        labels[self.leaves[labels[self.leaves] != self.segments]] = 0
        return labels

    @cached_property
    def reaches(self) -> NDArray[f32]:
        """Within this squared distance of its superpixel, no pixel can find another label."""
        return _reaches(
            self.points, self.penalties, self.leaves, self.starts, self.members, self.landmarks,
            self.segments,
        )  # fmt: skip

    def __call__(self, block: Block) -> NDArray[np.int32]:
        values, inner = block.features.values, block.superpixels
        values, owners = values.reshape(len(values), -1), inner.ravel()
        height, width = inner.shape[-2:]
        labels = np.empty(len(owners), np.int32)
        none = np.empty(0, np.int32), np.empty((0, self.points.shape[1]), f32), np.empty(0, f32)
        cuts = self.thresholds[:3] if self.thresholds else none
        leaf_labels, reaches = self.leaf_labels, self.reaches

        def link_rows(start: int, stop: int) -> None:
            first = max(start - 1, 0)
            window = slice(first * width, (stop + 1) * width)
            pixels = self.place(values[:, window].T, owners[window] - 1)
            _link(
                pixels, owners[window], self.points, self.tolerances, self.penalties,
                *cuts, self.leaves, leaf_labels, reaches, self.starts, self.members,
                self.landmarks, self.segments, height, width, first, start, stop, labels[window],
            )  # fmt: skip

        spread(link_rows, len(owners) // width, max(CHUNK_PIXELS // width, 8))
        return labels.reshape(inner.shape)


@fast_kernel
def _reaches(
    points: NDArray[f32],
    penalties: NDArray[f32],
    leaves: NDArray[np.int32],
    starts: NDArray[np.intp],
    members: NDArray[np.int32],
    landmarks: NDArray[np.int32],
    segments: NDArray[np.int32],
) -> NDArray[f32]:
    reaches = np.empty(len(points), f32)
    for own in range(len(points)):
        least = f32(1e30)
        for column, others in enumerate((members[starts[own] : starts[own + 1]], landmarks)):
            for other in others:
                if segments[other] != segments[own] and leaves[other] == leaves[own]:
                    # On the line between the two, the other is cheaper from here on.
                    square = _square(points, np.uintp(own), points, np.uintp(other)) + f32(1e-30)
                    least = min(least, (square + penalties[own, column]) ** 2 / (f32(4) * square))
        reaches[own] = least
    return reaches


@fast_kernel
def _link(
    pixels: NDArray[f32],
    owners: NDArray[np.int32],
    points: NDArray[f32],
    tolerances: NDArray[f32],
    penalties: NDArray[f32],
    parents: NDArray[np.int32],
    directions: NDArray[f32],
    levels: NDArray[f32],
    leaves: NDArray[np.int32],
    leaf_labels: NDArray[np.int32],
    reaches: NDArray[f32],
    starts: NDArray[np.intp],
    members: NDArray[np.int32],
    landmarks: NDArray[np.int32],
    segments: NDArray[np.int32],
    height: int,
    width: int,
    first: int,
    start: int,
    stop: int,
    labels: NDArray[np.int32],
) -> None:
    """Label the rows from `start` to `stop`. The pixels' arrays begin at row `first`."""
    strictness = f32(2 if len(levels) else 1)
    along, row_leaves = np.empty(width, f32), np.empty(width, np.int32)
    for row in range(start, stop):
        top, bottom = -1 if row % height else 0, 2 if (row + 1) % height else 1
        offset = np.uintp((row - first) * width)
        row_leaves[:] = 0
        for cut in range(len(levels)):
            along[:] = 0
            for channel in range(pixels.shape[1]):
                weight = directions[cut, channel]
                for x in range(np.uintp(width)):
                    along[x] += weight * pixels[offset + x, channel]
            parent, level, child = parents[cut], levels[cut], np.int32(cut + 1)
            for x in range(width):
                row_leaves[x] = (
                    child if (row_leaves[x] == parent) & (along[x] > level) else row_leaves[x]
                )

        for x in range(width):
            pixel, leaf = offset + np.uintp(x), row_leaves[x]
            if owners[pixel] == 0:
                labels[pixel] = 0
                continue
            own = best = np.uintp(owners[pixel] - 1)
            labels[pixel], label = segments[own], leaf_labels[np.uintp(leaf)]
            if label == segments[own]:
                continue
            least = _square(pixels, pixel, points, own)
            if least <= tolerances[own]:
                continue
            if label == 0:
                is_stray = leaves[own] != leaf
                if not is_stray and least <= reaches[own]:
                    continue
                least = f32(np.inf) if is_stray else least
                for entry in range(starts[own] + 1, starts[own + np.uintp(1)]):
                    other = np.uintp(members[np.uintp(entry)])
                    cost = _square(pixels, pixel, points, other) + penalties[own, 0]
                    if cost < least and leaves[other] == leaf:
                        best, least = other, cost
                for entry in range(len(landmarks) if least > penalties[own, 1] else 0):
                    other = np.uintp(landmarks[entry])
                    cost = _square(pixels, pixel, points, other) + penalties[own, 1]
                    if cost < least and leaves[other] == leaf:
                        best, least = other, cost
                label = segments[best]
                if label == segments[own]:
                    continue
            # What a threshold moves need not be near any superpixel, so it is its own example.
            examples, example = (pixels, pixel) if len(levels) else (points, best)
            for down in range(top, bottom):
                for right in range(-1 if x else 0, 2 if x + 1 < width else 1):
                    witness = np.uintp(np.intp(pixel) + down * width + right)
                    apart = _square(pixels, witness, examples, example)
                    agrees = strictness * apart < _square(pixels, witness, points, own)
                    if agrees and witness != pixel and owners[witness] > 0:
                        labels[pixel] = label
                if labels[pixel] == label:
                    break


@fast_kernel
def _square(pixels: NDArray[f32], pixel: np.uintp, points: NDArray[f32], point: np.uintp) -> f32:
    gap = pixels[pixel, 0] - points[point, 0]
    total = gap * gap
    for channel in range(1, points.shape[1]):
        gap = pixels[pixel, channel] - points[point, channel]
        total += gap * gap
    return total
