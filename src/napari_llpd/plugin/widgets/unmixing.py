"""The parts of Identify and unmix that add images: abundances, and reflectance."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from magicgui.widgets import FloatSpinBox
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import Colormap

from ...images.cube import Cube
from ...images.palette import COLOURS
from ...images.raster import as_raster
from ...io.library import Library
from ...measurement.spectra.endmembers import purest_spectra
from ...measurement.spectra.reflectance import reflectance
from ...measurement.spectra.unmixing import unmix
from ...measurement.statistics import label_statistics
from ...runtime import map_with_progress
from ..controls.basic import Choice, Fold, LayerChoice, button, tip
from ..controls.library import EntryList
from ..layers.classes import class_colours, class_names
from ..layers.description import layer_axes
from ..layers.display import blank, contrast, fill, thinned
from ..layers.geometry import Layout
from ..layers.outputs import Output, image_output
from ..layers.ownership import is_ours, record_of
from ..layers.source import Source
from .panel import ImagePanel, counted

_MOST_LAYERS = 30
_SHARE = "share of "
_PUREST, _MATCHES, _TICKED = (
    "purest pixels",
    "best matches",
    "library entries",
)


class UnmixFold(Fold):
    """A layer for each material's share. `matched` gives library entries, with a label each."""

    def __init__(
        self,
        owner: ImagePanel,
        segments: LayerChoice,
        matched: Callable[[], tuple[Library, list[int]]],
    ) -> None:
        self._owner, self._segments, self._matched = owner, segments, matched
        kinds = [(kind, kind) for kind in (_PUREST, _MATCHES, _TICKED)]
        self.materials = Choice(
            "Materials",
            "What pixels are mixed of: each segment's purest pixels or match, or entries.",
            kinds,
        )
        self.entries = EntryList(owner)
        self.button = button("Unmix", "Add a layer for each material's share.", self.unmix)
        super().__init__("Unmix", self.materials, self.entries, self.button, is_open=True)
        self.materials.changed.connect(self._kind_changed)
        self._kind_changed()

    def unmix(self) -> None:
        owner, layer = self._owner, self._segments.value
        with owner.reporting():
            source, given, _ = owner.begin()
            frame, chosen = source.only_frame, self._chosen(layer)
            names = {} if layer is None else class_names(layer.features)

            def work() -> tuple[Library, Sequence[int], list[Output]]:
                masks = {name: source.labels(each, frame).value for name, each in given.items()}
                raster = as_raster(source.image(frame).value, **masks)
                if chosen is None:
                    pixels = raster.per_pixel(source.labels(layer, frame).value, "segments")
                    found, spectra = purest_spectra([(pixels, raster)])
                    labels = found.tolist()
                    library = Library(
                        tuple(names.get(at, f"label {at}") for at in labels), None, spectra
                    )
                else:
                    library, labels = chosen
                if len(library) > _MOST_LAYERS:
                    raise ValueError(
                        f"That is {len(library)} materials, and at most {_MOST_LAYERS} get a "
                        "layer. Merge segments or tick fewer entries; nl.unmix takes more."
                    )
                return library, labels, _share_outputs(source, library, unmix(raster, library))

            def done(value: tuple[Library, Sequence[int], list[Output]]) -> None:
                library, labels, outputs = value
                colours = [*class_colours(layer, labels).values()] if labels else COLOURS
                self._place(source, outputs, colours, library)

            owner.jobs.submit("unmix", work, done)

    def _chosen(self, layer: Labels | None) -> tuple[Library, list[int]] | None:
        """The entries to unmix by and the labels whose colours they take; None for the purest."""
        if self.materials.value == _MATCHES:
            return self._matched()
        if self.materials.value == _TICKED:
            if self.entries.chosen is None:
                raise ValueError("Open a library, and tick the materials that the image holds.")
            return self.entries.chosen, []
        if layer is None:
            raise ValueError("There are no segments. Run Segment, or unmix by library entries.")
        return None

    def _place(self, source: Source, outputs: list[Output], colours: Any, library: Library) -> None:
        owner = self._owner
        for at, output in enumerate(outputs):
            colour = (*map(float, colours[at % len(colours)][:3]), 1.0)
            # As with channels: the lowest hides what lies below, and the others add to it.
            output.style["blending"] = "additive" if at else "translucent"
            output.state["colormap"] = Colormap([(0, 0, 0, 1), colour], name=_colour_name(colour))
        owner.source = owner.source or source
        layers = owner.show_outputs(outputs, {"endmembers": library}, source)
        for layer in layers:
            layer.visible = True
        roles = {record.role for record in map(record_of, owner.viewer.layers) if record}
        for role in roles - {output.role for output in outputs}:
            if role.startswith(_SHARE):
                owner.discard(role)
        owner.say(
            " ".join([f"Unmixed into {counted(len(outputs), 'layer')}.", *owner.take_notes()])
        )

    def _kind_changed(self) -> None:
        self.rows.set_visible(self.materials.value == _TICKED, self.entries)


def _share_outputs(source: Source, library: Library, shares: Any) -> list[Output]:
    if not isinstance(shares, np.ndarray):
        # Once for all of the layers.
        lazy, shares = shares, blank(shares.shape, shares.dtype, shares.size, True)
        fill(shares, lazy)
    outputs = []
    for at, name in enumerate(library.names):
        n_before = library.names[:at].count(name)
        role = f"{_SHARE}{name}" + f" ({n_before + 1})" * bool(n_before)
        output = image_output(source, role, [shares[at]])
        outputs.append(replace(output, state={"contrast_limits": (0.0, 1.0)}))
    return outputs


def _colour_name(colour: Sequence[float]) -> str:
    return "#" + "".join(f"{round(255 * part):02x}" for part in colour[:3])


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
