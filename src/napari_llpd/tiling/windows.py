"""Dividing an image into tiles, and reading one window of it in a Dask task."""

import bisect
import itertools
import math
import mmap
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.raster import Raster, Window, cell_shape
from ..runtime import checkpoint

# A tile is at most this large, so that a task takes well under a second and little memory.
TILE_PIXELS = 2**21
TILE_VALUES = 2**25
# A memory-mapped image beyond either limit is worked on in tiles.
WHOLE_PIXELS = 2**25
WHOLE_VALUES = 2**28
PATCH = 32
# From a larger chunk than this, each window reads only its own part.
SHARED_BYTES = 2**26


class Tile(NamedTuple):
    """A `core` of the image, and the `padded` window that is read so that filters see beyond it."""

    core: Window
    padded: Window

    @property
    def origin(self) -> tuple[int, ...]:
        return tuple(part.start for part in self.core)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(part.stop - part.start for part in self.core)

    @property
    def margins(self) -> list[tuple[int, int]]:
        """The padding before and after the core, along each axis."""
        windows = zip(self.core, self.padded, strict=True)
        return [(core.start - padded.start, padded.stop - core.stop) for core, padded in windows]

    @property
    def inner(self) -> Window:
        """The core within the padded window."""
        return tuple(
            slice(before, before + length)
            for (before, _), length in zip(self.margins, self.shape, strict=True)
        )

    @property
    def open_faces(self) -> list[tuple[int, int]]:
        """The (axis, side) of each face that has another tile beyond it."""
        sides = itertools.product(range(len(self.core)), (0, 1))
        return [(axis, side) for axis, side in sides if self.margins[axis][side]]

    def beyond(self, axis: int, side: int) -> Window:
        """The padding that lies straight beyond a face, within the padded window."""
        inner = self.inner
        outside = slice(inner[axis].stop, None) if side else slice(0, inner[axis].start)
        return (*inner[:axis], outside, *inner[axis + 1 :])


def needs_tiles(raster: Raster) -> bool:
    """Whether an image is lazy, or is mapped from a file and too large to work on whole."""
    is_large = raster.n_pixels > WHOLE_PIXELS or raster.data.size > WHOLE_VALUES
    return raster.is_lazy or (is_large and _mapped_file(raster.data) is not None)


def automatic_tile_size(raster: Raster) -> int:
    """The side, along the finest axis, of the largest tile that is within the limits."""
    budget = min(TILE_PIXELS, TILE_VALUES // raster.n_channels)
    size = max(raster.shape) * math.ceil(max(raster.aspect))
    while math.prod(cell_shape(raster.shape, raster.aspect, size)) > budget:
        size -= 1 + size // 64
    return max(size, PATCH)


def tile_grid(raster: Raster, tile_size: int, region_size: int, reach: int = 0) -> NDArray[Any]:
    """An array of equal `Tile`s, but for the last, padded by `reach` to whole SLIC cells."""
    largest = cell_shape(raster.shape, raster.aspect, max(tile_size, region_size))
    cell = cell_shape(raster.shape, raster.aspect, region_size)
    reaches = [reach / step for step in raster.aspect]
    axes = list(map(_divide_axis, raster.shape, largest, cell, reaches))
    grid = np.empty([len(axis) for axis in axes], object)
    for index, parts in zip(np.ndindex(grid.shape), itertools.product(*axes), strict=True):
        grid[index] = Tile(*zip(*parts, strict=True))
    return grid


def _divide_axis(length: int, most: int, step: int, reach: float) -> list[tuple[slice, slice]]:
    n_cells = round(length / step)
    margin = (length - n_cells * step) // 2
    edges = [0, *range(margin + step, margin + n_cells * step, step), length]
    # Equal cores are what Zarr can store without rechunking.
    size = math.ceil(length / math.ceil(length / most))
    windows, reach = [], max(reach, 0.75 * step)
    for core in (slice(at, min(at + size, length)) for at in range(0, length, size)):
        start = edges[max(bisect.bisect_right(edges, core.start - reach) - 1, 0)]
        stop = edges[min(bisect.bisect_left(edges, core.stop + reach), n_cells)]
        # SLIC centres its grid, so a margin at one end of the window needs its twin at the other.
        if (start == 0) != (stop == length):
            start, stop = start - margin * (stop == length), stop + margin * (start == 0)
        windows.append((core, slice(max(start, 0), min(stop, length))))
    return windows


def delayed_window(raster: Raster, window: Window) -> Any:
    """A Dask task that gives a window of `raster` as NumPy arrays."""
    from dask import delayed

    checkpoint()
    part = raster.crop(window)
    data = _MappedView(part.data) if _mapped_file(part.data) is not None else part.data
    described = replace(part, data=None, mask=None)
    return delayed(_with_arrays)(
        constant(described), _task(data, raster.data), _task(part.mask, raster.mask)
    )


def _task(array: Any, whole: Any) -> Any:
    from dask import delayed

    if not hasattr(array, "dask"):
        return constant(array)
    # Unoptimised, neighbouring windows share the task that decompresses a chunk.
    is_huge = math.prod(whole.chunksize) * whole.itemsize > SHARED_BYTES
    blocks = array.to_delayed(optimize_graph=is_huge)
    # Given in a list, the blocks' graph would be optimised again for every window.
    return delayed(_joined)(blocks.shape, *blocks.flat)


def _joined(counts: tuple[int, ...], *blocks: Any) -> Any:
    """`np.block`, which would drop masks, of a grid of blocks in reading order."""
    join = np.ma.concatenate if any(map(np.ma.isMaskedArray, blocks)) else np.concatenate
    for axis, count in reversed(list(enumerate(counts))):
        if count > 1:
            blocks = tuple(
                join(blocks[at : at + count], axis) for at in range(0, len(blocks), count)
            )
    return blocks[0]


def constant(value: Any) -> Any:
    """Put a value into a Dask graph once, without searching or hashing it."""
    from dask import delayed

    return None if value is None else delayed([value], traverse=False, pure=False)[0]


def _with_arrays(raster: Raster, data: Any, mask: Any) -> Raster:
    return replace(raster, data=data.array if isinstance(data, _MappedView) else data, mask=mask)


def _mapped_file(array: Any) -> np.memmap | None:
    """The memory map that an array is a view of, unless it may differ from its file."""
    if np.ma.isMaskedArray(array):
        return None
    while isinstance(array, np.ndarray) and not isinstance(array.base, mmap.mmap):
        array = array.base
    return array if isinstance(array, np.memmap) and array.filename and array.mode != "c" else None


@dataclass(frozen=True)
class _MappedView:
    """A view of a mapped file that reaches another process as a file name, not as its values."""

    array: NDArray[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        view, whole = self.array, _mapped_file(self.array)
        assert whole is not None
        offset = whole.offset + view.ctypes.data - whole.ctypes.data
        return _reopened, (whole.filename, view.shape, view.dtype, offset, view.strides)


def _reopened(filename: str, shape: Any, dtype: Any, offset: int, strides: Any) -> _MappedView:
    return _MappedView(np.ndarray(shape, dtype, np.memmap(filename, mode="r"), offset, strides))
