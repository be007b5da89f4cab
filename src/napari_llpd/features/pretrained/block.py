"""DINOv2's features of any image: plane by plane, in windows that fade into each other."""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...runtime import checkpoint
from ..grid import FeatureGrid, principal_axes
from ..values import Features
from .network import N_FEATURES, PATCH, Network
from .picture import Mixing, fit_mixing, picture_of
from .weights import SHA256, load_network

# The network was trained on 37×37 cells. A window may be a little larger, which saves a split.
TRAINED_SIDE = 37
WINDOW_CELLS, WINDOW_SIDE, OVERLAP = 1800, 56, 8
# The automatic scale enlarges a plane towards the trained size, by this much at most. It reduces
# an image that would have more than so many cells, but leaves a plane the fewest.
LARGEST_SCALE, AFFORDABLE_CELLS, FEWEST_CELLS = 4, 2**16, 16**2
# This many directions of the tokens are dropped, since they tell where a cell lies in its window.
N_POSITION_AXES = 16
# The stated limit. The features of this many cells take 0.8 GB.
MAX_CELLS = 2**19


@dataclass(frozen=True)
class DinoBlock:
    """The last tokens of the image enlarged by `scale`, less their position and at unit length."""

    scale: float
    mixing: Mixing | None
    weights_hash: str = SHA256
    weights_folder: str | None = None

    name = "dinov2"

    def __post_init__(self) -> None:
        if self.weights_hash != SHA256:
            raise ValueError(
                f"these features came from DINOv2 weights with the SHA-256 {self.weights_hash}, "
                f"and this version uses {SHA256}. Fit again"
            )

    @property
    def reach(self) -> int:
        return math.ceil(OVERLAP / 2 * PATCH / self.scale)

    def __call__(self, features: Features) -> FeatureGrid:
        cells = cell_counts(features.shape, features.aspect, self.scale)
        network = load_network(self.weights_folder)
        steps = np.divide(features.shape, cells)
        tokens = np.zeros((N_FEATURES, *cells), f32)
        parts = list(itertools.product(np.ndindex(cells[:-2]), _windows(*cells[-2:])))
        for done, (plane, (rows, columns)) in enumerate(parts):
            checkpoint("Running DINOv2", done / len(parts) if len(parts) > 1 else None)
            box = np.array([[rows.start, rows.stop], [columns.start, columns.stop]])
            height, width = np.ptp(box, axis=1).tolist()
            shape = (PATCH * height, PATCH * width)
            picture = picture_of(features, self.mixing, plane, box * steps[-2:, np.newaxis], shape)
            if picture is not None:
                found, axes = network(picture), _position_axes(network)
                found -= found @ axes.T @ axes
                weights = np.outer(_fade(height), _fade(width))
                tokens[:, *plane, rows, columns] += found.transpose(2, 0, 1) * weights
        # Unit length also undoes the sum of the weights.
        tokens /= np.maximum(np.sqrt(np.einsum("f...,f...->...", tokens, tokens)), f32(1e-12))
        return FeatureGrid(tokens, tuple(steps.tolist()))


def fit_dinov2(
    sample: Features, shape: tuple[int, ...], scale: float, weights_folder: str | None
) -> DinoBlock:
    """Choose the colours from `sample`, and check the limit on the whole image's `shape`."""
    cell_counts(shape, sample.aspect, scale)
    # Here a download shows its progress and can be cancelled, as it cannot within a tile.
    load_network(weights_folder)
    return DinoBlock(scale, fit_mixing(sample), weights_folder=weights_folder)


def automatic_scale(
    shape: tuple[int, ...], aspect: tuple[float, ...], cell_size: float | None = None
) -> float:
    """1, or what gives `cell_size`; but more for a small image, and less for a very large one."""
    n_cells = math.prod(_plane_lengths(shape, aspect)) / PATCH**2
    if cell_size is None:
        wanted = max(n_cells, TRAINED_SIDE**2)
    else:
        wanted = max(n_cells * (PATCH * min(aspect[-2:]) / cell_size) ** 2, FEWEST_CELLS)
    affordable = max(AFFORDABLE_CELLS / math.prod(shape[:-2]), FEWEST_CELLS)
    return min(math.sqrt(min(wanted, affordable) / n_cells), LARGEST_SCALE)


def cell_counts(shape: tuple[int, ...], aspect: tuple[float, ...], scale: float) -> tuple[int, ...]:
    """The cells along each axis. An image with more than the limit is refused."""
    in_plane = (max(1, round(length * scale / PATCH)) for length in _plane_lengths(shape, aspect))
    cells = (*shape[:-2], *in_plane)
    if math.prod(cells) > MAX_CELLS:
        raise ValueError(
            f"image of shape {shape} has {math.prod(cells):,} squares of {PATCH} pixels at "
            f"feature_scale={scale:.3g}, and DINOv2 takes at most {MAX_CELLS:,}. "
            "Lower feature_scale, crop the image, or use features='texture'"
        )
    return cells


@lru_cache(maxsize=1)
def _position_axes(network: Network) -> NDArray[f32]:
    """The directions in which the tokens of plain noise differ, as only their places do.

    Left in, they make a classifier learn where strokes lay, and they outline each window.
    """
    side = TRAINED_SIDE * PATCH
    # RandomState's numbers are the same in every NumPy, so a saved classifier keeps its meaning.
    noise = np.random.RandomState(0).normal(0.45, 0.2, (3, side, side)).clip(0, 1)
    tokens = network(noise.astype(f32)).reshape(-1, N_FEATURES)
    return principal_axes(tokens, N_POSITION_AXES)


def _plane_lengths(shape: tuple[int, ...], aspect: tuple[float, ...]) -> list[float]:
    """A plane's height and width in square pixels."""
    sizes = aspect[-2:]
    return [length * size / min(sizes) for length, size in zip(shape[-2:], sizes, strict=True)]


def _windows(n_rows: int, n_columns: int) -> list[tuple[slice, slice]]:
    """Overlapping windows of equal size that cover a plane of cells."""
    side = min(WINDOW_SIDE, WINDOW_CELLS // min(n_rows, n_columns, math.isqrt(WINDOW_CELLS)))
    return list(itertools.product(_spans(n_rows, side), _spans(n_columns, side)))


def _spans(length: int, most: int) -> list[slice]:
    count = max(1, math.ceil((length - OVERLAP) / (most - OVERLAP)))
    size = math.ceil((length + (count - 1) * OVERLAP) / count)
    return [slice(at, at + size) for at in np.linspace(0, length - size, count).astype(int)]


def _fade(length: int) -> NDArray[f32]:
    """Weights that rise from each end of a window across the overlap."""
    inset = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.minimum(inset / OVERLAP, 1).astype(f32)
