"""An image together with what its file says about the bands."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    """An image with a description of its bands, accepted wherever an image is.

    Attributes
    ----------
    data : ndarray
        The values, possibly a read-only view of a file.
    channel_axis : int or None
        The axis of `data` that runs over bands, or None for a single band.
    wavelengths : ndarray, optional
        The centre of each band.
    wavelength_units : str, optional
        The units of `wavelengths`, spelled as in the file.
    band_names : tuple of str, optional
        One name for each band.
    bad_bands : tuple of int
        Indices, from 0, of the bands to leave out.
    no_data : float, optional
        The value that marks a missing measurement.
    name : str
        A name to show, such as the file's.
    """

    data: np.ndarray
    channel_axis: int | None
    wavelengths: np.ndarray | None = None
    wavelength_units: str | None = None
    band_names: tuple[str, ...] | None = None
    bad_bands: tuple[int, ...] = ()
    no_data: float | None = None
    name: str = ""

    def __repr__(self) -> str:
        return (
            f"Cube(name={self.name!r}, shape={self.data.shape}, dtype={self.data.dtype}, "
            f"channel_axis={self.channel_axis})"
        )
