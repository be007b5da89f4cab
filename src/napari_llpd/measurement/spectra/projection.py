"""Multiplying a cube's pixels by a few spectra, where they lie in memory.

BLAS first repacks the pixels, and needs them as floats, which takes two to three times as long.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.raster import Raster
from ...runtime import fast_kernel

_DTYPES = tuple(map(np.dtype, ("f4", "f8", "i2", "u2")))


def project_rows(raster: Raster, rows: slice, spectra: NDArray[Any]) -> NDArray[Any] | None:
    """The products of some rows' pixels with (k, bands) spectra, as (k, pixels).

    None if any value is missing, or if the image is not stored in one of the usual ways.
    """
    data, n_bands = raster.data, raster.n_channels
    is_masked = raster.mask is not None or raster.has_alpha or np.ma.isMaskedArray(data)
    if is_masked or raster.fills or data.dtype not in _DTYPES:
        return None
    dtype = np.result_type(data.dtype, np.float32)
    weights = np.zeros((len(spectra) + -len(spectra) % 4, n_bands), dtype)
    weights[: len(spectra)] = spectra
    width = raster.n_pixels // raster.shape[0]
    start, stop = rows.start * width, rows.stop * width
    products = np.zeros((len(weights), stop - start), dtype)
    with np.errstate(all="ignore"):
        no_data = dtype.type(np.nan if raster.no_data is None else raster.no_data)
        if data.flags.c_contiguous:
            _by_band(data.reshape(n_bands, -1), start, no_data, weights, products[: len(spectra)])
        elif (pixels := np.moveaxis(data, 0, -1)).flags.c_contiguous:
            _by_pixel(pixels.reshape(-1, n_bands)[start:stop], no_data, weights, products)
        else:
            part = np.ascontiguousarray(data[:, rows]).reshape(n_bands, -1)
            _by_band(part, 0, no_data, weights, products[: len(spectra)])
        return products[: len(spectra)] if np.isfinite(products.sum()) else None


@fast_kernel
def _by_pixel(pixels: Any, no_data: Any, weights: Any, products: Any) -> None:
    """Four spectra at a time, so that each value is loaded once for four products."""
    for pixel in range(len(pixels)):
        values = pixels[pixel]
        for at in range(0, len(weights), 4):
            w0, w1, w2, w3 = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            s0 = s1 = s2 = s3 = weights.dtype.type(0)
            for band in range(len(values)):
                value = weights.dtype.type(values[band])
                value = weights.dtype.type(np.nan) if value == no_data else value
                s0 += w0[band] * value
                s1 += w1[band] * value
                s2 += w2[band] * value
                s3 += w3[band] * value
            products[at, pixel], products[at + 1, pixel] = s0, s1
            products[at + 2, pixel], products[at + 3, pixel] = s2, s3


@fast_kernel
def _by_band(planes: Any, start: int, no_data: Any, weights: Any, products: Any) -> None:
    """Four bands at a time, so that each product is stored once for four values."""
    real, stop, last = weights.dtype.type, start + products.shape[1], len(planes) - 1
    for band in range(0, len(planes), 4):
        b1, b2, b3 = min(band + 1, last), min(band + 2, last), min(band + 3, last)
        p0, p1 = planes[band, start:stop], planes[b1, start:stop]
        p2, p3 = planes[b2, start:stop], planes[b3, start:stop]
        for at in range(len(products)):
            sums, w0 = products[at], weights[at, band]
            w1 = weights[at, b1] if b1 > band else real(0)
            w2 = weights[at, b2] if b2 > b1 else real(0)
            w3 = weights[at, b3] if b3 > b2 else real(0)
            for pixel in range(len(sums)):
                sums[pixel] += (
                    w0 * real(p0[pixel])
                    + w1 * real(p1[pixel])
                    + w2 * real(p2[pixel])
                    + w3 * real(p3[pixel])
                )
        if no_data == no_data:
            for pixel in range(len(p0)):
                is_missing = (real(p0[pixel]) == no_data) | (real(p1[pixel]) == no_data)
                is_missing |= (real(p2[pixel]) == no_data) | (real(p3[pixel]) == no_data)
                products[0, pixel] = real(np.nan) if is_missing else products[0, pixel]
