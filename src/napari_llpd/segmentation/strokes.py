"""Labelling a whole image from a few painted strokes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.raster import nonzero_pixels
from ..llpd.seeds import spread_seeds
from ..superpixels.graph import SuperpixelGraph, cluster_means
from ..superpixels.oversegmentation import checked_labels
from ..tiling.blocks import Block, Labeller, Lookup, look_up
from ..tiling.division import DividedImage
from .labelling import Partition
from .to_pixels import ToPixels

# Within a superpixel, a distance of one region size counts as much as this feature difference.
POSITION_WEIGHT = 0.2
# A claim is overspill if it is under this share both of its superpixel and of a claim next to it.
OVERSPILL = 0.3


class _Marks(NamedTuple):
    """The painted pixels that are not left out."""

    positions: NDArray[np.intp]
    labels: NDArray[np.int32]
    owners: NDArray[np.int32]
    features: NDArray[np.float32]

    def where(self, kept: NDArray[np.bool_]) -> "_Marks":
        return _Marks._make(part[kept] for part in self)

    def claims(self) -> tuple[NDArray[np.intp], ...]:
        """A claim is one label's marks in one superpixel.

        Returns each claim's superpixel (ascending), label and size, and each mark's claim.
        """
        keys = self.owners.astype(np.int64) << 32 | self.labels
        distinct, claim_of_mark, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        return *np.divmod(distinct, 2**32), sizes, claim_of_mark


def follow_strokes(pixels: ToPixels, strokes: Any) -> tuple[Partition, NDArray[np.int32]]:
    """The partition that honours `strokes`, and the painted label for each of its labels."""
    model, raster = pixels.model, pixels.image.raster
    marks = _read_marks(pixels.image, checked_labels(strokes, raster, "strokes"))
    values, labels = np.unique(marks.labels, return_inverse=True)
    painted = marks._replace(labels=labels.astype(np.int32) + 1)
    marks = painted.where(~_overspill(painted, model.graph))

    # The largest claim on a superpixel seeds it.
    owners, claimed, sizes, claim_of_mark = marks.claims()
    count = len(model.graph.sizes)
    seeds = np.r_[np.zeros(count), claimed].astype(np.int32)
    by_size = np.argsort(sizes, kind="stable")
    seeds[owners[by_size]] = claimed[by_size]

    # A path that ends in a contested superpixel ends at the claim that it most resembles.
    legs = model.tree.legs.copy()
    is_contested = np.bincount(owners, minlength=count) > 1
    means = cluster_means(marks.features, np.ones(len(claim_of_mark)), claim_of_mark)
    for leg, end in zip(*np.nonzero(is_contested[legs]), strict=True):
        here, there = model.tree.legs[leg, end], model.tree.legs[leg, 1 - end]
        rivals = np.arange(*np.searchsorted(owners, [here, here + 1]))
        gaps = means[rivals] - model.graph.means[there]
        legs[leg, end] = count + rivals[np.square(gaps).sum(axis=1).argmin()]
    segments = spread_seeds(legs, seeds)[:count]

    taken, ranks = np.unique(segments, return_inverse=True)
    numbered = ranks.astype(np.int32) + 1
    labeller = Lookup(numbered) if pixels.extrapolates else pixels.labeller(numbered)
    assert model.settings.region_size is not None
    weights = POSITION_WEIGHT * np.array(raster.aspect) / model.settings.region_size
    with_strokes = _StrokeLabeller(labeller, taken, painted, is_contested, weights)
    return Partition(segments, with_strokes, len(values)), values


def _overspill(marks: _Marks, graph: SuperpixelGraph) -> NDArray[np.bool_]:
    """The marks where the edge of a brush slipped into a superpixel beside its stroke.

    They keep their label but spread it no further, or a slip would give away a whole region.
    """
    from scipy.sparse import csr_array

    owners, labels, sizes, claim_of_mark = marks.claims()
    count = len(graph.sizes)
    ends = np.concatenate([graph.pairs, graph.pairs[:, ::-1]]).T
    touches = csr_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(count, count))
    here, there = touches[owners][:, owners].nonzero()
    largest_beside = np.zeros_like(sizes)
    np.maximum.at(largest_beside, here, sizes[there] * (labels[here] == labels[there]))
    return (sizes < OVERSPILL * np.minimum(largest_beside, graph.sizes[owners]))[claim_of_mark]


def _read_marks(image: DividedImage, strokes: Any) -> _Marks:
    positions, labels = nonzero_pixels(strokes)
    if labels.size and not 0 < labels.min() <= labels.max() < 2**31:
        raise ValueError(
            f"strokes must hold labels from 1 to {2**31 - 1}; got {labels.min()} to {labels.max()}"
        )
    owners = np.zeros(len(labels), np.int32)
    features = np.zeros((len(labels), image.summary.graph.means.shape[1]), np.float32)
    for block in image.blocks_at(positions):
        inside, index = block.locate(positions)
        owners[inside] = block.superpixels[index]
        features[inside] = block.features.values[:, *index].T
    kept = owners > 0
    if not kept.any():
        raise ValueError(
            "strokes has no label on a valid pixel. Paint a stroke for each of two or more labels"
        )
    return _Marks(positions[kept], labels[kept].astype(np.int32), owners[kept] - 1, features[kept])


@dataclass(frozen=True, eq=False)
class _StrokeLabeller:
    """Gives superpixels their labels, divides the contested ones, and puts the strokes on top."""

    labeller: Labeller
    taken: NDArray[np.int32]
    marks: _Marks
    is_contested: NDArray[np.bool_]
    position_weights: NDArray[np.float64]

    def __call__(self, block: Block) -> NDArray[np.int32]:
        labels = self.labeller(block)
        if self.taken[-1] != len(self.taken):
            labels = look_up(self.taken, labels)
        if self.is_contested.any():
            self._divide_contested(block, labels)
        inside, index = block.locate(self.marks.positions)
        labels[index] = self.marks.labels[inside]
        return labels

    def _divide_contested(self, block: Block, labels: NDArray[np.int32]) -> None:
        from scipy.spatial import KDTree

        def placed(positions: Any, features: Any, owners: Any) -> NDArray[np.float64]:
            # The last coordinate keeps each pixel to the marks in its own superpixel.
            return np.column_stack([positions * self.position_weights, features, 1e4 * owners])

        marks = self.marks.where(self.is_contested[self.marks.owners])
        flat = np.flatnonzero(look_up(self.is_contested, block.superpixels))
        index: Any = np.unravel_index(flat, labels.shape)
        pixels = placed(
            np.transpose(index) + block.origin,
            block.features.values[:, *index].T,
            block.superpixels[index] - 1,
        )
        nearest = KDTree(placed(marks.positions, marks.features, marks.owners)).query(pixels)[1]
        labels[index] = marks.labels[nearest]
