"""Naming segments from a library, by spectral angle."""

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...images.cube import Cube
from ...images.raster import ChannelAxis, Raster
from ...io.library import Library, as_library
from .arguments import labelled_frames
from .constants import MAX_ANGLE
from .sampling import sample_segments
from .scale import shared_bands

if TYPE_CHECKING:
    import pandas as pd

# An entry with less than this share of the bands that the fullest has would match too easily.
LEAST_COVER = 0.5


def identify(
    segments: Any,
    library: Library | ArrayLike,
    image: ArrayLike | Cube | Raster | None = None,
    *,
    n_matches: int = 3,
    max_angle: float = MAX_ANGLE,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    no_data: float | None = None,
) -> "pd.DataFrame":
    """Find the library entries whose shape is most like each segment's median spectrum.

    Parameters
    ----------
    segments : Segmentation or array
        A result, or labels, of which 0 is left out.
    library : Library
        It is resampled to the image's bands. The scale of its values does not matter.
    image : array or Cube, optional
        What the labels lie on.
    n_matches : int
        How many entries to give for each segment.
    max_angle : float
        The widest spectral angle, in degrees, that still counts as a match.
    channel_axis, rgb, mask, spacing, no_data
        For labels, as for `measure`.

    Returns
    -------
    pandas.DataFrame
        A row for each label, with `match` and `angle (°)`, then `match 2`, `angle 2 (°)` and so
        on. A match is None where its angle is over `max_angle`.
    """
    if not isinstance(n_matches, Integral) or n_matches < 1:
        raise ValueError(f"n_matches must be a whole number of at least 1; got {n_matches!r}")
    if not isinstance(max_angle, Real) or not 0 <= max_angle <= 180:
        raise ValueError(f"max_angle must be from 0 to 180 degrees; got {max_angle!r}")
    if isinstance(image, Library):
        raise TypeError(
            "give the library second and the image third: identify(labels, library, image)"
        )
    keywords = {"rgb": rgb, "mask": mask, "spacing": spacing, "no_data": no_data}
    frames = labelled_frames(segments, image, channel_axis=channel_axis, **keywords)
    raster = frames[0][1]
    library = as_library(library, "library").resampled(raster)
    return match_table(*median_spectra(frames), raster, library, n_matches, max_angle)


def median_spectra(frames: list[tuple[Any, Raster]]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The labels that are present, and each one's median physical value in every band.

    A mean would not do for water: a few bright pixels of its shore outweigh all the others.
    """
    import pandas as pd

    labels, pixels = sample_segments(frames)
    medians = pd.DataFrame(pixels).groupby(labels).median()
    return medians.index.to_numpy(), medians.to_numpy(float)


def match_table(
    labels: NDArray[Any],
    spectra: NDArray[np.float64],
    raster: Raster,
    library: Library,
    n_matches: int,
    max_angle: float,
) -> "pd.DataFrame":
    """`identify` for rows of physical values, and a library at the image's bands."""
    import pandas as pd

    good = shared_bands(spectra[:0], raster)
    if (count := np.isfinite(library.spectra[:, good]).sum(axis=1).max()) < 2:
        raise ValueError(
            f"a spectral angle needs two or more good bands that both the image and the library "
            f"have; got {count}"
        )
    angles = spectral_angles(spectra[:, good], library.spectra[:, good])
    order = np.argsort(angles, axis=1, kind="stable")[:, :n_matches]
    columns = {"label": labels}
    for rank, entries in enumerate(order.T, 1):
        found, suffix = angles[np.arange(len(labels)), entries], f" {rank}" if rank > 1 else ""
        names = np.where(found <= max_angle, np.array(library.names, object)[entries], None)
        columns |= {f"match{suffix}": pd.Series(names, dtype=object), f"angle{suffix} (°)": found}
    return pd.DataFrame(columns)


def spectral_angles(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """Degrees between each row of one and each of the other, in the bands that both have."""
    has_first, has_second = np.isfinite(first).astype(float), np.isfinite(second).astype(float)
    first, second = _near_one(np.nan_to_num(first)), _near_one(np.nan_to_num(second))
    lengths = np.sqrt((first**2 @ has_second.T) * (has_first @ second.T**2))
    shared = has_first @ has_second.T
    is_fair = (shared >= np.maximum(LEAST_COVER * shared.max(axis=1, keepdims=True), 2)) & (
        lengths > 0
    )
    cosines = first @ second.T / np.where(is_fair, lengths, np.nan)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def _near_one(rows: NDArray[Any]) -> NDArray[Any]:
    """Each row over a power of 2, which is exact, so that its squares stay within range."""
    return np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True, initial=0))[1])
