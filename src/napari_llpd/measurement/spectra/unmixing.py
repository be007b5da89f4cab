"""How much of each material every pixel holds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...images.artefacts import without_fills
from ...images.cube import Cube
from ...images.pixels import read_values
from ...images.raster import ChannelAxis, Raster
from ...io.library import Library, as_library
from ...runtime import checkpoint, single_threaded_blas, spread
from .arguments import as_result, frames_of, has_time, map_chunks
from .constants import BRIGHTNESS_WEIGHT
from .endmembers import MAX_ENDMEMBERS
from .endmembers import endmembers as endmembers_of
from .least_squares import solve_abundances
from .projection import project_rows
from .scale import in_stored_units, shared_bands

# Long enough that the bands of a slab stream from memory, and that Python costs little.
SLAB_VALUES = 2**20


@single_threaded_blas
def unmix(
    cube: ArrayLike | Cube | Raster,
    endmembers: Any,
    *,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    no_data: float | None = None,
) -> Any:
    """Find the share of each pure material, or endmember, in every pixel.

    A pixel is fitted as a non-negative mixture. Its brightness may differ from the mixture's, as
    it does in shade and on a slope, so that these do not pass for a dark material.

    Parameters
    ----------
    cube : array or Cube
        As for `segment`. Bad bands are left out, and so are a pixel's own gaps.
    endmembers : Segmentation, Library or array
        A result gives the purest pixels of each segment, in the order of its labels. A library is
        resampled to the cube's bands. An array is (endmembers, bands). Any scale of values will do.
    channel_axis, rgb, mask, spacing, no_data
        As for `segment`.

    Returns
    -------
    array of float32
        (endmembers, *spatial), or (endmembers, frames, *spatial) for a time series; lazy if the
        cube is. Shares sum to 1, except that all are 0 in a pixel that is left out.

    Examples
    --------
    >>> mixture = np.full((3, 1, 1), 0.25)
    >>> mixture[0] = 0.75
    >>> unmix(mixture, [[1, 0, 0], [0, 1, 1]], channel_axis=0).round(2).ravel().tolist()
    [0.75, 0.25]
    """
    result = as_result(endmembers)
    known = None if result is None else result.image
    # What was said of an image when it was segmented need not be said again.
    if known is not None and not isinstance(cube, Cube) and channel_axis == "auto":
        channel_axis, rgb = known.channel_axis, known.rgb if rgb is None else rgb
    rasters = frames_of(
        cube, channel_axis=channel_axis, rgb=rgb, mask=mask, spacing=spacing, no_data=no_data
    )
    rasters = [_with_gaps(raster, known) for raster in rasters]
    library = as_library(endmembers, "endmembers") if result is None else endmembers_of(result)
    mixture = Mixture.fit(library, rasters[0])
    checkpoint("Unmixing")
    parts = [raster.unsqueezed(map_chunks(mixture, raster, len(library))) for raster in rasters]
    return np.stack(parts, axis=1) if has_time(cube) else parts[0]


def _with_gaps(raster: Raster, known: Raster | None) -> Raster:
    """Leave out what `segment` did, if this is the image that it saw, or else what it would."""
    if known is None or not _is_same(raster.data, known.data):
        return without_fills(raster) if not raster.is_lazy and _has_flat_extreme(raster) else raster
    return replace(
        raster,
        fills=known.fills,
        no_data=known.no_data if raster.no_data is None else raster.no_data,
        mask=known.mask if raster.mask is None else raster.mask,
    )


def _has_flat_extreme(raster: Raster) -> bool:
    """Whether a band's darkest or brightest pixel is the same in all bands, as a fill is.

    Searching all bands for fills would take as long as the unmixing.
    """
    data: Any = np.ma.getdata(raster.data)
    plane = np.array(data[len(data) // 3]).ravel()
    if np.isnan(plane).all():
        return True
    ends = np.unravel_index([np.nanargmin(plane), np.nanargmax(plane)], raster.shape)
    return bool((data[:, *ends] == data[0, *ends]).all(axis=0).any())


def _is_same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return first.__array_interface__ == second.__array_interface__
    return getattr(first, "name", 1) == getattr(second, "name", 2)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Endmembers in an image's stored units over `unit`, at the `bands` that both have.

    `coordinates` gives them in an orthonormal `basis`, which is 0 at the other bands. Pixels are
    projected on that, which float32 does accurately however alike the endmembers are.
    """

    bands: NDArray[np.intp]
    spectra: NDArray[np.float64]
    unit: float
    basis: NDArray[np.float64]
    coordinates: NDArray[np.float64]

    @classmethod
    def fit(cls, library: Library, raster: Raster) -> "Mixture":
        spectra, count = library.resampled(raster).spectra, len(library)
        bands = shared_bands(spectra, raster)
        if not len(bands):
            emptiest = library.names[np.isnan(spectra).sum(axis=1).argmax()]
            raise ValueError(
                f"the endmembers have no good band of the image in common; {emptiest!r} has fewest"
            )
        if count > (most := min(len(bands) + 1, MAX_ENDMEMBERS)):
            raise ValueError(
                f"at most {most} endmembers can be told apart in the bands that they share with "
                f"the image ({len(bands)}); got {count}. Choose fewer entries, or merge segments"
            )
        spectra = in_stored_units(spectra, raster)[:, bands].T
        unit = float(np.linalg.norm(spectra) / count**0.5) or 1.0
        spectra = np.ascontiguousarray(spectra / unit)
        axes, coordinates = np.linalg.qr(spectra)
        basis = np.zeros((len(coordinates), raster.n_channels))
        basis[:, bands] = axes.T
        return cls(bands, spectra, unit, basis, coordinates)

    def __call__(self, raster: Raster) -> NDArray[np.float32]:
        """The abundances of an image or tile that is in memory."""
        if abs(raster.data.strides[1]) < abs(raster.data.strides[-1]):
            # Stored column by column, as by MATLAB, so it is read that way.
            axes = (0, *range(raster.data.ndim - 1, 0, -1))
            mask = None if raster.mask is None else raster.mask.T
            turned = replace(raster, data=raster.data.transpose(axes), mask=mask)
            return np.ascontiguousarray(self(turned).transpose(axes))
        count, length = self.spectra.shape[1], raster.shape[0]
        abundances = np.empty((count, *raster.shape), np.float32)

        def unmix_rows(start: int, stop: int) -> None:
            found = self._solve(*self._project(raster, slice(start, stop)))
            abundances[:, start:stop] = found.reshape(count, -1, *raster.shape[1:])

        values = max(raster.n_channels, count**2) * raster.n_pixels
        spread(unmix_rows, length, SLAB_VALUES * length // values)
        return abundances

    def _solve(self, projected: NDArray[Any], missing: Any) -> NDArray[np.float32]:
        products = projected.T @ (self.coordinates / self.unit)
        products += BRIGHTNESS_WEIGHT
        if missing is None:
            return _abundances(products, self.spectra)
        abundances = np.zeros(products.shape[::-1], np.float32)
        # Bands that the whole slab lacks cost nothing, unlike each pixel's own gaps.
        present = ~missing.all(axis=1)
        gaps = missing[present]
        n_gaps = np.count_nonzero(gaps, axis=0)
        whole, partial = (n_gaps == 0) & present.any(), (n_gaps > 0) & (n_gaps < len(gaps))
        abundances[:, whole] = _abundances(products[whole], self.spectra[present])
        abundances[:, partial] = _abundances(
            products[partial], self.spectra[present], gaps.T[partial]
        )
        return abundances

    def _project(self, raster: Raster, rows: slice) -> tuple[NDArray[Any], Any]:
        """Some rows' pixels on the basis, as (endmembers, pixels), and their missing values."""
        if (projected := project_rows(raster, rows, self.basis)) is not None:
            return projected, None
        dtype = np.result_type(raster.data.dtype.newbyteorder("="), np.float32)
        values, missing = read_values(raster.crop((rows,)), self.bands, dtype=dtype)
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.basis[:, self.bands].astype(dtype) @ values), missing


def _abundances(
    products: NDArray[np.float64],
    spectra: NDArray[np.float64],
    gaps: NDArray[np.bool_] | None = None,
) -> NDArray[np.float32]:
    """A further band, equal in all pixels and endmembers, draws the shares' sum towards 1."""
    abundances = np.empty(products.shape[::-1], np.float32)
    gaps = np.zeros((0, 0), bool) if gaps is None else np.ascontiguousarray(gaps)
    gram = spectra.T @ spectra + BRIGHTNESS_WEIGHT
    solve_abundances(np.ascontiguousarray(products), gram, spectra, gaps, abundances)
    return abundances
