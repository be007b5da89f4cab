"""Turning a lab camera's counts into reflectance."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
from magicgui.widgets import FloatSpinBox
from napari.layers import Image, Labels, Layer

from ....images.cube import Cube
from ....images.raster import as_raster
from ....measurement.spectra.reflectance import reflectance
from ....measurement.statistics import label_statistics
from ....runtime import map_with_progress
from ...controls.basic import Fold, button, tip
from ...layers.description import layer_axes
from ...layers.display import check_drawable, contrast, thinned
from ...layers.geometry import Layout
from ...layers.outputs import Output, image_output
from ...layers.ownership import is_ours, record_of
from ...layers.source import Source
from ..panel import ImagePanel


class ReflectanceFold(Fold):
    """A new image from the chosen one and its references."""

    def __init__(self, owner: ImagePanel) -> None:
        self._owner = owner
        self.white = owner.layer_choice(
            "White",
            "A recording of the white panel, or Labels painted over a panel in the image.",
            (Image, Labels),
            none="choose",
            per_image=False,
        )
        self.dark = owner.layer_choice(
            "Dark", "A recording with the shutter closed.", Image, none="none", per_image=False
        )
        self.panel = FloatSpinBox(
            label="Panel (%)",
            value=100,
            min=1,
            max=100,
            step=1,
            tooltip=tip("The panel's own reflectance."),
        )
        self.button = button("Add reflectance", "Add the image as reflectance.", self.convert)
        super().__init__("Reflectance", self.white, self.dark, self.panel, self.button)

    def take_reference(self, layer: Layer, image: Image) -> None:
        """A new image that is named as a reference is taken for one, and `image` stays chosen."""
        for word, choice in (("white", self.white), ("dark", self.dark)):
            is_named = re.search(rf"{word}[\W_]*(ref|$)", layer.name, re.IGNORECASE)
            if is_named and isinstance(layer, Image) and not is_ours(layer):
                choice.value, self._owner.picker.image.value = layer, image
                self.expand()

    def convert(self) -> None:
        owner = self._owner
        with owner.reporting():
            source = owner.picker.source()
            source = (
                source if source.time_axis is None else source.with_frames(range(source.n_frames))
            )
            white, dark, panel = self.white.value, self.dark.value, self.panel.value / 100
            is_done = getattr(record_of(source.layer), "role", None) == "reflectance"
            if white is None or is_done or white in source.layers or dark in source.layers:
                raise ValueError(
                    "Choose the sample's counts as Image, and its white reference as White."
                )
            check_drawable(math.prod(source.level_shape), np.float32)
            owner.inputs = (*source.layers, white, dark)
            recordings = [
                _recording(each, source) if isinstance(each, Image) else None
                for each in (white, dark)
            ]

            def of_frame(frame: int | None) -> Any:
                cube = source.image(frame).value
                high = recordings[0] or _painted_mean(source.labels(white, frame).value, cube)
                return reflectance(cube, high, recordings[1], panel=panel).data

            def work() -> Output:
                frames = map_with_progress(of_frame, source.frames, "Frame")
                output = image_output(source, "reflectance", frames, Layout.INPUT)
                data = output.data[-1] if isinstance(output.data, list) else output.data
                return replace(output, state={"contrast_limits": contrast(thinned(data), 0.5)})

            def done(output: Output) -> None:
                cube = source.image().value
                fields = {
                    k: v
                    for k, v in source.fields.items()
                    if k not in ("no_data", "gains", "offsets")
                }
                fields |= {"channel_axis": cube.channel_axis, "axes": cube.axes}
                (layer,) = owner.show_outputs([output], fields, source)
                owner.picker.image.value = layer
                owner.say(f"Added {layer.name}. Choose it as Image in the other widgets.")

            owner.jobs.submit("reflectance", work, done)


def _recording(layer: Image, source: Source) -> Cube:
    """A reference's layer, with its bands where the image has them unless it says otherwise."""
    axis = layer_axes(layer).channel_axis
    if "channel_axis" not in layer.metadata and layer.ndim == source.ndim:
        axis = source.channel_axis
    return Source([layer], channel_axis=axis).image().value


def _painted_mean(labels: Any, cube: Cube) -> Any:
    means = label_statistics((labels != 0).astype(np.uint8), as_raster(cube)).means
    if not len(means):
        raise ValueError("Nothing is painted on the White layer. Paint over the white panel.")
    return means[0]
