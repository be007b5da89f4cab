"""Telling the caller: progress, with a chance to cancel, and warnings."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self, TypeVar

T = TypeVar("T")


class Stage(str):
    """The name of a stage, with the `share` of the whole job that is done if that is known."""

    share: float | None

    def __new__(cls, name: str, share: float | None = None) -> Self:
        stage = super().__new__(cls, name)
        stage.share = share
        return stage


Watcher = Callable[[Stage | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watch(watcher: Watcher) -> Iterator[None]:
    """Call `watcher` while this thread computes; an exception from it cancels the work.

    It receives the name of each stage as that begins, and None many times within a stage. A name
    is a string whose `share` is the part of the work that is done, from 0 to 1, or None.
    """
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def checkpoint(stage: str | None = None, share: float | None = None) -> None:
    """Let the watcher cancel, and tell it of a stage that begins."""
    if watcher := _watcher.get():
        watcher(None if stage is None else Stage(stage, share))


def map_with_progress(work: Callable[..., T], items: Sequence[object], noun: str) -> list[T]:
    """Do the work for each item, reporting its stages as in "Frame 2 of 9: Finding superpixels"."""
    outer, total = _watcher.get(), len(items)
    if outer is None or total == 1:
        return [work(item) for item in items]
    results: list[T] = []

    def within(stage: Stage | None) -> None:
        done = len(results)
        name = f"{noun} {done + 1} of {total}: {stage}"
        outer(None if stage is None else Stage(name, (done + (stage.share or 0)) / total))

    with watch(within):
        for item in items:
            checkpoint("Starting")
            results.append(work(item))
    return results


def warn(message: str) -> None:
    """Warn, pointing at the caller's own line however deep the call is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(
        ("napari_llpd", "contextlib", "functools")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
