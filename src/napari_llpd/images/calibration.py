"""Where and when an image's pixels lie."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .cube import Cube


class Calibration(NamedTuple):
    """The fields of a `Cube` of the same names, checked, for all of its spatial axes."""

    spacing: tuple[float, ...] | None = None
    origin: tuple[float, ...] | None = None
    units: tuple[str, ...] | None = None
    crs: Any = None
    transform: Any = None
    frame_interval: float | None = None
    time_units: str | None = None
    frame_index: int | None = None
    file_name: str | None = None

    def aspect(self, axes: list[int]) -> tuple[float, ...]:
        """The size of a pixel along some axes, over the smallest of those."""
        if self.spacing is None:
            return (1.0,) * len(axes)
        steps = np.take(self.spacing, axes)
        # Rounded, so that a change of unit cannot change a result through its last bit.
        return tuple(float(f"{step / steps.min():.6g}") for step in steps)


def calibration_of(cube: Cube, spacing: ArrayLike | None, n_axes: int) -> Calibration:
    """A cube's calibration. A `spacing` that is given replaces the cube's, in the cube's units."""
    found = Calibration._make(getattr(cube, name) for name in Calibration._fields)
    spacing = found.spacing if spacing is None else spacing
    if spacing is None:
        return found
    steps = np.asarray(spacing)
    if (
        steps.dtype.kind not in "iuf"
        or steps.shape not in ((), (n_axes,))
        or not np.all(np.isfinite(steps) & (steps > 0))
    ):
        raise ValueError(
            f"spacing must be {n_axes} positive numbers, one for each spatial axis; got {spacing!r}"
        )
    units = (found.units,) * n_axes if isinstance(found.units, str) else found.units
    return found._replace(spacing=tuple(map(float, np.broadcast_to(steps, n_axes))), units=units)
