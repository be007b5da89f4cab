"""Scores of a segmentation against ground truths, as Berkeley's benchmark defines them."""

from .boundaries import BoundaryCounts, boundary_counts, boundary_f, boundary_map, match_boundaries
from .regions import RegionScores, covering, pri, region_scores, vi

__all__ = [
    "BoundaryCounts",
    "RegionScores",
    "boundary_counts",
    "boundary_f",
    "boundary_map",
    "covering",
    "match_boundaries",
    "pri",
    "region_scores",
    "vi",
]
