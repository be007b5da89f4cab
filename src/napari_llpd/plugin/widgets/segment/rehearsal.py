"""A small run on a made-up image, which compiles the kernels that a real one will need."""

from typing import Any

import numpy as np

from ....images.raster import Raster
from ....measurement.tables import measure
from ....segmentation.segment import segment

_N_PIXELS = 2**15
_MOST_CHANNELS = 24


def rehearse(like: Raster, **settings: Any) -> None:
    """Segment, re-cut and measure an image with the type, axes and channels of another."""
    rng, n_axes = np.random.default_rng(0), len(like.shape)
    side, n_channels = round(_N_PIXELS ** (1 / n_axes) / 4), min(like.n_channels, _MOST_CHANNELS)
    areas = np.kron(rng.random((n_channels, *[4] * n_axes)), np.ones([side] * n_axes))
    image = (100 * areas + 9 * rng.random(areas.shape)).astype(like.data.dtype)
    image = np.moveaxis(image, 0, -1).copy() if like.rgb else image
    axes: dict[str, Any] = {"channel_axis": -1 if like.rgb else 0, "rgb": like.rgb}
    result = segment(image, **axes, **settings)
    measure(result.labels.astype(np.uint8), image, **axes)
    result.recut(result.n_segments + 1)
