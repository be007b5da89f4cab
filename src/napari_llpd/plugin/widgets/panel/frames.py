"""Running one of the core's functions on the frames that were chosen."""

from collections.abc import Callable
from typing import Any, TypeVar

from napari.layers import Labels

from ....images.raster import EmptyImageError
from ....runtime import map_with_progress
from ...layers.source import Frame, Source

T = TypeVar("T")


def call(
    function: Callable[..., T], source: Source, given: dict[str, Labels], keywords: dict[str, Any]
) -> list[T]:
    """Call one of the core's functions on every frame.

    Of several frames, those without a valid pixel move to the source's `empty_frames`.
    """

    def work(frame: Frame) -> T | None:
        arrays = {name: source.labels(layer, frame).value for name, layer in given.items()}
        try:
            return function(source.image(frame).value, **arrays, **keywords)
        except ValueError as error:
            if len(source.frames) == 1:
                raise
            if isinstance(error, EmptyImageError):
                return None
            raise ValueError(f"Frame {frame}: {error}") from error

    found = dict(zip(source.frames, map_with_progress(work, source.frames, "Frame"), strict=True))
    results = {frame: result for frame, result in found.items() if result is not None}
    if not results:
        raise ValueError("No frame has a valid pixel.")
    source.frames, source.empty_frames = tuple(results), tuple(f for f in found if f not in results)
    return list(results.values())
