"""Cubes and segments as the spectral functions take them: a checked image for each frame."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.cube import Cube
from ...images.raster import Raster, as_raster
from ..frames import paired_frames


def as_result(segments: Any) -> Any:
    """A result of `segment` that has one image, or None for anything else."""
    if not hasattr(segments, "label_values"):
        return None
    # A time series has found its classes on a few frames, side by side.
    if (result := getattr(segments, "key", segments)) is None:
        raise ValueError(
            "these frames were segmented each on its own, so a label is no one material. "
            "Pass result.frame(0), or segment with preset='materials'"
        )
    return result


def labelled_frames(segments: Any, image: Any, **keywords: Any) -> list[tuple[Any, Raster]]:
    """Each frame's labels and image, from a result or from labels with their image."""
    if (result := as_result(segments)) is not None:
        segments, image = (
            (result.labels, result.image) if image is None else (segments.labels, image)
        )
    if isinstance(image, Raster):
        return [(image.per_pixel(segments, "labels"), image)]
    if image is None:
        raise TypeError("labels need their image: pass it as image=, or give a result of segment")
    return paired_frames(segments, image, "labels", **keywords)[0]


def frames_of(image: Any, **keywords: Any) -> list[Raster]:
    """`as_raster` of each frame."""
    if not isinstance(image, Cube):
        return [as_raster(image, **keywords)]
    return [as_raster(image.frame(index), **keywords) for index in range(image.n_frames)]


def has_time(image: Any) -> bool:
    return isinstance(image, Cube) and image.time_axis is not None


def map_chunks(work: Callable[[Raster], NDArray[np.float32]], raster: Raster, count: int) -> Any:
    """`count` planes from work that treats each pixel alone. They are lazy if the image is."""
    if not raster.is_lazy:
        return work(raster.loaded())
    import dask.array as da

    data = raster.data
    if data.numblocks[0] > 1:
        data = data.rechunk((-1, *["auto"] * len(raster.shape)))
    masks = [] if raster.mask is None else [da.asarray(raster.mask).rechunk(data.chunks[1:])]
    return da.map_blocks(
        partial(_on_chunk, work, replace(raster, data=None, mask=None)),
        data,
        *masks,
        chunks=((count,), *data.chunks[1:]),
        meta=np.empty((0,) * data.ndim, np.float32),
    )


def _on_chunk(work: Callable[[Raster], Any], raster: Raster, data: Any, mask: Any = None) -> Any:
    return work(replace(raster, data=data, mask=mask))
