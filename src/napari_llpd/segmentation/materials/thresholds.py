"""The top of the tree, found from above: each class is cut in two where that explains the most.

A cut is a threshold along one direction, and is searched over all its levels. So a small change in
the image moves it little, where it can change which of two merges comes first.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...llpd.spanning_tree import Legs
from ...runtime import checkpoint, fast_kernel
from . import constants
from .division import Division, Thresholds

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


def divide(
    points: NDArray[f32],
    samples: NDArray[f32],
    weights: NDArray[np.float64],
    noise: float,
) -> Division:
    """Cut weighted samples, and the superpixels at `points` with them. Rows are points.

    A leg is the root of its cut's gain. What explains no more than a cut through the `noise`
    would is left to merging.
    """
    leaves, ceilings = np.zeros(len(points), np.int32), [np.inf]
    parts = [(samples, weights / weights.sum())]
    offers = [best_cut(*parts[0], constants.RARITY)]
    parents, cuts, ends = [], [], []
    heights: list[float] = []
    while len(parts) < constants.MOST_LEAVES and any(offers):
        checkpoint()
        parent = int(np.argmax([offer.gain if offer else -1 for offer in offers]))
        cut, offers[parent], members = offers[parent], None, np.flatnonzero(leaves == parent)
        assert cut is not None
        is_minor = heights and cut.gain < constants.LEAST_GAIN * heights[0] ** 2
        is_noise = cut.gain < constants.NOISE_GAIN * noise**2 * parts[parent][1].sum()
        if len(members) < 2 or is_noise or (is_minor and cut.share < constants.CLEAN_CUT):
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
        if len(parts) < constants.MOST_LEAVES:
            offers[parent] = best_cut(*parts[parent])
            offers.append(best_cut(*new))

    legs = Legs(np.array(ends, np.int32).reshape(-1, 2), np.array(heights))
    if not cuts:
        return Division(leaves, legs, np.array(ceilings), points)
    # A superpixel that mixes two pure classes is no third one.
    lows, highs = (np.array([end(rows, axis=0) for rows, _ in parts]) for end in (np.min, np.max))
    points = np.clip(points, lows[leaves], highs[leaves])
    directions, levels, _, shares, _ = map(np.array, zip(*cuts, strict=True))
    thresholds = Thresholds(np.array(parents, np.int32), directions, levels.astype(f32), shares)
    return Division(leaves, legs, np.array(ceilings), points, thresholds)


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
    points: NDArray[f32], weights: NDArray[np.float64], direction: NDArray[f32], rarity: float
) -> Cut | None:
    places = _along(points, direction)
    low, high = float(places.min()), float(places.max())
    if high - low <= 1e-5 * max(abs(low), abs(high), 1e-30):
        return None
    return Cut(direction, *_sweep(places, weights, low, high - low, float(rarity)))


@fast_kernel
def _sweep(
    places: NDArray[f32], weights: NDArray[np.float64], low: float, width: float, rarity: float
) -> tuple[float, float, float, float]:
    """Otsu's threshold, with part of the entropy term of Kurita, Otsu and Abdelmalek (1992).

    Returns the level, gain, share and gap.
    """
    masses, moments = np.zeros(N_BINS), np.zeros(N_BINS)
    total = mean = square = 0.0
    for i in range(len(places)):
        place, weight = (places[i] - low) / width, weights[i]
        slot = np.uintp(min(int(place * N_BINS), N_BINS - 1))
        masses[slot] += weight
        moments[slot] += weight * place
        total, mean, square = total + weight, mean + weight * place, square + weight * place**2
    mean /= total
    variance = square / total - mean**2

    least, found = np.inf, (0.0, 0.0, 0.0, 0.0)
    mass, moment, last = masses[0], moments[0], 0
    for row in range(1, N_BINS):
        if masses[row] == 0:
            continue
        below = min(mass / total, 1 - 1e-12)
        gap = (mean - moment / mass) / (1 - below)
        gain = gap**2 * below * (1 - below)
        share = min(gain / variance, 1 - 1e-9)
        cost = 1 - share
        if rarity:
            cost *= (below**below * (1 - below) ** (1 - below)) ** (-2 * rarity)
        if cost < least:
            # In an empty valley, the level goes as near half-way between the means as it can.
            level = min(max(mean + gap * (below - 0.5), (last + 1) / N_BINS), row / N_BINS)
            least, found = cost, (low + level * width, gain * total * width**2, share, gap * width)
        mass, moment, last = mass + masses[row], moment + moments[row], row
    return found
