"""Covering, the probabilistic Rand index and the variation of information."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .inputs import Truths, checked_labels, checked_mask, checked_truths

# Up to this many bins, counting into all of them is quicker than sorting.
_SMALL_RANGE = 1 << 15


class RegionScores(NamedTuple):
    """The values of `covering`, `pri` and `vi`."""

    covering: float
    pri: float
    vi: float


def region_scores(
    labels: ArrayLike, truths: Truths, *, mask: ArrayLike | None = None
) -> RegionScores:
    """Compute covering, PRI and VI for the price of one.

    Parameters
    ----------
    labels : array of int or bool
        A segmentation with any number of axes. The values are only names: they may have gaps or
        be negative, and 0 is a label like any other.
    truths : array or list of arrays
        One or several ground truths, each with the shape of `labels`.
    mask : array of bool, optional
        True at the pixels to score. Use ``mask=truth > 0`` where 0 means unlabelled.

    Returns
    -------
    RegionScores
        Each score's mean over the ground truths.

    References
    ----------
    Arbeláez, Maire, Fowlkes and Malik, "Contour detection and hierarchical image segmentation",
    IEEE TPAMI 33(5), 2011.
    """
    labels = checked_labels(labels, "labels")
    valid = checked_mask(mask, labels.shape)
    pixels = labels.ravel() if valid is None else labels[valid]
    scores = [
        _table_scores(*_contingency(pixels, truth.ravel() if valid is None else truth[valid]))
        for truth in checked_truths(truths, labels.shape)
    ]
    return RegionScores(*np.mean(scores, axis=0).tolist())


def covering(labels: ArrayLike, truths: Truths, *, mask: ArrayLike | None = None) -> float:
    """Measure how well the segments cover the true regions, from 0 to 1; higher is better.

    Each ground-truth region scores its best intersection over union with any one segment, and
    is weighted by its area. The arguments are those of `region_scores`.
    """
    return region_scores(labels, truths, mask=mask).covering


def pri(labels: ArrayLike, truths: Truths, *, mask: ArrayLike | None = None) -> float:
    """Compute the probabilistic Rand index, from 0 to 1; higher is better.

    It is the share of pixel pairs that the segmentation and a ground truth both join or both
    separate. The arguments are those of `region_scores`.
    """
    return region_scores(labels, truths, mask=mask).pri


def vi(labels: ArrayLike, truths: Truths, *, mask: ArrayLike | None = None) -> float:
    """Compute the variation of information, in bits; lower is better.

    It is H(labels | truth) + H(truth | labels), which is 0 for equal partitions. The arguments
    are those of `region_scores`.
    """
    return region_scores(labels, truths, mask=mask).vi


def _contingency(
    labels: np.ndarray, truth: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the segment, true region and area of each overlap that is not empty."""
    # Segmentations have far fewer runs of equal labels than pixels, so count runs.
    is_start = np.ones(labels.size + 1, bool)
    np.logical_or(labels[1:] != labels[:-1], truth[1:] != truth[:-1], out=is_start[1:-1])
    edges = np.flatnonzero(is_start)
    segments, regions = _bins(labels[edges[:-1]]), _bins(truth[edges[:-1]])
    cells = _bins(segments * (regions.max() + 1) + regions)
    areas = np.bincount(cells, weights=np.diff(edges))
    some_run = np.empty(areas.size, np.intp)
    some_run[cells] = np.arange(cells.size)
    filled = areas > 0
    return segments[some_run[filled]], regions[some_run[filled]], areas[filled]


def _bins(values: np.ndarray) -> np.ndarray:
    """Rename values as indices that are small enough to count into."""
    if values.min() >= 0 and int(values.max()) <= max(values.size, _SMALL_RANGE):
        return values.astype(np.intp, copy=False)
    return np.unique(values, return_inverse=True)[1]


def _table_scores(segments: np.ndarray, regions: np.ndarray, overlaps: np.ndarray) -> RegionScores:
    n_pixels = overlaps.sum()
    segment_areas = np.bincount(segments, weights=overlaps)[segments]
    region_areas = np.bincount(regions, weights=overlaps)[regions]
    unions = segment_areas + region_areas - overlaps

    covered = np.zeros(regions.max() + 1)
    np.maximum.at(covered, regions, region_areas * (overlaps / unions))
    # A pixel is in dispute with those that share its segment or its region, but not both.
    disputes = (overlaps * (unions - overlaps)).sum()
    bits = (overlaps * np.log2((segment_areas / overlaps) * (region_areas / overlaps))).sum()
    return RegionScores(
        covering=covered.sum() / n_pixels,
        pri=1 - disputes / max(n_pixels * (n_pixels - 1), 1),
        vi=bits / n_pixels,
    )
