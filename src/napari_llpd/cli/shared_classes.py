"""One set of materials for many files, found in windows of them as in a time series' frames."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..classification.strokes import evenly
from ..images.cube import Cube
from ..images.pixels import nan_where_missing, read_values
from ..images.raster import EmptyImageError, Raster, Window
from ..runtime import checkpoint, single_threaded_blas
from ..segmentation.presets import resolve
from ..segmentation.series.classes import find_classes
from ..segmentation.series.key_frames import KEY_PIXELS, MOST_KEYS, key_frames
from ..segmentation.settings import SegmentSettings
from .inputs import Item

if TYPE_CHECKING:
    import pandas as pd

    from ..classification.classifier import Classifier

# So many files say which kind is the commonest, and at least so many windows are looked at.
_FEW_FILES = 2 * MOST_KEYS
# More are, up to this count, while they hold no more values than this in all.
_MOST_WINDOWS, _SURVEYED_VALUES = 1000, 2**28
_WINDOW_VALUES = 2**22


class SharedClasses(NamedTuple):
    """A classifier for the files of one `kind`, and which of its classes is the brightest."""

    classifier: "Classifier"
    kind: str
    brightest: int


def kind_of(raster: Raster) -> str:
    """What files must have in common for their values to be compared."""
    ends: Any = (
        [] if raster.wavelengths is None else np.round(np.take(raster.wavelengths, [0, -1]), 3)
    )
    dtype = "float" if raster.data.dtype.kind == "f" else raster.data.dtype.name
    return " ".join(map(str, [len(raster.shape), raster.n_bands, raster.rgb, dtype, *ends]))


def brightest_label(table: "pd.DataFrame") -> int:
    """The label with the highest mean over its pixels and all channels."""
    totals = table.filter(regex="^mean").mean(axis=1) * table["size"]
    means = totals.groupby(table["label"]).sum() / table.groupby("label")["size"].sum()
    return int(means.idxmax())


@single_threaded_blas
def find_shared_classes(
    items: Sequence[Item], read: Callable[[Item], Cube], keywords: Mapping[str, Any]
) -> SharedClasses | None:
    """Classes for the commonest kind of file that is segmented into materials, if there is one."""
    settings = SegmentSettings.from_keywords(keywords)
    if (usual := _usual_file(items, read, keywords)) is None:
        return None
    size, read = usual.window(len(items)), lru_cache(1)(read)
    files = _spaced(items, _affordable(usual.shape, usual.n_channels * usual.n_frames))
    n_places = usual.n_frames * len(_grid(usual.shape, size))
    each = min(_affordable(size, usual.n_channels) // len(files), n_places)

    def window(index: int) -> Raster | None:
        # A bad file is reported when its turn comes.
        with suppress(OSError, ValueError):
            cube = read(files[index // each])
            first = settings.read(cube.frame(0))
            places = list(itertools.product(range(cube.n_frames), _grid(first.shape, size)))
            order = np.random.default_rng(index // each).permutation(len(places))
            if kind_of(first) == usual.kind and index % each < len(places):
                frame, where = places[order[index % each]]
                return _with_gaps(settings.read(cube.frame(frame)).crop(where).loaded())
        return None

    try:
        chosen = key_frames(window, each * len(files), "Finding shared classes in window")
    except EmptyImageError:
        return None
    windows = list(filter(None, map(window, chosen)))
    windows = [replace(windows[0], data=other.data) for other in windows]
    checkpoint("Finding shared classes")
    classes = find_classes(windows, resolve(windows[0], keywords))
    if classes.key.n_segments < 2:
        return None
    return SharedClasses(classes.classifier, usual.kind, brightest_label(classes.key.table()))


class _Outline(NamedTuple):
    kind: str
    shape: tuple[int, ...]
    n_frames: int
    n_channels: int

    def window(self, n_files: int) -> tuple[int, ...]:
        """The shape, cut down to that of a key frame."""
        size = np.array(self.shape)
        most = min(KEY_PIXELS // min(MOST_KEYS, n_files), _WINDOW_VALUES // self.n_channels)
        while size.prod() > most:
            size[size.argmax()] *= 0.95
        return tuple(size.tolist())


def _usual_file(
    items: Sequence[Item], read: Callable[[Item], Cube], keywords: Mapping[str, Any]
) -> _Outline | None:
    """The commonest kind, with a shape that most of its files can hold."""
    settings, outlines = SegmentSettings.from_keywords(keywords), []
    for item in _spaced(items, _FEW_FILES):
        checkpoint(f"Finding shared classes: {item.title}")
        with suppress(Exception):
            cube = read(item)
            raster = settings.read(cube.frame(0))
            if resolve(raster, keywords).legs == "materials":
                outlines.append(
                    _Outline(kind_of(raster), raster.shape, cube.n_frames, raster.n_channels)
                )
    kinds = Counter(each.kind for each in outlines).most_common(1)
    if not kinds or kinds[0][1] < 2:
        return None
    alike = [each for each in outlines if each.kind == kinds[0][0]]
    median = np.median([math.prod(each.shape) for each in alike])
    # A thumbnail among the files would make every window as small.
    shape = np.min([each.shape for each in alike if math.prod(each.shape) >= median / 4], axis=0)
    return max(alike, key=lambda each: each.n_frames)._replace(shape=tuple(shape.tolist()))


def _affordable(shape: tuple[int, ...], n_planes: int) -> int:
    """How many files or windows of this size are looked at."""
    return min(max(_SURVEYED_VALUES // (math.prod(shape) * n_planes), _FEW_FILES), _MOST_WINDOWS)


def _spaced(items: Sequence[Item], most: int) -> list[Item]:
    return [items[at] for at in evenly(len(items), most)]


def _grid(shape: tuple[int, ...], size: tuple[int, ...]) -> list[Window]:
    """The windows that fit side by side, about the centre."""
    sides = [
        [slice(at, at + side) for at in range(length % side // 2, length - side + 1, side)]
        for length, side in zip(shape, size, strict=False)
    ]
    return list(itertools.product(*sides))


def _with_gaps(raster: Raster) -> Raster:
    """A copy with NaN for what is missing, since files mark that in different ways."""
    values = nan_where_missing(*read_values(raster, np.arange(raster.n_bands)))
    data, where = values.reshape(-1, *raster.shape), raster.calibration
    where = where._replace(file_name=None, frame_index=None, transform=None)
    return replace(raster, data=data, calibration=where, band_names=None, mask=None, no_data=None)
