"""Choosing the reader for a file."""

import os
from pathlib import Path

from ..images.cube import Cube
from . import envi
from .matlab import read_matlab
from .numpy_files import read_npy, read_npz

#: The names to offer in napari. A pattern for files without an extension would match every file.
FILENAME_PATTERNS = tuple(f"*{suffix}" for suffix in (".hdr", *envi.DATA_SUFFIXES, ".mat"))

_ARRAY_READERS = {".mat": read_matlab, ".npy": read_npy, ".npz": read_npz}
_PICTURE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".jp2", ".webp")


def read_cube(path: str | os.PathLike[str], variable: str | None = None) -> Cube:
    """Read a cube from an ENVI, MATLAB or NumPy file.

    Parameters
    ----------
    path : str or path
        An ENVI header or its data file, or a ``.mat``, ``.npy`` or ``.npz`` file. TIFF is left
        to napari's own reader.
    variable : str, optional
        The array to read from a ``.mat`` or ``.npz`` file; ``"scene.cube"`` is a field of a
        struct. By default the file's one cube is read, and not its ground truth.

    Returns
    -------
    Cube
        The stored values as (bands, rows, columns) with ``channel_axis=0``, or as (rows, columns)
        with ``channel_axis=None``. ENVI and ``.npy`` data are read-only views of the file.

    Raises
    ------
    AmbiguousFileError
        If several arrays could be meant. Its ``candidates`` gives their names and shapes.
    ValueError
        If the file is damaged, holds no image or is of another format.
    OSError
        If the file, or the other half of an ENVI pair, is missing or cannot be opened.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a string or a Path, got {type(path).__name__}")
    if not isinstance(variable, str | None):
        raise TypeError(f"variable must be the name of an array or None, got {variable!r}")
    path = Path(path).expanduser()
    # Opening it here keeps a missing or forbidden file from being reported as a damaged one.
    with path.open("rb") as file:
        if not file.read(1):
            raise ValueError(f"{path.name} is empty: it was truncated or never written.")
    suffix = path.suffix.lower()
    if suffix in _ARRAY_READERS:
        return _ARRAY_READERS[suffix](path, variable)
    if suffix in _PICTURE_SUFFIXES:
        raise ValueError(
            f"read_cube reads ENVI, MATLAB and NumPy files. TIFF and other pictures such as "
            f"{path.name} are left to napari's own reader: open it there, or pass the array "
            "from skimage.io.imread as the image."
        )
    if variable is not None:
        raise ValueError(
            f"variable={variable!r} applies to .mat and .npz files; leave it out for {path.name}."
        )
    return envi.read_envi(path)


def can_read(path: str | os.PathLike[str]) -> bool:
    """Tell, from names and a header's first bytes, whether this is a MATLAB or ENVI file.

    Files that napari reads itself, NumPy's among them, are not claimed. A claimed file may still
    be damaged, which `read_cube` then explains.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    try:
        if not path.is_file() or suffix in (*_PICTURE_SUFFIXES, ".npy", ".npz"):
            return False
        return suffix == ".mat" or envi.is_envi(path)
    except OSError:
        return False
