"""The one rule of ownership.

A result layer belongs to one widget, image and role. That widget may replace a frame of it as long
as the frame and the layer's features are just as it left them. Anything else is the user's work:
the layer is then theirs for good, and the result goes into a new one.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from napari.layers import Layer

from .description import levels
from .display import fingerprint
from .geometry import Slots
from .source import Frame, Source


@dataclass(eq=False)
class Record:
    """What the plugin knows of a layer that it added.

    It is an attribute of the layer and not part of its metadata, so a duplicate is the user's.
    `owner` is None once no widget may replace it. A frame's checksum is None if the user has
    changed it through the widget. `table` keeps the layer's features up to date.
    """

    owner: str | None
    image_id: Any
    role: str
    slots: Slots
    transforms: dict[str, Any] = field(default_factory=dict)
    checksums: dict[Frame, int | None] = field(default_factory=dict)
    features: Any = None
    table: Any = None
    is_for_marking: bool = False


def record_of(layer: Layer) -> Record | None:
    return getattr(layer, "llpd_record", None)


def is_ours(layer: Layer) -> bool:
    return record_of(layer) is not None


def image_of(viewer: Any, layer: Layer) -> Layer | None:
    """The image that a result, or a layer to paint or click on, was made for."""
    record = record_of(layer)
    return record and next((one for one in viewer.layers if one.unique_id == record.image_id), None)


def find(viewer: Any, owner: str, source: Source, role: str) -> Layer | None:
    """The layer in which a widget shows this role for this image, if there is one."""
    key = (owner, source.layer.unique_id, role)
    records = ((layer, record_of(layer)) for layer in viewer.layers)
    return next((layer for layer, r in records if r and (r.owner, r.image_id, r.role) == key), None)


def covers_series(layer: Layer) -> bool:
    """Whether a layer is a result for every frame of a time series."""
    record = record_of(layer)
    return record is not None and len(record.checksums) == len(record.slots.frames) > 1


def has_edited_features(layer: Layer) -> bool:
    features = layer.llpd_record.features
    return features is not None and not features.equals(layer.features)


def checksums(layer: Layer, frames: Iterable[Frame]) -> dict[Frame, int | None]:
    """Those of some frames of a result layer as it is now; none if it has another shape."""
    slots, data = layer.llpd_record.slots, levels(layer)[0]
    return {f: fingerprint(slots.frame(data, f)) for f in frames} if slots.fit(data) else {}


def is_edited(layer: Layer, frames: Collection[Frame]) -> bool:
    """Whether replacing these frames would lose anything of the user's."""
    record, data = layer.llpd_record, levels(layer)[0]
    if has_edited_features(layer) or not record.slots.fit(data):
        return True
    written = {frame: record.checksums[frame] for frame in frames if frame in record.checksums}
    blank = (frame for frame in frames if frame not in written)
    return checksums(layer, written) != written or any(
        record.slots.frame(data, f).any() for f in blank
    )
