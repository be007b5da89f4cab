"""Recognising an image by all of its values. Saved classifiers hold these digests."""

import hashlib
from itertools import product

import numpy as np

from ..images.raster import Raster
from ..runtime import spread
from .scheduling import compute_tiles
from .windows import delayed_window

# A larger image is hashed in bricks of about this size. Changing it changes every such digest.
BRICK_VALUES = 2**22


def image_digest(raster: Raster) -> str:
    """The same for the same values, in a file or in memory."""
    if raster.data.size <= BRICK_VALUES:
        return _digest(raster)
    per_channel = max(BRICK_VALUES // raster.n_channels, 1)
    side = 1 << (per_channel.bit_length() - 1) // len(raster.shape)
    bricks = list(
        product(*([slice(at, at + side) for at in range(0, n, side)] for n in raster.shape))
    )
    if raster.is_lazy:
        from dask import delayed

        tasks = [delayed(_digest)(delayed_window(raster, brick)) for brick in bricks]
        parts = compute_tiles(tasks, "Recognising the image")
    else:
        parts = spread(lambda at, _: _digest(raster.crop(bricks[at])), len(bricks), 1)
    return hashlib.sha256(" ".join([str([*map(int, raster.shape)]), *parts]).encode()).hexdigest()


def _digest(raster: Raster) -> str:
    data, dtype = raster.data, raster.data.dtype.newbyteorder("<")
    digest = hashlib.sha256(f"{dtype.str} {[*map(int, data.shape)]}".encode())
    digest.update(np.ascontiguousarray(np.asarray(data), dtype).data)
    return digest.hexdigest()
