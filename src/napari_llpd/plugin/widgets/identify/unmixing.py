"""A layer for each material's share of the pixels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import Colormap
from numpy.typing import NDArray

from ....images.cube import Cube
from ....images.palette import COLOURS
from ....images.raster import as_raster
from ....io.library import Library
from ....measurement.spectra.endmembers import purest_spectra
from ....measurement.spectra.unmixing import unmix
from ...controls.basic import Choice, Fold, LayerChoice, button
from ...controls.library import EntryList
from ...layers.classes import class_colours, class_names
from ...layers.display import blank, check_drawable, fill
from ...layers.outputs import Output, image_output
from ...layers.ownership import record_of
from ...layers.results import set_visible
from ...layers.source import Source
from ..panel import ImagePanel, counted

_MOST_LAYERS = 30
_SHARE = "share of "
_PUREST, _MATCHES, _TICKED = "purest pixels", "best matches", "library entries"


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
            owner.inputs = (*owner.inputs, layer)
            check_drawable(math.prod(source.shape), np.float32)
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
            set_visible(layer, True)
        roles = {record.role for record in map(record_of, owner.viewer.layers) if record}
        for role in roles - {output.role for output in outputs}:
            if role.startswith(_SHARE):
                owner.discard(role)
        owner.say(
            " ".join([f"Unmixed into {counted(len(outputs), 'layer')}.", *owner.take_notes()])
        )

    def _kind_changed(self) -> None:
        self.rows.set_visible(self.materials.value == _TICKED, self.entries)


def unmix_halves(image: Cube) -> NDArray[np.uint8]:
    """Unmix an image by the purest pixels of its two halves, as a dry run. Gives those halves."""
    raster = as_raster(image)
    halves = np.ones(raster.shape, np.uint8)
    halves[: len(halves) // 2] = 2
    unmix(raster, purest_spectra([(halves, raster)])[1])
    return halves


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
