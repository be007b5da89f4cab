"""The size of a map's pixels on the ground, where that changes from place to place."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images.raster import Raster

# A projection that keeps areas this well, as UTM does, is taken at its word, as a GIS takes it.
FAITHFUL_AREAS = 0.02
# The scale is found at this many places along each axis, and interpolated between them.
KNOTS = 33
# It is measured across this part of a pixel.
NUDGE = 0.02


class Ground:
    """Interpolates the vectors, in metres, of one pixel's step `down` and `across`."""

    def __init__(
        self, rows: NDArray[Any], columns: NDArray[Any], down: NDArray[Any], across: NDArray[Any]
    ) -> None:
        from scipy.interpolate import RectBivariateSpline

        products = (down * down, down * across, across * across)
        self._products = [RectBivariateSpline(rows, columns, part.sum(-1)) for part in products]
        self._area = RectBivariateSpline(rows, columns, _spanned(down, across))

    def metrics(self, centres: NDArray[np.float64]) -> NDArray[np.float64]:
        """At each (row, column), the matrix G for which a step d is √(dᵀ G d) metres long."""
        down, both, across = (spline.ev(*centres.T) for spline in self._products)
        return np.stack([down, both, both, across], axis=1).reshape(-1, 2, 2)

    def run_areas(
        self, rows: NDArray[np.intp], columns: NDArray[np.intp], lengths: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """The square metres in runs of pixels along rows, by two-point Gauss quadrature."""
        middles, node = columns + (lengths - 1) / 2, 12**-0.5
        samples = (self._area.ev(rows + at, middles + at * lengths) for at in (-node, node))
        return lengths * sum(samples) / 2


def map_system(raster: Raster) -> Any:
    """The CRS of a flat image that lies on a map, or None."""
    crs, transform = raster.calibration.crs, raster.calibration.transform
    if not crs or transform is None or len(raster.shape) != 2:
        return None
    from rasterio.crs import CRS

    return CRS.from_user_input(crs)


def on_map(transform: Any, rows: Any, columns: Any) -> tuple[Any, Any]:
    """The map's x and y at positions that count from the first pixel's centre."""
    a, b, c, d, e, f = transform[:6]
    return a * (columns + 0.5) + b * (rows + 0.5) + c, d * (columns + 0.5) + e * (rows + 0.5) + f


def curved_ground(raster: Raster) -> Ground | None:
    """None unless the image is in longitude and latitude, or a projection that distorts areas."""
    crs, transform = map_system(raster), raster.calibration.transform
    ellipsoid = crs and re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([^,]+),([^,\]]+)', crs.wkt)
    if not ellipsoid:
        return None
    radius, inverse_flattening = map(float, ellipsoid.groups())
    flattening = 1 / inverse_flattening if inverse_flattening else 0.0
    rows, columns = (np.linspace(-0.5, length - 0.5, KNOTS) for length in raster.shape)
    nudges = NUDGE / 2 * np.array([[1, -1, 0, 0], [0, 0, 1, -1]])[..., np.newaxis, np.newaxis]
    x, y = on_map(transform, rows[:, np.newaxis] + nudges[0], columns + nudges[1])
    angles = _longitudes_and_latitudes(crs, x, y, radius, flattening)
    if angles is None:
        return None
    points = _geocentric(angles[0], angles[1], radius, flattening)
    down, across = (points[::2] - points[1::2]) / NUDGE
    if not crs.is_geographic:
        nominal = abs(transform.determinant) * crs.units_factor[1] ** 2
        if np.abs(_spanned(down, across) / nominal - 1).max() < FAITHFUL_AREAS:
            return None
    return Ground(rows, columns, down, across)


def _longitudes_and_latitudes(
    crs: Any, x: NDArray[Any], y: NDArray[Any], radius: float, flattening: float
) -> NDArray[np.float64] | None:
    """In radians, or None if a part of the image lies off the globe."""
    if crs.is_geographic:
        return np.array([x, y]) * crs.units_factor[1]
    from rasterio import warp
    from rasterio._err import CPLE_BaseError

    globe = f"+proj=longlat +a={radius} +f={flattening}"
    try:
        degrees = np.reshape(warp.transform(crs, globe, x.ravel(), y.ravel()), (2, *x.shape))
    except CPLE_BaseError:
        return None
    return np.radians(degrees) if np.isfinite(degrees).all() else None


def _geocentric(
    longitudes: NDArray[Any], latitudes: NDArray[Any], radius: float, flattening: float
) -> NDArray[np.float64]:
    squashed = (1 - flattening) ** 2
    normal = radius / np.sqrt(np.cos(latitudes) ** 2 + squashed * np.sin(latitudes) ** 2)
    from_axis, height = normal * np.cos(latitudes), squashed * normal * np.sin(latitudes)
    return np.stack([from_axis * np.cos(longitudes), from_axis * np.sin(longitudes), height], -1)


def _spanned(down: NDArray[Any], across: NDArray[Any]) -> NDArray[np.float64]:
    return np.linalg.norm(np.cross(down, across), axis=-1)
