"""Many frames, labelled with the classes that are found in a few."""

from .result import SegmentedSeries, segment_series

__all__ = ["SegmentedSeries", "segment_series"]
