"""Timing, peak memory and Markdown tables for the benchmarks."""

import ctypes
import gc
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

# Another process watches, since a peer may hold the GIL. Mapped file pages are not counted.
_WATCHER = """
import select, sys, psutil
process = psutil.Process().parent()
def resident():
    memory = process.memory_info()
    return memory.rss - memory.shared
before = peak = resident()
print(flush=True)
while not select.select([sys.stdin], [], [], 0.004)[0]:
    peak = max(peak, resident())
print(peak - before)
"""


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def median_seconds(job: Callable[[], object], budget: float = 1.0) -> float:
    """The median of up to nine runs after a warming one, or one run if that is over the budget."""
    first = seconds(job)
    if first > 3 * budget:
        return first
    return float(np.median([seconds(job) for _ in range(int(np.clip(budget / first, 1, 9)))]))


def seconds_and_megabytes(job: Callable[[], object]) -> tuple[float, float]:
    """One run's time, and its peak resident memory beyond what was held before. Linux only."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _WATCHER], text=True, **pipes) as watcher:
        watcher.stdout.readline()
        taken = seconds(job)
        return taken, int(watcher.communicate()[0]) / 1e6


def time_and_memory(job: Callable[[], object]) -> tuple[float, float]:
    """Median seconds and peak megabytes. A slow job runs only once, so compile beforehand."""
    taken, megabytes = seconds_and_megabytes(job)
    return (taken if taken > 3 else median_seconds(job)), megabytes


def duration(value: float) -> str:
    return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come."""
    print("", "| " + " | ".join(header) + " |", "|---" * len(header) + "|", sep="\n")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
