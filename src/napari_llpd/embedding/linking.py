"""A way back to pixels in which each pixel joins the superpixel that it is most like."""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..execution import fast_kernel, spread
from .pixels import Block

CHUNK_PIXELS = 32_768


@dataclass(frozen=True, eq=False)
class Linking:
    """Gives each pixel of a block the label of one superpixel, whatever the labels are.

    A pixel's features times `axes` are compared with the rows of `points`. Its own superpixel
    costs the squared distance, the adjacent ones (`starts` and `members`, as from
    `neighbour_lists`) `near_toll` more, and the `landmarks` its superpixel's `far_tolls` more.
    """

    axes: NDArray[f32]
    points: NDArray[f32]
    starts: NDArray[np.intp]
    members: NDArray[np.int32]
    landmarks: NDArray[np.int32]
    near_toll: float
    far_tolls: NDArray[f32]
    segments: NDArray[np.int32]

    def __call__(self, block: Block) -> NDArray[np.int32]:
        values = block.features.values.reshape(len(self.axes), -1)
        owners = block.superpixels.ravel()
        labels = np.empty(len(owners), np.int32)
        around = self.segments[self.members]
        is_inside = np.minimum.reduceat(around, self.starts[:-1]) == np.maximum.reduceat(
            around, self.starts[:-1]
        )
        # Among neighbours that share its label, only a landmark can change a pixel's.
        tolerances = np.where(is_inside, self.far_tolls, f32(self.near_toll))

        def link(start: int, stop: int) -> None:
            chunk = values[:, start:stop].T
            pixels = chunk * self.axes if len(self.axes) == 1 else chunk @ self.axes
            _link(
                pixels, owners[start:stop], self.points, self.starts, self.members, self.landmarks,
                f32(self.near_toll), self.far_tolls, tolerances, self.segments, labels[start:stop],
            )  # fmt: skip

        spread(link, len(owners), CHUNK_PIXELS)
        return labels.reshape(block.superpixels.shape)


@fast_kernel
def _link(
    pixels: NDArray[f32],
    owners: NDArray[np.int32],
    points: NDArray[f32],
    starts: NDArray[np.intp],
    members: NDArray[np.int32],
    landmarks: NDArray[np.int32],
    near_toll: f32,
    far_tolls: NDArray[f32],
    tolerances: NDArray[f32],
    segments: NDArray[np.int32],
    labels: NDArray[np.int32],
) -> None:
    for pixel in range(len(owners)):
        if owners[pixel] == 0:
            labels[pixel] = 0
            continue
        own = best = np.uintp(owners[pixel] - 1)
        least = _square(pixels, pixel, points, own)
        if least > tolerances[own]:
            for entry in range(starts[own] + 1, starts[own + np.uintp(1)]):
                other = np.uintp(members[np.uintp(entry)])
                cost = _square(pixels, pixel, points, other) + near_toll
                best, least = other if cost < least else best, min(cost, least)
            if least > far_tolls[own]:
                for entry in range(len(landmarks)):
                    other = np.uintp(landmarks[entry])
                    cost = _square(pixels, pixel, points, other) + far_tolls[own]
                    best, least = other if cost < least else best, min(cost, least)
        labels[pixel] = segments[best]


@fast_kernel
def _square(pixels: NDArray[f32], pixel: int, points: NDArray[f32], point: np.uintp) -> f32:
    gap = pixels[np.uintp(pixel), 0] - points[point, 0]
    total = gap * gap
    for channel in range(1, points.shape[1]):
        gap = pixels[np.uintp(pixel), channel] - points[point, channel]
        total += gap * gap
    return total
