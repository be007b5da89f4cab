"""Patches from one tile: at random, and around its extremes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..features.bands import band_extremes
from ..images.pixels import pixels_with_data, read_values
from ..images.raster import Raster
from ..runtime import kernel

Side = tuple[int, ...]

SAMPLE_PIXELS = 2**19
SAMPLE_VALUES = 2**23
EXTREME_BANDS = 17


def sample_patches(
    raster: Raster, share: float, seed: tuple[int, ...], side: Side, search: bool
) -> Raster:
    """Random patches from the last two axes, stacked into one tall, narrow image.

    They are centred inside the mask or, if asked to `search`, on pixels that have data.
    """
    budget = share * min(SAMPLE_PIXELS, SAMPLE_VALUES // raster.n_channels)
    count = math.ceil(budget / math.prod(side))
    random = np.random.default_rng(seed)
    inside: Any = np.flatnonzero(raster.mask) if raster.mask is not None else []
    inside = pixels_with_data(raster) if search else inside
    flat = random.choice(inside if len(inside) else raster.n_pixels, count)
    return patches_at(raster, flat, side)


def find_extremes(raster: Raster) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """How far a few bands reach down and up over a whole 2×2 block, and at which flat positions."""
    bands = raster.good_bands
    bands = bands[:: 1 + len(bands) // EXTREME_BANDS]
    dtype = {1: np.int16, 2: np.float32}.get(raster.data.dtype.itemsize, np.float64)
    values, missing = read_values(raster, bands, dtype=dtype)
    width = raster.shape[-1]
    reaches, positions = np.full((len(bands), 2), -np.inf), np.zeros((len(bands), 2), np.intp)
    for band in range(len(bands)):
        rows = np.ascontiguousarray(values[band]).reshape(-1, width)
        gaps = np.zeros(rows.size, bool) if missing is None else np.ascontiguousarray(missing[band])
        _scan_blocks(rows, gaps.reshape(-1, width), reaches[band], positions[band])
    return reaches.ravel(), positions.ravel()


@kernel
def _scan_blocks(
    rows: NDArray[Any], gaps: NDArray[np.bool_], reaches: NDArray[Any], positions: NDArray[np.intp]
) -> None:
    down = up = -np.inf
    for row in range(0, len(rows) - 1, 2):
        for x in range(rows.shape[1] - 1):
            a = rows[row, x]
            if -down <= a <= up:
                continue
            if not (gaps[row, x] or gaps[row, x + 1] or gaps[row + 1, x] or gaps[row + 1, x + 1]):
                b, c, d = rows[row, x + 1], rows[row + 1, x], rows[row + 1, x + 1]
                if -max(a, b, c, d) > down:
                    down, positions[0] = -max(a, b, c, d), row * rows.shape[1] + x
                if min(a, b, c, d) > up:
                    up, positions[1] = min(a, b, c, d), row * rows.shape[1] + x
    reaches[0], reaches[1] = down, up


def varying_patches(raster: Raster, bands: NDArray[np.intp], side: Side) -> Raster:
    """Patches around the extremes of those of `bands` that are not constant. There may be none."""
    positions = []
    for band in bands[_varies(raster, bands)]:
        values, missing = read_values(raster, np.array([band]), dtype=np.float64)
        present = np.ma.array(values, mask=False if missing is None else missing)
        positions += [present.argmin(), present.argmax()]
    return patches_at(raster, np.array(positions, np.intp), side)


def flat_bands(raster: Raster) -> NDArray[np.intp]:
    """The bands, other than bad ones and alpha, that are constant or without data."""
    bands = raster.good_bands
    return bands[~_varies(raster, bands)] if len(bands) else bands


def _varies(raster: Raster, bands: NDArray[np.intp]) -> NDArray[np.bool_]:
    low, high = band_extremes(raster, bands)
    return high > low


def patches_at(raster: Raster, flat: NDArray[np.intp], side: Side) -> Raster:
    *leading, rows, columns = (at[:, None, None] for at in np.unravel_index(flat, raster.shape))
    rows = np.clip(rows - side[0] // 2, 0, raster.shape[-2] - side[0]) + np.arange(side[0])[:, None]
    columns = np.clip(columns - side[1] // 2, 0, raster.shape[-1] - side[1]) + np.arange(side[1])
    index, shape = (*leading, rows, columns), (1,) * len(leading) + (len(flat) * side[0], side[1])
    return replace(
        raster,
        data=raster.data[:, *index].reshape(raster.n_channels, *shape),
        mask=None if raster.mask is None else raster.mask[index].reshape(shape),
    )


def stack_samples(samples: list[Raster]) -> Raster:
    """The tiles' samples as one image."""
    first = samples[0]
    join = np.ma.concatenate if np.ma.isMaskedArray(first.data) else np.concatenate
    mask = None if first.mask is None else np.concatenate([part.mask for part in samples], axis=-2)
    return replace(first, data=join([part.data for part in samples], axis=-2), mask=mask)
