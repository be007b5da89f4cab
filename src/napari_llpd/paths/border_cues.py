"""The evidence that a border between two regions is the outline of something.

Regions and borders are rows of sums, as `merge_regions` wants them. Sizes are shares of the image,
so that the cues are the same at any resolution.
"""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..execution import fast_kernel
from ..superpixels.appearance import Appearance
from ..superpixels.graph import SuperpixelGraph
from ..superpixels.palette import N_COLOURS, colour_shares

# The columns of a region. Its two histograms have N_COLOURS bins each.
SIZE, LIGHTNESS, SLOPE, COLOURS = range(4)
TEXTONS = COLOURS + N_COLOURS
# The columns of a border. All but the first are a local measurement times the length.
LENGTH, STEP, EDGE, RELATIVE_EDGE, NEAR_TEXTURE, WIDE_TEXTURE, WIDE_COLOUR, DIFFERS = range(8)

# Each cue, and the floor that is added to it before the logarithm is taken.
FLOORS = {
    "smaller size": 0.0,
    "joint size": 0.0,
    "length": 0.0,
    "share of perimeter": 0.0,
    "colour overlap": 0.3,
    "colour distance": 0.03,
    "texture distance": 0.02,
    "lightness difference": 0.02,
    "busier side": 0.002,
    "step": 0.002,
    "edge": 0.002,
    "relative edge": 0.1,
    "near texture": 0.02,
    "wide texture": 0.005,
    "wide colour": 0.005,
}
_FLOORS = np.array(list(FLOORS.values()), f32)[:, np.newaxis]
FLAT_SLOPE = 0.003
# Means that are closer than this differ only by rounding.
SAME_COLOUR = 1e-6


def starting_sums(
    graph: SuperpixelGraph, appearance: Appearance, gains: NDArray[f32]
) -> tuple[NDArray[f32], NDArray[f32]]:
    """A row for each superpixel and a row for each of the graph's pairs."""
    textures, contours = appearance
    counts = textures[:, :-1].sum(axis=1)
    regions = np.empty((len(counts), TEXTONS + N_COLOURS), f32)
    regions[:, SIZE] = 1
    regions[:, LIGHTNESS] = graph.means[:, 0]
    regions[:, SLOPE] = slopes = 2 * textures[:, -1] / np.maximum(counts, 1)
    regions[:, COLOURS:TEXTONS] = colour_shares(graph.means * gains)
    regions[:, TEXTONS:] = textures[:, :-1] / np.maximum(counts, 1)[:, np.newaxis]
    regions *= (graph.sizes / graph.sizes.sum()).astype(f32)[:, np.newaxis]

    first, second = graph.pairs.T
    gaps = np.abs(graph.means.T[:, first] - graph.means.T[:, second]).max(axis=0)
    # Binning can miss a short border. The gap between the means then stands in for its faces.
    faces, steps, edges = contours.T
    is_missed = faces == 0
    faces = faces + is_missed
    local = np.empty((DIFFERS + 1, len(faces)), f32)
    local[LENGTH] = 1
    local[STEP] = (steps + is_missed * gaps / 2) / faces
    local[EDGE] = (edges + is_missed * gaps / 4) / faces
    local[RELATIVE_EDGE] = local[EDGE] / ((slopes[first] + slopes[second]) / 2 + FLAT_SLOPE)
    local[DIFFERS] = gaps > SAME_COLOUR
    # The second call overwrites the colour distance of the first, which adds nothing.
    _compare(regions, graph.pairs, local[WIDE_COLOUR], local[NEAR_TEXTURE])
    surroundings = regions.copy()
    _add_neighbours(regions, graph.pairs, surroundings)
    _compare(surroundings, graph.pairs, local[WIDE_COLOUR], local[WIDE_TEXTURE])
    n_axes = graph.centres.shape[1]
    local *= faces / f32(max(counts.sum() / 2, 1) ** (1 - 1 / n_axes))
    return regions, np.ascontiguousarray(local.T)


def log_cues(
    regions: NDArray[f32], pairs: NDArray[np.int32], borders: NDArray[f32]
) -> NDArray[f32]:
    """The logarithm of each of `FLOORS`' cues for each pair, as (cues, pairs)."""
    cues = np.empty((len(FLOORS), len(pairs)), f32)
    _compare(regions, pairs, cues[5], cues[6])
    _other_cues(regions, pairs, borders, np.zeros(len(regions), f32), cues)
    cues += _FLOORS
    return np.log(cues, out=cues)


@fast_kernel
def _compare(
    regions: NDArray[f32], pairs: NDArray[np.int32], colours: NDArray[f32], textures: NDArray[f32]
) -> None:
    """The χ² distances, from 0 to 1, between each pair's histograms."""
    for pair in range(len(pairs)):
        first, second = np.uintp(pairs[pair, 0]), np.uintp(pairs[pair, 1])
        first_scale, second_scale = f32(1) / regions[first, SIZE], f32(1) / regions[second, SIZE]
        colour = texture = f32(0)
        for i in range(N_COLOURS):
            a, b = (
                regions[first, COLOURS + i] * first_scale,
                regions[second, COLOURS + i] * second_scale,
            )
            c, d = (
                regions[first, TEXTONS + i] * first_scale,
                regions[second, TEXTONS + i] * second_scale,
            )
            colour += (a - b) * (a - b) / (a + b + f32(1e-6))
            texture += (c - d) * (c - d) / (c + d + f32(1e-6))
        colours[pair], textures[pair] = f32(0.5) * colour, f32(0.5) * texture


@fast_kernel
def _add_neighbours(regions: NDArray[f32], pairs: NDArray[np.int32], sums: NDArray[f32]) -> None:
    for pair in range(len(pairs)):
        for side in range(2):
            target, source = sums[pairs[pair, side]], regions[pairs[pair, 1 - side]]
            for column in range(len(source)):
                target[column] += source[column]


@fast_kernel
def _other_cues(
    regions: NDArray[f32],
    pairs: NDArray[np.int32],
    borders: NDArray[f32],
    perimeters: NDArray[f32],
    cues: NDArray[f32],
) -> None:
    """Fill the rows of `cues` around the two histogram distances, in the order of `FLOORS`."""
    for pair in range(len(pairs)):
        perimeters[np.uintp(pairs[pair, 0])] += borders[pair, LENGTH]
        perimeters[np.uintp(pairs[pair, 1])] += borders[pair, LENGTH]
    for pair in range(len(pairs)):
        first, second = np.uintp(pairs[pair, 0]), np.uintp(pairs[pair, 1])
        a, b = f32(1) / regions[first, SIZE], f32(1) / regions[second, SIZE]
        length = borders[pair, LENGTH]
        cues[0, pair] = f32(1) / (a + b)
        cues[1, pair] = regions[first, SIZE] + regions[second, SIZE]
        cues[2, pair] = length
        cues[3, pair] = length / min(perimeters[first], perimeters[second])
        cues[4, pair] = f32(1) - cues[5, pair]
        cues[7, pair] = abs(regions[first, LIGHTNESS] * a - regions[second, LIGHTNESS] * b)
        cues[8, pair] = max(regions[first, SLOPE] * a, regions[second, SLOPE] * b)
        for column in range(STEP, DIFFERS):
            cues[8 + column, pair] = borders[pair, column] / length
