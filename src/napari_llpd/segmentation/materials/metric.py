"""A metric in which what varies inside a material counts for little."""

from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.whitening import whitening
from ...superpixels.graph import SuperpixelGraph
from . import constants
from .division import quantile

# Scatter is estimated from no more rows than this.
MOST_ROWS = 4096
# No direction is trusted to be quieter than this, in the features' range and beside the loudest.
LEAST_VARIANCE, LEAST_RATIO = 1e-8, 1e-4


def fit_metric(
    graph: SuperpixelGraph, samples: NDArray[f32], ignores_haze: bool
) -> NDArray[np.float64]:
    """Axes that whiten the local scatter, and damp the directions that hold little else.

    `samples` are (superpixels, samples, features).
    Along `features @ axes`, a typical pixel strays from its surroundings by a distance of 1.
    """
    step = 1 + samples[..., 0].size // MOST_ROWS
    means = graph.means.astype(f32)
    residuals = (samples[::step] - means[::step, np.newaxis]).reshape(-1, samples.shape[2])
    scatter = _scatter(residuals, _typicality(residuals, 3))

    step = 1 + len(graph.pairs) // MOST_ROWS
    gaps = means.take(graph.pairs[::step, 0], axis=0) - means.take(graph.pairs[::step, 1], axis=0)
    # Borders between materials are the long gaps, which this all but leaves out.
    sphering = whitening(scatter, 1, LEAST_RATIO)
    between = _scatter(
        gaps, graph.borders[::step] * _typicality(gaps @ sphering.astype(f32), 1) ** 2
    )
    excess = np.trace(sphering.T @ between @ sphering) / (constants.MOST_ADJACENT * len(scatter))
    scatter = between / max(excess, 1)

    centred = graph.means - graph.sizes @ graph.means / graph.sizes.sum()
    total = _scatter(centred, graph.sizes)
    axes = whitening(scatter, constants.WHITENING, LEAST_RATIO)
    if ignores_haze:
        haze = np.linalg.qr(axes.T @ _haze(total, gaps, len(centred)))[0]
        axes -= axes @ haze @ haze.T
    axes /= np.sqrt(np.trace(axes.T @ scatter @ axes) / len(axes))
    variances, directions = np.linalg.eigh(axes.T @ total @ axes)
    variances, directions = variances[-constants.N_AXES :], directions[:, -constants.N_AXES :]
    axes = axes @ directions * (variances / (variances + constants.FAINT_VARIANCE))
    return axes / (np.sqrt(np.trace(axes.T @ scatter @ axes)) or 1)


def _haze(total: NDArray[np.float64], gaps: NDArray[f32], count: int) -> NDArray[np.float64]:
    """As columns, the faint spectra that rise and fall across the scene without any edge.

    Haze and water vapour do so, and whitening would let them outweigh the materials. They are
    maximum autocorrelation factors (Switzer and Green 1984) of the `gaps` between superpixels.
    """
    if not len(gaps):
        return total[:, :0]
    steps = whitening(_scatter(gaps, np.ones(len(gaps))) / 2, 1, LEAST_RATIO)
    variances, directions = np.linalg.eigh(steps.T @ total @ steps)
    is_smooth = variances > constants.HAZE_SMOOTHNESS
    if not is_smooth.any():
        return total[:, :0]
    factors = steps @ directions[:, is_smooth] / np.sqrt(variances[is_smooth])
    spectra = total @ factors
    # A border right across the scene would be more than this share of the gaps.
    edges = np.quantile(np.abs(gaps @ factors), 1 - 0.1 / np.sqrt(count), axis=0)
    is_faint = np.square(spectra).sum(axis=0) < constants.HAZE_SHARE * total.trace()
    return spectra[:, is_faint & (edges < 1)]


def _typicality(rows: NDArray[Any], reach: float) -> NDArray[np.float64]:
    """Weights that fall to a half at `reach` times the median squared length."""
    squares = np.einsum("ij,ij->i", rows, rows)
    return 1 / (1 + squares / (reach * quantile(squares, 0.5) + LEAST_VARIANCE))


def _scatter(rows: NDArray[Any], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    scatter = (rows.T * weights.astype(rows.dtype)) @ rows / (weights.sum() or 1)
    return scatter + LEAST_VARIANCE * np.eye(len(scatter))
