"""What all the widgets share: their layout, the Run button, progress and tidying up."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from magicgui.widgets import Container
from napari.layers import Image, Labels, Layer
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QFrame, QProgressBar, QScrollArea, QWidget

from ...features.settings import FeatureSettings
from ...images.raster import EmptyImageError, Raster
from ...runtime import map_with_progress
from ...runtime.settings import Settings
from ..controls.basic import Fold, LayerChoice, Rows, Text, button, side_by_side
from ..controls.form import SettingsForm
from ..controls.picker import SourcePicker
from ..docking import is_behind_a_tab, join_other_docks, make_canvas_current
from ..jobs import JobRunner, WarmUps, explain
from ..layers.outputs import Output
from ..layers.ownership import find, is_ours, record_of
from ..layers.results import discard, place, share_units, unwrapped
from ..layers.source import Frame, Source

T = TypeVar("T")

# Quicker work shows no progress bar, and a quicker live update nothing at all: they would flicker.
_QUIET_SECONDS = 0.25
_COMPILING = "Compiling for this computer, which is needed only once."


class Panel(Container):
    """From the top: the inputs in `head`, Run, progress, and the folds in `body`."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(labels=False)
        self.viewer, self.jobs = unwrapped(viewer), JobRunner(self.native)
        self.warm_ups = WarmUps(self.jobs)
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
        # napari gives the dock its place only after giving it this widget.
        self._docking_timer = QTimer(self.native)
        self._docking_timer.setSingleShot(True)
        self._docking_timer.timeout.connect(lambda: join_other_docks(self.native))
        self.jobs.changed.connect(self._show_progress)
        self.jobs.failed.connect(self.complain)
        #: False once the dock is closed, when the controls may be gone.
        self.is_open = False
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
        self.margins, self.min_width = (6, 6, 6, 6), 355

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

    def warm_up(self, work: Callable[[], Any]) -> None:
        """Do some small job while the widget stands idle, so that its kernels are compiled."""
        self.warm_ups.add(work)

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
        if event.type == "inserted":
            share_units(self.viewer)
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
        is_still = max(abs(a - b) for a, b in zip(event.pos, start, strict=True)) < 4
        if event.button == 1 and is_still and not is_behind_a_tab(self.native):
            self.clicked(position)

    def _before_removal(self) -> None:
        make_canvas_current(self.native)

    def _parent_changed(self, parent: Any) -> None:
        self._listen(parent is not None)
        self.warm_ups.set_allowed(parent is not None)
        if parent is not None:
            self._docking_timer.start(0)
        self._show_progress()

    def _listen(self, wanted: bool) -> None:
        if wanted == self.is_open:
            return
        self.is_open, events = wanted, self.viewer.layers.events
        links: list[Any] = [
            (e, self.layers_changed) for e in (events.inserted, events.removed, events.renamed)
        ]
        links += [(events.removing, self._before_removal)]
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
        self.picker = SourcePicker(self.viewer, offers_all_frames)
        # The choices that belong to an image, and the layer in each for the images that were left.
        self._of_image: dict[LayerChoice, dict[Any, Any]] = {}
        self._image_id: Any = None
        self._notes: list[str] = []
        self.form = SettingsForm(kind, [*omit, "no_data"])
        self.mask = self.layer_choice(
            "Mask", "Work only where this Labels layer is not 0.", none="none"
        )
        self.superpixels = self.layer_choice(
            "Superpixels", "Your own superpixels. 0 is left out.", none="find them"
        )
        self.settings_fold = Fold("Settings", self.mask)
        self._takes_superpixels = takes_superpixels
        self.in_use = Text()
        self.head.add(self.picker, self.in_use)
        for choice in (self.mask, self.superpixels):
            choice.changed.connect(self._show_in_use)

    def complete(self, *last: QWidget) -> None:
        """Lay out the remaining settings and choose an image, once a subclass has its controls."""
        self.body.add(self.settings_fold)
        self.form.lay_out(self.settings_fold.rows)
        own = [self.superpixels] * self._takes_superpixels
        reset = button("Reset", "Go back to the usual values.", self.reset)
        self.settings_fold.rows.add(self.picker.no_data, *own, *last, reset)
        self.picker.image_changed.connect(self._image_changed)
        self.picker.reading_changed.connect(self.show_what_applies)
        self.form.edited.connect(lambda _: self.show_what_applies())
        images = [layer for layer in self.viewer.layers if isinstance(layer, Image)]
        images = [layer for layer in images if not is_ours(layer)]
        selected = [layer for layer in images if layer in self.viewer.layers.selection]
        self.picker.refresh()
        if images:
            self.picker.image.value = (selected or images)[-1]
        self._show_in_use()
        self.forget()

    def layer_choice(
        self,
        label: str,
        help: str,
        kinds: Any = Labels,
        none: str | None = None,
        per_image: bool = True,
    ) -> LayerChoice:
        """A choice of layer. If `per_image`, each image has its own, and not another's strokes."""
        choice = super().layer_choice(label, help, kinds, none)
        if per_image:
            self._of_image[choice] = {}
            choice.accepts = self._may_lie_on_image
            choice.refresh(self.viewer.layers)
        return choice

    def reset(self) -> None:
        self.form.write(self.form.defaults)
        self.show_what_applies()

    def used_settings(self, settings: Any, raster: Raster) -> Collection[str]:
        """The settings that can change the result for an image of this kind."""
        if not isinstance(settings, FeatureSettings):
            return settings.keys()
        return (settings.keys() - FeatureSettings.declarations()) | settings.used_on(raster)

    def show_what_applies(self) -> None:
        """Hide the settings that cannot change the result."""
        # Run will name a half-typed value if it stays.
        with suppress(ValueError, TypeError):
            if self.picker.image.value is not None:
                settings = self.form.kind(**self.form.read(with_hidden=True))
                used = self.used_settings(settings, self.picker.as_shown().outline())
                self.form.hide(self.form.controls.keys() - used)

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
        owner, layers = type(self).__name__, []
        for output in outputs:
            before = self.find(output.role, source)
            layers.append(place(self.viewer, owner, source, output, metadata, keep))
            if before is not None and before != layers[-1] and before.visible:
                self._notes.append(f"{before.name} is kept, and the result is a new layer.")
        return layers

    def find(self, role: str, source: Source | None = None) -> Any:
        """This widget's layer for a role, on the image of the result or on another; or None."""
        source = source or self.source
        return source and find(self.viewer, type(self).__name__, source, role)

    def discard(self, role: str) -> None:
        """Remove this widget's layer for a role, unless the user has made it theirs."""
        if (layer := self.find(role)) not in (*self.inputs, *self.spared):
            discard(self.viewer, layer)

    def finish(self, summary: str, notes: Sequence[str] = ()) -> None:
        empty = self.source.empty_frames if self.source else ()
        if empty:
            frames = f"Frame{'s' * (len(empty) > 1)} {', '.join(map(str, empty))}"
            notes = [*notes, f"{frames}: no valid pixel, so all is 0."]
        super().finish(summary, [*notes, *self.take_notes()])

    def take_notes(self) -> list[str]:
        """What has yet to be said of layers that were spared."""
        notes, self._notes = self._notes, []
        return notes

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
        self._show_in_use()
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
        left, self._image_id = self._image_id, getattr(self.picker.image.value, "unique_id", None)
        for choice, chosen in self._of_image.items():
            if left is not None:
                chosen[left] = getattr(choice.value, "unique_id", None)
            choice.refresh(self.viewer.layers)
            wanted = chosen.get(self._image_id)
            layer = next((one for one in choice.choices if one and one.unique_id == wanted), None)
            if layer in choice.choices:
                choice.value = layer

    def _may_lie_on_image(self, layer: Layer) -> bool:
        record = record_of(layer)
        images = [image.unique_id for image in self.picker.layers]
        return record is None or not record.is_for_marking or record.image_id in images

    def _show_in_use(self) -> None:
        """Keep in sight what is chosen under Settings, which may be folded away."""
        used = [each for each in (self.mask, self.superpixels) if each.value is not None]
        self.in_use.value = "\n".join(f"{each.label}: {each.value.name}" for each in used)
        self.head.set_visible(bool(used), self.in_use)


def call(
    function: Callable[..., T], source: Source, given: dict[str, Labels], keywords: dict[str, Any]
) -> list[T]:
    """Call one of the core's functions on every frame.

    Of several frames, those without a valid pixel move to the source's `empty_frames`.
    """

    def work(frame: Frame) -> T | None:
        arrays = {name: source.labels(layer, frame).value for name, layer in given.items()}
        try:
            return function(source.image(frame).value, **arrays, **keywords)
        except ValueError as error:
            if len(source.frames) == 1:
                raise
            if isinstance(error, EmptyImageError):
                return None
            raise ValueError(f"Frame {frame}: {error}") from error

    found = dict(zip(source.frames, map_with_progress(work, source.frames, "Frame"), strict=True))
    results = {frame: result for frame, result in found.items() if result is not None}
    if not results:
        raise ValueError("No frame has a valid pixel.")
    source.frames, source.empty_frames = tuple(results), tuple(f for f in found if f not in results)
    return list(results.values())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
