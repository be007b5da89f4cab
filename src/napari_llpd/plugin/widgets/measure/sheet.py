"""The tables of a Labels layer, and the image that it is measured on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from napari.layers import Image, Labels

from ....images.axes import guess_axes
from ....images.cube import Cube
from ....measurement.tables import measure
from ....runtime import map_with_progress
from ...layers.classes import by_label, class_names
from ...layers.description import description, level_shapes, level_under
from ...layers.display import fingerprint
from ...layers.ownership import image_of, is_ours, record_of
from ...layers.source import Frame, Source
from ..panel import counted


class Tables(NamedTuple):
    """A row for each label in each frame, a row for each frame, and a sentence about them."""

    labels: pd.DataFrame
    counts: pd.DataFrame
    summary: str


def image_under(viewer: Any, labels: Labels, preferred: Image | None) -> Image | None:
    """The image that labels were made for, or else one of their height and width."""
    if (own := image_of(viewer, labels)) is not None:
        return own if isinstance(own, Image) else None
    images = [one for one in reversed(viewer.layers) if isinstance(one, Image) and not is_ours(one)]
    # A file of labels is usually named after its image.
    images.sort(key=lambda one: (not labels.name.startswith(one.name), one != preferred))
    return next((one for one in images if level_under(labels, one) is not None), None)


def own_source(labels: Labels, dims: Any) -> Source:
    """A Labels layer in the place of its image, with all of its frames."""
    shape, letters = level_shapes(labels)[0], description(labels).get("axes") or ""
    names = letters if len(letters) == len(shape) else labels.axis_labels
    channel_axis, time_axis, is_sure = guess_axes(shape, names)
    has_channel = is_sure and channel_axis is not None and shape[channel_axis] == 1
    channel_axis = channel_axis if has_channel else None
    source = Source([labels], channel_axis=channel_axis, time_axis=time_axis, dims=dims)
    return source if time_axis is None else source.with_frames(range(source.n_frames))


def users_columns(labels: Labels) -> pd.DataFrame:
    """The layer's features by label, but for those that the plugin measures itself."""
    table = getattr(record_of(labels), "table", None)
    return by_label(labels.features) if table is None else table.users_columns()


def frame_inputs(layer: Labels, source: Source, frame: Frame) -> tuple[Cube, Cube | None]:
    """One frame's labels with their calibration, and its image if there is one."""
    image = source.image(frame).value
    if source.layer is layer:
        return image, None
    return Cube(source.labels(layer, frame).value, None), image


@dataclass(eq=False)
class Sheet:
    """Measures a layer on a source's frames, but not a frame whose labels are as before."""

    layer: Labels
    source: Source
    intensities: Sequence[str]
    mask: Labels | None = None
    _known: dict[Frame, tuple[Any, pd.DataFrame]] = field(default_factory=dict, init=False)

    @property
    def layers(self) -> set[Any]:
        """All that the tables depend on."""
        return {self.layer, self.mask, *self.source.layers} - {None}

    def repeats(self, other: "Sheet") -> bool:
        """Whether an earlier sheet has the same tables."""

        def subject(sheet: Sheet) -> tuple[Any, ...]:
            source = sheet.source
            reading = source.level, source.channel_axis, source.colour, source.time_axis
            return sheet.layer, sheet.mask, sheet.intensities, source.layers, source.frames, reading

        return subject(self) == subject(other) and not other.source.is_stale

    def tables(self, own: pd.DataFrame) -> Tables:
        """The labels' rows also get the user's `own` columns."""
        parts = map_with_progress(self._frame_table, self.source.frames, "Frame")
        table = pd.concat(parts, ignore_index=True)
        if names := class_names(own):
            named = table["label"].map(names).fillna("")
            table.insert(table.columns.get_loc("label") + 1, "name", named)
        own = own.drop(columns=["name", *table.columns], errors="ignore")
        table = table.join(own[~own.index.duplicated()], on="label") if len(own.columns) else table
        counts = self._counts(parts)
        return Tables(table, counts, self._summary(counts))

    def _frame_table(self, frame: Frame) -> pd.DataFrame:
        labels, image = frame_inputs(self.layer, self.source, frame)
        mask = None if self.mask is None else self.source.labels(self.mask, frame).value
        arrays = [labels.data] if mask is None else [labels.data, mask]

        def checksums() -> list[int | None]:
            return [fingerprint(array) for array in arrays] if self.source.frames[1:] else [None]

        before = checksums()
        if None not in before and self._known.get(frame, (None,))[0] == before:
            return self._known[frame][1]
        table = measure(labels, image, mask=mask, intensities=self.intensities)
        # The user may be painting meanwhile, and then another pass is on its way.
        if checksums() == before:
            self._known[frame] = before, table
        return table

    def _counts(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        fields, frames = self.source.fields, np.array([each or 0 for each in self.source.frames])
        counts = pd.DataFrame({"frame": frames})
        for heading in parts[0].filter(regex=r"^time\b"):
            counts[heading] = frames * fields["frame_interval"]
        counts["count"] = [len(part) for part in parts]
        for heading in parts[0].filter(regex=r"^(size$|area \(|volume \()"):
            counts[f"total {heading}"] = [part[heading].sum() for part in parts]
        return counts.assign(file=fields["file_name"]) if "file_name" in fields else counts

    def _summary(self, counts: pd.DataFrame) -> str:
        source, each = self.source, counts["count"]
        text = counted(int(each.sum()), "label")
        if len(each) > 1:
            ends = (f"{count:,}" for count in sorted({each.min(), each.max()}))
            text += f" in {len(each)} frames, {' to '.join(ends)} in each"
        elif source.time_axis is not None:
            text += f" in frame {source.frames[0]}"
        if level_under(self.layer, source.layer) != source.level:
            text += f", as they lie on the pixels of {source.layer.name}"
        return f"{text}."
