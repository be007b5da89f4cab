"""The look-up of union-find, for kernels."""

from typing import Any

from numpy.typing import NDArray

from .kernels import kernel


@kernel
def find_root(parents: NDArray[Any], item: Any) -> Any:
    """The representative of `item`'s set. Halves the path on the way."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item
