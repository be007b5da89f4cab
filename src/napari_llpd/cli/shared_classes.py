"""One set of materials for many files, found in windows of a few of them.

Segmenting the windows together finds materials that no one file has all of. But where the files'
exposures differ it tells files apart, and one window's classes do better, since a classifier
allows for brightness. The classes are kept that best match what each window shows on its own.
"""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..images.calibration import Calibration
from ..images.cube import Cube
from ..images.frames import KEY_PIXELS, MOST_KEYS, Frames, key_frames
from ..images.pixels import read_values
from ..images.raster import EmptyImageError, Raster, Window
from ..runtime import checkpoint
from ..segmentation.presets import resolve
from ..segmentation.segment import segment
from ..segmentation.settings import SegmentSettings
from .inputs import Item

if TYPE_CHECKING:
    import pandas as pd

    from ..classification.classifier import Classifier

# The most unlike of these windows are segmented together, as a time series' frames are.
_MOST_WINDOWS = 2 * MOST_KEYS
_MOST_VALUES = 2**26
# So many windows judge the classes, and so many offer their own.
_MOST_JUDGES, _MOST_RIVALS = 6, 3
# In normalised mutual information. A smaller gain may be chance.
_LEAST_GAIN = 0.05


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
    n_bands = raster.n_channels - raster.has_alpha
    dtype = "float" if raster.data.dtype.kind == "f" else raster.data.dtype.name
    return " ".join(map(str, [len(raster.shape), n_bands, raster.rgb, dtype, *ends]))


def brightest_label(table: "pd.DataFrame") -> int:
    """The label with the highest mean over its pixels and all channels."""
    totals = table.filter(regex="^mean").mean(axis=1) * table["size"]
    means = totals.groupby(table["label"]).sum() / table.groupby("label")["size"].sum()
    return int(means.idxmax())


def find_shared_classes(
    items: Sequence[Item], read: Callable[[Item], Cube], keywords: Mapping[str, Any]
) -> SharedClasses | None:
    """Classes for the commonest kind of file that is segmented into materials, if there is one."""
    settings = SegmentSettings.from_keywords(keywords)
    outlines = {}
    for item in (items[place] for place in _evenly(len(items), _MOST_WINDOWS)):
        checkpoint(f"Finding classes that the files share: {item.title}")
        # A bad file is reported when its turn comes.
        with suppress(Exception):
            raster = settings.read(read(item).frame(0))
            if resolve(raster, keywords).legs == "materials":
                outlines[item] = kind_of(raster), raster.shape, raster.n_channels
    kinds = Counter(kind for kind, _, _ in outlines.values()).most_common(1)
    if not kinds or kinds[0][1] < 2:
        return None
    alike = {item: rest for item, (kind, *rest) in outlines.items() if kind == kinds[0][0]}
    try:
        series = _windows(alike, read, settings)
        chosen = key_frames(Frames(series, settings.read))
    except EmptyImageError:
        return None
    series = replace(series, data=series.data[list(chosen)])
    with warnings.catch_warnings():
        # A window may well hold fewer materials than were asked for.
        warnings.filterwarnings("ignore", ".*segments were asked for")
        result = _best_result(series, keywords)
    if result is None:
        return None
    return SharedClasses(result.classifier(), kinds[0][0], brightest_label(result.table()))


def _best_result(series: Cube, keywords: Mapping[str, Any]) -> Any:
    """The segmentation of all the windows, or of one, whose classes carry best to the others."""
    from sklearn.metrics import normalized_mutual_info_score

    checkpoint("Finding classes that the files share")
    together = segment(series, **keywords)
    if together.n_segments < 2:
        return None
    frames = [series.frame(index) for index in _evenly(series.n_frames, _MOST_JUDGES)]
    own = [segment(frame, **keywords) for frame in frames]

    def agreement(result: Any) -> np.ndarray:
        classifier = result.classifier()
        pairs = ((classifier.predict(f), r.labels) for f, r in zip(frames, own, strict=True))
        thinned = ([np.ravel(labels)[::7] for labels in pair] for pair in pairs)
        return np.array([normalized_mutual_info_score(*pair) for pair in thinned])

    usual, best, best_gain = agreement(together), together, _LEAST_GAIN
    fullest = [
        at
        for at, result in enumerate(own)
        if result.n_segments >= (keywords.get("n_segments") or 2)
    ]
    for index in (fullest[at] for at in _evenly(len(fullest), _MOST_RIVALS) if len(own) > 1):
        gain = np.delete(agreement(own[index]) - usual, index).mean()
        if gain > best_gain:
            best, best_gain = own[index], gain
    return best


def _evenly(length: int, most: int) -> list[int]:
    """The middles of equal parts of a range."""
    count = min(length, most)
    return [(2 * part + 1) * length // (2 * count) for part in range(count)]


def _windows(
    files: Mapping[Item, Any], read: Callable[[Item], Cube], settings: SegmentSettings
) -> Cube:
    """Windows of one shape, spread over the files and their frames, as a time series."""
    usual = np.median([math.prod(shape) for shape, _ in files.values()])
    # A thumbnail among the files would make every window as small.
    files = {item: rest for item, rest in files.items() if math.prod(rest[0]) >= usual / 4}
    shapes, channels = zip(*files.values(), strict=True)
    size = np.min(shapes, axis=0)
    most = min(
        KEY_PIXELS // min(MOST_KEYS, len(files)), _MOST_VALUES // _MOST_WINDOWS // max(channels)
    )
    while size.prod() > most:
        size[size.argmax()] *= 0.95
    parts: list[np.ndarray] = []
    for item in files:
        checkpoint()
        with suppress(OSError, ValueError):
            cube = read(item)
            first = settings.read(cube.frame(0))
            candidates = list(itertools.product(range(cube.n_frames), _grid(first.shape, size)))
            count = min(_MOST_WINDOWS // len(files), len(candidates))
            order = np.random.default_rng(len(parts)).permutation(len(candidates))
            for frame, window in (candidates[at] for at in sorted(order[:count])):
                parts.append(_with_gaps(settings.read(cube.frame(frame)).crop(window).loaded()))
    if not parts:
        raise EmptyImageError("no file could be read")
    space = "WZYX"[-len(size) :]
    described = {key: getattr(first, key) for key in ("wavelengths", "wavelength_units", "rgb")}
    where = Calibration() if first.dropped else first.calibration
    return Cube(
        np.stack(parts),
        1,
        axes=f"TC{space}",
        bad_bands=first.bad_bands,
        spacing=where.spacing,
        units=where.units,
        **described,
    )


def _grid(shape: tuple[int, ...], size: Any) -> list[Window]:
    """The windows that fit side by side, about the centre."""
    sides = [
        [slice(at, at + side) for at in range(length % side // 2, length - side + 1, side)]
        for length, side in zip(shape, size.tolist(), strict=True)
    ]
    return list(itertools.product(*sides))


def _with_gaps(raster: Raster) -> np.ndarray:
    """A window's bands with NaN for what is missing, since files mark that in different ways."""
    values, missing = read_values(raster, np.arange(raster.n_channels - raster.has_alpha))
    values = values if missing is None else np.where(missing, np.nan, values)
    return values.reshape(-1, *raster.shape)
