"""Labels with all that a file should say about them, read a tile at a time."""

import itertools
import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.palette import Colour, label_colour
from ...runtime import checkpoint
from ..stored import Step

TILE = 512
# A plane with a longer side is stored in tiles, and with a pyramid down to this side.
_LONGEST_WHOLE_SIDE = 4096
# Beyond this the labels are objects, which have no colours worth keeping.
MOST_CLASSES = 255

Index = tuple[Any, ...]


@dataclass(frozen=True)
class LabelMap:
    """`data` is a NumPy or Zarr array along `axes`, which are some of TZYX in that order."""

    data: Any
    axes: str
    highest: int
    names: dict[int, str]
    given_colours: dict[int, Colour]
    steps: dict[str, Step]
    crs: Any
    transform: Any
    image_layout: tuple[str, int] | None

    @property
    def dtype(self) -> np.dtype:
        return np.min_scalar_type(max(self.highest, *self.names, 0))

    @property
    def colours(self) -> dict[int, Colour]:
        classes = range(1, self.highest + 1) if self.highest <= MOST_CLASSES else ()
        usual = {label: label_colour(label) for label in (*classes, *self.names)}
        given = self.given_colours.items()
        return usual | {
            label: rgb for label, rgb in given if label in usual or label <= self.highest
        }

    @property
    def strides(self) -> list[int]:
        """The step between the pixels that each level of the pyramid keeps."""
        n_halvings = math.ceil(math.log2(max(self.data.shape[-2:]) / _LONGEST_WHOLE_SIDE))
        return [2**level for level in range(max(n_halvings, 0) + 1)]

    def shape(self, stride: int = 1) -> tuple[int, ...]:
        *leading, rows, columns = self.data.shape
        return (*leading, math.ceil(rows / stride), math.ceil(columns / stride))

    def tiles(
        self, stride: int = 1, size: tuple[int, ...] = (TILE, TILE)
    ) -> Iterator[tuple[Index, NDArray[Any]]]:
        """Each tile of a level, with its index there: plane by plane, and row by row."""
        *leading, rows, columns = self.shape(stride)
        dtype = self.dtype
        sides = [
            [slice(at, min(at + step, length)) for at in range(0, length, step)]
            for length, step in zip((rows, columns), size, strict=True)
        ]
        for plane, *window in itertools.product(np.ndindex(*leading), *sides):
            checkpoint()
            full = [slice(part.start * stride, part.stop * stride, stride) for part in window]
            yield (*plane, *window), self.data[*plane, *full].astype(dtype)

    def record(self, **entries: Any) -> str:
        """The JSON that `with_record` reads. A writer passes what its format has no field for."""
        entries["image"] = self.image_layout
        return json.dumps({key: entry for key, entry in entries.items() if entry})

    def map_entries(self) -> dict[str, Any]:
        if self.transform is None:
            return {}
        return {"transform": self.transform[:6], "crs": self.crs and self.crs.to_wkt()}

    def band_entries(self) -> dict[str, Any]:
        """The record's entries for a format that has only bands, and no size but a map's."""
        stack = self.axes[:-2]
        if len(stack) > 1:
            raise ValueError(
                "GeoTIFF and ENVI hold planes or frames, but not both. Write .ome.tif or .ome.zarr."
            )
        kept = self.axes if self.transform is None else stack
        return {"bands": stack, "steps": {a: step for a, step in self.steps.items() if a in kept}}


def settled(labels: Any, scratch: Path) -> tuple[Any, int]:
    """The labels as an array that any part can be read from at once, and the highest of them.

    A lazy array is computed once, a few tiles at a time, into a compressed array in `scratch`.
    """
    if isinstance(labels, np.ndarray):
        return labels, _highest(labels)
    import dask
    import zarr
    from dask.array.core import slices_from_chunks

    chunks = (*[1] * (labels.ndim - 2), TILE, TILE)
    kept = zarr.create_array(scratch, shape=labels.shape, dtype=labels.dtype, chunks=chunks)
    windows, tasks = slices_from_chunks(labels.chunks), labels.to_delayed().ravel().tolist()
    at_once = max(os.cpu_count() or 1, 2**22 // math.prod(labels.chunksize))
    highest = 0
    for start in range(0, len(tasks), at_once):
        checkpoint(f"Labelling pixels (tile {start + 1} of {len(tasks)})", start / len(tasks))
        for index, tile in enumerate(dask.compute(*tasks[start : start + at_once]), start):
            kept[windows[index]] = tile = np.ma.filled(tile, 0)
            highest = max(highest, _highest(tile))
    return kept, highest


def _highest(labels: NDArray[Any]) -> int:
    lowest, highest = labels.min(initial=0), labels.max(initial=0)
    if lowest < 0:
        raise ValueError(f"labels must be 0 or more; got {lowest}")
    if labels.dtype.kind == "f" and not (np.isfinite(highest) and np.all(labels % 1 == 0)):
        raise ValueError("labels must be whole numbers; got fractions or NaN")
    return int(highest)
