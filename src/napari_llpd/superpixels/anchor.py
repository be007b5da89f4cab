"""A place in an image's content to which SLIC's grid is tied.

A grid that is tied to the frame meets the content anew after any crop, and every superpixel
changes.
"""

import numpy as np
from numpy.typing import NDArray

from ..images.raster import Raster, Window, cell_shape

# The anchor is sought among this many pixels, so that it costs little in an image of any size.
SEARCHED_PIXELS = 2**18


def searched_window(raster: Raster) -> Window:
    """The middle of the image."""
    side = round(SEARCHED_PIXELS ** (1 / len(raster.shape)))
    sides = zip(raster.shape, cell_shape(raster.shape, raster.aspect, side), strict=True)
    return tuple(slice((length - kept) // 2, (length + kept) // 2) for length, kept in sides)


def find_anchor(values: NDArray[np.float32], window: Window) -> tuple[int, ...]:
    """On each axis, the pixel after the strongest straight edge in a window's `values`."""
    anchor = []
    for axis, part in enumerate(window):
        lines = np.moveaxis(values[0], axis, 0)
        energies = np.square(lines[1:] - lines[:-1]).sum(axis=tuple(range(1, lines.ndim)))
        # The taper keeps the choice away from the ends, which a crop would remove.
        tapered = np.r_[0, energies] * np.hanning(len(lines))
        anchor.append(part.start + int(tapered.argmax()))
    return tuple(anchor)
