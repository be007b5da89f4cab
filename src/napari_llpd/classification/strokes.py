"""What was painted on an image, kept as runs, and which of its pixels teach."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.raster import Raster
from ..superpixels.graph import components
from ..superpixels.oversegmentation import checked_labels
from ..tiling.scheduling import compute_tiles

LARGEST_LABEL = 2**31 - 1
# Lazy labels with more runs than this, as of a whole slide, are thinned.
MOST_RUNS = 2**21
MOST_MARKS = 2**15
# Marks of a class in touching squares of this side belong to one stroke.
STROKE_CELL = 8
# A stroke teaches with one pixel in so many, but at most so many times the root of their number,
# so that a small correction still counts beside a filled area.
PIXELS_PER_ROW, ROWS_PER_ROOT, MOST_ROWS = 3, 4, 512
# Labels that fill an image teach with so many pixels, and each class with at least so many.
DENSE_ROWS, FEWEST_DENSE_ROWS = 4096, 64
# They are held out in squares of this side.
DENSE_CELL = 64


class Marks(NamedTuple):
    """Rows of pixel coordinates, and their labels."""

    pixels: NDArray[np.intp]
    labels: NDArray[np.int32]

    def where(self, kept: Any) -> "Marks":
        return Marks(self.pixels[kept], self.labels[kept])


class Strokes(NamedTuple):
    """Run i has `labels[i]` on `lengths[i]` pixels of one row, from flat position `starts[i]`."""

    shape: tuple[int, ...]
    starts: NDArray[np.int64]
    lengths: NDArray[np.int32]
    labels: NDArray[np.int32]

    def marks(self) -> Marks:
        """The painted pixels, class by class. Those of a large class are thinned evenly."""
        flat, labels = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
        for label in np.unique(self.labels):
            runs = np.flatnonzero(self.labels == label)
            ends = self.lengths[runs].cumsum(dtype=np.int64)
            ranks = evenly(int(ends[-1]), MOST_MARKS)
            run = np.searchsorted(ends, ranks, side="right")
            flat.append((self.starts[runs] + self.lengths[runs] - ends)[run] + ranks)
            labels.append(np.full(len(ranks), label))
        pixels = np.transpose(np.unravel_index(np.concatenate(flat), self.shape))
        return Marks(pixels, np.concatenate(labels))

    def within(self, origin: tuple[int, ...], shape: tuple[int, ...]) -> tuple[Any, Any]:
        """The flat positions in a window of the pixels that are painted there, and their labels."""
        *leading, first = map(np.subtract, np.unravel_index(self.starts, self.shape), origin)
        start, stop = np.maximum(first, 0), np.minimum(first + self.lengths, shape[-1])
        inside = stop > start
        for places, length in zip(leading, shape, strict=False):
            inside &= (places >= 0) & (places < length)
        begins = np.ravel_multi_index([at[inside] for at in (*leading, start)], shape)
        lengths = (stop - start)[inside]
        flat = np.repeat(begins + lengths - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        return flat, np.repeat(self.labels[inside], lengths)

    def covers(self, pixels: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each row of coordinates is painted."""
        flat = np.ravel_multi_index(tuple(pixels.T), self.shape)
        run = np.searchsorted(self.starts, flat, side="right") - 1
        return (run >= 0) & (flat < self.starts[run] + self.lengths[run])

    def only(self, labels: NDArray[Any]) -> "Strokes":
        kept = np.isin(self.labels, labels)
        return Strokes(self.shape, self.starts[kept], self.lengths[kept], self.labels[kept])


def evenly(count: int, most: int) -> NDArray[np.intp]:
    """Up to `most` ascending indices below `count`, one from each of equal stretches."""
    if count <= most:
        return np.arange(count)
    bounds = np.arange(most + 1) * count // most
    # Multiples of an irrational number fall in step with no pattern, such as a brush's width.
    shares = np.arange(1, most + 1) * (5**0.5 - 1) / 2
    shares -= np.floor(shares)
    return bounds[:-1] + (shares * (bounds[1:] - bounds[:-1])).astype(np.intp)


def read_strokes(strokes: Any, raster: Raster) -> Strokes:
    """Check a label image, or a mapping from each label to the coordinates of its points."""
    if isinstance(strokes, Mapping):
        return _from_points(strokes, raster)
    image = checked_labels(strokes, raster, "strokes")
    if isinstance(image, np.ndarray):
        return _runs(image, (0,) * image.ndim, image.shape, image.size)
    from dask import delayed

    origins = itertools.product(*(np.cumsum((0, *lengths[:-1])) for lengths in image.chunks))
    most = math.ceil(MOST_RUNS / image.npartitions)
    tasks = [
        delayed(_runs)(chunk, origin, image.shape, most)
        for chunk, origin in zip(image.to_delayed().ravel(), origins, strict=True)
    ]
    return joined(compute_tiles(tasks, "Reading the strokes"))


def joined(parts: Iterable[Any]) -> Strokes:
    """All of several strokes on one image."""
    shapes, *columns = zip(*parts, strict=True)
    starts, lengths, labels = map(np.concatenate, columns)
    order = np.argsort(starts, kind="stable")
    return Strokes(shapes[0], starts[order], lengths[order], labels[order])


def _runs(
    part: NDArray[Any], origin: tuple[int, ...], shape: tuple[int, ...], most: int
) -> Strokes:
    rows = part.reshape(-1, part.shape[-1])
    used = np.flatnonzero(rows.any(axis=1))
    rows, width = rows[used], rows.shape[1]
    begins = np.ones(rows.shape, bool)
    np.not_equal(rows[:, 1:], rows[:, :-1], out=begins[:, 1:])
    bounds = np.flatnonzero(begins)
    labels, lengths = rows.ravel()[bounds], np.diff(bounds, append=rows.size)
    kept = np.flatnonzero(labels)
    _check_range(labels[kept])
    kept = kept[evenly(len(kept), most)]
    index = np.unravel_index(used[bounds[kept] // width] * width + bounds[kept] % width, part.shape)
    starts = np.ravel_multi_index(tuple(map(np.add, index, origin)), shape).astype(np.int64)
    return Strokes(shape, starts, lengths[kept].astype(np.int32), labels[kept].astype(np.int32))


def _from_points(points: Mapping[Any, Any], raster: Raster) -> Strokes:
    if not all(isinstance(label, int | np.integer) for label in points):
        raise TypeError(f"strokes must map whole numbers to points; got the keys {list(points)}")
    _check_range(np.array(list(points)))
    marked = [(label, pixel) for label, pixels in points.items() for pixel in _rows_of(pixels)]
    flat = [np.ravel_multi_index(raster.pixel(pixel), raster.shape) for _, pixel in marked]
    labels = np.array([label for label, _ in marked], np.int32)
    return joined([(raster.shape, np.array(flat, np.int64), np.ones_like(labels), labels)])


def _rows_of(points: Any) -> NDArray[Any]:
    """One point, several or none, as rows of coordinates."""
    return np.atleast_2d(points) if np.size(points) else np.empty((0, 0))


def _check_range(labels: NDArray[Any]) -> None:
    if labels.size and not 0 < labels.min() <= labels.max() <= LARGEST_LABEL:
        raise ValueError(
            f"strokes must hold labels from 1 to {LARGEST_LABEL}; "
            f"got {labels.min()} to {labels.max()}"
        )


def teaching_marks(marks: Marks) -> tuple[Marks, NDArray[np.int32]]:
    """Some marks of each stroke, and the number of the stroke that each belongs to."""
    numbers = _stroke_numbers(marks)
    order, sizes = np.argsort(numbers, kind="stable"), np.bincount(numbers)
    firsts = sizes.cumsum() - sizes
    classes = np.unique(marks.labels[order[firsts]], return_inverse=True)[1]
    wanted = np.minimum(ROWS_PER_ROOT * np.sqrt(sizes), np.ceil(sizes / PIXELS_PER_ROW))
    wanted *= np.minimum(MOST_ROWS / np.bincount(classes, wanted), 1)[classes]
    kept = order[_from_each(sizes, np.diff(np.ceil(wanted.cumsum()), prepend=0))]
    return marks.where(kept), numbers[kept]


def dense_marks(marks: Marks, strokes: Strokes) -> tuple[Marks, NDArray[np.int32]]:
    """The same for labels that fill the image. Each class keeps its share of it."""
    sizes = np.unique(marks.labels, return_counts=True)[1]
    areas = np.bincount(np.unique(strokes.labels, return_inverse=True)[1], strokes.lengths)
    marks = marks.where(_from_each(sizes, DENSE_ROWS * areas / areas.sum() + FEWEST_DENSE_ROWS))
    return marks, _distinct_rows(marks.pixels // DENSE_CELL)[1].astype(np.int32)


def _from_each(sizes: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.intp]:
    """Up to `counts` indices from each of successive stretches of these `sizes`."""
    parts = zip(sizes.cumsum() - sizes, sizes, counts.astype(int), strict=True)
    return np.concatenate([first + evenly(size, count) for first, size, count in parts if count])


def _stroke_numbers(marks: Marks) -> NDArray[np.int32]:
    from scipy.spatial import KDTree

    ranks = np.unique(marks.labels, return_inverse=True)[1]
    cells, cell_of_mark = _distinct_rows(np.column_stack([2 * ranks, marks.pixels // STROKE_CELL]))
    touching = KDTree(cells).query_pairs(1, p=np.inf, output_type="ndarray")
    return components(touching, len(cells))[cell_of_mark]


def _distinct_rows(rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """As `np.unique` along axis 0 with its inverse, which is ten times as slow."""
    keys = np.ravel_multi_index(tuple(rows.T), rows.max(axis=0) + 1)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], inverse
