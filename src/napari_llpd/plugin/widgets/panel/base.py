"""What all the widgets share: their layout, the Run button, progress and tidying up."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
from magicgui.widgets import Container
from napari.layers import Labels, Layer
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QFrame, QProgressBar, QScrollArea

from ....io.tables import write_csv
from ...connections import Connections
from ...controls.basic import LayerChoice, Rows, Text, button, side_by_side
from ...docking import is_behind_a_tab, join_other_docks, make_canvas_current
from ...jobs import JobRunner, WarmUps, explain
from ...layers.results import share_units, unwrapped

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
            "Cancel", "Stop, and leave the layers as they are.", self._cancel_pressed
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
        self._viewer_events = Connections()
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
        """Stop all work but the saving of files."""
        self.jobs.cancel()
        self.say("Cancelled.")

    def _cancel_pressed(self) -> None:
        self.jobs.cancel(even_protected=True)
        self.cancel()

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

    def save_table(self, path: str, make: Callable[[], pd.DataFrame], note: str = "") -> None:
        """Make a table in the worker, and write it as CSV."""

        def work() -> str:
            write_csv(table := make(), path)
            return f"Saved {counted(len(table), 'row')} to {path}. {note}".strip()

        self.jobs.submit(f"export {path}", work, self.say, is_protected=True)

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
            share_units(self.viewer.layers)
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
        links += [(self.viewer.dims.events.point, self.slice_changed)]
        self._viewer_events.replace(links if wanted else ())
        callbacks = self.viewer.mouse_drag_callbacks
        if wanted:
            callbacks.append(self._on_mouse)
        else:
            callbacks[:] = [callback for callback in callbacks if callback != self._on_mouse]
        self.jobs.set_closed(not wanted)

    def _show_progress(self) -> None:
        job = self.jobs.current
        (self._timer.stop if job is None else self._timer.start)()
        is_quick = job is not None and job.kind != "run" and job.seconds < _QUIET_SECONDS
        if is_quick or (job is not None and not job.kind):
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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
