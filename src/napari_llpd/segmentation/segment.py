"""The main job: an image becomes labels."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from ..embedding.affinity import check_dense
from ..features.smoothing import smooth
from ..features.values import Features
from ..images.cube import Cube
from ..images.probes import fingerprint
from ..images.raster import MAX_LOADED_BYTES, ChannelAxis, Raster
from ..runtime import single_threaded_blas
from ..superpixels.sizing import count_cells
from ..tiling.division import Analysis
from ..tiling.whole import divide_image
from .presets import METHODS, resolve, unused_notes
from .result import Run, Segmentation, cut
from .settings import SegmentSettings
from .to_pixels import TO_PIXELS

MAX_SUPERPIXELS = 2_000_000
# The exact extension weighs a share of all superpixels for every pixel.
MAX_EXTENSION_PAIRS = 10**11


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
) -> Segmentation:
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

    Examples
    --------
    >>> from skimage import data
    >>> result = segment(data.astronaut(), n_segments=8)
    >>> result.labels.shape, result.n_segments
    ((512, 512), 8)
    """
    named = {"n_segments": n_segments, "preset": preset, "seed": seed}
    reading = {"channel_axis": channel_axis, "rgb": rgb, "spacing": spacing}
    raster, resolved = resolve(image, mask, {**named, **reading, **settings})
    if superpixels is None:
        _check_limits(raster, resolved)
    resolved = replace(resolved, tile_size=_tile_size(raster, resolved, superpixels))
    divided = divide_image(
        raster, resolved, partial(_analysis, resolved, raster.shape), superpixels
    )
    pixels = TO_PIXELS[resolved.to_pixels](
        divided, METHODS[resolved.legs](divided.summary, resolved)
    )
    arrays = {"mask": mask, "superpixels": superpixels}
    given = tuple(name for name, array in arrays.items() if array is not None)
    result = cut(Run(pixels, given, fingerprint(divided.raster)), resolved, None)
    if resolved.n_segments is not None and result.n_segments < resolved.n_segments:
        warnings.warn(result.notes[-1], stacklevel=3)  # past the decorator
    return replace(result, notes=unused_notes(resolved, raster) + result.notes)


def _analysis(settings: SegmentSettings, shape: tuple[int, ...], sample: Features) -> Analysis:
    """The method's analysis. A smoothed image is whole, so it is its own sample."""
    if settings.smoothing != "before":
        return METHODS[settings.legs].analysis(sample, settings, shape)
    smoothed = replace(
        sample, values=smooth(sample.values, sample.valid, *settings.smoother(sample))
    )
    analysis = METHODS[settings.legs].analysis(smoothed, settings, shape)
    return analysis._replace(prefilter=lambda _: analysis.prefilter(smoothed))


def _tile_size(raster: Raster, settings: SegmentSettings, superpixels: Any) -> int | None:
    tile_size = settings.tile_size_for(raster)
    if tile_size is None or (settings.smoothing == "none" and superpixels is None):
        return tile_size
    if settings.tile_size is not None or 4 * raster.data.size > MAX_LOADED_BYTES:
        cause = "superpixels" if superpixels is not None else f"smoothing={settings.smoothing!r}"
        raise ValueError(
            f"{cause} needs the whole image in memory, but this one "
            f"({4 * raster.data.size / 2**30:.1f} GiB as float32) is taken in tiles. Leave that "
            f"out, or use an image under {MAX_LOADED_BYTES // 2**30} GiB and no tile_size"
        )
    return None


def _check_limits(raster: Raster, settings: SegmentSettings) -> None:
    assert settings.region_size is not None
    n_superpixels = int(count_cells(raster, settings.region_size))
    if n_superpixels > MAX_SUPERPIXELS:
        raise ValueError(
            f"region_size={settings.region_size} would give about {n_superpixels} superpixels, "
            f"and the limit is {MAX_SUPERPIXELS}. Raise region_size"
        )
    is_euclidean = settings.distance == "euclidean"
    if is_euclidean and settings.labelling == "kmeans":
        check_dense(n_superpixels)
    is_exact = settings.to_pixels == "extension" and (is_euclidean or settings.legs == "euclidean")
    if is_exact and n_superpixels * raster.n_pixels > MAX_EXTENSION_PAIRS:
        raise ValueError(
            f"to_pixels='extension' takes at most {MAX_EXTENSION_PAIRS:.0e} pixels times "
            f"superpixels; this is {raster.n_pixels} times about {n_superpixels}. "
            "Raise region_size, or use to_pixels='interpolation'"
        )
