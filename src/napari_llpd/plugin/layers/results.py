"""Putting results into the viewer: on their source, in place, and never over a user's edits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from .description import layer_axes, level_shapes
from .display import fingerprint
from .geometry import face_picture, transforms
from .outputs import EXTRAS, Output, extra_outputs, features_table, level_output, segments_output
from .palette import COLOURS, label_colormap
from .source import Source


@dataclass(eq=False)
class _Record:
    """What was last written to a layer. Not in its metadata, so a duplicate is the user's."""

    key: tuple[Any, str]
    form: tuple[Any, ...]
    transforms: dict[str, Any]
    fingerprint: int | None


def add_layers(
    viewer: Any,
    result: Any,
    source: Image | Sequence[Image],
    *,
    extras: Collection[str] = (),
    level: int | None = None,
    frame: int | None = None,
) -> list[Layer]:
    """Show a result on the layer that it came from, as the widgets do.

    An earlier result for the same source is updated in place, unless it has been painted on.

    Parameters
    ----------
    viewer : napari.Viewer
    result : Segmentation or Hierarchy
        Or a list of them, one for each frame of a time series.
    source : Image layer
        Or a list of the layers that were stacked as channels. Of a multiscale layer, the level
        with the result's shape is taken.
    extras : collection of str
        More layers: "superpixels" and, for a `Segmentation`, "mean_image", "embedding",
        "smoothed", "degree_map" and "contour_map".
    level : int, optional
        The level of a `Hierarchy`; by default the suggested one.
    frame : int, optional
        The frame of a time series that a single result is for; by default the one on show.

    Returns
    -------
    list of Layer
        The Labels layer of the segments, then the extras. Each has "result" and "settings" in
        its `metadata`.
    """
    from ...hierarchy.result import Hierarchy
    from ...segmentation.result import Segmentation

    results = list(result) if isinstance(result, list | tuple) else [result]
    if not results or not all(isinstance(each, Segmentation | Hierarchy) for each in results):
        raise TypeError(
            f"result must come from segment or segment_hierarchy; got {type(result).__name__}"
        )
    tree = results[0] if isinstance(results[0], Hierarchy) else None
    offered = ["superpixels"] if tree else list(EXTRAS)
    if isinstance(extras, str) or not set(extras) <= set(offered):
        raise ValueError(f"extras must be a list of names from {offered}; got {extras!r}")
    n_levels = len(tree.levels) if tree else 0
    if level is not None and level not in range(n_levels):
        accepted = f"from 0 to {n_levels - 1}" if tree else "None for a Segmentation"
        raise ValueError(f"level must be {accepted}; got {level!r}")

    read = _source_of(viewer, results, source, frame)
    main = level_output(read, results, level) if tree else segments_output(read, results)
    if not tree:
        main.state["features"] = features_table(results)
    outputs = [*extra_outputs(read, results, extras), main]
    *others, labels = [place(viewer, read, output, describe(results)) for output in outputs]
    return [labels, *others]


def describe(results: Sequence[Any]) -> dict[str, Any]:
    """The metadata of the layers that show these frames' results."""
    result = results[0] if len(results) == 1 else list(results)
    return {"result": result, "settings": dict(results[0].settings)}


def place(
    viewer: Any, source: Source, output: Output, metadata: dict[str, Any], keep: Collection = ()
) -> Layer:
    """Update the layer that has this output's role, or add one. Layers in `keep` are spared."""
    placement = transforms(source, output.layout)
    is_pyramid = isinstance(output.data, list)
    form = (output.layout, len(placement["scale"]), output.style.get("rgb"), is_pyramid)
    layer = find(viewer, source, output.role)
    if layer is not None and (layer in keep or is_edited(layer)):
        layer.llpd_record = None
        layer = None
    if layer is not None and layer.llpd_record.form != form:
        # A layer cannot change its axes. It is hidden, since napari's canvas can crash when one
        # layer is removed and another added before it next draws.
        layer.llpd_record = None
        layer.visible, layer = False, None

    if layer is None:
        layer = _create(source, output, placement, metadata)
        record = _Record((source.layer.unique_id, output.role), form, placement, output.fingerprint)
        layer.llpd_record = record
        viewer.add_layer(layer)
        face_picture(viewer, source)
        return layer

    record = layer.llpd_record
    layer.metadata.update(metadata)
    layer.data = output.data
    moved = {k: v for k, v in placement.items() if not np.array_equal(v, record.transforms[k])}
    if "contrast_limits" in output.state:
        layer.contrast_limits_range = output.state["contrast_limits"]
    for name, value in (moved | output.state).items():
        setattr(layer, name, value)
    record.transforms, record.fingerprint = placement, output.fingerprint
    return layer


def find(viewer: Any, source: Source, role: str) -> Layer | None:
    """The layer that shows this role for this source, if there is one."""
    key = (source.layer.unique_id, role)
    return next(
        (each for each in viewer.layers if is_ours(each) and each.llpd_record.key == key), None
    )


def discard(viewer: Any, source: Source, role: str, keep: Collection = ()) -> None:
    """Remove a layer that is no longer wanted, unless the user has made it theirs."""
    layer = find(viewer, source, role)
    if layer is not None and layer not in keep and not is_edited(layer):
        viewer.layers.remove(layer)


def is_ours(layer: Layer) -> bool:
    return getattr(layer, "llpd_record", None) is not None


def is_edited(layer: Layer) -> bool:
    """Whether a result was changed with napari's tools or from the console."""
    record = layer.llpd_record
    return record.fingerprint is not None and fingerprint(layer.data) != record.fingerprint


def _create(
    source: Source, output: Output, placement: dict[str, Any], metadata: dict[str, Any]
) -> Layer:
    keywords = output.style | output.state | placement
    keywords |= {"name": f"{source.layer.name} {output.role}", "metadata": dict(metadata)}
    if output.kind != "points":
        keywords["multiscale"] = isinstance(output.data, list)
    if output.kind == "labels":
        keywords["colormap"] = label_colormap(keywords.pop("colours", COLOURS))
    contour = keywords.pop("contour", 0)
    layer = Layer.create(output.data, keywords, output.kind)
    if contour:
        layer.contour = contour
    return layer


def _source_of(viewer: Any, results: list[Any], source: Any, frame: int | None) -> Source:
    """Work out from a result how its source was read."""
    layers = list(source) if isinstance(source, list | tuple) else [source]
    if not layers or not all(isinstance(layer, Image) for layer in layers):
        raise TypeError(
            f"source must be an Image layer, such as viewer.layers[0], or a list of them; "
            f"got {type(source).__name__}"
        )
    raster, shapes = results[0].image, level_shapes(layers[0])
    channel_axis = None if len(layers) > 1 else raster.channel_axis
    time_axis = None
    if len(shapes[0]) > len(raster.given_shape) + (channel_axis is not None):
        time_axis = layer_axes(layers[0]).time_axis or 0
        if channel_axis is not None and channel_axis >= time_axis:
            channel_axis += 1
    for level in range(len(shapes)):
        read = Source(layers, level=level, channel_axis=channel_axis, time_axis=time_axis)
        if read.shape != raster.given_shape:
            continue
        n_frames = 1 if time_axis is None else read.level_shape[time_axis]
        if len(results) not in (1, n_frames):
            raise ValueError(f"result must be one result or {n_frames}; got {len(results)}")
        if frame is not None and (time_axis is None or frame not in range(n_frames)):
            raise ValueError(f"frame must be one of a time series' frames or None; got {frame!r}")
        shown = read.frame_at(viewer.dims.point) if frame is None else frame
        read.frames = (shown,) if len(results) == 1 else tuple(range(n_frames))
        return read
    raise ValueError(
        f"source {layers[0].name!r} has shape {shapes[0]}, which does not hold the result's "
        f"{raster.shape} pixels. Pass the layer that was segmented"
    )
