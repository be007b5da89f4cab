"""Undoing a change of brightness between the taught image and another.

Stretching each image to its own range would turn the noise of an empty frame into objects. So
several changes are tried, none among them, and the one is kept under which the image's patches
most resemble some of the taught image's. It need not show everything that that one did.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.scaling import robust_range
from ..features.values import FeatureMap
from . import constants
from .strokes import evenly

PATCH, N_PATCHES = 8, 1024
# So many patches are compared, and so many of the highest contrast, lest rare objects be missed.
N_USUAL, N_STRONGEST = 192, 64
FAINTEST = 1e-3


class Exposure(NamedTuple):
    """How bright an image is, in its unscaled components.

    `levels` has a column for each, and rows for the low end of its range, the 1st, 50th and 99th
    percentiles, and the high end. `patches` is (patches, 3, components): the mean, the variance,
    and half the mean squared step between neighbours.
    """

    levels: NDArray[np.float64]
    patches: NDArray[np.float64]

    @property
    def noise(self) -> float:
        return float(np.sqrt(np.median(self.patches[:, 2].sum(axis=1))))


class _Change(NamedTuple):
    """Components become `(components - level) * gains + taught_level`.

    `n_fitted` counts the things that it adjusts: the gain, the level, the channels' balance.
    """

    level: Any
    gains: Any
    taught_level: Any
    n_fitted: int


def measure_exposure(
    values: NDArray[f32], valid: NDArray[np.bool_], extent: Any = None
) -> Exposure:
    """Summarise (components, *spatial) values, of which at least one pixel is valid.

    `extent` is their `robust_range`, if that is known.
    """
    height, width = valid.shape[-2:]
    tall, wide = min(PATCH, height), min(PATCH, width)
    counts = (valid.size // (height * width), height // tall, width // wide)
    planes, rows, columns = np.unravel_index(evenly(int(np.prod(counts)), N_PATCHES), counts)
    corners = (planes * height + rows * tall) * width + columns * wide
    index = corners[:, np.newaxis] + (np.arange(tall)[:, np.newaxis] * width + range(wide)).ravel()
    flat, is_valid = values.reshape(len(values), -1), valid.ravel()[index]
    pixels = index[is_valid] if is_valid.any() else np.flatnonzero(valid)
    percentiles = np.percentile(flat[:, pixels[evenly(len(pixels), 4096)]], [1, 50, 99], axis=1)
    low, high = extent or robust_range(values, valid)

    patches = flat.take(index[is_valid.all(axis=1)], axis=1).astype(float)
    variances = patches.var(axis=2)
    strongest = np.argsort(variances.sum(axis=0), kind="stable")[-N_STRONGEST:]
    kept = np.union1d(evenly(patches.shape[1], N_USUAL), strongest)
    patches = patches[:, kept]
    steps = np.square(np.diff(patches, axis=2)).sum(axis=2) / (2 * tall * wide)
    described = np.stack([patches.mean(axis=2), variances[:, kept], steps]).transpose(2, 0, 1)
    return Exposure(np.vstack([low, percentiles, high]).astype(float), described)


def matched_map(feature_map: FeatureMap, taught: Exposure, exposure: Exposure) -> FeatureMap:
    """The taught image's `feature_map`, changed to suit an image of this `exposure`."""
    if not len(taught.patches) or not len(exposure.patches):
        return feature_map
    as_it_is = _Change(0, np.ones(taught.levels.shape[1]), 0, 0)
    spans = [np.max(each.levels[-1] - each.levels[0]) for each in (taught, exposure)]
    filling = spans[0] / (spans[1] or np.inf)
    known = _described(taught, as_it_is, feature_map.gain)

    def misfit(change: _Change) -> float:
        found = _described(exposure, change, feature_map.gain)
        squares = np.square(known).sum(axis=1) - 2 * found @ known.T
        nearest = squares.min(axis=1) + np.square(found).sum(axis=1)
        # Flattening an image makes anything resemble the plainest of the taught patches.
        flattening = np.clip(filling / change.gains.max(), 1, constants.FLATTENING_DOUBT)
        doubt = constants.BRIGHTNESS_DOUBT * change.n_fitted
        return float(np.log1p(np.maximum(nearest, 0)).mean() * flattening + doubt)

    change = min([as_it_is, *_changes(taught, exposure, feature_map)], key=misfit)
    if change is as_it_is:
        return feature_map
    low = change.level + (feature_map.low - change.taught_level) / change.gains
    gain, band_map = change.gains.max(), feature_map.band_map
    if np.ptp(shares := change.gains / gain):
        gains = shares if band_map.gains is None else shares * band_map.gains
        band_map, low = replace(band_map, gains=gains.astype(f32)), low * shares
    gain = float(gain * feature_map.gain)
    return replace(feature_map, band_map=band_map, low=low.astype(f32), gain=gain)


def _changes(taught: Exposure, exposure: Exposure, feature_map: FeatureMap) -> Iterator[_Change]:
    levels, known, ones = exposure.levels, taught.levels, np.ones(taught.levels.shape[1])
    bands = feature_map.band_map
    for low, high in ((0, 4), (1, 3)):
        spans, known_spans = levels[high] - levels[low], known[high] - known[low]
        if spans.max() > 0 and known_spans.max() > 0:
            yield _Change(levels[low], known_spans.max() / spans.max() * ones, known[low], 2)
        is_own_channel = len(spans) > 1 and bands.projection is None and not bands.by_angle
        if is_own_channel and spans.min() > 0 and known_spans.min() > 0:
            yield _Change(levels[low], known_spans / spans, known[low], 3)
    # Where a class is missing the range misleads, but the noise still shows the gain.
    if taught.noise > 0 and exposure.noise > 0:
        gains = taught.noise / exposure.noise * ones
        yield _Change(levels[2], gains, known[2], 2)
        yield _Change(0, gains, 0, 1)
    # So does the background, where it is most of both images.
    if (agreement := levels[2] @ known[2]) > 0:
        yield _Change(0, agreement / (levels[2] @ levels[2]) * ones, 0, 1)


def _described(exposure: Exposure, change: _Change, gain: float) -> NDArray[np.float64]:
    """The patches after a change, in units of what tells two of them apart."""
    means = (exposure.patches[:, 0] - change.level) * change.gains + change.taught_level
    squares = exposure.patches[:, 1:] @ np.square(change.gains * gain) + FAINTEST**2
    contrasts = np.log(squares) / (2 * constants.CONTRAST_TOLERANCE)
    return np.hstack([means * (gain / constants.MEAN_TOLERANCE), contrasts])
