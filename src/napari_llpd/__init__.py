"""Segmentation by longest-leg path distance and dominant sets, with no labels from the user."""

import lazy_loader

# The names are declared in __init__.pyi and load on first use, which keeps the import quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
