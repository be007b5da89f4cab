"""The Classify widget."""

from .widget import ClassifyWidget

__all__ = ["ClassifyWidget"]
