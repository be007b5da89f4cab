"""The Batch widget."""

from functools import partial
from pathlib import Path
from typing import Any

import napari.viewer
from magicgui.widgets import LineEdit
from napari.layers import Layer
from qtpy.QtWidgets import QFileDialog

from ...cli.batch import run_batch, summary
from ...cli.inputs import find_files
from ...cli.ledger import TABLES
from ...cli.work import BRIGHTEST, Outcome, Recipe
from ...measurement.objects import ObjectSettings
from ...segmentation.settings import SegmentSettings
from ..controls.basic import Choice, Count, Fold, Text, button, check_box, side_by_side, tip
from ..controls.form import SettingsForm
from .panel import Panel, counted

_FORMATS = {
    "GeoTIFF or OME-TIFF": ".tif",
    "OME-TIFF": ".ome.tif",
    "OME-Zarr": ".ome.zarr",
    "ENVI Classification": ".hdr",
}
_AXES = {
    "as the files say": None,
    "planes (ZYX)": "ZYX",
    "frames (TYX)": "TYX",
    "channels (CYX)": "CYX",
    "frames of planes (TZYX)": "TZYX",
    "frames of channels (TCYX)": "TCYX",
    "planes of channels (ZCYX)": "ZCYX",
}
_MOST_LISTED = 50


class BatchWidget(Panel):
    """Label a folder of images, and measure them into one table, as `napari-llpd` does."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer)
        self.outcomes: list[Outcome] = []
        self.images = self._path_row(
            "Images", "A folder, one file, or a pattern such as slides/*.tif.", "folder or pattern"
        )
        self.out = self._path_row(
            "Results", "The folder for the labels and the table. Run resumes there.", "folder"
        )
        methods = [("apply a classifier", "apply"), ("segment", "segment")]
        self.method = Choice("Method", "What labels each file.", methods)
        self.head.add(self.method)
        self.classifier = self._path_row(
            "Classifier", "A file saved from Classify.", ".llpd file", "Classifiers (*.llpd)"
        )
        self.like = self.layer_choice(
            "Settings of", "Segment as this result of Segment was.", none="defaults"
        )
        self.like.accepts = _has_settings
        self.like.refresh(self.viewer.layers)
        self.counter = Count(SegmentSettings.declarations()["n_segments"])
        self.shares = check_box(
            "Same classes in every file",
            "With materials, find one set for all files, so that a label means the same in each.",
            True,
        )
        self.head.add(self.like, self.counter, self.shares)

        self.objects = _field("Class", "The class to separate into objects, for objects.csv.", "")
        self.form = SettingsForm(ObjectSettings, omit=["seed"])
        self.form.controls["drop_border"].label = "Drop at border"
        self.objects_fold = Fold("Count objects", self.objects)
        self.form.lay_out(self.objects_fold.rows)
        self.ending = Choice("Format", "The format of the labels.", list(_FORMATS.items()))
        self.axes = Choice("Axes", "What the files' axes are, in their order.", list(_AXES.items()))
        self.scheduler = _field(
            "Dask scheduler", "Its workers must see the same paths.", "this computer"
        )
        self.leaves_unknown = check_box("Leave unknown at 0", "For pixels unlike every class.")
        self.overwrites = check_box("Overwrite", "Replace the results in the folder, this once.")
        self.options_fold = Fold(
            "Options", self.ending, self.axes, self.scheduler, self.leaves_unknown, self.overwrites
        )
        self.problems = Text()
        self.body.add(self.objects_fold, self.options_fold, self.problems)
        self.cancel_button.tooltip = tip("Stop. The files that are done are kept, and Run resumes.")
        for control in (self.method, self.like):
            control.changed.connect(self._show_what_applies)
        self.images.native.editingFinished.connect(self._count_images)
        self._show_what_applies()

    def start(self) -> None:
        images, out = _filled(self.images, "the images"), _filled(self.out, "a folder for results")
        recipe, self.problems.value = self._recipe(), ""
        overwrite, scheduler = self.overwrites.value, self.scheduler.value.strip()
        work = partial(run_batch, [images], out, recipe, overwrite=overwrite, scheduler=scheduler)

        def done(outcomes: list[Outcome]) -> None:
            self.outcomes, self.overwrites.value = outcomes, False
            ordered = sorted(outcomes, key=lambda outcome: outcome.status != "failed")
            lines = [line for outcome in ordered for line in outcome.lines()]
            rest = [f"… and {len(lines) - _MOST_LISTED:,} more."] * (len(lines) > _MOST_LISTED)
            self.problems.value = "\n".join([*lines[:_MOST_LISTED], *rest])
            table = Path(out, TABLES["labels"]).expanduser()
            self.finish(summary(outcomes), [f"The table is {table}"] * table.exists())
            if ordered[0].status == "failed":
                self.complain(self._message)

        self.jobs.submit("run", work, done)

    def use_classifier(self, path: Path, images: Path | None = None) -> None:
        """Get ready to apply a saved classifier, to this folder unless another is chosen."""
        self.method.value, self.classifier.value = "apply", str(path)
        if images is not None and not self.images.value:
            self.images.value = str(images)
            self.out.value = self.out.value or str(images / "results")
        self._count_images()

    def cancel(self) -> None:
        super().cancel()
        self.say("Stopped. Run goes on from here.")

    def _recipe(self) -> Recipe:
        objects = self.objects.value.strip() or None
        chosen = {k: v for k, v in self.form.read().items() if v != self.form.defaults[k]}
        shared: dict[str, Any] = {"ending": self.ending.value, "axes": self.axes.value}
        shared |= {"objects": objects, "object_settings": chosen if objects else {}}
        if self.method.value == "apply":
            path = Path(_filled(self.classifier, "a classifier's file")).expanduser()
            return Recipe(classifier=path, leave_unknown=self.leaves_unknown.value, **shared)
        layer = self.like.value
        settings = layer.metadata["settings"] if layer else {"n_segments": self.counter.wanted}
        return Recipe(settings=dict(settings), share_classes=self.shares.value, **shared)

    def _path_row(self, label: str, help: str, hint: str, kinds: str | None = None) -> LineEdit:
        """A path to type, or to browse for: a folder, or else a file of these kinds."""
        field = _field("", help, hint)

        def browse() -> None:
            if kinds is None:
                chosen = QFileDialog.getExistingDirectory(self.native, label, field.value)
            else:
                chosen = QFileDialog.getOpenFileName(self.native, label, field.value, kinds)[0]
            if chosen:
                field.value = chosen
                field.native.editingFinished.emit()

        browser = button("…", help, browse)
        browser.max_width = 30
        row = side_by_side(field, browser, label=label)
        row.tooltip = tip(help)
        self.head.add(row)
        if kinds is not None:
            self._classifier_row = row
        return field

    def _show_what_applies(self) -> None:
        applies = self.method.value == "apply"
        self.head.set_visible(applies, self._classifier_row)
        self.head.set_visible(not applies, self.like, self.shares)
        self.head.set_visible(not applies and self.like.value is None, self.counter)
        self.options_fold.rows.set_visible(applies, self.leaves_unknown)
        self.objects.native.setPlaceholderText(f"number or {'name' if applies else BRIGHTEST}")

    def _count_images(self) -> None:
        def done(paths: list[Path]) -> None:
            self.say(f"{counted(sum(map(Path.exists, paths)), 'image')} found.")

        if (images := self.images.value.strip()) and not self.is_busy:
            self.jobs.submit("count", lambda: find_files([images]), done)


def _has_settings(layer: Layer) -> bool:
    return "legs" in layer.metadata.get("settings", ())


def _field(label: str, help: str, hint: str) -> LineEdit:
    field = LineEdit(label=label, tooltip=tip(help))
    field.native.setPlaceholderText(hint)
    return field


def _filled(field: LineEdit, what: str) -> str:
    # Windows puts quotes around a path that is copied.
    if not (text := field.value.strip().strip('"')):
        raise ValueError(f"Choose {what}.")
    return text
