"""Joining a block of texture or pretrained features with the values."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.components import comparable
from ...features.grid import principal_axes
from ...superpixels.graph import SuperpixelGraph
from . import constants
from .division import faded_borders, quantile, squared_steps
from .thresholds import best_cut

MOST_ROWS = 4096
# A cut counts as no cleaner than this, or a flat drawing would outweigh everything.
CLEANEST = 0.9


def joined_points(
    graph: SuperpixelGraph, values: NDArray[f32], sums: NDArray[f32], is_tokens: bool
) -> NDArray[f32]:
    """The superpixels' points, from those of their values and from the `sums` of a block.

    Each part weighs by how cleanly it falls in two, so values lead where they tell things apart.
    """
    block = comparable(sums, graph.sizes, is_tokens)
    kept = slice(None, None, 1 + len(block) // MOST_ROWS)
    axes = principal_axes(block[kept], constants.N_BLOCK_COMPONENTS, graph.sizes[kept])
    block = _smoothed(graph, block @ axes.T)
    parts = _weighed(graph, block), f32(constants.VALUES_WEIGHT) * _weighed(graph, values)
    points: NDArray[f32] = np.hstack(parts)
    # In units of the noise, like the values alone.
    points /= max(quantile(squared_steps(graph, points), 0.5), 1e-4) ** 0.5
    return points


def _weighed(graph: SuperpixelGraph, points: NDArray[f32]) -> NDArray[f32]:
    cut = best_cut(points, graph.sizes / graph.sizes.sum())
    if cut is None:
        return np.zeros_like(points)
    return points * f32((cut.share / cut.gain / (1 - min(cut.share, CLEANEST))) ** 0.5)


def _smoothed(graph: SuperpixelGraph, points: NDArray[f32]) -> NDArray[f32]:
    """Average each superpixel with the neighbours that are like it: a texture fills an area."""
    from scipy.sparse import csr_array

    ends = graph.pairs.ravel(), graph.pairs[:, ::-1].ravel()
    borders = csr_array((faded_borders(graph, points).repeat(2), ends), shape=(len(points),) * 2)
    own = (np.sqrt(graph.sizes) / 3).astype(f32)[:, np.newaxis]
    totals = own + borders.sum(axis=1)[:, np.newaxis]
    for _ in range(constants.N_BLOCK_SMOOTHINGS):
        points = (borders @ points + own * points) / totals
    return points
