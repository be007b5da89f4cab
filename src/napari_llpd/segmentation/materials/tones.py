"""The scale on which shades are compared: even light, and a logarithm above the usual brightness.

Below the knee it is linear, so the edge of an evenly bright thing is drawn half-way up. Above it,
a few very bright things cannot outweigh the many ordinary ones.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...superpixels.graph import SuperpixelGraph
from . import constants
from .division import quantile, squared_steps
from .shading import Shading
from .thresholds import best_cut

# No image is trusted to be quieter than this share of the features' range.
LEAST_SPREAD = 1e-3


@dataclass(frozen=True, eq=False)
class Tones:
    """Each channel counts from its floor, and in units of the pixels' spread in a superpixel."""

    shading: Shading | None
    floors: NDArray[f32]
    knees: NDArray[f32]
    scales: NDArray[f32]

    def __call__(self, values: NDArray[f32], owners: NDArray[Any]) -> NDArray[f32]:
        """The points of (pixels, channels) values, whose superpixels count from 0."""
        points = np.empty(values.shape, f32)
        for channel, knee in enumerate(self.knees):
            tones = values[:, channel]
            if self.shading:
                gains, offsets = (
                    part[:, channel].take(owners, mode="clip") for part in self.shading
                )
                tones = tones * gains + offsets
            tones = tones - self.floors[channel]
            if knee < np.inf:
                excess = np.log(np.maximum(tones, knee) / knee)
                np.minimum(tones, knee, out=tones)
                tones += knee * excess
            np.multiply(tones, self.scales[channel], out=points[:, channel])
        return points


def fit_tones(
    graph: SuperpixelGraph, samples: NDArray[f32], shading: Shading | None, is_colour: bool
) -> Tones:
    """`samples` are (superpixels, samples, channels). A colour's first channel is its lightness."""
    count, n_channels = graph.means.shape
    everyone, means = np.arange(count), graph.means.astype(f32)
    zeros, ones = np.zeros(n_channels, f32), np.ones(n_channels, f32)
    linear = Tones(shading, zeros, np.full(n_channels, np.inf, f32), ones)
    even = linear(means, everyone)
    floors, knees = (
        np.quantile(even, constants.FLOOR_QUANTILE, axis=0).astype(f32),
        linear.knees.copy(),
    )
    strays = np.abs(linear(samples[:, 0], everyone) - even)
    for channel in range(1 if is_colour else n_channels):
        noise = quantile(strays[:, channel], 0.5)
        knees[channel] = _knee(graph, even[:, channel] - floors[channel], noise, is_colour)
    tones = replace(linear, floors=floors, knees=knees)

    squares = np.square(tones(samples[:, 0], everyone) - tones(means, everyone))
    spread = max(quantile(squares.sum(axis=1), 0.5) * 2, LEAST_SPREAD**2) ** 0.5
    scales = ones / spread
    if is_colour:
        scales[1:] *= constants.CHROMA_WEIGHT
    if n_channels > 1 and not is_colour:
        # Stains count alike, now that their tails are in.
        deviations = np.sqrt(tones(means, everyone).var(axis=0) + 2 * squares.mean(axis=0))
        balance = 1 / np.maximum(deviations, LEAST_SPREAD * (deviations.max() or 1))
        scales = balance / max(quantile(squares @ balance**2, 0.5) * 2, LEAST_SPREAD**2) ** 0.5
    return replace(tones, scales=scales.astype(f32))


def _knee(graph: SuperpixelGraph, values: NDArray[f32], noise: float, is_colour: bool) -> float:
    """The usual level of the brighter class, lowered as far as that class has a long tail."""
    deviation = values.std()
    logs = np.arcsinh(values / (deviation or 1))
    cut = best_cut(logs[:, np.newaxis], graph.sizes)
    if cut is None:
        return np.inf
    if cut.gap**2 < constants.NOISY_GAP * quantile(squared_steps(graph, logs[:, np.newaxis]), 0.5):
        # That only halved the noise. Rare things that stand clear of it must keep their weight.
        plain = best_cut(values[:, np.newaxis], graph.sizes)
        if plain and plain.gap > constants.CLEAR_OF_GROUND * values[values <= plain.level].std():
            return np.inf
    is_bright = logs > cut.level
    if graph.sizes[is_bright].sum() > constants.WHOLE_GROUND * graph.sizes.sum():
        # That only took something dark off the ground, whose tail is then the bright things on it.
        plain = best_cut(values[:, np.newaxis], graph.sizes)
        if plain and plain.share > constants.PEAK_SHARE and plain.level > quantile(values, 0.5):
            return np.inf
    order = np.argsort(values[is_bright])
    running = graph.sizes[is_bright][order].cumsum()
    usual, high = values[is_bright][order[running.searchsorted(running[-1] * np.array([0.5, 0.9]))]]
    if usual <= 0:
        return np.inf
    # A knee within a dark ground's own noise and haze would let those outweigh what is on it.
    haze = constants.KNEE_CLEARANCE * quantile(values[~is_bright], 0.75)
    least = min(max(haze, noise * (graph.sizes.sum() / running[-1]) ** 0.5), usual)
    darkness = np.clip(2 - quantile(values, 0.5) / (constants.DARK_GROUND * deviation), 0, 1)
    # A colour picture with a bright ground, such as a stained slide, ends at white.
    power = constants.KNEE_POWER * (darkness if is_colour else 1)
    return float(max(usual * (usual / high) ** power, darkness * least))
