"""The automatic number of materials."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...llpd.dendrogram import Dendrogram
from ...llpd.queries import count_at_clear_gap
from ...superpixels.graph import SuperpixelGraph, cluster_means
from . import constants
from .division import Division


def count_materials(tree: Dendrogram, graph: SuperpixelGraph, division: Division) -> int:
    """Stop at the last clear gap between heights, or else where the splits become doubtful."""
    heights = np.r_[tree.heights[::-1], 0, 0][: constants.MOST_AUTOMATIC]
    if not heights[0]:
        return 1
    floor = max(constants.FAINT_HEIGHT, constants.GAP_SHARE * heights[0])
    if division.thresholds:
        # Any spread of shades can be cut again and again. Nothing counts from a cut through a peak.
        lengths, shares = division.legs.lengths, division.thresholds.shares
        floor = lengths[shares < constants.PEAK_SHARE].max(initial=floor)
    count = count_at_clear_gap(heights, floor)
    if count <= 2 and division.thresholds:
        is_high = lengths > max(floor, constants.LEAST_SHARE_OF_SHADES * heights[0])
        lowest = lengths[is_high & (shares > constants.VALLEY_SHARE)].min(initial=np.inf)
        count = tree.count_above(0.9999 * lowest)
    elif count <= 2:
        # Half-way down to the noise, in logarithms, from the second split: the first is often
        # that of water from land, or of a sample from its tray, and says little about the rest.
        count = tree.count_above(np.sqrt(heights[1] * constants.NOISE_HEIGHT))
    count = min(count, constants.MOST_AUTOMATIC)
    while count > 2 and _is_rim(graph, division.points, tree.cut(count, graph.sizes) - 1):
        count -= 1
    return max(count, 2)


def _is_rim(graph: SuperpixelGraph, points: NDArray[f32], clusters: NDArray[np.int32]) -> bool:
    """Whether the last cluster of a cut is only the blurred edge between two others."""
    count = clusters.max() + 1
    ends = clusters[graph.pairs]
    is_newest = ends == count - 1
    touching = is_newest.any(axis=1)
    borders = np.bincount(ends[touching].min(axis=1), graph.borders[touching], count)
    first, second = np.argsort(-borders[:-1])[:2]
    if borders[second] <= constants.RIM_SIDE * (borders.sum() + borders[-1]):
        return False
    means = cluster_means(points, graph.sizes, clusters)
    sides = np.linalg.norm(means[[first, second]] - means[-1], axis=1).sum()
    return bool(sides < constants.RIM_DETOUR * np.linalg.norm(means[first] - means[second]))
