"""The spectrum of each segment's purest pixels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...images.cube import Cube
from ...images.raster import ChannelAxis, Raster
from ...io.library import HUGE, Library, wavelengths_of
from ...runtime import checkpoint, single_threaded_blas
from .arguments import labelled_frames
from .constants import PURITY_QUANTILES
from .sampling import sample_segments
from .scale import shared_bands

MAX_ENDMEMBERS = 500


@single_threaded_blas
def endmembers(
    segments: Any,
    image: ArrayLike | Cube | None = None,
    *,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    no_data: float | None = None,
) -> Library:
    """The mean spectrum of each segment's purest pixels, which `unmix` takes for its material.

    A segment's plain mean is drawn towards the others by its mixed pixels. This is the mean of the
    tenth to half of it that holds the least of the other segments.

    Parameters
    ----------
    segments : Segmentation or array
        A result, or labels, of which 0 is left out.
    image, channel_axis, rgb, mask, spacing, no_data
        For labels, as for `measure`.

    Returns
    -------
    Library
        An entry for each label, in ascending order, under the result's names or as "label 3".
    """
    keywords = {"rgb": rgb, "mask": mask, "spacing": spacing, "no_data": no_data}
    frames = labelled_frames(segments, image, channel_axis=channel_axis, **keywords)
    labels, spectra = purest_spectra(frames)
    # A library would take them for deleted values.
    if (is_lost := np.mean(np.abs(spectra) > HUGE, axis=1) > 0.5).any():
        raise ValueError(
            f"label {labels[is_lost][0]} has values beyond {HUGE:g}, too large for a library. "
            "Rescale the image, or pass no_data= if they mark missing data"
        )
    named = getattr(segments, "names", None) or {}
    names = tuple(named.get(label) or f"label {label}" for label in labels.tolist())
    return Library(names, wavelengths_of(frames[0][1]), spectra)


def purest_spectra(frames: list[tuple[Any, Raster]]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The labels that are present, and a row of physical values for each."""
    checkpoint("Finding the purest pixels")
    owners, pixels = sample_segments(frames)
    if not len(owners):
        raise ValueError("no pixel has a label, so there are no segments to take spectra from")
    labels, counts = np.unique(owners, return_counts=True)
    if len(labels) > MAX_ENDMEMBERS:
        raise ValueError(
            f"there may be at most {MAX_ENDMEMBERS} labels, one a material; got {len(labels)}"
        )
    groups = np.split(pixels, counts.cumsum()[:-1])
    means = np.array([_mean(group) for group in groups])
    if (is_empty := np.isnan(means).all(axis=1)).any():
        raise ValueError(f"label {labels[is_empty][0]} lies only on pixels without data. Erase it")
    # A pixel's least-squares share of each mean is linear in it, where the shares sum to 1.
    bands, directions = shared_bands(means, frames[0][1]), np.zeros(means.shape)
    directions[:, bands] = np.linalg.pinv((means - means.mean(axis=0))[:, bands], rtol=1e-8).T
    return labels, np.array(list(map(_purest_mean, groups, means, directions)))


def _purest_mean(
    pixels: NDArray[np.float64], mean: NDArray[np.float64], direction: NDArray[np.float64]
) -> NDArray[np.float64]:
    purity = pixels @ direction.astype(pixels.dtype)
    if np.isnan(purity).any():
        pixels = pixels[~np.isnan(pixels).all(axis=1)]
        purity = np.nansum((pixels - mean) * direction, axis=1)
    median, high, highest = np.quantile(purity, PURITY_QUANTILES)
    pure = _mean(pixels[purity >= max(median, min(2 * high - highest, high))])
    return np.where(np.isnan(pure), mean, pure)


def _mean(pixels: NDArray[np.float64]) -> NDArray[np.float64]:
    """Over the pixels that have a value in each band; NaN where none has."""
    if np.isfinite(mean := np.full(len(pixels), 1 / len(pixels), pixels.dtype) @ pixels).all():
        return mean.astype(float)
    counts = np.isfinite(pixels).sum(axis=0)
    return np.nansum(pixels, axis=0, dtype=float) / np.where(counts, counts, np.nan)
