"""An image with all that does not depend on the strokes, so that each new stroke is quick."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..images.artefacts import without_artefacts
from ..images.raster import Raster
from ..runtime import warn
from ..tiling.digests import image_digest
from ..tiling.scheduling import computed
from ..tiling.windows import PATCH, automatic_tile_size
from .appearance import Describer
from .learning.lessons import Lesson
from .learning.machine import Machine
from .outputs import Output
from .reading import Reading, check_layout, fit_reading, layout_of
from .settings import ClassifierSettings
from .strokes import Strokes, dense_marks, teaching_marks
from .views import TiledView, View, WholeView

# An image in memory that has more pixels, at the taught size, is worked on in tiles all the same.
WHOLE_PIXELS = 2**24
# The features of an image of up to this size are kept from `fit` for `predict`.
KEPT_VALUES = 2**22


class KeptView(NamedTuple):
    identity: Any
    reading: Reading
    view: View


class PreparedImage:
    """What `Classifier.prepare` returns. Its image must not be changed while this is in use."""

    def __init__(self, raster: Raster, name: str, settings: ClassifierSettings) -> None:
        self.raster, self.name, self._settings = raster, name, settings
        self._tile_size = settings.tile_size_for(raster)
        self._own: tuple[Any, Any, Any] = (None, None, None)
        self._view: tuple[Any, Any] = (None, None)

    def __repr__(self) -> str:
        return f"PreparedImage({self.name!r}, shape={self.raster.given_shape})"

    @cached_property
    def digest(self) -> str:
        return image_digest(self.raster)

    def kept_view(self) -> KeptView | None:
        """The view, if it is small and surely suits any image of the same `_identity`."""
        return self._identity and KeptView(self._identity, *self._view)

    def reuse(self, kept: KeptView | None) -> None:
        if kept and kept.identity == self._identity:
            self._view = kept.reading, kept.view

    @cached_property
    def _identity(self) -> Any:
        raster = self.raster
        if self._tile_size or raster.data.size > KEPT_VALUES or hasattr(raster.mask, "dask"):
            return None
        masks = [
            np.packbits(each).tobytes()
            for each in (raster.mask, np.ma.getmask(raster.data))
            if each is not None
        ]
        return (
            self.digest,
            layout_of(raster),
            repr(raster.no_data),
            raster.bad_bands,
            raster.fills,
            masks,
        )

    def own_reading(self, settings: ClassifierSettings) -> Reading:
        """How a classifier with these settings reads images, if this is its first."""
        if self._own[0] != settings:
            self._own = settings, *fit_reading(*self._screened, settings)
        return self._own[1]

    def view(self, reading: Reading) -> View:
        if self._view[0] is not reading:
            check_layout(reading.layout, layout_of(self.raster))
            zooms, aspect = reading.geometry(self.raster)
            raster, sample = self._screened
            is_own = reading is self._own[1]
            feature_map = reading.feature_map if is_own else reading.map_for(sample)
            describer = Describer(feature_map, reading.block, zooms, aspect)
            if tile_size := self._tiling(math.prod(zooms)):
                self._view = reading, TiledView(raster, describer, self._settings, tile_size)
            else:
                features = self._own[2] if is_own and sample is raster else feature_map(raster)
                self._view = reading, WholeView(features, describer, self._settings)
        return self._view[1]

    def measure(self, reading: Reading, strokes: Strokes | None = None) -> None:
        """Do now, on two cores, what a `lesson` with these strokes or with any will need."""
        view = self.view(reading)

        def link() -> Any:
            if strokes is None:
                return self.digest, view.paths
            is_sparse = 2 * strokes.lengths.sum() <= self.raster.n_pixels
            return self.digest, is_sparse and view.distances(strokes, np.unique(strokes.labels))

        view.measure(beside=link)

    def lesson(self, reading: Reading, strokes: Strokes) -> Lesson:
        view, marks = self.view(reading), strokes.marks()
        pixels, unpainted = view.unpainted
        is_dense = 2 * np.count_nonzero(strokes.covers(pixels)) > len(pixels)
        chosen, numbers = dense_marks(marks, strokes) if is_dense else teaching_marks(marks)
        kept, rows = view.rows_at(chosen.pixels)
        labels = chosen.labels[kept]
        if not len(kept):
            raise ValueError(f"strokes has no label on a valid pixel of {self.name}")
        if len(lost := np.setdiff1d(strokes.labels, labels)):
            warn(
                f"label {lost[0]} lies only on pixels without data in {self.name}, "
                "and is not taught"
            )
        classes = np.unique(labels)
        if is_dense:
            unpainted, distances = unpainted[:0], np.empty((0, 2, len(classes)), np.float32)
        else:
            distances = view.distances(strokes, classes)[view.paths.owners(pixels)]
        return Lesson(
            self.name, self.digest, strokes, rows, labels, numbers[kept], unpainted, distances
        )

    def result(
        self, output: Output, reading: Reading, machine: Machine, lesson: Lesson | None
    ) -> Any:
        """`lesson` is this image's own, if it has one."""
        found = self.view(reading).result(output, machine, lesson)
        return found if self._tile_size else computed(found)

    def _tiling(self, growth: float) -> int | None:
        """The side of a tile, if the image is to be resampled to `growth` times its pixels."""
        size = self._tile_size
        if size is None and self.raster.n_pixels * max(growth, 1) > WHOLE_PIXELS:
            size = automatic_tile_size(self.raster)
        if size is None or self._settings.tile_size:
            return size
        return max(int(size / max(growth, 1) ** (1 / len(self.raster.shape))), PATCH)

    @cached_property
    def _screened(self) -> tuple[Raster, Raster]:
        """The image without fills and faulty lines, and all or a sample of it in memory."""
        if (tile_size := self._tiling(1)) is None:
            raster = without_artefacts(self.raster.loaded())
            return raster, raster
        from ..tiling.sampling import sample_tiles

        return sample_tiles(self.raster, tile_size, self._settings.seed)
