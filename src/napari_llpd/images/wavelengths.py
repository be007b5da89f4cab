"""Carrying spectra from one instrument's wavelengths to another's."""

import numpy as np
from numpy.typing import NDArray

# A step this many times as long as those beside it is a gap, such as water vapour leaves.
GAP = 4
# A band is taken to be as wide as its step to the next, up to this share of its wavelength.
WIDEST_BAND = 0.04


def resample(
    spectra: NDArray[np.float64], wavelengths: NDArray[np.float64], bands: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Rows of values at `wavelengths`, as an instrument with `bands` would see them.

    Finer spectra are averaged over each band, and coarser ones are interpolated. Beyond their
    ends and in their gaps the result is NaN. Neither list of wavelengths need be in order.
    """
    if len(wavelengths) == len(bands) and np.allclose(wavelengths, bands, rtol=1e-5):
        return spectra
    distinct, places, repeats = np.unique(wavelengths, return_inverse=True, return_counts=True)
    weights = (_weights(distinct, bands) / repeats)[:, places].T
    known = np.isfinite(spectra)
    covered = known @ weights
    return np.where(known, spectra, 0) @ weights / np.where(covered > 0.5, covered, np.nan)


def gaps(steps: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which of the steps from one band to the next are gaps."""
    beside = np.pad(steps, 1, mode="reflect") if len(steps) else np.zeros(2)
    return steps > GAP * np.maximum(beside[:-2], beside[2:])


def _weights(known: NDArray[np.float64], bands: NDArray[np.float64]) -> NDArray[np.float64]:
    """A row for each band, which sums to 1 where the ascending `known` cover it, or else to 0."""
    steps = np.diff(known)
    is_bridged = np.r_[False, ~gaps(steps), False]
    after = np.searchsorted(known, bands)
    distances = np.abs(bands[:, np.newaxis] - known)
    nearest = distances.argmin(axis=1)
    weights = np.zeros(distances.shape)

    inside = np.flatnonzero(is_bridged[after])
    share = (known[after[inside]] - bands[inside]) / steps[after[inside] - 1]
    weights[inside, after[inside] - 1], weights[inside, after[inside]] = share, 1 - share
    own_widths = _widths(known)[nearest]
    at_edge = np.flatnonzero(~is_bridged[after] & (distances.min(axis=1) <= own_widths / 2))
    weights[at_edge, nearest[at_edge]] = 1

    widths = _widths(bands)
    wide = inside[widths[inside] > 2 * steps[after[inside] - 1]]
    response = np.exp2(-np.square(2 * distances[wide] / widths[wide, np.newaxis]))
    weights[wide] = response / response.sum(axis=1, keepdims=True)
    return weights


def _widths(centres: NDArray[np.float64]) -> NDArray[np.float64]:
    distinct, places = np.unique(centres, return_inverse=True)
    steps = np.r_[np.inf, np.diff(distinct), np.inf]
    return np.minimum(np.minimum(steps[:-1], steps[1:]), WIDEST_BAND * distinct)[places]
