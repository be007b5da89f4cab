"""The frames of a time series, and a few that stand for all of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..runtime import map_with_progress
from .cube import Cube
from .pixels import over_slabs, read_values
from .raster import EmptyImageError, Raster, as_array

# Key frames have about this many pixels in all, within these counts.
KEY_PIXELS, FEWEST_KEYS, MOST_KEYS = 2**22, 3, 12
PROFILED_BANDS = 8
# Tiles would only slow down a lazy frame of up to this size.
LOADED_VALUES = 2**24


@dataclass(frozen=True, eq=False)
class Frames:
    """A time series, how to `read` a frame with its mask, and label arrays that go with it."""

    cube: Cube
    read: Callable[[Cube, Any], Raster]
    arrays: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.cube.n_frames

    @property
    def time_axis(self) -> int:
        """Where time lies among the axes that are not channels."""
        return str(self.cube.axes).replace("C", "").index("T")

    def with_array(self, name: str, array: Any) -> Self:
        """Add an array that has every frame, or one frame that holds for all."""
        if array is None:
            return self
        array, one = as_array(array), self.read(self.cube.frame(0), None).given_shape
        every = (*one[: self.time_axis], len(self), *one[self.time_axis :])
        if array.shape not in (one, every):
            raise ValueError(f"{name} must have the shape {every}, or {one}; got {array.shape}")
        if array.shape == one:
            array = np.broadcast_to(
                array[(*[slice(None)] * self.time_axis, np.newaxis)], every, subok=True
            )
        return replace(self, arrays={**self.arrays, name: array})

    def at(self, name: str, index: int) -> Any:
        array = self.arrays.get(name)
        return None if array is None else array[(*[slice(None)] * self.time_axis, index)]

    def raster(self, index: int) -> Raster:
        raster = self.read(self.cube.frame(index), self.at("mask", index))
        return raster.loaded() if raster.is_lazy and raster.data.size <= LOADED_VALUES else raster


def key_frames(frames: Frames) -> tuple[int, ...]:
    """A few frames with data, each as unlike the others as can be, so that rare events are seen."""
    profiles = np.array(
        map_with_progress(
            lambda index: _profile(frames.raster(index)), range(len(frames)), "Reading frame"
        )
    )
    usable = np.flatnonzero(np.isfinite(profiles).any(axis=1))
    if not len(usable):
        raise EmptyImageError("image has no valid pixel in any frame")
    count = np.clip(KEY_PIXELS // frames.raster(0).n_pixels, FEWEST_KEYS, MOST_KEYS)
    points = np.nan_to_num(profiles[usable], posinf=0, neginf=0)
    points /= np.maximum(np.ptp(points, axis=0), 1e-300)
    # Among frames that look the same, those far apart in time.
    points = np.column_stack([points, usable / len(frames)])
    chosen, gaps = [len(usable) // 2], np.full(len(usable), np.inf)
    for _ in range(min(count, len(usable)) - 1):
        gaps = np.minimum(gaps, np.square(points - points[chosen[-1]]).sum(axis=1))
        chosen.append(int(gaps.argmax()))
    return tuple(usable[sorted(chosen)].tolist())


def _profile(raster: Raster) -> NDArray[np.float64]:
    """The lowest, highest and mean value of a few bands; not finite where there is none."""
    n_bands = raster.n_channels - raster.has_alpha
    bands = np.unique(np.linspace(0, n_bands - 1, PROFILED_BANDS).astype(np.intp))

    def summed(_: slice, slab: Raster) -> list[NDArray[Any]]:
        values, missing = read_values(slab, bands)
        present: Any = np.broadcast_to(True, values.shape) if missing is None else ~missing
        low = values.min(axis=1, where=missing is None or present, initial=np.inf)
        high = values.max(axis=1, where=missing is None or present, initial=-np.inf)
        return [low, high, values.sum(axis=1, dtype=float), np.count_nonzero(present, axis=1)]

    steps = (slice(None, None, -(-raster.data.size // 2**28)),)
    low, high, sums, counts = np.swapaxes(over_slabs(raster.crop(steps).loaded(), summed), 0, 1)
    with np.errstate(invalid="ignore"):
        return np.r_[low.min(axis=0), high.max(axis=0), sums.sum(axis=0) / counts.sum(axis=0)]
