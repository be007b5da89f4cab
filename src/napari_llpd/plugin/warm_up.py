"""Compiling kernels while a widget stands idle, by dry runs on small made-up images."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..images.axes import axis_letters
from ..images.cube import Cube
from ..images.raster import Raster, as_raster
from ..measurement.tables import measure
from ..segmentation.series.key_frames import MOST_KEYS

_N_PIXELS = 2**15
_MOST_CHANNELS = 24

#: The kinds of image to be ready for before any is open.
USUAL_IMAGES = (as_raster(np.zeros((4, 4), np.uint16)), as_raster(np.zeros((4, 4, 3), np.uint8)))


def dry_run(
    function: Callable[..., Any], like: Raster, is_series: bool = False, **settings: Any
) -> None:
    """Call a function on an image with the type, axes and channels of another.

    Any labels that it gives are measured too, as those of a result layer are.
    """
    rng, n_axes = np.random.default_rng(0), len(like.shape)
    side, n_channels = round(_N_PIXELS ** (1 / n_axes) / 4), min(like.n_channels, _MOST_CHANNELS)
    areas = np.kron(rng.random((n_channels, *[4] * n_axes)), np.ones([side] * n_axes))
    data = (100 * areas + 9 * rng.random(areas.shape)).astype(like.data.dtype)
    image = Cube(np.moveaxis(data, 0, -1).copy(), -1, rgb=True) if like.rgb else Cube(data, 0)
    if is_series:
        # With more frames than the classes are found on, they are also carried to the others.
        axes = "T" + axis_letters(n_axes + 1, n_axes * like.rgb, None)
        frames = np.broadcast_to(image.data, (MOST_KEYS + 1, *image.data.shape))
        image = Cube(frames, axes.index("C"), axes=axes, rgb=like.rgb)
    if (result := function(image, **settings)) is not None:
        measure(getattr(result, "labels", result).astype(np.uint8), image)
