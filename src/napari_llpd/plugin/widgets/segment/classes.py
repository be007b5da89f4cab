"""Merging, splitting and naming segments, in the layer as it is now."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels

from ...controls.basic import Fold, button, side_by_side
from ...controls.classes import ClassTable
from ...layers.classes import class_colours, class_names, set_class_colours, set_class_names
from ...layers.display import MAX_BYTES_IN_MEMORY
from ...layers.outputs import Output, frames_of, labels_output
from ...layers.ownership import checksums
from ...layers.results import describe, overwrite
from ...layers.tables import Measurement, frame_labels
from ..panel import ImagePanel

_MOST_ROWS = 1000


class _Edit(NamedTuple):
    """A result, and the labels that the layer gets with it."""

    result: Any
    frames: Sequence[Any]
    names: Mapping[int, str]
    message: str


class _Step(NamedTuple):
    """All that undoing an edit puts back, and the checksums of what the edit left."""

    result: Any
    output: Output
    recorded: dict[Any, int | None]
    left: dict[Any, int | None]


class ClassesFold(Fold):
    """The table of segments. `edited` gets each new result, and whether its labels are new."""

    def __init__(
        self, owner: ImagePanel, result: Callable[[], Any], edited: Callable[[Any, bool], None]
    ) -> None:
        self._owner, self._result, self._edited = owner, result, edited
        self._history: list[_Step] = []
        self.table = ClassTable()
        select = "Select in the table, or click segments in the image."
        self.merge_button = button("Merge", f"Make one segment of several. {select}", self.merge)
        self.split_button = button("Split", f"Make two segments of one. {select}", self.split)
        self.undo_button = button("Undo", "Take back the last merge or split.", self.undo)
        buttons = side_by_side(self.merge_button, self.split_button, self.undo_button)
        super().__init__("Merge, split and name", self.table, buttons, is_open=True)
        self.table.itemSelectionChanged.connect(self._enable)
        self.table.renamed.connect(self.rename)
        self.table.recoloured.connect(self._recolour)
        self._enable()

    @property
    def _layer(self) -> Labels:
        if (layer := self._owner.find("segments")) is None:
            raise ValueError("The layer of segments is gone. Run again.")
        return layer

    def restart(self) -> None:
        """Follow a result whose segments are new."""
        self._history = []
        for kind in ("edit", "rename"):
            self._owner.jobs.cancel(kind)
        self.table.select(())
        self._enable()

    def show_segments(self, layer: Labels, measurement: Measurement) -> None:
        table = measurement.table.nlargest(_MOST_ROWS, "size").sort_values("label")
        labels = table["label"].tolist()
        shares = dict(zip(labels, map("{:.1%}".format, table["share"]), strict=True))
        names = class_names(layer.features)
        self.table.show_classes(labels, names, class_colours(layer, labels), shares)
        self._enable()

    def clicked(self, position: Sequence[float]) -> None:
        """Add the segment under a click to the selection, or take it out."""
        owner, active = self._owner, self._owner.viewer.layers.selection.active
        source, layer = owner.source, owner.find("segments")
        if layer is None or source is None or (active is not None and active.mode != "pan_zoom"):
            return
        if self.isExpanded() and (pixel := source.pixel_at(position)):
            labels = frame_labels(layer, source, source.frame_at(position), copy=False)
            self.table.select({*self.table.selected} ^ {int(labels[pixel])})

    def rename(self, label: int, name: str) -> None:
        with self._owner.reporting():
            layer = self._layer
            names = {k: v for k, v in (class_names(layer.features) | {label: name}).items() if v}
            set_class_names(layer, names)

            def done(result: Any) -> None:
                layer.metadata.update(describe(result))
                self._edited(result, False)

            self._owner.jobs.submit(
                "rename", lambda: with_layers_names(self._result(), names), done
            )

    def merge(self) -> None:
        labels = self.table.selected

        def merged(result: Any, frames: Sequence[Any], names: dict[int, str]) -> _Edit:
            # A label that was painted by hand is unknown to the result.
            known = [label for label in labels if label in result.label_values]
            target = (known or labels)[0]
            if given := [names.pop(label) for label in (target, *labels) if label in names]:
                names[target] = given[0]
            frames = [np.where(np.isin(each, labels, kind="sort"), target, each) for each in frames]
            message = f"Merged {', '.join(map(str, labels))} into {target}."
            return _Edit(result.merge(known) if len(known) > 1 else result, frames, names, message)

        self._submit(merged)

    def split(self) -> None:
        (label,) = self.table.selected

        def parted(result: Any, frames: Sequence[Any], names: dict) -> _Edit:
            if label not in result.label_values:
                raise ValueError(f"Label {label} was painted by hand, so it cannot be split.")
            after = result.split(label)
            added = int(np.setdiff1d(after.label_values, result.label_values)[0])
            is_taken = added in names or any((each == added).any() for each in frames)
            free = 1 + max(*names, *(int(each.max()) for each in frames), 0) if is_taken else added
            frames = [
                np.where((new == added) & (old == label), np.min_scalar_type(free).type(free), old)
                for old, new in zip(frames, frames_of(after), strict=True)
            ]
            return _Edit(after, frames, names, f"Split {label} into {label} and {free}.")

        self._submit(parted)

    def undo(self) -> None:
        with self._owner.reporting():
            layer, step, source = self._layer, self._history[-1], self._owner.source
            assert source is not None
            if checksums(layer, step.left) != step.left:
                raise ValueError("The layer was painted on since. Undo that first, with Ctrl+Z.")
            self._history.pop()
            names = {**(step.output.names or {}), **class_names(layer.features)}
            overwrite(layer, source, replace(step.output, names=names), describe(step.result))
            layer.llpd_record.checksums |= step.recorded
            self._finish(step.result, "Undone.")

    def _submit(self, change: Callable[..., _Edit]) -> None:
        owner = self._owner
        with owner.reporting():
            layer, source = self._layer, owner.source
            assert source is not None
            if source.frame_at(owner.viewer.dims.point) not in source.frames:
                raise ValueError("The last run was on another frame. Run on this one first.")
            if not getattr(self._result(), "shares_classes", True):
                raise ValueError(
                    "These frames were segmented each on its own. Run on the one on show, or find "
                    "recurring materials, which are the same in all frames."
                )
            names = class_names(layer.features)

            def work() -> tuple[Output, _Edit, Output]:
                views = [frame_labels(layer, source, frame, copy=False) for frame in source.frames]
                before = labels_output(source, "segments", views, names=names)
                edit = change(self._result(), views, dict(names))
                after = labels_output(source, "segments", edit.frames, names=edit.names)
                result = with_layers_names(edit.result, edit.names)
                return before, edit._replace(result=result, frames=()), after

            def done(value: tuple[Output, _Edit, Output]) -> None:
                before, edit, after = value
                has_changed = checksums(layer, before.checksums) != before.checksums
                if has_changed or class_names(layer.features) != names or layer != self._layer:
                    raise ValueError("The layer changed meanwhile. Try again.")
                record = layer.llpd_record
                n_kept = MAX_BYTES_IN_MEMORY // int(np.prod(before.slots.shape))
                step = _Step(self._result(), before, dict(record.checksums), after.checksums)
                self._history = [*self._history, step][-max(n_kept, 1) :]
                overwrite(layer, source, after, describe(edit.result))
                record.checksums |= dict.fromkeys(after.checksums)
                self._finish(edit.result, edit.message)

            if not owner.is_running:
                owner.jobs.submit("edit", work, done)

    def _finish(self, result: Any, message: str) -> None:
        self.table.select(())
        self._edited(result, True)
        self._enable()
        self._owner.say(message)

    def _recolour(self, label: int, colour: Sequence[float]) -> None:
        with self._owner.reporting():
            set_class_colours(self._layer, {label: colour})

    def _enable(self) -> None:
        n_selected = len(self.table.selected)
        self.merge_button.enabled, self.split_button.enabled = n_selected > 1, n_selected == 1
        self.undo_button.enabled = bool(self._history)


def with_layers_names(result: Any, names: Mapping[int, str]) -> Any:
    """The result with a layer's names, and no others."""
    wanted = {label: names.get(label, "") for label in result.label_values.tolist()}
    is_same = result.names == {label: name for label, name in wanted.items() if name}
    return result if is_same else result.rename(wanted)
