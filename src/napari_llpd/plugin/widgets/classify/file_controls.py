"""Saving, opening and going on with a classifier, and handing it to the Batch widget."""

import os
from pathlib import Path
from typing import Any

from magicgui.widgets import Label
from qtpy.QtWidgets import QFileDialog

from ....classification.classifier import Classifier
from ...controls.basic import Choice, Rows, button, side_by_side
from ...controls.paths import ask_where_to_save, folder_of
from ...docking import open_widget
from ..batch import BatchWidget
from .mapping import MappingPanel
from .recent import Recent, recent_work, reopen

_FILTER = "Classifiers (*.llpd)"
# Going on opens the images that were painted on last. The others can be opened one by one.
_MOST_REOPENED = 12


class FileControls(Rows):
    def __init__(self, owner: MappingPanel) -> None:
        self._owner = owner
        #: The file that the user last saved or opened.
        self.path: Path | None = None
        # A file of the user's or under Recent, and the state of the work that it holds.
        self._in_file: tuple[Path | None, Any] = None, None
        self._listed_for: Any = ()
        self._recent: dict[str, Recent] = {}
        self.save_button = button(
            "Save…", "Save the classes and all strokes in one file.", self._ask_where
        )
        self.open_button = button(
            "Open…", "Apply a saved classifier, or go on teaching it.", self._ask_which
        )
        self.new_button = button("New", "Start afresh. This work stays under Recent.", self.new)
        self.recent = Choice("", "Your work is kept here as you go, whether you save it or not.")
        self.resume_button = button("Go on", "Open this work, with its images.", self.resume)
        self._recent_row = side_by_side(Label(value="Recent"), self.recent, self.resume_button)
        self._recent_row.native.layout().setStretch(1, 1)
        super().__init__(
            side_by_side(self.save_button, self.open_button, self.new_button), self._recent_row
        )
        owner.refreshed.connect(self.refresh)

    def refresh(self) -> None:
        teaching = self._owner.teaching
        self.save_button.enabled = bool(teaching.classifier.lessons)
        path, state = self._in_file
        own = teaching.autosave.path, path if state == self._state else None
        if self._listed_for != (teaching, own):
            self._listed_for = teaching, own
            found = [each for each in recent_work() if each.path not in own]
            self._recent = {str(each.path): each for each in found}
            self.recent.offer([(each.title, str(each.path)) for each in found], None)
            self.set_visible(bool(found), self._recent_row)
            other = "go on with recent work" if found else "try File > Open Sample"
            self._owner.idle_text = f"Open an image, or {other}."

    def save(self, path: str | os.PathLike[str]) -> None:
        def write() -> None:
            self._owner.teaching.named().save(path)
            self.path, self._in_file = Path(path), (Path(path), self._state)
            self._owner.set_notices(f"Saved {path}.")
            self._owner.report()

        self._owner.after_learning(write)

    def open(self, path: str | os.PathLike[str]) -> None:
        with self._owner.reporting():
            self._start_from(Classifier.load(path), f"Opened {Path(path).name}.")
            self.path, self._in_file = Path(path), (Path(path), self._state)

    def new(self) -> None:
        with self._owner.reporting():
            self._start_from(Classifier(), "")
            self.path = None

    def resume(self) -> None:
        """Open the work that is chosen under Recent, and the images that it was taught on."""
        owner = self._owner
        with owner.reporting():
            work = self._recent[self.recent.value]
            classifier = Classifier.load(work.path)
            self._start_from(classifier, "")
            self.path, self._in_file = None, (work.path, self._state)
            layers = [reopen(owner.viewer, o) for o in [*work.origins.values()][-_MOST_REOPENED:]]
            if layers := [layer for layer in layers if layer is not None]:
                owner.picker.image.value = layers[-1]
                owner.viewer.fit_to_view(layers=layers[-1:])

    def apply_to_folder(self) -> None:
        """Open the Batch widget with this classifier: in its own file, if that is up to date."""
        owner = self._owner

        def hand_over() -> None:
            owner.check_taught()
            path, state = self._in_file
            if path is None or state != self._state or not path.exists():
                path = owner.teaching.snapshot()
                self._in_file = path, self._state
            if path is None:
                raise ValueError("Save the classifier first.")
            batch = open_widget(owner.viewer, BatchWidget, "Batch")
            batch.use_classifier(path, self._folder)
            batch.leaves_unknown.value = owner.leave_unknown.value
            batch.say(f"The classifier is your work in Classify as it is now, kept in {path}.")

        owner.after_learning(hand_over)

    @property
    def _state(self) -> Any:
        teaching = self._owner.teaching
        return teaching.version, dict(teaching.names), dict(teaching.colours)

    @property
    def _folder(self) -> Path | None:
        """That of the chosen image."""
        return folder_of(self._owner.picker.image.value)

    def _start_from(self, classifier: Classifier, message: str) -> None:
        owner = self._owner
        had_lessons = bool(owner.teaching.classifier.lessons)
        owner.replace_teaching(classifier)
        for work in reversed(recent_work()):
            owner.teaching.autosave.origins |= work.origins
        owner.set_notices(message, "The earlier work is under Recent." * had_lessons)

    def _ask_where(self) -> None:
        usual = self.path or (self._folder or Path()) / "classifier.llpd"
        if path := ask_where_to_save(self.native, "Save the classifier", usual.parent, usual.name):
            self.save(path)

    def _ask_which(self) -> None:
        usual = str(self.path or self._folder or "")
        if path := QFileDialog.getOpenFileName(self.native, "Open a classifier", usual, _FILTER)[0]:
            self.open(path)
