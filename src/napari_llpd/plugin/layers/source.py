"""Image layers, and the way of reading them, as input for the core."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image, Labels, Points
from numpy.typing import NDArray

from ...images.axes import axis_letters
from ...images.cube import Cube
from ...images.raster import Raster, as_array, as_raster, check_loadable
from ...images.resampling import resampled
from ...images.units import symbol
from .description import BAND_KEYS, description, level_shapes, levels
from .display import fingerprint
from .world import in_units, is_calibrated, level_steps, padded, to_world

Frame = int | None

# The fields of a `Cube` that say where and when its pixels lie.
PLACE_KEYS = ("spacing", "origin", "units", "crs", "transform", "frame_interval", "time_units")


class Traced(NamedTuple):
    """A value, and the expression that gives it in napari's console."""

    value: Any
    code: str

    def at(self, axis: int, index: int) -> "Traced":
        key = (*[slice(None)] * axis, index)
        return Traced(self.value[key], f"{self.code}[{':, ' * axis}{index}]")

    def max(self, axis: int) -> "Traced":
        if self.value.shape[axis] == 1:
            return self.at(axis, 0)
        return Traced(self.value.max(axis=axis), f"{self.code}.max(axis={axis})")


def layer_data(layer: Image | Labels, level: int = 0) -> Traced:
    """One level of a layer as a NumPy or Dask array. Nothing is loaded."""
    data = levels(layer)[level]
    code = f"viewer.layers[{layer.name!r}].data" + f"[{level}]" * layer.multiscale
    array = as_array(data)
    if array is not data and not isinstance(data, np.ndarray):
        code = f"{'np' if isinstance(array, np.ndarray) else 'dask.array'}.asarray({code})"
    return Traced(array, code)


class _Channels:
    """Arrays of one shape, stacked only where they are read, so that a series is never copied."""

    def __init__(self, arrays: Sequence[NDArray[Any]]) -> None:
        self._arrays, self.dtype = arrays, np.result_type(*arrays)
        self.shape, self.ndim = (len(arrays), *arrays[0].shape), arrays[0].ndim + 1

    def __getitem__(self, key: tuple[Any, ...]) -> NDArray[Any]:
        return np.stack([array[key[1:]] for array in self._arrays])[key[0]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        check_loadable(math.prod(self.shape), "The layers together")
        return np.stack(self._arrays, dtype=dtype)


def _stacked(parts: Sequence[Traced], is_series: bool) -> Traced:
    arrays, code = [part.value for part in parts], ", ".join(part.code for part in parts)
    if not all(isinstance(array, np.ndarray) for array in arrays):
        return Traced(np.stack(arrays), f"np.stack([{code}])")
    channels = _Channels(arrays)
    return Traced(channels if is_series else np.asarray(channels), f"np.stack([{code}])")


class Source:
    """One image layer, or several taken as channels, as they were when this was made.

    Axes are counted in the layer's data, where the colours of an RGB layer are the last axis.
    `frames` are the indices along `time_axis` to work on, and `empty_frames` those that turned out
    to have no valid pixel. `dims` are the viewer's, in whose units positions are given.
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
        dims: Any = None,
    ) -> None:
        self.layers, self.layer, self._dims = tuple(layers), layers[0], dims
        self.level, self.channel_axis, self.colour = level, channel_axis, colour
        self.time_axis, self.frames = time_axis, tuple(frames)
        self.empty_frames: tuple[Frame, ...] = ()
        self.ndim = self.layer.ndim
        self._shapes = level_shapes(self.layer)
        self.full_shape, self.level_shape = (self._shapes[i][: self.ndim] for i in (0, level))
        self.spatial_axes = [a for a in range(self.ndim) if a not in (channel_axis, time_axis)]
        self.shape = tuple(self.level_shape[axis] for axis in self.spatial_axes)
        self.n_frames = 1 if time_axis is None else self.level_shape[time_axis]
        #: The size of this level's pixels, in those of the finest.
        self.steps = level_steps(self.layer, level)
        #: The fields of the `Cube`, but for its data and axes.
        self.fields = self._fields()
        self.arrays = [levels(layer)[level] for layer in layers]

    @property
    def is_stack(self) -> bool:
        """Whether the channels are separate layers."""
        return len(self.layers) > 1

    @property
    def n_channels(self) -> int:
        return len(self.layers) if self.channel_axis is None else self._shapes[0][self.channel_axis]

    @property
    def only_frame(self) -> Frame:
        """The frame to ask for to get all of `frames` at once: None unless there is just one."""
        return self.frames[0] if len(self.frames) == 1 else None

    @property
    def is_stale(self) -> bool:
        """Whether a layer has been given other data, another scale or another description."""
        if not self._has_its_shape():
            return True
        now = self.refreshed()
        keys = {*self.fields, *now.fields} - {"band_names", "origin"}
        pairs: list[Any] = [(self.fields.get(key), now.fields.get(key)) for key in keys]
        is_swapped = any(old is not new for old, new in zip(self.arrays, now.arrays, strict=True))
        return is_swapped or any(a is not b and not np.array_equal(a, b) for a, b in pairs)

    def checksums(self, labels: Iterable[Labels] = ()) -> list[int | None]:
        """They tell of edits in place: to the image if it is in memory, or to labels on it."""
        arrays = [a for a in self.arrays if isinstance(a, np.ndarray) and a.flags.writeable]
        if self.time_axis is not None and self.only_frame is not None:
            arrays = [Traced(a, "").at(self.time_axis, self.only_frame).value for a in arrays]
        arrays += [self.labels(layer, self.only_frame).value for layer in labels]
        return [fingerprint(array) for array in arrays]

    def outline(self) -> Raster:
        """A frame's shape, type and channels, at no cost: all its values are 0."""
        zeros = np.broadcast_to(np.zeros((), self.arrays[0].dtype), (self.n_channels, *self.shape))
        return as_raster(zeros, channel_axis=0, rgb=self.colour)

    def refreshed(self) -> "Source":
        """The layers as they are now, if they still have their shape."""
        if not self._has_its_shape():
            return self
        now = copy(self)
        now.fields, now.arrays = self._fields(), [levels(each)[self.level] for each in self.layers]
        return now

    def with_frames(self, frames: Sequence[Frame]) -> "Source":
        other = copy(self)
        other.frames, other.empty_frames = tuple(frames), ()
        return other

    def one_frame(self, index: int) -> "Source":
        """This source with only one of its `frames`."""
        return self.with_frames([self.frames[index]])

    def image(self, frame: Frame = None) -> Traced:
        """One frame as a `Cube`; by default the whole layer, with its time axis if it has one."""
        parts = [
            Traced(as_array(array), self._data_code(layer))
            for array, layer in zip(self.arrays, self.layers, strict=True)
        ]
        letters = axis_letters(len(self._shapes[0]), self.channel_axis, self.time_axis)
        fields = dict(self.fields)
        if self.time_axis is not None and frame is not None:
            parts = [part.at(self.time_axis, frame) for part in parts]
            letters, fields["frame_index"] = letters.replace("T", ""), frame
        data, code = _stacked(parts, "T" in letters) if self.is_stack else parts[0]
        fields["axes"] = letters = "C" * self.is_stack + letters
        axis = letters.index("C") if "C" in letters else None
        texts = (f"{key}={self._field_code(key, value)}" for key, value in fields.items())
        cube = Cube(data, axis, name=self.layer.name, **fields)
        arguments = "".join(f"        {text},\n" for text in (code, axis, *texts))
        return Traced(cube, f"nl.Cube(\n{arguments}    )")

    def labels(self, layer: Labels, frame: Frame) -> Traced:
        """What a Labels layer shows on each pixel of `image(frame)`, and 0 where it shows nothing.

        napari gives a new Labels layer every axis in the viewer, so paint in any band counts.
        For a whole time series, the labels have a time axis if their layer has one.
        """
        shapes = level_shapes(layer)
        level = next((i for i, s in enumerate(shapes) if s[-2:] == self.shape[-2:]), 0)
        labels = layer_data(layer, level)
        axes, matrix = self._into(layer, level)
        wanted = list(self.spatial_axes)
        if self.time_axis in axes and frame is None:
            wanted = sorted([*wanted, self.time_axis])
        shape = tuple(self.level_shape[axis] for axis in wanted)
        grid = matrix[np.isin(axes, wanted)][:, [*wanted, -1]].round(9)
        if self.time_axis in axes and frame is not None:
            own = axes.index(self.time_axis)
            index = int(np.floor(matrix[own, self.time_axis] * frame + matrix[own, -1] + 0.5))
            if index not in range(shapes[level][own]):
                return Traced(np.zeros(shape, np.uint8), f"np.zeros({shape}, np.uint8)")
            labels, axes = labels.at(own, index), axes[:own] + axes[own + 1 :]
        for own, axis in reversed(list(enumerate(axes))):
            if axis not in wanted:
                labels = labels.max(own)
        if labels.value.shape == shape and np.allclose(grid, np.eye(*grid.shape), 0, 1e-6):
            return labels
        code = f"resampled({labels.code}, {grid.tolist()}, {shape})"
        return Traced(resampled(labels.value, grid, shape), code)

    def points(self, layer: Points, frame: Frame, kept: Any = slice(None)) -> NDArray[np.intp]:
        """A row of pixel coordinates for each `kept` point that lies on `image(frame)`."""
        n_axes = max(self.ndim, layer.ndim)
        matrix = np.linalg.solve(
            padded(to_world(self.layer, level=self.level), n_axes),
            padded(to_world(layer, self.layer.units), n_axes),
        )
        pixels = layer.data[kept] @ matrix[:-1, -layer.ndim - 1 : -1].T + matrix[:-1, -1]
        pixels = np.floor(pixels[:, -self.ndim :] + 0.5).astype(np.intp)
        if self.time_axis is not None and self.time_axis >= self.ndim - layer.ndim:
            pixels = pixels[pixels[:, self.time_axis] == frame]
        pixels = pixels[:, self.spatial_axes]
        return pixels[np.all((pixels >= 0) & (pixels < self.shape), axis=1)]

    def pixel_at(self, position: Sequence[float]) -> tuple[int, ...] | None:
        """The pixel at a position in the viewer, or None if that is outside the image."""
        pixel = self._nearest(position)[self.spatial_axes]
        return tuple(pixel.tolist()) if np.all((pixel >= 0) & (pixel < self.shape)) else None

    def frame_at(self, position: Sequence[float]) -> Frame:
        """The frame of the layer that is nearest to a position in the viewer."""
        if self.time_axis is None:
            return None
        return int(np.clip(self._nearest(position)[self.time_axis], 0, self.n_frames - 1))

    def _nearest(self, position: Sequence[float]) -> NDArray[np.intp]:
        units = None if self._dims is None else self._dims.units
        matrix = to_world(self.layer, units, self.level)
        point = [*[0.0] * len(matrix), *position, 1.0][-len(matrix) :]
        return np.floor(np.linalg.solve(matrix, point)[:-1] + 0.5).astype(np.intp)

    def _into(self, layer: Labels, level: int) -> tuple[list[int], NDArray[Any]]:
        """The image's axis for each of a layer's, and the matrix from its pixels to the layer's."""
        axes = list(range(self.ndim - layer.ndim, self.ndim))
        shape = level_shapes(layer)[level]
        # Labels that have just the image's shape go by index where the two share no world: if
        # napari lays them along the bands, or if only the image has units.
        unbanded = [axis for axis in range(self.ndim) if axis != self.channel_axis]
        lacks_units = symbol(self.layer.units[-1]) and not is_calibrated(layer)
        for own in (self.spatial_axes, unbanded, list(range(self.ndim))):
            is_adrift = lacks_units or (own != axes and self.channel_axis in axes)
            for lengths, steps in ((self.level_shape, 1), (self.full_shape, self.steps)):
                if is_adrift and shape == tuple(lengths[axis] for axis in own):
                    steps = np.broadcast_to(steps, self.ndim)
                    shifts = (steps - 1) / 2
                    shifts[own] -= np.asarray(layer.translate)
                    return own, np.column_stack([np.diag(steps), shifts])[own]
        n_axes = max(self.ndim, layer.ndim)
        matrix = np.linalg.solve(
            padded(to_world(layer, self.layer.units, level), n_axes),
            padded(to_world(self.layer, level=self.level), n_axes),
        )
        return axes, matrix[-layer.ndim - 1 : -1, -self.ndim - 1 :]

    def _has_its_shape(self) -> bool:
        return all(level_shapes(layer) == self._shapes for layer in self.layers)

    def _fields(self) -> dict[str, Any]:
        metadata = description(self.layer)
        fields = {key: metadata.get(key) for key in ("no_data", "file_name")}
        if self.is_stack:
            fields["band_names"] = tuple(layer.name for layer in self.layers)
        elif self.channel_axis is not None:
            fields["rgb"] = self.colour
            # The metadata may describe bands that lie along another axis.
            lists = (metadata.get(key) for key in ("wavelengths", "band_names", "gains", "offsets"))
            n_bands = self._shapes[0][self.channel_axis]
            if all(each is None or len(each) == n_bands for each in lists):
                fields |= {key: metadata.get(key) for key in BAND_KEYS}
        fields |= self._calibration(metadata)
        return {key: value for key, value in fields.items() if value is not None}

    def _calibration(self, metadata: dict[str, Any]) -> dict[str, Any]:
        """The size and place of this level's pixels: by the layer, or else by its file."""
        layer, axes, time = self.layer, self.spatial_axes, self.time_axis
        unit = layer.units[axes[-1]]
        matrix = in_units(layer.units, [unit] * self.ndim) @ to_world(layer, level=self.level)
        lengths = np.linalg.norm(matrix[:-1, :-1], axis=0)
        spacing, origin = lengths[axes], matrix[axes, -1]
        fields = {key: metadata.get(key) for key in PLACE_KEYS}
        stated = fields["spacing"]
        if is_calibrated(layer) or stated is None or len(stated) != len(axes):
            # Coarser levels give lengths in pixels of the finest, so that their tables agree.
            name = symbol(unit) or ("px" if layer.multiscale else None)
            fields["units"] = name and (name,) * len(axes)
        else:
            spacing = spacing * stated
            origin = origin * stated + (0 if fields["origin"] is None else fields["origin"])
        fields["spacing"] = tuple(float(f"{length:.12g}") for length in spacing)
        fields["origin"] = tuple(origin.tolist())
        if time is not None and symbol(layer.units[time]):
            fields |= {
                "frame_interval": float(lengths[time]),
                "time_units": symbol(layer.units[time]),
            }
        if (transform := fields["transform"]) is not None and self.level:
            fields["transform"] = transform * type(transform).scale(*self.steps[axes[:-3:-1]])
        return fields

    def _data_code(self, layer: Image) -> str:
        return layer_data(layer, self.level if self._has_its_shape() else 0).code

    def _field_code(self, key: str, value: Any) -> str:
        if value is self.layer.metadata.get(key) and not isinstance(value, bool | str):
            return f"viewer.layers[{self.layer.name!r}].metadata[{key!r}]"
        return f"affine.Affine{tuple(map(float, value[:6]))}" if key == "transform" else repr(value)
