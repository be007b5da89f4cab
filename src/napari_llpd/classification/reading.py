"""How a classifier reads images. The first that it is taught on fixes this for all others."""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..features.bands import BandMap, fit_bands
from ..features.blocks import FeatureBlock, fit_block
from ..features.values import FeatureMap, Features, fit_scaling, ranged_components
from ..images.calibration import Calibration
from ..images.pixels import read_values
from ..images.raster import Raster
from ..images.units import conversion, nanometres, symbol
from ..runtime import checkpoint
from .brightness import Exposure, matched_map, measure_exposure
from .settings import ClassifierSettings

# Pixel sizes within the first ratio count as equal, and beyond the second are refused.
SAME_SIZE, MOST_ZOOM = 1.05, 16
# Bands are the same within this share of their wavelength, or half the usual step between them.
SAME_WAVELENGTH = 0.02
_NUMBERED_NAME = re.compile(r"(band|channel|ch|c|b)?[\W\d_]*", re.IGNORECASE)


class Layout(NamedTuple):
    """What the taught image said of its channels and pixels. What it did not say is None."""

    n_channels: int
    n_axes: int
    rgb: bool
    channels_last: bool
    nanometres: list[float] | None
    channel_names: list[str] | None
    spacing: list[float] | None
    units: list[str | None] | None


@dataclass(frozen=True, eq=False)
class Reading:
    """`block` is the pretrained network or the user's function, if there is one."""

    layout: Layout
    feature_map: FeatureMap
    exposure: Exposure
    block: FeatureBlock | None

    def geometry(self, raster: Raster) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The zooms that bring an image to the taught pixel size, and its aspect after them."""
        found, spacing = layout_of(raster), self.layout.spacing
        zooms = _zooms(self.layout, found)
        if spacing and (zooms or not found.spacing):
            aspect = Calibration(tuple(spacing)).aspect(list(range(found.n_axes)))
            return zooms or (1.0,) * found.n_axes, aspect
        return (1.0,) * found.n_axes, raster.aspect

    def map_for(self, sample: Raster) -> FeatureMap:
        """The feature map for another image, of which `sample` is all or some patches."""
        feature_map = _without_bad_bands(self.feature_map, sample.bad_bands)
        exposure = measure_exposure(*ranged_components(sample, feature_map.band_map))
        return matched_map(feature_map, self.exposure, exposure)


def fit_reading(
    raster: Raster, sample: Raster, settings: ClassifierSettings
) -> tuple[Reading, Features]:
    """The reading that suits an image, and the features of its `sample`."""
    checkpoint("Reading the image")
    band_map = fit_bands(sample, settings)
    ranged = ranged_components(sample, band_map)
    if (fuller := _with_flat_bands(band_map, sample, int(ranged.valid.argmax()))) is not band_map:
        band_map, ranged = fuller, ranged_components(sample, fuller)
    exposure = measure_exposure(*ranged)
    features = fit_scaling(sample, band_map, ranged, settings)
    block = None
    if settings.features not in ("auto", "values", "texture"):
        block = fit_block(settings.features, features, settings, raster.shape)
    return Reading(layout_of(raster), features.feature_map, exposure, block), features


def _with_flat_bands(old: BandMap, sample: Raster, pixel: int) -> BandMap:
    """Take back the channels that are constant here, since the next image may use them."""
    flat = np.setdiff1d(old.left_out, sample.bad_bands).astype(np.intp)
    if not len(flat) or old.projection is not None or old.gains is not None or old.by_angle:
        return old
    values, missing = read_values(sample.pixels_at(np.array([pixel])), flat, old.offset, old.unit)
    kept = np.ones(len(flat), bool) if missing is None else ~missing[:, 0]
    places, levels = np.searchsorted(old.bands, flat[kept]), values[kept, 0]
    return replace(
        old,
        bands=np.insert(old.bands, places, flat[kept]),
        means=np.insert(old.means, places, levels),
    )


def _without_bad_bands(feature_map: FeatureMap, bad_bands: tuple[int, ...]) -> FeatureMap:
    """Let the nearest good band stand in for each that only this image marks as bad."""
    old = feature_map.band_map
    is_good = ~np.isin(old.bands, bad_bands)
    if is_good.all():
        return feature_map
    if old.projection is None or 2 * is_good.sum() < len(is_good):
        raise ValueError(
            f"image marks the bands {old.bands[~is_good].tolist()} as bad, and the classifier "
            "needs them. Teach a new classifier, beginning with this image"
        )
    nearest = np.abs(np.subtract.outer(old.bands, old.bands[is_good])).argmin(axis=1)
    # The stand-in is scaled to the mean of the band that it replaces, as far as that is safe.
    means = old.means if old.gains is None else old.means * old.gains
    with np.errstate(all="ignore"):
        ratios = np.nan_to_num(means / means[is_good][nearest], nan=1).clip(0.5, 2)
    band_map = replace(
        old,
        bands=old.bands[is_good],
        means=old.means[is_good],
        gains=None if old.gains is None else old.gains[is_good],
        projection=old.projection * ratios @ np.eye(is_good.sum(), dtype=np.float32)[nearest],
    )
    return replace(feature_map, band_map=band_map)


def read_image(
    image: Any, mask: Any, settings: ClassifierSettings, taught: Layout | None, shape: Any
) -> Raster:
    """Check an image. Where an array leaves its channels in doubt, they are as `taught`, or as
    the strokes' `shape` shows."""
    if taught and not taught.rgb and settings.rgb is None and hasattr(image, "shape"):
        settings = replace(settings, rgb=False)
    lengths = tuple(getattr(image, "shape", ()))
    if settings.channel_axis != "auto" or len(lengths) < 3 or isinstance(image, Raster):
        return settings.read(image, mask)
    axes: list[Any] = []
    if shape is not None:
        axes = [at for at in range(len(lengths)) if lengths[:at] + lengths[at + 1 :] == shape]
        axes = [None] if lengths == shape and lengths[-1] not in (3, 4) else axes
    elif taught and taught.n_channels == 1:
        axes = [None] if len(lengths) == taught.n_axes else []
    elif taught:
        axes = [at for at, length in enumerate(lengths) if length == taught.n_channels]
    if taught and len(axes) > 1:
        axes = axes[-1:] if taught.channels_last else axes[:1]
    return (replace(settings, channel_axis=axes[0]) if len(axes) == 1 else settings).read(
        image, mask
    )


def plane_of(raster: Raster, index: int) -> Raster:
    """One slice along the first spatial axis, which it keeps as a dropped axis."""
    kept = [axis for axis in range(len(raster.given_shape)) if axis not in raster.dropped]
    return replace(
        raster,
        data=raster.data[:, index],
        mask=None if raster.mask is None else raster.mask[index],
        aspect=raster.calibration.aspect(kept[1:]),
        dropped=tuple(sorted((*raster.dropped, kept[0]))),
    )


def layout_of(raster: Raster) -> Layout:
    n_channels, waves = raster.n_channels - raster.has_alpha, None
    if raster.wavelengths is not None:
        waves = nanometres(raster.wavelengths[:n_channels], raster.wavelength_units)
    kept = [axis for axis in range(len(raster.given_shape)) if axis not in raster.dropped]
    spacing, units = raster.calibration.spacing, raster.calibration.units
    return Layout(
        n_channels=n_channels,
        n_axes=len(kept),
        rgb=raster.rgb,
        channels_last=raster.channel_axis == len(raster.given_shape),
        nanometres=waves.tolist() if waves is not None and np.isfinite(waves).all() else None,
        channel_names=[*map(str, raster.band_names[:n_channels])] if raster.band_names else None,
        spacing=None if spacing is None else [spacing[axis] for axis in kept],
        units=None
        if spacing is None
        else [symbol(units[axis]) if units else None for axis in kept],
    )


def check_layout(taught: Layout, found: Layout) -> None:
    """Refuse an image that the classes would mean nothing in."""
    if found.n_channels != taught.n_channels:
        raise ValueError(
            f"image has {_channels(found)}, and the classifier was taught on {_channels(taught)}. "
            "Check channel_axis, or teach a new classifier"
        )
    if found.n_axes != taught.n_axes:
        raise ValueError(
            f"image has {found.n_axes} spatial axes, and the classifier was taught on "
            f"{taught.n_axes}. Teach a new classifier; one that is taught on planes can be "
            "applied to volumes too"
        )
    if taught.nanometres and found.nanometres:
        _check_wavelengths(np.array(taught.nanometres), np.array(found.nanometres))
    elif taught.channel_names and found.channel_names and taught.n_channels > 1:
        _check_names(taught.channel_names, found.channel_names)


def _channels(layout: Layout) -> str:
    if layout.rgb:
        return "3 colour channels"
    return "1 channel" if layout.n_channels == 1 else f"{layout.n_channels} channels"


def _check_wavelengths(taught: NDArray[np.float64], found: NDArray[np.float64]) -> None:
    step = np.median(np.abs(np.diff(taught))) if len(taught) > 1 else np.inf
    differs = np.abs(found - taught) > np.minimum(SAME_WAVELENGTH * taught, step / 2)
    if differs.any():
        band = differs.argmax()
        raise ValueError(
            f"image has other wavelengths than the classifier was taught on: band {band} is at "
            f"{found[band]:g} nm, not {taught[band]:g} nm. Resample it, or teach a new classifier"
        )


def _check_names(taught: list[str], found: list[str]) -> None:
    if any(all(map(_NUMBERED_NAME.fullmatch, names)) for names in (taught, found)):
        return
    for channel, (expected, name) in enumerate(zip(taught, found, strict=True)):
        if name.strip().casefold() != expected.strip().casefold():
            raise ValueError(
                f"image has other channels than the classifier was taught on: channel {channel} "
                f"is {name!r}, not {expected!r}. Put them in the same order, or give them the same "
                "band_names if only the names differ"
            )


def _zooms(taught: Layout, found: Layout) -> tuple[float, ...] | None:
    """The size of a pixel over the taught one on each axis, or None if they cannot be compared."""
    if not (taught.spacing and taught.units and found.spacing and found.units):
        return None
    zooms = []
    for size, unit, known, known_unit in zip(
        found.spacing, found.units, taught.spacing, taught.units, strict=True
    ):
        factor = conversion(unit, known_unit)
        if factor == 1 and unit != known_unit:
            return None
        zoom = size * factor / known
        if not 1 / MOST_ZOOM <= zoom <= MOST_ZOOM:
            raise ValueError(
                f"image has pixels of {size:g} {unit or 'units'}, and the classifier was taught on "
                f"{known:g} {known_unit or 'units'}: it allows for a factor of {MOST_ZOOM} at "
                "most. Correct spacing, or teach a new classifier"
            )
        zooms.append(1.0 if 1 / SAME_SIZE < zoom < SAME_SIZE else zoom)
    return tuple(zooms)
