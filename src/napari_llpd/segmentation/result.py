"""The result of `segment`."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.pixels import read_values
from ..images.probes import fingerprint
from ..images.raster import Raster
from ..measurement.moments import Moments, label_moments
from ..measurement.statistics import Statistics, as_statistics, displayable, write_csv
from ..measurement.tables import as_table
from ..runtime import checkpoint, single_threaded_blas
from ..superpixels.oversegmentation import band_notes
from . import inspection
from .labelling import Partition, n_possible, partition, relabelled, without_empty
from .model import Model
from .settings import MAX_SEGMENTS, SegmentSettings
from .strokes import follow_strokes
from .to_pixels import ToPixels

if TYPE_CHECKING:
    import pandas as pd


class Run(NamedTuple):
    """What a result shares with its re-cuts. `given` names the arrays that the caller passed."""

    pixels: ToPixels
    given: tuple[str, ...]
    fingerprint: bytes

    def check_image(self) -> None:
        """Warn if the input, of which no copy is kept, is seen to have been overwritten."""
        if fingerprint(self.pixels.image.raster) != self.fingerprint:
            warnings.warn(
                "image has changed since it was segmented, and its new values are used. "
                "Segment a copy if the array is reused",
                stacklevel=2,
            )

    def map_blocks(self, *arguments: Any) -> Any:
        return self.pixels.image.raster.unsqueezed(self.pixels.image.map_blocks(*arguments))


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """Labels for an image, and everything that led to them.

    Arrays are NumPy arrays, or Dask arrays if the image was segmented in tiles. Pixels that were
    left out are 0 in each, and editing one changes no other. All but `labels` are made when first
    read. No copy of the image is kept, so read `table()`, `mean_image` and `smoothed_image` before
    you overwrite it.

    Attributes
    ----------
    labels : int32 array
        Of the image's spatial shape, from 1.
    label_values : int32 array
        The labels in use: 1 to `n_segments`, or after `refine` those that were painted.
    settings : SegmentSettings
        Every value used. `segment(image, **settings)` repeats the run.
    notes : tuple of str
        What a user should know, such as why there are fewer segments than were asked for.
    """

    labels: Any
    label_values: NDArray[np.int32]
    settings: SegmentSettings
    notes: tuple[str, ...]
    _run: Run
    _partition: Partition
    _counts: tuple[int, ...]  # the run and the re-cuts that numbered these segments
    _is_refined: bool = False

    @property
    def n_segments(self) -> int:
        """The number of segments that there are."""
        return len(self.label_values)

    @property
    def image(self) -> Raster:
        """The input, with its axes as they were understood."""
        return self._run.pixels.image.raster

    @property
    def model(self) -> Model:
        """What was learnt from the image. Re-cuts share it."""
        return self._run.pixels.model

    @property
    def superpixels(self) -> Any:
        """int32 labels from 1, of the image's spatial shape. Re-cuts share this array."""
        return self._run.pixels.copied_superpixels

    @property
    def left_out_bands(self) -> tuple[int, ...]:
        """The bands, counted from 0, that were bad, constant or without data."""
        return self.model.feature_map.band_map.left_out

    @cached_property
    def eigenvalues(self) -> NDArray[np.float64]:
        """The smallest eigenvalues of the graph Laplacian, ascending from 0."""
        return self.model.eigenvalues(self.n_segments).copy()

    @cached_property
    def embedding(self) -> Any:
        """float32 (coordinates, *spatial): the eigenvectors after the constant one, not normalised.

        There is one fewer than there are segments, but at least one if superpixels differ.
        """
        embedding = self._run.pixels.embedding(max(self.n_segments, 2))
        return self.image.unsqueezed(
            embedding.copy() if self._run.pixels.extrapolates else embedding
        )

    @cached_property
    def smoothed_embedding(self) -> NDArray[np.float32] | None:
        """Like `embedding`; None unless smoothed after."""
        if self.settings.smoothing != "after":
            return None
        pixels = self._run.pixels
        return self.image.unsqueezed(pixels.smoothed(pixels.embedding(max(self.n_segments, 2))))

    @cached_property
    def smoothed_image(self) -> NDArray[Any] | None:
        """Of the input's shape and units; None unless smoothed before."""
        if self.settings.smoothing != "before":
            return None
        self._run.check_image()
        channels, missing = read_values(self.image, np.arange(self.image.n_channels))
        if missing is not None:
            means = channels.sum(axis=1) / np.maximum((~missing).sum(axis=1), 1)
            channels = np.where(missing, means[:, np.newaxis].astype(np.float32), channels)
        valid = self._run.pixels.image.superpixels > 0
        smoothed = self._run.pixels.smoothed(channels.reshape(-1, *valid.shape) * valid)
        return self.image.like_input(displayable(smoothed, self.image))

    @cached_property
    def _moments(self) -> Moments:
        checkpoint("Measuring segments")
        self._run.check_image()
        # Not `labels`, which the caller may have edited.
        labeller = partial(relabelled, self.label_values, self._partition.labeller)
        return label_moments(self._run.pixels.image.map_blocks(labeller, np.int32), self.image)

    @cached_property
    def statistics(self) -> Statistics:
        """Each segment's size, centre, and mean and spread in every channel."""
        return as_statistics(self._moments)

    @cached_property
    def mean_image(self) -> Any:
        """Each segment in its mean colour or spectrum, in the input's shape and units."""
        # A segment of a tiled result can turn out to have no pixel, and so no row.
        rows = np.searchsorted(self.statistics.labels[:-1], self.label_values)
        means = displayable(self.statistics.means[rows].T, self.image)
        labeller = partial(relabelled, means, self._partition.labeller)
        return self.image.like_input(
            self._run.pixels.image.map_blocks(labeller, means.dtype, len(means))
        )

    def table(self) -> "pd.DataFrame":
        """A row for each segment, as `measure` gives it."""
        return as_table(self._moments, self.image)

    def to_csv(self, path: str | Path) -> None:
        """Write `table()` to a file."""
        write_csv(self.table(), path)

    def recut(self, n_segments: int | None) -> "Segmentation":
        """A new result with another number of segments, from the same superpixels and tree.

        A segment that persists keeps its label, unless k-means leaves that above the new number.
        """
        previous = None if self._is_refined else self
        return cut(self._run, replace(self.settings, n_segments=n_segments), previous)

    def refine(self, strokes: Any) -> "Segmentation":
        """A new result in which every pixel has the painted label that is nearest by LLPD.

        `strokes` is a label array of the image's spatial shape, 0 where nothing is painted. Every
        painted pixel keeps its label. Only the strokes count, not this result's segments.
        """
        checkpoint("Following strokes")
        found, values = follow_strokes(self._run.pixels, strokes)
        is_numbered = values[-1] == len(values)
        labeller = found.labeller if is_numbered else partial(relabelled, values, found.labeller)
        return replace(
            self,
            labels=self._run.map_blocks(labeller, np.int32),
            label_values=values.copy(),
            notes=band_notes(self.model.feature_map),
            _partition=found,
            _is_refined=True,
        )

    def degree_map(self, distance: str | None = None) -> Any:
        """Each pixel's mean distance to all others: "llpd", "euclidean" or the result's own."""
        return inspection.degree_map(self._run.pixels.image, self.model, distance)

    def contour_map(self, distance: str | None = None) -> Any:
        """The change in `degree_map` from each pixel to its neighbours."""
        return inspection.contour_map(self._run.pixels.image, self.model, distance)

    def distance_from(self, pixel: Any, distance: str | None = None) -> Any:
        """The distance from the superpixel at `pixel` to every other, as an image."""
        return inspection.distance_map(self._run.pixels.image, self.model, pixel, distance)

    def to_python(self, image: str = "image", strokes: str = "strokes", **arrays: str) -> str:
        """A script that repeats this result exactly.

        The arguments are Python expressions for the arrays: `image`, and `strokes`, `mask` and
        `superpixels` if the result used them.
        """
        settings = {**self.settings, "n_segments": self._counts[0]}
        keywords = {name: name for name in self._run.given} | arrays
        keywords |= {name: _literal(value) for name, value in settings.items()}
        lines = ["import napari_llpd as nl", "", "result = nl.segment(", f"    {image},"]
        lines += [f"    {name}={value}," for name, value in keywords.items()] + [")"]
        lines += [f"result = result.recut({count})" for count in self._counts[1:]]
        if self._is_refined:
            lines.append(f"result = result.refine({strokes})")
        return "\n".join(lines) + "\n"

    def __repr__(self) -> str:
        return (
            f"Segmentation({self.n_segments} segments, shape={self.image.given_shape}, "
            f"preset={self.settings.preset!r}, {len(self.model.graph.sizes)} superpixels)"
        )


@single_threaded_blas
def cut(run: Run, settings: SegmentSettings, previous: Segmentation | None) -> Segmentation:
    """Label an image whose model is built, choosing the number of segments if none is set."""
    model = run.pixels.model
    wanted = settings.n_segments or min(model.count(), MAX_SEGMENTS)
    segments = None if previous is None else previous._partition.segments
    possible = n_possible(model, wanted)
    found = partition(run.pixels, possible, segments)
    checkpoint("Labelling pixels")
    labels = run.map_blocks(found.labeller, np.int32)
    if isinstance(labels, np.ndarray):
        found = without_empty(found, labels)

    notes = band_notes(model.feature_map)
    if found.n_segments < wanted and settings.n_segments is None:
        wanted = possible
    elif found.n_segments < wanted:
        notes += (
            f"{wanted} segments were asked for, but only {found.n_segments} can be told apart in "
            f"this image with these settings ({len(found.segments)} superpixels).",
        )
    history = previous._counts if previous and settings.labelling == "kmeans" else ()
    return Segmentation(
        labels=labels,
        label_values=np.arange(1, found.n_segments + 1, dtype=np.int32),
        settings=replace(settings, n_segments=wanted),
        notes=notes,
        _run=run,
        _partition=found,
        _counts=(*history, wanted),
    )


def _literal(value: Any) -> str:
    is_special = isinstance(value, float) and not np.isfinite(value)
    return f"float('{value}')" if is_special else repr(value)
