"""The mesh for the heat kernel: superpixels, joined more weakly where the image has an edge."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..features.values import Features
from ..runtime import checkpoint, fast_kernel
from ..superpixels.graph import SuperpixelGraph
from .lattice import Lattice

CHUNK_PIXELS = 2**20
CHROMA_WEIGHT = 2.0
TEXTURE_WEIGHT = 0.15
# Roughness below this, in the features' unit range, counts as none.
SMOOTH = 0.005
N_AVERAGING_ROUNDS = 4
# The part of a gradient that is the step at the border; the rest is the cells' contrast.
STEP_SHARE = 0.3
LEAST_WEIGHT = 1e-4
# Gradients are relative to their mean, but to no more than these plus the noise:
# where nearly every border is an edge, the average one is still strong.
USUAL_CONTRAST = 0.12
USUAL_STEP = 0.3


def build_lattice(
    features: Features, labels: NDArray[np.int32], graph: SuperpixelGraph, edge_sensitivity: float
) -> Lattice:
    """Weigh each border by exp(−edge_sensitivity × gradient), with time in pixels squared."""
    order = np.lexsort(graph.pairs.T[::-1])
    pairs, borders = graph.pairs[order].astype(np.intp), graph.borders[order]
    if not len(pairs):
        return Lattice(graph.sizes, pairs, borders, borders, borders)
    gains = np.ones(len(features.values), np.float32)
    if features.feature_map.colour_space in ("lab", "luv"):
        gains[1:] = CHROMA_WEIGHT
    steps, roughness = _measure_pixels(features, labels, gains, pairs, len(graph.sizes))
    looks = np.column_stack([graph.means * gains, TEXTURE_WEIGHT * np.log(roughness + SMOOTH)])
    noise = features.feature_map.noise
    gradients = (1 - STEP_SHARE) * _contrasts(looks, pairs, borders, USUAL_CONTRAST + noise)
    gradients += STEP_SHARE * _relative(steps / borders, USUAL_STEP + 2 * noise)
    weights = np.maximum(np.exp(-edge_sensitivity * gradients), LEAST_WEIGHT)

    # Area over distance, where a slanting or finely sampled border has more faces than area.
    offsets = np.abs(graph.centres[pairs[:, 0]] - graph.centres[pairs[:, 1]])
    radii = graph.sizes[pairs].min(axis=1) ** (1 / labels.ndim) / 2
    lengths = np.maximum(offsets @ np.square(features.aspect), radii)
    return Lattice(graph.sizes, pairs, weights * borders / lengths, borders, gradients)


def _relative(values: NDArray[np.float64], most: float) -> NDArray[np.float64]:
    # The floor keeps rounding errors in a flat image from passing for edges.
    return values / min(max(values.mean(), 1e-6), most)


def _contrasts(
    looks: NDArray[np.float64], pairs: NDArray[np.intp], borders: NDArray[np.float64], usual: float
) -> NDArray[np.float64]:
    """The distance across each pair, after each cell is averaged with neighbours like itself."""
    n = len(looks)

    def distances() -> NDArray[np.float64]:
        offsets = looks.take(pairs[:, 0], axis=0) - looks.take(pairs[:, 1], axis=0)
        return _relative(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)), usual)

    places = pairs.ravel(), pairs[:, ::-1].ravel()
    for _ in range(N_AVERAGING_ROUNDS):
        weights = (np.exp(-np.square(distances())) * borders / borders.mean()).repeat(2)
        sums = sparse.coo_array((weights, places), shape=(n, n)) @ looks
        looks = (looks + sums) / (1 + np.bincount(places[0], weights, n))[:, np.newaxis]
    return distances()


def _measure_pixels(
    features: Features,
    labels: NDArray[np.int32],
    gains: NDArray[np.float32],
    pairs: NDArray[np.intp],
    n_cells: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The summed step across each of the sorted `pairs`, and the roughness inside each cell.

    Roughness never looks across a border. The slopes of `measure_appearance` do, which would
    make a ring of cells around a sharp edge into a segment.
    """
    values, flat = features.values.reshape(len(gains), -1), labels.ravel()
    starts = np.searchsorted(pairs[:, 0], np.arange(n_cells + 1))
    steps, inner = np.zeros(len(pairs)), np.zeros((n_cells + 1, 2))
    for axis, length in enumerate(labels.shape):
        stride = math.prod(labels.shape[axis + 1 :])
        for start in range(0, len(flat), CHUNK_PIXELS):
            checkpoint()
            stop = min(start + CHUNK_PIXELS, len(flat))
            _sum_faces(
                values, gains, flat, stride, length, start, stop, starts, pairs, steps, inner
            )
    return steps, np.square(inner[1:, 0] / np.maximum(inner[1:, 1], 1))


@fast_kernel
def _sum_faces(
    values: NDArray[np.float32],
    gains: NDArray[np.float32],
    labels: NDArray[np.int32],
    stride: int,
    length: int,
    start: int,
    stop: int,
    starts: NDArray[np.intp],
    pairs: NDArray[np.intp],
    steps: NDArray[np.float64],
    inner: NDArray[np.float64],
) -> None:
    block = stride * length
    block_start = start - start % block
    for pixel in range(start, stop):
        if pixel == block_start + block:
            block_start = pixel
        other = pixel + stride
        if other >= block_start + block:
            continue
        here, there = labels[pixel], labels[other]
        if here == there:
            # Roots, so that one edge inside a cell does not pass for texture.
            inner[here, 0] += np.sqrt(abs(values[0, pixel] - values[0, other]))
            inner[here, 1] += 1
        elif here > 0 and there > 0:
            # Two pixels on each side, since a real edge is blurred.
            before, after = pixel - stride, other + stride
            if before < block_start or labels[before] == 0:
                before = pixel
            if after >= block_start + block or labels[after] == 0:
                after = other
            square = 0.0
            for c in range(len(values)):
                step = values[c, before] + values[c, pixel] - values[c, other] - values[c, after]
                square += (gains[c] * step) ** 2
            low, high = starts[min(here, there) - 1], starts[min(here, there)]
            while high - low > 1:
                middle = (low + high) // 2
                if pairs[middle, 1] < max(here, there):
                    low = middle
                else:
                    high = middle
            steps[low] += np.sqrt(square)
