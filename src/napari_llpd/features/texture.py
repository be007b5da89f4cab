"""A bank of texture measures at several scales, on a grid of cells four pixels wide.

Each level of a pyramid is twice as coarse as the last, so the whole bank costs little more than
its finest scale. No measure depends on direction, and volumes have the same ones as pictures.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..runtime import fast_kernel, spread
from .grid import FeatureGrid
from .pyramid import halved, resized
from .values import Features

# Level n of the pyramid has a sample every 2**n pixels along the finest axis.
CELL_LEVEL, TOP_LEVEL = 2, 4
MEAN_LEVELS = (2, 3, 4)
# Detail at each of these levels is averaged over the windows of the levels beside it.
WINDOWS = {0: (2, 4), 1: (2, 4), 2: (3, 4), 3: (4,)}
MEASURES = ("edges", "spots", "polarity", "coherence")
N_MEASURES = len(MEASURES) * sum(map(len, WINDOWS.values()))
# Contrast under this share of the features' range counts as none.
FAINTEST = 1e-3
CHUNK_VALUES = 2**19

# The sums that `_sum_detail` makes. A plane needs only the first six.
_WEIGHT, _LAPLACIAN, _SIGNED, _XX, _YY, _XY, _ZZ, _XZ, _YZ = range(9)


class _Level(NamedTuple):
    """If all `weights` are 1, one row stands for them."""

    values: NDArray[f32]
    weights: NDArray[f32]


@dataclass(frozen=True)
class TextureBlock:
    """The bank as a feature block. It needs no fitting, so that it means the same in any image.

    The first `N_MEASURES` rows are the `MEASURES` for each of the `WINDOWS`, over all channels:

    - edges and spots: the logarithm of the root mean square gradient and Laplacian;
    - polarity: from -1 for dark detail on a bright ground to 1 for the reverse;
    - coherence: from 0 where edges run in all directions to about 1 where they run in one.

    Then come the channels' means at each of the `MEAN_LEVELS`. A tile has exactly the whole
    image's features if it has a margin of `reach` and begins at a multiple of `2**TOP_LEVEL`.
    """

    name = "texture"
    reach = 64

    def __call__(self, features: Features) -> FeatureGrid:
        return texture_bank(features)


def texture_bank(features: Features, spare: int = 0) -> FeatureGrid:
    """The grid of `TextureBlock`, followed by `spare` maps for the caller to fill."""
    steps = [level_steps(features.aspect, level) for level in range(TOP_LEVEL + 1)]
    factors = [_ratios(coarse, fine) for fine, coarse in pairwise(steps)]
    levels = _pyramid(features.values, features.valid, factors)
    n_channels, cells = len(features.values), levels[CELL_LEVEL].values.shape[1:]
    bank = np.empty((N_MEASURES + len(MEAN_LEVELS) * n_channels + spare, *cells), f32)
    filled = 0

    def add(maps: NDArray[f32], level: int) -> None:
        nonlocal filled
        zooms = _ratios(steps[level], steps[CELL_LEVEL])
        resized(maps, zooms, cells, out=bank[filled : filled + len(maps)])
        filled += len(maps)

    for level, windows in WINDOWS.items():
        gains = 2**level / np.multiply(steps[level], features.aspect)
        sums = _detail(levels[level], gains, factors[level])
        for window in range(level + 1, TOP_LEVEL + 1):
            if window in windows:
                add(_measures(sums), window)
            if window < TOP_LEVEL:
                sums = halved(sums, factors[window])
    for level in MEAN_LEVELS:
        add(levels[level].values, level)
    return FeatureGrid(bank, steps[CELL_LEVEL])


def level_steps(aspect: tuple[float, ...], level: int) -> tuple[int, ...]:
    """Pixels for each sample of a level, along each axis: as near a cube as powers of 2 come."""
    steps = [2 ** max(round(level - math.log2(size)), 0) for size in aspect]
    # With four axes, each volume is taken by itself.
    return (*[1] * len(steps[:-3]), *steps[-3:])


def _ratios(coarse: tuple[int, ...], fine: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(a // b for a, b in zip(coarse, fine, strict=True))


def _pyramid(
    values: NDArray[f32], valid: NDArray[np.bool_], factors: list[tuple[int, ...]]
) -> list[_Level]:
    """Ever coarser means of the valid pixels. Gaps are filled, so that they show no edge."""
    sums = [values]
    for factor in factors:
        sums.append(halved(sums[-1], factor))
    if valid.all():
        return [_Level(level, np.ones(level.shape[-1], f32)) for level in sums]
    weights = [valid[np.newaxis].astype(f32)]
    for factor in factors:
        weights.append(halved(weights[-1], factor))
    levels: list[_Level] = []
    for level in reversed(range(len(sums))):
        weight = weights[level][0]
        if levels:
            means = resized(levels[-1].values, factors[level], weight.shape).copy()
        else:
            means = np.zeros_like(sums[level])
        np.divide(sums[level], weight, out=means, where=weight > 1e-30)
        levels.append(_Level(means, weight))
    return levels[::-1]


def _detail(level: _Level, gains: NDArray[np.float64], factors: tuple[int, ...]) -> NDArray[f32]:
    """Products of a level's derivatives, summed over the channels, on the next level's grid."""
    shape = level.values.shape[1:]
    halves = tuple(-(-length // factor) for length, factor in zip(shape, factors, strict=True))
    sums = np.empty((_ZZ if len(shape) == 2 else _YZ + 1, *halves), f32)
    depth, height, width = (1, *shape)[-3:]
    values = level.values.reshape(len(level.values), -1, width)
    weights, rows = level.weights.reshape(-1, width), sums.reshape(len(sums), -1, halves[-1])
    gain, factor = np.array((0, *gains)[-3:], f32), np.array((1, *factors)[-3:])

    def sum_rows(start: int, stop: int) -> None:
        _sum_detail(values, weights, depth, height, gain, factor, start, stop, rows)

    spread(sum_rows, rows.shape[1], CHUNK_VALUES * rows.shape[1] // values.size)
    return sums


def _measures(sums: NDArray[f32]) -> NDArray[f32]:
    measures = np.empty((len(MEASURES), *sums.shape[1:]), f32)
    _fill_measures(sums.reshape(len(sums), -1), measures.reshape(len(measures), -1))
    np.log(measures[:2], out=measures[:2])
    return measures


@fast_kernel
def _sum_detail(
    values: NDArray[f32],
    weights: NDArray[f32],
    depth: int,
    height: int,
    gains: NDArray[f32],
    factors: NDArray[np.intp],
    start: int,
    stop: int,
    sums: NDArray[f32],
) -> None:
    """Fill some rows of `sums`, each from the one to four rows of `values` that it covers."""
    n_sums, width = len(sums), values.shape[2]
    new_depth, new_height = -(-depth // factors[0]), -(-height // factors[1])
    gain_z, gain_y, gain_x = gains[0], gains[1], gains[2]
    lines, padded = np.zeros((_YZ + 1, width + 1), f32), np.empty(width + 2, f32)
    bend_z = np.zeros(width, f32)
    for new_row in range(start, stop):
        volume, plane = divmod(new_row // new_height, new_depth)
        first_z, first_y = plane * factors[0], new_row % new_height * factors[1]
        for n in range(n_sums):
            for x in range(width):
                lines[n, x] = 0
        for z in range(first_z, min(first_z + factors[0], depth)):
            for y in range(first_y, min(first_y + factors[1], height)):
                row = (volume * depth + z) * height + y
                weight = weights[row % len(weights)]
                for x in range(width):
                    lines[_WEIGHT, x] += weight[x]
                for index in range(len(values)):
                    # Iterating over `values` would hide from Numba that its rows are contiguous.
                    channel = values[index]
                    here = channel[row]
                    up, down = channel[row - (y > 0)], channel[row + (y < height - 1)]
                    for x in range(width):
                        padded[x + 1] = here[x]
                    padded[0], padded[width + 1] = here[0], here[width - 1]
                    if n_sums > _ZZ:
                        below = channel[row - height * (z > 0)]
                        above = channel[row + height * (z < depth - 1)]
                        for x in range(width):
                            bend_z[x] = ((here[x] - below[x]) + (here[x] - above[x])) * gain_z**2
                        for x in range(width):
                            along_z = (above[x] - below[x]) * gain_z
                            weighed = along_z * weight[x]
                            along_x, along_y = padded[x + 2] - padded[x], down[x] - up[x]
                            lines[_ZZ, x] += weighed * along_z
                            lines[_XZ, x] += weighed * along_x * gain_x
                            lines[_YZ, x] += weighed * along_y * gain_y
                    for x in range(width):
                        left, middle, right = padded[x], padded[x + 1], padded[x + 2]
                        across = (middle - left) + (middle - right)
                        upright = (middle - up[x]) + (middle - down[x])
                        bend = across * gain_x**2 + upright * gain_y**2 + bend_z[x]
                        along_x, along_y = (right - left) * gain_x, (down[x] - up[x]) * gain_y
                        share = weight[x]
                        lines[_LAPLACIAN, x] += share * bend * bend
                        lines[_SIGNED, x] += share * bend * abs(bend)
                        lines[_XX, x] += share * along_x * along_x
                        lines[_YY, x] += share * along_y * along_y
                        lines[_XY, x] += share * along_x * along_y
        for n in range(n_sums):
            if factors[2] == 2:
                for x in range(sums.shape[2]):
                    sums[n, new_row, x] = lines[n, 2 * x] + lines[n, 2 * x + 1]
            else:
                for x in range(width):
                    sums[n, new_row, x] = lines[n, x]


@fast_kernel
def _fill_measures(sums: NDArray[f32], measures: NDArray[f32]) -> None:
    """The `MEASURES` of flat cells, but for the logarithm of the first two."""
    floor, is_volume = f32(FAINTEST**2), len(sums) > _ZZ
    depth = sums[_ZZ:] if is_volume else np.zeros((3, sums.shape[1]), f32)
    for i in range(sums.shape[1]):
        scale = f32(1) / max(sums[_WEIGHT, i], f32(1e-30))
        xx, yy, xy = sums[_XX, i] * scale, sums[_YY, i] * scale, sums[_XY, i] * scale
        zz, xz, yz = depth[0, i] * scale, depth[1, i] * scale, depth[2, i] * scale
        unevenness = (xx - yy) ** 2 + f32(4) * (xy * xy + xz * xz + yz * yz)
        unevenness += (xx + yy - zz - zz) ** 2 * f32(is_volume / 3)
        gradient, laplacian = xx + yy + zz + floor, sums[_LAPLACIAN, i] * scale + floor
        measures[0, i], measures[1, i] = np.sqrt(gradient), np.sqrt(laplacian)
        measures[2, i] = sums[_SIGNED, i] * scale / laplacian
        measures[3, i] = np.sqrt(unevenness) / gradient
