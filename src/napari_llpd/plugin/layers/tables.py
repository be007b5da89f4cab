"""Tables of a result layer as it is now, hand corrections and all."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from napari.layers import Labels
from psygnal import Signal
from qtpy.QtCore import QCoreApplication

from ...images.raster import Raster, as_raster
from ...measurement.moments import label_moments
from ...measurement.statistics import Statistics, as_statistics
from ...measurement.tables import as_table, measure
from ...runtime import map_with_progress
from ..jobs import JobRunner
from .classes import as_features, by_label, class_names
from .description import levels
from .display import MAX_BYTES_IN_MEMORY
from .edits import EditWatcher
from .ownership import has_edited_features
from .source import Frame, Source


class Measurement(NamedTuple):
    """One frame's labels, measured."""

    table: pd.DataFrame
    statistics: Statistics
    raster: Raster


def frame_labels(layer: Labels, source: Source, frame: Frame, copy: bool = True) -> Any:
    """One frame of a result layer, in the image's spatial shape. A huge one is never copied."""
    slots, data = layer.llpd_record.slots, levels(layer)[0]
    if not slots.fit(data):
        return np.array(source.labels(layer, frame).value)
    labels = slots.frame(data, frame).reshape(source.shape)
    return np.array(labels) if copy and labels.nbytes <= MAX_BYTES_IN_MEMORY else labels


def whole_table(layer: Labels, source: Source) -> pd.DataFrame:
    """A row for each label in each frame, with the layer's names and the user's own columns."""
    names, own = class_names(layer.features), layer.llpd_record.table.users_columns()

    def frame_table(frame: Frame) -> pd.DataFrame | None:
        labels = frame_labels(layer, source, frame)
        return measure(labels, source.image(frame).value, names=names) if labels.any() else None

    frames = [None] if source.time_axis is None else range(source.n_frames)
    tables = [each for each in map_with_progress(frame_table, frames, "Frame") if each is not None]
    if not tables:
        raise ValueError(f"{layer.name} has no labels to measure.")
    own = own.drop(columns="name", errors="ignore")
    return pd.concat(tables, ignore_index=True).join(own, on="label", rsuffix=" (own)")


class LiveTable:
    """Keeps a result layer's features true to its labels, in the frame on show.

    The layer's record holds it, so it works on when the widget has closed.
    """

    updated = Signal()
    failed = Signal(str)

    def __init__(self, viewer: Any, layer: Labels, source: Source) -> None:
        self._viewer, self._layer, self.source = viewer, layer, source
        #: None while the features are out of date.
        self.measurement: Measurement | None = None
        self.jobs = JobRunner(None)
        self.jobs.failed.connect(self.failed.emit)
        self._columns: list[str] = []
        self._frame: Frame = None
        self._watcher = EditWatcher(viewer, self.refresh)
        self._watcher.watch([layer])
        for image in source.layers:
            for name in ("data", "scale", "units"):
                image.events[name].connect(self.refresh)
        layer.events.features.connect(self._restyled)
        layer.events.colormap.connect(self._restyled)
        viewer.dims.events.point.connect(self._slice_changed)
        viewer.layers.events.removed.connect(self._layer_removed)

    def refresh(self, *_: Any, at_once: bool = False) -> None:
        if self._layer not in self._viewer.layers:
            return
        source = self.source = self.source.refreshed()
        frame = self._frame = source.frame_at(self._viewer.dims.point)
        self.measurement = None

        def work() -> Measurement:
            raster = as_raster(source.image(frame).value)
            moments = label_moments(frame_labels(self._layer, source, frame), raster)
            return Measurement(as_table(moments, raster), as_statistics(moments), raster)

        if at_once or QCoreApplication.instance() is None:
            self.jobs.cancel()
            self._write(work())
        else:
            self.jobs.submit("measure", work, self._write)

    def users_columns(self) -> pd.DataFrame:
        """The features that are not measurements, by label."""
        return by_label(self._layer.features).drop(columns=self._columns, errors="ignore")

    def _write(self, measurement: Measurement) -> None:
        layer, own = self._layer, self.users_columns()
        self.measurement = None
        was_edited = has_edited_features(layer)
        # A label that is gone keeps its row for as long as the user has something in it.
        own = own[(own.notna() & (own != "")).any(axis=1)]
        table = measurement.table.set_index("label")
        table = table.drop(columns=["file", *own.columns], errors="ignore")
        self._columns = list(table.columns)
        features = as_features(table.join(own, how="outer"))
        layer.features = features
        self.measurement = measurement
        if not was_edited:
            layer.llpd_record.features = layer.features.copy()
        self.updated.emit()

    def _restyled(self) -> None:
        if self.measurement is not None:
            self.updated.emit()

    def _slice_changed(self) -> None:
        if self.source.frame_at(self._viewer.dims.point) != self._frame:
            self.refresh()

    def _layer_removed(self, event: Any) -> None:
        if event.value == self._layer:
            self.jobs.cancel()
