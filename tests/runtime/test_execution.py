import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest
from threadpoolctl import threadpool_info

from napari_llpd.runtime import checkpoint, kernel, single_threaded_blas, spread, watch


@pytest.mark.parametrize("n_threads", [1, 2, 8])
def test_chunks_come_back_in_order_even_when_nested(monkeypatch, n_threads):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", n_threads)
    found = spread(lambda start, stop: spread(lambda i, _: start + i, stop - start, 1), 7, 3)
    assert found == [[0], [1, 2], [3, 4], [5, 6]]


def test_an_error_in_any_chunk_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        spread(lambda start, _: 1 / (start - 5), 10, 1)


def test_a_watcher_hears_of_stages_and_can_cancel():
    heard = []

    def watcher(stage):
        heard.append(stage)
        if len(heard) > 1:
            raise InterruptedError

    with watch(watcher):
        checkpoint("First")
        with pytest.raises(InterruptedError):
            spread(lambda start, stop: None, 1, 1)
    checkpoint("Unwatched")
    assert heard == ["First", None]


def test_a_kernel_runs_where_it_cannot_be_cached(monkeypatch):
    def refuse(dispatcher):
        raise RuntimeError("cannot cache function: no locator available")

    monkeypatch.setattr(numba.core.dispatcher.Dispatcher, "enable_caching", refuse)
    assert kernel(lambda number: number + 1)(1) == 2


def test_blas_gets_its_threads_back_after_the_last_job():
    # The limit is the whole process's, and other tests' viewers may still be measuring a layer.
    script = f"import {__name__} as module; module.check_blas_threads()"
    subprocess.run(
        [sys.executable, "-c", script],
        check=True,
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2"},
    )


def check_blas_threads():
    def threads():
        # Other packages may bring copies of BLAS that the jobs never use.
        libraries = [item for item in threadpool_info() if "numpy" in item["filepath"]]
        return {item["num_threads"] for item in libraries}

    def job():
        with single_threaded_blas:
            with single_threaded_blas:
                pass
            assert threads() <= {1}
        assert threads() == before

    before = threads()
    # A widget's worker and the console take turns, and either may be the last to finish.
    with ThreadPoolExecutor(1) as worker:
        job()
        worker.submit(job).result()
        with single_threaded_blas:
            worker.submit(single_threaded_blas.__enter__).result()
        worker.submit(single_threaded_blas.__exit__).result()
        job()
