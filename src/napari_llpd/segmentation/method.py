"""What a kind of legs brings to the one pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..features.values import Features
from ..llpd.dendrogram import Dendrogram
from ..llpd.spanning_tree import Legs
from ..runtime import checkpoint
from ..superpixels.sizing import Sizing
from ..tiling.blocks import Labeller, Lookup
from ..tiling.division import Analysis, Summary
from .settings import SegmentSettings


class Method(ABC):
    """The class says what to measure. An instance is fitted to that, and never sees pixels."""

    #: The settings of the preset of the same name.
    preset: ClassVar[Mapping[str, Any]]
    #: The settings that it uses beyond those of the pipeline.
    uses: ClassVar[tuple[str, ...]] = ()
    sizing: ClassVar[Sizing]
    #: Whether a leg is the plain distance in features and position, between any two superpixels.
    is_euclidean: ClassVar[bool] = False

    def __init__(self, summary: Summary, settings: SegmentSettings) -> None:
        self.summary, self.graph, self.settings = summary, summary.graph, settings

    @classmethod
    def sizing_for(cls, settings: SegmentSettings) -> Sizing:
        return cls.sizing

    @staticmethod
    def analysis(sample: Features, settings: SegmentSettings, shape: tuple[int, ...]) -> Analysis:
        """`shape` is the whole image's, since the sample may be a stack of patches."""
        return Analysis()

    @abstractmethod
    def legs(self) -> Legs:
        """Legs that connect all superpixels."""

    @cached_property
    def tree(self) -> Dendrogram:
        checkpoint("Linking superpixels")
        return Dendrogram.from_legs(self.legs(), len(self.graph.sizes))

    def tree_for(self, n_segments: int) -> Dendrogram:
        """A tree with the same top `n_segments` clusters, which may be quicker to find."""
        return self.tree

    def count(self) -> int | None:
        """The automatic number of segments, or None to leave that to the eigengap."""
        return None

    def labeller(self, segments: NDArray[np.int32]) -> Labeller:
        """Its own step to pixels from the superpixels' labels, which count from 1 without gaps."""
        return Lookup(segments)
