"""Labels on another grid of pixels."""

import math
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..runtime import checkpoint

_MOST_PIXELS_IN_MEMORY = 2**28
_PIXELS_AT_ONCE = 2**22


def resampled(labels: Any, matrix: ArrayLike, shape: tuple[int, ...]) -> Any:
    """The nearest label to each pixel of a grid, or 0 where there is none. Lazy if huge.

    `matrix @ (*pixel, 1)` is the pixel's position in `labels`, which may have fewer axes.
    """
    from dask.array import map_blocks
    from dask.array.core import normalize_chunks, slices_from_chunks

    chunks = normalize_chunks(round(_PIXELS_AT_ONCE ** (1 / len(shape))), shape)
    read = partial(_window, labels, np.asarray(matrix, float))
    if math.prod(shape) > _MOST_PIXELS_IN_MEMORY:
        return map_blocks(
            lambda block_info: read([slice(*ends) for ends in block_info[None]["array-location"]]),
            chunks=chunks,
            dtype=labels.dtype,
            meta=np.empty((0,) * len(shape), labels.dtype),
            token=f"resampled-{uuid4()}",
        )
    result = np.empty(shape, labels.dtype)
    for window in slices_from_chunks(chunks):
        checkpoint()
        result[window] = read(window)
    return result


def _window(labels: Any, matrix: NDArray[np.float64], window: Any) -> NDArray[Any]:
    grids = np.ogrid[tuple(window)]
    inside, box, index = np.True_, [], []
    for (*weights, shift), length in zip(matrix, labels.shape, strict=True):
        # Without the terms of weight 0, an axis that is not rotated needs only a line of indices.
        position = shift + sum(w * grid for w, grid in zip(weights, grids, strict=True) if w)
        nearest = np.floor(position + 0.5).astype(np.intp)
        inside = inside & (nearest >= 0) & (nearest < length)
        nearest = nearest.clip(0, length - 1)
        box.append(slice(nearest.min(), nearest.max() + 1))
        index.append(nearest - nearest.min())
    values = np.asarray(labels[tuple(box)])[tuple(index)] * inside
    return np.broadcast_to(values, [part.stop - part.start for part in window])
