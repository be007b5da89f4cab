"""The axes and transforms that make a result lie on its source.

napari lines layers up by their last axes. A leading band axis can therefore be dropped. Any other
stays, one pixel long and as thick as all the bands, so the result shows at each and can be painted.
"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from napari.utils.transforms import Affine

from .source import Frame, Source


class Layout(Enum):
    """The axes of the array that one frame gives."""

    PIXELS = auto()  # the spatial axes
    COLOURS = auto()  # those, then red, green and blue
    INPUT = auto()  # those of the input
    STACK = auto()  # an axis that needs a slider of its own, then the spatial axes
    POINTS = auto()  # rows of coordinates along the spatial axes


class Slots(NamedTuple):
    """Where each frame lies in a result layer's data, which always spans the whole time series."""

    layout: Layout
    shape: tuple[int, ...]
    time_axis: int | None
    frames: Sequence[Frame]

    def fit(self, data: Any) -> bool:
        is_points = self.layout is Layout.POINTS
        return isinstance(data, np.ndarray) and (is_points or data.shape == self.shape)

    def frame(self, data: Any, frame: Frame) -> Any:
        """A view of one frame's pixels, or a copy of its points."""
        if self.time_axis is None:
            return data
        if self.layout is Layout.POINTS:
            return data[np.rint(data[:, self.time_axis]) == frame]
        return data[(*[slice(None)] * self.time_axis, frame)]

    def updated(self, old: Any, new: Any, frames: Iterable[Any]) -> Any:
        """`old` with some frames of `new`, in place if they fit."""
        if self.layout is Layout.POINTS:
            return np.vstack([old[~np.isin(np.rint(old[:, self.time_axis]), list(frames))], new])
        old = old.astype(np.promote_types(old.dtype, new.dtype), copy=False)
        for frame in frames:
            self.frame(old, frame)[...] = self.frame(new, frame)
        return old


def slots_for(source: Source, layout: Layout, frame_shape: Sequence[int] | None = None) -> Slots:
    """The slots of a layer whose frames have this shape; by default the spatial one."""
    layout = _resolved(source, layout)
    axes, shape = _axes(source, layout), list(frame_shape or source.shape)
    added = {source.time_axis: source.n_frames}
    if layout is not Layout.INPUT:
        added[source.channel_axis] = 1
    for position, axis in enumerate(axes):
        if axis in added:
            shape.insert(position, added[axis])
    if source.time_axis is None:
        return Slots(layout, tuple(shape), None, [None])
    return Slots(layout, tuple(shape), axes.index(source.time_axis), range(source.n_frames))


def arrange_points(source: Source, frames: Sequence[Any]) -> Any:
    """Join rows of pixel coordinates for each frame into a Points layer's data."""
    axes = _axes(source, Layout.PIXELS)
    points = np.zeros((sum(map(len, frames)), len(axes)))
    points[:, [axes.index(axis) for axis in source.spatial_axes]] = np.concatenate(frames)
    if source.time_axis is not None:
        lengths = [len(frame) for frame in frames]
        points[:, axes.index(source.time_axis)] = np.repeat(np.array(source.frames), lengths)
    return points


def transforms(source: Source, layout: Layout) -> dict[str, Any]:
    """The keywords that put a result's data on the source."""
    layout = _resolved(source, layout)
    layer, steps = source.layer, source.steps.copy()
    axes = _axes(source, layout)
    if layout is not Layout.INPUT and source.channel_axis in axes:
        steps[source.channel_axis] = source.full_shape[source.channel_axis]
    offsets = (steps - 1) / 2
    shear = Affine(shear=layer.shear, ndim=source.ndim).linear_matrix
    translate = layer.translate + layer.rotate @ shear @ (layer.scale * offsets)

    # A stack's own axis is -1, which picks the neutral entry that is appended to each of these.
    def entries(values: Sequence[Any], neutral: Any) -> tuple[Any, ...]:
        return tuple([*values, neutral][axis] for axis in axes)

    def block(matrix: Any, indices: list[int]) -> Any:
        padded = np.eye(len(matrix) + 1)
        padded[:-1, :-1] = matrix
        return padded[np.ix_(indices, indices)]

    return {
        "scale": entries(layer.scale * steps, 1.0),
        "translate": entries(translate, 0.0),
        "rotate": block(layer.rotate, axes),
        "shear": block(shear, axes),
        "affine": block(layer.affine.affine_matrix, [*axes, source.ndim]),
        "units": entries(layer.units, "pixel"),
        "axis_labels": entries(layer.axis_labels, "channel" if source.is_stack else "coordinate"),
    }


def face_picture(viewer: Any, source: Source) -> None:
    """Put the spatial axes last in the viewer, so that neither 2-D nor 3-D shows bands or time."""
    first = viewer.dims.ndim - source.ndim
    spatial = [first + axis for axis in source.spatial_axes]
    dims, displayed = viewer.dims, viewer.dims.displayed
    if set(dims.order[-len(spatial) :]) != set(spatial):
        dims.order = (*(axis for axis in dims.order if axis not in spatial), *spatial)
        if dims.displayed != displayed:
            viewer.reset_view()


def _resolved(source: Source, layout: Layout) -> Layout:
    return Layout.STACK if layout is Layout.INPUT and source.is_stack else layout


def _axes(source: Source, layout: Layout) -> list[int]:
    """The source's axis for each of the result's; -1 for one that the source lacks."""
    axes = list(range(source.ndim))
    if layout is Layout.STACK:
        return [-1, *axes]
    return axes[1:] if source.channel_axis == 0 and layout is not Layout.INPUT else axes
