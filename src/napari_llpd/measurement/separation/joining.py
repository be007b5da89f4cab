"""Joining basins into objects, weakest border first."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runtime import checkpoint, kernel
from .basins import Basins, Borders, Regions, gathered
from .constants import CLEAR_BORDER, CREASE_WORTH, FAINTEST_BORDER, LEAST_SPREAD, OVAL, WIDEST_SPECK

CUES = (
    "neck",
    "valley",
    "crease",
    "step",
    "misfit",
    "oval",
    "smaller",
    "together",
    "unusual",
    "constant",
)

# The logarithm of an ellipsoid's size over the root of its covariance's determinant, in which
# a flat image's one plane counts as a variance of 1/12.
ELLIPSOID = {2: math.log(4 * math.pi * 12**0.5), 3: math.log(4 / 3 * math.pi * 5**1.5)}

# From the regions, their borders and each basin's region, to each border's strength.
Judge = Callable[[Regions, Borders, NDArray[np.int32]], NDArray[np.float64]]


class Sizes(NamedTuple):
    """The objects' `typical` number of pixels, and the standard deviation of its logarithm."""

    typical: float
    spread: float


def join(basins: Basins, judge: Judge) -> NDArray[np.int32]:
    """Each basin's object, named by its first basin. Borders of negative strength go."""
    regions, borders = Regions._make(map(np.copy, basins.regions)), basins.borders
    owners = np.arange(len(regions.peaks), dtype=np.int32)
    while len(borders.pairs):
        checkpoint()
        strengths = judge(regions, borders, owners)
        heirs = np.arange(len(owners), dtype=np.int32)
        weakest = np.full(len(owners), -1, np.int32)
        if not _join_weakest(borders.pairs, strengths, weakest, heirs, *regions):
            break
        owners, borders = heirs.take(owners), gathered(borders, heirs)
    return owners


@kernel
def _join_weakest(
    pairs: NDArray[np.int32],
    strengths: NDArray[np.float64],
    weakest: NDArray[np.int32],
    heirs: NDArray[np.int32],
    sums: NDArray[np.float64],
    light: NDArray[np.float64],
    peaks: NDArray[np.float64],
) -> int:
    """Join the pairs whose border is the weakest of both, so that no region joins twice."""
    for border in range(len(pairs)):
        for region in (pairs[border, 0], pairs[border, 1]):
            if strengths[border] < (0 if weakest[region] < 0 else strengths[weakest[region]]):
                weakest[region] = border
    n_joined = 0
    for border in range(len(pairs)):
        kept, gone = pairs[border, 0], pairs[border, 1]
        if weakest[kept] == weakest[gone] == border:
            for column in range(sums.shape[1]):
                sums[kept, column] += sums[gone, column]
            for column in range(light.shape[1]):
                light[kept, column] += light[gone, column]
            peaks[kept], heirs[gone] = max(peaks[kept], peaks[gone]), kept
            n_joined += 1
    return n_joined


def typical_size(sizes: NDArray[Any]) -> float:
    """A median that neither many specks nor a few clumps decide."""
    weights = np.sqrt(sizes) * sizes / (sizes + WIDEST_SPECK**2)
    return float(np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf"))


def object_sizes(basins: Basins) -> Sizes:
    """The sizes of the pieces between clear necks and valleys."""

    def judge(regions: Regions, borders: Borders, _: object) -> NDArray[np.float64]:
        neck, valley, _ = _light_cues(regions, borders)
        return neck + valley - CLEAR_BORDER

    sizes = np.bincount(join(basins, judge), basins.regions.sizes)
    sizes = sizes[sizes > typical_size(sizes) / 4]
    median = np.median(sizes)
    spread = 1.48 * np.median(np.abs(np.log(sizes / median)))
    return Sizes(float(median), float(spread + LEAST_SPREAD))


def cues(regions: Regions, borders: Borders, usual: Sizes, n_axes: int) -> NDArray[np.float64]:
    """A row of `CUES` for each border. None has a unit.

    neck, valley
        How much narrower, and how much darker, the border is than both of its sides.
    crease
        How much darker the border is than the few pixels around it.
    step
        How much darker one side is than the other, unless one is a spot within the other.
    misfit
        How much worse one ellipse fits both sides than two do.
    oval
        1 if both sides together are an ellipse, and 0 if they are far from one.
    smaller, together
        The logarithms of the smaller side's size, and of both sides', over the typical one.
    unusual
        How much less likely the size of both sides is than that of either.
    """
    shapes = np.empty((2, 3, len(borders.pairs)))
    _shapes(borders.pairs, regions.sums, shapes[0], shapes[1])
    sizes, (logs, volumes) = shapes[0], np.log(shapes)
    misfits = volumes / 2 - logs + ELLIPSOID[n_axes]
    misfit = misfits[2] - (misfits[0] * sizes[0] + misfits[1] * sizes[1]) / sizes[2]
    neck, valley, step = _light_cues(regions, borders)
    outlines = regions.light[:, 2].take(borders.pairs.T) / np.exp(logs[:2] * (1 - 1 / n_axes))
    logs -= math.log(usual.typical)
    # Cauchy's long tails leave whole an object that is many times the typical size.
    surprises = np.log1p((logs / usual.spread) ** 2)
    logs *= 2 / n_axes
    return np.array(
        [
            neck,
            valley,
            np.clip(1 - borders.light[:, 2] / borders.light[:, 0], -0.1, 0.1),
            step * np.minimum(np.minimum(outlines[0], outlines[1]), 1),
            np.clip(misfit, -0.15, 0.15),
            np.exp(-np.maximum(misfits[2], 0) / (OVAL * (n_axes - 1))),
            np.minimum(np.minimum(logs[0], logs[1]), 0),
            np.clip(logs[2], -1.5, 0.5),
            np.clip(surprises[2] - np.maximum(surprises[0], surprises[1]), -1, 3),
            np.ones(len(misfit)),
        ]
    ).T


def weighed(found: NDArray[np.float64], weights: Any) -> NDArray[np.float64]:
    """Each border's strength. Where there is no neck, valley or crease, nothing else can cut."""
    strengths = found @ weights
    neck, valley, crease = found.T[:3]
    shortfalls = neck + valley + CREASE_WORTH * np.maximum(crease, 0) - FAINTEST_BORDER
    return np.where(shortfalls < 0, np.minimum(strengths, shortfalls), strengths)


def _light_cues(regions: Regions, borders: Borders) -> NDArray[np.float64]:
    found = np.empty((3, len(borders.pairs)))
    _necks_and_valleys(*borders, regions.light, regions.peaks, found)
    return found


@kernel
def _necks_and_valleys(
    pairs: NDArray[np.int32],
    border_light: NDArray[np.float32],
    border_peaks: NDArray[np.float32],
    light: NDArray[np.float64],
    peaks: NDArray[np.float64],
    found: NDArray[np.float64],
) -> None:
    for border in range(len(pairs)):
        a, b = pairs[border, 0], pairs[border, 1]
        first, second = light[a, 1] / light[a, 0], light[b, 1] / light[b, 0]
        darker, between = min(first, second), border_light[border, 1] / border_light[border, 0]
        found[0, border] = 1 - border_peaks[border] / min(peaks[a], peaks[b])
        found[1, border] = max(1 - between / darker, 0.0)
        found[2, border] = 1 - darker / max(first, second)


@kernel
def _shapes(
    pairs: NDArray[np.int32],
    sums: NDArray[np.float64],
    sizes: NDArray[np.float64],
    determinants: NDArray[np.float64],
) -> None:
    """The size and the determinant of the covariance: of either side of a border, and of both.

    The determinant's root is in proportion to the size of the ellipsoid with the same moments.
    """
    mean = np.empty(sums.shape[1])
    for border in range(len(pairs)):
        a, b = pairs[border, 0], pairs[border, 1]
        for side, (first, second) in enumerate(((a, a), (b, b), (a, b))):
            total = sums[first, 0] + sums[second, 0]
            for column in range(len(mean)):
                mean[column] = (sums[first, column] + sums[second, column]) * (1 / total)
            z, y, x = mean[1], mean[2], mean[3]
            # Each pixel adds the variance of its own square.
            zz, yy, xx = (
                mean[4] - z * z + 1 / 12,
                mean[5] - y * y + 1 / 12,
                mean[6] - x * x + 1 / 12,
            )
            zy, zx, yx = mean[7] - z * y, mean[8] - z * x, mean[9] - y * x
            determinant = zz * (yy * xx - yx * yx) - zy * zy * xx - zx * zx * yy + 2 * zy * zx * yx
            sizes[side, border] = total if side == 2 else total / 2
            determinants[side, border] = determinant
