"""The Superpixels widget."""

from collections.abc import Sequence
from typing import Any

import napari.viewer
import numpy as np

from ...embedding.pixels import look_up
from ...images.raster import Raster, as_raster
from ...measurement.statistics import displayable, label_statistics
from ...runtime import checkpoint
from ...tiling.settings import TiledSettings
from ...tiling.slic import REGION_SIZE, slic
from ..controls.basic import Fold, check_box, in_columns
from ..layers.blank import point_style
from ..layers.geometry import Layout
from ..layers.outputs import Output, image_output, outlines_output, points_output
from ..layers.source import Source
from .panel import ImagePanel, call, counted

_MEANS, _CENTRES = "superpixel means", "superpixel centres"


class SuperpixelsWidget(ImagePanel):
    """Divide an image into superpixels, drawn as outlines."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer, TiledSettings, takes_superpixels=False)
        self._found: Sequence[Any] = ()
        self._settings: dict[str, Any] = {}
        self.form.defaults["region_size"] = REGION_SIZE
        self.reset()
        self.form.lay_out(self.head, ["region_size", "compactness"])
        self.extras = {
            _MEANS: check_box("Mean colours", "Each superpixel in its mean colour or spectrum."),
            _CENTRES: check_box("Centres", "A point at the centre of each superpixel."),
        }
        self.body.add(Fold("Extra layers", in_columns(self.extras.values()), is_open=True))
        for box in self.extras.values():
            box.changed.connect(self._show_extras)
        self.complete()

    def warm_up_for(self, like: Raster) -> None:
        self.dry_run(slic, like)

    def start(self) -> None:
        source, given, keywords = self.begin()

        def work() -> tuple[list[Any], Output, int]:
            labels = call(slic, source, given, keywords)
            output = outlines_output(source, labels)
            finest = output.data[0] if isinstance(output.data, list) else output.data
            return (
                labels,
                output,
                max(int(output.slots.frame(finest, f).max()) for f in source.frames),
            )

        def done(value: tuple[list[Any], Output, int]) -> None:
            self.source, self._settings = source, keywords
            self._found, output, count = value
            self.show_result(output, self._metadata)
            self.finish("Up to " * (len(self._found) > 1) + counted(count, "superpixel"))
            self._show_extras()

        self.jobs.submit("run", work, done)

    def forget(self) -> None:
        super().forget()
        self._found = ()

    @property
    def _metadata(self) -> dict[str, Any]:
        labels = self._found
        return {"result": labels[0] if len(labels) == 1 else labels, "settings": self._settings}

    def _show_extras(self) -> None:
        source, labels = self.source, self._found
        if source is None:
            return
        self.jobs.cancel("extras")
        wanted = [role for role, box in self.extras.items() if box.value]
        for role in self.extras.keys() - wanted:
            self.discard(role)

        def done(outputs: list[Output]) -> None:
            if labels is self._found:
                self.show_outputs(outputs, self._metadata)

        if wanted:
            self.jobs.submit("extras", lambda: _summaries(source, labels, wanted), done)


def _summaries(source: Source, frames: Sequence[Any], wanted: Sequence[str]) -> list[Output]:
    """The superpixels' mean colours and centres."""
    checkpoint("Measuring superpixels")
    pictures, centres = [], []
    for frame, lazy_labels in zip(source.frames, frames, strict=True):
        raster = as_raster(source.image(frame).value).loaded()
        labels = np.asarray(lazy_labels)
        found = label_statistics(labels, raster)
        centres.append(found.centres)
        if _MEANS in wanted:
            pictures.append(raster.like_input(look_up(displayable(found.means.T, raster), labels)))
    outputs = [image_output(source, _MEANS, pictures, Layout.INPUT)] if pictures else []
    if _CENTRES in wanted:
        side = (labels.size / len(found.labels)) ** (1 / labels.ndim)
        outputs.append(points_output(source, _CENTRES, centres, **point_style(side / 4)))
    return outputs
