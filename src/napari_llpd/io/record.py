"""What a file of labels holds beyond its format's own fields: one line of JSON."""

import json
from dataclasses import replace
from typing import Any

from .errors import reporting_damage
from .stored import Step, Stored

#: The name of the tag, annotation, attribute or header field.
KEY = "napari_llpd"


def with_record(stored: Stored, text: str | None) -> Stored:
    """Add to an image what `write_labels` recorded, if it wrote the file."""
    if text is None:
        return stored
    with reporting_damage(stored.path):
        record = json.loads(text)
        fields = dict(stored.fields)
        names = {int(label): str(name) for label, name in record.get("names", {}).items()}
        colours = {int(label): tuple(rgb) for label, rgb in record.get("colours", {}).items()}
        fields["class_names"] = fields.get("class_names", {}) | names
        fields["class_colours"] = fields.get("class_colours", {}) | colours
        if "transform" in record:
            fields |= _map_fields(record)
        steps = stored.steps | {axis: Step(*step) for axis, step in record.get("steps", {}).items()}
        # A map's frames or planes are its file's bands.
        axes = stored.axes.replace("C", record.get("bands", "C"))
        layout = tuple(record["image"]) if "image" in record else None
    return replace(stored, axes=axes, fields=fields, steps=steps, image_layout=layout)


def _map_fields(record: dict[str, Any]) -> dict[str, Any]:
    from rasterio import CRS, Affine

    crs = CRS.from_wkt(record["crs"]) if record.get("crs") else None
    return {"crs": crs, "transform": Affine(*record["transform"])}
