"""Noticing that the user has changed a layer."""

from collections.abc import Callable, Iterable
from typing import Any

from napari.layers import Layer

_EVENTS = ("data", "paint", "labels_update", "visible", "translate", "scale", "affine", "units")


class EditWatcher:
    """Calls back after painting, filling, undoing, new data or a move, and now and then besides.

    It lasts only as long as its owner keeps it.
    """

    def __init__(self, viewer: Any, callback: Callable[[Layer], None]) -> None:
        self._dims, self._callback = viewer.dims, callback
        self._views: dict[Layer, Any] = {}

    def watch(self, layers: Iterable[Layer]) -> None:
        """Watch these layers, in place of any others."""
        self._link("disconnect")
        self._views = {layer: self._view(layer) for layer in layers}
        self._link("connect")

    def _link(self, verb: str) -> None:
        for layer in self._views:
            getattr(layer.events.set_data, verb)(self._redrawn)
            for name in _EVENTS:
                if name in layer.events:
                    getattr(layer.events[name], verb)(self._edited)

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
