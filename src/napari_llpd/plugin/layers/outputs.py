"""What each result shows, made ready in the worker so that the window only has to draw it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...runtime import checkpoint
from ...segmentation.series import SegmentedSeries
from .display import (
    MAX_OUTLINED_PIXELS,
    MAX_PLANE_PIXELS,
    blank,
    contrast,
    fill,
    fingerprint,
    pyramid,
    thinned,
)
from .geometry import Layout, Slots, arrange_points, slots_for
from .palette import YELLOW
from .source import Frame, Source


@dataclass(frozen=True, eq=False)
class Output:
    """A layer to be. Its source and `role` say which earlier layer it replaces.

    `checksums` are those of the frames that it fills. `style` is set once and is then the user's;
    `state` is set at every update, and so are the classes' `names` unless they are None.
    """

    role: str
    kind: str
    data: Any
    slots: Slots
    checksums: dict[Frame, int | None]
    style: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    names: Mapping[int, str] | None = None
    is_measured: bool = False

    @property
    def layout(self) -> Layout:
        return self.slots.layout


def labels_output(
    source: Source,
    role: str,
    frames: Sequence[Any],
    largest: int | None = None,
    *,
    names: Mapping[int, str] | None = None,
    measured: bool = False,
    **style: Any,
) -> Output:
    """A Labels layer with its own copy of the labels. `largest` saves looking for that label.

    If `measured`, its features are a table of its labels that follows the user's edits.
    """
    if largest is None:
        is_lazy = not isinstance(frames[0], np.ndarray)
        largest = 2**31 - 1 if is_lazy else max(int(frame.max()) for frame in frames)
    # napari draws these types as they are; for wider ones it first compiles and runs a kernel.
    dtype = np.uint8 if largest < 2**7 else np.uint16 if largest < 2**15 else np.int32
    data, slots, checksums = _joined(source, frames, Layout.PIXELS, dtype)
    most_pixels = MAX_OUTLINED_PIXELS if "contour" in style else MAX_PLANE_PIXELS
    data, style = _levels(source, data, False, most_pixels), {"opacity": 0.5} | style
    return Output(role, "labels", data, slots, checksums, style, {}, names, measured)


def outlines_output(source: Source, frames: Sequence[Any]) -> Output:
    return labels_output(source, "superpixels", frames, contour=1, opacity=0.6, colours=[YELLOW])


def image_output(
    source: Source, role: str, frames: Sequence[Any], layout: Layout = Layout.PIXELS, **style: Any
) -> Output:
    """An Image layer, with contrast limits to fit."""
    data, slots, checksums = _joined(source, frames, layout, frames[0].dtype)
    rgb = layout is Layout.COLOURS or (layout is Layout.INPUT and source.layer.rgb)
    if layout is Layout.INPUT and not source.is_stack:
        limits = tuple(source.layer.contrast_limits)
        style = {"colormap": source.layer.colormap, "gamma": source.layer.gamma} | style
    elif rgb and data.dtype == np.uint8:
        limits = (0, 255)
    else:
        some = source.frames[:: max(1, len(source.frames) // 8)]
        limits = contrast([thinned(slots.frame(data, frame)) for frame in some])
    data, style = _levels(source, data, rgb, MAX_PLANE_PIXELS), style | {"rgb": rgb}
    return Output(role, "image", data, slots, checksums, style, {"contrast_limits": limits})


def points_output(source: Source, role: str, frames: Sequence[Any], **style: Any) -> Output:
    """A Points layer, from rows of pixel coordinates for each frame."""
    data, slots = arrange_points(source, frames), slots_for(source, Layout.POINTS)
    return Output(role, "points", data, slots, _checksums(source, data, slots), style)


def _joined(
    source: Source, frames: Sequence[Any], layout: Layout, dtype: Any
) -> tuple[Any, Slots, dict[Frame, int | None]]:
    """A layer's data, with an array for each of the source's frames and 0 in the others."""
    first = frames[0]
    slots = slots_for(source, layout, first.shape)
    data = blank(slots.shape, dtype, first.size * len(frames), not isinstance(first, np.ndarray))
    for frame, values in zip(source.frames, frames, strict=True):
        checkpoint()
        fill(slots.frame(data, frame).reshape(first.shape), values)
    return data, slots, _checksums(source, data, slots)


def _checksums(source: Source, data: Any, slots: Slots) -> dict[Frame, int | None]:
    frames = (*source.frames, *source.empty_frames)
    return {frame: fingerprint(slots.frame(data, frame)) for frame in frames}


def _levels(source: Source, data: Any, is_rgb: bool, most_pixels: int) -> Any:
    first = data.ndim - is_rgb - source.ndim
    levels = pyramid(data, tuple(first + axis for axis in source.spatial_axes[-2:]), most_pixels)
    return levels if len(levels) > 1 else data


def frames_of(result: Any) -> Any:
    """The labels of each frame that a result covers."""
    is_series = isinstance(result, SegmentedSeries)
    return np.moveaxis(result.labels, result.time_axis, 0) if is_series else [result.labels]


def segments_output(source: Source, results: Sequence[Any]) -> Output:
    """From one result for all of the source's frames, or one for each."""
    largest = max(int(result.label_values.max()) for result in results)
    frames = [frame for result in results for frame in frames_of(result)]
    names = results[0].names if len(results) == 1 else {}
    return labels_output(source, "segments", frames, largest, names=names, measured=True)


def level_output(source: Source, trees: Sequence[Any], level: int | None) -> Output:
    """One level of each frame's hierarchy, by default the suggested one."""
    levels = [t.suggested_level if level is None else min(level, len(t.levels) - 1) for t in trees]
    largest = max(tree.n_segments[-1] for tree in trees)
    frames = [tree.levels[index] for tree, index in zip(trees, levels, strict=True)]
    return labels_output(source, "hierarchy", frames, largest, measured=True)


class Extra(NamedTuple):
    """An optional layer of a segmentation. `follows_cut` if it changes with the segments."""

    label: str
    help: str
    make: Callable[[Source, Sequence[Any], str | None], Output | None]
    follows_cut: bool = False


def _superpixels(source: Source, results: Sequence[Any], _: str | None) -> Output:
    return outlines_output(source, [result.superpixels for result in results])


def _mean_image(source: Source, results: Sequence[Any], _: str | None) -> Output:
    return image_output(source, "mean colours", [r.mean_image for r in results], Layout.INPUT)


def _embedding(source: Source, results: Sequence[Any], _: str | None) -> Output | None:
    return _coordinates(source, "embedding", [result.embedding for result in results])


def _coordinates(source: Source, role: str, frames: Sequence[Any]) -> Output | None:
    """As many as every frame has. There are none where all superpixels are alike."""
    count = min(map(len, frames))
    frames = [frame[:count] for frame in frames]
    return image_output(source, role, frames, Layout.STACK, colormap="viridis") if count else None


def _smoothed(source: Source, results: Sequence[Any], _: str | None) -> Output | None:
    if results[0].smoothed_image is not None:
        frames = [result.smoothed_image for result in results]
        return image_output(source, "smoothed", frames, Layout.INPUT)
    if results[0].smoothed_embedding is not None:
        return _coordinates(source, "smoothed", [result.smoothed_embedding for result in results])
    return None


def _feature_colours(source: Source, results: Sequence[Any], _: str | None) -> Output | None:
    frames = [result.feature_colours for result in results]
    if frames[0] is None:
        return None
    return image_output(source, "feature colours", frames, Layout.COLOURS)


def _degree_map(source: Source, results: Sequence[Any], distance: str | None) -> Output:
    frames = [result.degree_map(distance) for result in results]
    return image_output(source, "degree map", frames, colormap="viridis")


def _contour_map(source: Source, results: Sequence[Any], distance: str | None) -> Output:
    frames = [result.contour_map(distance) for result in results]
    return image_output(source, "contour map", frames, colormap="gray_r", gamma=0.5)


EXTRAS = {
    "mean_image": Extra(
        "Mean colours", "Each segment in its mean colour or spectrum.", _mean_image, True
    ),
    "embedding": Extra(
        "Embedding", "The eigenvectors, with a slider of their own.", _embedding, True
    ),
    "smoothed": Extra(
        "Smoothed", "The smoothed image or embedding, if Smoothing is on.", _smoothed, True
    ),
    "feature_colours": Extra(
        "Feature colours",
        "The first three components of texture or DINOv2, as red, green and blue.",
        _feature_colours,
    ),
    "degree_map": Extra("Degree map", "Each pixel's mean distance to all others.", _degree_map),
    "contour_map": Extra("Contour map", "Where the degree map changes.", _contour_map),
    "superpixels": Extra("Superpixels", "The superpixels, as outlines.", _superpixels),
}


def extra_outputs(
    source: Source, results: Sequence[Any], names: Collection[str], distance: str | None = None
) -> list[Output]:
    """The optional layers that are named, lowest first."""
    outputs = []
    for name, extra in EXTRAS.items():
        if name in names:
            checkpoint(f"Making the layer: {extra.label.lower()}")
            outputs.append(extra.make(source, results, distance))
    return [output for output in outputs if output is not None]
