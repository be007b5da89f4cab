"""What each result shows, made ready in the worker so that the window only has to draw it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...runtime import checkpoint
from .display import (
    MAX_OUTLINED_PIXELS,
    MAX_PLANE_PIXELS,
    computed,
    contrast,
    fingerprint,
    pyramid,
    thinned,
)
from .geometry import Layout, arrange
from .palette import YELLOW
from .source import Source

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Output:
    """A layer to be. Its source and `role` say which earlier layer it replaces.

    `style` is set once and is then the user's; `state` is set at every update.
    """

    role: str
    kind: str
    data: Any
    layout: Layout = Layout.PIXELS
    style: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    fingerprint: int | None = None


def labels_output(
    source: Source, role: str, frames: Sequence[Any], largest: int | None = None, **style: Any
) -> Output:
    """A Labels layer with its own copy of the labels. `largest` saves looking for that label."""
    data = arrange(source, frames, Layout.PIXELS)
    if largest is None:
        largest = int(data.max()) if isinstance(data, np.ndarray) else 2**31 - 1
    # napari draws these types as they are; for wider ones it first compiles and runs a kernel.
    dtype = np.uint8 if largest < 2**7 else np.uint16 if largest < 2**15 else np.int32
    most_pixels = MAX_OUTLINED_PIXELS if "contour" in style else MAX_PLANE_PIXELS
    data = _levels(source, computed(data, dtype), False, most_pixels)
    style = {"opacity": 0.5} | style
    return Output(role, "labels", data, style=style, fingerprint=fingerprint(data))


def outlines_output(source: Source, frames: Sequence[Any]) -> Output:
    return labels_output(source, "superpixels", frames, contour=1, opacity=0.6, colours=[YELLOW])


def image_output(
    source: Source, role: str, frames: Sequence[Any], layout: Layout = Layout.PIXELS, **style: Any
) -> Output:
    """An Image layer, with contrast limits to fit."""
    data = arrange(source, frames, layout)
    if not isinstance(data, np.ndarray):
        data = computed(data, data.dtype)
    rgb = layout is Layout.COLOURS or (layout is Layout.INPUT and source.layer.rgb)
    limits = (0, 255) if rgb and data.dtype == np.uint8 else contrast(thinned(data))
    if layout is Layout.INPUT and not source.is_stack:
        limits = tuple(source.layer.contrast_limits)
        style = {"colormap": source.layer.colormap, "gamma": source.layer.gamma} | style
    data = _levels(source, data, rgb, MAX_PLANE_PIXELS)
    return Output(role, "image", data, layout, style | {"rgb": rgb}, {"contrast_limits": limits})


def _levels(source: Source, data: Any, is_rgb: bool, most_pixels: int) -> Any:
    first = data.ndim - is_rgb - source.ndim
    levels = pyramid(data, tuple(first + axis for axis in source.spatial_axes[-2:]), most_pixels)
    return levels if len(levels) > 1 else data


def segments_output(source: Source, results: Sequence[Any]) -> Output:
    largest = max(int(result.label_values.max()) for result in results)
    return labels_output(source, "segments", [result.labels for result in results], largest)


def level_output(source: Source, trees: Sequence[Any], level: int | None) -> Output:
    """One level of each frame's hierarchy, by default the suggested one."""
    levels = [t.suggested_level if level is None else min(level, len(t.levels) - 1) for t in trees]
    largest = max(tree.n_segments[-1] for tree in trees)
    frames = [tree.levels[index] for tree, index in zip(trees, levels, strict=True)]
    return labels_output(source, "hierarchy", frames, largest)


def features_table(results: Sequence[Any]) -> "pd.DataFrame | None":
    """A Labels layer's features, unless several frames give each label several meanings."""
    if len(results) > 1:
        return None
    table = results[0].table().set_index("label")
    # napari's tooltips go by the column "index", but its table selects labels by row number.
    largest = int(table.index.max())
    table = table.reindex(range(largest + 1) if largest < 2**12 else [0, *table.index])
    table["size"] = table["size"].fillna(0).astype(int)
    return table.rename_axis("index").reset_index()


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
