"""Merging, splitting and naming segments."""

from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..embedding.kmeans import kmeans, nearest_centres
from ..llpd.seeds import spread_seeds
from ..tiling.blocks import Block, Labeller, Lookup
from .labelling import SAME, Partition, persisting, renumbered
from .model import Model
from .to_pixels import ToPixels


def checked_labels(labels: Iterable[Any], values: NDArray[np.int32]) -> list[int]:
    """Check that these are labels of segments."""
    found = list(labels)
    for label in found:
        if not isinstance(label, Integral) or isinstance(label, bool):
            raise TypeError(f"a label must be a whole number; got {label!r}")
        if label not in values:
            listed = np.array2string(values, separator=", ", threshold=20)
            raise ValueError(f"there is no segment {label}; the labels are {listed}")
    return list(map(int, found))


def with_names(names: Mapping[int, str], new: Any, values: NDArray[np.int32]) -> dict[int, str]:
    """Add the `new` names. An empty one takes a name away."""
    if not isinstance(new, Mapping) or not all(isinstance(name, str) for name in new.values()):
        raise TypeError(f"names must map labels to text, as in {{1: 'water'}}; got {new!r}")
    joined = dict(names) | dict(zip(checked_labels(new, values), new.values(), strict=True))
    return {label: str(name) for label, name in sorted(joined.items()) if name}


def merged(found: Partition, members: NDArray[np.intp]) -> Partition:
    """The partition in which the segments at these indices all join the first of them."""
    owners = np.arange(found.n_segments)
    owners[members] = members[0]
    return renumbered(found, np.unique(owners, return_inverse=True)[1].astype(np.int32) + 1)


def halved(pixels: ToPixels, found: Partition, index: int) -> Partition | None:
    """The partition in which the smaller half of one segment comes last, if it has two halves."""
    model, count = pixels.model, found.n_segments + 1
    members = np.flatnonzero(found.segments == index + 1)
    leaves = _halves(model, members, count) if len(members) > 1 else np.zeros(1, bool)
    if leaves.all() or not leaves.any():
        return None
    if np.average(leaves, weights=model.graph.sizes[members]) > 0.5:
        leaves = ~leaves
    seeds = np.zeros(len(found.segments), np.int32)
    seeds[members] = 1 + leaves
    # The segment also has pixels in superpixels of others, which go with the nearer half.
    sides = spread_seeds(model.tree.legs, seeds)
    side = Lookup(sides) if pixels.extrapolates else pixels.labeller(sides)
    segments = np.where(seeds == 2, np.int32(count), found.segments)
    return Partition(segments, partial(_divide, found.labeller, side, index + 1, count), count)


def carried_names(
    names: Mapping[int, str],
    values: NDArray[np.int32],
    old: Partition,
    new: Partition,
    sizes: NDArray[np.float64],
) -> dict[int, str]:
    """The `names` of the old segments, labelled `values`, on the new ones that they mostly are."""
    if not names:
        return {}
    before, after = persisting(old.segments - 1, new.segments - 1, sizes)
    pairs = zip(values[before].tolist(), (after + 1).tolist(), strict=True)
    return {heir: names[label] for label, heir in pairs if label in names}


def _halves(model: Model, members: NDArray[np.intp], count: int) -> NDArray[np.bool_]:
    """Which superpixels lie beyond the longest leg among them, or in the second of two clusters."""
    sizes, settings = model.graph.sizes[members], model.settings
    if settings.labelling == "kmeans":
        points = np.ascontiguousarray(model.coordinates(count)[members].T, np.float32)
        return nearest_centres(points, kmeans(points, sizes, 2, settings.seed))[0] > 0
    tree, places = model.tree, model.tree.places[members]
    merges = tree.dividers[places.min() : places.max()]
    is_distinct = tree.heights[merges.max()] > SAME * tree.diameter
    return (places > places.min() + merges.argmax()) & is_distinct


def _divide(
    labeller: Labeller, side: Labeller, label: int, new: int, block: Block
) -> NDArray[np.int32]:
    labels = labeller(block)
    labels[(labels == label) & (side(block) == 2)] = new
    return labels
