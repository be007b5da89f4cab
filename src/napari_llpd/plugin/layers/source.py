"""Image layers, and the way of reading them, as input for the core."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image, Labels

from ...images.axes import axis_letters
from ...images.cube import Cube
from ...images.raster import as_array, check_loadable
from ...images.units import conversion, symbol
from .description import BAND_KEYS, description, level_shapes

Frame = int | None


class Traced(NamedTuple):
    """A value, and the expression that gives it in napari's console."""

    value: Any
    code: str

    def at(self, axis: int, index: int) -> "Traced":
        key = (*[slice(None)] * axis, index)
        return Traced(self.value[key], f"{self.code}[{':, ' * axis}{index}]")

    def max(self, axis: int) -> "Traced":
        return Traced(self.value.max(axis=axis), f"{self.code}.max(axis={axis})")

    def thinned(self, steps: Sequence[int], shape: Sequence[int]) -> "Traced":
        key = tuple(slice(0, n * step, step) for n, step in zip(shape, steps, strict=True))
        text = ", ".join(f":{part.stop}:{part.step}" for part in key)
        return Traced(self.value[key], f"{self.code}[{text}]")


def layer_data(layer: Image | Labels, level: int = 0) -> Traced:
    """One level of a layer as a NumPy or Dask array. Nothing is loaded."""
    data, code = layer.data, f"viewer.layers[{layer.name!r}].data"
    if layer.multiscale:
        data, code = data[level], f"{code}[{level}]"
    array = as_array(data)
    if array is not data and not isinstance(data, np.ndarray):
        code = f"{'np' if isinstance(array, np.ndarray) else 'dask.array'}.asarray({code})"
    return Traced(array, code)


class Source:
    """One image layer, or several taken as channels, and what each axis means.

    Axes are counted in the layer's data, where the colours of an RGB layer are the last axis.
    `frames` are the indices along `time_axis` to work on, each on its own.
    """

    def __init__(
        self,
        layers: Sequence[Image],
        *,
        level: int = 0,
        channel_axis: int | None = None,
        colour: bool = False,
        time_axis: int | None = None,
        frames: Sequence[Frame] = (None,),
    ) -> None:
        self.layers, self.layer = tuple(layers), layers[0]
        self.level, self.channel_axis, self.colour = level, channel_axis, colour
        self.time_axis, self.frames = time_axis, tuple(frames)
        self.ndim = self.layer.ndim
        shapes = level_shapes(self.layer)
        self.full_shape, self.level_shape = shapes[0][: self.ndim], shapes[level][: self.ndim]
        self.spatial_axes = [a for a in range(self.ndim) if a not in (channel_axis, time_axis)]
        self.shape = tuple(self.level_shape[axis] for axis in self.spatial_axes)
        #: The size of this level's pixels, in those of the finest.
        self.steps = np.divide(self.full_shape, self.level_shape)
        #: The fields of the `Cube`, but for its data.
        self.fields = self._bands() | self._calibration()
        self._data = [layer_data(layer, level).value for layer in layers]

    @property
    def is_stack(self) -> bool:
        """Whether the channels are separate layers."""
        return len(self.layers) > 1

    def one_frame(self, index: int) -> "Source":
        """This source with only one of its `frames`."""
        single = copy(self)
        single.frames = (self.frames[index],)
        return single

    def image(self, frame: Frame = None) -> Traced:
        """One frame as a `Cube`; by default the whole layer, with its time axis if it has one."""
        codes = [layer_data(layer, self.level).code for layer in self.layers]
        parts = [Traced(*part) for part in zip(self._data, codes, strict=True)]
        letters = axis_letters(self._data[0].ndim, self.channel_axis, self.time_axis)
        fields = dict(self.fields)
        if self.time_axis is not None and frame is not None:
            parts = [part.at(self.time_axis, frame) for part in parts]
            letters, fields["frame_index"] = letters.replace("T", ""), frame
        data, code = _stacked(parts) if self.is_stack else parts[0]
        letters = "C" * self.is_stack + letters
        axis = letters.index("C") if "C" in letters else None
        fields["axes"] = letters
        texts = (f"{key}={self._code(key, value)}" for key, value in fields.items())
        cube = Cube(data, axis, name=self.layer.name, **fields)
        return Traced(cube, f"nl.Cube({code}, {axis}, {', '.join(texts)})")

    def labels(self, layer: Labels, frame: Frame) -> Traced:
        """A Labels layer as one value for each pixel of `image(frame)`.

        napari gives a new Labels layer every axis in the viewer, so paint in any band counts.
        """
        shapes = level_shapes(layer)
        fitting = (i for i, shape in enumerate(shapes) if shape in (self.shape, self.level_shape))
        labels = layer_data(layer, next(fitting, 0))
        if labels.value.ndim > len(self.shape):
            first = self.ndim - labels.value.ndim
            for own, length in reversed(list(enumerate(labels.value.shape))):
                if first + own == self.time_axis and frame is not None:
                    labels = labels.at(own, frame if frame < length else 0)
                elif first + own not in self.spatial_axes:
                    labels = labels.max(own)
        if self.level and labels.value.shape == tuple(np.take(self.full_shape, self.spatial_axes)):
            steps = self.steps[self.spatial_axes]
            labels = labels.thinned([int(step + 0.5) for step in steps], self.shape)
        if labels.value.shape != self.shape:
            raise ValueError(
                f"{layer.name} has shape {shapes[0]}, which does not fit the {self.shape} pixels "
                f"of {self.layer.name}. Choose a layer of that shape, or check Channels."
            )
        return labels

    def pixel_at(self, position: Sequence[float]) -> tuple[int, ...] | None:
        """The pixel at a position in the world, or None if that is outside the image."""
        pixel = np.floor(self._in_level(position))[self.spatial_axes].astype(int)
        return tuple(pixel.tolist()) if np.all((pixel >= 0) & (pixel < self.shape)) else None

    def frame_at(self, position: Sequence[float]) -> Frame:
        """The frame of the layer that is nearest to a position in the world."""
        if self.time_axis is None:
            return None
        last = self.level_shape[self.time_axis] - 1
        return int(np.clip(self._in_level(position)[self.time_axis], 0, last))

    def _in_level(self, position: Sequence[float]) -> Any:
        padded = [0.0] * (self.ndim - len(position)) + list(position)
        return (np.asarray(self.layer.world_to_data(padded)) + 0.5) / self.steps

    def _bands(self) -> dict[str, Any]:
        """What the metadata says of the values, but not of bands that lie along another axis."""
        metadata = description(self.layer)
        fields = {key: metadata.get(key) for key in ("no_data", "file_name")}
        if self.is_stack:
            fields["band_names"] = tuple(layer.name for layer in self.layers)
        elif self.channel_axis is not None:
            n_bands = level_shapes(self.layer)[0][self.channel_axis]
            lists = (metadata.get(key) for key in ("wavelengths", "band_names", "gains", "offsets"))
            if all(each is None or len(each) == n_bands for each in lists):
                fields |= {key: metadata.get(key) for key in BAND_KEYS} | {"rgb": self.colour}
        return {key: value for key, value in fields.items() if value is not None}

    def _calibration(self) -> dict[str, Any]:
        """The size and place of this level's pixels, in the unit of the last spatial axis."""
        layer, axes = self.layer, self.spatial_axes
        unit = layer.units[axes[-1]]
        factors = np.array([conversion(each, unit) for each in layer.units])
        first = (self.steps - 1) / 2
        corners = first + np.vstack([np.zeros(self.ndim), np.diag(self.steps)])
        origin, *ends = (layer.data_to_world(corner) * factors for corner in corners)
        lengths = np.linalg.norm(ends - origin, axis=1)
        fields: dict[str, Any] = {
            "spacing": tuple(float(f"{length:.12g}") for length in lengths[axes]),
            "origin": tuple(origin[axes].tolist()),
        }
        if symbol(unit):
            fields["units"] = (symbol(unit),) * len(axes)
        return fields

    def _code(self, key: str, value: Any) -> str:
        is_stated = value is self.layer.metadata.get(key) and key != "rgb"
        return f"viewer.layers[{self.layer.name!r}].metadata[{key!r}]" if is_stated else repr(value)


def _stacked(parts: list[Traced]) -> Traced:
    arrays = [part.value for part in parts]
    if all(isinstance(array, np.ndarray) for array in arrays):
        check_loadable(sum(array.size for array in arrays), "The layers together")
    return Traced(np.stack(arrays), f"np.stack([{', '.join(part.code for part in parts)}])")
