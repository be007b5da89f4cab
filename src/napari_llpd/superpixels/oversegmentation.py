"""The steps that every job shares: features, superpixels and their graph."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..features.values import FeatureMap, Features, extract_features
from ..images.artefacts import artefact_notes, without_artefacts
from ..images.pixels import MANY_BANDS
from ..images.raster import EmptyImageError, Raster, cell_shape
from ..runtime import spread
from .connectivity import join_specks
from .graph import SuperpixelGraph, describe, graph_of
from .pieces import Pieces, find_pieces
from .settings import SuperpixelSettings
from .slic import slic_clusters, smallest_size


@dataclass(frozen=True, eq=False)
class Oversegmentation:
    """An image's features and superpixels. `labels` are numbered from 1 without gaps."""

    features: Features
    labels: NDArray[np.int32]
    #: What the labels were joined from, and each one's label, which spare a pass for the graph.
    pieces: tuple[Pieces, NDArray[np.int32]] | None = None

    @cached_property
    def graph(self) -> SuperpixelGraph:
        if self.pieces:
            return graph_of(*self.pieces)
        return describe(self.labels, self.features.values)

    @property
    def notes(self) -> tuple[str, ...]:
        return reading_notes(self.features.raster, self.features.feature_map)


def oversegment(
    raster: Raster, settings: SuperpixelSettings, superpixels: Any = None
) -> Oversegmentation:
    """Find an image's features, and its superpixels unless the caller brings their own."""
    _, features, own = features_within(raster, settings, superpixels)
    return divide(features, settings, own)


def features_within(
    raster: Raster, settings: SuperpixelSettings, superpixels: Any
) -> tuple[Raster, Features, Any]:
    """The loaded image, its features, and the caller's checked superpixels, which also mask it."""
    own = None if superpixels is None else checked_labels(superpixels, raster, "superpixels")
    raster = raster.loaded()
    if own is not None:
        # A lazy array's values can be checked only once it is loaded.
        if not isinstance(own, np.ndarray):
            own = checked_labels(np.asarray(superpixels), raster, "superpixels")
        inside = own > 0
        if not inside.any():
            raise EmptyImageError(
                "superpixels holds only 0, which is left out; it needs labels from 1"
            )
        raster = replace(raster, mask=inside if raster.mask is None else inside & raster.mask)
    if raster.n_channels >= MANY_BANDS:
        # Artefacts are rare, so many bands are reduced during the search for them.
        jobs: Any = partial(_tentative_features, settings=settings), without_artefacts
        features, clean = spread(lambda at, _: jobs[at](raster), 2, 1)
        if clean is raster and features is not None:
            return clean, features, own
    else:
        clean = without_artefacts(raster)
    return clean, extract_features(clean, settings), own


def _tentative_features(raster: Raster, settings: SuperpixelSettings) -> Features | None:
    """None at the first sign of trouble, which a fill that is yet to be found may have caused."""
    try:
        with np.errstate(all="raise", under="ignore"):
            return extract_features(raster, settings)
    except (FloatingPointError, np.linalg.LinAlgError, EmptyImageError):
        return None


def divide(
    features: Features,
    settings: SuperpixelSettings,
    own: Any = None,
    anchor: tuple[int, ...] | None = None,
) -> Oversegmentation:
    """Find the superpixels of `features`, or renumber the caller's `own`."""
    if own is None:
        assert settings.region_size is not None
        labels = slic_clusters(features, settings.region_size, settings.compactness, anchor)
        pieces = find_pieces(labels, features.values)
        n_seen = len(features.values[: features.feature_map.n_outlining])
        cell = cell_shape(features.shape, features.aspect, settings.region_size)
        numbers = join_specks(pieces, n_seen, smallest_size(cell))
        return Oversegmentation(features, pieces.paint(numbers, labels), (pieces, numbers))
    labels = np.zeros(features.shape, np.int32)
    labels[features.valid] = np.unique(own[features.valid], return_inverse=True)[1] + 1
    return Oversegmentation(features, labels)


def checked_labels(labels: Any, raster: Raster, name: str) -> Any:
    """Check that an argument is a label image for `raster`."""
    checked = raster.per_pixel(labels, name)
    if checked.dtype.kind == "f":
        raise TypeError(f"{name} must hold whole numbers; got {checked.dtype}. Use .astype(int)")
    if checked.dtype.kind == "i" and isinstance(checked, np.ndarray) and checked.min() < 0:
        raise ValueError(f"{name} must hold labels from 1, or 0; got {checked.min()}")
    return checked


def reading_notes(raster: Raster, feature_map: FeatureMap) -> tuple[str, ...]:
    """Sentences that name the bands and values that were left out, and what was mended."""
    bands = np.array(feature_map.band_map.left_out)
    if not len(bands):
        return artefact_notes(raster)
    runs = np.split(bands, np.flatnonzero(np.diff(bands) > 1) + 1)
    listed = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
    return (
        f"Bands left out as bad, constant or without data (the first is 0): {listed}.",
        *artefact_notes(raster),
    )
