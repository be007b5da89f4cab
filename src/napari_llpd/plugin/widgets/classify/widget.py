"""The Classify widget."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import napari.viewer
import numpy as np
from napari.layers import Labels, Points

from ....images.raster import Raster
from ...controls.basic import Fold, Text, button, in_columns, side_by_side, tip
from ...controls.features import CompareControl
from ...controls.form import Field
from ...layers.ownership import image_of, record_of
from ...layers.tables import whole_table
from ..false_colour import false_colour_button
from ..panel import counted
from .class_list import ClassList
from .file_controls import FileControls
from .importing import ImportedStrokes, import_strokes
from .mapping import MappingPanel
from .outputs import MAP, classify_corners
from .painted import PaintedImage
from .taught_on import TaughtOnFold


class ClassifyWidget(MappingPanel):
    """Paint a few strokes of each class, and the map follows: in any image, frame or file."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer)
        self.run_button.text = "Apply"
        self.run_button.tooltip = tip("Make the map of the image or frame on show.")
        self.classes = ClassList(self)
        self.composite_button = false_colour_button(self)
        self.head.add(self.composite_button, self.classes)
        self.body.add(in_columns([self.is_live, self.leave_unknown, *self.extras.values()]))
        self.compare = CompareControl(self.form, self.body, self.jobs, self.say)
        self.frames_button = button(
            "Apply to all frames", "Make the map of the whole series.", self.apply_to_all_frames
        )
        self.files = FileControls(self)
        self.folder_button = button(
            "Apply to a folder…",
            "Go on to the Batch widget, for the labels of many files and one table.",
            self.files.apply_to_folder,
        )
        self.export_button = button(
            "Export table…", "Save each class's area and means in this map as CSV.", self._ask_path
        )
        self.lessons = TaughtOnFold(self)
        self.other_layer = self.layer_choice(
            "", "Labels, points, or a result of Segment.", (Labels, Points)
        )
        self.other_layer.accepts = self._can_import
        self.take_button = button("Take", "Copy it into this image's strokes.", self.take)
        taking = side_by_side(self.other_layer, self.take_button)
        taking.native.layout().setStretch(0, 1)
        self.import_fold = Fold(
            "Strokes from another layer",
            Text("Labels and points are copied as they are. A segmentation gives patches."),
            taking,
        )
        onward = side_by_side(self.folder_button, self.export_button)
        self.body.add(self.frames_button, onward, self.files, self.lessons, self.import_fold)

        self.form.write(self.teaching.settings)
        self.compare.folder.value = self.teaching.settings.weights_folder or ""
        self.compare.weights_changed.connect(self._settings_edited)
        for control in self.form.controls.values():
            # A number counts once it is typed in full.
            edited = (
                control.native.editingFinished if isinstance(control, Field) else control.changed
            )
            edited.connect(self._settings_edited)
        self.refreshed.connect(self._enable)
        self.complete()
        self._image_changed()
        self.report()

    def take(self) -> None:
        """Copy the layer that is chosen into the strokes."""
        with self.reporting():
            image, layer = self.chosen_image(), self.other_layer.value
            if layer is None:
                raise ValueError("There is no Labels or Points layer to take strokes from.")
            source, known = self.picker.as_shown(), self.teaching.used_classes
            work = partial(import_strokes, layer, source, known, self.classes.selected)
            self.jobs.submit("take", work, partial(self._add_imported, image, layer))

    def export(self, path: str) -> None:
        """Write the table of the map, as it is now, as CSV."""
        with self.reporting():
            image = self.chosen_image()
            if (layer := self.find(MAP, image.source)) is None:
                raise ValueError("There is no map yet. Paint two classes, or press Apply.")
            source, n_stale = image.source, self.n_stale_frames(image)
            stale = f"The map is missing or out of date in {counted(n_stale, 'frame')}."
            self.save_table(path, partial(whole_table, layer, source), stale * bool(n_stale))

    def reset(self) -> None:
        self.form.write({k: v for k, v in self.form.defaults.items() if k != "features"})
        self.show_what_applies()
        self._settings_edited()

    def show_what_applies(self) -> None:
        super().show_what_applies()
        self.composite_button.visible = self.picker.has_bands
        self.compare.refresh()

    def warm_up_for(self, like: Raster) -> None:
        self.dry_run(classify_corners, like)

    def used_settings(self, settings: Any, raster: Raster) -> Collection[str]:
        unused = {"feature_scale"} if settings.features != "dinov2" else set()
        return {*super().used_settings(settings, raster)} - unused

    def _add_imported(
        self, image: PaintedImage, layer: Labels | Points, imported: ImportedStrokes
    ) -> None:
        own, shape = self.classes.open_layer(), image.source.shape
        for frame, (where, labels) in imported.frames.items():
            strokes = np.zeros(shape, np.min_scalar_type(labels.max()))
            strokes[where] = labels
            image.add(frame, strokes, can_undo=True)
            if 2 * len(labels) > strokes.size:
                own.opacity = 0.4
        self.teaching.take_classes(imported.labels, imported.names, imported.colours)
        self.classes.redraw()
        self.classes.select(self.classes.selected or imported.labels[0])
        self.classes.paint()
        # Labels would cover the map, while points show where their single pixels are.
        layer.visible = layer.visible and isinstance(layer, Points)
        n_pixels = sum(len(labels) for _, labels in imported.frames.values())
        message = f"Took {counted(n_pixels, 'pixel')} from {layer.name}."
        self.after_learning(lambda: self.notices.append(message))

    def _settings_edited(self, *_: Any) -> None:
        with self.reporting():
            values = self.form.read(with_hidden=True)
            self.teaching.settings = replace(self.teaching.settings, **values)
            self.set_notices()
            self.update_soon()

    def _can_import(self, layer: Any) -> bool:
        """The user's layers can, and those of ours on this image that are not in use here."""
        if (record := record_of(layer)) is None:
            return True
        is_own = any(layer is image.layer for image in self.teaching.images)
        is_own = is_own or record.owner == type(self).__name__
        return not is_own and image_of(self.viewer, layer) in self.picker.layers

    def _enable(self) -> None:
        self.other_layer.refresh(self.viewer.layers)
        image, can_predict = self.current, self.teaching.can_predict
        self.body.set_visible(image is not None and image.source.n_frames > 1, self.frames_button)
        for each in (self.frames_button, self.folder_button, self.export_button):
            each.enabled = can_predict

    def _parent_changed(self, parent: Any) -> None:
        super()._parent_changed(parent)
        if not self.is_open:
            self.classes.follow(None)

    def _ask_path(self) -> None:
        name = getattr(self.picker.image.value, "name", "")
        self.ask_table_path(f"{name} classes".strip(), self.export)
