"""Any image as the colour picture that a network was trained on."""

import math
from dataclasses import replace

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..filters import padded_into_gaps
from ..grid import principal_axes
from ..values import Features

# For each of red, green and blue, the weight of each of the values and then an offset.
Mixing = tuple[tuple[float, ...], ...]

SAMPLE_SIZE = 2**16
# These percentiles become black and white, unless they span less than this share of the range:
# a few spots on a dark ground would otherwise turn into stretched noise.
PERCENTILES, LEAST_SPAN = (0.5, 99.5), 0.25
# Gaps up to twice this wide, such as dead lines, are closed with their neighbours' values.
GAP_REACH = 3


def fit_mixing(sample: Features) -> Mixing | None:
    """How the values become colours, or None for a colour picture, which stays as it is.

    One channel is grey. Two or three are a colour each, and more give their principal components.
    """
    if sample.feature_map.colour_space:
        return None
    n_channels, places = len(sample.values), np.flatnonzero(sample.valid)
    places = places[:: len(places) // SAMPLE_SIZE | 1]
    rows = sample.values.reshape(n_channels, -1)[:, places].T.astype(float)
    if n_channels > 3:
        axes = principal_axes(rows, 3).astype(float)
    else:
        axes = np.eye(n_channels)[np.arange(3) % n_channels]
    mixed = rows @ axes.T
    low, high = np.percentile(mixed, PERCENTILES, axis=0)
    spans = np.maximum(high - low, LEAST_SPAN * np.ptp(mixed, axis=0))
    spans[spans < 1e-6] = 1
    return tuple(map(tuple, (np.c_[axes, -low] / spans[:, np.newaxis]).tolist()))


def picture_of(
    features: Features,
    mixing: Mixing | None,
    plane: tuple[int, ...],
    box: NDArray[np.float64],
    shape: tuple[int, int],
) -> NDArray[f32] | None:
    """A part of one plane as (3, *shape) colours from 0 to 1, or None if it has no valid pixel.

    `box` has a row for each of the plane's axes: the start and stop in pixels, which may be split.
    """
    from PIL import Image

    # Bicubic resampling reads two pixels around, at the coarser of the two resolutions.
    margins = 2 * np.maximum(np.ptp(box, axis=1) / shape, 1)
    starts = np.maximum(box[:, 0] - margins, 0).astype(int)
    stops = map(math.ceil, box[:, 1] + margins)
    window = (*(slice(at, at + 1) for at in plane), *map(slice, starts, stops))
    valid = features.valid[window]
    if not valid.any():
        return None
    if mixing is None:
        as_rgb = replace(features.feature_map, colour_space="rgb")
        colours = as_rgb(features.raster.crop(window)).values
    else:
        matrix = np.array(mixing, f32)
        colours = np.tensordot(matrix[:, :-1], features.values[:, *window], 1)
        colours = np.clip(colours.T + matrix[:, -1], 0, 1).T
    if not valid.all():
        # A large gap takes the mean colour, which makes the faintest edge.
        means = colours[:, valid].mean(axis=1, keepdims=True)
        colours[:, ~valid] = means
        colours = padded_into_gaps(colours, valid, GAP_REACH)
    planes = colours.reshape(3, *valid.shape[-2:])
    top, bottom, left, right = (box - starts[:, np.newaxis]).ravel()
    corners = (left, top, min(right, valid.shape[-1]), min(bottom, valid.shape[-2]))
    channels = (Image.fromarray(np.ascontiguousarray(channel)) for channel in planes)
    resized = [part.resize(shape[::-1], Image.Resampling.BICUBIC, corners) for part in channels]
    return np.clip(np.array(resized), 0, 1)
