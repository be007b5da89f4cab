"""What a kind of legs brings to the one pipeline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..embedding.pixels import Block
from ..images.features import Features
from ..images.raster import Raster
from ..paths.spanning_tree import Legs
from .prepare import Prepared
from .segment_settings import SegmentSettings

if TYPE_CHECKING:
    from .model import Model

# Gives a block's pixels their labels. It is sent to other processes, so it must pickle, and hold
# only arrays the size of the superpixel graph.
Painter = Callable[[Block], NDArray[np.int32]]


class Measurements(NamedTuple):
    """Sums over each superpixel's pixels, and over the faces of each border in `graph.pairs`."""

    per_superpixel: NDArray[Any]
    per_border: NDArray[Any]


def _no_measurements(prepared: Prepared, settings: SegmentSettings) -> Measurements:
    graph = prepared.graph
    return Measurements(np.empty((len(graph.sizes), 0)), np.empty((len(graph.pairs), 0)))


def _unchanged(features: Features) -> Features:
    return features


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The steps in which kinds of legs differ, in the order in which they run.

    `clean` and `measure` see one tile at a time. `legs` and `count` see only the graph.
    `legs` must connect all superpixels. `refine` takes each superpixel's label, from 1 without
    gaps; without it, superpixels stay whole. `settings` are those of the preset of the same name.
    """

    settings: Mapping[str, Any]
    region_size: Callable[[Raster], int]
    clean: Callable[[Features], Features] = _unchanged
    measure: Callable[[Prepared, SegmentSettings], Measurements] = _no_measurements
    legs: "Callable[[Model], Legs]"
    count: "Callable[[Model], int]"
    refine: "Callable[[Model, NDArray[np.int32]], Painter] | None" = None
