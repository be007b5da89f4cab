"""The "regions" preset."""

from ..paths.spanning_tree import euclidean_tree
from ..superpixels.slic import region_size_for
from . import thesis
from .recipe import Recipe

RECIPE = Recipe(
    settings={"legs": "regions", "labelling": "cut", "to_pixels": "refined"},
    region_size=lambda raster: region_size_for(raster.shape, raster.spacing, 1600),
    legs=lambda model: euclidean_tree(model.points),
    count=thesis.RECIPE.count,
)
