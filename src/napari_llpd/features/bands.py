"""From many bands to a few: which to use, how to weigh them and how to reduce them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images.pixels import (
    fill_gaps,
    has_data,
    nan_where_missing,
    over_slabs,
    pixels_with_data,
    read_values,
)
from ..images.raster import Raster
from ..runtime import spread
from .settings import FeatureSettings

SAMPLE_SIZE, LEVEL_VALUES = 4096, 2**14
CHUNK_SPECTRA = 2048
# So many components show as well in half the sample.
STRONG_COMPONENTS = 16
# Far beyond any measurement once that is near 1, and still safe to multiply and add in float32.
LARGEST = 1e18
# A band whose mean is this many times the typical value holds a fault.
WILD_MEAN = 1e4


@dataclass(frozen=True, eq=False)
class BandMap:
    """A fitted map from an image's bands to components, the same for every part of it.

    A spectrum is cut to `bands`, becomes `(x - offset) / unit`, is multiplied by `gains`, is
    given unit length if `by_angle`, and is multiplied by `projection`.
    """

    bands: NDArray[np.intp]
    means: NDArray[np.float32]
    left_out: tuple[int, ...] = ()
    offset: float = 0.0
    unit: float = 1.0
    gains: NDArray[np.float32] | None = None
    by_angle: bool = False
    projection: NDArray[np.float32] | None = None

    @property
    def n_components(self) -> int:
        return len(self.bands if self.projection is None else self.projection)

    def __call__(self, raster: Raster) -> tuple[NDArray[np.float32], NDArray[np.bool_] | None]:
        """Components as (components, pixels), and the valid pixels, or None if all are."""
        values, missing = read_values(raster, self.bands, self.offset, self.unit)
        valid = None if missing is None else fill_gaps(values, missing, self.means)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.gains is not None:
                values *= self.gains[:, np.newaxis]
            if self.by_angle:
                lengths = np.sqrt(np.einsum("bp,bp->p", values, values))
                values /= np.maximum(lengths, np.finfo(np.float32).tiny)
            if self.projection is not None:
                values = self.projection @ values
            if (self.by_angle or self.projection is not None) and not np.isfinite(values.sum()):
                # A fill value near float32's limit overflows, and NaN must not reach the kernels.
                np.fmin(np.fmax(values, -LARGEST), LARGEST, out=values)
        return values, valid

    def write(self, raster: Raster, out: NDArray[np.float32]) -> NDArray[np.bool_] | None:
        """Put the components in `out`, and return the valid pixels."""
        is_bare = self.gains is None and not self.by_angle and (self.offset, self.unit) == (0, 1)
        is_whole = len(self.bands) == raster.n_channels and not raster.marks_gaps
        if self.projection is not None and is_bare and is_whole:
            # A gap could only be NaN, which shows in every component, so none is sought.
            with np.errstate(all="ignore"):
                spectra = np.asarray(raster.data, np.float32).reshape(len(self.bands), -1)
                if np.abs(np.matmul(self.projection, spectra, out=out)[0]).max() < LARGEST:
                    return None
        out[...], valid = self(raster)
        return valid


def fit_bands(raster: Raster, settings: FeatureSettings) -> BandMap:
    """Leave out the bands that say nothing, and fit scaling and reduction on a sample."""
    offered = _offered_bands(raster, settings)
    bands = np.setdiff1d(offered, raster.bad_bands) if raster.bad_bands else offered
    if not len(bands):
        raise ValueError(f"every band of image in band_range={settings.band_range} is marked bad")
    by_angle = settings.spectral_distance == "angle"
    if by_angle and len(bands) == 1:
        raise ValueError("spectral_distance='angle' needs two or more bands; use 'euclidean'")
    is_plain = (
        len(offered) == 1 or (raster.rgb and settings.channel_scaling == "joint")
    ) and not by_angle
    if is_plain and raster.data.dtype.itemsize <= 2:
        return BandMap(bands, np.zeros(len(bands), np.float32))

    positions = _sample_positions(raster, bands, settings.seed)
    # Levels need fewer pixels than covariances and quantiles do.
    step = (
        1 if settings.channel_scaling == "each" else 1 + len(bands) * len(positions) // LEVEL_VALUES
    )
    sample = raster.pixels_at(positions[::step])
    values, missing = read_values(sample, bands, dtype=np.float64)
    values = nan_where_missing(values, missing)
    if not is_plain and not (useful := _useful_bands(raster, bands, values)).all():
        bands, values = bands[useful], values[useful]

    # Bringing values near 1 first keeps float32 from overflowing or losing them to an offset.
    present = values.ravel() if missing is None else values[~np.isnan(values)]
    typical = present[:: len(bands)] if len(present) else np.zeros(1)
    offset = 0.0 if by_angle else float(np.median(typical))
    strays = np.abs(typical - offset)
    unit = float(np.median(strays[strays > 0])) if strays.any() else 1.0
    level = 1.0
    if 1e-6 < unit < 1e6 and abs(offset) < 100 * unit:
        offset, unit, level = 0.0, 1.0, abs(offset) + unit
    if is_plain:
        return BandMap(bands, np.zeros(len(bands), np.float32), (), offset, unit)

    if (offset, unit) != (0, 1):
        values = (values - offset) / unit
    values[np.isnan(values).all(axis=1)] = 0
    band_map = BandMap(
        bands=bands,
        means=_band_means(values, level),
        left_out=tuple(sorted({*offered.tolist()} - {*bands.tolist()})),
        offset=offset,
        unit=unit,
        gains=_equalising_gains(values) if settings.channel_scaling == "each" else None,
        by_angle=by_angle,
    )
    return replace(band_map, projection=_projection(band_map, raster, positions, settings))


def _band_means(values: NDArray[np.float64], level: float) -> NDArray[np.float32]:
    """Each band's mean, or its median where a fault throws that far beyond the typical `level`."""
    means = values.mean(axis=1)
    if np.isnan(means).any():
        means = np.nanmean(values, axis=1)
    for band in np.flatnonzero(np.abs(means) > WILD_MEAN * level):
        means[band] = np.nanmedian(values[band])
    return means.astype(np.float32)


def _offered_bands(raster: Raster, settings: FeatureSettings) -> NDArray[np.intp]:
    n_bands = raster.n_bands
    start, stop = settings.band_range or (0, n_bands)
    if stop > n_bands:
        raise ValueError(
            f"band_range must lie within the image's bands, (0, {n_bands}); "
            f"got {settings.band_range}"
        )
    return np.arange(start, stop)


def _sample_positions(raster: Raster, bands: NDArray[np.intp], seed: int) -> NDArray[np.intp]:
    """Flat positions of a seeded sample that holds enough pixels with data."""
    random = np.random.default_rng(seed)

    def draw(count: int) -> NDArray[np.intp]:
        if count <= SAMPLE_SIZE:
            return np.arange(count)
        return np.sort(random.integers(count, size=SAMPLE_SIZE))

    positions = draw(raster.n_pixels)
    probe = has_data(raster.pixels_at(positions[::32]), bands)
    if probe.mean() > 0.25:
        return positions
    valid = pixels_with_data(raster, bands)
    return valid[draw(len(valid))] if len(valid) else positions


def _extremes(values: NDArray[Any]) -> NDArray[np.float64]:
    lows = np.fmin.reduce(values, axis=1, initial=np.inf)
    return np.array([lows, np.fmax.reduce(values, axis=1, initial=-np.inf)])


def band_extremes(raster: Raster, bands: NDArray[np.intp]) -> NDArray[np.float64]:
    """The lowest and the highest value of each band, as two rows; infinite if it has none."""

    def slab_extremes(_: slice, slab: Raster) -> NDArray[np.float64]:
        return _extremes(nan_where_missing(*read_values(slab, bands, dtype=np.float64)))

    found = np.array(over_slabs(raster, slab_extremes))
    return np.array([found[:, 0].min(axis=0), found[:, 1].max(axis=0)])


def _useful_bands(
    raster: Raster, bands: NDArray[np.intp], values: NDArray[Any]
) -> NDArray[np.bool_]:
    low, high = _extremes(values)
    doubtful = ~(high > low)
    if doubtful.any():
        # A sample can miss a sparse channel's signal, so these are read whole.
        low[doubtful], high[doubtful] = band_extremes(raster, bands[doubtful])
    # A flat image keeps its constant bands, and an empty one is refused later.
    return next(kept for kept in (high > low, high == low, np.ones(len(bands), bool)) if kept.any())


def _equalising_gains(values: NDArray[np.float64]) -> NDArray[np.float32]:
    least, low, high, most = np.nanquantile(values, [0, 0.001, 0.999, 1], axis=1)
    ranges = np.where(high > low, high - low, most - least)
    return (1 / np.where(ranges > 0, ranges, ranges.max() or 1)).astype(np.float32)


def _projection(
    band_map: BandMap, raster: Raster, positions: NDArray[np.intp], settings: FeatureSettings
) -> NDArray[np.float32] | None:
    n_bands = len(band_map.bands)
    if settings.reduction == "none" or (
        settings.reduction == "pca" and n_bands <= settings.n_components
    ):
        return None

    def spectra_at(where: NDArray[np.intp]) -> NDArray[np.float32]:
        values, valid = band_map(raster.pixels_at(where))
        return values if valid is None else np.where(valid, values, np.nan)

    def steps_at(where: NDArray[np.intp]) -> NDArray[np.float32]:
        return spectra_at(where) - spectra_at(np.minimum(where + 1, raster.n_pixels - 1))

    if settings.n_components <= STRONG_COMPONENTS:
        positions = positions[:: max(2 * len(positions) // SAMPLE_SIZE, 1)]
    signal = _covariance(spectra_at, positions)
    whitening = np.eye(n_bands)
    if settings.reduction == "mnf":
        # Neighbours differ mostly by noise.
        noise = _covariance(steps_at, positions)
        variances, axes = np.linalg.eigh(noise)
        whitening = axes / np.sqrt(variances.clip(0) + (1e-6 * variances.mean() or 1))
        signal = whitening.T @ signal @ whitening
    axes = whitening @ np.linalg.eigh(signal)[1][:, ::-1][:, : settings.n_components]
    return np.ascontiguousarray((axes * np.where(axes.sum(axis=0) < 0, -1, 1)).T, np.float32)


def _covariance(
    spectra_at: Callable[[NDArray[np.intp]], NDArray[np.float32]], positions: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Covariance of the spectra that have data, without the few that a hot pixel throws far."""
    few = spectra_at(positions[:: max(len(positions) // 256, 1)])
    few = few[:, np.isfinite(few[0])].astype(np.float64)
    if few.shape[1] < 2:
        return np.zeros((len(few), len(few)))
    middle = np.sort(few)[:, [few.shape[1] // 2]].astype(np.float32)
    squares = np.sort(np.square(few - middle).sum(axis=0))
    limit = 1000 * squares[int(0.95 * (len(squares) - 1))] or np.inf

    def moments(start: int, stop: int) -> tuple[Any, ...]:
        centred = spectra_at(positions[start:stop])
        centred -= middle
        is_near = np.einsum("bp,bp->p", centred, centred) < limit
        centred = centred if is_near.all() else centred[:, is_near]
        return (
            centred.shape[1],
            centred.sum(axis=1).astype(float),
            (centred @ centred.T).astype(float),
        )

    count, total, products = map(
        sum, zip(*spread(moments, len(positions), CHUNK_SPECTRA), strict=True)
    )
    return (products - np.outer(total, total) / count) / count
