"""Spectral libraries: named spectra, from ENVI's files and from tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images.cube import Cube
from ..images.raster import Raster, as_raster
from ..images.units import nanometres
from ..images.wavelengths import resample
from .files import checked_path
from .formats.envi import map_envi
from .spectrum_text import Table, parse_spectra

MAX_TEXT_BYTES = 50 * 2**20
# The USGS library marks a deleted value with -1.23e34, and other programs with float32's limit.
HUGE = 1e30


@dataclass(frozen=True, eq=False, repr=False)
class Library:
    """Named spectra. `library["grass"]`, `library[3]` and `library[["grass", "sand"]]` are parts.

    Attributes
    ----------
    names : tuple of str
    wavelengths : ndarray or None
        The centre of each band, in nanometres.
    spectra : ndarray
        (names, bands), on any scale. NaN marks a missing value.
    """

    names: tuple[str, ...]
    wavelengths: NDArray[np.float64] | None
    spectra: NDArray[np.float64]

    def __post_init__(self) -> None:
        spectra: Any = np.ma.asarray(self.spectra)
        if spectra.dtype.kind not in "biuf":
            raise TypeError(f"spectra must hold real numbers; got dtype {spectra.dtype}")
        spectra = np.ma.filled(spectra.astype(float), np.nan)
        spectra[np.abs(spectra) > HUGE] = np.nan
        if spectra.ndim != 2 or len(spectra) != len(self.names) or not spectra.size:
            raise ValueError(
                f"spectra must be (spectra, bands), with a row for each of the {len(self.names)} "
                f"names and at least one value; got shape {spectra.shape}"
            )
        object.__setattr__(self, "names", tuple(map(str, self.names)))
        object.__setattr__(self, "spectra", spectra)
        if self.wavelengths is not None:
            wavelengths = np.asarray(self.wavelengths, float)
            if wavelengths.shape != spectra.shape[1:] or not np.isfinite(wavelengths).all():
                raise ValueError(
                    f"wavelengths must be {spectra.shape[1]} finite numbers, one for each band; "
                    f"got shape {wavelengths.shape}"
                )
            object.__setattr__(self, "wavelengths", wavelengths)

    @classmethod
    def from_text(cls, text: str, name: str = "spectrum") -> "Library":
        """Read pasted text: one list of numbers, or any table that `read_library` reads."""
        return _from_table(parse_spectra(text, f"the pasted {name}"), name)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, key: str | int | slice | Sequence[str | int]) -> "Library":
        if isinstance(key, slice):
            rows = list(range(len(self))[key])
        else:
            rows = [row for one in np.ravel(np.array(key, object)) for row in self._rows(one)]
        names = tuple(self.names[row] for row in rows)
        return replace(self, names=names, spectra=self.spectra[rows])

    def _rows(self, key: Any) -> list[int]:
        if isinstance(key, bool | np.bool_):
            raise TypeError("choose entries by name or number; for a mask, use np.flatnonzero")
        if not isinstance(key, str):
            return [range(len(self))[key]]
        if key not in self.names:
            like = ", ".join(map(repr, get_close_matches(key, self.names, cutoff=0)))
            raise KeyError(f"the library has no entry {key!r}; the most similar are {like}")
        return [row for row, name in enumerate(self.names) if name == key]

    def resampled(self, like: Cube | Raster) -> "Library":
        """These spectra at an image's bands, NaN where the library does not reach.

        If either has no wavelengths, the two must have the same bands.
        """
        like = as_raster(like.frame(0)) if isinstance(like, Cube) else like
        bands = wavelengths_of(like)
        if bands is not None and self.wavelengths is not None:
            spectra = resample(self.spectra, self.wavelengths, bands)
            if np.isnan(spectra).all() and not np.isnan(self.spectra).all():
                raise ValueError(
                    f"the spectra cover {_span(self.wavelengths)} and the image {_span(bands)}, "
                    "so they share no band. Check the wavelength units of both"
                )
            return Library(self.names, bands, spectra)
        count = like.n_channels
        if self.spectra.shape[1] != count:
            lacking = "the image has" if bands is None else "the spectra have"
            raise ValueError(
                f"a spectrum must have a value for each of the image's {count} bands, bad ones "
                f"too; got shape {self.spectra.shape[1:]}. It cannot be resampled, since "
                f"{lacking} no wavelengths"
            )
        return self if bands is None else replace(self, wavelengths=bands)

    def __repr__(self) -> str:
        span = "" if self.wavelengths is None else f", {_span(self.wavelengths)}"
        what = repr(self.names[0]) if len(self) == 1 else f"{len(self)} spectra"
        return f"Library({what}, {self.spectra.shape[1]} bands{span})"


def read_library(path: str | PathLike[str], like: Cube | None = None) -> Library:
    """Read named spectra from an ENVI spectral library or a table of text.

    Parameters
    ----------
    path
        An ENVI `.sli` file or its header, or a CSV or text file. A table has a column of
        wavelengths and a column for each spectrum, or the same in rows.
    like : Cube, optional
        Resample to this image's bands. `identify`, `unmix` and `detect_target` do so themselves.
    """
    path = checked_path(path)
    is_envi = path.suffix.lower() in (".sli", ".slb", ".hdr") or any(
        header.is_file() and path.suffix.lower() in ("", ".lib", ".img", ".dat")
        for header in (path.with_suffix(".hdr"), path.with_name(f"{path.name}.hdr"))
    )
    library = _from_table(_read_envi(path) if is_envi else _read_text(path), path.stem)
    if like is not None and not isinstance(like, Cube):
        raise TypeError(f"like must be a Cube, as from read_cube; got {type(like).__name__}")
    return library if like is None else library.resampled(like)


def as_library(spectra: Any, name: str) -> Library:
    """A library, or an array of one spectrum or of (spectra, bands), as a library."""
    if isinstance(spectra, Library):
        return spectra
    if isinstance(spectra, str | PathLike):
        raise TypeError(f"{name} must hold numbers; got {spectra!r}. Read a file with read_library")
    rows = np.ma.atleast_2d(np.ma.asarray(spectra))
    if rows.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers or be a Library; got dtype {rows.dtype}")
    if rows.ndim > 2 or not rows.size:
        raise ValueError(f"{name} must have the shape (spectra, bands); got {np.shape(spectra)}")
    return Library(tuple(f"spectrum {row + 1}" for row in range(len(rows))), None, rows)


def wavelengths_of(image: Raster) -> NDArray[np.float64] | None:
    """An image's wavelengths in nanometres, if it has any."""
    if image.wavelengths is None:
        return None
    return nanometres(image.wavelengths, image.wavelength_units)


def _span(wavelengths: NDArray[np.float64]) -> str:
    return f"{wavelengths.min():g}–{wavelengths.max():g} nm"


def _from_table(table: Table, stem: str) -> Library:
    names = [
        name or (stem if len(table.names) == 1 else f"{stem} {row + 1}")
        for row, name in enumerate(table.names)
    ]
    wavelengths = None if table.wavelengths is None else nanometres(table.wavelengths, table.unit)
    return Library(tuple(names), wavelengths, table.spectra)


def _read_text(path: Path) -> Table:
    from charset_normalizer import from_path

    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise ValueError(
            f"{path.name} has {size / 2**20:.0f} MiB, and a table of spectra may have "
            f"{MAX_TEXT_BYTES // 2**20}. Keep the spectra that you need, or save an ENVI library"
        )
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.5).best()
    if text is None or "\0" in str(text):
        raise ValueError(f"{path.name} is neither text nor an ENVI library. Save it as CSV (UTF-8)")
    return parse_spectra(str(text), path.name)


def _read_envi(path: Path) -> Table:
    header, data = map_envi(path)
    if len(data) > 1 or "library" not in (header.text("file type").lower() or "library"):
        raise ValueError(f"{path.name} is an image, not a spectral library. Use read_cube")
    spectra = np.array(data[0], float)
    count, n_bands = spectra.shape
    names, wavelengths = header.items("spectra names"), header.numbers("wavelength")
    good = header.numbers("bbl")
    if len(names) not in (0, count):
        raise header.error("spectra names", f"{count} names, none with a comma in it")
    for field, values in (("wavelength", wavelengths), ("bbl", good)):
        if len(values) not in (0, n_bands):
            raise header.error(field, f"{n_bands} numbers, one for each band")
    spectra[:, np.flatnonzero(good == 0)] = np.nan
    for ignored in header.numbers("data ignore value"):
        spectra[np.isclose(spectra, ignored, rtol=1e-6, atol=0)] = np.nan
    units = header.text("wavelength units")
    return Table(names or [""] * count, spectra, wavelengths if len(wavelengths) else None, units)
