"""ENVI images: a text header beside a flat binary file."""

import math
import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..images.cube import Cube
from .envi_header import Header, is_header

_INTERLEAVE_SUFFIXES = (".bil", ".bip", ".bsq")
DATA_SUFFIXES = (*_INTERLEAVE_SUFFIXES, ".img", ".dat", ".raw", ".bin", ".hyspex", ".sli")

# The axes of (bands, lines, samples) in the order that the file stores them.
_STORED_AXES = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}
_COMPLEX_TYPES = ("6", "9")
# As in "376.44 Nanometers", "Band 1 (0.45 um)" or "Resize (Band 4:scene.img) (450.0 nm)".
_WAVELENGTH_IN_NAME = re.compile(
    r"(?<![\w.])(\d+(?:\.\d*)?(?:e[+-]?\d+)?) ?(nm|[uµμ]m|microns?|(?:nano|micro)met(?:er|re)s?)\b",
    re.IGNORECASE,
)


def is_envi(path: Path) -> bool:
    """Tell whether a file is, by its name and its neighbours, one half of an ENVI pair."""
    suffix = path.suffix.lower()
    if suffix == ".hdr":
        return is_header(path)
    header = _find_header(path)
    if header is None:
        return suffix in _INTERLEAVE_SUFFIXES
    return _is_named_as_data(path, header) and is_header(header)


def read_envi(path: Path) -> Cube:
    """Map an ENVI image into memory, given its header or its data file."""
    header_path = path if path.suffix.lower() == ".hdr" else _find_header(path)
    if header_path is None:
        raise FileNotFoundError(
            f"{path.name} has no ENVI header: {path.stem}.hdr is missing from its folder. "
            "The other formats that read_cube reads are .mat, .npy and .npz."
        )
    header = Header(header_path)
    _refuse_unsupported(header)
    shape = tuple(header.integer(field, least=1) for field in ("bands", "lines", "samples"))
    axes = _STORED_AXES[header.choice("interleave", _STORED_AXES, "bsq" if shape[0] == 1 else "")]
    dtype = _dtype(header)
    offset = header.integer("header offset", least=0, default=0)

    n_bytes = offset + math.prod(shape) * dtype.itemsize
    data_path = _find_data(header_path, n_bytes) if path == header_path else path
    _check_size(data_path, header_path, n_bytes)
    stored = np.memmap(data_path, dtype, "r", offset, tuple(shape[axis] for axis in axes))
    data = stored.transpose(np.argsort(axes))

    cube = Cube(data, channel_axis=0, no_data=_no_data(header, dtype), name=header_path.stem)
    if len(data) == 1:
        return replace(cube, data=data[0], channel_axis=None)
    return _describe_bands(cube, header)


def _find_header(data: Path) -> Path | None:
    names = (base + suffix for base in (data.name, data.stem) for suffix in (".hdr", ".HDR"))
    return next((data.parent / name for name in names if (data.parent / name).is_file()), None)


def _is_named_as_data(path: Path, header: Path) -> bool:
    """Tell the data from the statistics, previews and notes that share a header's name."""
    return path.name == header.stem or path.suffix.lower() in DATA_SUFFIXES


def _find_data(header: Path, n_bytes: int) -> Path:
    if header.with_suffix("").is_file():
        return header.with_suffix("")
    siblings = [
        path
        for path in sorted(header.parent.iterdir())
        if path.stem == header.stem and path.is_file() and path != header
    ]
    # In "scene.hdr, scene.raw, scene.img, scene.img.hdr" the .img belongs to the other header.
    siblings = [path for path in siblings if not path.with_name(f"{path.name}.hdr").is_file()]
    named = [path for path in siblings if _is_named_as_data(path, header)]
    found = [path for path in named or siblings if path.stat().st_size == n_bytes] or named
    if not found:
        raise FileNotFoundError(
            f"The data file of {header.name} is missing: its folder has no {header.stem}, with "
            f"no extension or with one of {', '.join(DATA_SUFFIXES)}."
        )
    if len(found) > 1:
        raise ValueError(
            f"{header.name} could describe {' or '.join(path.name for path in found)}. "
            "Open the data file that you mean instead of the header."
        )
    return found[0]


def _check_size(data: Path, header: Path, n_bytes: int) -> None:
    size = data.stat().st_size
    if size == n_bytes:
        return
    sizes = f"it has {size:,} bytes, and {header.name} describes {n_bytes:,}"
    if not _is_named_as_data(data, header):
        raise ValueError(f"{data.name} is not the ENVI data file: {sizes}. Open the header.")
    if size < n_bytes:
        raise ValueError(f"{data.name} is truncated, or its header is wrong: {sizes}.")
    _warn(f"The end of {data.name} is ignored: {sizes}. Check the header's sizes and data type.")


def _refuse_unsupported(header: Header) -> None:
    name, file_type = header.path.name, header.text("file type")
    if "spectral library" in file_type.lower():
        raise ValueError(f"{name} is a spectral library, a list of spectra and not an image.")
    if re.search("tiff|meta|virtual|hdf|jpeg|nitf|png|bmp", file_type, re.IGNORECASE):
        raise ValueError(
            f"{name} describes a file of type {file_type!r}, not flat binary data. Open a TIFF "
            "with napari's own reader; save anything else as ENVI Standard."
        )
    if header.numbers("file compression").any():
        raise ValueError(
            f"{name} describes compressed data, which cannot be memory-mapped. Unpack it with "
            "gzip and remove 'file compression' from the header."
        )
    for field in ("major frame offsets", "minor frame offsets"):
        if header.numbers(field).any():
            raise header.error(field, "zero, since padded frames are not supported")
    if header.text("data type") in _COMPLEX_TYPES:
        raise ValueError(f"{name} describes complex numbers; save their magnitude instead.")


def _dtype(header: Header) -> np.dtype:
    from spectral.io.envi import envi_to_dtype

    real_types = [code for code in envi_to_dtype if code not in _COMPLEX_TYPES]
    dtype = np.dtype(envi_to_dtype[header.choice("data type", real_types)])
    if dtype.itemsize > 1 and not header.text("byte order"):
        _warn(
            f"{header.path.name} gives no byte order, so it is read as little-endian. "
            "If the picture is noise, add the line 'byte order = 1'."
        )
    order = header.choice("byte order", ("0", "1"), default="0")
    return np.dtype(f"{'<' if order == '0' else '>'}{dtype.kind}{dtype.itemsize}")


def _no_data(header: Header, dtype: np.dtype) -> float | None:
    values = header.numbers("data ignore value")
    if len(values) > 1:
        raise header.error("data ignore value", "one number, with a point for decimals")
    if len(values) == 0:
        return None
    if dtype.kind != "f":
        return float(values[0])
    # The header has the value in decimal, often cut short; it must equal the stored one.
    limit = math.copysign(float(np.finfo(dtype).max), values[0])
    if math.isclose(values[0], limit, rel_tol=1e-5):
        return limit
    with np.errstate(over="ignore"):
        return float(values.astype(dtype)[0])


def _describe_bands(cube: Cube, header: Header) -> Cube:
    n_bands = len(cube.data)
    good = header.numbers("bbl")
    if len(good) not in (0, n_bands):
        raise header.error("bbl", f"{n_bands} numbers, 0 for each bad band and 1 for the others")

    names = header.items("band names")
    if len(names) not in (0, n_bands):
        _warn(f"{header.error('band names', f'{n_bands} names')} They are left out.")
        names = []
    try:
        wavelengths, units = _wavelengths(header, names, n_bands)
    except ValueError as error:
        # They only label the bands, so the image is still of use without them.
        _warn(f"{error} The wavelengths are left out.")
        wavelengths, units = None, None
    return replace(
        cube,
        wavelengths=wavelengths,
        wavelength_units=units,
        band_names=tuple(names) or None,
        bad_bands=tuple(np.flatnonzero(good == 0).tolist()),
    )


def _wavelengths(
    header: Header, names: list[str], n_bands: int
) -> tuple[np.ndarray | None, str | None]:
    listed = header.numbers("wavelength")
    if len(listed):
        if len(listed) != n_bands or not np.isfinite(listed).all():
            raise header.error("wavelength", f"{n_bands} numbers, one for each band")
        units = header.text("wavelength units")
        return listed, None if units.lower() in ("", "unknown") else units
    # A name with two lengths, such as a centre and a width, does not say which is which.
    found = [hits[0] for hits in map(_WAVELENGTH_IN_NAME.findall, names) if len(hits) == 1]
    if len(found) == n_bands and len({unit.lower() for _, unit in found}) == 1:
        return np.array([float(number) for number, _ in found]), found[0][1]
    return None, None


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=2)
