"""Nested segmentations by hierarchical dominant sets."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..images.cube import Cube
from ..images.probes import occupied_share
from ..images.raster import ChannelAxis, Raster
from ..runtime import checkpoint, single_threaded_blas
from ..superpixels.oversegmentation import Oversegmentation, oversegment
from ..superpixels.sizing import Sizing, count_cells
from .conductance import build_lattice
from .levels import Nesting, nest, suggest_level
from .recursion import Split, divide
from .result import EntropyCurve, Hierarchy, Levels
from .settings import HierarchySettings

SIZING = Sizing(4000, smallest=10, fewest=1600, most=math.inf)
# Beyond this, factorising the lattice of a volume takes seconds, and cannot be cancelled.
MAX_SUPERPIXELS = 12_000


@single_threaded_blas
def segment_hierarchy(
    image: ArrayLike | Cube,
    *,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    seed: int = 0,
    rgb: bool | None = None,
    superpixels: ArrayLike | None = None,
    **settings: Any,
) -> Hierarchy:
    """Segment an image at every scale, from the whole down to small patches of one colour.

    Each segment is split along its most cohesive part, a dominant set, while a random walker that
    edges slow down holds neighbours together (Torsello and Pelillo 2009).

    Parameters
    ----------
    image : array or Cube
        A grey or colour picture, a volume or a spectral cube.
    channel_axis : int, None or "auto"
        The axis of the channels; None if there are none. "auto" takes 2-D as grey, and 3-D with
        a last axis of 3 or 4 as colour.
    mask : array, optional
        Pixels where it is False get label 0.
    spacing : sequence of float, optional
        The size of a pixel along each spatial axis. Only the ratios matter.
    seed : int
        Starts the eigensolver.
    rgb : bool, optional
        Whether the channels are colour.
    superpixels : integer array, optional
        Your own superpixels, at most 12,000, to use in place of SLIC's. 0 is left out.
    **settings
        Any field of `HierarchySettings`.

    Returns
    -------
    Hierarchy

    Examples
    --------
    >>> from skimage import data
    >>> tree = segment_hierarchy(data.coffee())
    >>> tree.levels[0].max(), tree.labels.shape
    (np.int32(1), (400, 600))
    """
    reading = {"channel_axis": channel_axis, "spacing": spacing, "seed": seed, "rgb": rgb}
    chosen = HierarchySettings.from_keywords(reading | settings)
    raster = chosen.read(image, mask)
    chosen, divided = _oversegmented(raster, chosen, superpixels)

    checkpoint("Weighing edges")
    graph = divided.graph
    lattice = build_lattice(divided.features, divided.labels, graph, chosen.edge_sensitivity)
    checkpoint("Finding dominant sets")
    division = divide(graph.means, lattice, chosen)
    nesting = nest(division, lattice.masses)
    flat = chosen.regulariser == "none"
    unsplit = "Nothing was split: the image is uniform at this similarity_width, or too small."
    return Hierarchy(
        levels=Levels(raster.unsqueezed(divided.labels), nesting.labels),
        parents=nesting.parents,
        times=nesting.times,
        suggested_level=len(nesting.times) - 1 if flat else suggest_level(nesting.labels, lattice),
        entropy_curves=_curves(division.splits, nesting, lattice.masses),
        _superpixels=divided.labels,
        settings=chosen,
        image=raster,
        notes=divided.notes + (() if division.splits else (unsplit,)),
        _lattice=lattice,
    )


def _oversegmented(
    raster: Raster, settings: HierarchySettings, superpixels: ArrayLike | None
) -> tuple[HierarchySettings, Oversegmentation]:
    if superpixels is not None:
        divided = oversegment(raster, settings, superpixels)
        if (count := divided.labels.max()) > MAX_SUPERPIXELS:
            raise ValueError(
                f"superpixels has {count:,} labels, and a hierarchy takes at most "
                f"{MAX_SUPERPIXELS:,}. Pass fewer, or superpixels=None"
            )
        return settings, divided

    loaded = raster.loaded()
    share = occupied_share(loaded) if loaded.mask is None else max(loaded.mask.mean(), 1e-12)
    least = Sizing(MAX_SUPERPIXELS, most=math.inf).region_size(raster, share)
    if settings.region_size is None:
        settings = replace(settings, region_size=SIZING.region_size(raster, share))
    elif settings.region_size < least:
        count = int(count_cells(raster, settings.region_size) * share)
        raise ValueError(
            f"region_size={settings.region_size} gives about {count:,} superpixels, and a "
            f"hierarchy takes at most {MAX_SUPERPIXELS:,}. Use region_size={least} or more, "
            "or None"
        )
    return settings, oversegment(loaded, settings)


def _curves(splits: list[Split], nesting: Nesting, masses: np.ndarray) -> tuple[EntropyCurve, ...]:
    total = masses.sum()
    curves = [
        EntropyCurve(*split.course, *origin, float(masses[split.cells].sum() / total))
        for split, origin in zip(splits, nesting.origins, strict=True)
        if split.course is not None
    ]
    return tuple(sorted(curves, key=lambda curve: (curve.level, -curve.share)))
