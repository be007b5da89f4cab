"""Choosing a few frames that between them show all that a series does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.pixels import nan_where_missing, read_values
from ...images.raster import EmptyImageError, Raster
from ...runtime import map_with_progress

# Key frames have about this many pixels in all, within these counts.
KEY_PIXELS, FEWEST_KEYS, MOST_KEYS = 2**22, 3, 12
# A frame's histograms count about so many pixels in so many bands.
_PIXELS, _BANDS = 2**16, 8
# Bins are an eighth of a standard deviation wide near the median, and wider in proportion beyond.
_BINS, _BINS_PER_SPREAD = 128, 8


def key_frames(read: Callable[[int], Raster | None], n_frames: int, noun: str) -> list[int]:
    """Frames with data, of which each has the values that are most lacking in the others.

    Counts are compared by their logarithms, so a small new thing outweighs a large one's growth.
    `read` is called once for each frame, and gives None for one that is to be passed over.
    """
    scale, histograms, n_pixels = None, {}, 1

    def count(index: int) -> None:
        nonlocal scale, n_pixels
        if (raster := read(index)) is None or np.isnan(values := _sample(raster)).all():
            return
        n_pixels, scale = raster.n_pixels, scale or _scale(values)
        histograms[index] = _log_histograms(values, *(scale or (values, 1)))

    map_with_progress(count, range(n_frames), noun)
    if not histograms:
        raise EmptyImageError("image has no valid pixel in any frame")
    usable, counts = np.array(list(histograms)), np.array(list(histograms.values()))
    chosen, gaps, seen = [len(usable) // 2], np.inf, np.float32(0)
    for _ in range(min(np.clip(KEY_PIXELS // n_pixels, FEWEST_KEYS, MOST_KEYS), len(usable)) - 1):
        seen = np.maximum(seen, counts[chosen[-1]])
        # Among frames that look the same, those far apart in time.
        gaps = np.minimum(gaps, np.abs(usable - usable[chosen[-1]]) / n_frames)
        news = np.square(np.maximum(counts - seen, 0)).sum(axis=2).max(axis=1)
        chosen.append(int(np.argmax(news + gaps)))
    return usable[sorted(chosen)].tolist()


def _sample(raster: Raster) -> NDArray[np.float64]:
    """A grid of pixels in a few bands, NaN where they are missing."""
    bands = np.unique(np.linspace(0, raster.n_bands - 1, _BANDS).astype(np.intp))
    step = int((raster.n_pixels / _PIXELS) ** (1 / len(raster.shape))) or 1
    grid = raster.crop((slice(None, None, step),) * len(raster.shape))
    values, missing = read_values(grid.loaded(), bands, dtype=np.float64)
    # The grid can miss a small mask.
    if step > 1 and missing is not None and missing.all() and not raster.is_lazy:
        values, missing = read_values(raster.loaded(), bands, dtype=np.float64)
    return nan_where_missing(values, missing)


def _scale(values: NDArray[np.float64]) -> tuple[Any, Any] | None:
    """Each band's median and standard deviation, unless the frame is blank."""
    present = np.ma.masked_invalid(values)
    spreads = present.std(axis=1, keepdims=True).filled(0)
    medians = np.ma.median(present, axis=1, keepdims=True).filled(0)
    return (medians, np.where(spreads, spreads, spreads.max())) if spreads.any() else None


def _log_histograms(values: NDArray[Any], medians: Any, spreads: Any) -> NDArray[np.float32]:
    places = np.arcsinh((values - medians) / spreads) * _BINS_PER_SPREAD + _BINS / 2
    bins = (band[band == band].astype(np.intp) for band in places.clip(0, _BINS - 1))
    return np.log1p([np.bincount(band, minlength=_BINS) for band in bins], dtype=np.float32)
