"""The Measure widget."""

from .widget import MeasureWidget

__all__ = ["MeasureWidget"]
