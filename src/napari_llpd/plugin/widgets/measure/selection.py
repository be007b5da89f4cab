"""Keeping a table's selected row and a layer's selected label the same."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Labels

from ...connections import Connections
from ...controls.basic import check_box
from ...controls.table import TableView
from ...layers.classes import class_colours, set_class_colours
from ...layers.source import Source
from ...layers.world import to_world

_EVENTS = ("selected_label", "colormap", "show_selected_label")
# napari stalls on a list of more colours than this.
_MOST_RECOLOURED = 2000


class Selection:
    """The table's `view`, and the check boxes that act on the selected label."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._layer: Labels | None = None
        self._source: Source | None = None
        self._layer_events = Connections()
        self.view = TableView(self._colour_of)
        self.view.chosen.connect(self._row_chosen)
        self.background = check_box(
            "Background", "Draw the selected label clear, so that it tints and hides nothing."
        )
        self.background.changed.connect(self._set_background)
        self.alone = check_box("Show alone", "Hide every label but the selected one.")
        self.alone.changed.connect(self._show_alone)
        self.update()

    def follow(self, layer: Labels | None, source: Source | None) -> None:
        """Go by this layer, which the table has measured on this source."""
        self._layer_events.to_layer(layer, _EVENTS, self.update)
        self._layer, self._source = layer, source

    def update(self, _: Any = None, scroll: bool = True) -> None:
        """Select the row of the layer's selected label, in the frame on show."""
        layer, source = self._layer, self._source
        if layer is not None and source is not None:
            label, frame = layer.selected_label, source.frame_at(self._viewer.dims.point)
            self.view.select({"label": label, "frame": frame}, scroll)
            self.view.redraw()
            with self.background.changed.blocked(), self.alone.changed.blocked():
                self.background.value = label != 0 and self._colour_of(label)[3] == 0
                self.alone.value = layer.show_selected_label
        has_row = "label" in self.view.selected
        self.background.enabled = has_row and len(self.view.labels) <= _MOST_RECOLOURED
        self.alone.enabled = layer is not None

    def pick(self, position: Sequence[float]) -> bool:
        """Select the label at a position in the world. Tells whether there is one."""
        layer, dims = self._layer, self._viewer.dims
        # In napari's other modes a click paints, or picks by itself.
        if layer is None or not layer.visible or layer.mode != "pan_zoom":
            return False
        ray = self._viewer.scene.camera.calculate_nd_view_direction(dims.ndim, dims.displayed)
        found = layer.get_value(
            position, view_direction=ray, dims_displayed=list(dims.displayed), world=True
        )
        if label := found[-1] if isinstance(found, tuple) else found:
            layer.selected_label = int(label)
        return bool(label)

    def _colour_of(self, label: int) -> Sequence[float]:
        return (0, 0, 0, 0) if self._layer is None else class_colours(self._layer, [label])[label]

    def _row_chosen(self, row: dict[str, Any]) -> None:
        if self._layer is not None and self._source is not None:
            _bring_into_view(self._viewer, self._source, row)
            self._layer.selected_label = int(row.get("label", self._layer.selected_label))
            self.update(scroll=False)

    def _set_background(self, is_background: bool) -> None:
        if (layer := self._layer) is not None:
            # Every label is given its colour, or those that share this one's would vanish too.
            label = layer.selected_label
            colours = class_colours(layer, [label, *self.view.labels])
            set_class_colours(layer, colours | {label: (*colours[label][:3], 1.0 - is_background)})

    def _show_alone(self, is_alone: bool) -> None:
        if self._layer is not None:
            self._layer.show_selected_label = is_alone


def _bring_into_view(viewer: Any, source: Source, row: dict[str, Any]) -> None:
    """Go to a row's frame and plane, and pan to its centre if that is out of sight."""
    dims, camera = viewer.dims, viewer.scene.camera
    headings = [f"centre {letter}" for letter in "uvwzyx"[-len(source.shape) :]]
    axes = dict(zip(source.spatial_axes, headings, strict=True)) | {source.time_axis: "frame"}
    known = {axis: row[name] for axis, name in axes.items() if axis is not None and name in row}
    pixel = [round(known.get(axis, 0)) for axis in range(source.ndim)]
    world = to_world(source.layer, dims.units, source.level) @ [*pixel, 1]
    target = {dims.ndim - source.ndim + axis: world[axis] for axis in known}
    for axis in target.keys() - dims.displayed:
        dims.set_point(axis, target[axis])
    if dims.ndisplay == 2 and target.keys() >= set(dims.displayed):
        centre = np.array([target[axis] for axis in dims.displayed])
        if np.any(2 * np.abs(centre - camera.center[1:]) * camera.zoom > viewer.canvas.size):
            camera.center = tuple(centre)
