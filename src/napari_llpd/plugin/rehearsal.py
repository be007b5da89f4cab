"""The earlier names of what is in `warm_up`."""

from .warm_up import USUAL_IMAGES
from .warm_up import dry_run as rehearse

__all__ = ["USUAL_IMAGES", "rehearse"]
