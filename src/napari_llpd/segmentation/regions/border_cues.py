"""The evidence that a border between two regions is the outline of something.

Regions and borders are rows of sums, as `merge_regions` wants them. Sizes and lengths are shares
of the image's, so that the cues are the same at any resolution. docs/regions.md explains each cue.
"""

from functools import partial

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...runtime import fast_kernel, spread
from ...superpixels.graph import SuperpixelGraph
from .appearance import Appearance
from .block_cues import profile_cues
from .constants import BLOCK_CUES, FLAT_SLOPE, SLIVER, SPECK, STRIP, VALUE_CUES
from .palette import N_COLOURS, colour_shares

# The columns of a region. Its two histograms have the same number of bins.
SIZE, LIGHTNESS, INSET, COLOURS = range(4)
TEXTONS, PROFILE = COLOURS + N_COLOURS, COLOURS + 2 * N_COLOURS
# The columns of a border. All but the first are a local measurement times the length.
# Without a block of features there is no WIDE_PROFILE, nor a region's PROFILE.
LENGTH, STEP, EDGE, NEAR_TEXTURE, WIDE_DISTANCE, DIFFERS, WIDE_PROFILE = range(7)

CUES = VALUE_CUES | BLOCK_CUES
FLOORS = np.array(list(CUES.values()), f32)
# Things that meet at a corner would leak into each other, so that contact has almost no length.
CORNER_LENGTH, CORNER_PERIMETER = 1e-10, 10
# Means that are closer than this differ only by rounding.
SAME_COLOUR = 1e-6
# Log-odds so low that the chance rounds to 0.
NEVER = -100
CHUNK_PAIRS = 20_000


def starting_sums(
    graph: SuperpixelGraph,
    appearance: Appearance,
    gains: NDArray[f32],
    shape: tuple[int, ...],
    profiles: NDArray[f32] | None,
) -> tuple[NDArray[f32], NDArray[f32]]:
    """A row for each superpixel and a row for each of the graph's pairs."""
    textons, slopes = appearance.textures[:, :-1], appearance.textures[:, -1]
    # Each measured pixel has a fine and a coarse texton.
    n_pixels = np.maximum(textons.sum(axis=1) / 2, 1)
    regions = np.empty((len(textons), PROFILE), f32)
    regions[:, SIZE] = 1
    regions[:, LIGHTNESS] = graph.means[:, 0]
    places = np.ascontiguousarray(((graph.centres + 0.5) / shape).T)
    regions[:, INSET] = np.minimum(places, 1 - places).min(axis=0)
    regions[:, COLOURS:TEXTONS] = colour_shares(graph.means * gains)
    regions[:, TEXTONS:] = textons / (2 * n_pixels[:, np.newaxis])
    if profiles is not None:
        regions = np.column_stack([regions, profiles, np.square(profiles).sum(axis=1)])
    regions *= (graph.sizes / graph.sizes.sum()).astype(f32)[:, np.newaxis]

    first, second = graph.pairs.T
    means = graph.means.T
    gaps = np.abs(means.take(first, axis=1) - means.take(second, axis=1)).max(axis=0)
    # Binning can miss a short border. The gap between the means then stands in for one face.
    faces, steps, edges = appearance.contours.T
    missed_gaps, faces = gaps * (faces == 0), np.maximum(faces, 1)
    slopes = slopes / n_pixels
    local = np.empty((DIFFERS + 1, len(faces)), f32)
    local[LENGTH] = 1
    local[STEP] = (steps + missed_gaps / 2) / faces
    local[EDGE] = (edges + missed_gaps / 4) / faces
    local[EDGE] /= (slopes.take(first) + slopes.take(second)) / 2 + FLAT_SLOPE
    local[DIFFERS] = gaps > SAME_COLOUR
    unused, chunks = np.empty(len(faces), f32), (len(faces), CHUNK_PAIRS)
    spread(partial(_compare, regions, graph.pairs, unused, local[NEAR_TEXTURE]), *chunks)
    surroundings = regions.copy()
    _add_neighbours(regions, graph.pairs, surroundings)
    spread(partial(_compare, surroundings, graph.pairs, local[WIDE_DISTANCE], unused), *chunks)
    if profiles is not None:
        around = surroundings[:, PROFILE:-1] / surroundings[:, [SIZE]]
        local = np.vstack([local, np.linalg.norm(around[first] - around[second], axis=1)])
    faces[_is_corner(graph)] = CORNER_LENGTH
    local *= faces / f32(n_pixels.sum() ** (1 - 1 / len(shape)))
    return regions, np.ascontiguousarray(local.T)


def _is_corner(graph: SuperpixelGraph) -> NDArray[np.bool_]:
    """The pairs that share a single face, though each has many other faces with neighbours."""
    perimeters = np.bincount(graph.pairs.ravel(), graph.borders.repeat(2))
    first, second = perimeters.take(graph.pairs.T)
    return (graph.borders == 1) & (np.minimum(first, second) > CORNER_PERIMETER)


def log_odds(
    weights: NDArray[f32], regions: NDArray[f32], pairs: NDArray[np.int32], borders: NDArray[f32]
) -> NDArray[f32]:
    """The log-odds that each pair's border is an outline. One within a flat area never is."""
    odds = weights[:-1] @ log_cues(regions, pairs, borders) + weights[-1]
    # Adding keeps their order, by which flat areas grow evenly and so in few rounds.
    odds[borders[:, DIFFERS] == 0] += NEVER
    return odds


def log_cues(
    regions: NDArray[f32], pairs: NDArray[np.int32], borders: NDArray[f32]
) -> NDArray[f32]:
    """The logarithm of each of `CUES` plus its floor, as (cues, pairs)."""
    has_block = borders.shape[1] > WIDE_PROFILE
    cues = np.empty((len(CUES if has_block else VALUE_CUES), len(pairs)), f32)
    spread(partial(_compare, regions, pairs, cues[0], cues[1]), len(pairs), CHUNK_PAIRS)
    _other_cues(regions, pairs, borders, np.zeros(len(regions), f32), cues)
    if has_block:
        profile_cues(regions, PROFILE, pairs, cues[len(VALUE_CUES) :])
        cues[-1] = borders[:, WIDE_PROFILE] / borders[:, LENGTH]
    cues += FLOORS[: len(cues), np.newaxis]
    return np.log(cues, out=cues)


@fast_kernel
def _compare(
    regions: NDArray[f32],
    pairs: NDArray[np.int32],
    totals: NDArray[f32],
    textures: NDArray[f32],
    start: int,
    stop: int,
) -> None:
    """The χ² distances, each from 0 to 1, of colour plus texture and of texture alone."""
    for pair in range(start, stop):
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
        totals[pair], textures[pair] = f32(0.5) * (colour + texture), f32(0.5) * texture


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
    """Fill the rows of `cues` after the two histogram distances, to the end of `VALUE_CUES`."""
    for pair in range(len(pairs)):
        perimeters[np.uintp(pairs[pair, 0])] += borders[pair, LENGTH]
        perimeters[np.uintp(pairs[pair, 1])] += borders[pair, LENGTH]
    for pair in range(len(pairs)):
        first, second = np.uintp(pairs[pair, 0]), np.uintp(pairs[pair, 1])
        a, b, length = regions[first, SIZE], regions[second, SIZE], borders[pair, LENGTH]
        cues[2, pair] = f32(1) - cues[0, pair] + cues[1, pair]
        cues[3, pair] = abs(regions[first, LIGHTNESS] / a - regions[second, LIGHTNESS] / b)
        cues[4, pair] = a * b / (a + b)
        cues[5, pair] = a + b
        cues[6, pair] = length
        cues[7, pair] = length / min(perimeters[first], perimeters[second])
        for column in range(STEP, DIFFERS):
            cues[7 + column, pair] = borders[pair, column] / length
        width = f32(2) * min(a / perimeters[first], b / perimeters[second])
        inset = min(regions[first, INSET] / a, regions[second, INSET] / b)
        breadth = min(width / f32(SLIVER), (inset / f32(STRIP)) ** 2)
        cues[12, pair] = min(f32(1), np.sqrt(min(a, b) / f32(SPECK)), breadth**2)
