"""Checks that all scores share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

Truths = ArrayLike | Sequence[ArrayLike]


def checked_labels(
    labels: ArrayLike, name: str, shape: tuple[int, ...] | None = None
) -> np.ndarray:
    """Return a non-empty integer or boolean array, of the given shape if there is one."""
    if np.ma.is_masked(labels):
        raise TypeError(f"{name} is a masked array; pass its .data, and the valid pixels as mask")
    array = np.asarray(labels)
    if array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}; pass an array with a value per pixel")
    if array.dtype.kind not in "biu":
        raise TypeError(
            f"{name} has dtype {array.dtype}; pass integers or booleans, as from .astype(int)"
        )
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}; it must be {shape}, one value per pixel")
    return array


def checked_truths(truths: Truths, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Return a list of ground truths, from one array, a sequence of them or a stack."""
    if isinstance(truths, list | tuple):
        if not truths:
            raise ValueError("truths is empty; pass one label array or a list of them")
        is_single = np.shape(truths[0]) == shape[1:]
    else:
        truths = np.asanyarray(truths)
        is_single = truths.shape[1:] != shape or truths.size == 0
    if is_single:
        return [checked_labels(truths, "truths", shape)]
    return [checked_labels(truth, f"truths[{i}]", shape) for i, truth in enumerate(truths)]


def checked_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """Return the pixels to score as booleans, or None for all."""
    if mask is None:
        return None
    valid = checked_labels(mask, "mask", shape).astype(bool, copy=False)
    if not valid.any():
        raise ValueError("mask is False everywhere; it must be True at the pixels to score")
    return valid
