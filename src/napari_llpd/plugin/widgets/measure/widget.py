"""A table of any Labels layer that follows its edits, and the objects in one of its classes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
from napari.layers import Labels
from napari.viewer import Viewer

from ....images.cube import Cube
from ....images.raster import Raster, as_raster
from ....measurement.objects import ObjectSettings, separate_objects
from ....measurement.tables import INTENSITIES
from ...connections import Connections
from ...controls.basic import Choice, Text, button, check_box, side_by_side, tip
from ...layers.description import level_under
from ...layers.edits import EditWatcher
from ...layers.outputs import Output
from ...layers.ownership import covers_series
from ...layers.results import set_visible
from ..panel import ImagePanel, counted
from .classes import ClassChoice, objects_output
from .selection import Selection
from .sheet import Sheet, Tables, image_under, own_source, users_columns

_NO_LABELS = "Segment an image first, or open or paint a Labels layer."


class MeasureWidget(ImagePanel):
    """Measures a Labels layer on its image, and counts the objects in one of its classes."""

    def __init__(self, viewer: Viewer) -> None:
        #: What is being measured, and its tables as they last were.
        self.sheet: Sheet | None = None
        self.tables: Tables | None = None
        self._own = pd.DataFrame()
        # For each layer of objects, the layer of classes that it came from.
        self._origins: dict[Any, Any] = {}
        self._layer_events = Connections()
        self._is_held, self._is_current = True, False
        super().__init__(viewer, ObjectSettings, omit=["seed"], takes_superpixels=False)
        self._watcher = EditWatcher(self.viewer, self._edited)
        self._make_inputs()
        self._make_table()
        self.complete()
        picker = self.picker
        readings = (picker.channels, picker.time, picker.frames, picker.level)
        for control in (*readings, self.uses_image, self.intensities, self.mask):
            control.changed.connect(self.refresh)
        picker.no_data.native.editingFinished.connect(self.refresh)
        self.jobs.changed.connect(self._show_state)
        for layer in self.measured.choices:
            if layer in self.viewer.layers.selection:
                self.measured.value = layer
        self.measured.changed.connect(self._labels_chosen)
        self._is_held = False
        self._labels_chosen()

    def warm_up_for(self, like: Raster) -> None:
        self.dry_run(_separate_bright, like)

    def _make_inputs(self) -> None:
        self.measured = self.layer_choice("Labels", "The layer to measure.", per_image=False)
        self.uses_image = check_box(
            "On an image", "Take units, frames and intensities from an image.", True
        )
        self.classes = ClassChoice()
        self.head.add(self.measured, self.uses_image, self.classes)
        for index, control in enumerate((self.measured, self.uses_image)):
            self.head.remove(self.head.row(control))
            self.head.insert(index, self.head.row(control))
        self.run_button.text = "Separate into objects"
        self.run_button.tooltip = tip("Number the class's objects, splitting those that touch.")
        self.intensities = Choice(
            "Intensities",
            "What to measure in each channel.",
            [("mean", INTENSITIES[:1]), (", ".join(INTENSITIES), INTENSITIES)],
        )
        self.settings_fold.rows.add(self.intensities)

    def _make_table(self) -> None:
        self.rows = Choice(
            "Rows", "What the table lists.", [("labels", False), ("counts by frame", True)]
        )
        self.rows.changed.connect(self._show_table)
        self.summary, self.selection = Text(), Selection(self.viewer)
        self.view = self.selection.view
        self.view.chosen.connect(self._row_chosen)
        self.export_button = button("Export…", "Save this table as CSV.", self._ask_path)
        self.again = button("Measure again", "The table may be out of date.", self._measure)
        tools = side_by_side(self.selection.background, self.selection.alone, self.export_button)
        self.body.add(self.summary, self.rows, self.view, tools, self.again)
        self.body.native.layout().setStretchFactor(self.body.row(self.view).native, 1)

    @contextmanager
    def _holding(self) -> Iterator[None]:
        """Let controls change one another without measuring what lies between."""
        before, self._is_held = self._is_held, True
        try:
            yield
        finally:
            self._is_held = before

    def refresh(self, *_: Any) -> None:
        """Measure anew if the controls, or the frame on show, ask for another table."""
        if self._is_held:
            return
        sheet = None
        with self._holding(), self.reporting():
            sheet = self._read()
        if sheet is None or self.sheet is None or not sheet.repeats(self.sheet):
            self._use(sheet)

    def _read(self) -> Sheet | None:
        layer, picker = self.measured.value, self.picker
        has_image = self.uses_image.value and picker.image.value is not None
        self.head.set_visible(layer is not None and picker.image.value is not None, self.uses_image)
        self.head.set_visible(layer is not None and has_image, picker)
        if layer is None:
            return None
        source = picker.source() if has_image else own_source(layer, self.viewer.dims)
        for box in picker.companions.values():
            box.changed.connect(self.refresh, unique=True)
        return Sheet(layer, source, self.intensities.value, self.mask.value)

    def _use(self, sheet: Sheet | None) -> None:
        old, self.sheet = self.sheet, sheet
        self.source = None if sheet is None else sheet.source
        self.selection.follow(None if sheet is None else sheet.layer, self.source)
        self._watcher.watch(() if sheet is None else sheet.layers)
        self._layer_events.to_layer(sheet and sheet.layer, ["features"], self._features_changed)
        if sheet is None or old is None or sheet.layer is not old.layer:
            self.tables = None
            self._show_table()
        if sheet is not None and not self.is_running:
            self.say("")
        self._measure()

    def _edited(self, layer: Any) -> None:
        if (sheet := self.sheet) is None:
            return
        if sheet.source.is_stale:
            self.refresh()
        elif layer in (sheet.layer, sheet.mask):
            self._measure()
        else:
            self._use(replace(sheet))

    def _features_changed(self, _: Any) -> None:
        if self.sheet is not None and not users_columns(self.sheet.layer).equals(self._own):
            self._measure()

    def _measure(self) -> None:
        if (sheet := self.sheet) is None:
            self.jobs.cancel("measure")
            return
        self._is_current = False
        own = self._own = users_columns(sheet.layer).copy()

        def done(tables: Tables) -> None:
            if sheet is not self.sheet:
                return
            self.tables, self._is_current = tables, own is self._own
            origin = self._origins.get(sheet.layer.unique_id)
            if self.classes.layer is None or self.classes.layer.unique_id != origin:
                self.classes.offer_classes(sheet.layer, tables.labels, sheet.source)
            self._show_table()

        self.jobs.submit("measure", lambda: sheet.tables(own), done)

    @property
    def _is_series(self) -> bool:
        return self.source is not None and self.source.time_axis is not None

    @property
    def _shows_counts(self) -> bool:
        return self._is_series and self.rows.value

    def _show_table(self, *_: Any) -> None:
        tables = self.tables
        self.body.set_visible(self._is_series, self.rows)
        if tables is None:
            self.summary.value = _NO_LABELS * (self.measured.value is None)
            self.view.show_table(pd.DataFrame())
        else:
            self.summary.value = tables.summary
            self.view.show_table(tables.counts if self._shows_counts else tables.labels)
        self.selection.update(scroll=False)

    def _show_state(self) -> None:
        """A table that Cancel or an error has left behind must not pass for the layer's."""
        is_behind = self.sheet is not None and not (self._is_current or self.is_busy)
        self.view.setEnabled(not is_behind)
        self.body.set_visible(is_behind, self.again)
        self.export_button.enabled = self.sheet is not None

    def _row_chosen(self, row: dict[str, Any]) -> None:
        if "label" in row and self.measured.value is self.classes.layer:
            self.classes.pick(int(row["label"]))

    def export(self, path: str) -> None:
        """Write the table on show, measured afresh."""
        self.refresh()
        if self.sheet is None:
            raise ValueError(_NO_LABELS)
        sheet, is_counts = replace(self.sheet), self._shows_counts
        own = users_columns(sheet.layer).copy()

        def table() -> pd.DataFrame:
            tables = sheet.tables(own)
            return tables.counts if is_counts else tables.labels

        self.save_table(path, table)

    def _ask_path(self) -> None:
        self.ask_table_path(self.measured.value.name + " counts" * self._shows_counts, self.export)

    def start(self) -> None:
        self.refresh()
        if self.sheet is None:
            raise ValueError(_NO_LABELS)
        if not self._is_current:
            self._measure()
        layer, label, mask = self.classes.layer, self.classes.value, self.mask.value
        if layer is None or self.tables is None:
            raise ValueError("The classes are not known yet. Choose one when the table has come.")
        source, settings = self.sheet.source, self.form.read()
        if isinstance(source.layer, Labels):
            source = own_source(layer, self.viewer.dims)
        self.inputs = (layer, *source.layers, *([] if mask is None else [mask]))

        def done(found: tuple[Output, list[int]]) -> None:
            output, counts = found
            (objects,) = self.show_outputs([output], {"settings": settings}, source)
            self._origins[objects.unique_id] = layer.unique_id
            set_visible(objects, True)
            set_visible(layer, False)
            self.measured.value = objects
            frames = f" in {len(counts)} frames" * (len(counts) > 1)
            self.finish(f"Found {counted(sum(counts), 'object')}{frames}")

        self.jobs.submit("run", lambda: objects_output(layer, label, source, mask, settings), done)

    def _labels_chosen(self, *_: Any) -> None:
        layer, picker = self.measured.value, self.picker
        if layer is not None:
            with self._holding():
                image = image_under(self.viewer, layer, picker.image.value)
                if image is not None and image not in picker.layers:
                    picker.image.value = image
                if image is not None and (level := level_under(layer, image)) is not None:
                    picker.level.value = level
                self.uses_image.value = image is not None
                if covers_series(layer) and layer.unique_id not in self._origins:
                    picker.frames.value = True
        self.refresh()

    def clicked(self, position: Sequence[float]) -> None:
        if self.selection.pick(position):
            self._row_chosen(self.view.selected)

    def slice_changed(self) -> None:
        if self.source is not None and self._is_series:
            if self.source.frame_at(self.viewer.dims.point) in self.source.frames:
                self.selection.update()
            else:
                self.refresh()

    def layers_changed(self, event: Any) -> None:
        if event.type == "removed" and event.value is self.classes.layer:
            self.classes.layer, self._is_current = None, False
        image = self.picker.image.value
        with self._holding():
            super().layers_changed(event)
        # An image that is opened or closed changes the picker, but the labels keep their own.
        (self.refresh if self.picker.image.value is image else self._labels_chosen)()
        if self.classes.layer is None:
            self._measure()

    def _parent_changed(self, parent: Any) -> None:
        super()._parent_changed(parent)
        if parent is None:
            self._use(None)
        else:
            self.measured.refresh(self.viewer.layers)
            self.refresh()

    def forget(self) -> None:
        self.refresh()
        if not self._is_current:
            self._measure()


def _separate_bright(image: Cube) -> Any:
    values = as_raster(image).data[0]
    return separate_objects(values > values.mean(), image)
