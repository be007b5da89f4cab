"""Removing impulses and grain from the images that have them, and only from those."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import fast_kernel, kernel, spread
from .filters import CHUNK_PIXELS, padded_into_gaps
from .scaling import noise_level
from .values import Features

N_PATCHES, PATCH_SIDE = 96, 8
# An impulse stands this far out from its four neighbours. Clean pictures have fewer than the share.
IMPULSE_HEIGHT, IMPULSE_SHARE = 0.2, 0.008
# Grain is what even the calmest patches have; texture leaves some patches calm.
CALM_SHARE = 0.2
# Grain above each of these gets one more level of averaging.
GRAIN_FOR_LEVEL = (0.018, 0.03, 0.07)
# Each level of averaging reaches twice as far, and leaves this share of the grain.
GRAIN_LEFT = 0.3
# A squared difference is an edge if it passes its mean under grain by this many spreads.
EDGE_MARGIN = 25


class Noise(NamedTuple):
    """Whether an image has salt and pepper, and the deviation of each channel's white noise."""

    has_impulses: bool
    grain: tuple[float, ...]


def estimate_noise(features: Features) -> Noise:
    """Estimate the noise from a fixed number of small patches."""
    height, width = features.shape[-2:]
    if min(height, width) < 2 * PATCH_SIDE:
        return Noise(False, (0.0,) * len(features.values))
    # Multiples of irrational numbers scatter evenly, and fall in step with no pattern.
    room = (features.valid.size // (height * width), height - PATCH_SIDE, width - PATCH_SIDE)
    scatter = np.arange(1, N_PATCHES + 1)[:, np.newaxis] * np.sqrt([2, 3, 5]) % 1
    corners = (scatter * room).astype(np.intp) @ [height * width, width, 1]
    side = np.arange(PATCH_SIDE)
    pixels = (side[:, np.newaxis] * width + side)[..., np.newaxis] + corners
    pixels = pixels[..., features.valid.take(pixels).all(axis=(0, 1))]
    if not pixels.size:
        return Noise(False, (0.0,) * len(features.values))
    patches = features.values.reshape(len(features.values), -1).take(pixels, axis=1)

    middle = patches[:, 1:-1, 1:-1]
    around = np.array(
        [patches[:, :-2, 1:-1], patches[:, 2:, 1:-1], patches[:, 1:-1, :-2], patches[:, 1:-1, 2:]]
    )
    excess = np.maximum(middle - around.max(axis=0), around.min(axis=0) - middle)
    # Mixed second differences ignore ramps and upright edges; their median ignores impulses.
    residuals = np.abs(np.diff(np.diff(patches, axis=1), axis=2)).reshape(len(patches), 49, -1)
    levels = np.sort(np.sort(residuals, axis=1)[:, 24], axis=1) / (2 * 0.6745)
    grain = levels[:, int(CALM_SHARE * levels.shape[1])]
    is_impulse = (excess > IMPULSE_HEIGHT + 2 * grain.reshape(-1, 1, 1, 1)).any(axis=0)
    return Noise(bool(is_impulse.mean() > IMPULSE_SHARE), tuple(grain.tolist()))


def denoised(features: Features, noise: Noise, bin_size: int = 1) -> Features:
    """Filter each plane as far as `noise` requires; clean features are returned as they are.

    Grain counts for less if blocks of `bin_size` pixels a side are going to be averaged anyway.
    """
    grain, values = np.array(noise.grain), features.values
    if noise.has_impulses:
        values = _without_impulses(padded_into_gaps(values, features.valid, 1))
        values *= features.valid
    overall = np.sqrt(np.mean(grain**2)) / bin_size
    for level in range(np.searchsorted(GRAIN_FOR_LEVEL, overall)):
        values = _averaged(values, features.valid, grain * GRAIN_LEFT**level, 2**level)
    if values is features.values:
        return features
    left = noise_level(values, features.valid)
    return replace(features, values=values, feature_map=replace(features.feature_map, noise=left))


def _averaged(
    values: NDArray[f32], valid: NDArray[np.bool_], grain: NDArray[np.float64], reach: int
) -> NDArray[f32]:
    """Average each pixel with those of the eight at `reach` that differ by little but grain."""
    height, width = valid.shape[-2:]
    rows, valid_rows = values.reshape(len(values), -1, width), valid.reshape(-1, width)
    averaged = np.empty_like(rows)
    variances = 2 * np.maximum(grain, grain.max() / 4) ** 2
    scales = (1 / (variances * (len(values) + EDGE_MARGIN * len(values) ** 0.5))).astype(f32)

    def average_rows(start: int, stop: int) -> None:
        lines = np.empty((2, width), f32)
        _average(rows, valid_rows, scales, height, reach, start, stop, lines, averaged)

    spread(average_rows, len(valid_rows), CHUNK_PIXELS // width)
    return averaged.reshape(values.shape)


@fast_kernel
def _average(
    rows: NDArray[f32],
    valid: NDArray[np.bool_],
    scales: NDArray[f32],
    height: int,
    reach: int,
    start: int,
    stop: int,
    lines: NDArray[f32],
    averaged: NDArray[f32],
) -> None:
    n_channels, _, width = rows.shape
    weights, totals = lines[0], lines[1]
    for row in range(start, stop):
        for x in range(width):
            totals[x] = f32(1e-9)
        for channel in range(n_channels):
            for x in range(width):
                averaged[channel, row, x] = 0
        for tap in range(9):
            down, right = (tap // 3 - 1) * reach, (tap % 3 - 1) * reach
            if not 0 <= row % height + down < height:
                continue
            here, there = np.uintp(max(-right, 0)), np.uintp(max(right, 0))
            count, other = np.uintp(max(width - abs(right), 0)), row + down
            for x in range(count):
                weights[x] = valid[row, here + x] & valid[other, there + x]
            for channel in range(n_channels):
                scale = scales[channel]
                for x in range(count):
                    gap = rows[channel, row, here + x] - rows[channel, other, there + x]
                    weights[x] = max(weights[x] - scale * gap * gap, f32(0))
            for x in range(count):
                totals[here + x] += weights[x]
            for channel in range(n_channels):
                for x in range(count):
                    averaged[channel, row, here + x] += weights[x] * rows[channel, other, there + x]
        for channel in range(n_channels):
            for x in range(width):
                averaged[channel, row, x] /= totals[x]


def _without_impulses(planes: NDArray[f32]) -> NDArray[f32]:
    height, width = planes.shape[-2:]
    rows = planes.reshape(-1, width)
    cleaned = np.empty_like(rows)

    def clamp_rows(start: int, stop: int) -> None:
        _clamp(rows, height, start, stop, np.empty((3, width + 2), f32), cleaned)

    spread(clamp_rows, len(rows), CHUNK_PIXELS // width)
    return cleaned.reshape(planes.shape)


@kernel
def _clamp(
    rows: NDArray[f32], height: int, start: int, stop: int, lines: NDArray[f32], out: NDArray[f32]
) -> None:
    """Hold each pixel between the third lowest and third highest of its 3×3 block.

    Unlike a median, this leaves most texture as it is.
    """
    width = rows.shape[1]
    for row in range(start, stop):
        for line in range(3):
            # Mirrored at the edges, or an impulse there would be its own neighbour.
            source = (
                row - row % height + height - 1 - abs(height - 1 - abs(row % height + line - 1))
            )
            for x in range(width):
                lines[line, x + 1] = rows[source, x]
            lines[line, 0], lines[line, width + 1] = lines[line, 2], lines[line, width - 1]
        for x in range(width):
            lowest = low = f32(np.inf)
            highest = high = f32(-np.inf)
            for line, shift in ((0, 0), (0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1), (2, 2)):
                value = lines[line, x + shift]
                low, lowest = min(low, max(lowest, value)), min(lowest, value)
                high, highest = max(high, min(highest, value)), max(highest, value)
            out[row, x] = min(max(lines[1, x + 1], low), high)
