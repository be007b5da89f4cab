"""What the pixels' scores become: labels, probabilities or uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.grid import FeatureGrid
from ..features.pyramid import resized
from ..runtime import spread
from .appearance import Appearance
from .learning.machine import Distances, Machine, softmax, widened
from .scoring import pixel_labels, pixel_scores

CHUNK_PIXELS, CHUNK_DISTANCES = 2**16, 2**18
# Where two classes meet, blur makes a line of values that belong to neither, narrower than this.
RIM = 5


@dataclass(frozen=True, eq=False)
class Scored:
    """An image or tile under a machine, with its `paths` and its flat `painted` pixels."""

    appearance: Appearance
    machine: Machine
    paths: FeatureGrid | None
    painted: NDArray[np.intp]
    painted_labels: NDArray[np.int32]

    @cached_property
    def scores(self) -> NDArray[f32]:
        """As (classes, pixels)."""
        classes = self.machine.classes
        scores = pixel_scores(self.appearance, self.machine, self.paths).reshape(len(classes), -1)
        scores[:, self.painted] = classes[:, np.newaxis] == self.painted_labels
        return scores


class Output(NamedTuple):
    """`make` gives a new array, which is 0 where a pixel is not valid."""

    make: Callable[[Scored], NDArray[Any]]
    dtype: type
    per_class: bool = False


def _labels(scored: Scored) -> NDArray[np.int32]:
    labels = pixel_labels(scored.appearance, scored.machine, scored.paths)
    is_valid = scored.appearance.given_valid.ravel()[scored.painted]
    labels.ravel()[scored.painted] = scored.painted_labels * is_valid
    return labels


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
    valid, flat = scored.appearance.given_valid, scored.scores
    values = np.empty((n_values, valid.size), f32)

    def fill(start: int, stop: int) -> None:
        chunk = softmax(flat[:, start:stop] * f32(scored.machine.sharpness), axis=0)
        values[:, start:stop] = convert(chunk) * valid.ravel()[start:stop]

    spread(fill, valid.size, CHUNK_PIXELS)
    return values.reshape(n_values, *valid.shape)


def _unlike_every_class(appearance: Appearance, machine: Machine) -> NDArray[np.bool_]:
    """The given pixels whose values are far from all that were painted, less thin rims."""
    from scipy import ndimage

    values = appearance.blurred.reshape(len(appearance.blurred), -1)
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


LABELS, KNOWN_LABELS = Output(_labels, np.int32), Output(_known_labels, np.int32)
PROBABILITIES, UNCERTAINTY = Output(_probabilities, f32, True), Output(_uncertainty, f32)
