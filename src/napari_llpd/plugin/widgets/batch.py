"""The Batch widget."""

import os
from pathlib import Path
from typing import Any

import napari.viewer
import pandas as pd
from napari.layers import Layer

from ...cli.batch import run_batch, summary
from ...cli.inputs import find_files
from ...cli.ledger import TABLES
from ...cli.work import BRIGHTEST, Outcome, Recipe
from ...measurement.objects import ObjectSettings
from ...segmentation.settings import SegmentSettings
from ..controls.basic import Choice, Count, Fold, Text, check_box, line_edit, tip
from ..controls.form import SettingsForm
from ..controls.paths import PathField
from ..controls.table import TableView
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
_MOST_ROWS = 2000


class BatchWidget(Panel):
    """Label a folder of images, and measure them into one table, as `napari-llpd` does."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer)
        self.images = PathField(
            "Images", "A folder, one file, or a pattern such as slides/*.tif.", "folder or pattern"
        )
        self.out = PathField(
            "Results", "The folder for the labels and the table. Run resumes there.", "folder"
        )
        self.overwrites = check_box("Overwrite", "Replace the results in the folder, this once.")
        methods = [("apply a classifier", "apply"), ("segment", "segment")]
        self.method = Choice("Method", "What labels each file.", methods)
        self.classifier = PathField(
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
        self.head.add(self.images, self.out, self.overwrites, self.method)
        self.head.add(self.classifier, self.like, self.counter, self.shares)

        self.objects = line_edit(
            "Class", "The class to separate into objects, for objects.csv.", ""
        )
        self.form = SettingsForm(ObjectSettings, omit=["seed"])
        self.form.controls["drop_border"].label = "Drop at border"
        self.objects_fold = Fold("Count objects", self.objects)
        self.form.lay_out(self.objects_fold.rows)
        self.ending = Choice("Format", "The format of the labels.", list(_FORMATS.items()))
        self.axes = Choice("Axes", "What the files' axes are, in their order.", list(_AXES.items()))
        self.scheduler = line_edit(
            "Dask scheduler", "Its workers must see the same paths.", "this computer"
        )
        self.leaves_unknown = check_box("Leave unknown at 0", "For pixels unlike every class.")
        self.options_fold = Fold(
            "Options", self.ending, self.axes, self.scheduler, self.leaves_unknown
        )
        self.problems, self.table = Text(), TableView()
        self.body.add(self.objects_fold, self.options_fold, self.problems, self.table)
        self._show_results([], None)
        self.cancel_button.tooltip = tip("Stop. The files that are done are kept, and Run resumes.")
        for signal in (self.method.changed, self.like.changed, self.out.chosen, self.jobs.changed):
            signal.connect(self._show_what_applies)
        self.images.chosen.connect(self._images_chosen)
        self._show_what_applies()

    def start(self) -> None:
        images, out = _filled(self.images, "the images"), _filled(self.out, "a folder for results")
        recipe, path = self._recipe(), Path(out, TABLES["labels"]).expanduser()
        overwrite, scheduler = self.overwrites.value, self.scheduler.value.strip()
        self._show_results([], None)

        def work() -> tuple[list[Outcome], pd.DataFrame | None]:
            outcomes = run_batch([images], out, recipe, overwrite=overwrite, scheduler=scheduler)
            return outcomes, _first_rows(path) if path.exists() else None

        def done(value: tuple[list[Outcome], pd.DataFrame | None]) -> None:
            outcomes, table = value
            self.overwrites.value = False
            self._show_results(outcomes, table)
            notes = [] if table is None else [f"The table is {path}"]
            if table is not None and len(table) == _MOST_ROWS:
                notes.append(f"These are its first {_MOST_ROWS:,} rows.")
            self.finish(summary(outcomes), notes)
            if any(outcome.status == "failed" for outcome in outcomes):
                self.complain(self._message)

        self.jobs.submit("run", work, done)

    def use_classifier(self, path: Path, images: Path | None = None) -> None:
        """Get ready to apply a saved classifier, to this folder unless another is chosen."""
        self.method.value, self.classifier.value = "apply", str(path)
        if images is not None and not self.images.value:
            self.images.value = str(images)
        self._images_chosen()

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

    def _show_results(self, outcomes: list[Outcome], table: pd.DataFrame | None) -> None:
        ordered = sorted(outcomes, key=lambda outcome: outcome.status != "failed")
        lines = [line for outcome in ordered for line in outcome.lines()]
        rest = [f"… and {len(lines) - _MOST_LISTED:,} more."] * (len(lines) > _MOST_LISTED)
        self.problems.value = "\n".join([*lines[:_MOST_LISTED], *rest])
        self.table.show_table(pd.DataFrame() if table is None else table)
        self.body.set_visible(bool(lines), self.problems)
        self.body.set_visible(table is not None, self.table)
        self.body.native.layout().setStretchFactor(
            self.body.row(self.table).native, table is not None
        )

    def _show_what_applies(self) -> None:
        applies = self.method.value == "apply"
        self.head.set_visible(applies, self.classifier)
        self.head.set_visible(_is_folder(self.out.value) or self.overwrites.value, self.overwrites)
        self.head.set_visible(not applies, self.like, self.shares)
        self.head.set_visible(not applies and self.like.value is None, self.counter)
        self.options_fold.rows.set_visible(applies, self.leaves_unknown)
        self.objects.native.setPlaceholderText(f"number or {'name' if applies else BRIGHTEST}")

    def _images_chosen(self) -> None:
        def done(paths: list[Path]) -> None:
            self.say(f"{counted(len(paths), 'image')} found.")

        def work() -> list[Path]:
            return [path for path in find_files([images]) if path.exists()]

        if (images := self.images.value) and not self.is_running:
            if _is_folder(images) and not self.out.value:
                self.out.value = str(Path(images, "results"))
            self.jobs.submit("count", work, done)


def _has_settings(layer: Layer) -> bool:
    return "legs" in layer.metadata.get("settings", ())


def _is_folder(text: str) -> bool:
    # `Path` would raise for a name that is too long, or the home of a user who does not exist.
    return os.path.isdir(os.path.expanduser(text))  # noqa: PTH111, PTH112


def _first_rows(path: Path) -> pd.DataFrame:
    # A class may be called "None" or "NA".
    return pd.read_csv(path, nrows=_MOST_ROWS, keep_default_na=False, na_values=[""])


def _filled(field: PathField, what: str) -> str:
    if not field.value:
        raise ValueError(f"Choose {what}.")
    return field.value
