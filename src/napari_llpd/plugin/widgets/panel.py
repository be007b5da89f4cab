"""What all the widgets share: their layout, the Run button, progress and tidying up."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from magicgui.widgets import Container
from napari.layers import Image, Labels, Layer
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QFrame, QProgressBar, QScrollArea

from ...runtime import map_with_progress
from ...runtime.settings import Settings
from ..controls.basic import Fold, LayerChoice, Rows, Text, button, side_by_side
from ..controls.form import SettingsForm
from ..controls.picker import SourcePicker
from ..jobs import JobRunner, explain
from ..layers.outputs import Output
from ..layers.results import is_ours, place
from ..layers.source import Frame, Source

T = TypeVar("T")

# Quicker work shows no progress bar, and a quicker live update nothing at all: they would flicker.
_QUIET_SECONDS = 0.25
_COMPILING = "Compiling for this computer, which is needed only once."


class Panel(Container):
    """From the top: the inputs in `head`, Run, progress, and the folds in `body`."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(labels=False)
        self.viewer, self.jobs = viewer, JobRunner(self.native)
        self.layer_choices: list[LayerChoice] = []
        #: The layers that the work under way was started on.
        self.inputs: Sequence[Layer] = ()
        self.head, self.body, self.status = Rows(), Rows(), Text()
        self.run_button = button("Run", "Start with these settings.", self.run)
        self.cancel_button = button(
            "Cancel", "Stop, and leave the layers as they are.", self.cancel
        )
        self.progress = QProgressBar()
        self._message, self._is_error, self._started = "", False, 0.0
        self._lay_out()

        self._timer = QTimer(self.native)
        self._timer.setInterval(100)
        self._timer.timeout.connect(self._show_progress)
        self.jobs.changed.connect(self._show_progress)
        self.jobs.failed.connect(self.complain)
        self._is_listening = False
        self._listen(True)
        # Closing a dock does no more than take its widget's parent away.
        self.native_parent_changed.connect(self._parent_changed)
        self._show_progress()

    def _lay_out(self) -> None:
        self.progress.setTextVisible(False)
        self.progress.setFixedHeight(6)
        policy = self.progress.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.progress.setSizePolicy(policy)
        buttons = side_by_side(self.run_button, self.cancel_button)
        buttons.native.layout().setStretch(0, 2)
        buttons.native.layout().setStretch(1, 1)
        self.extend([self.head, Rows(buttons, self.progress, self.status)])
        self.scroll = QScrollArea()
        self.scroll.setWidgetResizable(True)
        self.scroll.setFrameShape(QFrame.Shape.NoFrame)
        self.scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.scroll.setWidget(self.body.native)
        self.body.native.layout().setAlignment(Qt.AlignmentFlag.AlignTop)
        self.native.layout().addWidget(self.scroll, 1)
        self.margins, self.min_width = (6, 6, 6, 6), 340

    def start(self) -> None:
        """Read the controls and submit the job of kind "run"."""
        raise NotImplementedError

    def run(self) -> None:
        """What the Run button does."""
        self.jobs.cancel()
        self._started = time.perf_counter()
        self.say("")
        with self.reporting():
            self.start()

    def cancel(self) -> None:
        """What the Cancel button does."""
        self.jobs.cancel()
        self.say("Cancelled.")

    @property
    def is_busy(self) -> bool:
        return self.jobs.current is not None

    @property
    def is_running(self) -> bool:
        """Whether a run is under way, which will replace the result on show."""
        return self.jobs.has("run")

    def say(self, message: str, is_error: bool = False) -> None:
        self._message, self._is_error = message, is_error
        self._show_progress()

    def complain(self, message: str) -> None:
        self.say(message, is_error=True)

    def finish(self, summary: str, notes: Sequence[str] = ()) -> None:
        """Say what the run found, and how long it took."""
        seconds = time.perf_counter() - self._started
        self.say("\n".join([f"{summary} in {seconds:.2f} s.", *dict.fromkeys(notes)]))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error in the widget, where napari would show a traceback."""
        try:
            yield
        except Exception as error:
            self.complain(explain(error))

    def layer_choice(
        self, label: str, help: str, kinds: Any = Labels, none: str | None = None
    ) -> LayerChoice:
        """A choice of layer that is kept up to date."""
        choice = LayerChoice(label, help, kinds, none)
        choice.refresh(self.viewer.layers)
        self.layer_choices.append(choice)
        return choice

    def reset_choices(self, *_: Any) -> None:
        """napari calls this at each change of layers, which `layers_changed` follows already."""

    def layers_changed(self, event: Any) -> None:
        if event.type == "removed" and event.value in self.inputs:
            self.inputs = ()
            if self.is_busy:
                self.jobs.cancel()
                self.say(f"Cancelled, because {event.value.name} was removed.")
        for choice in self.layer_choices:
            choice.refresh(self.viewer.layers)

    def clicked(self, position: Sequence[float]) -> None:
        """The user clicked the canvas at this position in the world."""

    def slice_changed(self) -> None:
        """The user moved one of the viewer's sliders."""

    def _on_mouse(self, _: Any, event: Any) -> Iterator[None]:
        position, start = event.position, event.pos
        yield
        while event.type == "mouse_move":
            yield
        if event.button == 1 and max(abs(a - b) for a, b in zip(event.pos, start, strict=True)) < 4:
            self.clicked(position)

    def _parent_changed(self, parent: Any) -> None:
        self._listen(parent is not None)
        self._show_progress()

    def _listen(self, wanted: bool) -> None:
        if wanted == self._is_listening:
            return
        self._is_listening, events = wanted, self.viewer.layers.events
        links = [
            (e, self.layers_changed) for e in (events.inserted, events.removed, events.renamed)
        ]
        for emitter, slot in [*links, (self.viewer.dims.events.point, self.slice_changed)]:
            (emitter.connect if wanted else emitter.disconnect)(slot)
        callbacks = self.viewer.mouse_drag_callbacks
        if wanted:
            callbacks.append(self._on_mouse)
        else:
            callbacks[:] = [callback for callback in callbacks if callback != self._on_mouse]
        self.jobs.set_closed(not wanted)

    def _show_progress(self) -> None:
        job = self.jobs.current
        (self._timer.stop if job is None else self._timer.start)()
        if job is not None and job.kind != "run" and job.seconds < _QUIET_SECONDS:
            job = None
        self.cancel_button.enabled = job is not None
        self.progress.setVisible(job is not None and job.seconds >= _QUIET_SECONDS)
        text, is_error = self._message, self._is_error
        if job is not None:
            text, is_error = f"{job.stage}…" + f"\n{_COMPILING}" * job.has_compiled, False
            # A bar that is always moving would keep a core busy with redrawing the window.
            self.progress.setValue(round(100 * job.share_done))
        error_colour = get_theme(self.viewer.theme).error.as_hex() if is_error else None
        style = f"border-left: 3px solid {error_colour}; padding-left: 4px" if is_error else ""
        if style != self.status.native.styleSheet():
            self.status.native.setStyleSheet(style)
        self.status.value = text


class ImagePanel(Panel):
    """A widget that works on an image: the picker, then Settings with a mask and a form."""

    def __init__(
        self,
        viewer: Any,
        kind: type[Settings],
        *,
        omit: Sequence[str] = (),
        takes_superpixels: bool = True,
        offers_all_frames: bool = True,
    ) -> None:
        super().__init__(viewer)
        #: How the image was read for the result on show.
        self.source: Source | None = None
        #: Layers besides the inputs that no output may replace.
        self.spared: Sequence[Layer] = ()
        self.picker = SourcePicker(viewer, offers_all_frames)
        self.form = SettingsForm(kind, [*omit, "no_data"])
        self.mask = self.layer_choice(
            "Mask", "Work only where this Labels layer is not 0.", none="none"
        )
        self.superpixels = self.layer_choice(
            "Superpixels", "Your own superpixels. 0 is left out.", none="find them"
        )
        self.settings_fold = Fold("Settings", self.mask)
        if takes_superpixels:
            self.settings_fold.rows.add(self.superpixels)
        self.settings_fold.rows.add(self.picker.no_data)
        self.head.add(self.picker)

    def complete(self) -> None:
        """Lay out the remaining settings and choose an image, once a subclass has its controls."""
        self.body.add(self.settings_fold)
        self.form.lay_out(self.settings_fold.rows)
        self.settings_fold.rows.add(button("Reset", "Go back to the usual values.", self.reset))
        self.picker.image_changed.connect(self._image_changed)
        images = [layer for layer in self.viewer.layers if isinstance(layer, Image)]
        images = [layer for layer in images if not is_ours(layer)]
        selected = [layer for layer in images if layer in self.viewer.layers.selection]
        self.picker.refresh()
        if images:
            self.picker.image.value = (selected or images)[-1]
        self.forget()

    def reset(self) -> None:
        self.form.write(self.form.defaults)

    def forget(self) -> None:
        """Let go of the result, and hide the controls that need one."""
        self.source = None

    def begin(self) -> tuple[Source, dict[str, Labels], dict[str, Any]]:
        """Read the controls: the image, the Labels layers that go with it, and the keywords."""
        source = self.picker.source()
        chosen = {"mask": self.mask.value, "superpixels": self.superpixels.value}
        given = {name: layer for name, layer in chosen.items() if layer is not None}
        self.inputs = (*source.layers, *given.values())
        return source, given, self.form.read()

    def show_outputs(
        self, outputs: Sequence[Output], metadata: dict[str, Any], source: Source | None = None
    ) -> list[Layer]:
        source, keep = source or self.source, (*self.inputs, *self.spared)
        assert source is not None
        return [place(self.viewer, source, output, metadata, keep) for output in outputs]

    def show_result(self, output: Output, metadata: dict[str, Any]) -> None:
        """Show the main output, even if the user had hidden the last."""
        (layer,) = self.show_outputs([output], metadata)
        if not layer.visible:  # napari would draw it afresh even if nothing changed
            layer.visible = True

    def frame_index(self) -> int:
        """Which of the result's frames is on show."""
        assert self.source is not None
        frame = self.source.frame_at(self.viewer.dims.point)
        return self.source.frames.index(frame) if frame in self.source.frames else 0

    def layers_changed(self, event: Any) -> None:
        super().layers_changed(event)
        layer = event.value if event.type in ("inserted", "removed") else None
        if event.type == "removed" and self.source is not None and layer in self.source.layers:
            self.jobs.cancel()
            self.forget()
        self.picker.refresh()
        is_new_image = event.type == "inserted" and isinstance(layer, Image) and not is_ours(layer)
        if layer is not None and is_new_image and not self.is_busy:
            # One that is added from the console does not displace a result being worked on.
            was_opened = layer.source.path or layer.source.sample
            if was_opened or self.source is None:
                self.picker.image.value = layer

    def _image_changed(self) -> None:
        if self.is_busy:
            self.cancel()
        elif self.picker.image.value is not None:
            self.say("")
        self.form.report({})
        self.forget()


def call(
    function: Callable[..., T], source: Source, given: dict[str, Labels], keywords: dict[str, Any]
) -> list[T]:
    """Call one of the core's functions on every frame."""

    def work(frame: Frame) -> T:
        arrays = {name: source.labels(layer, frame).value for name, layer in given.items()}
        return function(source.image(frame).value, **arrays, **keywords)

    return map_with_progress(work, source.frames, "Frame")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
