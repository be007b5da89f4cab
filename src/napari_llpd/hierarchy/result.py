"""What `segment_hierarchy` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ..images.raster import Raster
from .heat_kernel import walk
from .lattice import Lattice
from .settings import HierarchySettings

Labels = NDArray[np.int32]


class EntropyCurve(NamedTuple):
    """The course of one segment's first dominant set, up to the plateau at which it split.

    `times` fall, and the last may be 0. `entropies` are in nats, 0 for the whole segment.
    `chosen_time` is the plateau's. The split first shows in `level`; what it divides is `share` of
    the image, and lies in the segment `label` of the level before.
    """

    times: NDArray[np.float64]
    entropies: NDArray[np.float64]
    chosen_time: float
    level: int
    label: int
    share: float


class Levels(Sequence[Labels]):
    """Label images, each painted when it is asked for, so that many levels take no memory."""

    def __init__(self, superpixels: Labels, labels_of_superpixels: Labels) -> None:
        self._superpixels = superpixels
        self._tables = np.pad(labels_of_superpixels, ((0, 0), (1, 0)))

    def __len__(self) -> int:
        return len(self._tables)

    @overload
    def __getitem__(self, index: int) -> Labels: ...
    @overload
    def __getitem__(self, index: slice) -> list[Labels]: ...
    def __getitem__(self, index: int | slice) -> Labels | list[Labels]:
        if isinstance(index, slice):
            return [self[level] for level in range(len(self))[index]]
        # Indexing, unlike take, makes no 64-bit copy of the superpixels.
        return self._tables[range(len(self))[index]][self._superpixels]

    def __repr__(self) -> str:
        return f"<{len(self)} levels of shape {self._superpixels.shape}>"


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested segmentations of an image, from coarse to fine.

    Attributes
    ----------
    levels : sequence of int32 arrays
        Labels from 1 without gaps; 0 where a pixel is left out. Level 0 is the whole image, or
        each island of its mask. The largest child of a segment keeps that segment's label.
    parents : list of dict
        For each level, the label in the level before of each segment; 0 for those of level 0.
    times : float array
        For each level, the diffusion time for which its boundaries hold a walker, in pixels
        squared. They never rise, and the last may be 0.
    suggested_level : int
        The level whose boundaries best follow the image's edges.
    entropy_curves : tuple of EntropyCurve
        One for each split, by level and then largest first.
    settings : HierarchySettings
        Every value used, automatic ones filled in.
    image : Raster
    notes : tuple of str
        What the caller should know, such as bands that were left out.
    """

    levels: Levels
    parents: list[dict[int, int]]
    times: NDArray[np.float64]
    suggested_level: int
    entropy_curves: tuple[EntropyCurve, ...]
    settings: HierarchySettings
    image: Raster
    notes: tuple[str, ...]
    _superpixels: Labels
    _lattice: Lattice

    @cached_property
    def superpixels(self) -> Labels:
        """int32 labels from 1, of the image's spatial shape."""
        return self.image.unsqueezed(self._superpixels.copy())

    @property
    def labels(self) -> Labels:
        """The suggested level."""
        return self.levels[self.suggested_level]

    @property
    def n_segments(self) -> list[int]:
        """The number of segments in each level."""
        return [len(parents) for parents in self.parents]

    def walker(self, pixel: Sequence[int], time: float) -> NDArray[np.float32]:
        """The probability at each pixel of a walker that left `pixel` a `time` ago.

        It sums to 1, and is even within each superpixel.
        """
        if not (isinstance(time, Real) and time >= 0):
            raise ValueError(f"time must be a number of at least 0; got {time!r}")
        start = self._superpixels[self.image.pixel(pixel)]
        if not start:
            raise ValueError(f"pixel {pixel!r} was left out; choose one whose label is not 0")
        density = walk(self._lattice, start - 1, time) / self._lattice.masses
        return np.pad(density.astype(np.float32), (1, 0))[self.image.unsqueezed(self._superpixels)]

    def __repr__(self) -> str:
        counts = self.n_segments
        return (
            f"Hierarchy(shape={self.image.given_shape}, {len(counts)} levels of {counts[0]} to "
            f"{counts[-1]} segments, suggested_level={self.suggested_level})"
        )
