"""The top of the tree, found from above: each class is cut in two where that explains the most.

A cut is a threshold along one direction, and is searched over all its levels. So a small change in
the image moves it little, where it can change which of two merges comes first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...llpd.spanning_tree import Legs
from ...runtime import checkpoint, fast_kernel
from . import constants

N_BINS = 512
N_TURNS = 3


class Cut(NamedTuple):
    """Points with `point @ direction > level` lie above it.

    `gain` is the weighted sum of squares that it explains, `share` the part of all along the
    direction, and `gap` the distance between the means of the two sides.
    """

    direction: NDArray[f32]
    level: float
    gain: float
    share: float
    gap: float


class Thresholds(NamedTuple):
    """Cut i moves the points of leaf `parents[i]` that lie above it to leaf i + 1."""

    parents: NDArray[np.int32]
    directions: NDArray[f32]
    levels: NDArray[f32]


class Division(NamedTuple):
    """The thresholds, each superpixel's leaf, and a leg for each cut.

    `ceilings` are the heights at which each leaf was last cut, and `points` those of the
    superpixels, moved into the range of their leaf's samples. `shares` are those of the cuts.
    """

    thresholds: Thresholds
    leaves: NDArray[np.int32]
    legs: Legs
    ceilings: NDArray[np.float64]
    points: NDArray[f32]
    shares: NDArray[np.float64]


def divide(
    points: NDArray[f32],
    samples: NDArray[f32],
    weights: NDArray[np.float64],
    noise: float,
    most_leaves: int,
) -> Division:
    """Cut weighted samples, and the superpixels at `points` with them. Rows are points.

    A leg is the root of its cut's gain. Classes closer than `noise` are left to merging.
    """
    leaves, ceilings = np.zeros(len(points), np.int32), [np.inf]
    parts = [(samples, weights / weights.sum())]
    offers = [best_cut(*parts[0], constants.RARITY) if most_leaves > 1 else None]
    parents, cuts, ends, heights = [], [], [], []
    while len(parts) < most_leaves and any(offers):
        checkpoint()
        parent = int(np.argmax([offer.gain if offer else -1 for offer in offers]))
        cut, offers[parent], members = offers[parent], None, np.flatnonzero(leaves == parent)
        assert cut is not None
        is_minor = heights and cut.gain < constants.LEAST_GAIN * heights[0] ** 2
        if len(members) < 2 or cut.gap < noise or (is_minor and cut.share < constants.CLEAN_CUT):
            continue
        margins = _along(points[members], cut.direction) - cut.level
        is_above = margins > 0
        # Lines and specks may fill no superpixel, and then the one with most of them stands in.
        if is_above.all() or not is_above.any():
            is_above[np.abs(margins).argmin()] ^= True
        below, above = members[~is_above], members[is_above]
        leaves[above] = len(parts)
        ends.append((below[margins[~is_above].argmax()], above[margins[is_above].argmin()]))
        heights.append(min(cut.gain**0.5, 0.999 * ceilings[parent]))
        ceilings[parent] = heights[-1]
        ceilings.append(heights[-1])
        parents.append(parent)
        cuts.append(cut)

        rows, masses = parts[parent]
        sides = _along(rows, cut.direction) > cut.level
        parts[parent], new = ((rows.compress(s, 0), masses.compress(s)) for s in (~sides, sides))
        parts.append(new)
        if len(parts) < most_leaves:
            offers[parent] = best_cut(*parts[parent])
            offers.append(best_cut(*new))

    if cuts:
        # A superpixel that mixes two pure classes is no third one.
        lows, highs = (
            np.array([end(rows, axis=0) for rows, _ in parts]) for end in (np.min, np.max)
        )
        points = np.clip(points, lows[leaves], highs[leaves])
    thresholds = Thresholds(
        np.array(parents, np.int32),
        np.array([cut.direction for cut in cuts], f32).reshape(-1, points.shape[1]),
        np.array([cut.level for cut in cuts], f32),
    )
    legs = Legs(np.array(ends, np.int32).reshape(-1, 2), np.array(heights))
    return Division(
        thresholds, leaves, legs, np.array(ceilings), points, np.array([cut.share for cut in cuts])
    )


def best_cut(points: NDArray[f32], weights: NDArray[np.float64], rarity: float = 0) -> Cut | None:
    """From the principal axis, turn towards the line through the two sides' means."""
    if points.shape[1] == 1:
        return _cut_along(points, weights, np.ones(1, f32), rarity)
    centred = points - (weights @ points / weights.sum()).astype(f32)
    weighted = centred.T * weights.astype(f32)
    direction = np.linalg.eigh(weighted @ centred)[1][:, -1]
    cut = _cut_along(points, weights, direction, rarity)
    for _ in range(N_TURNS - 1):
        if cut is None:
            break
        direction = weighted @ (points @ cut.direction > cut.level).astype(f32)
        cut = (
            _cut_along(points, weights, direction / (np.linalg.norm(direction) or 1), rarity) or cut
        )
    return cut


def _along(points: NDArray[f32], direction: NDArray[f32]) -> NDArray[f32]:
    return points[:, 0] * direction[0] if len(direction) == 1 else points @ direction


def _cut_along(
    points: NDArray[f32], weights: NDArray[Any], direction: NDArray[f32], rarity: float
) -> Cut | None:
    """Otsu's threshold, with part of the entropy term of Kurita, Otsu and Abdelmalek (1992)."""
    places = _along(points, direction)
    low, high = float(places.min()), float(places.max())
    if high - low <= 1e-5 * max(abs(low), abs(high), 1e-30):
        return None
    moments = np.zeros((N_BINS, 3))
    _add_moments(places, weights, low, high - low, moments)
    filled = np.flatnonzero(moments[:, 0])
    running = moments[filled].cumsum(axis=0)
    total, mean, square = running[-1, 0], *running[-1, 1:] / running[-1, 0]
    below = np.clip(running[:-1, 0] / total, 1e-12, 1 - 1e-12)
    gaps = (mean - running[:-1, 1] / running[:-1, 0]) / (1 - below)
    gains = gaps**2 * below * (1 - below)
    shares = np.minimum(gains / (square - mean**2), 1 - 1e-9)
    entropies = -below * np.log(below) - (1 - below) * np.log(1 - below)
    best = np.argmin(np.log(1 - shares) / 2 + rarity * entropies)
    # In an empty valley, the level goes as near half-way between the means as it can.
    halfway = mean + gaps[best] * (0.5 - (1 - below[best]))
    level = np.clip(halfway, (filled[best] + 1) / N_BINS, filled[best + 1] / N_BINS)
    width = high - low
    gain = gains[best] * total * width**2
    return Cut(direction, low + level * width, gain, shares[best], gaps[best] * width)


@fast_kernel
def _add_moments(
    places: NDArray[f32],
    weights: NDArray[np.float64],
    low: float,
    width: float,
    moments: NDArray[np.float64],
) -> None:
    for i in range(len(places)):
        place = (places[i] - low) / width
        row = np.uintp(min(int(place * N_BINS), N_BINS - 1))
        moments[row, 0] += weights[i]
        moments[row, 1] += weights[i] * place
        moments[row, 2] += weights[i] * place * place
