"""The thesis's legs, and its eight methods with the parameters of its section V.3."""

from typing import TYPE_CHECKING

import numpy as np

from ...embedding.eigenpairs import eigengap
from ...images.raster import Raster
from ...llpd.spanning_tree import Legs, euclidean_tree
from ..method import Recipe

if TYPE_CHECKING:
    from ..model import Model

REGION_SIZE = 10


def _legs(model: "Model") -> Legs:
    return euclidean_tree(model.points.astype(np.float32))


def _region_size(raster: Raster, share: float) -> int:
    return REGION_SIZE


def _count(model: "Model") -> int:
    return eigengap(model.eigenvalues(1))


RECIPE = Recipe(
    settings={"legs": "euclidean", "colour_space": "rgb", "region_size": REGION_SIZE},
    region_size=_region_size,
    legs=_legs,
    count=_count,
)

_VARIANTS = {
    "I": {"to_pixels": "interpolation"},
    "E": {"to_pixels": "extension"},
    "E-sa": {"to_pixels": "extension", "smoothing": "after"},
    "E-sb": {"to_pixels": "extension", "smoothing": "before"},
}
PRESETS = {
    prefix + suffix: {**RECIPE.settings, "distance": distance, **variant}
    for prefix, distance in (("LLPD", "llpd"), ("L2", "euclidean"))
    for suffix, variant in _VARIANTS.items()
}
