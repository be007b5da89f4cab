"""The main job: an image becomes labels."""

from typing import Any

from numpy.typing import ArrayLike

from ..images.cube import Cube
from ..images.raster import ChannelAxis
from ..runtime import single_threaded_blas, warn
from .pipeline import segment_raster
from .presets import resolve
from .settings import SegmentSettings


@single_threaded_blas
def segment(
    image: ArrayLike | Cube,
    n_segments: int | None = None,
    *,
    preset: str | None = None,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    superpixels: ArrayLike | None = None,
    seed: int = 0,
    **settings: Any,
) -> Any:
    """Segment a picture, volume or cube by longest-leg path distance between its superpixels.

    Parameters
    ----------
    image : array or Cube
        Of any real dtype and range. It is never changed. Pixels that are NaN, infinite, masked,
        transparent or at `no_data` get label 0. Dask and Zarr arrays and large memory-mapped
        files are taken in tiles on the active Dask scheduler, and give lazy results.
    n_segments : int, optional
        By default it is chosen for the image.
    preset : str, optional
        A named set of settings: "regions" (the default for colour), "materials" (the default for
        all else) or one of the thesis's methods, such as "LLPDI".
    channel_axis : int, None or "auto"
        "auto" takes a 2-D array as grey and a 3-D array that ends in 3 or 4 as colour, and
        refuses anything else. None means no channels.
    rgb : bool, optional
        Whether the channels are colour. By default they are if they are 3 or 4 on the last axis.
    mask : array, optional
        Of the spatial shape. Pixels where it is zero are left out.
    spacing : sequence of float, optional
        The pixel size along each spatial axis. Labels follow only the ratio; tables use the size.
    superpixels : int array, optional
        Your own superpixels, in place of SLIC's. 0 is left out.
    seed : int
        The same seed gives the same result, on any number of threads.
    **settings
        Any field of `SegmentSettings`. These override the preset.

    Returns
    -------
    Segmentation
        Or a `SegmentedSeries`, for a `Cube` with several frames along a time axis.

    Examples
    --------
    >>> from skimage import data
    >>> result = segment(data.astronaut(), n_segments=8)
    >>> result.labels.shape, result.n_segments
    ((512, 512), 8)
    """
    named: dict[str, Any] = {"n_segments": n_segments, "preset": preset, "seed": seed}
    reading = {"channel_axis": channel_axis, "rgb": rgb, "spacing": spacing}
    keywords = named | reading | settings
    if isinstance(image, Cube) and image.n_frames > 1:
        from .series import segment_series

        return segment_series(image, mask, superpixels, keywords)
    raster = SegmentSettings.from_keywords(keywords).read(image, mask)
    result = segment_raster(raster, resolve(raster, keywords), superpixels)
    if n_segments is not None and result.n_segments < n_segments:
        warn(result.notes[-1])
    return result
