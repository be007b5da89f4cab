"""Segments that grow from strokes, live as they are painted."""

from collections.abc import Callable

import numpy as np
from napari.layers import Labels

from ...controls.basic import Fold, Text, button, side_by_side
from ...layers.blank import add_paint_layer
from ...layers.edits import EditWatcher
from ..panel import ImagePanel


class StrokesFold(Fold):
    """While a layer of strokes is chosen here, `follow` is given it at each change."""

    def __init__(self, owner: ImagePanel, follow: Callable[[Labels], None]) -> None:
        self._owner, self._follow = owner, follow
        self._watcher = EditWatcher(owner.viewer, follow)
        self.layer = owner.layer_choice(
            "Strokes", "The Labels layer whose strokes the segments follow.", none="none"
        )
        self.new_button = button("New", "Add a layer for strokes, and pick up the brush.", self.new)
        self.next_button = button("Next label", "Paint with a label not yet used.", self.next_label)
        super().__init__(
            "Start over from strokes",
            Text("Paint each thing with its own label. What you paint replaces all the segments."),
            side_by_side(self.layer, self.new_button, self.next_button),
        )
        self.layer.native.parentWidget().layout().setStretch(0, 1)
        self.layer.changed.connect(self._chosen)
        self._chosen(None)

    def new(self) -> None:
        with self._owner.reporting():
            assert self._owner.source is not None
            self.layer.value = add_paint_layer(self._owner.viewer, self._owner.source, "strokes")

    def next_label(self) -> None:
        layer = self.layer.value
        with self._owner.reporting():
            layer.selected_label = int(np.max(layer.data)) + 1
            self._owner.viewer.layers.selection.active = layer
            layer.mode = "paint"

    def release(self) -> None:
        """Stop following the strokes. Their layer stays, and can be chosen again."""
        self.layer.value = None

    def keep_on_top(self) -> None:
        """Undo what a new layer does to a painter: covering the strokes and taking the brush."""
        layers, layer = self._owner.viewer.layers, self.layer.value
        if layer is not None and layers[-1] != layer:
            layers.move(layers.index(layer), len(layers))
            layers.selection.active = layer

    def _chosen(self, layer: Labels | None) -> None:
        self._owner.spared = () if layer is None else (layer,)
        self._watcher.watch(self._owner.spared)
        self.next_button.enabled = layer is not None
        if layer is not None:
            self._follow(layer)
