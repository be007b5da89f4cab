"""One set of materials for many files, found in windows of a few of them."""

import itertools
import math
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
    places = np.linspace(0, len(items) - 1, min(len(items), _MOST_WINDOWS)).round().astype(int)
    outlines = {}
    for item in (items[place] for place in places):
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
    series = _windows(alike, read, settings)
    try:
        chosen = key_frames(Frames(series, settings.read))
    except EmptyImageError:
        return None
    result = segment(replace(series, data=series.data[list(chosen)]), **keywords)
    if result.n_segments < 2:
        return None
    return SharedClasses(result.classifier(), kinds[0][0], brightest_label(result.table()))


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
