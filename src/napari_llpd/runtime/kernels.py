"""Compiling kernels."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba

P = ParamSpec("P")
T = TypeVar("T")


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compile a serial loop that releases the GIL.

    Kernels are never parallel themselves: without OpenMP or TBB, Numba aborts the process when
    two threads enter parallel kernels, and napari runs one of its own. Use `spread` instead.
    """
    return _compile(function)


def fast_kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compile a `kernel` whose sums may be reordered, so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compile(function: Any, **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        # Numba found no folder that it can write to, as in a container without a home.
        return numba.njit(**options)(function)
