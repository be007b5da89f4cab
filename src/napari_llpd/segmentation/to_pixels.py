"""From superpixels to pixels, in each of the ways that the `to_pixels` setting names."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..embedding.extension import EuclideanExtension, LLPDExtension
from ..embedding.interpolation import Interpolation
from ..embedding.pixels import Pixels, Upsampler, labels_at_pixels, values_at_pixels
from ..features.smoothing import smooth
from ..images.raster import check_loadable
from ..llpd.spanning_tree import euclidean_legs
from ..runtime import checkpoint
from ..superpixels.graph import neighbour_lists
from ..tiling.blocks import Block, Labeller, Lookup
from ..tiling.division import DividedImage
from .method import Method
from .model import Model
from .thesis.method import Placement

Matrix = NDArray[np.float64]
Segments = NDArray[np.int32]

# Narrows the extension's kernel until a pixel takes the label that is nearest by LLPD.
NEAREST_ONLY = 100
SPARE_VALUES = 2**26


class ToPixels:
    """Joins a model to its image; re-cuts share one. This kind keeps superpixels whole."""

    #: Whether pixels can lie far from every superpixel in the embedding, which is slow to make.
    extrapolates = False
    batch = 1

    def __init__(self, image: DividedImage, method: Method) -> None:
        self.image, self.model = image, Model(method, self.batch)

    @cached_property
    def copied_superpixels(self) -> Any:
        """For the caller, who may edit them."""
        return self.image.raster.unsqueezed(self.image.superpixels.copy())

    def labeller(self, segments: Segments) -> Labeller:
        """For labels that were given to whole superpixels, from 1 without gaps."""
        return Lookup(segments)

    def cluster_labeller(self, count: int, centres: NDArray[Any], segments: Segments) -> Labeller:
        """For `segments` that are the clusters around `centres` in the embedding for `count`."""
        return self.labeller(segments)

    def values(self, values: Matrix, sharpness: float = 1) -> Callable[[Block], NDArray[Any]]:
        """The function that carries (superpixels, n) values to a block, as (n, *spatial)."""
        return Lookup(values.T.astype(np.float32))

    def coordinates(self, n_segments: int) -> Matrix:
        """The values that become the pixels' embedding."""
        return self.model.coordinates(n_segments)

    def embedding(self, n_segments: int) -> Any:
        """The pixels' embedding, as (coordinates, *spatial)."""
        if self.model.settings.tile_size is None:
            n_values = n_segments * self.image.raster.n_pixels
            check_loadable(n_values, f"An embedding for {n_segments} segments")
        values = self.coordinates(n_segments)
        checkpoint("Returning to pixels")
        return self.image.map_blocks(self.values(values), np.float32, values.shape[1])

    def smoothed(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, *spatial) values of a whole image, smoothed within the image's own edges."""
        features = self.model.feature_map(self.image.raster)
        return smooth(
            values, features.valid, *self.model.settings.smoother(features), features.values
        )


class Refined(ToPixels):
    """The method's own last step."""

    def labeller(self, segments: Segments) -> Labeller:
        return self.model.method.labeller(segments)


class Interpolated(ToPixels):
    """Linear interpolation between the superpixels' centres."""

    def labeller(self, segments: Segments) -> Labeller:
        corners = np.eye(segments.max(), dtype=np.float32)
        return self._nearest(self._upsampler(indicators(segments), NEAREST_ONLY), corners, segments)

    def cluster_labeller(self, count: int, centres: NDArray[Any], segments: Segments) -> Labeller:
        return self._nearest(self._upsampler(self.coordinates(count), 1), centres, segments)

    def values(self, values: Matrix, sharpness: float = 1) -> Callable[[Block], NDArray[Any]]:
        if not values.size:
            return super().values(values)
        return partial(values_at_pixels, self._upsampler(values, sharpness), values.shape[1])

    @cached_property
    def _neighbours(self) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        return neighbour_lists(self.model.graph.pairs, len(self.model.graph.sizes))

    def _upsampler(self, values: Matrix, sharpness: float) -> Upsampler:
        table, aspect = np.ascontiguousarray(values, np.float32), np.array(self.image.raster.aspect)
        return Interpolation(table, self.model.graph.centres, aspect, *self._neighbours)

    def _nearest(self, upsample: Upsampler, centres: NDArray[Any], segments: Segments) -> Labeller:
        if len(centres) == 1:
            return Lookup(segments)
        # Interpolation cannot leave a cluster that holds a superpixel and all its neighbours.
        pairs, doubtful = self.model.graph.pairs, np.full(len(segments), self.extrapolates)
        doubtful[pairs[segments[pairs[:, 0]] != segments[pairs[:, 1]]]] = True
        return partial(labels_at_pixels, upsample, centres, segments, doubtful)


class Extended(Interpolated):
    """The out-of-sample extension, which places each pixel by its own colour."""

    extrapolates = True
    # It costs little more for dozens of coordinates than for one, so re-cuts share it.
    batch = 25
    _last: tuple[int, int, Any] = (0, 0, None)

    def coordinates(self, n_segments: int) -> Matrix:
        return self.model.eigenpairs(n_segments).extendable(n_segments)

    def embedding(self, n_segments: int) -> Any:
        # Read once: another thread's re-cut may replace it.
        made_batch, made_count, embedding = self._last
        batch = self.model.batched(n_segments)
        if batch != made_batch or n_segments > made_count:
            # Someone who re-cuts once will do so again.
            is_small = batch * self.image.raster.n_pixels <= SPARE_VALUES
            count = batch if made_batch and is_small else n_segments
            embedding = super().embedding(count)
            self._last = (batch, count, embedding)
        return embedding[: self.model.coordinates(n_segments).shape[1]]

    def _upsampler(self, values: Matrix, sharpness: float) -> Upsampler:
        model = self.model
        sigma, place = model.affinity.sigma / sharpness, model.placement
        if model.settings.distance == "euclidean":
            return partial(_extend, EuclideanExtension(model.points, values, sigma), place)
        if model.method.is_euclidean:
            return partial(_extend, LLPDExtension(model.points, values, sigma, model.tree), place)
        # Other legs have their own units, and know only of neighbours.
        gaps = euclidean_legs(model.graph.means, model.tree.legs).lengths.sum()
        place = Placement(0 * place.position_weights, model.tree.heights.sum() / (gaps or 1))
        points = place(model.graph.centres, model.graph.means)
        extension = LLPDExtension(points, values, sigma, model.tree, self._neighbours)
        return partial(_extend, extension, place)


TO_PIXELS = {
    "superpixel": ToPixels,
    "refined": Refined,
    "interpolation": Interpolated,
    "extension": Extended,
}


def indicators(segments: Segments) -> Matrix:
    return np.eye(segments.max())[segments - 1]


def _extend(extension: Any, place: Placement, pixels: Pixels) -> NDArray[np.float32]:
    return extension(place(pixels.positions, pixels.features), pixels.owners)
