"""Making arrays of any size quick to show. All but `fingerprint` belongs in the worker."""

import math
import tempfile
import zlib
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...runtime import checkpoint, spread

# A lazy result beyond this is kept in a temporary file.
MAX_BYTES_IN_MEMORY = 2**28
_MAX_BYTES_ON_DISK = 2**33
# A plane with more pixels, or a longer side, is shown as a pyramid.
MAX_PLANE_PIXELS = 2**25
MAX_PLANE_SIDE = 2**14
# napari traces outlines on the window's thread, but of a pyramid only those that are in view.
MAX_OUTLINED_PIXELS = 2**21
_COARSEST_SIDE = 1024
_SAMPLE_SIZE = 2**18
_TILES_AT_ONCE = 2
_BYTES_AT_ONCE = 2**22


def check_drawable(n_values: int, dtype: DTypeLike) -> None:
    """Refuse a layer of more values than are ever kept for display."""
    if (n_bytes := n_values * np.dtype(dtype).itemsize) > _MAX_BYTES_ON_DISK:
        raise ValueError(
            f"This layer would take {n_bytes / 2**30:.0f} GiB, and at most "
            f"{_MAX_BYTES_ON_DISK // 2**30} GiB is drawn. Take a coarser level, or compute the "
            "result in a script and write it to Zarr."
        )


def blank(shape: tuple[int, ...], dtype: DTypeLike, n_filled: int, is_lazy: bool) -> NDArray[Any]:
    """Zeros for a layer's data, of which only the `n_filled` values will take up room."""
    check_drawable(n_filled, dtype)
    size, item_bytes = math.prod(shape), np.dtype(dtype).itemsize
    if size * item_bytes <= MAX_BYTES_IN_MEMORY or (n_filled == size and not is_lazy):
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile(prefix="napari-llpd-") as file:
        return np.memmap(file, dtype, "w+", shape=shape)


def fill(result: NDArray[Any], array: Any) -> None:
    """Copy an array. napari would compute a Dask array's tiles on the window's thread."""
    if isinstance(array, np.ndarray):
        result[...] = array
        return
    import dask
    from dask.array.core import slices_from_chunks

    windows = slices_from_chunks(array.chunks)
    tiles = iter(array.to_delayed().ravel())
    for start in range(0, len(windows), _TILES_AT_ONCE):
        checkpoint(f"Drawing (tile {start + 1} of {len(windows)})", start / len(windows))
        for index, tile in enumerate(dask.compute(*islice(tiles, _TILES_AT_ONCE))):
            result[windows[start + index]] = tile


def pyramid(array: NDArray[Any], axes: tuple[int, ...], most_pixels: int) -> list[NDArray[Any]]:
    """The array, and halved copies of it if the plane of `axes` is too large to draw at once."""
    levels = [array]
    sides = [array.shape[axis] for axis in axes]
    if math.prod(sides) > most_pixels or max(sides) > MAX_PLANE_SIDE:
        halve = tuple(slice(None, None, 1 + (axis in axes)) for axis in range(array.ndim))
        while max(levels[-1].shape[axis] for axis in axes) > _COARSEST_SIDE:
            checkpoint()
            coarser = levels[-1][halve]
            levels.append(coarser if coarser.nbytes > MAX_BYTES_IN_MEMORY else coarser.copy())
    return levels


def thinned(array: Any, size: int = _SAMPLE_SIZE) -> Any:
    """A view of about `size` evenly spread values."""
    long_axes = max(1, sum(length > 4 for length in array.shape))
    step = math.ceil((array.size / size) ** (1 / long_axes))
    return array[tuple(slice(None, None, step if n > 4 else 1) for n in array.shape)]


def contrast(values: Any, tail: float = 0, no_data: float | None = None) -> tuple[float, float]:
    """Limits that leave `tail` per cent of the valid values beyond each end."""
    values = np.asarray(values)
    values = values[np.isfinite(values) & (values != (np.nan if no_data is None else no_data))]
    if not values.size:
        return 0.0, 1.0
    low, high = np.percentile(values.astype(float), [tail, 100 - tail])
    if low == high:
        low, high = values.min(), values.max()
    return float(low), float(high) if high > low else float(low) + max(1.0, abs(float(low)))


def fingerprint(data: Any) -> int | None:
    """A checksum of every value, which tells whether an array was edited."""
    if not isinstance(data, np.ndarray):
        return None

    def checksum(start: int, stop: int) -> int:
        return zlib.crc32(np.ascontiguousarray(rows[start:stop]).view(np.uint8).data)

    rows = np.atleast_1d(data.squeeze())
    chunk = _BYTES_AT_ONCE * len(rows) // max(rows.nbytes, 1)
    return hash((rows.shape, *spread(checksum, len(rows), chunk)))
