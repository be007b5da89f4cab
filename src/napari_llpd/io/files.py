"""Choosing the reader for a file."""

import os
from pathlib import Path

from ..images.cube import Cube
from .formats import envi, maps, pictures, tiff
from .formats.matlab import read_matlab
from .formats.numpy_files import read_npy, read_npz
from .formats.ome_zarr import is_zarr, read_zarr
from .stored import Stored

#: The names to offer in napari, which asks the user to choose wherever two readers offer the same.
#: Its own reader does for pictures. A pattern for files without an extension would match all.
FILENAME_PATTERNS = tuple(
    f"*{suffix}"
    for suffix in (".hdr", *envi.DATA_SUFFIXES, ".mat", *tiff.SUFFIXES, *maps.DRIVERS, ".zarr")
)

_READERS_OF_SEVERAL = {
    **dict.fromkeys(tiff.SUFFIXES, tiff.read_tiff),
    **dict.fromkeys((".mat", ".h5", ".hdf5"), read_matlab),
    ".npy": read_npy,
    ".npz": read_npz,
}
_READERS_OF_ONE = {
    **dict.fromkeys(pictures.SUFFIXES, pictures.read_picture),
    **dict.fromkeys(maps.DRIVERS, maps.read_map),
}


def read_cube(
    path: str | os.PathLike[str], variable: str | None = None, *, axes: str | None = None
) -> Cube:
    """Read an image with all that its file says about it.

    Parameters
    ----------
    path : str or path
        A TIFF of any kind, an OME-Zarr folder, an ENVI header or its data file, a picture such as
        PNG or JPEG, or a ``.mat``, ``.npy`` or ``.npz`` file.
    variable : str, optional
        Which to read of a file's several images; ``"scene.cube"`` is a field of a MATLAB struct.
        By default the file's one cube is read, and not its ground truth.
    axes : str, optional
        What the axes are, in the file's order, if it does not say or is wrong: "TYX" for frames,
        "ZYX" for planes, "CYX" or "YXC" for channels, and so on.

    Returns
    -------
    Cube
        The stored values as (bands, rows, columns) with ``channel_axis=0``, or as (rows, columns)
        with ``channel_axis=None``. Planes and frames lie as its `axes` say. A large image stays in
        its file, as a read-only view or a Dask array.

    Raises
    ------
    AmbiguousFileError
        If several images could be meant. Its ``candidates`` gives their names and shapes.
    ValueError
        If the file is damaged, holds no image or is of another format.
    OSError
        If the file, or the other half of an ENVI pair, is missing or cannot be opened.
    """
    if not isinstance(variable, str | None):
        raise TypeError(f"variable must be the name of an array or None, got {variable!r}")
    if not isinstance(axes, str | None):
        raise TypeError(f"axes must be letters, such as 'TYX', or None, got {axes!r}")
    stored = open_file(checked_path(path), variable)
    return (stored if axes is None else stored.with_axes(axes.upper())).cube()


def checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a string or a Path, got {type(path).__name__}")
    return Path(path).expanduser()


def open_file(path: Path, variable: str | None = None) -> Stored:
    """Describe a file's image, leaving its pixels unread where the format allows."""
    if path.is_dir():
        if not is_zarr(path):
            raise ValueError(f"{path.name} is a folder, but not a Zarr: it has no zarr.json.")
        return read_zarr(path, variable)
    # Opening it here keeps a missing or forbidden file from being reported as a damaged one.
    with path.open("rb") as file:
        if not file.read(1):
            raise ValueError(f"{path.name} is empty: it was truncated or never written.")
    suffix = path.suffix.lower()
    if suffix in _READERS_OF_SEVERAL:
        return _READERS_OF_SEVERAL[suffix](path, variable)
    if variable is not None:
        raise ValueError(
            f"variable={variable!r} applies to files of several images; "
            f"leave it out for {path.name}."
        )
    if suffix in _READERS_OF_ONE:
        return _READERS_OF_ONE[suffix](path)
    if suffix not in ("", *envi.DATA_SUFFIXES) and envi.find_header(path) is None:
        raise ValueError(
            f"{path.name} is of an unsupported format, and has no ENVI header beside it. Save it "
            "as OME-TIFF, OME-Zarr, GeoTIFF, ENVI, PNG, JPEG, MATLAB or NumPy."
        )
    return envi.read_envi(path)


def can_read(path: str | os.PathLike[str]) -> bool:
    """Tell, from names and a header's first bytes, whether `read_cube` takes this for an image.

    The file may still be damaged, which `read_cube` then explains.
    """
    path = Path(path)
    try:
        if not path.is_file():
            return is_zarr(path)
        return path.suffix.lower() in _READERS_OF_SEVERAL | _READERS_OF_ONE or envi.is_envi(path)
    except OSError:
        return False
