"""Sizes, centres and shapes in the image's own units, or on its map."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.raster import Raster
from ..images.units import conversion, symbol
from .ground import curved_ground, map_system, on_map
from .moments import Moments
from .shapes import shape_columns

PIXELS = "px"
# The unit of a spacing that came without one.
UNNAMED = "unit"
HECTARE = 10_000


class Placement(NamedTuple):
    """`steps` has a column for one pixel's step along each axis, in `unit` or else in pixels."""

    steps: NDArray[np.float64]
    unit: str | None
    centres: dict[str, NDArray[np.float64]]


def geometry_columns(moments: Moments, raster: Raster) -> dict[str, NDArray[np.float64]]:
    """Centres in pixels, then size and centres in real units, the share, and the shape."""
    n_axes, ground = len(raster.shape), curved_ground(raster)
    letters = "uvwzyx"[-len(raster.given_shape) :]
    is_map = raster.calibration.transform is not None and n_axes == 2
    centres = np.delete(moments.centres, raster.dropped, axis=1)
    steps, unit, placed = (
        _on_map(centres, raster) if is_map else _on_grid(moments.centres, raster, letters)
    )
    if ground is None:
        metrics = (steps.T @ steps)[np.newaxis]
        extents = moments.sizes * _determinant(steps)
    else:
        metrics, extents, unit = ground.metrics(centres), moments.areas, "m"

    columns = {
        f"centre {letter}": at for letter, at in zip(letters, moments.centres.T, strict=True)
    }
    if unit and n_axes < 4:
        columns[f"area ({unit}²)" if n_axes == 2 else f"volume ({unit}³)"] = extents
        if is_map and unit == "m":
            columns["area (ha)"] = extents / HECTARE
    columns |= placed | {"share": extents / extents.sum()}
    return columns | (
        shape_columns(moments, metrics, extents, unit or PIXELS) if n_axes < 4 else {}
    )


def _determinant(steps: NDArray[np.float64]) -> float:
    """Without the rounding of `np.linalg.det`, which makes 30 × 30 less than 900."""
    if len(steps) == 2:
        return abs(steps[0, 0] * steps[1, 1] - steps[0, 1] * steps[1, 0])
    return float(np.prod(np.diag(steps)))


def _on_grid(centres: NDArray[np.float64], raster: Raster, letters: str) -> Placement:
    calibration, n_axes = raster.calibration, len(letters)
    spacing = np.array(calibration.spacing or (1.0,) * n_axes)
    origin = np.broadcast_to(0.0 if calibration.origin is None else calibration.origin, n_axes)
    units = _symbols(calibration.units if calibration.spacing else None, n_axes)
    kept = [axis for axis in range(n_axes) if axis not in raster.dropped]
    if not any(units) and np.all(spacing[kept] == 1) and not origin.any():
        return Placement(np.eye(len(kept)), None, {})
    placed = {
        f"centre {letter} ({unit or UNNAMED})": at
        for letter, unit, at in zip(letters, units, (centres * spacing + origin).T, strict=True)
    }
    unit = units[kept[-1]]
    if len({units[axis] is None for axis in kept}) > 1:
        # With no depth for a plane, a volume has no unit that would be true.
        return Placement(np.eye(len(kept)), None, placed)
    factors = [conversion(units[axis], unit) for axis in kept]
    return Placement(np.diag(spacing[kept] * factors), unit or UNNAMED, placed)


def _on_map(centres: NDArray[np.float64], raster: Raster) -> Placement:
    transform, crs = raster.calibration.transform, map_system(raster)
    x, y = on_map(transform, *centres.T)
    steps = np.array([[transform[1], transform[0]], [transform[4], transform[3]]])
    if crs is None:
        unit = _symbols(raster.calibration.units, len(raster.given_shape))[-1] or UNNAMED
        return Placement(steps, unit, {f"centre x ({unit})": x, f"centre y ({unit})": y})
    name, factor = crs.units_factor
    if crs.is_geographic:
        scale = np.degrees(factor)
        degrees = {"centre longitude (°)": x * scale, "centre latitude (°)": y * scale}
        return Placement(steps, "°", degrees)
    unit = symbol(name) or UNNAMED
    return Placement(steps * factor, "m", {f"centre x ({unit})": x, f"centre y ({unit})": y})


def _symbols(units: Any, n_axes: int) -> list[str | None]:
    each = (units,) * n_axes if units is None or isinstance(units, str) else tuple(units)
    if len(each) != n_axes:
        raise ValueError(f"units must be one unit, or one for each of {n_axes} axes; got {units!r}")
    # A coarse level of a pyramid may be measured in the pixels of the finest.
    return [PIXELS if unit == PIXELS else symbol(unit) for unit in each]
