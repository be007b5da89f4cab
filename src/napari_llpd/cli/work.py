"""What is done with one file. It can be done in another process."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..images.cube import Cube
from ..io import read_cube, write_labels
from ..io.atomic import remove_partial
from ..measurement.objects import ObjectSettings, separate_objects
from ..measurement.tables import measure
from ..runtime import checkpoint
from ..segmentation.segment import segment
from ..segmentation.settings import MAX_SEGMENTS, SegmentSettings
from .inputs import Item
from .ledger import Ledger, digest
from .shared_classes import SharedClasses, brightest_label, kind_of

if TYPE_CHECKING:
    from ..classification.classifier import Classifier

ENDINGS = (".tif", ".ome.tif", ".ome.zarr", ".hdr")
BRIGHTEST = "brightest"
_APART = "It was segmented on its own, so its labels do not match the other files'."


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that decides a batch's results.

    With a `classifier` file that is applied, and else files are segmented with `settings`. Files
    `share_classes` if they can. `objects` is the number or name of a class to separate, or
    "brightest". `axes` and `variable` are those of `read_cube`.
    """

    classifier: Path | None = None
    leave_unknown: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    share_classes: bool = True
    objects: str | None = None
    object_settings: Mapping[str, Any] = field(default_factory=dict)
    ending: str = ".tif"
    axes: str | None = None
    variable: str | None = None

    def __post_init__(self) -> None:
        SegmentSettings.from_keywords(self.settings)
        ObjectSettings.from_keywords(self.object_settings)
        if self.ending not in ENDINGS:
            raise ValueError(f"The format must be one of {', '.join(ENDINGS)}; got {self.ending!r}")
        if self.classifier is None and self.objects not in (None, BRIGHTEST):
            most = self.settings.get("n_segments") or MAX_SEGMENTS
            if self.objects not in map(str, range(1, most + 1)):
                raise ValueError(
                    f"The class of the objects must be {BRIGHTEST}, or a number from 1 to {most}; "
                    f"got {self.objects!r}"
                )
        if self.object_settings and self.objects is None:
            raise ValueError(f"{', '.join(self.object_settings)} needs a class of objects")

    def as_text(self) -> dict[str, str]:
        """Each choice that was made, to compare with another run's. A classifier is its content."""
        flat = dict(vars(self))
        flat |= {**flat.pop("settings"), **flat.pop("object_settings"), "weights_folder": None}
        flat["classifier"] = self.classifier and digest(self.classifier)[:16]
        return {key: str(value) for key, value in flat.items() if value is not None}


class Outcome(NamedTuple):
    """What became of a file: "done", "skipped" as done before, or "failed" for a `reason`."""

    title: str
    status: str
    reason: str = ""
    notes: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        """What to tell the user, each beginning with the file's name."""
        texts = filter(None, (self.reason, *self.notes))
        return [text if text.startswith(self.title) else f"{self.title}: {text}" for text in texts]


@dataclass(frozen=True)
class Work:
    """A recipe, with its classifier loaded or its shared classes found."""

    recipe: Recipe
    folder: Path
    classifier: "Classifier | None" = None
    shared: SharedClasses | None = None
    is_one_of_many: bool = False

    @property
    def weights(self) -> str | None:
        return self.recipe.settings.get("weights_folder")

    def outputs(self, item: Item) -> dict[str, Path]:
        kinds = ("labels",) if self.recipe.objects is None else ("labels", "objects")
        return {kind: self.folder / f"{item.stem}_{kind}{self.recipe.ending}" for kind in kinds}

    def read(self, item: Item) -> Cube:
        cube = read_cube(item.path, self.recipe.variable, axes=self.recipe.axes)
        if cube.channel_axis == "auto":
            raise ValueError(
                f"{item.path.name} has shape {cube.data.shape}, and does not say what its axes "
                "are. State the axes: ZYX for planes, TYX for frames or CYX for channels."
            )
        return replace(cube, file_name=item.title)

    def __call__(self, item: Item, is_on_worker: bool = False) -> Outcome:
        try:
            checkpoint(f"Reading {item.title}")
            cube = self.read(item)
            is_tiled = type(cube.data) is not np.ndarray or self.recipe.settings.get("tile_size")
            # A task that waits for its tiles' tasks must leave them its place on the worker.
            with _stepping_aside() if is_on_worker and is_tiled else nullcontext():
                return Outcome(item.title, "done", notes=self._process(item, cube))
        except MemoryError:
            return Outcome(item.title, "failed", "There is not enough memory.")
        except Exception as error:
            is_plain = isinstance(error, ValueError | TypeError | OSError)
            return Outcome(item.title, "failed", str(error) if is_plain else repr(error))

    def _process(self, item: Item, cube: Cube) -> tuple[str, ...]:
        labels, names, colours, notes = self._label(cube)
        ledger, outputs = Ledger(self.folder), self.outputs(item)
        if (ledger.entry(item.stem) or {}).get("is_writing"):
            for path in outputs.values():
                remove_partial(path)
        entry = ledger.begin(item, list(outputs.values()))
        write_labels(outputs["labels"], labels, cube, names, colours)
        if not isinstance(labels, np.ndarray):
            # Lazy labels would be computed again, and are quicker read.
            labels = read_cube(outputs["labels"]).data
        tables = {"labels": measure(labels, cube, names=names or None)}
        if "objects" in outputs:
            mask = labels == self._class_of_objects(tables["labels"], cube)
            objects = separate_objects(mask, cube, **self.recipe.object_settings)
            write_labels(outputs["objects"], objects, cube)
            tables["objects"] = measure(objects, cube)
        ledger.finish(item.stem, entry, tables)
        return notes

    def _label(self, cube: Cube) -> tuple[Any, Any, Any, tuple[str, ...]]:
        """The labels, their names and colours, and notes."""
        shared = self._shared_by(cube)
        classifier = self.classifier if shared is None else shared.classifier
        if classifier is not None:
            labels = classifier.predict(
                cube,
                leave_unknown=self.recipe.leave_unknown,
                no_data=self.recipe.settings.get("no_data"),
            )
            return labels, classifier.names, classifier.colours, ()
        result = segment(cube, **self.recipe.settings)
        could_share = self.shared is not None or result.settings.legs == "materials"
        is_apart = could_share and self.is_one_of_many and self.recipe.share_classes
        return result.labels, None, None, (*[_APART] * is_apart, *result.notes)

    def _shared_by(self, cube: Cube) -> SharedClasses | None:
        if self.shared is None:
            return None
        raster = SegmentSettings.from_keywords(self.recipe.settings).read(cube.frame(0))
        return self.shared if kind_of(raster) == self.shared.kind else None

    def _class_of_objects(self, table: Any, cube: Cube) -> int:
        if self.classifier is not None:
            return class_named(self.classifier, str(self.recipe.objects))
        if self.recipe.objects != BRIGHTEST:
            return int(str(self.recipe.objects))
        # Among shared classes it is the same one in a file that has none of it.
        shared = self._shared_by(cube)
        return brightest_label(table) if shared is None else shared.brightest


def class_named(classifier: "Classifier", wanted: str) -> int:
    """The label that has this name, or else this number."""
    names = {label: classifier.names.get(label) for label in classifier.classes}
    labels = {str(label): label for label in names}
    labels |= {name: label for label, name in names.items() if name}
    if wanted not in labels:
        listed = (f"{label} ({name})" if name else str(label) for label, name in names.items())
        raise ValueError(f"The classifier has no class {wanted!r}. It has {', '.join(listed)}.")
    return labels[wanted]


def _stepping_aside() -> Any:
    from distributed import worker_client

    return worker_client()
