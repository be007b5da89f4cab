"""Showing a script's results as the widgets do."""

from collections.abc import Collection, Sequence
from typing import Any

from napari.layers import Image, Layer

from ..hierarchy.result import Hierarchy
from ..segmentation.result import Segmentation
from ..segmentation.series import SegmentedSeries
from .layers.description import layer_axes, level_shapes
from .layers.outputs import EXTRAS, extra_outputs, frames_of, level_output, segments_output
from .layers.results import describe, place, unwrapped
from .layers.source import Source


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
        Or the result of a time series, or a list with a result for each of its frames.
    source : Image layer
        Or a list of the layers that were stacked as channels. Of a multiscale layer, the level
        with the result's shape is taken.
    extras : collection of str
        More layers: "superpixels" and, for a `Segmentation`, "mean_image", "embedding",
        "smoothed", "feature_colours", "degree_map" and "contour_map".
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
    viewer = unwrapped(viewer)
    results = list(result) if isinstance(result, list | tuple) else [result]
    if isinstance(result, SegmentedSeries):
        return _add_series(viewer, result, source, extras)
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
    outputs = [*extra_outputs(read, results, extras), main]
    owner = "HierarchyWidget" if tree else "SegmentWidget"
    *others, labels = [place(viewer, owner, read, each, describe(results)) for each in outputs]
    labels.llpd_record.table.refresh(at_once=True)
    return [labels, *others]


def _add_series(viewer: Any, result: Any, source: Any, extras: Collection[str]) -> list[Layer]:
    if extras:
        raise ValueError(f"extras need one frame's result, such as result.frame(0); got {extras!r}")
    layers = _images(source)
    channel_axis, time_axis, _ = layer_axes(layers[0])
    axes: dict[str, Any] = {"channel_axis": channel_axis, "time_axis": time_axis or 0}
    for level in range(len(level_shapes(layers[0]))):
        read = Source(layers, level=level, colour=layers[0].rgb, dims=viewer.dims, **axes)
        if frames_of(result).shape == (read.n_frames, *read.shape):
            read = read.with_frames(range(read.n_frames))
            output = segments_output(read, [result])
            layer = place(viewer, "SegmentWidget", read, output, describe(result))
            layer.llpd_record.table.refresh(at_once=True)
            return [layer]
    raise _mismatch(layers[0], result.labels.shape)


def _mismatch(layer: Image, shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"source {layer.name!r} has shape {level_shapes(layer)[0]}, which does not hold the "
        f"result's {shape} pixels. Pass the layer that was segmented"
    )


def _images(source: Any) -> list[Image]:
    layers = list(map(unwrapped, source if isinstance(source, list | tuple) else [source]))
    if not layers or not all(isinstance(layer, Image) for layer in layers):
        raise TypeError(
            f"source must be an Image layer, such as viewer.layers[0], or a list of them; "
            f"got {type(source).__name__}"
        )
    return layers


def _source_of(viewer: Any, results: list[Any], source: Any, frame: int | None) -> Source:
    """Work out from a result how its source was read."""
    layers = _images(source)
    raster, shapes = results[0].image, level_shapes(layers[0])
    channel_axis = None if len(layers) > 1 else raster.channel_axis
    time_axis = None
    if len(shapes[0]) > len(raster.given_shape) + (channel_axis is not None):
        time_axis = layer_axes(layers[0]).time_axis or 0
        if channel_axis is not None and channel_axis >= time_axis:
            channel_axis += 1
    for level in range(len(shapes)):
        axes: dict[str, Any] = {"channel_axis": channel_axis, "time_axis": time_axis}
        read = Source(layers, level=level, colour=raster.rgb, dims=viewer.dims, **axes)
        if read.shape != raster.given_shape:
            continue
        n_frames = read.n_frames
        if len(results) not in (1, n_frames):
            raise ValueError(f"result must be one result or {n_frames}; got {len(results)}")
        if frame is not None and (time_axis is None or frame not in range(n_frames)):
            raise ValueError(f"frame must be one of a time series' frames or None; got {frame!r}")
        shown = read.frame_at(viewer.dims.point) if frame is None else frame
        return read.with_frames([shown] if len(results) == 1 else range(n_frames))
    raise _mismatch(layers[0], raster.given_shape)
