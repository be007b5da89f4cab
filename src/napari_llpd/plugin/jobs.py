"""Running a widget's work off the window's thread, one job at a time."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from napari.qt.threading import create_worker
from numba.core import event
from qtpy.QtCore import QObject, QTimer, Signal

from ..runtime import Stage, watch

# A job that has run for longer gives way to a newer one of its kind; a quicker one finishes, so
# that dragging a slider shows results all the way.
_PATIENCE = 0.3
_IDLE_MILLISECONDS = 300

_logger = logging.getLogger(__name__)


class _Cancelled(BaseException):
    """Not an Exception, so that nothing on the way mistakes it for a failure to recover from."""


@dataclass(eq=False, repr=False)
class Job(event.Listener):
    """`work` runs in a worker, and then `done` gets its value on the window's thread."""

    kind: str
    work: Callable[[], Any]
    done: Callable[[Any], None]
    #: Such a job, as one that saves a file, is dropped only if the user asks for just that.
    is_protected: bool = False
    stage: str = "Starting"
    share_done: float = 0.0
    has_compiled: bool = False
    is_cancelled: bool = False
    started: float = field(default_factory=time.perf_counter)
    worker: Any = None
    _outcome: tuple[Any, Exception | None] | None = None

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def __repr__(self) -> str:
        # napari puts this in its list of tasks at every change of state.
        return f"<LLPD {self.kind}>"

    def run(self) -> None:
        # No error may reach napari's worker, which shows a traceback or loses it altogether.
        try:
            with watch(self._watch), event.install_listener("numba:compile", self):
                self._outcome = (self.work(), None)
        except _Cancelled:
            pass
        except Exception as error:
            self._outcome = (None, error)

    def _watch(self, stage: Stage | None) -> None:
        # napari asks its workers to quit when it closes.
        if self.is_cancelled or self.worker.abort_requested:
            raise _Cancelled
        if stage:
            # Where the share is not known, each stage takes a fifth of what is left.
            guess = 0.2 + 0.8 * self.share_done
            self.stage, self.share_done = stage, guess if stage.share is None else stage.share

    def on_start(self, _: event.Event) -> None:
        self.has_compiled = True

    def on_end(self, _: event.Event) -> None:
        """Compiling comes in bursts, so it stays announced until the job ends."""


class JobRunner(QObject):
    """A queue that keeps only the newest job of each kind.

    Jobs never overlap, because those of one widget share a result that caches as it goes.
    """

    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject | None) -> None:
        super().__init__(parent)
        self._is_closed = False
        self._running: Job | None = None
        self._waiting: dict[str, Job] = {}

    @property
    def current(self) -> Job | None:
        """The job whose result will come next."""
        if self._running and not self._running.is_cancelled:
            return self._running
        return next(iter(self._waiting.values()), None)

    @property
    def is_idle(self) -> bool:
        """Whether no thread is at work, not even on a job that was cancelled."""
        return self._running is None

    def submit(
        self,
        kind: str,
        work: Callable[[], Any],
        done: Callable[[Any], None],
        is_protected: bool = False,
    ) -> None:
        if self._is_closed:
            return
        running = self._running
        if running and running.kind == kind and running.seconds > _PATIENCE:
            running.is_cancelled = True
        self._waiting[kind] = Job(kind, work, done, is_protected)
        self._advance()

    def has(self, kind: str) -> bool:
        """Whether a job of this kind has yet to deliver."""
        return kind in self._waiting or (self.current is not None and self.current.kind == kind)

    def cancel(self, kind: str | None = None, even_protected: bool = False) -> None:
        """Drop the jobs of one kind, or all. None of them will deliver anything."""
        for job in filter(None, (self._running, *self._waiting.values())):
            if kind in (job.kind, None) and (even_protected or not job.is_protected):
                job.is_cancelled = True
        self._waiting = {k: job for k, job in self._waiting.items() if not job.is_cancelled}
        self._announce()

    def set_closed(self, is_closed: bool) -> None:
        """A closed runner takes no job and sends no signal, for its widget may be gone."""
        self._is_closed = is_closed
        if is_closed:
            self.cancel(even_protected=True)

    def _announce(self) -> None:
        if not self._is_closed:
            self.changed.emit()

    def _advance(self) -> None:
        if self._running is None and self._waiting:
            job = self._running = self._waiting.pop(next(iter(self._waiting)))
            job.started = time.perf_counter()
            job.worker = create_worker(job.run, _start_thread=False)
            job.worker.finished.connect(self._finish)
            job.worker.start()
        self._announce()

    def _finish(self) -> None:
        job = self._running
        assert job is not None
        try:
            if job._outcome and not (job.is_cancelled or job.worker.abort_requested):
                value, error = job._outcome
                if error:
                    raise error
                # It runs until its result is in place, but no longer as one of its kind.
                job.kind = ""
                job.done(value)
        except Exception as error:
            if job.is_protected:
                # Its summary would take the place of the error.
                self._waiting.pop("run", None)
            self.failed.emit(explain(error))
        finally:
            # napari remembers its workers, and through them this job, which must not hold images.
            job.work = job.done = job._outcome = job.worker = None  # type: ignore[assignment]
            self._running = None
            self._advance()


class WarmUps(QObject):
    """Small jobs whose only use is to compile kernels. They give way to a runner's real ones."""

    def __init__(self, real: JobRunner) -> None:
        super().__init__(real)
        self.jobs, self._real = JobRunner(self), real
        self._pending: list[Callable[[], Any]] = []
        self._is_allowed = False
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(_IDLE_MILLISECONDS)
        self._timer.timeout.connect(self._start)
        real.changed.connect(self._wait)

    @property
    def is_done(self) -> bool:
        return not self._pending

    def add(self, work: Callable[[], Any], is_urgent: bool = False) -> None:
        self._pending.insert(0 if is_urgent else len(self._pending), work)
        self._wait()

    def set_allowed(self, is_allowed: bool) -> None:
        self._is_allowed = is_allowed
        self._wait()

    def _wait(self) -> None:
        self.jobs.cancel()
        if self._pending and self._is_allowed:
            self._timer.start()

    def _start(self) -> None:
        if self._pending and self._is_allowed and self._real.is_idle:
            work = self._pending[0]

            def attempt() -> None:
                # The real run will report whatever is wrong.
                with suppress(Exception):
                    work()

            def done(_: None) -> None:
                self._pending.remove(work)
                self._start()

            self.jobs.submit("warm-up", attempt, done)


def explain(error: Exception) -> str:
    """An error as a sentence for the user. The traceback of an unforeseen one goes to the log."""
    if isinstance(error, MemoryError):
        return "There is not enough memory. Crop the image, or take a coarser level."
    if isinstance(error, ValueError | TypeError | OSError):
        return str(error)
    _logger.error("A job failed", exc_info=error)
    return f"{type(error).__name__}: {error}"
