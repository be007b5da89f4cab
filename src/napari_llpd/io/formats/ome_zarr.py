"""OME-Zarr 0.4 and 0.5: the arrays through zarr, and their description through yaozarrs."""

from pathlib import Path
from typing import Any

import numpy as np

from .. import record
from ..errors import refuse_choice, reporting_damage
from ..stored import Step, Stored

_MARKERS = ("zarr.json", ".zgroup", ".zarray")


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in _MARKERS)


def read_zarr(path: Path, variable: str | None) -> Stored:
    """Describe an image, or one of a plate's or a collection's. A bare array has no description."""
    import zarr

    with reporting_damage(path):
        node = zarr.open(path.absolute(), mode="r")
        if isinstance(node, zarr.Array) and node.ndim > 1:
            return Stored(path, [node], "YX".rjust(node.ndim, "Q"))
        is_image = variable is None and "multiscales" in _attributes(node)
        images = {"": node} if is_image else _images_in(node)
        shapes = {name: _finest(group).shape for name, group in images.items()}
    if not images:
        raise ValueError(f"{path.name} holds no OME-Zarr image, and is no 2-D or larger array.")
    if variable not in images and (variable is not None or len(images) > 1):
        refuse_choice(path, shapes, variable)
    group: Any = images[variable or next(iter(images))]
    described = _attributes(group)
    version = described.get("version") or described["multiscales"][0].get("version", "0.4")
    if version not in ("0.4", "0.5"):
        raise ValueError(
            f"{path.name} is OME-Zarr {version}. Convert it to 0.4 or 0.5, as ngff-zarr does."
        )
    with reporting_damage(path):
        stored = _describe(path, group)
    return record.with_record(stored, group.attrs.get(record.KEY))


def _attributes(node: Any) -> dict[str, Any]:
    """From 0.5 on they stand under "ome"."""
    return dict(node.attrs.get("ome", node.attrs))


def _finest(group: Any) -> Any:
    return group[_attributes(group)["multiscales"][0]["datasets"][0]["path"]]


def _images_in(node: Any) -> dict[str, Any]:
    images: dict[str, Any] = {}
    for _, group in sorted(node.groups()) if hasattr(node, "groups") else ():
        images |= {group.path: group} if "multiscales" in _attributes(group) else _images_in(group)
    return images


def _describe(path: Path, group: Any) -> Stored:
    from yaozarrs.v05 import Multiscale

    attributes = _attributes(group)
    multiscale = Multiscale.model_validate(attributes["multiscales"][0])
    levels = [group[dataset.path] for dataset in multiscale.datasets]
    space = iter("ZYX"[-sum(axis.type == "space" for axis in multiscale.axes) :])
    letters = {"time": "T", "channel": "C"}
    axes = "".join(
        next(space) if axis.type == "space" else letters.get(axis.type or "", "Q")
        for axis in multiscale.axes
    )
    sizes, origins = np.ones(len(axes)), np.zeros(len(axes))
    own, shared = multiscale.datasets[0], multiscale.coordinateTransformations or ()
    for change in (*own.coordinateTransformations, *shared):
        scale = getattr(change, "scale", 1)
        sizes, origins = sizes * scale, origins * scale + getattr(change, "translation", 0)
    steps = {
        letter: Step(float(size), axis.unit, float(origin))
        for letter, axis, size, origin in zip(axes, multiscale.axes, sizes, origins, strict=True)
    }
    # The format requires a scale, so 1 without a unit stands for none.
    for kind in ("T", "ZYX"):
        if all(steps.get(letter, Step(1)) == Step(1) for letter in kind):
            steps = {letter: step for letter, step in steps.items() if letter not in kind}
    channels = attributes.get("omero", {}).get("channels", [])
    names = tuple(channel.get("label") for channel in channels)
    has_names = "C" in axes and len(names) == levels[0].shape[axes.index("C")] > 1 and all(names)
    fields = {"band_names": names} if has_names else {}
    if "image-label" in attributes:
        fields |= _classes(attributes["image-label"])
    return Stored(path, levels, axes, fields, steps)


def _classes(label: dict[str, Any]) -> dict[str, Any]:
    def listed(kind: str, key: str) -> dict[int, Any]:
        entries = (entry for entry in label.get(kind) or () if entry.get(key))
        return {int(entry["label-value"]): entry[key] for entry in entries if entry["label-value"]}

    colours = {value: tuple(rgba[:3]) for value, rgba in listed("colors", "rgba").items()}
    names = listed("properties", "class") | listed("properties", "name")
    return {"class_names": names, "class_colours": colours}
