"""Labels as an ENVI Classification."""

import math
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from .. import record
from ..formats.envi import DATA_TYPES, MAP_FIELDS, read_map_info, unnamed
from ..formats.envi_header import Header
from ..formats.maps import open_dataset
from .layout import MOST_CLASSES, TILE, LabelMap

# A header has no way to quote these.
_STAND_INS = str.maketrans("{},=", "();-")


def write_envi(path: Path, labels: LabelMap, data_name: str) -> None:
    *stack, lines, samples = labels.shape()
    entries = labels.band_entries()
    codes = {kind: code for code, kind in DATA_TYPES.items()}
    dtype = labels.dtype.newbyteorder("<")
    fields = {
        "samples": samples,
        "lines": lines,
        "bands": math.prod(stack),
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": codes[dtype.str[1:]],
        "interleave": "bsq",
        "byte order": 0,
        "data ignore value": 0,
    }
    if labels.transform is not None:
        fields |= {field: f"{{{text}}}" for field, text in _map_info(labels).items() if text}

    names, colours = labels.names, labels.colours
    if (last := max(labels.highest, *names, 0)) <= MOST_CLASSES:
        listed = [_plain(names.get(label, "")) or unnamed(label) for label in range(last + 1)]
        lookup = (", ".join(map(str, colours.get(label, (0, 0, 0)))) for label in range(last + 1))
        fields |= {
            "file type": "ENVI Classification",
            "classes": last + 1,
            "class names": "{" + ",\n ".join(listed) + "}",
            "class lookup": "{" + ",\n ".join(lookup) + "}",
        }
        names = {label: name for label, name in names.items() if name != listed[label]}
        colours = {}
    # GDAL stops at a very long line.
    recorded = quote(labels.record(names=names, colours=colours, **entries))
    fields[record.KEY] = "{" + ",\n ".join(re.findall(".{1,900}", recorded)) + "}"
    text = "".join(f"{field} = {value}\n" for field, value in fields.items())
    path.write_text(f"ENVI\n{text}", encoding="utf-8")
    with path.with_name(data_name).open("wb") as file:
        for _, rows in labels.tiles(size=(TILE, samples)):
            file.write(rows.astype(dtype, copy=False).tobytes())


def _plain(name: str) -> str:
    return " ".join(name.translate(_STAND_INS).split()).lstrip(";")


def _map_info(labels: LabelMap) -> dict[str, str]:
    """Have GDAL word the map, and check that it reads the same one back."""
    size = {"width": 2, "height": 1, "count": 1, "dtype": "uint8"}
    where = {"crs": labels.crs, "transform": labels.transform}
    with TemporaryDirectory() as folder:
        open_dataset(Path(folder, "map.img"), "ENVI", mode="w", **size, **where).close()
        header = Header(Path(folder, "map.hdr"))
    fields = {field: header.text(field) for field in MAP_FIELDS}
    again = read_map_info(fields)[0].get("transform")
    pixel = math.sqrt(abs(labels.transform.determinant))
    if again is None or not again.almost_equals(labels.transform, 1e-6 * pixel):
        raise ValueError(
            f"An ENVI header cannot hold this map's transform, {labels.transform[:6]}, which is "
            "sheared or mirrored. Write a .tif."
        )
    return fields
