"""Listening to something that may be exchanged for another."""

from collections.abc import Callable, Iterable
from typing import Any


class Connections:
    """Pairs of a signal and a slot, which are connected until others replace them."""

    def __init__(self) -> None:
        self._pairs: list[tuple[Any, Callable[..., Any]]] = []

    def replace(self, pairs: Iterable[tuple[Any, Callable[..., Any]]] = ()) -> None:
        for signal, slot in self._pairs:
            signal.disconnect(slot)
        self._pairs = list(pairs)
        for signal, slot in self._pairs:
            signal.connect(slot)

    def to_layer(self, layer: Any, events: Iterable[str], slot: Callable[..., Any]) -> None:
        """Replace them with one slot for these events of a layer, or with nothing for None."""
        self.replace(() if layer is None else ((layer.events[name], slot) for name in events))
