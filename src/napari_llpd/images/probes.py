"""What a few pixels tell of an image."""

from dataclasses import replace

import numpy as np

from .pixels import has_data
from .raster import Raster

FEW, MANY = 32, 1024
# Multiples of an irrational number scatter evenly, and fall in step with no pattern.
_SCATTER = np.arange(1, MANY + 1) * (5**0.5 - 1) / 2 % 1


def probe(raster: Raster, count: int) -> Raster:
    """Up to `MANY` evenly scattered pixels."""
    if not isinstance(raster.mask, np.ndarray):
        raster = replace(raster, mask=None)
    return raster.pixels_at((_SCATTER[:count] * raster.n_pixels).astype(np.intp))


def occupied_share(raster: Raster) -> float:
    """Twice the share of the pixels that have data, above 0 and at most 1.

    Automatic region sizes follow it. Doubling leaves them alone until half the image is missing.
    """
    if raster.is_lazy or has_data(probe(raster, FEW)).all():
        return 1.0
    return min(1.0, 2 * (np.count_nonzero(has_data(probe(raster, MANY))) + 1) / MANY)


def fingerprint(raster: Raster) -> bytes:
    """Bytes that change when most of the image is overwritten."""
    return b"" if raster.is_lazy else probe(raster, FEW).data.astype(float).tobytes()


def alpha_looks_measured(raster: Raster) -> bool:
    """Whether most pixels are neither clear nor opaque, as when the channel is really infrared."""
    if not raster.has_alpha:
        return False
    if raster.is_lazy:
        raster = raster.crop(tuple(slice(n // 2, n // 2 + FEW) for n in raster.shape)).loaded()
    alpha = np.asarray(probe(raster, MANY).data[3])
    return bool(np.mean((alpha != 0) & (alpha < np.fmax.reduce(alpha))) > 0.5)
