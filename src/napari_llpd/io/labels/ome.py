"""Labels as OME-TIFF and as OME-Zarr."""

import math
from pathlib import Path
from typing import Any

from ...images.units import conversion, long_name, symbol
from .. import record
from ..stored import Step
from .layout import TILE, LabelMap

_OME_TIFF_UNITS = ("Å", "pm", "nm", "µm", "mm", "cm", "m", "km", "in", "ft")
_OME_TIFF_TIME_UNITS = ("µs", "ms", "s", "min", "h", "d")
_LARGEST_CLASSIC_TIFF = 2**31


def write_ome_tiff(path: Path, labels: LabelMap) -> None:
    import tifffile

    if labels.dtype.itemsize > 4:
        raise ValueError(
            f"OME-TIFF holds labels below 2**32; got {labels.highest}. Write .ome.zarr."
        )
    metadata: dict[str, Any] = {"axes": labels.axes}
    unsaid = {}
    for axis, step in labels.steps.items():
        key = "TimeIncrement" if axis == "T" else f"PhysicalSize{axis}"
        is_known = symbol(step.unit) in (_OME_TIFF_TIME_UNITS if axis == "T" else _OME_TIFF_UNITS)
        if is_known:
            metadata |= {key: step.size, f"{key}Unit": symbol(step.unit)}
        if step.origin or not is_known:
            unsaid[axis] = step
    entries = {"names": labels.names, "colours": labels.colours, "steps": unsaid}
    metadata["MapAnnotation"] = {record.KEY: labels.record(**entries, **labels.map_entries())}

    strides = labels.strides
    # ImageJ opens no tiles by itself, so a plane that it could show is left whole.
    tile = (TILE, TILE) if len(strides) > 1 else None
    is_big = math.prod(labels.shape()) * labels.dtype.itemsize > _LARGEST_CLASSIC_TIFF
    with tifffile.TiffWriter(path, bigtiff=is_big, ome=True) as file:
        for stride in strides:
            shape = labels.shape(stride)
            first = {"metadata": metadata, "subifds": len(strides) - 1, **_resolution(labels)}
            file.write(
                (block for _, block in labels.tiles(stride, tile or shape[-2:])),
                shape=shape,
                dtype=labels.dtype,
                tile=tile,
                photometric="minisblack",
                compression="zlib",
                buffersize=2**24,
                **first if stride == 1 else {"subfiletype": 1, "metadata": None},
            )


def _resolution(labels: LabelMap) -> dict[str, Any]:
    """The pixel size again, for programs that read only TIFF's own tags."""
    steps = [labels.steps.get(axis, Step(1)) for axis in "XY"]
    if any(symbol(step.unit) not in ("nm", "µm", "mm") for step in steps):
        return {}
    dots = tuple(1 / (step.size * conversion(step.unit, "cm")) for step in steps)
    return {"resolution": dots, "resolutionunit": "centimeter"} if max(dots) < 2**32 else {}


def write_ome_zarr(path: Path, labels: LabelMap) -> None:
    """Write version 0.4, which the most programs open."""
    import zarr
    from yaozarrs.v04 import Multiscale

    group = zarr.create_group(path, zarr_format=2)
    steps = [labels.steps.get(axis, Step(1.0)) for axis in labels.axes]
    datasets = []
    for level, stride in enumerate(labels.strides):
        array = group.create_array(
            str(level),
            shape=labels.shape(stride),
            dtype=labels.dtype,
            chunks=(*[1] * (len(steps) - 2), TILE, TILE),
            chunk_key_encoding={"name": "v2", "separator": "/"},
            fill_value=0,
        )
        for index, tile in labels.tiles(stride):
            array[index] = tile
        scale = [step.size for step in steps[:-2]] + [step.size * stride for step in steps[-2:]]
        changes = [{"type": "scale", "scale": scale}]
        if any(origins := [step.origin for step in steps]):
            changes.append({"type": "translation", "translation": origins})
        datasets.append({"path": str(level), "coordinateTransformations": changes})

    axes, unsaid = [], {}
    for axis, step in zip(labels.axes, steps, strict=True):
        is_known = symbol(step.unit) in (*_OME_TIFF_UNITS, *_OME_TIFF_TIME_UNITS)
        unit = long_name(step.unit) if is_known else None
        axes.append(
            {"name": axis.lower(), "type": "time" if axis == "T" else "space", "unit": unit}
        )
        if step.unit and not is_known:
            unsaid[axis] = step
    name = path.stem.removesuffix(".ome")
    multiscale = Multiscale.model_validate({"name": name, "axes": axes, "datasets": datasets})
    legend = {
        "version": "0.4",
        "colors": [{"label-value": v, "rgba": [*rgb, 255]} for v, rgb in labels.colours.items()],
        "properties": [{"label-value": v, "name": text} for v, text in labels.names.items()],
    }
    group.update_attributes(
        {
            "multiscales": [multiscale.model_dump(exclude_none=True)],
            "image-label": {key: entry for key, entry in legend.items() if entry},
            record.KEY: labels.record(steps=unsaid, **labels.map_entries()),
        }
    )
