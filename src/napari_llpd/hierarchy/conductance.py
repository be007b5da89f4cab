"""The mesh for the heat kernel: superpixels, joined more weakly where the image has an edge."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..features.values import Features
from ..runtime import checkpoint, fast_kernel
from ..superpixels.borders import measure_borders
from ..superpixels.graph import SuperpixelGraph
from .constants import (
    CHROMA_WEIGHT,
    LEAST_WEIGHT,
    N_AVERAGING_ROUNDS,
    SMOOTH,
    STEP_SHARE,
    TEXTURE_WEIGHT,
    USUAL_CONTRAST,
    USUAL_STEP,
)
from .lattice import Lattice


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
    values = features.values
    # Two pixels on each side, since a real edge is blurred.
    steps = 2 * measure_borders(labels, graph.pairs, values, values[0].ravel(), gains, 2)[order, 1]
    roughness = _roughness(values[0], labels, len(graph.sizes))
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


def _roughness(
    values: NDArray[np.float32], labels: NDArray[np.int32], n_cells: int
) -> NDArray[np.float64]:
    """How much one channel changes from pixel to pixel inside each cell.

    It never looks across a border, which would make a ring of cells around an edge into a segment.
    """
    sums = np.zeros((n_cells + 1, 2))
    for axis, length in enumerate(labels.shape):
        checkpoint()
        shape = (-1, length * (stride := math.prod(labels.shape[axis + 1 :])))
        _sum_inner_steps(values.reshape(shape), labels.reshape(shape), stride, sums)
    return np.square(sums[1:, 0] / np.maximum(sums[1:, 1], 1))


@fast_kernel
def _sum_inner_steps(
    values: NDArray[np.float32], labels: NDArray[np.int32], stride: int, sums: NDArray[np.float64]
) -> None:
    for row in range(len(labels)):
        for i in range(labels.shape[1] - stride):
            if labels[row, i] == labels[row, i + stride]:
                # Roots, so that one edge inside a cell does not pass for texture.
                sums[labels[row, i], 0] += np.sqrt(abs(values[row, i] - values[row, i + stride]))
                sums[labels[row, i], 1] += 1
