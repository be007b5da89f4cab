"""The frames of a time series."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from .cube import Cube
from .raster import Raster, as_array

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
