"""A few frames as one image, on which the classes of a whole series are found."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...classification.brightness import matched_map, measure_exposure
from ...features.bands import BandMap
from ...features.values import FeatureMap, components
from ...images.raster import Raster

# Spectra change with the season as much as with the light, and are left as they are.
MOST_MATCHED_BANDS = 16
# How far a frame's darkest level may stray, as a share of its range.
DARK_TOLERANCE = 0.1


def joined(frames: list[Raster]) -> Raster:
    """Frames end to end along the first axis. Every other one is mirrored, so no edge is made."""
    if not frames[0].is_lazy and frames[0].n_channels <= MOST_MATCHED_BANDS:
        frames = _equally_exposed(frames)
    is_masked = any(np.ma.isMaskedArray(each.data) for each in frames)
    parts = [each.data[:, :: (-1) ** at] for at, each in enumerate(frames)]
    masks = [each.mask[:: (-1) ** at] for at, each in enumerate(frames) if each.mask is not None]
    data = (np.ma.concatenate if is_masked else np.concatenate)(parts, axis=1)
    return replace(frames[0], data=data, mask=np.concatenate(masks) if masks else None)


def parted(labels: Any, count: int) -> list[Any]:
    """Each frame's part of the labels of a `joined` image."""
    length = len(labels) // count
    return [labels[at * length : (at + 1) * length][:: (-1) ** at] for at in range(count)]


def _equally_exposed(frames: list[Raster]) -> list[Raster]:
    """Undo bleaching and changes of exposure, by which the classes would only tell frames apart."""
    bands = np.arange(frames[0].n_bands)
    as_stored = BandMap(bands, np.zeros(len(bands), np.float32))
    exposures = [measure_exposure(*components(each, as_stored)) for each in frames]
    spans = [np.ptp(each.levels, axis=0).max() for each in exposures]
    widest = exposures[np.argmax(spans)]
    usual = FeatureMap(as_stored, widest.levels[0].astype(np.float32), 1 / (max(spans) or 1), None)
    found = []
    for frame, exposure in zip(frames, exposures, strict=True):
        if (own := matched_map(usual, widest, exposure)) is not usual and _is_light(own, usual):
            features = own(frame)
            values = features.values / usual.gain + usual.low.reshape(-1, *[1] * len(frame.shape))
            data = np.concatenate(
                [np.where(features.valid, values, np.nan), frame.data[len(bands) :]]
            )
            frame = replace(frame, data=data.astype(np.float32))
        found.append(frame)
    return found


def _is_light(own: FeatureMap, usual: FeatureMap) -> bool:
    """Whether more or less light explains the match, and not other materials in the frame.

    The darkest level then stays, if it is the camera's offset, or changes with the rest.
    """
    shares = 1 if own.band_map.gains is None else own.band_map.gains
    dark, span = own.low / shares, 1 / (own.gain * shares)
    least, most = np.sort([usual.low, usual.low * span * usual.gain], axis=0)
    return bool(np.all(np.abs(dark - dark.clip(least, most)) <= DARK_TOLERANCE * span))
