"""Labels as a GeoTIFF."""

from pathlib import Path
from xml.etree import ElementTree

from .. import record
from ..formats.maps import open_dataset
from .layout import TILE, LabelMap

#: What GDAL keeps beside a file. An older file's would lend the new one its pixels and names.
SIDECARS = (".aux.xml", ".ovr", ".msk")


def write_geotiff(path: Path, labels: LabelMap) -> None:
    *stack, height, width = labels.shape()
    has_palette = not stack and labels.dtype.itemsize <= 2
    recorded = labels.record(
        names=labels.names, colours=None if has_palette else labels.colours, **labels.band_entries()
    )
    profile = {
        "count": stack[0] if stack else 1,
        "height": height,
        "width": width,
        "dtype": labels.dtype.name,
        "crs": labels.crs,
        "transform": labels.transform,
        "nodata": 0,
        "photometric": "palette" if has_palette else "minisblack",
    }
    layout = {"tiled": True, "blockxsize": TILE, "blockysize": TILE, "interleave": "band"}
    packing = {"compress": "deflate", "bigtiff": "if_safer"}
    with open_dataset(path, "GTiff", mode="w", **profile, **layout, **packing) as dataset:
        dataset.update_tags(**{record.KEY: recorded})
        if has_palette:
            dataset.write_colormap(1, {0: (0, 0, 0, 0)} | labels.colours)
        for (*plane, rows, columns), tile in labels.tiles():
            window = tuple((part.start, part.stop) for part in (rows, columns))
            dataset.write(tile, plane[0] + 1 if plane else 1, window=window)
        if len(labels.strides) > 1:
            dataset.build_overviews(labels.strides[1:])
    if labels.names and has_palette:
        _write_categories(path.with_name(path.name + SIDECARS[0]), labels.names)


def _write_categories(path: Path, names: dict[int, str]) -> None:
    """QGIS takes its legend from this file, for which rasterio has no call."""
    root = ElementTree.parse(path).getroot() if path.exists() else ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    categories = ElementTree.SubElement(band, "CategoryNames")
    for label in range(max(names) + 1):
        name = "".join(filter(str.isprintable, names.get(label, "")))
        ElementTree.SubElement(categories, "Category").text = name
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
