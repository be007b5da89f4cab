"""ENVI images: a text header beside a flat binary file."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ...runtime import warn
from .. import record
from ..stored import Step, Stored
from .bands import wavelengths_in
from .envi_header import Header, is_esri_header, is_header
from .maps import open_dataset, placement, read_map

_INTERLEAVE_SUFFIXES = (".bil", ".bip", ".bsq")
DATA_SUFFIXES = (*_INTERLEAVE_SUFFIXES, ".img", ".dat", ".raw", ".bin", ".hyspex", ".sli")

# The axes of (bands, lines, samples) in the order that the file stores them.
_STORED_AXES = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}
DATA_TYPES = {
    "1": "u1", "2": "i2", "3": "i4", "4": "f4", "5": "f8",
    "12": "u2", "13": "u4", "14": "i8", "15": "u8",
}  # fmt: skip
_COMPLEX_TYPES = ("6", "9")
MAP_FIELDS = ("map info", "projection info", "coordinate system string")


def is_envi(path: Path) -> bool:
    """Tell whether a file is, by its name and its neighbours, one half of an ENVI or ESRI pair."""
    header = find_header(path)
    if header is None:
        return path.suffix.lower() in _INTERLEAVE_SUFFIXES or _is_erdas(path)
    is_half = path == header or _is_named_as_data(path, header)
    return is_half and (is_header(header) or is_esri_header(header))


def read_envi(path: Path) -> Stored:
    """Map an ENVI image into memory, given its header or its data file. GDAL reads its kin."""
    found = find_header(path)
    if found is None and _is_erdas(path):
        return read_map(path, "HFA")
    if found is not None and not is_header(found) and is_esri_header(found):
        return replace(read_map(find_data(found) if path == found else path, "EHdr"), path=path)
    header, data = map_envi(path)
    if "spectral library" in header.text("file type").lower():
        raise ValueError(
            f"{header.path.name} is a spectral library, a list of spectra and not an image. "
            "Open it in Plugins > LLPD > Identify and unmix, or with read_library."
        )
    fields = {"name": header.path.stem, "no_data": _no_data(header)}
    fields |= _bands(header, len(data)) if len(data) > 1 else {}
    fields |= _unless_wrong(_classes, header)
    fields |= _unless_wrong(_scale_factors, header, len(data))
    where, steps = read_map_info({field: header.text(field) for field in MAP_FIELDS})
    if header.text("map info") and not where:
        warn(f"{header.error('map info', 'a projection and six numbers')} It is left out.")
    stored = Stored(path, [data], "CYX", fields | where, steps)
    recorded = unquote("".join(header.items(record.KEY.replace("_", " "))))
    return record.with_record(stored, recorded or None)


def map_envi(path: Path) -> tuple[Header, np.ndarray]:
    """The header, and the data as read-only (bands, lines, samples)."""
    header_path = find_header(path)
    if header_path is None:
        raise FileNotFoundError(
            f"{path.name} has no ENVI header: {path.stem}.hdr is missing from its folder."
        )
    header = Header(header_path)
    _refuse_unsupported(header)
    shape = tuple(header.integer(field, least=1) for field in ("bands", "lines", "samples"))
    axes = _STORED_AXES[header.choice("interleave", _STORED_AXES, "bsq" if shape[0] == 1 else "")]
    dtype = _dtype(header)
    offset = header.integer("header offset", least=0, default=0)

    n_bytes = offset + math.prod(shape) * dtype.itemsize
    data_path = find_data(header_path, n_bytes) if path == header_path else path
    _check_size(data_path, header_path, n_bytes)
    stored = np.memmap(data_path, dtype, "r", offset, tuple(shape[axis] for axis in axes))
    return header, stored.transpose(np.argsort(axes))


def read_map_info(fields: dict[str, str]) -> tuple[dict[str, Any], dict[str, Step]]:
    """The `placement` that a header's map fields give, as GDAL reads them."""
    if not fields.get("map info"):
        return {}, {}
    from rasterio import CRS, MemoryFile

    lines = ["ENVI", "samples = 2", "lines = 1", "bands = 1", "data type = 1"]
    lines += [f"{field} = {{{text}}}" for field, text in fields.items() if text]
    with MemoryFile(bytes(2), filename="map.img") as data:
        text, folder = "\n".join([*lines, ""]).encode(), data.name.split("/")[2]
        header = MemoryFile(text, dirname=folder, filename="map.hdr")
        with header, open_dataset(data.name, "ENVI") as dataset:
            where, steps = placement(dataset)
    # A header names no code, and other programs show a system without one as unknown.
    if where.get("crs") and (code := where["crs"].to_epsg()):
        where["crs"] = CRS.from_epsg(code)
    return where, steps


def _is_erdas(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"EHFA"


def find_header(path: Path) -> Path | None:
    if path.suffix.lower() == ".hdr":
        return path
    names = [base + suffix for base in (path.name, path.stem) for suffix in (".hdr", ".HDR")]
    exact = (path.parent / name for name in names if (path.parent / name).is_file())
    found = next(exact, None)
    if found is None and path.suffix.lower() in ("", *DATA_SUFFIXES):
        alike = _namesakes(path.parent, path.name) + _namesakes(path.parent, path.stem)
        found = next((each for each in alike if each.suffix.lower() == ".hdr"), None)
    return found


def _namesakes(folder: Path, stem: str) -> list[Path]:
    """The files with this stem. Case does not count on Windows, where most pairs are made."""
    stem = stem.lower()
    # Names are sifted as text, which a folder of thousands of scenes makes worth while.
    paths = (folder / name for name in os.listdir(folder) if name.lower().startswith(stem))  # noqa: PTH208
    return sorted(path for path in paths if path.stem.lower() == stem and path.is_file())


def _is_named_as_data(path: Path, header: Path) -> bool:
    """Tell the data from the statistics, previews and notes that share a header's name."""
    return path.name.lower() == header.stem.lower() or path.suffix.lower() in DATA_SUFFIXES


def find_data(header: Path, n_bytes: int | None = None) -> Path:
    """The data file of a header. Its size settles a doubt."""
    if header.with_suffix("").is_file():
        return header.with_suffix("")
    siblings = [path for path in _namesakes(header.parent, header.stem) if path != header]
    siblings = [path for path in siblings if path.stem == header.stem] or siblings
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
    warn(f"The end of {data.name} is ignored: {sizes}. Check the header's sizes and data type.")


def _refuse_unsupported(header: Header) -> None:
    name, file_type = header.path.name, header.text("file type")
    if re.search("tiff|meta|virtual|hdf|jpeg|nitf|png|bmp", file_type, re.IGNORECASE):
        raise ValueError(
            f"{name} describes a file of type {file_type!r}, not flat binary data. Open that file "
            "itself, or save it as ENVI Standard."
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
    dtype = np.dtype(DATA_TYPES[header.choice("data type", DATA_TYPES)])
    if dtype.itemsize > 1 and not header.text("byte order"):
        warn(
            f"{header.path.name} gives no byte order, so it is read as little-endian. "
            "If the picture is noise, add the line 'byte order = 1'."
        )
    order = header.choice("byte order", ("0", "1"), default="0")
    return np.dtype(f"{'<' if order == '0' else '>'}{dtype.kind}{dtype.itemsize}")


def _no_data(header: Header) -> float | None:
    values = np.unique(header.numbers("data ignore value"))
    if len(values) > 1:
        raise header.error("data ignore value", "one number, with a point for decimals")
    return float(values[0]) if len(values) else None


def _bands(header: Header, n_bands: int) -> dict[str, Any]:
    good = header.numbers("bbl")
    if len(good) not in (0, n_bands):
        raise header.error("bbl", f"{n_bands} numbers, 0 for each bad band and 1 for the others")
    names = _unless_wrong(_band_names, header, n_bands)
    return {
        "bad_bands": tuple(np.flatnonzero(good == 0).tolist()),
        **names,
        **_unless_wrong(_wavelengths, header, n_bands, names.get("band_names") or ()),
        **_unless_wrong(_default_bands, header, n_bands),
    }


def _unless_wrong(read: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """Fields that only describe the pixels, so that the image is still of use without them."""
    try:
        return read(*arguments)
    except ValueError as error:
        warn(f"{error} The {read.__name__.replace('_', ' ').strip()} are left out.")
        return {}


def _per_band(header: Header, field: str, n_bands: int) -> np.ndarray | None:
    values = header.numbers(field)
    if len(values) not in (0, n_bands) or not np.isfinite(values).all():
        raise header.error(field, f"{n_bands} numbers, one for each band")
    return values if len(values) else None


def _band_names(header: Header, n_bands: int) -> dict[str, Any]:
    names = header.items("band names")
    if len(names) not in (0, n_bands):
        raise header.error("band names", f"{n_bands} names")
    return {"band_names": tuple(names) or None}


def _wavelengths(header: Header, n_bands: int, names: tuple[str, ...]) -> dict[str, Any]:
    listed, units = _per_band(header, "wavelength", n_bands), header.text("wavelength units")
    if listed is None:
        return wavelengths_in(names)
    is_known = units.lower() not in ("", "unknown")
    return {"wavelengths": listed, "wavelength_units": units if is_known else None}


def _default_bands(header: Header, n_bands: int) -> dict[str, Any]:
    bands = header.numbers("default bands")
    is_colour = len(bands) == 3 and np.isin(bands, np.arange(n_bands) + 1).all()
    return {"default_bands": tuple((bands.astype(int) - 1).tolist())} if is_colour else {}


def _scale_factors(header: Header, n_bands: int) -> dict[str, Any]:
    field = "reflectance scale factor"
    factor = header.numbers(field)
    if len(factor) > 1 or not np.all((factor > 0) & np.isfinite(factor)):
        raise header.error(field, "one positive number")
    gains = _per_band(header, "data gain values", n_bands)
    offsets = _per_band(header, "data offset values", n_bands)
    # Gains give physical values by themselves, unless they are all 1 and only stand in.
    if len(factor) and (gains is None or np.all(gains == 1)):
        gains = np.full(n_bands, 1 / factor[0])
        offsets = None if offsets is None else offsets / factor[0]
    return {"gains": gains, "offsets": offsets}


def _classes(header: Header) -> dict[str, Any]:
    if "classification" not in header.text("file type").lower():
        return {}
    lookup = header.numbers("class lookup")
    if len(lookup) % 3 or not np.all((lookup >= 0) & (lookup <= 255)):
        raise header.error("class lookup", "three numbers from 0 to 255 for each class")
    names, colours = header.items("class names"), lookup.reshape(-1, 3).astype(int).tolist()
    return {
        "class_names": {
            label: name for label, name in enumerate(names) if label and name != unnamed(label)
        },
        "class_colours": {label: tuple(rgb) for label, rgb in enumerate(colours) if label},
    }


def unnamed(label: int) -> str:
    """What stands in a header's list for a class without a name."""
    return f"Class {label}" if label else "Unclassified"
