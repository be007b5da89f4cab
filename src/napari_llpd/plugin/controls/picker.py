"""The controls that choose an image and say how to read it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from magicgui.widgets import CheckBox
from napari.layers import Image
from psygnal import Signal

from ...features.settings import FeatureSettings
from ..layers.description import description, is_colour, layer_axes, level_shapes, state_axes
from ..layers.geometry import face_picture
from ..layers.ownership import is_ours
from ..layers.source import Source
from .basic import Choice, LayerChoice, Rows, Text, check_box
from .form import Field

_SEVERAL = "several layers"


class SourcePicker(Rows):
    """Image, Channels, Time, Frames and Resolution. Those that leave no choice are hidden.

    They show the layer's description, and an edit corrects that. `no_data` is laid out elsewhere.
    """

    image_changed = Signal()
    reading_changed = Signal()

    def __init__(self, viewer: Any, offers_all_frames: bool = True) -> None:
        self._viewer, self._offers_all_frames = viewer, offers_all_frames
        self.image = LayerChoice("Image", "The layer to work on.", Image)
        self.channels = Choice(
            "Channels", "The axis that holds colours, bands or stains. The others are space."
        )
        self.companions: dict[Image, CheckBox] = {}
        self.time = Choice("Time", "The axis of frames. With none, the image is a volume.")
        self.frames = Choice(
            "Frames",
            "Work on the frame on show, or on every frame.",
            [("the one on show", False), ("all", True)],
        )
        self.level = Choice("Resolution", "The level to work at. Coarser is quicker.")
        self.no_data = Field(FeatureSettings.declarations()["no_data"])
        self._boxes = Rows()
        self._doubt = Text("The layer does not name its axes: check Channels and Time.")
        super().__init__(
            self.image, self.channels, self._boxes, self._doubt, self.time, self.frames, self.level
        )
        self.image.changed.connect(self._image_chosen)
        self.no_data.changed.connect(self._no_data_edited)
        self.channels.changed.connect(self._axes_edited)
        self.time.changed.connect(self._axes_edited)
        self._shapes: list[tuple[int, ...]] = []
        # For each image, whether the user has chosen to take it with other layers.
        self._stacked: dict[Any, bool] = {}
        self._no_data_shown: float | None = None
        self._read_layer()

    @property
    def is_colour(self) -> bool:
        return self.channels.value is not None and self.channels.value.endswith("colour")

    @property
    def channel_axis(self) -> int | None:
        word = (self.channels.value or "").split(" ")[0]
        return int(word) if word.isdigit() else None

    @property
    def has_bands(self) -> bool:
        """Whether there are channels that are not a colour picture already."""
        return self.channels.value is not None and not self.is_colour

    @property
    def layers(self) -> list[Image]:
        """The chosen layer and any that are its other channels, in the viewer's order."""
        chosen = [self.image.value]
        if self.channels.value == _SEVERAL:
            chosen += [other for other, box in self.companions.items() if box.value]
        return [layer for layer in self._viewer.layers if layer in chosen]

    def source(self) -> Source:
        """The image as it is now chosen."""
        if self.image.value is None:
            raise ValueError("Open an image first, or try File > Open Sample > LLPD.")
        self.refresh()
        self.no_data.read()
        return self.as_shown()

    def as_shown(self) -> Source:
        """The same by the controls alone, which must have an image."""
        source = Source(
            self.layers,
            level=self.level.value,
            channel_axis=self.channel_axis,
            colour=self.is_colour,
            time_axis=self.time.value,
            dims=self._viewer.dims,
        )
        if source.time_axis is not None and self.frames.value and self._offers_all_frames:
            return source.with_frames(range(source.n_frames))
        return source.with_frames([source.frame_at(self._viewer.dims.point)])

    def refresh(self) -> None:
        """Follow a change in the viewer's layers."""
        self.image.refresh(self._viewer.layers)
        layer = self.image.value
        if layer is not None and level_shapes(layer) != self._shapes:
            self._image_chosen()
        else:
            self._read_layer()

    def _image_chosen(self) -> None:
        layer = self.image.value
        self._shapes = [] if layer is None else level_shapes(layer)
        self._drop_companions(self.companions)
        sizes = [" × ".join(map(str, shape[: layer.ndim])) for shape in self._shapes]
        self.level.offer([(f"level {i} ({size})", i) for i, size in enumerate(sizes)], 0)
        self._show_no_data(layer and description(layer).get("no_data"))
        self._read_layer()
        self.image_changed.emit()

    def _read_layer(self) -> None:
        layer = self.image.value
        axis, time_axis, is_sure = (None, None, True) if layer is None else layer_axes(layer)
        channels = None if axis is None else f"{axis}{' colour' * is_colour(layer, axis)}"
        self._offer_companions()
        is_stack = axis is None and any(_are_channels(layer, other) for other in self.companions)
        is_stack = self._stacked.get(layer and layer.unique_id, is_stack) and bool(self.companions)
        self._offer_channels(_SEVERAL if is_stack else channels)
        self._offer_time(time_axis)
        self.row(self.level).visible = len(self._shapes) > 1
        self._doubt.visible = not is_sure
        if layer is not None and layer.metadata.get("no_data") is not self._no_data_shown:
            self._show_no_data(layer.metadata.get("no_data"))
        self.reading_changed.emit()

    def _axes_edited(self) -> None:
        self._offer_time(self.time.value)
        self._stacked[self.image.value.unique_id] = self.channels.value == _SEVERAL
        state_axes(self.image.value, self.channel_axis, self.time.value, self.is_colour)
        self.refresh()
        face_picture(self._viewer, self.as_shown())

    def _show_no_data(self, value: float | None) -> None:
        with self.no_data.changed.blocked():
            self.no_data.write(value)
        self._no_data_shown = value

    def _no_data_edited(self) -> None:
        # A half-typed value is named by `source` if it stays.
        with suppress(ValueError):
            if self.image.value is not None:
                self.image.value.metadata["no_data"] = self._no_data_shown = self.no_data.read()

    def _offer_channels(self, value: str | None) -> None:
        layer = self.image.value
        choices: list[tuple[str, str | None]] = []
        if layer is not None and layer.rgb:
            choices = [("colour", f"{layer.ndim} colour"), ("not colour", str(layer.ndim))]
        elif layer is not None:
            choices = [("one (grey values)", None)]
            for axis, length in enumerate(self._shapes[0] if layer.ndim > 2 else ()):
                choices.append((f"axis {axis} ({length} channels)", str(axis)))
                if length in (3, 4):
                    choices.append((f"axis {axis} (colour)", f"{axis} colour"))
        if self.companions:
            choices.append((_SEVERAL, _SEVERAL))
        self.channels.offer(choices, value)
        self.row(self.channels).visible = len(choices) > 1

    def _offer_companions(self) -> None:
        layer = self.image.value
        alike = [
            other
            for other in self._viewer.layers
            if isinstance(other, Image) and other != layer and not is_ours(other)
            if not (other.rgb or layer is None or layer.rgb) and level_shapes(other) == self._shapes
        ]
        siblings = [other for other in alike if _are_channels(layer, other)]
        self._drop_companions(self.companions.keys() - alike)
        for other in alike:
            if other not in self.companions:
                is_ticked = other in siblings or not siblings
                self.companions[other] = check_box("", "Take it as a channel too.", is_ticked)
                self._boxes.append(self.companions[other])
            self.companions[other].text = f"with {other.name}".replace("&", "&&")

    def _drop_companions(self, layers: Iterable[Image]) -> None:
        for layer in list(layers):
            self._boxes.remove(self.companions.pop(layer))

    def _offer_time(self, value: int | None) -> None:
        layer = self.image.value
        axes = [a for a in range(0 if layer is None else layer.ndim) if a != self.channel_axis]
        frames = [(f"axis {a} ({self._shapes[0][a]} frames)", a) for a in axes if len(axes) > 2]
        self.time.offer([("none (a volume)", None), *frames], value)
        self.row(self.time).visible = bool(frames)
        self.row(self.frames).visible = self._offers_all_frames and self.time.value is not None
        self._boxes.visible = self.channels.value == _SEVERAL


def _are_channels(layer: Image, other: Image) -> bool:
    """Whether napari has made the two layers of one file's or one array's channels."""
    if "additive" not in (layer.blending, other.blending) and layer.colormap == other.colormap:
        return False
    if layer.source.path or layer.source.sample:
        return (layer.source.path, layer.source.sample) == (other.source.path, other.source.sample)
    base = getattr(layer.data, "base", None)
    is_split = "additive" in (layer.blending, other.blending)
    return is_split and base is not None and base is getattr(other.data, "base", None)
