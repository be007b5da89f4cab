"""How like a spectrum from another instrument each pixel is."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.bands import BandMap
from ..images.pixels import over_slabs
from ..images.raster import Raster
from ..measurement.spectra.scale import calibration, physical, read_physical
from .constants import BEST_AGREEMENT, DARK_LEVEL


def resemblance(spectrum: NDArray[np.float64], raster: Raster, band_map: BandMap) -> NDArray[f32]:
    """Minus the logs of the spectral angle and of the mean squared log ratio, for each pixel.

    Neither is whitened, which would magnify what little the instruments differ by. The angle tells
    bright materials apart, and the ratio dark ones, such as water, whose shape is mostly error.
    """
    is_known = np.isfinite(spectrum[band_map.bands])
    bands = band_map.bands[is_known]
    gains, offsets = (values[bands] for values in calibration(raster))
    means = (band_map.means[is_known] * band_map.unit + band_map.offset) * gains + offsets
    target = physical(spectrum, raster)[bands]
    level = np.abs(means).mean() or np.abs(target).mean() or 1
    target = (target / level).astype(f32)
    logs = np.log(target.clip(0) + f32(DARK_LEVEL))[:, np.newaxis]

    def of_slab(_: slice, slab: Raster) -> NDArray[f32]:
        values, missing = read_physical(slab, bands, f32)
        with np.errstate(all="ignore"):
            values /= f32(level)
            energy = target @ target if missing is None else target**2 @ ~missing
            cosines = target @ values / np.sqrt(energy * np.einsum("bp,bp->p", values, values))
            angles = np.arccos(np.nan_to_num(cosines).clip(-1, 1))
        np.maximum(values, 0, out=values)
        values += f32(DARK_LEVEL)
        ratios = np.subtract(np.log(values, out=values), logs, out=values)
        counts = len(bands)
        if missing is not None:
            ratios[missing], counts = 0, counts - missing.sum(axis=0)
        squares = np.einsum("bp,bp->p", ratios, ratios) / np.maximum(counts, 1) + (counts == 0)
        return -np.log((squares + BEST_AGREEMENT**2) * (angles + BEST_AGREEMENT), dtype=f32)

    return np.concatenate(over_slabs(raster, of_slab))
