"""Tracking the viewer: which images are open, how they are read, and where the user paints."""

import math
from collections.abc import Iterator
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QDockWidget

from ....classification.classifier import Classifier
from ....classification.settings import ClassifierSettings
from ...controls.features import CompareControl
from ...layers.display import MAX_PLANE_PIXELS
from ...layers.edits import EditWatcher
from ..panel import ImagePanel
from .painted import ANY_FRAME, Input, PaintedImage
from .teaching import Teaching
from .visibility import images_in, levels_of


class TrackingPanel(ImagePanel):
    """Whatever happens is only noted, and `next_step` then finds out what is left to do.

    So a job may be cancelled at any time, and nothing is lost by it.
    """

    compare: CompareControl

    def __init__(self, viewer: Any) -> None:
        omit = ("seed", "tile_size", "region_size", "compactness")
        super().__init__(
            viewer, ClassifierSettings, omit=omit, takes_superpixels=False, offers_all_frames=False
        )
        #: The chosen image, and whether it has yet to be shown alone.
        self.current: PaintedImage | None = None
        self.has_switched = True
        #: What has to be said until the next stroke, and the last error.
        self.notices: list[str] = []
        self.last_error = ""
        self.is_dragging, self.is_visible = False, True
        self._touched: set[PaintedImage] = set()
        self._watched: list[Layer] = []
        self._watcher = EditWatcher(self.viewer, self._edited)
        self._update_timer = QTimer(self.native)
        self._update_timer.setSingleShot(True)
        self._update_timer.timeout.connect(self.update_now)
        if not hasattr(self.viewer.layers, "llpd_teaching"):
            self.viewer.layers.llpd_teaching = Teaching(Classifier())
        for signal in (self.mask.changed, self.picker.level.changed, self.picker.reading_changed):
            signal.connect(self.update_soon)
        self.picker.no_data.native.editingFinished.connect(self.update_soon)
        self.recheck_all()

    @property
    def teaching(self) -> Teaching:
        return self.viewer.layers.llpd_teaching

    def next_step(self) -> None:
        """Take the next step towards a classifier and a map that are up to date."""
        raise NotImplementedError

    def update_soon(self, *_: Any) -> None:
        if self.is_open:
            self._update_timer.start()

    def update_now(self) -> None:
        # A stroke is learnt when it ends, so that the brush never lags.
        if self.is_open and not self.is_dragging:
            with self.reporting():
                self._track_images()
                self.next_step()

    def set_notices(self, *notices: str) -> None:
        """Replace what is said besides how things stand."""
        self.notices, self.last_error = [text for text in notices if text], ""

    def complain(self, message: str) -> None:
        self.last_error = message
        super().complain(message)

    def recheck_all(self) -> None:
        """Check all images and strokes, for changes that sent no event."""
        for image in self.teaching.images:
            image.edits.append(ANY_FRAME)
        self._touched.update(self.teaching.images)
        self.update_soon()

    def cancel(self) -> None:
        self._update_timer.stop()
        super().cancel()

    def chosen_image(self) -> PaintedImage:
        """The image as the picker has it now."""
        self.picker.source()
        self._track_images()
        if self.current is None:
            raise ValueError("The image has just been changed. Try again.")
        return self.current

    def replace_teaching(self, classifier: Classifier) -> None:
        """Start from another classifier. The strokes so far are set aside."""
        self.jobs.cancel()
        self.teaching.autosave.close()
        for image in self.teaching.images:
            image.release_layer(self.viewer)
        self.viewer.layers.llpd_teaching, self.current = Teaching(classifier), None
        self.set_notices()
        self.revert_settings()
        self._choose_level()
        self.update_soon()

    def revert_settings(self) -> None:
        """Go back to the settings that the classifier has."""
        teaching = self.teaching
        if teaching.needs_reteaching:
            teaching.drop_features()
        teaching.settings = teaching.classifier.settings
        self.form.write(teaching.settings)
        self.show_what_applies()

    def watch_layers(self) -> None:
        images = self.teaching.images if self.is_open else []
        parts = ((each.layer, each.input.mask, *each.source.layers) for each in images)
        layers = [layer for part in parts for layer in part if layer is not None]
        if layers != self._watched:
            self._watched = layers
            self._watcher.watch(layers)

    def slice_changed(self) -> None:
        if self.current is not None and self.current.source.time_axis is not None:
            self.last_error = ""
            self.update_soon()

    def layers_changed(self, event: Any) -> None:
        super().layers_changed(event)
        for image in self.teaching.images if event.type == "removed" else ():
            if image.filled and image.layer is not None and event.value is image.layer:
                self.set_notices(
                    f"{image.layer.name} still teaches. Click a class to bring it back."
                )
        self.update_soon()

    def _edited(self, layer: Layer) -> None:
        for image in self.teaching.images:
            if layer is image.layer:
                image.note_edit(self.viewer)
            if layer is image.input.mask or layer in image.source.layers:
                self._touched.add(image)
        self.update_soon()

    def _on_mouse(self, _: Any, event: Any) -> Iterator[None]:
        self.is_dragging = True
        try:
            yield
            while event.type == "mouse_move":
                yield
        finally:
            self.is_dragging = False
        self.update_soon()

    def _parent_changed(self, parent: Any) -> None:
        super()._parent_changed(parent)
        self.watch_layers()
        self.teaching.drop_features()
        self.recheck_all()
        dock = self.native.parentWidget()
        if isinstance(dock, QDockWidget):
            dock.visibilityChanged.connect(self._visibility_changed)

    def _visibility_changed(self, is_visible: bool) -> None:
        self.is_visible = is_visible
        self.update_soon()

    def _image_changed(self) -> None:
        self.jobs.cancel()
        super()._image_changed()
        self.set_notices()
        self._choose_level()
        image = self.teaching.image_on(self.picker.image.value)
        if image is not None and image.input.mask in self.mask.choices:
            self.mask.value = image.input.mask
        self.update_soon()

    def _choose_level(self) -> None:
        """That of the image's strokes, or else the finest that can be painted on."""
        layer = self.picker.image.value
        if layer is not None and layer.multiscale:
            image, levels = self.teaching.image_on(layer), levels_of(self.viewer, layer)
            taught = filter(self.teaching.may_have_taught, levels)
            small = (each for each in levels if math.prod(each.shape[-2:]) <= MAX_PLANE_PIXELS)
            best = image.source if image else [*taught, *small, levels[-1]][0]
            self.picker.level.value = best.level

    def _track_images(self) -> None:
        """Keep a `PaintedImage` for each image that is used, read as it is now described."""
        teaching, viewer = self.teaching, self.viewer
        touched, self._touched = self._touched, set()
        for image in list(teaching.images):
            is_gone = any(layer not in viewer.layers for layer in image.source.layers)
            if is_gone or image.has_other_pixels:
                # Its last strokes are learnt first.
                if not image.edits or image.layer is None:
                    self._drop_image(image, "was removed" if is_gone else "has new pixels")
            elif image in touched and not image.input.is_like(image.source, image.input.mask):
                image.read_as(image.source.refreshed(), image.input.mask)
        self._track_picker()
        for layer in images_in(viewer) if teaching.closed_lessons else ():
            if teaching.image_on(layer) is None:
                fitting = filter(teaching.may_have_taught, levels_of(viewer, layer))
                teaching.images += [PaintedImage(Input(source)) for source in fitting][:1]
        self.watch_layers()

    def _track_picker(self) -> None:
        left, self.current = self.current, None
        if self.picker.image.value is not None:
            source, mask = self.picker.as_shown(), self.mask.value
            if (image := self.teaching.image_on(source.layer)) is None:
                self.teaching.images.append(image := PaintedImage(Input(source)))
            if not image.has_other_pixels:
                if not image.input.is_like(source, mask):
                    image.read_as(source, mask)
                self.current, self.spared = image, () if mask is None else (mask,)
        if self.current is not left:
            self.has_switched = True
            if left is not None:
                left.remove_layer_if_empty(self.viewer)

    def _drop_image(self, image: PaintedImage, reason: str) -> None:
        taught = {lesson.digest for lesson in self.teaching.classifier.lessons}
        if taught & set(image.digests.values()):
            self.notices.append(f"{image.source.layer.name} {reason}. What it taught is kept.")
        self.teaching.images.remove(image)
        image.release_layer(self.viewer)
