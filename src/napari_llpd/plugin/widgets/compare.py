"""The Compare widget."""

from typing import Any

import napari.viewer
import numpy as np

from ... import metrics
from ...images.raster import check_loadable
from ...images.resampling import resampled
from ...runtime import checkpoint
from ..controls.basic import Rows, Text, check_box, tip
from ..layers.source import layer_data
from ..layers.world import to_world
from .panel import Panel

_SCORES = {
    "Covering": "How well the segments cover the reference's, from 0 to 1. Higher is better.",
    "Rand index": "The share of pixel pairs on which the two agree. Higher is better.",
    "VI (bits)": "The variation of information: what either lacks of the other. Lower is better.",
    "Boundary F": "How well the boundaries match, from 0 to 1, in 2-D. Higher is better.",
}


class CompareWidget(Panel):
    """Score one Labels layer against another, as Berkeley's benchmark does."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer)
        self.scores: dict[str, float] = {}
        self.segments = self.layer_choice("Segments", "The Labels layer to score.")
        self.reference = self.layer_choice("Reference", "The Labels layer that is taken as true.")
        if len(self.reference.choices) > 1:
            self.reference.value = self.reference.choices[1]
        self.skips_zero = check_box(
            "Leave out 0 in the reference", "Score only the pixels that it gives a label.", True
        )
        self.head.add(self.segments, self.reference, self.skips_zero)
        self._readouts = {name: Text() for name in _SCORES}
        for name, readout in self._readouts.items():
            readout.label, readout.tooltip = name, tip(_SCORES[name])
        self._table = Rows(*self._readouts.values())
        self._table.visible = False
        self.body.add(self._table)
        halves = 1 + np.tri(16, dtype=np.uint8)
        self.warm_up(lambda: _score(halves, halves, None, True))

    def start(self) -> None:
        self._table.visible = False
        self.inputs = (self.segments.value, self.reference.value)
        if None in self.inputs or self.inputs[0] == self.inputs[1]:
            raise ValueError("Choose two different Labels layers.")
        labels, truth = (layer_data(layer).value for layer in self.inputs)
        check_loadable(max(labels.size, truth.size), "Each layer")
        grid, skips_zero = _grid(*self.inputs), self.skips_zero.value

        def done(scores: dict[str, float]) -> None:
            self.scores = scores
            for name, readout in self._readouts.items():
                readout.value = f"{scores[name]:.4f}" if name in scores else "2-D only"
            self._table.visible = True
            self.finish("Scored")

        self.jobs.submit("run", lambda: _score(labels, truth, grid, skips_zero), done)


def _grid(segments: Any, reference: Any) -> Any:
    """The matrix from the reference's pixels to the segments', or None to go pixel for pixel."""
    layers = (segments, reference)
    shapes = {layer_data(layer).value.squeeze().shape for layer in layers}
    n_placed = sum(not np.array_equal(to_world(each), np.eye(each.ndim + 1)) for each in layers)
    if segments.ndim == reference.ndim and n_placed >= (2 if len(shapes) == 1 else 1):
        return np.linalg.solve(to_world(segments, reference.units), to_world(reference))[:-1]
    if len(shapes) > 1:
        sizes = (f"{layer.name} has shape {layer.data.shape}" for layer in layers)
        raise ValueError(f"The layers must have one shape: {' and '.join(sizes)}.")
    return None


def _score(labels: Any, truth: Any, grid: Any, skips_zero: bool) -> dict[str, float]:
    checkpoint("Comparing regions")
    scored = np.broadcast_to(True, labels.shape)
    if grid is not None:
        labels, scored = (resampled(each, grid, truth.shape) for each in (labels, scored))
    labels, truth, scored = (np.array(each).squeeze() for each in (labels, truth, scored))
    if not scored.any():
        raise ValueError("The two layers do not overlap.")
    if skips_zero:
        scored &= truth != 0
    if not scored.any():
        raise ValueError("The reference is 0 everywhere, so nothing is left to score.")
    mask = None if scored.all() else scored
    scores = list(metrics.region_scores(labels, [truth], mask=mask))
    if labels.ndim == 2:
        checkpoint("Comparing boundaries")
        scores.append(metrics.boundary_f(labels, [truth], mask=mask))
    return dict(zip(_SCORES, scores, strict=False))
