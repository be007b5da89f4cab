"""The steps from a checked image to its labels, and their limits."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..embedding.affinity import check_dense
from ..features.smoothing import smooth
from ..features.values import Features
from ..images.probes import fingerprint
from ..images.raster import MAX_LOADED_BYTES, Raster
from ..superpixels.sizing import count_cells
from ..tiling.division import Analysis
from ..tiling.whole import divide_image
from .presets import METHODS
from .result import Run, Segmentation, cut
from .settings import SegmentSettings
from .to_pixels import TO_PIXELS

MAX_SUPERPIXELS = 2_000_000
# The exact extension weighs a share of all superpixels for every pixel.
MAX_EXTENSION_PAIRS = 10**11


def segment_raster(
    raster: Raster, settings: SegmentSettings, superpixels: Any = None
) -> Segmentation:
    """Segment one image with resolved settings."""
    if superpixels is None:
        _check_limits(raster, settings)
    if (tile_size := _tile_size(raster, settings, superpixels)) != settings.tile_size:
        settings = replace(settings, tile_size=tile_size)
    divided = divide_image(
        raster, settings, partial(_analysis, settings, raster.shape), superpixels
    )
    pixels = TO_PIXELS[settings.to_pixels](
        divided, METHODS[settings.legs](divided.summary, settings)
    )
    arrays = {"mask": raster.mask, "superpixels": superpixels}
    given = tuple(name for name, array in arrays.items() if array is not None)
    return cut(
        Run(replace(raster, mask=divided.raster.mask), pixels, given, fingerprint(raster)),
        settings,
        None,
    )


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
