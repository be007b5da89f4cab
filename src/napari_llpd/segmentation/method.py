"""What a kind of legs brings to the one pipeline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..embedding.pixels import Block
from ..features.values import Features
from ..images.raster import Raster
from ..llpd.spanning_tree import Legs
from ..superpixels.division import Prepared
from ..superpixels.graph import Measurements
from .settings import SegmentSettings

if TYPE_CHECKING:
    from .model import Model

# Gives a block's pixels their labels. It is sent to other processes, so it must pickle, and hold
# only arrays the size of the superpixel graph.
Painter = Callable[[Block], NDArray[np.int32]]
# Filters features before SLIC. It too must pickle.
Cleaner = Callable[[Features], Features]


def _no_measurements(prepared: Prepared, settings: SegmentSettings) -> Measurements:
    graph = prepared.graph
    return Measurements(np.empty((len(graph.sizes), 0)), np.empty((len(graph.pairs), 0)))


def _no_cleaner(sample: Features, settings: SegmentSettings) -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The steps in which kinds of legs differ, in the order in which they run.

    `region_size` takes the image and its `occupied_share`.
    `cleaner` is fitted on the image, or on a stack of patches from its tiles. What it returns, and
    `measure`, see one tile at a time. `legs` and `count` see only the graph.
    Unless it `measures_sums`, a superpixel that spans tiles keeps its largest piece's row.
    `legs` must connect all superpixels. `refine` takes each superpixel's label, from 1 without
    gaps; without it, superpixels stay whole. `settings` are those of the preset of the same name.
    """

    settings: Mapping[str, Any]
    region_size: Callable[[Raster, float], int]
    cleaner: Callable[[Features, SegmentSettings], Cleaner | None] = _no_cleaner
    measure: Callable[[Prepared, SegmentSettings], Measurements] = _no_measurements
    measures_sums: bool = True
    legs: "Callable[[Model], Legs]"
    count: "Callable[[Model], int]"
    refine: "Callable[[Model, NDArray[np.int32]], Painter] | None" = None
