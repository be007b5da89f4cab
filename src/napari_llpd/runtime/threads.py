"""One pool of threads for all work."""

import os
from collections.abc import Callable
from concurrent import futures
from contextlib import ContextDecorator, suppress
from functools import cache, cached_property
from itertools import count
from threading import Lock
from typing import Any, TypeVar

import numba
import numpy as np

from .progress import checkpoint

T = TypeVar("T")

# Until a program has freed one block this large, glibc gives smaller ones back to the system, and
# faulting them in again for each job takes a sixth of its time. This block is never touched.
np.empty(31 * 2**20, np.uint8)


class _SingleThreadedBlas(ContextDecorator):
    """Keeps BLAS to one thread while any job runs, and then gives the user's setting back.

    Its idle threads spin on the cores that `spread` needs, which costs up to 40% of the time.
    """

    def __init__(self) -> None:
        self._lock, self._n_jobs = Lock(), 0

    @cached_property
    def _libraries(self) -> Any:
        import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which must be loaded by now)
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_jobs:
                self._limit = self._libraries.limit(limits=1)
                # From 3.8, threadpoolctl ignores all other threads until this one leaves a `with`.
                with self._libraries.limit(limits=1):
                    pass
            self._n_jobs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_jobs -= 1
            if not self._n_jobs:
                with self._limit:
                    pass


single_threaded_blas = _SingleThreadedBlas()


@cache
def _pool(process: int, n_helpers: int) -> futures.Executor:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return futures.ThreadPoolExecutor(n_helpers, "napari-llpd")


def spread(task: Callable[[int, int], T], n_items: int, chunk: int) -> list[T]:
    """Run `task(start, stop)` over `range(n_items)` in chunks, on all cores.

    The chunks are of like size, at most `chunk`. They do not depend on the number of threads, and
    their results come back in order, so any reduction over them repeats exactly.
    `NUMBA_NUM_THREADS` limits the threads.
    """
    n_chunks = -(-n_items // max(1, chunk))
    # An odd one out would leave one of two cores idle.
    n_chunks += n_chunks % 2 if 1 < n_chunks < n_items else 0
    bounds = [n_items * at // max(n_chunks, 1) for at in range(n_chunks + 1)]
    if n_chunks == 1:
        checkpoint()
        return [task(0, n_items)]
    results: list[Any] = [None] * n_chunks
    tickets = count()
    failed, float_errors = False, np.geterr()

    def drain() -> None:
        nonlocal failed
        try:
            # Each thread has its own, so what warns would depend on which one took a chunk.
            with np.errstate(**float_errors):
                while not failed and (ticket := next(tickets)) < n_chunks:
                    checkpoint()
                    results[ticket] = task(bounds[ticket], bounds[ticket + 1])
        except BaseException:
            failed = True
            raise

    n_helpers = numba.config.NUMBA_NUM_THREADS - 1  # type: ignore[attr-defined]
    helpers: list[futures.Future[None]] = []
    # Once the main thread has ended, the pool takes no more work, and this thread does it all.
    with suppress(RuntimeError):
        for _ in range(min(n_helpers, n_chunks - 1)):
            helpers.append(_pool(os.getpid(), n_helpers).submit(drain))
    try:
        drain()
    finally:
        # Dropping helpers that never started lets a task call spread without deadlock.
        started = [helper for helper in helpers if not helper.cancel()]
        futures.wait(started)
    for helper in started:
        helper.result()
    return results
