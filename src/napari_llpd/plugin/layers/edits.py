"""Noticing that the user has changed a layer."""

from collections.abc import Callable, Iterable
from typing import Any

from napari.layers import Layer

from ..connections import Connections

_EVENTS = ("data", "paint", "labels_update", "visible", "translate", "scale", "affine", "units")


class EditWatcher:
    """Calls back after painting, filling, undoing, new data or a move, and now and then besides.

    It lasts only as long as its owner keeps it.
    """

    def __init__(self, viewer: Any, callback: Callable[[Layer], None]) -> None:
        self._dims, self._callback = viewer.dims, callback
        self._views: dict[Layer, Any] = {}
        self._connections = Connections()

    def watch(self, layers: Iterable[Layer]) -> None:
        """Watch these layers, in place of any others."""
        self._views = {layer: self._view(layer) for layer in layers}
        slots = {"set_data": self._redrawn} | dict.fromkeys(_EVENTS, self._edited)
        self._connections.replace(
            (layer.events[name], slot)
            for layer in self._views
            for name, slot in slots.items()
            if name in layer.events
        )

    def _edited(self, event: Any) -> None:
        self._callback(event.source)

    def _redrawn(self, event: Any) -> None:
        """Undo sends no event of its own, only the one that showing another slice also sends."""
        layer = event.source
        before, self._views[layer] = self._views[layer], self._view(layer)
        if before == self._views[layer]:
            self._callback(layer)

    def _view(self, layer: Layer) -> tuple[Any, ...]:
        window = layer.corner_pixels.tolist() if layer.multiscale else None
        hidden = [axis for axis in self._dims.not_displayed if axis >= self._dims.ndim - layer.ndim]
        return [self._dims.point[axis] for axis in hidden], self._dims.ndisplay, window
