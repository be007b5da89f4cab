"""Strokes from another layer: labels, points or a segmentation."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels, Points
from numpy.typing import NDArray

from ....classification.learning.lessons import MOST_CLASSES
from ....classification.strokes import evenly
from ....runtime import checkpoint
from ...layers.classes import class_colours, class_names
from ...layers.ownership import record_of
from ...layers.source import Frame, Source
from .outputs import as_bytes

# A result gives so many patches for each label. All its pixels would leave nothing to correct.
_N_PATCHES = 16
# The features of a Points layer that may say which class a point is of.
_CLASS_COLUMNS = ("class", "label", "name")


class ImportedStrokes(NamedTuple):
    """The coordinates and labels of the strokes in each frame, and their classes."""

    frames: dict[Frame, tuple[tuple[Any, ...], NDArray[Any]]]
    labels: list[int]
    names: dict[int, str]
    colours: dict[int, tuple[int, ...]]


def import_strokes(
    layer: Labels | Points, source: Source, known: Mapping[int, str], selected: int | None
) -> ImportedStrokes:
    """Read a layer. `known` are the classes in use, and plain points are of the `selected` one.

    A layer without a time axis belongs to the frame on show, which is the source's.
    """
    frames, time = source.frames, source.time_axis
    n_axes = len(source.shape) + 1
    if time is not None and layer.ndim >= n_axes and time >= source.ndim - layer.ndim:
        frames = tuple(range(source.n_frames))
    record = record_of(layer)
    is_result = record is not None and not record.is_for_marking
    if isinstance(layer, Points):
        classes, names = _point_classes(layer, selected)
    else:
        names, frames = class_names(layer.features), source.frames if is_result else frames
    found = {}
    for frame in frames:
        checkpoint("Reading the strokes")
        if isinstance(layer, Points):
            strokes = _drawn_points(layer, classes, source, frame)
        else:
            strokes = np.asarray(source.labels(layer, frame).value)
        _check_labels(layer, strokes)
        strokes = _patches(strokes) if is_result else strokes
        if len((where := np.nonzero(strokes))[0]):
            found[frame] = where, strokes[where]
    if not found:
        raise ValueError(f"{layer.name} has nothing on {source.layer.name}.")
    labels = np.unique(np.concatenate([np.unique(each) for _, each in found.values()]))
    numbers = _renumbered(labels.tolist(), names, known)
    lookup = np.array(list(numbers.values()))
    found = {f: (where, lookup[np.searchsorted(labels, old)]) for f, (where, old) in found.items()}
    # napari's own colours were not chosen by anyone, and sink into an image.
    has_colours = isinstance(layer, Labels) and layer.colormap.name != "label_colormap"
    colours = class_colours(layer, numbers) if has_colours else {}
    fresh = {old: new for old, new in numbers.items() if new not in known}
    return ImportedStrokes(
        found,
        list(numbers.values()),
        {new: names[old] for old, new in numbers.items() if old in names},
        {new: as_bytes(colours[old]) for old, new in fresh.items() if old in colours},
    )


def _check_labels(layer: Labels | Points, strokes: NDArray[Any]) -> None:
    labels = np.unique(strokes[strokes != 0])
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"{layer.name} has {len(labels):,} labels, and at most {MOST_CLASSES} can be classes. "
            "Give all objects of one kind the same label."
        )
    if len(labels) and not 0 < labels[0] <= labels[-1] < 2**31:
        raise ValueError(f"{layer.name} has labels below 0 or above {2**31 - 1:,}.")


def _renumbered(
    labels: list[int], names: Mapping[int, str], known: Mapping[int, str]
) -> dict[int, int]:
    """A label joins the class of its name, and keeps its number unless another name has that."""
    by_name, numbers = {name: label for label, name in known.items() if name}, {}
    free = max([*labels, *known]) + 1
    for label in labels:
        name = names.get(label)
        if name in by_name:
            numbers[label] = by_name[name]
        elif name and known.get(label):
            numbers[label], free = free, free + 1
        else:
            numbers[label] = label
    return numbers


def _point_classes(layer: Points, selected: int | None) -> tuple[NDArray[Any], dict[int, str]]:
    """Each point's label, and the labels' names."""
    columns = {str(name).casefold(): name for name in layer.features}
    column = next((columns[name] for name in _CLASS_COLUMNS if name in columns), None)
    if column is None:
        if selected is None:
            raise ValueError(
                f"Click the class that {layer.name} marks, or give its points a feature 'class'."
            )
        return np.full(len(layer.data), selected), {}
    values = layer.features[column]
    if values.dtype.kind in "iu" and (values > 0).all():
        return values.to_numpy(), {}
    codes, texts = values.factorize(sort=True)
    return codes + 1, dict(enumerate(map(str, texts), 1))


def _drawn_points(
    layer: Points, classes: NDArray[Any], source: Source, frame: Frame
) -> NDArray[np.int64]:
    """Each point as its pixel, since what it marks may be no larger."""
    strokes = np.zeros(source.shape, np.int64)
    for label in np.unique(classes):
        strokes[tuple(source.points(layer, frame, classes == label).T)] = label
    return strokes


def _patches(labels: NDArray[Any]) -> NDArray[Any]:
    """A few small squares of each label, clear of its edges where it is wide enough."""
    from scipy import ndimage

    radius = max(1, max(labels.shape[-2:]) // 160)
    size = (1,) * (labels.ndim - 2) + (4 * radius + 1,) * 2
    is_inside = ndimage.minimum_filter(labels, size) == ndimage.maximum_filter(labels, size)
    strokes = np.zeros_like(labels)
    for label in np.unique(labels[labels != 0]):
        checkpoint()
        own = labels == label
        pixels = np.flatnonzero(own & is_inside if (own & is_inside).any() else own)
        for flat in pixels[evenly(len(pixels), _N_PATCHES)]:
            *plane, row, column = np.unravel_index(flat, labels.shape)
            window = (
                *plane,
                *(slice(max(at - radius, 0), at + radius + 1) for at in (row, column)),
            )
            strokes[window][own[window]] = label
    return strokes
