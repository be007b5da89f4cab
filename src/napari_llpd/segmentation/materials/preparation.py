"""What is done to the pixels before superpixels are found, and what is kept of them after."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.blocks import FeatureBlock, fit_block
from ...features.denoising import Noise, denoised, estimate_noise
from ...features.scaling import noise_level
from ...features.values import Features
from ...runtime import fast_kernel, kernel, spread
from ...superpixels.graph import Measurements
from ...superpixels.oversegmentation import Oversegmentation
from ..settings import SegmentSettings
from . import constants

N_PROBES = 4096
# Shades are cut by their samples, and spectra only take their scatter from them.
N_SAMPLES = {"shades": 8, "spectra": 4}
CHUNK_PIXELS = 8192
MOST_GAIN = 1000
# Spectra this many ranges long all have the same length, and their squares could overflow.
FAR_FROM_BLACK = 1e3


@dataclass(frozen=True, eq=False)
class Preparation:
    """Spectra differ by their shape. Shades (grey, colour or stains) differ by their levels.

    A drawing has hardly any but two values, and so has no noise.
    """

    has_spectra: bool
    is_drawing: bool
    gains: NDArray[f32] | None
    noise: Noise | None
    usual_length: float
    block: FeatureBlock | None

    def prefilter(self, features: Features) -> Features:
        features = _amplified(features, self.gains)
        if self.noise:
            features = denoised(features, self.noise)
        if self.has_spectra:
            return _balanced(features, self.usual_length)
        if self.block is None or self.block.name != "texture":
            return features
        # Superpixels should span a texture, not follow it, and SLIC does so with noise.
        noise = max(features.feature_map.noise, constants.TEXTURE_NOISE)
        return replace(features, feature_map=replace(features.feature_map, noise=noise))

    def measure(self, divided: Oversegmentation, unfiltered: Features) -> Measurements:
        """Some pixels of each superpixel, named by their kind, and the sums of any block."""
        labels, count = divided.labels, len(divided.graph.sizes)
        values = divided.features.values.reshape(len(divided.features.values), -1)
        kind = "spectra" if self.has_spectra else "shades"
        pixels = np.empty((count, N_SAMPLES[kind]), np.intp)
        _sample(labels.ravel(), max(labels.size // (2 * pixels.size), 1), pixels)
        samples = {kind: np.moveaxis(values.take(pixels, axis=1), 0, -1)}
        if not self.has_spectra and not self.is_drawing:
            beside = values.take(pixels[:, 0] + 1, axis=1, mode="clip").T
            samples["noise"] = np.linalg.norm(samples[kind][:, 0] - beside, axis=1)
        if self.block is None:
            return Measurements({}, samples)
        grid, graph = self.block(unfiltered), divided.graph
        if self.block.name == "texture":
            # Its windows are as wide as a superpixel, so the centre speaks for the whole.
            sums = grid.at(graph.centres) * graph.sizes[:, np.newaxis].astype(f32)
        else:
            sums = grid.sums(labels, count)
        return Measurements({"block": sums}, samples)


def fit_preparation(
    sample: Features, settings: SegmentSettings, shape: tuple[int, ...]
) -> Preparation:
    """Only the bulk of the pixels decides anything here, so a sample of them is enough."""
    is_reduced = sample.feature_map.band_map.projection is not None
    # Of reduced spectra, only the mean length is wanted.
    probes = _probes(sample, N_PROBES // 8 if is_reduced else N_PROBES)
    has_spectra = is_reduced or not (
        len(probes) == 1 or sample.feature_map.colour_space or _are_stains(probes)
    )
    commonest = np.sort(np.unique(probes.sum(axis=0), return_counts=True)[1])[-2:]
    is_drawing = bool(commonest.sum() >= (1 - constants.DRAWING_REST) * probes.shape[1])
    gains = noise = None
    if len(probes) > 1 and not has_spectra and not sample.feature_map.colour_space:
        # Stains have unrelated gains, so the brightest must not drown the rest.
        deviations = probes.std(axis=1)
        gains = (deviations.max() / np.where(deviations > 0, deviations, np.inf)).clip(1, MOST_GAIN)
    if not is_reduced:
        noise = estimate_noise(_amplified(sample, gains))
        gain = 0 if is_drawing else 1 if has_spectra else _grain_gain(probes)
        noise = noise._replace(grain=tuple(gain * level for level in noise.grain))
    block = None
    if settings.features != "values":
        block = fit_block(settings.features, sample, settings, shape)
    return Preparation(has_spectra, is_drawing, gains, noise, _usual_length(probes, sample), block)


def _probes(sample: Features, count: int) -> NDArray[f32]:
    """Evenly scattered valid pixels, as (channels, pixels)."""
    pixels = (np.arange(count) * np.sqrt(2) % 1 * sample.valid.size).astype(np.intp)
    pixels = pixels[sample.valid.take(pixels)]
    if len(pixels) < count // 4:
        pixels = np.flatnonzero(sample.valid)
        pixels = pixels[:: 1 + len(pixels) // count]
    return sample.values.reshape(len(sample.values), -1).take(pixels, axis=1)


def _are_stains(probes: NDArray[f32]) -> bool:
    """Whether most channels are mostly dark, with a long tail, as in fluorescence."""
    floors, medians = np.quantile(probes, [constants.FLOOR_QUANTILE, 0.5], axis=1)
    return bool(np.mean(medians - floors < constants.DARK_GROUND * probes.std(axis=1)) > 0.5)


def _amplified(features: Features, gains: NDArray[f32] | None) -> Features:
    if gains is None:
        return features
    values = features.values * gains.astype(f32).reshape(-1, *(1,) * features.valid.ndim)
    feature_map = replace(features.feature_map, noise=noise_level(values, features.valid))
    return replace(features, values=values, feature_map=feature_map)


def _grain_gain(probes: NDArray[f32]) -> float:
    """Grain matters beside the usual contrast, which bright specks make a part of the range."""
    contrast = max(probes.std(axis=1).max(), constants.LEAST_CONTRAST)
    return float(constants.GRAIN_GAIN * max(constants.USUAL_CONTRAST / contrast, 1))


def _black(features: Features) -> NDArray[f32]:
    """The features of a spectrum of zeros."""
    return -features.feature_map.low * f32(features.feature_map.gain)


def _usual_length(probes: NDArray[f32], sample: Features) -> float:
    """The mean length of the spectra, or 0 if their lengths are no brightness."""
    bands = sample.feature_map.band_map
    spectra = probes.T - _black(sample).astype(float)
    length = float(np.linalg.norm(spectra, axis=1).mean())
    is_signed = np.linalg.norm(spectra.mean(axis=0)) < length / 2
    return 0 if bands.by_angle or bands.offset or is_signed or length > FAR_FROM_BLACK else length


def _balanced(features: Features, usual_length: float) -> Features:
    """Magnify spectra, and bring their lengths closer, so that dark materials are told apart."""
    old, gain = features.feature_map, constants.SPECTRAL_GAIN
    if not usual_length and old.band_map.projection is None:
        return features
    feature_map = replace(old, gain=gain * old.gain, noise=gain * old.noise)
    if old.band_map.projection is not None:
        feature_map = replace(feature_map, n_outlining=constants.N_OUTLINING)
    if not usual_length:
        return replace(features, values=features.values * f32(gain), feature_map=feature_map)
    source, valid = features.values.reshape(len(old.low), -1), features.valid.ravel()
    values = np.empty_like(source)
    darkness, power = f32(constants.DARKNESS), f32(constants.SHADE_POWER)
    balance = partial(
        _balance, source, valid, _black(features), f32(usual_length), darkness, power, f32(gain)
    )
    spread(partial(balance, values), len(valid), CHUNK_PIXELS)
    return replace(features, values=values.reshape(features.values.shape), feature_map=feature_map)


@fast_kernel
def _balance(
    source: NDArray[f32],
    valid: NDArray[np.bool_],
    black: NDArray[f32],
    usual_length: f32,
    darkness: f32,
    power: f32,
    gain: f32,
    values: NDArray[f32],
    start: int,
    stop: int,
) -> None:
    factors, kept = np.zeros(stop - start, f32), gain * valid[start:stop].astype(f32)
    for channel, zero in enumerate(black):
        row = source[channel, start:stop]
        for i in range(len(row)):
            factors[i] += (row[i] - zero) * (row[i] - zero)
    for i in range(len(factors)):
        factors[i] = (np.sqrt(factors[i]) / usual_length + darkness) ** -power
    for channel, zero in enumerate(black):
        row, balanced = source[channel, start:stop], values[channel, start:stop]
        for i in range(len(row)):
            balanced[i] = ((row[i] - zero) * factors[i] + zero) * kept[i]


@kernel
def _sample(labels: NDArray[np.int32], step: int, pixels: NDArray[np.intp]) -> None:
    """Fill each label's row with some of its pixels, from about every `step`-th of the image.

    No label is left without: one with few repeats them.
    """
    count, n_slots = pixels.shape
    seen = np.zeros(count + 1, np.intp)
    for start in range(0, len(labels), step):
        # A multiplicative hash keeps the draws out of step with any pattern.
        chance = start * 0x9E3779B1 >> 12 & 0xFFFFF
        pixel = min(start + (chance * step >> 20), len(labels) - 1)
        label = labels[pixel]
        slot = seen[label] if seen[label] < n_slots else (chance & 0x3FF) * (seen[label] + 1) >> 10
        if label and slot < n_slots:
            pixels[label - 1, slot] = pixel
        seen[label] += 1
    for pixel in range(len(labels)):
        if labels[pixel] and not seen[labels[pixel]]:
            pixels[labels[pixel] - 1, 0], seen[labels[pixel]] = pixel, 1
    for row in range(count):
        for slot in range(seen[row + 1], n_slots):
            pixels[row, slot] = pixels[row, slot - seen[row + 1]]
