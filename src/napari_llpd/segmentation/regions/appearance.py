"""Texture and contour strength, summed over each superpixel and each shared border."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.filters import CHUNK_PIXELS, binned, blur, padded_into_gaps
from ...features.values import FeatureMap, Features
from ...images.raster import cell_shape
from ...runtime import checkpoint, fast_kernel, kernel, spread
from ...superpixels.borders import measure_borders
from ...superpixels.graph import SuperpixelGraph
from .constants import CHROMA_GAIN, COARSE_SLOPE, FINE_SLOPE, MEASURED_SIZE

# A texton is one of four directions at one of four strengths.
N_TEXTONS = 16
FILTER_REACH = 3


class Appearance(NamedTuple):
    """Sums over measured pixels, so those of an image's tiles add up to the image's.

    `textures` has a row for each superpixel: the counts of the fine textons, those of the coarse
    textons, and the total coarse slope. `contours` has a row for each pair of the graph: the pixel
    faces between the two, the total step across those faces, and the total coarse slope on them.
    """

    textures: NDArray[f32]
    contours: NDArray[f32]


def channel_gains(feature_map: FeatureMap) -> NDArray[f32]:
    """How much each feature counts. Hue tells things apart better than lightness does."""
    if _has_lightness(feature_map):
        return np.array([1, CHROMA_GAIN, CHROMA_GAIN], f32)
    return np.full(len(feature_map.low), len(feature_map.low) ** -0.25, f32)


def _has_lightness(feature_map: FeatureMap) -> bool:
    return feature_map.colour_space in ("lab", "luv")


def bin_size(region_size: float) -> int:
    """The side of the blocks of pixels that are measured as one."""
    return max(1, round(region_size / MEASURED_SIZE))


def measure_appearance(
    features: Features, labels: NDArray[np.int32], graph: SuperpixelGraph, region_size: float
) -> Appearance:
    """Measure the superpixels `labels`, of which `graph` is the description. O(pixels).

    Textures and slopes are those within planes; steps are taken across faces on every axis.
    """
    checkpoint("Measuring textures and contours")
    steps = cell_shape(labels.shape, features.aspect, bin_size(region_size))
    values = padded_into_gaps(*binned(features.values, features.valid, steps), FILTER_REACH)
    middles = (slice(k // 2, n * k, k) for k, n in zip(steps, values.shape[1:], strict=True))
    labels = np.ascontiguousarray(labels[*middles])
    # Cameras and JPEG keep fine detail in lightness alone.
    detail = values[:1] if _has_lightness(features.feature_map) else values
    fine, _ = _textons(detail, FINE_SLOPE)
    coarse, slopes = _textons(blur(values, channel_gains(features.feature_map)), COARSE_SLOPE)
    textures = np.zeros((len(graph.sizes) + 1, 2 * N_TEXTONS + 1), f32)
    _sum_pixels(labels.ravel(), fine, coarse, slopes, textures)
    return Appearance(textures[1:], measure_borders(labels, graph.pairs, detail, slopes))


def _textons(values: NDArray[f32], step: float) -> tuple[NDArray[np.uint8], NDArray[f32]]:
    height, width = values.shape[-2:]
    rows = values.reshape(len(values), -1, width)
    codes, slopes = np.empty(rows.shape[1:], np.uint8), np.empty(rows.shape[1:], f32)

    def code_rows(start: int, stop: int) -> None:
        _code_rows(rows, height, f32(step), start, stop, np.zeros((4, width), f32), codes, slopes)

    spread(code_rows, len(codes), CHUNK_PIXELS // width)
    return codes.ravel(), slopes.ravel()


@fast_kernel
def _code_rows(
    rows: NDArray[f32],
    height: int,
    step: f32,
    start: int,
    stop: int,
    lines: NDArray[f32],
    codes: NDArray[np.uint8],
    slopes: NDArray[f32],
) -> None:
    """Give each pixel one of four strengths and four directions, from its structure tensor."""
    width = rows.shape[2]
    across, energy, upright, diagonal = lines[0], lines[1], lines[2], lines[3]
    for row in range(start, stop):
        above, below = row - (row % height > 0), row + (row % height < height - 1)
        for channel in range(len(rows)):
            for x in range(width - 2):
                across[x + 1] = rows[channel, row, x + 2] - rows[channel, row, x]
            across[0], across[width - 1] = across[min(1, width - 1)], across[max(width - 2, 0)]
            for x in range(width):
                dx, dy = across[x], rows[channel, below, x] - rows[channel, above, x]
                energy[x] += dx * dx + dy * dy
                upright[x] += dx * dx - dy * dy
                diagonal[x] += f32(2) * dx * dy
        for x in range(width):
            slope = f32(0.5) * np.sqrt(energy[x])
            strength = (slope > step) + (slope > f32(3) * step) + (slope > f32(9) * step)
            direction = 2 * (upright[x] > diagonal[x]) + (upright[x] > -diagonal[x])
            slopes[row, x], codes[row, x] = slope, 4 * strength + direction
        for x in range(width):
            energy[x] = upright[x] = diagonal[x] = 0


@kernel
def _sum_pixels(
    labels: NDArray[np.int32],
    fine: NDArray[np.uint8],
    coarse: NDArray[np.uint8],
    slopes: NDArray[f32],
    textures: NDArray[f32],
) -> None:
    for pixel in range(len(labels)):
        label = np.uintp(labels[pixel])
        textures[label, fine[pixel]] += f32(1)
        textures[label, np.uintp(N_TEXTONS + coarse[pixel])] += f32(1)
        textures[label, 2 * N_TEXTONS] += slopes[pixel]
