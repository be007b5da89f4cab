"""Joining basins into objects, weakest border first."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runtime import checkpoint
from .basins import Basins, Borders, Regions, gathered
from .constants import CLEAR_BORDER

CUES = ("neck", "valley", "step", "misfit", "smaller", "together", "constant")

# From the regions, their borders and each basin's region, to each border's strength.
Judge = Callable[[Regions, Borders, NDArray[np.intp]], NDArray[np.float64]]


def join(basins: Basins, judge: Judge) -> NDArray[np.intp]:
    """Each basin's object, named by one of its basins. Borders of negative strength go."""
    regions, borders = Regions._make(map(np.copy, basins.regions)), basins.borders
    owners = np.arange(len(regions.peaks))
    while len(borders.pairs):
        checkpoint()
        strengths = judge(regions, borders, owners)
        # A round joins the pairs whose border is the weakest of both, so no region joins twice.
        ranks = np.argsort(np.argsort(strengths, kind="stable"))
        weakest = np.full(len(owners), len(ranks))
        np.minimum.at(weakest, borders.pairs.ravel(), ranks.repeat(2))
        is_joined = (weakest[borders.pairs.T] == ranks).all(axis=0) & (strengths < 0)
        if not is_joined.any():
            break
        kept, gone = borders.pairs[is_joined].T
        regions.sums[kept] += regions.sums[gone]
        regions.light[kept] += regions.light[gone]
        regions.peaks[kept] = np.maximum(regions.peaks[kept], regions.peaks[gone])
        heirs = np.arange(len(owners))
        heirs[gone] = kept
        owners, borders = heirs[owners], gathered(borders, heirs)
    return owners


def typical_size(sizes: NDArray[Any]) -> float:
    """A median that neither many specks nor a few clumps decide."""
    return float(np.quantile(sizes, 0.5, weights=np.sqrt(sizes), method="inverted_cdf"))


def object_size(basins: Basins) -> float:
    """The typical number of pixels between clear necks and valleys."""

    def judge(regions: Regions, borders: Borders, _: object) -> NDArray[np.float64]:
        neck, valley, _ = _depth_cues(regions, borders)
        return neck + np.maximum(valley, 0) - CLEAR_BORDER

    sizes = np.bincount(join(basins, judge), basins.regions.sizes)
    return typical_size(sizes[sizes > 0])


def cues(regions: Regions, borders: Borders, size: float, n_axes: int) -> NDArray[np.float64]:
    """A row of `CUES` for each border, for objects of about `size` pixels. None has a unit.

    neck, valley
        How much narrower, and how much darker, the border is than both of its sides.
    step
        How much darker one side is than the other.
    misfit
        How much worse one ellipse fits both sides than two do.
    smaller, together
        The logarithms of the smaller side's size, and of both sides', over `size`.
    """
    sides = regions.sums[borders.pairs.T]
    sizes, both = sides[..., -1, -1], sides.sum(axis=0)
    apart = np.average(_misfit(sides, n_axes), axis=0, weights=sizes)
    misfit = np.clip(_misfit(both, n_axes) - apart, -0.15, 0.15)
    smaller, together = 2 / n_axes * np.log([sizes.min(axis=0) / size, sizes.sum(axis=0) / size])
    # Size can say that a piece is no object, but hardly that an object is two.
    limited = np.minimum(smaller, 0), np.clip(together, -1.5, 0.5)
    return np.stack([*_depth_cues(regions, borders), misfit, *limited, np.ones(len(both))], axis=1)


def _depth_cues(regions: Regions, borders: Borders) -> tuple[NDArray[np.float64], ...]:
    weights, totals = regions.light[borders.pairs.T].T
    darker, brighter = np.sort(totals / weights).T
    neck = 1 - borders.peaks / regions.peaks[borders.pairs.T].min(axis=0)
    valley = 1 - borders.light[:, 1] / borders.light[:, 0] / darker
    return neck, np.maximum(valley, -0.5), 1 - darker / brighter


def _misfit(sums: NDArray[np.float64], n_axes: int) -> NDArray[np.float64]:
    """The logarithm of the size of the ellipsoid with a region's moments, over the region's."""
    sizes = sums[..., -1, -1]
    moments = sums[..., -1 - n_axes :, -1 - n_axes :] / sizes[..., np.newaxis, np.newaxis]
    # Its determinant is the covariance's, to which each pixel adds its own.
    spread = np.linalg.det(moments + np.diag([1 / 12] * n_axes + [0]))
    return np.log(ball_size(2 * math.sqrt(n_axes + 2), n_axes) * np.sqrt(spread) / sizes)


def ball_size(diameter: float, n_axes: int) -> float:
    """The area of a disc, or the volume of a sphere."""
    return math.pi * diameter**n_axes / (2 * n_axes)
