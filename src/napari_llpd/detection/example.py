"""Checking what a caller gives as the example of a target."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..features.bands import BandMap
from ..images.raster import Raster, as_mask
from ..io.library import Library, as_library
from ..measurement.spectra.scale import in_stored_units, shared_bands


def example_pixels(example: Any, valid: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The flat positions of the valid pixels that a mask or some coordinates point at."""
    shape = valid.shape
    array = np.ma.filled(example, 0)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"example must hold booleans or numbers; got dtype {array.dtype}")
    if array.shape == shape:
        pixels = np.flatnonzero(as_mask(array, shape, "example"))
    elif array.ndim in (1, 2) and array.shape[-1] == len(shape) and array.dtype != bool:
        pixels = _at_coordinates(np.atleast_2d(array), shape)
    else:
        raise ValueError(
            f"example must be a mask of the image's spatial shape {shape}, or coordinates of shape "
            f"(points, {len(shape)}); got shape {array.shape}. Pass a spectrum as spectrum="
        )
    if not len(pixels):
        raise ValueError("example marks no pixel. Paint or click at least one pixel of the target")
    pixels = pixels[valid.take(pixels)]
    if not len(pixels):
        raise ValueError("example marks only pixels that are left out. Mark one that has data")
    return pixels


def _at_coordinates(points: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.intp]:
    rounded = np.rint(points.astype(np.float64))
    is_inside = ((rounded >= 0) & (rounded < shape)).all(axis=1)
    if not is_inside.all():
        raise ValueError(
            f"example must lie inside the image's spatial shape {shape}; "
            f"got the point {tuple(points[~is_inside][0].tolist())}"
        )
    return np.ravel_multi_index(tuple(rounded.astype(np.intp).T), shape)


def stored_spectrum(spectrum: Any, raster: Raster) -> NDArray[np.float64]:
    """A caller's spectrum at the image's bands and in its stored units, with NaN in its gaps."""
    if not isinstance(spectrum, Library | str):
        spectrum = np.ma.asarray(spectrum).squeeze()
    library = as_library(spectrum, "spectrum")
    if len(library) > 1:
        raise ValueError(
            f"spectrum must be one spectrum; got shape {library.spectra.shape}. Choose one entry "
            f"of a library, as in library[{library.names[0]!r}]"
        )
    if raster.no_data is not None and not raster.rgb:
        values = np.where(library.spectra == raster.no_data, np.nan, library.spectra)
        library = replace(library, spectra=values)
    values = library.resampled(raster).spectra
    return in_stored_units(values, raster)[0] if len(shared_bands(values, raster)) else values[0]


def spectrum_components(
    spectrum: NDArray[np.float64], raster: Raster, band_map: BandMap
) -> NDArray[np.float32]:
    """A spectrum reduced as the image's pixels are. Its gaps are filled as theirs are, too."""
    pixel = spectrum.reshape(-1, *(1,) * len(raster.shape))
    values, valid = band_map(replace(raster, data=pixel, mask=None))
    if valid is not None and not valid.all():
        raise ValueError("spectrum has no value in the bands that are used: all are NaN or no-data")
    return values[:, 0]
