"""Boundary precision, recall and F."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .inputs import Truths, checked_labels, checked_mask, checked_truths
from .matching import match_pixels

_TOLERANCE = 0.0075


class BoundaryCounts(NamedTuple):
    """Numbers of boundary pixels. To pool several images, add these field by field.

    Attributes
    ----------
    n_correct, n_drawn : int
        The segmentation's boundary pixels that match in any ground truth, and all of them.
    n_found, n_true : int
        The ground truths' boundary pixels that match, and all of them, summed over the truths.
    """

    n_correct: int
    n_drawn: int
    n_found: int
    n_true: int

    @property
    def precision(self) -> float:
        """The share of the drawn boundary that is correct; 1 if none is drawn."""
        return self.n_correct / self.n_drawn if self.n_drawn else 1.0

    @property
    def recall(self) -> float:
        """The share of the true boundaries that is found; 1 if there are none."""
        return self.n_found / self.n_true if self.n_true else 1.0

    @property
    def f(self) -> float:
        """The harmonic mean of precision and recall."""
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


def boundary_f(
    labels: ArrayLike,
    truths: Truths,
    *,
    mask: ArrayLike | None = None,
    tolerance: float = _TOLERANCE,
) -> float:
    """Compute the F measure of the boundaries, from 0 to 1; higher is better.

    The arguments are those of `boundary_counts`, which also gives precision and recall.
    """
    return boundary_counts(labels, truths, mask=mask, tolerance=tolerance).f


def boundary_counts(
    labels: ArrayLike,
    truths: Truths,
    *,
    mask: ArrayLike | None = None,
    tolerance: float = _TOLERANCE,
) -> BoundaryCounts:
    """Match thinned boundaries one to one, with each ground truth in turn.

    Parameters
    ----------
    labels : (rows, columns) array of int or bool
        A segmentation. 0 is a label like any other.
    truths : array or list of arrays
        One or several ground truths, as label arrays with the shape of `labels`.
    mask : array of bool, optional
        True at the pixels to score. The mask's own outline is no boundary.
    tolerance : float
        The farthest that matched pixels may lie apart, as a share of the image diagonal.

    Returns
    -------
    BoundaryCounts
        The counts, with `precision`, `recall` and `f`.
    """
    drawn = boundary_map(labels, mask=mask)
    true = [boundary_map(truth, mask=mask) for truth in checked_truths(truths, drawn.shape)]
    return match_boundaries(drawn, true, tolerance=tolerance)


def boundary_map(labels: ArrayLike, *, mask: ArrayLike | None = None) -> np.ndarray:
    """Mark the boundaries of a 2-D segmentation with lines one pixel wide.

    A pixel is marked if the 2×2 block of which it is the top left holds two labels side by side,
    both inside `mask`. The marks are then thinned.
    """
    from skimage.morphology import thin

    labels = _checked_plane(labels, "labels")
    across, down = labels[:, 1:] != labels[:, :-1], labels[1:] != labels[:-1]
    if (valid := checked_mask(mask, labels.shape)) is not None:
        across &= valid[:, 1:] & valid[:, :-1]
        down &= valid[1:] & valid[:-1]
    marks = np.zeros(labels.shape, bool)
    marks[:, :-1] = across
    marks[:-1] |= down
    marks[:-1, :-1] |= across[1:] | down[:, 1:]
    return thin(marks)


def match_boundaries(
    boundary: ArrayLike, truths: Truths, *, tolerance: float = _TOLERANCE
) -> BoundaryCounts:
    """Do the work of `boundary_counts` on arrays from `boundary_map`.

    Use it to thin the ground truths only once when scoring many segmentations of an image.
    """
    if not isinstance(tolerance, Real) or not 0 <= tolerance <= 1:
        raise ValueError(
            f"tolerance is {tolerance!r}; pass a share of the image diagonal from 0 to 1, "
            f"such as {_TOLERANCE}"
        )
    drawn = _checked_plane(boundary, "boundary")
    radius = float(tolerance * np.hypot(*drawn.shape))
    n_drawn = int(np.count_nonzero(drawn))
    is_correct = np.zeros(n_drawn, bool)
    n_found = n_true = 0
    for truth in checked_truths(truths, drawn.shape):
        is_matched = match_pixels(drawn, truth, radius)
        is_correct |= is_matched
        n_found += int(is_matched.sum())
        n_true += int(np.count_nonzero(truth))
    return BoundaryCounts(int(is_correct.sum()), n_drawn, n_found, n_true)


def _checked_plane(labels: ArrayLike, name: str) -> np.ndarray:
    plane = checked_labels(labels, name)
    if plane.ndim != 2:
        raise ValueError(
            f"{name} has shape {plane.shape}, but boundaries are scored in 2-D only; "
            "pass one plane, or use covering, pri or vi"
        )
    return plane
