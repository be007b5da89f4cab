"""The result of `segment`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..features.components import component_colours
from ..images.pixels import read_values
from ..images.probes import fingerprint
from ..images.raster import Raster
from ..io.tables import write_csv
from ..measurement.moments import label_moments
from ..measurement.statistics import Statistics, as_statistics, displayable
from ..measurement.tables import as_table
from ..runtime import checkpoint, single_threaded_blas, warn
from ..superpixels.oversegmentation import reading_notes
from ..tiling.blocks import Lookup
from . import inspection
from .editing import carried_names, checked_labels, halved, merged, with_names
from .labelling import Partition, n_possible, partition, relabelled, without_empty
from .model import Model
from .presets import unused_notes
from .script import script
from .settings import MAX_SEGMENTS, SegmentSettings
from .strokes import follow_strokes
from .to_pixels import ToPixels

if TYPE_CHECKING:
    import pandas as pd

    from ..classification.classifier import Classifier


# The calls that settings cannot repeat, and how a note speaks of them.
EDITS = {"merge": "the merges", "split": "the splits", "refine": "the strokes"}
CLASSIFIER_SETTINGS = (
    *("features", "feature_scale", "weights_folder", "band_range"),
    *("channel_axis", "rgb", "spacing", "no_data"),
)


class Run(NamedTuple):
    """What a result shares with its re-cuts. `given` names the arrays that the caller passed."""

    raster: Raster
    pixels: ToPixels
    given: tuple[str, ...]
    fingerprint: bytes

    def check_image(self) -> None:
        """Warn if the input, of which no copy is kept, is seen to have been overwritten."""
        if fingerprint(self.raster) != self.fingerprint:
            warn(
                "image has changed since it was segmented, and its new values are used. "
                "Segment a copy if the array is reused"
            )

    def notes(self, settings: SegmentSettings) -> tuple[str, ...]:
        read = reading_notes(self.pixels.image.raster, self.pixels.model.feature_map)
        return unused_notes(settings, self.raster) + read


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
        The labels in use: 1 to `n_segments`, until segments are merged, split or painted.
    names : dict
        The names that labels were given with `rename`.
    settings : SegmentSettings
        Every value used. `segment(image, **settings)` repeats the run, and suits another image.
    notes : tuple of str
        What a user should know, such as why there are fewer segments than were asked for.
    """

    labels: Any
    label_values: NDArray[np.int32]
    settings: SegmentSettings
    notes: tuple[str, ...]
    _run: Run
    _partition: Partition
    # The run's count, and the calls that then led to these labels.
    _first_count: int
    _steps: tuple[str, ...] = ()
    names: dict[int, str] = field(default_factory=dict)

    @property
    def n_segments(self) -> int:
        """The number of segments that there are."""
        return len(self.label_values)

    @property
    def image(self) -> Raster:
        """The input, with its axes as they were understood."""
        return self._run.raster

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
    def feature_colours(self) -> Any:
        """The first three components of `features` as an 8-bit colour picture; None for values."""
        sums = self.model.method.summary.measurements.sums.get("block")
        if sums is None:
            return None
        colours = component_colours(
            sums, self.model.graph.sizes, self.settings.features == "dinov2"
        )
        picture = self._run.pixels.image.map_blocks(Lookup(colours), np.uint8, 3)
        return np.moveaxis(self.image.unsqueezed(picture), 0, -1)

    def labelled(self) -> Any:
        """The labels made afresh, in the shape of `image`, whatever was done to `labels`."""
        labeller = self._partition.labeller
        if not np.array_equal(self.label_values, np.arange(1, self.n_segments + 1)):
            labeller = relabelled(self.label_values, labeller)
        return self._run.pixels.image.map_blocks(labeller, np.int32)

    @cached_property
    def _moments(self) -> Any:
        checkpoint("Measuring segments")
        self._run.check_image()
        return label_moments(self.labelled(), self.image)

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
        labeller = relabelled(means, self._partition.labeller)
        return self.image.like_input(
            self._run.pixels.image.map_blocks(labeller, means.dtype, len(means))
        )

    def table(self) -> "pd.DataFrame":
        """A row for each segment, as `measure` gives it."""
        return as_table(self._moments, self.image, self.names)

    def to_csv(self, path: str | Path) -> None:
        """Write `table()` to a file."""
        write_csv(self.table(), path)

    def recut(self, n_segments: int | None) -> "Segmentation":
        """A new result with another number of segments, from the same superpixels and tree.

        A segment that persists keeps its label, unless k-means leaves that above the new number.
        """
        result = cut(self._run, replace(self.settings, n_segments=n_segments), self)
        names = carried_names(
            self.names,
            self.label_values,
            self._partition,
            result._partition,
            self.model.graph.sizes,
        )
        unused = (name for name in self.names.values() if name not in names.values())
        lost = [*self._edits, *(f"the name {name!r}" for name in unused)]
        note = (f"This new cut sets aside {', '.join(lost)}.",) if lost else ()
        return replace(result, names=names, notes=result.notes + note)

    def merge(self, labels: Iterable[int]) -> "Segmentation":
        """A new result in which these segments are one, with the first one's label and name."""
        given = labels if isinstance(labels, Iterable) else [labels]
        chosen = list(dict.fromkeys(checked_labels(given, self.label_values)))
        if len(chosen) < 2:
            raise ValueError(f"labels must list two or more segments to merge; got {labels!r}")
        members = np.searchsorted(self.label_values, chosen)
        names = {label: name for label, name in self.names.items() if label not in chosen}
        if named := [label for label in chosen if label in self.names]:
            names[chosen[0]] = self.names[named[0]]
        values = np.delete(self.label_values, members[1:])
        return self._edited(merged(self._partition, members), values, names, f"merge({chosen})")

    @single_threaded_blas
    def split(self, label: int) -> "Segmentation":
        """A new result in which this segment is parted at its longest leg. No other changes.

        The larger part keeps the label and name, and the other gets a label above all the rest.
        """
        (label,) = checked_labels([label], self.label_values)
        index = int(self.label_values.searchsorted(label))
        found = halved(self._run.pixels, self._partition, index)
        if found is None:
            raise ValueError(f"segment {label} cannot be split: it is uniform, or one superpixel")
        values = np.append(self.label_values, self.label_values[-1] + 1)
        return self._edited(found, values, self.names, f"split({label})")

    def rename(self, names: Mapping[int, str]) -> "Segmentation":
        """A new result in which these labels have these names. An empty name takes one away."""
        named = with_names(self.names, names, self.label_values)
        return replace(self, labels=self.labels.copy(), names=named)

    def classifier(self) -> "Classifier":
        """These segments as classes, with their labels and names, to apply to other images."""
        return self.classifier_from([self.image], [self.image.unsqueezed(self.labelled())])

    def classifier_from(self, images: list[Raster], labels: list[Any]) -> "Classifier":
        """A classifier that compares what this run did, taught on some of its labels."""
        from ..classification.classifier import Classifier

        settings = {name: self.settings[name] for name in CLASSIFIER_SETTINGS}
        return Classifier(**settings).fit(images, labels, names=self.names)

    def refine(self, strokes: Any) -> "Segmentation":
        """A new result in which every pixel has the painted label that is nearest by LLPD.

        `strokes` is a label array of the image's spatial shape, 0 where nothing is painted. Every
        painted pixel keeps its label. Only the strokes count, not this result's segments.
        """
        checkpoint("Following strokes")
        found, values = follow_strokes(self._run.pixels, strokes)
        # Names go with painted labels, but not from found segments to painted ones.
        kept = self.names if EDITS["refine"] in self._edits else {}
        names = {label: name for label, name in kept.items() if label in values}
        return replace(self, _steps=())._edited(found, values, names, "refine({strokes})")

    @property
    def _edits(self) -> list[str]:
        calls = {step.partition("(")[0] for step in self._steps}
        return [words for call, words in EDITS.items() if call in calls]

    def _edited(
        self, found: Partition, values: NDArray[np.int32], names: Mapping[int, str], step: str
    ) -> "Segmentation":
        result = replace(
            self,
            label_values=values.astype(np.int32),
            settings=replace(self.settings, n_segments=min(len(values), MAX_SEGMENTS)),
            names=dict(sorted(names.items())),
            _partition=found,
            _steps=(*self._steps, step),
        )
        note = f"The labels follow {' and '.join(result._edits)}, which settings do not hold."
        return replace(
            result,
            labels=self.image.unsqueezed(result.labelled()),
            notes=(*self._run.notes(self.settings), note),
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
        settings = {**self.settings, "n_segments": self._first_count}
        arrays = {name: name for name in self._run.given} | arrays
        return script(image, arrays, settings, self._steps, self.names, strokes)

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
    previous = None if previous is None or previous._edits else previous
    segments = None if previous is None else previous._partition.segments
    possible = n_possible(model, wanted)
    found = partition(run.pixels, possible, segments)
    checkpoint("Labelling pixels")
    labels = run.raster.unsqueezed(run.pixels.image.map_blocks(found.labeller, np.int32))
    if isinstance(labels, np.ndarray):
        found = without_empty(found, labels)

    notes = run.notes(settings)
    if found.n_segments < wanted and settings.n_segments is None:
        wanted = possible
    elif found.n_segments < wanted:
        notes += (
            f"{wanted} segments were asked for, but only {found.n_segments} can be told apart in "
            f"this image with these settings ({len(found.segments)} superpixels).",
        )
    first = wanted
    steps: tuple[str, ...] = ()
    if previous and settings.labelling == "kmeans":
        # Its labels are numbered after the earlier ones.
        first, steps = previous._first_count, (*previous._steps, f"recut({wanted})")
    return Segmentation(
        labels=labels,
        label_values=np.arange(1, found.n_segments + 1, dtype=np.int32),
        settings=replace(settings, n_segments=wanted),
        notes=notes,
        _run=run,
        _partition=found,
        _first_count=first,
        _steps=steps,
    )
