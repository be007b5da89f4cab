"""How work runs: compiled kernels, one thread pool, progress, and declared settings."""

from .kernels import fast_kernel, kernel
from .progress import Stage, checkpoint, map_with_progress, warn, watch
from .threads import single_threaded_blas, spread

__all__ = [
    "Stage",
    "checkpoint",
    "fast_kernel",
    "kernel",
    "map_with_progress",
    "single_threaded_blas",
    "spread",
    "warn",
    "watch",
]
