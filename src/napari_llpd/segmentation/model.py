"""Everything about a segmentation that does not depend on the number of segments."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..embedding.affinity import Affinity, euclidean_affinity, llpd_affinity
from ..embedding.eigenpairs import Eigenpairs, solve
from ..embedding.extension import EuclideanExtension, LLPDExtension
from ..embedding.interpolation import Interpolation
from ..embedding.pixels import Block, Pixels, SuperpixelPainter, WayBack, values_at_pixels
from ..images.probes import fingerprint
from ..images.raster import Raster, check_loadable
from ..llpd.dendrogram import Dendrogram
from ..llpd.spanning_tree import euclidean_legs
from ..runtime import checkpoint
from ..superpixels.graph import neighbour_lists
from ..tiling.whole import Canvas, WholeCanvas
from .method import Recipe
from .settings import SegmentSettings

N_EIGENVALUES = 21
# The extension costs little more for dozens of coordinates than for one, so re-cuts share it.
EXTENSION_BATCH = 25
SPARE_VALUES = 2**26


@dataclass(frozen=True, eq=False)
class Placement:
    """Position and features as one vector, whose distances are those of thesis equation II.7."""

    position_weights: NDArray[np.float64]
    feature_weight: float

    def __call__(self, positions: NDArray[Any], features: NDArray[Any]) -> NDArray[np.float64]:
        weighted = [positions * self.position_weights, features * np.float64(self.feature_weight)]
        return np.ascontiguousarray(np.concatenate(weighted, axis=1))


class Model:
    """Superpixels, their LLPD dendrogram and its embedding. Re-cuts of a result share one.

    `given` names the optional arrays that the caller passed.
    """

    def __init__(
        self, canvas: Canvas, settings: SegmentSettings, recipe: Recipe, given: tuple[str, ...] = ()
    ) -> None:
        self.canvas, self.settings, self.recipe, self.given = canvas, settings, recipe, given
        self.graph, self.measurements = canvas.graph, canvas.measurements
        self._fingerprint = fingerprint(canvas.raster)
        self._eigenpairs: dict[int, Eigenpairs] = {}
        self._last_embedding: tuple[int, int, Any] = (0, 0, None)

    @property
    def raster(self) -> Raster:
        return self.canvas.raster

    def check_image(self) -> None:
        """Warn if the input, of which no copy is kept, is seen to have been overwritten."""
        if fingerprint(self.raster) != self._fingerprint:
            warnings.warn(
                "image has changed since it was segmented, and its new values are used. "
                "Segment a copy if the array is reused",
                stacklevel=2,
            )

    @cached_property
    def copied_superpixels(self) -> Any:
        """For the caller, who may edit them."""
        return self.canvas.superpixels.copy()

    @cached_property
    def placement(self) -> Placement:
        spacing, alpha = np.array(self.raster.aspect), self.settings.alpha
        extent = (spacing * self.raster.shape).max()
        return Placement(alpha**0.5 * spacing / extent, (1 - alpha) ** 0.5)

    @cached_property
    def points(self) -> NDArray[np.float64]:
        """The thesis's reduced data set: a row for each superpixel."""
        return self.placement(self.graph.centres, self.graph.means)

    @cached_property
    def tree(self) -> Dendrogram:
        checkpoint("Linking superpixels")
        return Dendrogram.from_legs(self.recipe.legs(self), len(self.graph.sizes))

    @cached_property
    def neighbours(self) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        return neighbour_lists(self.graph.pairs, len(self.graph.sizes))

    @cached_property
    def affinity(self) -> Affinity:
        if self.settings.distance == "euclidean":
            return euclidean_affinity(self.points, self.settings.bandwidth)
        return llpd_affinity(self.tree, self.settings.bandwidth)

    def eigenpairs(self, count: int) -> Eigenpairs:
        """At least `count` eigenpairs, if there are so many superpixels."""
        count = self._batch(count)
        if (found := self._eigenpairs.get(count)) is None:
            affinity = self.affinity
            checkpoint("Embedding")
            found = solve(affinity, count, self.settings.seed)
            self._eigenpairs = dict([*list(self._eigenpairs.items())[-2:], (count, found)])
        return found

    def eigenvalues(self, n_segments: int) -> NDArray[np.float64]:
        """Enough eigenvalues to show the gap after `n_segments`."""
        count = max(N_EIGENVALUES, n_segments + 1)
        return self.eigenpairs(count).eigenvalues[:count]

    def coordinates(self, n_segments: int) -> NDArray[np.float64]:
        """The superpixels' embedding, as rows."""
        return self.eigenpairs(n_segments).coordinates(n_segments)

    def embedding(self, n_segments: int) -> Any:
        """The pixels' embedding, as (coordinates, *spatial). Re-cuts share an extension."""
        # Read once: another thread's re-cut may replace it.
        made_batch, made_count, embedding = self._last_embedding
        batch = self._batch(n_segments)
        if batch != made_batch or n_segments > made_count:
            # Someone who re-cuts once will do so again.
            is_small = batch * self.raster.n_pixels <= SPARE_VALUES
            count = batch if made_batch and is_small else n_segments
            if isinstance(self.canvas, WholeCanvas):
                check_loadable(count * self.raster.n_pixels, f"An embedding for {count} segments")
            values = self.extensible(count)
            checkpoint("Returning to pixels")
            embedding = self.canvas.paint(self.to_pixels(values), np.float32, values.shape[1])
            if self.settings.to_pixels == "extension":
                self._last_embedding = (batch, count, embedding)
        return embedding[: self.coordinates(n_segments).shape[1]]

    def extensible(self, n_segments: int) -> NDArray[np.float64]:
        """The values that the way back turns into the embedding."""
        coordinates = self.coordinates(n_segments)
        if self.settings.to_pixels != "extension":
            return coordinates
        eigenvalues = self.eigenpairs(n_segments).eigenvalues
        return coordinates / (1 - eigenvalues[1 : 1 + coordinates.shape[1]])

    def to_pixels(
        self, values: NDArray[np.float64], sharpness: float = 1
    ) -> Callable[[Block], NDArray[np.float32]]:
        """The function that carries (superpixels, n) values to a block, as (n, *spatial)."""
        if self.settings.to_pixels in ("superpixel", "refined") or not values.size:
            return SuperpixelPainter(values.T.astype(np.float32))
        return partial(values_at_pixels, self.way_back(values, sharpness), values.shape[1])

    def way_back(self, values: NDArray[np.float64], sharpness: float = 1) -> WayBack:
        """Interpolation or extension of values; `sharpness` narrows the extension's kernel."""
        if self.settings.to_pixels == "interpolation":
            table = np.ascontiguousarray(values, np.float32)
            spacing = np.array(self.raster.aspect)
            return Interpolation(table, self.graph.centres, spacing, *self.neighbours)
        sigma = self.affinity.sigma / sharpness
        if self.settings.distance == "euclidean":
            return partial(_extend, EuclideanExtension(self.points, values, sigma), self.placement)
        if self.settings.legs == "euclidean":
            extension = LLPDExtension(self.points, values, sigma, self.tree)
            return partial(_extend, extension, self.placement)
        # Other legs have their own units, and know only of neighbours.
        gaps = euclidean_legs(self.graph.means, self.tree.legs).lengths.sum()
        placement = Placement(
            np.zeros(len(self.raster.shape)), self.tree.heights.sum() / (gaps or 1)
        )
        points = placement(self.graph.centres, self.graph.means)
        extension = LLPDExtension(points, values, sigma, self.tree, self.neighbours)
        return partial(_extend, extension, placement)

    def _batch(self, count: int) -> int:
        if self.settings.to_pixels == "extension":
            return -(-count // EXTENSION_BATCH) * EXTENSION_BATCH
        return count


def _extend(
    extension: EuclideanExtension | LLPDExtension, placement: Placement, pixels: Pixels
) -> NDArray[np.float32]:
    return extension(placement(pixels.positions, pixels.features), pixels.owners)
