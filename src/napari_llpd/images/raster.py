"""The one form that every input takes: channels first, with its axes understood."""

import itertools
import math
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .calibration import Calibration, calibration_of
from .cube import Cube

ChannelAxis = int | Literal["auto"] | None
Window = tuple[slice, ...]

# SLIC weighs 3**n centres for each pixel.
MAX_SPATIAL_AXES = 4
# The most that a job without a tiled path will load from a lazy array.
MAX_LOADED_BYTES = 4 * 2**30
# A stored array is read in pieces of about this size, or else in its own chunks.
CHUNK_BYTES = 2**24


class EmptyImageError(ValueError):
    """An image has no valid pixel."""


@dataclass(frozen=True, repr=False, eq=False)
class Raster:
    """A checked image. `data` is a (channels, *spatial) view of the input, never a copy.

    `data` and `mask` are NumPy arrays, or Dask arrays where the input was lazy. They lack the
    `dropped` spatial axes, whose length is 1: a caller's array loses those in `per_pixel`, and a
    result gains them in `unsqueezed`. `aspect` is a pixel's size along each of the others, over
    the smallest. `channel_axis` is the input's.
    """

    data: Any
    channel_axis: int | None
    rgb: bool
    aspect: tuple[float, ...]
    calibration: Calibration
    dropped: tuple[int, ...] = ()
    mask: Any = None
    no_data: float | None = None
    bad_bands: tuple[int, ...] = ()
    wavelengths: NDArray[np.floating] | None = None
    wavelength_units: str | None = None
    band_names: tuple[str, ...] | None = None
    gains: NDArray[np.floating] | None = None
    offsets: NDArray[np.floating] | None = None
    #: Values that were found to mark missing data, and the faulty lines that were replaced.
    fills: tuple[float, ...] = ()
    mended: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        return self.data.shape[1:]

    @property
    def n_channels(self) -> int:
        return self.data.shape[0]

    @property
    def n_bands(self) -> int:
        """The channels other than alpha."""
        return self.n_channels - self.has_alpha

    @property
    def good_bands(self) -> NDArray[np.intp]:
        """The bands that are not marked bad."""
        return np.setdiff1d(np.arange(self.n_bands), self.bad_bands, assume_unique=True)

    @property
    def n_pixels(self) -> int:
        return math.prod(self.shape)

    @property
    def has_alpha(self) -> bool:
        return self.rgb and self.n_channels == 4

    @property
    def marks_gaps(self) -> bool:
        """Whether anything but NaN or infinity can make a value missing."""
        is_masked = self.mask is not None or self.has_alpha or np.ma.isMaskedArray(self.data)
        return is_masked or self.no_data is not None or bool(self.fills)

    @property
    def is_lazy(self) -> bool:
        return not isinstance(self.data, np.ndarray)

    @property
    def given_shape(self) -> tuple[int, ...]:
        """The spatial shape as the caller knows it."""
        lengths = iter(self.shape)
        n_axes = len(self.shape) + len(self.dropped)
        return tuple(1 if axis in self.dropped else next(lengths) for axis in range(n_axes))

    def per_pixel(self, array: ArrayLike, name: str) -> Any:
        """Check that an argument holds one number for each pixel, and give it `shape`."""
        return _without_axes(spatial_array(array, self.given_shape, name), self.dropped)

    def unsqueezed(self, array: Any) -> Any:
        """Give the last axes of a result the `given_shape`."""
        axes = range(len(self.given_shape))
        index = (np.newaxis if axis in self.dropped else slice(None) for axis in axes)
        return array[..., *index] if self.dropped else array

    def pixel(self, pixel: Any) -> tuple[int, ...]:
        """Check that an argument holds the coordinates of one pixel, and give them in `shape`."""
        position, shape = np.asarray(pixel), self.given_shape
        if position.dtype.kind in "iuf" and position.shape == (len(shape),):
            position = np.rint(position)
            if np.all((position >= 0) & (position < shape)):
                return tuple(np.delete(position, self.dropped).astype(int).tolist())
        raise ValueError(
            f"pixel must be {len(shape)} coordinates within shape {shape}; got {pixel!r}"
        )

    def crop(self, window: Window) -> "Raster":
        """A view of a spatial window."""
        mask = None if self.mask is None else self.mask[window]
        return replace(self, data=self.data[:, *window], mask=mask)

    def pixels_at(self, positions: NDArray[np.intp]) -> "Raster":
        """The pixels at some flat positions, along one spatial axis."""
        index = np.unravel_index(positions, self.shape)
        mask = None if self.mask is None else self.mask[index]
        return replace(self, data=self.data[:, *index], mask=mask)

    def loaded(self) -> "Raster":
        """This image in memory, with its own mask. One that is too large is refused unread."""
        if self.is_lazy:
            check_loadable(self.data.size, "image")
        data = self.data.compute() if self.is_lazy else self.data
        return replace(self, data=data, mask=None if self.mask is None else np.array(self.mask))

    def like_input(self, channels: Any) -> Any:
        """Give a (channels, *spatial) array the input's order of axes."""
        channels = self.unsqueezed(channels)
        if self.channel_axis is None:
            return channels[0]
        return np.moveaxis(channels, 0, self.channel_axis)

    def __repr__(self) -> str:
        return f"Raster(shape={self.shape}, channels={self.n_channels}, rgb={self.rgb})"


def check_loadable(n_values: int, name: str) -> None:
    """Refuse to work on more values in memory than the stated limit."""
    if 4 * n_values > MAX_LOADED_BYTES:
        raise ValueError(
            f"{name} would take {4 * n_values / 2**30:.1f} GiB as float32, and this job loads at "
            f"most {MAX_LOADED_BYTES // 2**30} GiB. Crop it or take a coarser level; slic and "
            "segment take any size in tiles (see tile_size)"
        )


def as_raster(
    image: ArrayLike | Cube | Raster,
    *,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    no_data: float | None = None,
) -> Raster:
    """Check an image and the keywords that say how to read it. Nothing is loaded or copied."""
    if rgb is not None and not isinstance(rgb, bool | np.bool_):
        raise TypeError(f"rgb must be True, False or None; got {rgb!r}")
    if isinstance(image, Raster):
        return image
    if not isinstance(image, Cube):
        # An xarray that was opened without decoding still says what marks its gaps.
        attributes = getattr(image, "attrs", {})
        stated = [
            attributes[key]
            for key in ("_FillValue", "missing_value", "nodata")
            if key in attributes
        ]
        cube = Cube(
            image,
            None,
            no_data=next((v for v in map(np.ravel, stated) if v.dtype.kind in "iuf"), [None])[0],
        )
    elif image.n_frames > 1:
        raise ValueError(
            f"image is a time series of {image.n_frames} frames, and this takes one. "
            "Pass image.frame(0), or another"
        )
    else:
        cube = image.frame(0)
        channel_axis = cube.channel_axis if channel_axis == "auto" else channel_axis
        rgb = cube.rgb if rgb is None else rgb
    data = _checked_array(cube.data)
    axis = _resolved_channel_axis(data.shape, channel_axis, rgb)
    looks_like_colour = axis == data.ndim - 1 and data.shape[-1] in (3, 4)
    data = data[np.newaxis] if axis is None else np.moveaxis(data, axis, 0)
    if rgb and len(data) not in (3, 4):
        raise ValueError(f"rgb=True needs 3 or 4 channels; image has {len(data)}. Use rgb=False")
    shape = data.shape[1:]
    dropped = tuple(at for at, length in enumerate(shape) if length == 1)[: max(len(shape) - 2, 0)]
    kept = [at for at in range(len(shape)) if at not in dropped]
    if not 2 <= len(kept) <= MAX_SPATIAL_AXES:
        raise ValueError(
            f"image must have 2 to {MAX_SPATIAL_AXES} spatial axes; with channel_axis={axis} its "
            f"spatial shape is {shape}. Use channel_axis=None for an image without channels"
        )
    calibration = calibration_of(cube, spacing, len(shape))
    return Raster(
        data=_without_axes(data, tuple(at + 1 for at in dropped)),
        channel_axis=axis,
        rgb=looks_like_colour if rgb is None else bool(rgb),
        aspect=calibration.aspect(kept),
        calibration=calibration,
        dropped=dropped,
        mask=None if mask is None else _without_axes(as_mask(mask, shape, "mask"), dropped),
        no_data=cube.no_data if no_data is None else no_data,
        **_band_description(cube, data.shape[0], axis) if isinstance(image, Cube) else {},
    )


def _without_axes(array: Any, axes: tuple[int, ...]) -> Any:
    return array.squeeze(axes) if axes else array


def _band_description(cube: Cube, n_bands: int, axis: int | None) -> dict[str, Any]:
    """What a cube says of its bands, unless another axis is taken for the channels."""
    shape = np.shape(cube.data)
    if cube.channel_axis == "auto" or axis != _resolved_channel_axis(
        shape, cube.channel_axis, False
    ):
        return {}
    lists = {key: getattr(cube, key) for key in ("wavelengths", "band_names", "gains", "offsets")}
    for name, values in lists.items():
        if values is not None and len(values) != n_bands:
            raise ValueError(f"{name} must have {n_bands} entries, one a band; got {len(values)}")
    bad_bands = np.asarray(cube.bad_bands)
    if bad_bands.dtype == bool or not np.isin(bad_bands, np.arange(n_bands)).all():
        raise ValueError(f"bad_bands must be indices from 0 to {n_bands - 1}; got {cube.bad_bands}")
    return lists | {"bad_bands": tuple(bad_bands), "wavelength_units": cube.wavelength_units}


def as_array(array: Any) -> Any:
    """A NumPy array, or a Dask array for anything that is stored in chunks or is huge."""
    if isinstance(array, np.ma.MaskedArray):
        return array
    if isinstance(array, list | tuple) and any(map(np.ma.isMaskedArray, array)):
        return np.ma.stack(array)
    # HDF5 and netCDF variables need not be chunked, and may be far larger than memory.
    is_huge = 4 * math.prod(getattr(array, "shape", ())) > MAX_LOADED_BYTES
    if isinstance(array, np.ndarray) or (getattr(array, "chunks", None) is None and not is_huge):
        return np.asarray(array)
    import dask.array

    with dask.config.set({"array.chunk-size": CHUNK_BYTES}):
        return dask.array.asarray(array)


def finest_level(array: Any) -> Any:
    """`as_array`, also for napari's multiscale data, which would convert to its coarsest level."""
    return as_array(array[0] if hasattr(array, "shapes") else array)


def spatial_array(array: ArrayLike, shape: tuple[int, ...], name: str) -> Any:
    """Check that an argument holds one number for each pixel."""
    checked = as_array(array)
    if checked.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold booleans or numbers; got dtype {checked.dtype}")
    if checked.shape != shape:
        raise ValueError(f"{name} must have the image's spatial shape {shape}; got {checked.shape}")
    return checked.filled(0) if isinstance(checked, np.ma.MaskedArray) else checked


def as_mask(array: ArrayLike, shape: tuple[int, ...], name: str) -> Any:
    """True where `array` is neither zero nor NaN."""
    checked = spatial_array(array, shape, name)
    return checked if checked.dtype == bool else (checked > 0) | (checked < 0)


def nonzero_pixels(array: Any) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Rows of coordinates for the pixels that are not zero, and their values."""
    if isinstance(array, np.ndarray):
        index = np.unravel_index(np.flatnonzero(array != 0), array.shape)
        return np.stack(index, axis=1), array[index]
    import dask

    parts = dask.compute(*map(dask.delayed(nonzero_pixels), array.to_delayed().ravel()))
    origins = itertools.product(*(np.cumsum((0, *lengths[:-1])) for lengths in array.chunks))
    positions = [part[0] + origin for part, origin in zip(parts, origins, strict=True)]
    return np.concatenate(positions), np.concatenate([part[1] for part in parts])


def _checked_array(image: Any) -> Any:
    if isinstance(image, str | PathLike):
        raise TypeError(
            f"image must be an array or a Cube; got the path {image!r}. "
            "Read it with read_cube, or a picture with skimage.io.imread"
        )
    data = finest_level(image)
    if data.dtype.kind not in "biuf":
        raise TypeError(
            f"image must be an array of real numbers or booleans; got {type(image).__name__} "
            f"of dtype {data.dtype}"
        )
    if data.ndim < 2 or data.size == 0:
        raise ValueError(f"image must have at least two axes and one pixel; got shape {data.shape}")
    return data


def _resolved_channel_axis(
    shape: tuple[int, ...], channel_axis: ChannelAxis, rgb: bool | None
) -> int | None:
    n_axes = len(shape)
    if channel_axis is None:
        return None
    if isinstance(channel_axis, str) and channel_axis == "auto":
        n_long = sum(length > 1 for length in shape)
        if n_axes == 2:
            return None
        if rgb or ((n_axes == 3 or n_long == 3) and shape[-1] in (3, 4)):
            return n_axes - 1
        if n_long <= 2:
            return None
        first, *_, last = (axis for axis, length in enumerate(shape) if length > 1)
        readings = (
            f"channel_axis={-1 if axis == n_axes - 1 else axis} for {shape[axis]} channels of "
            f"{shape[:axis] + shape[axis + 1 :]}"
            for axis in (first, last)
        )
        raise ValueError(
            f"image of shape {shape} can be read in several ways. Pass channel_axis=None for a "
            f"volume without channels, {', or '.join(readings)}"
        )
    message = (
        f"channel_axis must be 'auto', None or an axis from {-n_axes} to {n_axes - 1}; "
        f"got {channel_axis!r}"
    )
    if not isinstance(channel_axis, Integral) or isinstance(channel_axis, bool):
        raise TypeError(message)
    if not -n_axes <= int(channel_axis) < n_axes:
        raise ValueError(message)
    return int(channel_axis) % n_axes


def cell_shape(shape: tuple[int, ...], aspect: tuple[float, ...], size: int) -> tuple[int, ...]:
    """The pixels along each axis of a cube in world space, `size` along the finest axis."""
    return tuple(
        min(length, max(1, round(size / step))) for length, step in zip(shape, aspect, strict=True)
    )
