"""LLPD between the rows of a table of points."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..llpd.dendrogram import Dendrogram
from ..llpd.queries import distance_matrix, nearest_points, with_thresholds
from ..llpd.spanning_tree import euclidean_tree, neighbour_legs
from ..runtime import checkpoint
from ..runtime.settings import Declaration
from .settings import ClusterSettings

# Both limits keep a result within 2 GB.
MAX_MATRIX_POINTS = 15_000
MAX_NEIGHBOUR_PAIRS = 125_000_000
# Squared distances must not overflow.
MAX_COORDINATE = 1e100


def llpd_matrix(
    points: ArrayLike, *, n_thresholds: int | None = None, graph_neighbors: int | None = None
) -> NDArray[np.float64]:
    """The longest-leg path distance between every two points.

    The LLPD of two points is the least, over all paths between them through the other points, of
    the path's longest Euclidean step.

    Parameters
    ----------
    points
        Shape (n, dimensions), with n at most 15,000.
    n_thresholds
        Round distances up to this many geometrically spaced levels. None is exact.
    graph_neighbors
        Step only between a point and this many nearest ones. None is exact.

    Returns
    -------
    numpy.ndarray
        Shape (n, n): a symmetric ultrametric with a zero diagonal.

    Examples
    --------
    >>> llpd_matrix([[0], [1], [2], [7]])[0].tolist()
    [0.0, 1.0, 1.0, 5.0]
    """
    settings = ClusterSettings(n_thresholds=n_thresholds, graph_neighbors=graph_neighbors)
    table = read_points(points)
    if len(table) > MAX_MATRIX_POINTS:
        raise ValueError(
            f"points has {len(table):,} rows, but llpd_matrix takes at most "
            f"{MAX_MATRIX_POINTS:,}. Use llpd_neighbors or LLPDClustering, which form no matrix"
        )
    return distance_matrix(dendrogram_of(table, settings))


def llpd_neighbors(
    points: ArrayLike,
    k: int,
    *,
    n_thresholds: int | None = None,
    graph_neighbors: int | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Each point's `k` nearest other points by longest-leg path distance.

    Parameters
    ----------
    points
        Shape (n, dimensions).
    k
        From 1 to n − 1, with n·k at most 125 million.
    n_thresholds, graph_neighbors
        As in `llpd_matrix`.

    Returns
    -------
    distances, indices : numpy.ndarray
        Shape (n, k), nearest first. A point is not its own neighbour. LLPD has many ties, which
        are broken by nearness in the dendrogram's leaf order.
    """
    settings = ClusterSettings(n_thresholds=n_thresholds, graph_neighbors=graph_neighbors)
    table = read_points(points)
    if len(table) < 2:
        raise ValueError("points must have at least 2 rows to have neighbours; got 1")
    most = min(len(table) - 1, MAX_NEIGHBOUR_PAIRS // len(table))
    k = Declaration(int, "", "", low=1, high=most).checked("k", k)
    return nearest_points(dendrogram_of(table, settings), k)


def check_unmasked(points: Any) -> None:
    """Refuse a masked table, whose mask any conversion to an array would drop."""
    if np.ma.is_masked(points):
        raise ValueError("points has masked entries. Drop those rows, or fill them in")


def read_points(points: Any) -> NDArray[np.float64]:
    """Check a table of points, and return it as float64 rows."""
    check_unmasked(points)
    table = np.asarray(points)
    if table.dtype.kind not in "biuf":
        raise TypeError(
            f"points must be a dense array of real numbers; got {type(points).__name__} "
            f"of {table.dtype}"
        )
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"points must have shape (n, dimensions), with at least one of each; got {table.shape}"
        )
    table = np.require(table, np.float64, ["C", "W"])
    is_usable = np.abs(table) <= MAX_COORDINATE
    if not is_usable.all():
        row = is_usable.all(axis=1).argmin()
        raise ValueError(
            f"points must be finite and within ±{MAX_COORDINATE:g}; row {row} holds "
            f"{table[row, is_usable[row].argmin()]}. Drop or replace such rows"
        )
    return table


def dendrogram_of(points: NDArray[np.float64], settings: ClusterSettings) -> Dendrogram:
    """The dendrogram of checked points, with Algorithm 1's options."""
    count = settings.graph_neighbors
    legs = neighbour_legs(points, count) if count else euclidean_tree(points)
    checkpoint()
    tree = Dendrogram.from_legs(legs, len(points))
    return with_thresholds(tree, settings.n_thresholds) if settings.n_thresholds else tree
