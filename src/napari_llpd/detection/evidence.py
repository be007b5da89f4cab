"""What a pixel's own spectrum says about being the target, before the graph is asked."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.bands import LARGEST
from ..superpixels.graph import SuperpixelGraph
from ..superpixels.runs import find_runs, sum_runs
from .constants import BACKGROUND_STEPS, FAULT_DISTANCE, LEAST_RARITY, MOST_CONTRAST, RARE_DISTANCE

SAMPLE_SIZE, N_TYPICAL = 20_000, 256


class Clues(NamedTuple):
    """Each is one value for each pixel, and higher for the target."""

    nearness: NDArray[f32]
    angle: NDArray[np.floating]
    fine_angle: NDArray[np.floating]
    contrast: NDArray[f32]


class Evidence:
    """Pixels whitened by the whole scene, from which clues about any example follow quickly.

    Parameters
    ----------
    values
        Components as (components, *spatial), strongest first. They are overwritten.
    superpixels, graph
        The labels, 0 where a pixel is left out, and their description.
    n_strong
        How many components all clues use. The rest serve only `fine_angle`.
    """

    def __init__(
        self,
        values: NDArray[f32],
        superpixels: NDArray[np.int32],
        graph: SuperpixelGraph,
        n_strong: int,
        seed: int,
    ) -> None:
        flat, labels = values.reshape(len(values), -1), superpixels.ravel()
        np.clip(flat, -LARGEST, LARGEST, out=flat)
        sample = np.flatnonzero(labels)
        if len(sample) > SAMPLE_SIZE:
            sample = np.sort(np.random.default_rng(seed).choice(sample, SAMPLE_SIZE, replace=False))
        self._centre, self._whitening = _fit_whitening(flat[:, sample].astype(np.float64))
        flat -= self._centre[:, np.newaxis]
        flat[:, labels == 0] = 0
        self.pixels = np.clip(self._whitening @ flat, -1e6, 1e6, out=flat)
        self._strong = strong = self.pixels[:n_strong]
        self._lengths = np.sqrt(_squares(strong) + 1)
        self._fine_lengths = np.sqrt(_squares(self.pixels) + 1)

        runs = find_runs(superpixels)
        means = sum_runs(values[:n_strong], runs, runs.labels, len(graph.sizes) + 1).T
        means[:, 1:] /= graph.sizes
        local = _fit_whitening(strong[:, sample] - means[:, labels[sample]], 1e-4)[1]
        self._local, self._local_pixels = local, local @ strong
        backgrounds = _backgrounds(means[:, 1:], graph).astype(f32)
        self._contrast = np.log1p(_squares(strong - backgrounds.take(labels - 1, axis=1)))
        self._typical = strong[:, sample[:: 1 + len(sample) // N_TYPICAL]]
        self._usual_isolation = np.median(self._isolation(self._typical, 1))

    def whitened(self, components: NDArray[f32]) -> NDArray[f32]:
        """One spectrum's components, treated as the pixels were."""
        return self._whitening @ (components - self._centre)

    def misfit(self, example: NDArray[f32]) -> float:
        """How far a whitened spectrum lies from the direction of any pixel, in each component.

        It is under 1 for a spectrum that the scene holds, even as a small part of a pixel.
        """
        reach = max(float(np.max(example @ self.pixels / self._fine_lengths)), 0)
        return (max(float(example @ example) - reach**2, 0) / len(example)) ** 0.5

    def clues(self, example: NDArray[f32]) -> Clues:
        """The clues for one whitened spectrum."""
        strong = example[: len(self._strong)]
        length, fine_length = np.sqrt(strong @ strong + 1), np.sqrt(example @ example + 1)
        gaps = _squares(self._local_pixels - (self._local @ strong)[:, np.newaxis])
        isolation = self._isolation(strong[:, np.newaxis], 0)[0]
        commonness = 1 / (1 + (isolation / (RARE_DISTANCE * self._usual_isolation)) ** 3)
        rarity = 1 - (1 - LEAST_RARITY) * commonness
        return Clues(
            nearness=-np.log(gaps + f32(len(strong) / 2)),
            angle=(strong / length) @ self._strong / self._lengths,
            fine_angle=(example / fine_length) @ self.pixels / self._fine_lengths,
            contrast=f32(rarity) * np.minimum(self._contrast, np.log(MOST_CONTRAST * length**2)),
        )

    def _isolation(self, spectra: NDArray[f32], n_skipped: int) -> NDArray[np.float64]:
        """A soft minimum of each column's squared distances to the typical pixels."""
        gaps = spectra[:, :, np.newaxis].astype(np.float64) - self._typical[:, np.newaxis]
        squares = np.sort(_squares(gaps), axis=1)[:, min(n_skipped, gaps.shape[2] - 1) :]
        return np.mean((1 + squares) ** -2, axis=1) ** -0.5


def _squares(columns: NDArray[np.floating]) -> NDArray[f32]:
    return np.einsum("c...,c...->...", columns, columns)


def _fit_whitening(
    sample: NDArray[np.float64], floor: float = 0
) -> tuple[NDArray[f32], NDArray[f32]]:
    """The mean, and a triangular whitening, so that the first components are white on their own."""
    distances = _squares(sample - np.median(sample[:, ::8], axis=1, keepdims=True))
    sample = sample[:, distances <= (FAULT_DISTANCE**2 * np.quantile(distances, 0.95) or np.inf)]
    centre = sample.mean(axis=1)
    sample = sample - centre[:, np.newaxis]
    covariance = sample @ sample.T / sample.shape[1]
    covariance += (floor + 1e-9 * covariance.trace() or 1) * np.eye(len(covariance))
    return centre.astype(f32), np.linalg.inv(np.linalg.cholesky(covariance)).astype(f32)


def _backgrounds(means: NDArray[np.float64], graph: SuperpixelGraph) -> NDArray[np.float64]:
    """What surrounds each superpixel. Unusual ones count for little, so a target is left out."""
    sums = np.vstack([means, np.ones(means.shape[1])])
    sums *= graph.sizes / (len(means) / 2 + _squares(means)) ** 2
    ends, others = graph.pairs.ravel(), graph.pairs[:, ::-1].ravel()
    shares = 1 / (1 + np.bincount(ends, minlength=len(graph.sizes)))
    for _ in range(BACKGROUND_STEPS):
        sums = np.array([row + np.bincount(ends, row[others], len(row)) for row in sums * shares])
    return sums[:-1] / sums[-1]
