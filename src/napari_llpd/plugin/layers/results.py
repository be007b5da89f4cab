"""Putting results into the viewer: on their source, in place, and never over a user's edits."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from napari.layers import Layer

from .classes import class_names, name_features, set_class_names
from .description import level_shapes, levels
from .geometry import Layout, face_picture, transforms
from .outputs import Output
from .ownership import Record, find, has_edited_features, is_edited, record_of
from .palette import COLOURS, label_colormap
from .placement import described_pixels
from .source import Source
from .tables import LiveTable


def unwrapped(proxy: Any) -> Any:
    """The viewer or layer itself. napari's proxy would also wrap our records, for their module."""
    return getattr(proxy, "__wrapped__", proxy)


def describe(result: Any) -> dict[str, Any]:
    """The metadata of the layers that show a result, or a list of them for several frames."""
    results = result if isinstance(result, list | tuple) else [result]
    shown = results[0] if len(results) == 1 else list(results)
    return {"result": shown, "settings": dict(results[0].settings)}


def place(
    viewer: Any,
    owner: str,
    source: Source,
    output: Output,
    metadata: dict[str, Any],
    keep: Collection[Layer] = (),
) -> Layer:
    """Update the owner's layer for this output's role, or add one. Layers in `keep` are spared."""
    if output.kind == "labels" and output.layout is Layout.PIXELS:
        metadata = described_pixels(source) | metadata
    layer = find(viewer, owner, source, output.role)
    if layer is not None and layer not in keep:
        record = layer.llpd_record
        fits = output.slots == record.slots
        everything = record.slots.frames
        if not is_edited(layer, output.checksums if fits else everything):
            is_whole = record.checksums.keys() <= output.checksums.keys()
            if _has_form(layer, output) and (fits or is_whole):
                return overwrite(layer, source, output, metadata)
            # A layer cannot change its axes. It is hidden, since napari's canvas can crash when one
            # layer is removed and another added before it next draws.
            set_visible(layer, layer.visible and not is_whole)
    if layer is not None:
        layer.llpd_record.owner = None
    return _add(viewer, owner, source, output, metadata)


def overwrite(layer: Layer, source: Source, output: Output, metadata: dict[str, Any]) -> Layer:
    """Put an output's frames into a layer, whatever they held."""
    record, placement = layer.llpd_record, transforms(source, output.layout)
    was_edited, features = has_edited_features(layer), record.features
    layer.metadata.update(metadata)
    if output.slots == record.slots and len(output.checksums) < len(record.slots.frames):
        new = output.data if layer.multiscale else [output.data]
        pairs = zip(levels(layer), new, strict=True)
        joined = [record.slots.updated(*pair, output.checksums) for pair in pairs]
        layer.data = joined if layer.multiscale else joined[0]
    else:
        layer.data, record.checksums = output.data, {}
    if output.layout is Layout.STACK:
        placement["units"] = (layer.units[0], *placement["units"][1:])
    moved = {k: v for k, v in placement.items() if not np.array_equal(v, record.transforms[k])}
    state = dict(output.state)
    if tuple(getattr(layer, "contrast_limits", ())) == state.get("contrast_limits"):
        del state["contrast_limits"]
    if "contrast_limits" in state:
        layer.contrast_limits_range = state["contrast_limits"]
    for name, value in (moved | state).items():
        setattr(layer, name, value)
    if output.names is not None and output.names != class_names(layer.features):
        set_class_names(layer, output.names)
    record.transforms = placement
    _note(layer, source, output)
    if was_edited:
        record.features = features
    return layer


def set_visible(layer: Layer, is_visible: bool) -> None:
    """napari would slice and draw the layer afresh even if nothing changed."""
    if layer.visible != is_visible:
        layer.visible = is_visible


def discard(viewer: Any, layer: Layer | None) -> None:
    """Remove a result that is no longer wanted, unless the user has made it theirs."""
    if layer is not None and not is_edited(layer, layer.llpd_record.slots.frames):
        viewer.layers.remove(layer)


def share_units(layers: Iterable[Layer]) -> None:
    """Give a stack's own axis the unit that other layers have there, or napari drops all units."""
    is_stack = {
        layer: (record := record_of(layer)) is not None and record.slots.layout is Layout.STACK
        for layer in layers
    }
    for layer in filter(is_stack.get, is_stack):
        others = [one for one in is_stack if one.ndim - is_stack[one] >= layer.ndim]
        if others and (unit := others[0].units[-layer.ndim]) != layer.units[0]:
            layer.units = (unit, *layer.units[1:])


def _has_form(layer: Layer, output: Output) -> bool:
    """Whether napari lets the layer take the output's data."""
    is_rgb = getattr(layer, "rgb", None)
    form = (len(layer.llpd_record.slots.shape), layer.multiscale, is_rgb)
    wanted = (len(output.slots.shape), isinstance(output.data, list), output.style.get("rgb"))
    same_levels = not layer.multiscale or len(level_shapes(layer)) == len(output.data)
    return form == wanted and same_levels and layer.llpd_record.slots.layout is output.layout


def _add(
    viewer: Any, owner: str, source: Source, output: Output, metadata: dict[str, Any]
) -> Layer:
    placement = transforms(source, output.layout)
    keywords = output.style | output.state | placement
    keywords["name"] = f"{source.layer.name} {output.role}"
    keywords["metadata"] = dict(metadata)
    if output.kind != "points":
        keywords["multiscale"] = isinstance(output.data, list)
    if output.kind == "labels":
        keywords.setdefault("colormap", label_colormap(keywords.pop("colours", COLOURS)))
    if output.names:
        keywords["features"] = name_features(output.names)
    contour = keywords.pop("contour", 0)
    layer = Layer.create(output.data, keywords, output.kind)
    if contour:
        layer.contour = contour
    layer.llpd_record = Record(owner, source.layer.unique_id, output.role, output.slots, placement)
    share_units([*viewer.layers, layer])
    viewer.add_layer(layer)
    face_picture(viewer, source)
    if output.is_measured:
        layer.llpd_record.table = LiveTable(viewer, layer, source)
    _note(layer, source, output)
    return layer


def _note(layer: Layer, source: Source, output: Output) -> None:
    """Remember the layer as it has been left."""
    record = layer.llpd_record
    record.slots, record.checksums = output.slots, record.checksums | output.checksums
    record.features = layer.features.copy() if hasattr(layer, "features") else None
    if record.table is not None:
        # The new data has already set it off, with the earlier source.
        record.table.jobs.cancel()
        record.table.source = source
        record.table.refresh()
