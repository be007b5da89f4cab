"""Choosing a class of a Labels layer, and separating it into objects."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd
from napari.layers import Labels

from ....measurement.objects import separate_objects
from ....runtime import map_with_progress
from ...controls.basic import Choice
from ...layers.outputs import Output, labels_output
from ...layers.source import Frame, Source
from .sheet import frame_inputs

# Label 0 is no class, so it stands for all of them.
_TOGETHER = 0
# A layer with more labels than this holds objects already.
_MOST_CLASSES = 50
_COVERED = 0.9


class ClassChoice(Choice):
    """The classes of `layer`, which stay on offer while the objects found in it are measured."""

    def __init__(self) -> None:
        super().__init__("Class", "The class to separate into single objects.")
        self.layer: Labels | None = None
        self._is_picked = False
        self.changed.connect(self._picked)

    def offer_classes(self, layer: Labels, table: pd.DataFrame, source: Source) -> None:
        """List the labels of a layer's table, and keep the user's choice among them."""
        is_kept = self._is_picked = self._is_picked and layer is self.layer
        few = table if table["label"].nunique() <= _MOST_CLASSES else table[:0]
        sizes = few.groupby("label")["size"].sum()
        names = few.groupby("label")["name"].first() if "name" in few else {}
        labels = sorted({*sizes.index.tolist(), *[self.value] * is_kept} - {_TOGETHER})
        choices = [(f"{label} {names.get(label, '')}".strip(), label) for label in labels]
        # Where classes cover the image, the largest is usually what the objects lie on.
        n_frames = few["frame"].nunique() if "frame" in few else 1
        covers = len(sizes) > 1 and sizes.sum() > _COVERED * n_frames * math.prod(source.shape)
        usual = int(sizes.nlargest(2).index[1]) if covers else _TOGETHER
        self.layer = layer
        self.offer([("all labels together", _TOGETHER), *choices], self.value if is_kept else usual)

    def pick(self, label: int) -> None:
        if label in self.choices:
            self.value, self._is_picked = label, True

    def _picked(self) -> None:
        self._is_picked = True


def objects_output(
    layer: Labels, label: int, source: Source, mask: Labels | None, settings: dict[str, Any]
) -> tuple[Output, list[int]]:
    """The objects of one class in each of the source's frames, and how many there are."""

    def frame_objects(frame: Frame) -> Any:
        labels, image = frame_inputs(layer, source, frame)
        inside = labels.data != 0 if label == _TOGETHER else labels.data == label
        if mask is not None:
            inside &= source.labels(mask, frame).value.reshape(inside.shape) != 0
        return separate_objects(replace(labels, data=inside), image, **settings)

    frames = map_with_progress(frame_objects, source.frames, "Frame")
    counts = [int(frame.max()) for frame in frames]
    role = "objects" if label == _TOGETHER else f"class {label} objects"
    return labels_output(source, role, frames, max(counts)), counts
