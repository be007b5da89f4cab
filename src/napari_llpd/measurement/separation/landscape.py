"""From a mask and its image to basins: several in some objects, but no two objects in one."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.filters import blur
from ...images.pixels import over_slabs, read_values
from ...images.raster import Raster
from ...runtime import checkpoint, spread
from ...superpixels.graph import components
from ...superpixels.runs import contacts, find_runs
from . import constants
from .basins import CHUNK_PIXELS, Basins, find_basins
from .depths import depths
from .joining import Sizes, object_sizes, typical_size

SAMPLE_PIXELS = 2**14


def mask_basins(
    mask: NDArray[np.bool_],
    image: Raster | None,
    aspect: tuple[float, ...],
    usual: Sizes | None = None,
) -> tuple[Basins, NDArray[f32] | None, Sizes]:
    """The basins of a mask that is neither empty nor full, the brightness if it had a say, and
    the objects' `usual` size, which is found unless it is given."""
    solid, size = _without_pinholes(mask, usual and usual.typical)
    basins, brightness = _basins(mask, solid, image, aspect)
    usual = usual or object_sizes(basins)
    # Where most objects touch, the gaps between them were pinholes only beside a whole clump.
    if usual.typical * constants.CLUMP < size:
        finer = _without_pinholes(mask, usual.typical)[0]
        if not np.array_equal(finer, solid):
            basins, brightness = _basins(mask, finer, image, aspect)
            usual = object_sizes(basins)
    return basins, brightness, usual


def _basins(
    mask: NDArray[np.bool_],
    solid: NDArray[np.bool_],
    image: Raster | None,
    aspect: tuple[float, ...],
) -> tuple[Basins, NDArray[f32] | None]:
    depth = depths(solid, aspect)
    height = _blurred(depth, 1)
    inside, outside = _sample(mask), _sample(~solid)
    brightness = None if image is None else _brightness(image, inside, outside)
    if brightness is None:
        flat = np.ones_like(depth)
        return find_basins(solid, height, depth, flat, flat, aspect), None
    _level(brightness, outside)
    # A blur of σ pixels divides noise by 2√π σ.
    sigma = _noise(brightness, inside) / constants.NOISE_LEFT / (2 * np.sqrt(np.pi))
    brightness = _blurred(brightness, min(sigma, constants.MOST_BLUR))
    np.maximum(brightness, f32(constants.DIMMEST), out=brightness)
    relief, subdued = _blurred(brightness, constants.CREASE_BLUR), np.empty_like(brightness)

    def weigh(start: int, stop: int) -> None:
        own = brightness[start:stop]
        local = np.divide(own, relief[start:stop], out=relief[start:stop])
        height[start:stop] *= own**constants.BRIGHTNESS_POWER * local**constants.CREASE_POWER
        # A few bright spots must not make a valley of the rest of their object.
        np.minimum(own, 1 + np.log(np.maximum(own, 1)), out=subdued[start:stop])

    spread(weigh, len(mask), CHUNK_PIXELS * len(mask) // mask.size)
    return find_basins(solid, height, depth, subdued, relief, aspect), brightness


def _blurred(values: NDArray[f32], sigma: float) -> NDArray[f32]:
    for _ in range(max(round(sigma**2), 1)):
        values = blur(values[np.newaxis], np.ones(1, f32))[0]
    return values


def _without_pinholes(
    mask: NDArray[np.bool_], size: float | None
) -> tuple[NDArray[np.bool_], float]:
    """A hole of a few pixels would make a ring of its object, with several deepest points.

    Holes are judged against the objects' `size`, or else that of the mask's pieces, as returned.
    """
    runs = find_runs(mask.view(np.uint8))
    runs = runs._replace(labels=runs.labels.astype(np.int32) + 1)
    pairs, is_inside = contacts(runs)[:, :2], runs.labels == 2
    pieces = components(pairs[is_inside[pairs[:, 0]] == is_inside[pairs[:, 1]]], len(is_inside))
    lengths = np.diff(runs.bounds)
    sizes = np.bincount(pieces, lengths)
    is_object = np.bincount(pieces, is_inside) > 0
    share = constants.HOLE_IN_CLUMP if size else constants.HOLE
    size = size or typical_size(sizes[is_object])
    largest = min(share * size, sizes[~is_object].max())
    if max(mask.shape) == mask.size:
        # In a single line of pixels a gap is never a hole.
        return mask, size
    checkpoint()
    return np.repeat((is_object | (sizes < largest))[pieces], lengths).reshape(mask.shape), size


def _sample(where: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Flat positions, spread evenly over those that are true."""
    step = 1 + np.count_nonzero(where) // SAMPLE_PIXELS
    thinned = np.flatnonzero(where.ravel()[::step]) * step
    return thinned if len(thinned) else np.flatnonzero(where)[::step]


def _noise(values: NDArray[f32], pixels: NDArray[np.intp]) -> float:
    """The standard deviation of what differs from one pixel to the next, slopes apart."""
    before, here, after = (values.take(pixels + step, mode="clip") for step in (-1, 0, 1))
    return float(np.median(np.abs(before - 2 * here + after))) * 1.48 / np.sqrt(6)


def _level(brightness: NDArray[f32], background: NDArray[np.intp]) -> None:
    """Subtract the slope of the background, fitted again without its worst fifth."""
    positions = np.array(np.unravel_index(background, brightness.shape), float)
    middle, values = positions.mean(axis=1), brightness.take(background)
    terms = np.column_stack([positions.T - middle, np.ones(len(values))])
    misfits = np.abs(values - terms @ np.linalg.lstsq(terms, values)[0])
    is_near = misfits <= np.quantile(misfits, 0.8)
    slopes = np.linalg.lstsq(terms[is_near], values[is_near])[0][:-1]
    axes: tuple[NDArray[np.intp], ...] = np.indices(brightness.shape, sparse=True)
    for along, centre, slope, sampled in zip(axes, middle, slopes, positions, strict=True):
        # Nothing is known beyond the background's own reach.
        brightness -= (slope * (along.clip(sampled.min(), sampled.max()) - centre)).astype(f32)


def _brightness(image: Raster, *samples: NDArray[np.intp]) -> NDArray[f32] | None:
    """The mix of channels that runs from 0 in the background to 1 in the mask, dark or bright."""
    bands = image.good_bands
    if not len(bands):
        return None
    (inside, inner_spread), (outside, outer_spread) = (
        _typical_values(image, bands, part) for part in samples
    )
    contrasts = inside - outside
    # The last term keeps the weight of a channel without noise finite.
    variances = (inner_spread**2 + outer_spread**2) / 2 + (contrasts / 100) ** 2
    is_used = contrasts**2 > constants.LEAST_CONTRAST**2 * variances
    if not is_used.any():
        return None
    bands, contrasts, outside = bands[is_used], contrasts[is_used], outside[is_used, np.newaxis]
    weights = contrasts / variances[is_used]
    weights /= weights @ contrasts
    brightness = np.empty(image.shape, f32)

    def mix(rows: slice, slab: Raster) -> None:
        values, missing = read_values(slab, bands, dtype=np.float64)
        values -= outside
        if missing is not None:
            np.copyto(values, contrasts[:, np.newaxis], where=missing)
        mixed = np.einsum("b,bp->p", weights, values)
        brightness[rows] = np.clip(mixed, -1e3, 1e3, out=mixed).reshape(slab.shape)

    over_slabs(image, mix)
    return brightness


def _typical_values(
    image: Raster, bands: NDArray[np.intp], pixels: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Each band's median and robust standard deviation, which are NaN if it has no values."""
    values, missing = read_values(image.pixels_at(pixels), bands, dtype=np.float64)
    quartiles = np.full((len(bands), 3), np.nan)
    for index, band in enumerate(values):
        present = band if missing is None else band[~missing[index]]
        if len(present):
            quartiles[index] = np.quantile(present, [0.25, 0.5, 0.75])
    low, median, high = quartiles.T
    return np.array([median, (high - low) / 1.35])
