"""A metric in which what varies inside a material counts for little."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...superpixels.graph import SuperpixelGraph

N_SAMPLES = 8
# Scatter is estimated from no more rows than this.
MOST_ROWS = 16_384
# How much of the scatter is that between adjacent superpixels, and not that within them.
ADJACENT_SHARE = 0.65
# Beyond this many times the scatter within, adjacent superpixels are mostly different materials.
MOST_ADJACENT = 6
# 1 would whiten fully. Less keeps some of the weight of the strong components.
WHITENING = 0.75
# A direction along which superpixels vary by this much, in noise variances, counts for half.
FAINT_VARIANCE = 1.5
# No direction is trusted to be quieter than this, in the features' range and beside the loudest.
LEAST_VARIANCE, LEAST_RATIO = 1e-8, 1e-4


def sample_pixels(
    values: NDArray[f32], labels: NDArray[np.int32], sizes: NDArray[np.float64], seed: int
) -> NDArray[f32]:
    """A row for each superpixel, of `N_SAMPLES` slots: 1 and a pixel's features, or all 0."""
    count = len(sizes)
    n_draws = int(labels.size * min(2 * N_SAMPLES / sizes.mean(), 1))
    pixels = np.random.default_rng(seed).integers(labels.size, size=n_draws)
    slots = np.full((count + 1) * N_SAMPLES, -1)
    slots[labels.take(pixels) * N_SAMPLES + np.arange(len(pixels)) % N_SAMPLES] = pixels
    slots = slots[N_SAMPLES:]
    samples = np.ones((len(slots), 1 + len(values)), f32)
    samples[:, 1:] = values.reshape(len(values), -1).take(slots, axis=1).T
    samples[slots < 0] = 0
    return samples.reshape(count, -1)


def fit_metric(graph: SuperpixelGraph, samples: NDArray[f32]) -> NDArray[np.float64]:
    """Axes that whiten the local scatter, and damp the directions that hold little else.

    Along `features @ axes`, a typical pixel strays from its surroundings by a distance of 1.
    """
    step = 1 + len(samples) * N_SAMPLES // MOST_ROWS
    slots = samples[::step].reshape(-1, N_SAMPLES, 1 + graph.means.shape[1])
    residuals = (slots[..., 1:] - graph.means[::step, np.newaxis])[slots[..., 0] == 1]
    scatter = _scatter(residuals, _typicality(residuals, 3))

    step = 1 + len(graph.pairs) // MOST_ROWS
    gaps = graph.means[graph.pairs[::step, 0]] - graph.means[graph.pairs[::step, 1]]
    # Borders between materials are the long gaps, which this all but leaves out.
    whitening = _whitening(scatter, 1)
    between = _scatter(gaps, graph.borders[::step] * _typicality(gaps.dot(whitening), 1) ** 2)
    excess = np.trace(whitening.T @ between @ whitening) / (MOST_ADJACENT * len(scatter))
    scatter += ADJACENT_SHARE * (between / max(excess, 1) - scatter)

    axes = _whitening(scatter, WHITENING)
    axes /= np.sqrt(np.trace(axes.T @ scatter @ axes) / len(axes))
    centred = graph.means - np.average(graph.means, axis=0, weights=graph.sizes)
    variances, directions = np.linalg.eigh(axes.T @ _scatter(centred, graph.sizes) @ axes)
    axes = axes @ directions * (variances / (variances + FAINT_VARIANCE))
    return axes / (np.sqrt(np.trace(axes.T @ scatter @ axes)) or 1)


def spreads(
    graph: SuperpixelGraph, samples: NDArray[f32], axes: NDArray[np.float64]
) -> NDArray[np.float64]:
    """How far a typical pixel strays from each superpixel's mean, as a squared distance.

    A thin line through a superpixel does not count, but texture does. The image's noise is added.
    """
    count, n_features = graph.means.shape
    slots = samples.reshape(count, N_SAMPLES, 1 + n_features)
    residuals = (slots[..., 1:] - graph.means[:, np.newaxis].astype(f32)).reshape(-1, n_features)
    residuals = residuals.dot(axes.astype(f32))
    squares = np.einsum("ij,ij->i", residuals, residuals).reshape(count, N_SAMPLES)
    is_filled = slots[..., 0] == 1
    squares = np.sort(np.where(is_filled, squares, np.inf), axis=1)
    medians = squares[np.arange(count), np.count_nonzero(is_filled, axis=1) // 2]
    return np.where(medians < np.inf, medians, 0).astype(np.float64) + 1


def _typicality(rows: NDArray[np.float64], reach: float) -> NDArray[np.float64]:
    """Weights that fall to a half at `reach` times the median squared length."""
    squares = np.einsum("ij,ij->i", rows, rows)
    typical = np.partition(squares, len(rows) // 2)[len(rows) // 2] if len(rows) else 0
    return 1 / (1 + squares / (reach * typical + LEAST_VARIANCE))


def _scatter(rows: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    scatter = (rows.T * weights) @ rows / (weights.sum() or 1)
    return scatter + LEAST_VARIANCE * np.eye(len(scatter))


def _whitening(scatter: NDArray[np.float64], power: float) -> NDArray[np.float64]:
    variances, directions = np.linalg.eigh(scatter)
    return directions / np.maximum(variances, LEAST_RATIO * variances[-1]) ** (power / 2)
