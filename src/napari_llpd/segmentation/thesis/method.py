"""The thesis's legs, and its eight methods with the parameters of its section V.3."""

from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...llpd.spanning_tree import Legs, euclidean_tree
from ...superpixels.sizing import Sizing
from ...tiling.division import Summary
from ..method import Method

REGION_SIZE = 10


@dataclass(frozen=True, eq=False)
class Placement:
    """Position and features as one vector, whose distances are those of thesis equation II.7."""

    position_weights: NDArray[np.float64]
    feature_weight: float

    @classmethod
    def of(cls, summary: Summary, alpha: float) -> Self:
        aspect = np.array(summary.aspect)
        return cls(alpha**0.5 * aspect / (aspect * summary.shape).max(), (1 - alpha) ** 0.5)

    def __call__(self, positions: NDArray[Any], features: NDArray[Any]) -> NDArray[np.float64]:
        weighted = [positions * self.position_weights, features * np.float64(self.feature_weight)]
        return np.ascontiguousarray(np.concatenate(weighted, axis=1))


class Thesis(Method):
    preset: ClassVar = {"legs": "euclidean", "colour_space": "rgb", "region_size": REGION_SIZE}
    uses = ("alpha",)
    sizing = Sizing(smallest=REGION_SIZE, largest=REGION_SIZE, most=inf)
    is_euclidean = True

    def legs(self) -> Legs:
        place = Placement.of(self.summary, self.settings.alpha)
        return euclidean_tree(place(self.graph.centres, self.graph.means).astype(np.float32))


_VARIANTS = {
    "I": {"to_pixels": "interpolation"},
    "E": {"to_pixels": "extension"},
    "E-sa": {"to_pixels": "extension", "smoothing": "after"},
    "E-sb": {"to_pixels": "extension", "smoothing": "before"},
}
PRESETS = {
    prefix + suffix: {**Thesis.preset, "distance": distance, **variant}
    for prefix, distance in (("LLPD", "llpd"), ("L2", "euclidean"))
    for suffix, variant in _VARIANTS.items()
}
