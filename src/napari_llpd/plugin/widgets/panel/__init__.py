"""What the widgets are built on."""

from .base import Panel, counted
from .frames import call
from .image import ImagePanel

__all__ = ["ImagePanel", "Panel", "call", "counted"]
