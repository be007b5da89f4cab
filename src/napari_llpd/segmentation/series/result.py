"""Segmenting every frame of a time series, in no more memory than the labels need."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...images.cube import Cube
from ...images.frames import Frames
from ...images.pixels import has_data
from ...images.raster import Raster
from ...images.stacking import stacked
from ...io.tables import write_csv
from ...measurement.tables import label_table
from ...runtime import map_with_progress
from ...superpixels.runs import find_runs
from ...tiling.scheduling import computed
from ..editing import checked_labels, with_names
from ..pipeline import segment_raster
from ..presets import resolve
from ..result import Segmentation
from ..script import script
from ..settings import SegmentSettings
from .classes import Classes, find_classes
from .key_frames import key_frames

if TYPE_CHECKING:
    import pandas as pd

    from ...classification.classifier import Classifier


@dataclass(frozen=True, eq=False, repr=False)
class SegmentedSeries:
    """Labels for every frame of a time series.

    Attributes
    ----------
    labels : array
        Of the image's shape without its channels, with time along `time_axis`. To save memory it
        has the narrowest unsigned type that holds them. A frame without a valid pixel is 0.
    label_values : int32 array
        The labels in use in any frame.
    names, settings, notes
        As for a `Segmentation`.
    """

    labels: NDArray[Any]
    label_values: NDArray[np.int32]
    settings: SegmentSettings
    notes: tuple[str, ...]
    _frames: Frames
    _classes: Classes | None = None
    _steps: tuple[str, ...] = ()
    _first_count: int | None = None
    names: dict[int, str] = field(default_factory=dict)

    @property
    def n_segments(self) -> int:
        return len(self.label_values)

    @property
    def time_axis(self) -> int:
        return self._frames.time_axis

    @property
    def key(self) -> Segmentation | None:
        """With materials, the few frames on which the classes were found, side by side."""
        return None if self._classes is None else self._classes.key

    @property
    def shares_classes(self) -> bool:
        """Whether a label is the same thing in every frame."""
        return self.key is not None

    def frame(self, index: int) -> Segmentation:
        """One frame segmented on its own, with its superpixels, embedding and maps."""
        raster = self._frames.raster(index)
        return segment_raster(raster, self.settings, self._frames.at("superpixels", index))

    def table(self) -> "pd.DataFrame":
        """A row for each frame and label, as `measure` gives it."""
        import pandas as pd

        def one(index: int) -> "pd.DataFrame":
            labels = self._by_frame[index]
            return label_table(labels, self._frames.raster(index), self.names)

        tables = map_with_progress(one, range(len(self._frames)), "Frame")
        return pd.concat(tables, ignore_index=True)

    def to_csv(self, path: str | Path) -> None:
        """Write `table()` to a file."""
        write_csv(self.table(), path)

    def recut(self, n_segments: int | None) -> "SegmentedSeries":
        """A new result with another number of segments. Every frame is labelled again."""
        if self._classes is None:
            return _each_apart(self._frames, replace(self.settings, n_segments=n_segments))
        return _shared(
            self._frames, replace(self._classes, key=self._classes.key.recut(n_segments))
        )

    def merge(self, labels: Iterable[int]) -> "SegmentedSeries":
        """A new result in which these classes are one, in every frame."""
        first, *others = chosen = checked_labels(labels, self.label_values) or [0]
        classes = self._shared_for("merge")
        classes = replace(classes, key=classes.key.merge(chosen))
        table = np.arange(self.label_values.max() + 1).astype(self.labels.dtype)
        table[others] = first
        return replace(self, labels=table[self.labels], **_described(classes))

    def split(self, label: int) -> "SegmentedSeries":
        """A new result in which this class is two, in every frame. No other pixel changes."""
        classes = self._shared_for("split")
        classes = replace(classes, key=classes.key.split(label))
        new = int(classes.key.label_values[-1])
        labels = self.labels.astype(np.promote_types(self.labels.dtype, np.min_scalar_type(new)))
        halves = _labeller(self._frames, classes, only=[label, new])

        def split_frame(index: int) -> None:
            ours = np.moveaxis(labels, self.time_axis, 0)[index]
            if (is_split := ours == label).any():
                ours[is_split & (computed(halves(index)) == new)] = new

        map_with_progress(split_frame, range(len(self._frames)), "Frame")
        return replace(self, labels=labels, **_described(classes))

    def rename(self, names: Mapping[int, str]) -> "SegmentedSeries":
        """A new result in which these labels have these names."""
        joined = with_names(self.names, names, self.label_values)
        classes = self._classes and replace(self._classes, key=self._classes.key.rename(names))
        return replace(self, labels=self.labels.copy(), names=joined, _classes=classes)

    def refine(self, strokes: Any) -> "SegmentedSeries":
        """A new result in which the frames that have strokes of two or more labels follow them."""
        frames = self._frames.with_array("strokes", strokes)

        def label(index: int) -> Any:
            painted = np.asarray(frames.at("strokes", index))
            if len(np.unique(painted[painted != 0])) < 2:
                return self._by_frame[index]
            return self.frame(index).refine(painted).labels

        labels, values, notes = _every_frame(frames, label)
        steps = (*self._steps, "refine({strokes})")
        return replace(
            self,
            labels=labels,
            label_values=values,
            notes=notes,
            names={},
            _classes=None,
            _steps=steps,
        )

    def classifier(self) -> "Classifier":
        """The shared classes, to apply to other images."""
        return self._shared_for("classifier").classifier.copy()

    def to_python(self, image: str = "image", strokes: str = "strokes", **arrays: str) -> str:
        """A script that repeats this result exactly. See `Segmentation.to_python`."""
        settings = {**self.settings, "n_segments": self._first_count}
        arrays = {name: name for name in self._frames.arrays} | arrays
        return script(image, arrays, settings, self._steps, self.names, strokes)

    @property
    def _by_frame(self) -> NDArray[Any]:
        return np.moveaxis(self.labels, self.time_axis, 0)

    def _shared_for(self, action: str) -> Classes:
        if self._classes is None:
            raise ValueError(
                f"{action} needs classes that all frames share, but here each frame has its own "
                "segments. Use preset='materials', or take one frame with result.frame(index)"
            )
        return self._classes

    def __repr__(self) -> str:
        return f"SegmentedSeries({self.n_segments} labels, shape={self.labels.shape})"


def segment_series(
    image: Cube, mask: Any, superpixels: Any, keywords: Mapping[str, Any]
) -> SegmentedSeries:
    """Find one set of classes for all frames, or each frame's own regions."""
    given = SegmentSettings.from_keywords(keywords)
    frames = (
        Frames(image, given.read).with_array("mask", mask).with_array("superpixels", superpixels)
    )
    chosen = key_frames(frames.raster, len(frames), "Reading frame")
    settings = resolve(frames.raster(chosen[0]), keywords)
    if settings.legs != "materials" or superpixels is not None:
        return _each_apart(frames, settings)
    return _shared(frames, find_classes([frames.raster(index) for index in chosen], settings))


def _each_apart(frames: Frames, settings: SegmentSettings) -> SegmentedSeries:
    notes: dict[str, None] = {}

    def label(index: int) -> Any:
        result = segment_raster(frames.raster(index), settings, frames.at("superpixels", index))
        notes.update(dict.fromkeys(result.notes))
        return result.labels

    labels, values, empty = _every_frame(frames, label)
    return SegmentedSeries(
        labels, values, settings, (*notes, *empty), frames, _first_count=settings.n_segments
    )


def _shared(frames: Frames, classes: Classes) -> SegmentedSeries:
    labels, _, empty = _every_frame(frames, _labeller(frames, classes))
    return SegmentedSeries(labels, _frames=frames, **_described(classes, empty))


def _described(classes: Classes, notes: tuple[str, ...] = ()) -> dict[str, Any]:
    shared = ("label_values", "settings", "names", "_steps", "_first_count")
    found = {name: getattr(classes.key, name) for name in shared}
    return found | {"_classes": classes, "notes": classes.key.notes + notes}


def _labeller(
    frames: Frames, classes: Classes, only: list[int] | None = None
) -> Callable[[int], Any]:
    """From a frame's index to its labels among the classes, or among `only` some of them."""
    if len(classes.frames) == len(frames):
        return classes.labels.__getitem__
    if classes.key.n_segments == 1:
        return lambda index: _all_one(frames.raster(index), classes.key.label_values[0])
    classifier = classes.classifier_of(only) if only else classes.classifier
    return lambda index: classifier.predict(frames.raster(index))


def _all_one(raster: Raster, label: int) -> Any:
    """A classifier needs two classes."""
    return raster.unsqueezed(has_data(raster.loaded()).reshape(raster.shape) * label)


def _every_frame(
    frames: Frames, label: Callable[[int], Any]
) -> tuple[NDArray[Any], NDArray[np.int32], tuple[str, ...]]:
    """Every frame's labels, the values in use, and a note on the frames that have none."""
    values: set[int] = set()
    empty = dict.fromkeys(range(len(frames)))

    def noted(index: int) -> NDArray[Any]:
        labels = computed(label(index))
        if found := {*np.unique(find_runs(labels).labels).tolist()} - {0}:
            values.update(found)
            del empty[index]
        return labels

    shape = (len(frames), *frames.raster(0).given_shape)
    labels = stacked(noted, shape, np.uint8, frames.time_axis, "Frame")
    note = (
        f"No valid pixel, and so label 0, in frame {', '.join(map(str, empty))} (the first is 0)."
    )
    return labels, np.array(sorted(values), np.int32), (note,) if empty else ()
