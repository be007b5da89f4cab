"""The list of the images and frames that teach."""

import numpy as np
from qtpy.QtWidgets import QListWidget

from ....classification.learning.lessons import Lesson
from ...controls.basic import Fold, button, side_by_side, tip
from ...layers.source import Frame, Source
from ...layers.world import to_world
from .mapping import MappingPanel
from .recent import reopen

_ROW_HEIGHT, _MOST_VISIBLE_ROWS = 22, 5


class TaughtOnFold(Fold):
    def __init__(self, owner: MappingPanel) -> None:
        self._owner = owner
        self._texts: list[str] = []
        self.list = QListWidget()
        self.list.setToolTip(
            tip("The strokes on all of these teach, whether they are open or not.")
        )
        self.list.setStyleSheet(f"QListWidget::item {{ height: {_ROW_HEIGHT}px; padding: 0 }}")
        self.show_button = button("Show", "Go to it, and open its file if need be.", self.go_to)
        self.forget_button = button("Forget", "Remove its strokes.", self.forget)
        super().__init__("Taught on", self.list, side_by_side(self.show_button, self.forget_button))
        self.list.itemDoubleClicked.connect(lambda _: self.go_to())
        self.list.currentRowChanged.connect(lambda _: self._enable())
        owner.refreshed.connect(self.refresh)
        self._enable()

    @property
    def _lesson(self) -> Lesson:
        return self._owner.teaching.classifier.lessons[self.list.currentRow()]

    def refresh(self) -> None:
        texts = [self._title(lesson) for lesson in self._owner.teaching.classifier.lessons]
        if texts != self._texts:
            self._texts = texts
            self.list.clear()
            self.list.addItems(texts)
            self.list.setFixedHeight(min(len(texts), _MOST_VISIBLE_ROWS) * _ROW_HEIGHT + 8)
            self.setText(f"Taught on ({len(texts)})")
        self._owner.body.set_visible(bool(texts), self)

    def go_to(self) -> None:
        owner = self._owner
        with owner.reporting():
            lesson = self._lesson
            if frames := owner.teaching.frames_of(lesson):
                image, frame = frames[0]
                owner.picker.image.value = image.source.layer
                self._show_frame(image.source, frame)
                return
            origin = owner.teaching.autosave.origins.get(lesson.digest)
            if origin is None or (layer := reopen(owner.viewer, origin)) is None:
                raise ValueError(
                    f"The file of {lesson.name} is not known, or gone. Open it yourself."
                )
            owner.picker.image.value = layer

    def forget(self) -> None:
        owner, teaching = self._owner, self._owner.teaching
        with owner.reporting():
            lesson = self._lesson
            owner.jobs.cancel()
            teaching.snapshot()
            for image, frame in teaching.frames_of(lesson):
                image.erase(frames=[frame])
            teaching.set_classifier(teaching.classifier.copy().forget([lesson]))
            teaching.save_soon()
            owner.set_notices(f"Forgot {lesson.name}. The classifier as it was is under Recent.")
            self.refresh()
            owner.update_soon()

    def _title(self, lesson: Lesson) -> str:
        for image, frame in self._owner.teaching.frames_of(lesson):
            return image.source.layer.name + ("" if frame is None else f", frame {frame}")
        return f"{lesson.name} (not open)"

    def _show_frame(self, source: Source, frame: Frame) -> None:
        dims, axis = self._owner.viewer.dims, source.time_axis
        if axis is not None:
            pixel = np.eye(source.ndim + 1)[-1]
            pixel[axis] = frame
            position = to_world(source.layer, dims.units, source.level) @ pixel
            dims.set_point(dims.ndim - source.ndim + axis, position[axis])

    def _enable(self) -> None:
        self.show_button.enabled = self.forget_button.enabled = self.list.currentRow() >= 0
