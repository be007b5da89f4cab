"""What a file says about an image that another reader has loaded from it."""

from pathlib import Path
from typing import Any

_GDAL_NO_DATA_TAG = 42113


def describe_file(path: str | Path, shape: tuple[int, ...]) -> dict[str, Any]:
    """The fields of `Cube` that a TIFF gives for its array of this shape; none for other files."""
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        return {}
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            series = file.series[0]
            no_data = series.keyframe.tags.valueof(_GDAL_NO_DATA_TAG)
            found = {"axes": series.axes} if series.shape == shape else {}
            return found if no_data is None else found | {"no_data": float(no_data)}
    except (OSError, ValueError, IndexError):
        return {}
