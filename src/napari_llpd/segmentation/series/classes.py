"""One set of materials for many frames or files, found in a few key frames.

Segmenting those together finds materials that no one of them has all of. But where they differ in
more than their light it tells them apart, and one frame's classes do better, since a classifier
allows for brightness. The classes are kept that best match what each frame shows on its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...images.raster import Raster
from ...metrics.regions import vi
from ..pipeline import segment_raster
from ..result import Segmentation
from ..settings import SegmentSettings
from .key_image import joined, parted

if TYPE_CHECKING:
    from ...classification.classifier import Classifier

# So many frames judge the classes, and so many offer their own.
MOST_JUDGES, MOST_RIVALS = 6, 3
# In normalised mutual information. Classes that tell frames apart lose 0.4 or more, and chance 0.1.
LEAST_GAIN = 0.25


@dataclass(frozen=True, eq=False)
class Classes:
    """The segmentation of some `frames`, joined into one image."""

    key: Segmentation
    frames: list[Raster]

    @cached_property
    def labels(self) -> list[Any]:
        """Each frame's."""
        return list(map(self.frames[0].unsqueezed, parted(self.key.labelled(), len(self.frames))))

    @cached_property
    def classifier(self) -> "Classifier":
        return self.key.classifier_from(self.frames, self.labels)

    def classifier_of(self, only: list[int]) -> "Classifier":
        examples = [labels * np.isin(labels, only) for labels in self.labels]
        return self.key.classifier_from(self.frames, examples)


def find_classes(frames: list[Raster], settings: SegmentSettings) -> Classes:
    """The classes of all these frames, or of one, whichever carry best to the others."""
    best = together = Classes(segment_raster(joined(frames), settings), frames)
    # Frames that are taken in tiles are too large to be labelled several times over.
    if len(frames) == 1 or frames[0].is_lazy or together.key.n_segments < 2:
        return together
    judges = frames[:: -(-len(frames) // MOST_JUDGES)]
    own = [Classes(segment_raster(frame, settings), [frame]) for frame in judges]
    usual = [
        _agreement(together.labels[frames.index(frame)], each.labels[0])
        for frame, each in zip(judges, own, strict=True)
    ]
    fullest = [each for each in own if each.key.n_segments >= (settings.n_segments or 2)]
    best_gain = LEAST_GAIN
    for rival in fullest[:: len(fullest) // MOST_RIVALS or 1][:MOST_RIVALS]:
        others = [at for at, each in enumerate(own) if each is not rival]
        if np.mean([1 - usual[at] for at in others]) <= best_gain:
            continue
        found = (
            _agreement(rival.classifier.predict(judges[at]), own[at].labels[0]) for at in others
        )
        gain = np.mean(list(found)) - np.take(usual, others).mean()
        if gain > best_gain:
            best, best_gain = rival, gain
    return best


def _agreement(first: Any, second: Any) -> float:
    """Normalised mutual information, where there are labels."""
    is_labelled = np.asarray(second) > 0
    first, second = (np.asarray(labels)[is_labelled][np.newaxis] for labels in (first, second))
    entropies = sum(vi(labels, np.ones_like(labels)) for labels in (first, second))
    return 1 - vi(first, second) / entropies if entropies else 1.0
