"""One array from the results of many frames or planes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..runtime import map_with_progress
from .raster import EmptyImageError


def stacked(
    result: Callable[[int], NDArray[Any]],
    shape: tuple[int, ...],
    dtype: DTypeLike,
    axis: int,
    noun: str,
) -> NDArray[Any]:
    """An array of `shape` whose first axis, moved to `axis`, holds `result(0)`, `result(1)`...

    A part without a valid pixel is 0. An unsigned `dtype` is widened if the labels need it.
    """
    stack = np.zeros(shape, dtype)

    def store(index: int) -> None:
        nonlocal stack
        with suppress(EmptyImageError):
            found = result(index)
            if stack.dtype.kind == "u":
                needed = np.promote_types(stack.dtype, np.min_scalar_type(found.max()))
                stack = stack.astype(needed, copy=False)
            stack[index] = found

    map_with_progress(store, range(shape[0]), noun)
    return np.moveaxis(stack, 0, axis)
