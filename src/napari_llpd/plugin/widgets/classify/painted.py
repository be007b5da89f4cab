"""An open image with its layer of strokes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from napari.layers import Labels
from numpy.typing import NDArray

from ....images.cube import Cube
from ....images.raster import Raster, as_raster
from ...layers.blank import add_paint_layer
from ...layers.description import level_shapes, levels
from ...layers.display import fingerprint
from ...layers.geometry import Layout, slots_for, transforms
from ...layers.source import Frame, Source
from ...layers.world import to_world

#: Among `edits`, it stands for any frame.
ANY_FRAME = -1
# Undo keeps the coordinates of each pixel, so it is not offered for more.
_MOST_UNDONE = 2**22
# A layer of up to so many pixels is searched whole at each edit.
_QUICKLY_SEARCHED = 2**22
_MOST_LOADED_PIXELS, _MOST_LOADED_VALUES = 2**23, 2**26


@dataclass(frozen=True, eq=False)
class Input:
    """How an image is read. A new one means that all its frames are measured afresh."""

    source: Source
    mask: Labels | None = None
    mask_state: Any = None

    def is_like(self, source: Source, mask: Labels | None) -> bool:
        names = ("layers", "level", "channel_axis", "colour", "time_axis")
        is_alike = all(getattr(self.source, name) == getattr(source, name) for name in names)
        return is_alike and _state(mask) == self.mask_state and not self.source.is_stale


@dataclass(eq=False)
class PaintedImage:
    """Only the window's thread changes it. Its `layer` is kept if the user removes that.

    `edits` are the frames that have to be looked at again. `digests` recognise the frames that
    were read as `learnt_as`, and `filled` are those whose taught strokes are all in the layer.
    `shown` says for each role and frame what its result was made with.
    """

    input: Input
    layer: Labels | None = None
    edits: list[Frame] = field(default_factory=lambda: [ANY_FRAME])
    learnt_as: Input | None = None
    digests: dict[Frame, str] = field(default_factory=dict)
    filled: frozenset[Frame] = frozenset()
    problem: str = ""
    shown: dict[tuple[str, Frame], Any] = field(default_factory=dict)
    _layer_source: Source | None = None
    _transforms: dict[str, Any] = field(default_factory=dict)
    _data: Any = None

    @property
    def source(self) -> Source:
        return self.input.source

    @property
    def has_other_pixels(self) -> bool:
        """Whether one of the image's layers has been given new data."""
        source = self.source
        return any(
            source.level >= len(level_shapes(layer)) or levels(layer)[source.level] is not array
            for layer, array in zip(source.layers, source.arrays, strict=True)
        )

    def read_as(self, source: Source, mask: Labels | None) -> None:
        self.input = Input(source, mask, _state(mask))
        self.edits.append(ANY_FRAME)
        if self._layer_source is None or self.layer is None or self.has_other_pixels:
            return
        # The strokes go where their image goes.
        before, self._transforms = self._transforms, transforms(self._layer_source, Layout.PIXELS)
        for name, value in self._transforms.items():
            if not np.array_equal(value, before[name]):
                setattr(self.layer, name, value)

    def drop_shown(self, roles: Collection[str]) -> None:
        self.shown = {key: made for key, made in self.shown.items() if key[0] not in roles}

    def note_edit(self, viewer: Any) -> None:
        """A brush reaches only the frame on show, so a long series need not be searched."""
        layer, dims, source = self.layer, viewer.dims, self.source
        assert layer is not None
        time_axis = None if source.time_axis is None else dims.ndim - source.ndim + source.time_axis
        is_local = time_axis not in dims.order[-layer.n_edit_dimensions :]
        is_local = is_local and layer.data is self._data and layer.mode != "pan_zoom"
        is_local = is_local and layer.data.size > _QUICKLY_SEARCHED
        self.edits.append(source.frame_at(dims.point) if is_local else ANY_FRAME)
        self._data = layer.data

    def open_layer(self, viewer: Any) -> Labels:
        """The layer of strokes, which is added to the viewer if it is not there."""
        if self.layer is not None and not self._fits and not self.layer.data.any():
            self.release_layer(viewer)
        if self.layer is None:
            self.layer = add_paint_layer(viewer, self.source, "strokes")
            self._layer_source, self._data = self.source, self.layer.data
            self._transforms = transforms(self.source, Layout.PIXELS)
        elif self.layer not in viewer.layers:
            viewer.add_layer(self.layer)
        return self.layer

    def remove_layer_if_empty(self, viewer: Any) -> None:
        if (
            self.layer
            and self.layer in viewer.layers
            and not self.filled
            and not self.layer.data.any()
        ):
            viewer.layers.remove(self.layer)

    def release_layer(self, viewer: Any) -> None:
        """Leave the layer to the user. It teaches no longer."""
        self.filled = frozenset()
        self.remove_layer_if_empty(viewer)
        layer, self.layer = self.layer, None
        if layer is not None:
            layer.name += " (earlier)"
            layer.mode, layer.visible = "pan_zoom", False

    def strokes(self, frame: Frame) -> NDArray[Any]:
        assert self.layer is not None
        return self.source.labels(self.layer, frame).value

    def add(self, frame: Frame, strokes: NDArray[Any], can_undo: bool = False) -> None:
        """Put strokes where a frame has none."""
        if not self._fits:
            raise ValueError(
                f"{self.source.layer.name} was painted on at another Resolution, or with other "
                "Channels or Time. Go back to those first."
            )
        assert self.layer is not None
        self.widen_type(int(strokes.max()))
        slots = slots_for(self.source, Layout.PIXELS)
        old = slots.frame(self.layer.data, frame)
        strokes = strokes.reshape(old.shape)
        where = np.nonzero((strokes != 0) & (old == 0))
        self._write(_in_frame(where, slots.time_axis, frame), strokes[where], can_undo)
        self.edits.append(frame)

    def erase(self, label: int | None = None, frames: Iterable[Frame] | None = None) -> None:
        """Take out one label or all, from some frames or all. Undo on the layer puts them back."""
        if self.layer is None:
            return
        slots = slots_for(self.source, Layout.PIXELS) if self._fits else None
        with self.layer.block_history():
            for frame in [None] if slots is None else slots.frames if frames is None else frames:
                old = self.layer.data if slots is None else slots.frame(self.layer.data, frame)
                where = np.nonzero(old if label is None else old == label)
                self._write(_in_frame(where, slots and slots.time_axis, frame), 0, True)
        self.edits.append(ANY_FRAME)

    def widen_type(self, label: int) -> None:
        """Widen the layer's type, if it cannot hold this label."""
        if self.layer is not None and label > np.iinfo(self.layer.data.dtype).max:
            self.layer.data = self.layer.data.astype(np.uint16 if label < 2**16 else np.int32)

    @property
    def _fits(self) -> bool:
        """Whether the layer has the very pixels that are read."""
        shape = slots_for(self.source, Layout.PIXELS).shape
        return self.layer is not None and self.layer.data.shape == shape

    def _write(self, where: tuple[Any, ...], labels: Any, can_undo: bool) -> None:
        assert self.layer is not None
        if not len(where[0]):
            return
        if can_undo and len(where[0]) <= _MOST_UNDONE:
            with self.layer.block_history():
                for label in np.unique(labels):
                    own = np.broadcast_to(labels == label, where[0].shape)
                    self.layer.data_setitem(tuple(at[own] for at in where), label, refresh=False)
        else:
            self.layer.data[where] = labels
        self.layer.refresh()


def read_frame(image: Cube, mask: Any = None) -> Raster:
    """A lazy frame that is small is loaded, since tiles would be measured anew at each stroke."""
    raster = as_raster(image, mask=mask)
    is_small = raster.n_pixels <= _MOST_LOADED_PIXELS and raster.data.size <= _MOST_LOADED_VALUES
    return raster.loaded() if is_small else raster


def _state(mask: Labels | None) -> Any:
    """What tells one mask from another, and from itself before an edit or a move."""
    if mask is None:
        return None
    return mask.unique_id, fingerprint(levels(mask)[0]), to_world(mask).tolist()


def _in_frame(where: tuple[Any, ...], time_axis: int | None, frame: Frame) -> tuple[Any, ...]:
    if time_axis is None:
        return where
    return (*where[:time_axis], np.full_like(where[0], frame), *where[time_axis:])
