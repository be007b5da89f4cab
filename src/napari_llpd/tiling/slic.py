"""Superpixels as a job of their own."""

from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from ..images.cube import Cube
from ..images.raster import ChannelAxis
from ..runtime import single_threaded_blas
from ..superpixels.oversegmentation import oversegment
from .settings import TiledSettings

REGION_SIZE = 10


@single_threaded_blas
def slic(
    image: ArrayLike | Cube,
    region_size: int | None = REGION_SIZE,
    *,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    seed: int = 0,
    **settings: Any,
) -> Any:
    """Divide an image into connected superpixels that follow its edges (Achanta et al. 2012).

    Parameters
    ----------
    image, channel_axis, rgb, mask, spacing, seed
        As in `segment`.
    region_size : int
        The side of a superpixel, in pixels along the finest axis.
    **settings
        `compactness`, `tile_size`, and the settings for features, such as `colour_space`.

    Returns
    -------
    int32 array
        Of the image's spatial shape. Labels count from 1; pixels that are left out get 0.
        It is a Dask array if the image was taken in tiles.

    Examples
    --------
    >>> from skimage import data
    >>> slic(data.astronaut(), region_size=16).shape
    (512, 512)
    """
    if "n_segments" in settings:
        raise TypeError(
            f"n_segments={settings['n_segments']!r} is scikit-image's setting. Pass region_size, "
            "a superpixel's side: in 2-D, the square root of pixels / n_segments"
        )
    named = {"region_size": REGION_SIZE if region_size is None else region_size, "seed": seed}
    reading = {"channel_axis": channel_axis, "rgb": rgb, "spacing": spacing}
    resolved = TiledSettings.from_keywords({**named, **reading, **settings})
    raster = resolved.read(image, mask)
    tile_size = resolved.tile_size_for(raster)
    if tile_size is None:
        return raster.unsqueezed(oversegment(raster, resolved).labels)
    from .tiles import TiledImage

    return raster.unsqueezed(TiledImage(raster, replace(resolved, tile_size=tile_size)).superpixels)
