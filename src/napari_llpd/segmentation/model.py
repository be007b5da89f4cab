"""What was learnt from an image, for any number of segments. It holds no pixels."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..embedding.affinity import Affinity, euclidean_affinity, llpd_affinity
from ..embedding.eigenpairs import Eigenpairs, eigengap, solve
from ..llpd.dendrogram import Dendrogram
from ..runtime import checkpoint
from .method import Method
from .thesis.method import Placement

N_EIGENVALUES = 21


class Model:
    """The scaling, the fitted method with its dendrogram, and their embedding."""

    def __init__(self, method: Method, batch: int = 1) -> None:
        """Eigenpairs are solved for in multiples of `batch`, so that re-cuts can share them."""
        self.method, self.settings, self.batch = method, method.settings, batch
        self.graph, self.feature_map = method.graph, method.summary.feature_map
        self.placement = Placement.of(method.summary, self.settings.alpha)
        self._eigenpairs: dict[int, Eigenpairs] = {}

    @property
    def tree(self) -> Dendrogram:
        return self.method.tree

    @cached_property
    def points(self) -> NDArray[np.float64]:
        """The thesis's reduced data set: a row for each superpixel."""
        return self.placement(self.graph.centres, self.graph.means)

    @cached_property
    def affinity(self) -> Affinity:
        if self.settings.distance == "euclidean":
            return euclidean_affinity(self.points, self.settings.bandwidth)
        return llpd_affinity(self.tree, self.settings.bandwidth)

    def count(self) -> int:
        """The automatic number of segments."""
        return self.method.count() or eigengap(self.eigenvalues(1))

    def batched(self, count: int) -> int:
        return -(-count // self.batch) * self.batch

    def eigenpairs(self, count: int) -> Eigenpairs:
        """At least `count` eigenpairs, if there are so many superpixels."""
        count = self.batched(count)
        if (found := self._eigenpairs.get(count)) is None:
            affinity = self.affinity
            checkpoint("Embedding")
            found = solve(affinity, count, self.settings.seed)
            self._eigenpairs = dict([*list(self._eigenpairs.items())[-2:], (count, found)])
        return found

    def eigenvalues(self, n_segments: int) -> NDArray[np.float64]:
        """Enough eigenvalues to show the gap after `n_segments`."""
        count = max(N_EIGENVALUES, n_segments + 1)
        return self.eigenpairs(count).eigenvalues[:count]

    def coordinates(self, n_segments: int) -> NDArray[np.float64]:
        """The superpixels' embedding, as rows."""
        return self.eigenpairs(n_segments).coordinates(n_segments)
