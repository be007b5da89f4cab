"""Running Dask tasks on the active scheduler, with progress and Cancel."""

from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, watch

POLL_SECONDS = 0.2


def compute_tiles(tasks: Sequence[Any], stage: str) -> list[Any]:
    """The results of one delayed task for each tile."""
    import dask

    def report(n_done: int) -> None:
        total = len(tasks)
        checkpoint(f"{stage} (tile {min(n_done + 1, total)} of {total})", n_done / total)

    report(0)
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    if hasattr(client, "cancel"):
        return _on_cluster(client, tasks, report)

    waiting, outer = {task.key for task in tasks}, copy_context()

    def after_task(key: Any, *_: Any) -> None:
        if key in waiting:
            waiting.remove(key)
            outer.copy().run(report, len(tasks) - len(waiting))
        checkpoint()

    # A task that inherits the watcher can be cancelled, but its own stages would hide the count.
    with watch(lambda _: outer.copy().run(checkpoint)):
        return list(dask.compute(*tasks, callbacks=[(None, None, None, after_task, None)]))


def _on_cluster(client: Any, tasks: Sequence[Any], report: Any) -> list[Any]:
    from distributed import wait

    futures = client.compute(list(tasks))
    try:
        while pending := [future for future in futures if not future.done()]:
            report(len(futures) - len(pending))
            with suppress(TimeoutError):
                wait(pending, timeout=POLL_SECONDS)
        return client.gather(futures)
    finally:
        client.cancel(futures)


def computed(array: Any) -> NDArray[Any]:
    """An array in memory. A lazy one is computed with progress and Cancel."""
    if isinstance(array, np.ndarray):
        return array
    blocks = array.to_delayed()
    for place, tile in zip(
        np.ndindex(blocks.shape), compute_tiles(blocks.ravel(), "Labelling"), strict=True
    ):
        blocks[place] = tile
    return np.block(blocks.tolist())
