"""What the pixels' scores become: labels, probabilities or uncertainty."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.pyramid import resized
from ..features.texture import N_MEASURES
from ..runtime import kernel, spread
from .appearance import Appearance
from .learning.machine import Distances, Machine, softmax, widened

CHUNK_PIXELS, CHUNK_DISTANCES = 2**16, 2**18
# Where two classes meet, blur makes a line of values that belong to neither, narrower than this.
RIM = 5


class Scored(NamedTuple):
    """The (classes, *spatial) `scores` of an image or tile, and its flat `painted` pixels."""

    appearance: Appearance
    machine: Machine
    scores: NDArray[f32]
    painted: NDArray[np.intp]


class Output(NamedTuple):
    """`make` gives a new array, which is 0 where a pixel is not valid."""

    make: Callable[[Scored], NDArray[Any]]
    dtype: type
    per_class: bool = False


def _labels(scored: Scored) -> NDArray[np.int32]:
    valid, flat = scored.appearance.given_valid, scored.scores.reshape(len(scored.scores), -1)
    labels = np.empty(valid.size, np.int32)

    def choose(start: int, stop: int) -> None:
        _choose(flat, scored.machine.classes, start, valid.ravel()[start:stop], labels[start:stop])

    spread(choose, labels.size, 2 * CHUNK_PIXELS)
    return labels.reshape(valid.shape)


def _known_labels(scored: Scored) -> NDArray[np.int32]:
    is_unknown = _unlike_every_class(scored.appearance, scored.machine)
    is_unknown.ravel()[scored.painted] = False
    return _labels(scored) * ~is_unknown


def _probabilities(scored: Scored) -> NDArray[f32]:
    return _from_probabilities(scored, len(scored.scores), lambda chunk: chunk)


def _uncertainty(scored: Scored) -> NDArray[f32]:
    def closeness(chunk: NDArray[f32]) -> NDArray[f32]:
        best, second = np.zeros((2, chunk.shape[1]), f32)
        for row in chunk:
            best, second = np.maximum(best, row), np.maximum(second, np.minimum(best, row))
        return 1 - (best - second)

    return _from_probabilities(scored, 1, closeness)[0]


def _from_probabilities(
    scored: Scored, n_values: int, convert: Callable[[NDArray[f32]], NDArray[f32]]
) -> NDArray[f32]:
    valid, flat = scored.appearance.given_valid, scored.scores.reshape(len(scored.scores), -1)
    values = np.empty((n_values, valid.size), f32)

    def fill(start: int, stop: int) -> None:
        chunk = softmax(flat[:, start:stop] * f32(scored.machine.sharpness), axis=0)
        values[:, start:stop] = convert(chunk) * valid.ravel()[start:stop]

    spread(fill, valid.size, CHUNK_PIXELS)
    return values.reshape(n_values, *valid.shape)


def _unlike_every_class(appearance: Appearance, machine: Machine) -> NDArray[np.bool_]:
    """The given pixels whose values are far from all that were painted, less thin rims."""
    from scipy import ndimage

    bank, n_channels = appearance.grids[0], machine.samples.shape[1]
    means = resized(bank.values[N_MEASURES:][:n_channels], bank.steps, appearance.shape)
    values = (means + appearance.details[n_channels:]).reshape(n_channels, -1)
    excess, table = np.empty(values.shape[1], f32), Distances(machine.samples).table
    table[-1] -= np.square(machine.radii)

    def measure(start: int, stop: int) -> None:
        excess[start:stop] = (table.T @ widened(values[:, start:stop].T).T).min(axis=0)

    spread(measure, len(excess), CHUNK_DISTANCES // len(machine.samples))
    is_far = (excess > 0).reshape(appearance.shape)
    side = (1,) * (is_far.ndim - 2) + (RIM, RIM)
    is_far = ndimage.maximum_filter(ndimage.minimum_filter(is_far, side), side)
    zooms = tuple(1 / zoom for zoom in appearance.zooms)
    return resized(is_far[np.newaxis].astype(f32), zooms, appearance.given_valid.shape)[0] > 0.5


@kernel
def _choose(
    scores: NDArray[f32],
    classes: NDArray[np.int32],
    start: int,
    valid: NDArray[np.bool_],
    labels: NDArray[np.int32],
) -> None:
    best = np.empty(len(labels), f32)
    for i in range(len(labels)):
        best[i], labels[i] = -np.inf if valid[i] else np.inf, 0
    for k in range(len(classes)):
        score, label = scores[k, start : start + len(labels)], classes[k]
        for i in range(len(labels)):
            labels[i] += (label - labels[i]) * np.int32(score[i] > best[i])
            best[i] = max(best[i], score[i])


LABELS, KNOWN_LABELS = Output(_labels, np.int32), Output(_known_labels, np.int32)
PROBABILITIES, UNCERTAINTY = Output(_probabilities, f32, True), Output(_uncertainty, f32)
