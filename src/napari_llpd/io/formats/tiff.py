"""OME-TIFF, ImageJ's and plain TIFF through tifffile, which hands maps on to GDAL."""

import logging
import re
import struct
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...runtime import warn
from .. import record
from ..errors import refuse_choice, reporting_damage
from ..stored import MAX_EAGER_BYTES, Step, Stored
from .maps import has_world_file, read_map
from .pictures import read_picture

SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".svs", ".qptiff")

_GDAL_TAGS = ("GDAL_METADATA", "GDAL_NODATA", "ModelPixelScaleTag", "ModelTransformationTag")
_LETTERS = {"T": "T", "Z": "Z", "Y": "Y", "X": "X", "C": "C", "S": "C", "E": "C"}
# Slides keep a thumbnail and a photograph of their label beside the image.
_SLIDE_PARTS = ("thumbnail", "label", "macro", "overview")
# The bits of a page's type that mark a reduced copy and a mask.
_NO_IMAGE = 0b101
_MOST_LEVELS = 32
_MICROMETRES_IN = {2: 25400, 3: 1e4, 4: 1e3, 5: 1}
# Programs fill in 72, 96 or 300 dots an inch where nothing was measured.
_COARSEST_MEASURED = 25400 / 301


def _is_news(entry: logging.LogRecord) -> bool:
    """tifffile complains of a shortened no-data value, which is read here all the same."""
    return "GDAL_NODATA" not in entry.getMessage()


logging.getLogger("tifffile").addFilter(_is_news)


def read_tiff(path: Path, variable: str | None) -> Stored:
    """Describe the file's one image, or the one that `variable` names."""
    import tifffile

    with ExitStack() as opened:
        with reporting_damage(path):
            file = opened.enter_context(tifffile.TiffFile(path))
            _check_whole(file)
            if options := _options(file):
                file = opened.enter_context(tifffile.TiffFile(path, **options))
            images = _images(file)
        # Micro-Manager saves a file for each stage position, and each describes them all.
        own = [name for name, at in images.items() if file.series[at].keyframe.parent is file]
        variable = own[0] if variable is None and len(own) == 1 else variable
        if variable not in images and (variable is not None or len(images) > 1):
            shapes = {name: file.series[index].shape for name, index in images.items()}
            refuse_choice(path, shapes, variable)
        index = images[variable or next(iter(images))]
        series = file.series[index]
        page = series.keyframe
        if page.parent is not file and series.dataoffset is not None:
            # tifffile would read this file at the other's offset.
            raise ValueError(
                f"{path.name} describes that image, but {page.parent.filename} holds it. Open that."
            )
        if len(images) == 1 and series.size == page.size:
            if _is_map(path, file):
                return read_map(path, "GTiff")
            if _needs_converting(page):
                return replace(read_picture(path), steps=_resolution(page))
        with reporting_damage(path):
            stored, recorded = _describe(path, file, index, options)
    if len(images) > 1:
        stored.fields["name"] = f"{path.stem.removesuffix('.ome')} {variable}"
    return record.with_record(stored, recorded)


def _options(file: Any) -> dict[str, Any]:
    """Planes that were appended one by one each describe themselves as a whole image."""
    is_appended = file.is_shaped and len(file.series) == len(file.pages) > 1
    is_alike = is_appended and len({(each.shape, each.dtype) for each in file.series}) == 1
    return {"is_shaped": False} if is_alike else {}


def _check_whole(file: Any) -> None:
    """tifffile would return the pages that are left of a file that was cut short."""
    if not len(file.pages):
        raise EOFError("it has no page")
    if _is_cut(file):
        raise EOFError(
            f"it ends after {file.filehandle.size:,} bytes, before all that it refers to"
        )


def _is_cut(file: Any) -> bool:
    handle, first, n_pages = file.filehandle, file.pages.first, len(file.pages)
    handle.seek(file.pages.next_page_offset)
    if handle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        return True
    # OME's description comes last, and a tag whose value is gone is dropped.
    handle.seek(first.offset)
    (n_tags,) = struct.unpack(file.tiff.tagnoformat, handle.read(file.tiff.tagnosize))
    if len(first.tags) < n_tags and not first.description:
        return True
    # Planes are stored in order, but a pyramid's levels may come in any.
    pages = [file.pages[at] for at in range(n_pages) if at < _MOST_LEVELS or at == n_pages - 1]
    pages += pages[-1].pages or ()
    ends = [np.add(page.dataoffsets, page.databytecounts, dtype=np.int64) for page in pages]
    if any(not len(each) or each.max() > handle.size for each in ends):
        return True
    # A large ImageJ stack has one page, which the other planes simply follow.
    n_planes = (file.imagej_metadata or {}).get("images", 1) if n_pages == 1 else 1
    start = first.dataoffsets[0]
    return first.offset < start and first.nbytes + 8 < handle.size - start < n_planes * first.nbytes


def _images(file: Any) -> dict[str, int]:
    """Each image's name, and its place among the file's series."""
    series = file.series
    names = [(each.name or "").strip() for each in series]
    kept = [
        index
        for index, name in enumerate(names)
        if not (
            series[index].keyframe.subfiletype & _NO_IMAGE or name.lower().startswith(_SLIDE_PARTS)
        )
    ]
    if not all(names) or len(set(names)) < len(names):
        names = list(map(str, range(len(series))))
    return {names[index]: index for index in kept or [0]}


def _is_map(path: Path, file: Any) -> bool:
    tags = file.pages.first.tags
    is_tagged = file.is_geotiff or any(name in tags for name in _GDAL_TAGS)
    return not file.is_ome and (is_tagged or has_world_file(path))


def _needs_converting(page: Any) -> bool:
    """Whether the colours are stored as inks, Lab or YCbCr. JPEG's decoder converts the last."""
    space, is_jpeg = page.photometric.name, "JPEG" in page.compression.name
    return space in ("SEPARATED", "CIELAB") or (space == "YCBCR" and not is_jpeg)


def _describe(
    path: Path, file: Any, index: int, options: dict[str, Any]
) -> tuple[Stored, str | None]:
    series = file.series[index]
    page, axes = series.keyframe, "".join(_LETTERS.get(letter, "Q") for letter in series.axes)
    if axes.count("C") > 1:
        axes = axes.replace("C", "Q", axes.count("C") - 1)
    if series.dataoffset is None and any(each is None for each in series):
        warn(f"{path.name} lacks some of its planes, which are read as 0.")
    extra = [sample.name for sample in page.extrasamples]
    has_alpha = bool(extra) and extra[-1] in ("ASSOCALPHA", "UNASSALPHA")
    n_bands = series.shape[axes.index("C")] - has_alpha if "C" in axes else 1
    no_data = page.tags.valueof("GDAL_NODATA")
    fields = {
        "rgb": page.photometric.name in ("RGB", "YCBCR") and n_bands == 3,
        "no_data": None if no_data is None else float(no_data),
    }
    steps, recorded = _resolution(page), None
    names: list[str] = []
    if series.kind == "ome":
        found, names, recorded = _ome(file.ome_metadata, index)
        steps = found if "X" in found else steps | found
    elif file.is_imagej:
        steps, names = steps | _imagej(file.imagej_metadata, page), _slice_labels(file, axes)
    if len(names) == n_bands > 1 and all(names) and not (has_alpha and fields["rgb"]):
        fields["band_names"] = tuple(names)
    levels = [_array(path, index, at, level, options) for at, level in enumerate(series.levels)]
    return Stored(path, levels, axes, fields, steps, has_alpha), recorded


def _resolution(page: Any) -> dict[str, Step]:
    if found := re.search(r"\|MPP = (\d*\.?\d+)", page.description):
        sizes = [float(found[1])] * 2
    else:
        length = _MICROMETRES_IN.get(page.resolutionunit, np.inf)
        sizes = [length / dots if dots else np.inf for dots in page.resolution]
    if not 0 < min(sizes) <= max(sizes) < _COARSEST_MEASURED:
        return {}
    return {letter: Step(size, "µm") for letter, size in zip("XY", sizes, strict=True)}


def _ome(xml: str, index: int) -> tuple[dict[str, Step], list[str], str | None]:
    root = ElementTree.fromstring(xml)
    pixels = root.findall("{*}Image/{*}Pixels")[index]
    steps = {}
    for letter in "TZYX":
        key, unit = ("TimeIncrement", "s") if letter == "T" else (f"PhysicalSize{letter}", "µm")
        if 0 < (size := float(pixels.get(key, 0))) < np.inf:
            steps[letter] = Step(size, pixels.get(f"{key}Unit", unit))
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    return steps, names, root.findtext(f".//{{*}}M[@K='{record.KEY}']")


def _imagej(metadata: dict[str, Any], page: Any) -> dict[str, Step]:
    steps = {}
    if metadata.get("finterval", 0) > 0:
        steps["T"] = Step(float(metadata["finterval"]), metadata.get("tunit", "s"))
    unit = metadata.get("unit")
    # ImageJ leaves out a spacing of 1, and counts its origin in pixels.
    if (unit or "spacing" in metadata) and all(page.resolution):
        sizes = (*(1 / dots for dots in page.resolution), abs(metadata.get("spacing", 1)) or 1)
        for axis, size in zip("xyz", sizes, strict=True):
            origin = -size * metadata.get(f"{axis}origin", 0)
            steps[axis.upper()] = Step(float(size), metadata.get(f"{axis}unit", unit), origin)
    return steps


def _slice_labels(file: Any, axes: str) -> list[str]:
    """ImageJ labels each plane, which names a channel only if the planes are the channels."""
    labels = file.imagej_metadata.get("Labels", []) if axes == "CYX" else []
    names = [label.partition("\n")[0] for label in labels] if isinstance(labels, list) else []
    # Bio-Formats gives the plane's place and the file's name, as in "c:1/3 - field.nd2".
    return [name for name in names if not re.match(r"c:\d", name)]


def _array(path: Path, index: int, level: int, series: Any, options: dict[str, Any]) -> Any:
    page, offset = series.keyframe, series.dataoffset
    if offset is not None and series.nbytes > MAX_EAGER_BYTES and page.is_memmappable:
        dtype = series.dtype.newbyteorder(series.parent.byteorder)
        return np.memmap(path, dtype, "r", offset, series.shape)
    pieces = dict(zip(page.axes, page.chunks, strict=True)) if len(page.chunks) == page.ndim else {}
    pieces |= {"Y": page.tilelength or page.rowsperstrip, "X": page.tilewidth or page.imagewidth}
    chunks = tuple(pieces.get(letter, 1) for letter in series.axes)
    return _Level(path.absolute(), index, level, options, series.shape, series.dtype, chunks)


@dataclass(frozen=True, eq=False)
class _Level:
    """One level of a series, which reaches another process as the file's name."""

    path: Path
    index: int
    level: int
    options: dict[str, Any]
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]

    def __getitem__(self, key: tuple[int | slice, ...]) -> np.ndarray:
        if all(part == slice(None) for part in key):
            return self._read()
        return self._pieces[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pieces"}

    @cached_property
    def _pieces(self) -> Any:
        import zarr

        return zarr.open_array(self._read(aszarr=True), mode="r")

    def _read(self, aszarr: bool = False) -> Any:
        import tifffile

        with tifffile.TiffFile(self.path, **self.options) as file:
            read = file.aszarr if aszarr else file.asarray
            return read(series=self.index, level=self.level)
