"""Labelling pixels so that each pixel joins the superpixel that it is most like."""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...llpd.dendrogram import Dendrogram
from ...llpd.queries import distance_matrix
from ...runtime import fast_kernel, spread
from ...superpixels.graph import SuperpixelGraph, cluster_means, neighbour_lists
from ...tiling.blocks import Block

CHUNK_PIXELS = 32_768
NEAR_PENALTY, FAR_PENALTY = f32(0.5), f32(9)
N_LANDMARKS = 32
# A sliver is thinner than this many pixels. On a slope, two steps have at least this cosine.
SLIVER_WIDTH, STRAIGHT = 1.6, 0.9


@dataclass(frozen=True, eq=False)
class Linking:
    """Gives each pixel of a block the label of one superpixel, whatever the labels are.

    A pixel's features times `axes` are compared with the rows of `points`. Its own superpixel
    costs the squared distance. An adjacent one (`starts` and `members`, as from `neighbour_lists`)
    or one of the `landmarks` costs a penalty more, in multiples of its own superpixel's `spreads`.
    A pixel moves only if one of the eight around it agrees, so lines move and impulses stay.
    """

    axes: NDArray[f32]
    points: NDArray[f32]
    spreads: NDArray[f32]
    starts: NDArray[np.intp]
    members: NDArray[np.int32]
    landmarks: NDArray[np.int32]
    segments: NDArray[np.int32]

    def __call__(self, block: Block) -> NDArray[np.int32]:
        values = block.features.values.reshape(len(self.axes), -1)
        owners = block.superpixels.ravel()
        height, width = block.superpixels.shape[-2:]
        labels = np.empty(len(owners), np.int32)
        others = self.segments[self.members] != self.segments.repeat(np.diff(self.starts))
        # Among neighbours that share its label, only a landmark can change a pixel's.
        is_at_edge = np.logical_or.reduceat(others, self.starts[:-1])
        tolerances = np.where(is_at_edge, NEAR_PENALTY, FAR_PENALTY) * self.spreads

        def link_rows(start: int, stop: int) -> None:
            first = max(start - 1, 0)
            window = slice(first * width, (stop + 1) * width)
            chunk = values[:, window].T
            pixels = chunk * self.axes if len(self.axes) == 1 else chunk @ self.axes
            _link(
                pixels, owners[window], self.points, self.spreads, tolerances, self.starts,
                self.members, self.landmarks, self.segments, height, width, first, start, stop,
                labels[window],
            )  # fmt: skip

        spread(link_rows, len(owners) // width, max(CHUNK_PIXELS // width, 8))
        return labels.reshape(block.superpixels.shape)


def fit_linking(
    graph: SuperpixelGraph,
    tree: Dendrogram,
    axes: NDArray[np.float64],
    points: NDArray[np.float64],
    spreads: NDArray[np.float64],
    segments: NDArray[np.int32],
) -> Linking:
    """The linking for superpixels at `points`, whose pixels stray by the squares in `spreads`."""
    clusters = tree.cut(N_LANDMARKS, graph.sizes) - 1
    gaps = points - cluster_means(points, graph.sizes, clusters)[clusters]
    misfits = np.einsum("ij,ij->i", gaps, gaps)
    least = np.full(clusters.max() + 1, np.inf)
    np.minimum.at(least, clusters, misfits)
    nearest = np.flatnonzero(misfits == least[clusters])
    landmarks = np.empty(len(least), np.int32)
    landmarks[clusters[nearest]] = nearest

    starts, members = neighbour_lists(graph.pairs, len(points))
    # A sliver of a blurred edge stands for the side that it joined, so the edge is drawn half-way.
    surfaces = np.bincount(graph.pairs.ravel(), graph.borders.repeat(2), len(points))
    is_sliver = 2 * graph.sizes < SLIVER_WIDTH * surfaces
    sides, distances = np.arange(len(points)), distance_matrix(tree, landmarks)
    means = points.astype(f32)
    _find_sides(is_sliver, means, starts, members, clusters, distances, sides)
    anchors = means.take(sides, axis=0)
    # A few samples say little about one superpixel, so its penalties follow those around it too.
    around = np.exp(np.add.reduceat(np.log(spreads)[members], starts[:-1]) / np.diff(starts))
    return Linking(
        axes.astype(f32), anchors, around.astype(f32), starts, members, landmarks, segments
    )


@fast_kernel
def _find_sides(
    is_sliver: NDArray[np.bool_],
    points: NDArray[f32],
    starts: NDArray[np.intp],
    members: NDArray[np.int32],
    clusters: NDArray[np.int32],
    distances: NDArray[np.float64],
    sides: NDArray[np.intp],
) -> None:
    """For each sliver on a slope, find the superpixel that is farthest down its own side of it.

    A slope may be several slivers wide, so the search goes on through those that it touches.
    """
    for own in range(len(points)):
        if not is_sliver[own]:
            continue
        across, strongest, farthest, llpd = np.intp(own), 0.0, f32(0), distances[clusters[own]]
        for has_across in (False, True):
            for step in range(starts[own], starts[own + 1]):
                via = members[step]
                for entry in range(starts[via], starts[via + 1] if is_sliver[via] else 0):
                    other = np.intp(members[entry])
                    if llpd[clusters[other]] > strongest:
                        across, strongest = other, llpd[clusters[other]]
                    if not has_across or llpd[clusters[other]] == strongest:
                        continue
                    along = before = after = f32(0)
                    for channel in range(points.shape[1]):
                        inward = points[own, channel] - points[across, channel]
                        onward = points[other, channel] - points[own, channel]
                        along += inward * onward
                        before += inward * inward
                        after += onward * onward
                    if along > farthest and along * along > STRAIGHT**2 * before * after:
                        sides[own], farthest = other, along


@fast_kernel
def _link(
    pixels: NDArray[f32],
    owners: NDArray[np.int32],
    points: NDArray[f32],
    spreads: NDArray[f32],
    tolerances: NDArray[f32],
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
    for row in range(start, stop):
        top, bottom = -1 if row % height else 0, 2 if (row + 1) % height else 1
        for x in range(width):
            pixel = np.uintp((row - first) * width + x)
            if owners[pixel] == 0:
                labels[pixel] = 0
                continue
            own = best = np.uintp(owners[pixel] - 1)
            labels[pixel] = segments[own]
            least = _square(pixels, pixel, points, own)
            if least <= tolerances[own]:
                continue
            penalty = NEAR_PENALTY * spreads[own]
            for entry in range(starts[own] + 1, starts[own + np.uintp(1)]):
                other = np.uintp(members[np.uintp(entry)])
                cost = _square(pixels, pixel, points, other) + penalty
                best, least = other if cost < least else best, min(cost, least)
            penalty = FAR_PENALTY * spreads[own]
            for entry in range(len(landmarks) if least > penalty else 0):
                other = np.uintp(landmarks[entry])
                cost = _square(pixels, pixel, points, other) + penalty
                best, least = other if cost < least else best, min(cost, least)
            if segments[best] == segments[own]:
                continue
            for down in range(top, bottom):
                for right in range(-1 if x else 0, 2 if x + 1 < width else 1):
                    witness = np.uintp(np.intp(pixel) + down * width + right)
                    to_best = _square(pixels, witness, points, best)
                    agrees = to_best < _square(pixels, witness, points, own)
                    if agrees and witness != pixel and owners[witness] > 0:
                        labels[pixel] = segments[best]


@fast_kernel
def _square(pixels: NDArray[f32], pixel: np.uintp, points: NDArray[f32], point: np.uintp) -> f32:
    gap = pixels[pixel, 0] - points[point, 0]
    total = gap * gap
    for channel in range(1, points.shape[1]):
        gap = pixels[pixel, channel] - points[point, channel]
        total += gap * gap
    return total
