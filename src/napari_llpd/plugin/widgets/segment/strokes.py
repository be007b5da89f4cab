"""Correcting a segmentation with strokes, live as they are painted."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Labels

from ...controls.basic import Fold, Text, button, side_by_side
from ...layers.blank import add_paint_layer
from ...layers.display import fingerprint
from ..panel import ImagePanel


class StrokesFold(Fold):
    """While a layer of strokes is chosen here, the segments follow it."""

    def __init__(self, owner: ImagePanel, apply: Callable[[Any], None]) -> None:
        self._owner, self._apply = owner, apply
        self._watched: Labels | None = None
        self._seen: int | None = None
        #: The strokes behind the result on show. It outlasts their being unchosen or removed.
        self.followed: Labels | None = None
        self.layer = owner.layer_choice(
            "Strokes", "The Labels layer whose strokes the segments follow.", none="none"
        )
        self.new_button = button("New", "Add a layer for strokes, and pick up the brush.", self.new)
        self.next_button = button("Next label", "Paint with a label not yet used.", self.next_label)
        super().__init__(
            "Correct with strokes",
            Text(
                "Paint a stroke on each thing, with its own label. Two labels are enough to start."
            ),
            side_by_side(self.layer, self.new_button, self.next_button),
            is_open=True,
        )
        self.layer.native.parentWidget().layout().setStretch(0, 1)
        self.layer.changed.connect(self._chosen)
        self._watch(None)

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
        with self.layer.changed.blocked():
            self.layer.value = self.followed = None
        self._watch(None)

    def keep_on_top(self) -> None:
        """Undo what a new layer does to a painter: covering the strokes and taking the brush."""
        layers, layer = self._owner.viewer.layers, self._watched
        if layer is not None and layers[-1] != layer:
            layers.move(layers.index(layer), len(layers))
            layers.selection.active = layer

    def _chosen(self) -> None:
        self._watch(self.layer.value)
        self._follow()

    def _watch(self, layer: Labels | None) -> None:
        for each, verb in ((self._watched, "disconnect"), (layer, "connect")):
            if each is not None:
                getattr(each.events.paint, verb)(self._follow)
                getattr(each.events.labels_update, verb)(self._follow)
                getattr(each.events.set_data, verb)(self._redrawn)
        owner = self._owner
        owner.spared = () if layer is None else (layer,)
        self._watched, self._seen = layer, None
        self.next_button.enabled = layer is not None

    def _redrawn(self) -> None:
        """Undo sends no event of its own, only the one that slicing also sends."""
        assert self._watched is not None
        seen, self._seen = self._seen, fingerprint(self._watched.data)
        if seen != self._seen:
            self._follow()

    def _follow(self) -> None:
        owner, layer = self._owner, self._watched
        source = owner.source
        if layer is None or source is None:
            return
        self.followed = layer

        def refined(frame: int | None, cut: Any) -> Any:
            # A copy, since the user paints on while this runs.
            strokes = source.labels(layer, frame).value.copy()
            painted = strokes[strokes != 0]
            is_enough = painted.size != 0 and bool(painted.min() != painted.max())
            return cut.refine(strokes) if is_enough else cut

        self._apply(refined)
