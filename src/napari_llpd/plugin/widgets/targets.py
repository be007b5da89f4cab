"""The Find targets widget."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari.viewer
import numpy as np
from napari.layers import Labels, Points
from numpy.typing import NDArray

from ...detection.detect import DetectionSettings, detect_target
from ...images.cube import Cube
from ...images.raster import Raster, as_raster
from ...io.library import Library
from ..controls.basic import Dial, Rows, button, line_edit, side_by_side
from ..controls.library import EntryChoice, LibraryFile
from ..layers.blank import add_paint_layer, add_points_layer
from ..layers.outputs import Output, image_output, labels_output
from ..layers.source import Source
from .panel import ImagePanel, call, counted

_STEPS = 200
# Most scores are near 0, and the image should show through them.
_SCORE_STYLE: dict[str, Any] = {"gamma": 0.5, "opacity": 0.7}


class TargetsWidget(ImagePanel):
    """Score every pixel by its likeness to an example, and threshold the score."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(
            viewer, DetectionSettings, takes_superpixels=False, offers_all_frames=False
        )
        self.scores: NDArray[np.float32] | None = None
        self._thresholds: NDArray[np.float32] = np.zeros(0, np.float32)
        self._metadata: dict[str, Any] = {}
        self.example = self.layer_choice(
            "Example", "A layer that marks one target.", (Labels, Points), none="a spectrum"
        )
        self.spectrum = line_edit(
            "Spectrum",
            "A number for each band, or columns of wavelengths and values, on any scale.",
            "paste a number for each band",
        )
        self.spectrum.native.setMaxLength(2**20)
        self.paint_button = button(
            "Paint one", "Add a layer to paint a target on.", partial(self._add, add_paint_layer)
        )
        self.click_button = button(
            "Click one", "Add a layer to click targets on.", partial(self._add, add_points_layer)
        )
        new = side_by_side(self.paint_button, self.click_button, label=" ")
        self.library = LibraryFile(self)
        self.entry = EntryChoice(self, "Entry", "The material to find.", "the pasted spectrum")
        self.head.add(self.example, new, self.library, self.entry, self.spectrum)
        self.threshold = Dial("Threshold", "Pixels with at least this score are targets.")
        self._after_run = Rows(self.threshold)
        self.body.insert(0, self._after_run)
        self.example.changed.connect(self._example_changed)
        self.entry.changed.connect(self._example_changed)
        self.library.opened.changed.connect(self._example_changed)
        self.threshold.slider.changed.connect(self._show_targets)
        self.complete()
        self._example_changed()

    def warm_up_for(self, like: Raster) -> None:
        self.dry_run(_find_corner, like)

    def start(self) -> None:
        source, given, keywords = self.begin()
        layer = self.example.value
        example: dict[str, Any]
        if layer is None:
            example = {"spectrum": self._spectrum()}
        else:
            self.inputs = (*self.inputs, layer)
            example = {"example": _pixels_of(layer, source)} if isinstance(layer, Points) else {}
            given |= {} if example else {"example": layer}

        was_active = self.viewer.layers.selection.active == layer

        def work() -> tuple[Any, ...]:
            (scores,) = call(detect_target, source, given, keywords | example)
            output = image_output(
                source, "target score", [scores], colormap="magma", **_SCORE_STYLE
            )
            thresholds, first = _thresholds(scores)
            return scores, output, thresholds, first, _targets(source, scores, thresholds[first])

        def done(value: tuple[Any, ...]) -> None:
            self.scores, output, self._thresholds, first, targets = value
            self.source, self._metadata = source, {"result": self.scores, "settings": keywords}
            self.show_outputs([output], self._metadata)
            self.threshold.preset(first, _STEPS)
            self._after_run.visible = True
            self.finish(self._place_targets(targets))
            if layer is not None and was_active:
                self.viewer.layers.selection.active = layer

        self.jobs.submit("run", work, done)

    def forget(self) -> None:
        super().forget()
        self.scores, self._metadata = None, {}
        self._after_run.visible = False

    def _example_changed(self) -> None:
        if self.is_open:
            is_spectrum, has_library = self.example.value is None, self.library.value is not None
            self.head.set_visible(is_spectrum, self.library)
            self.head.set_visible(is_spectrum and has_library, self.entry)
            self.head.set_visible(is_spectrum and self.entry.chosen is None, self.spectrum)

    def _add(self, add: Callable[[Any, Source, str], Labels | Points]) -> None:
        with self.reporting():
            self.example.value = add(self.viewer, self.picker.source(), "example")
            self.say("Mark one target on the image, then press Run.")

    def _spectrum(self) -> Library:
        if self.entry.chosen is not None:
            return self.entry.chosen
        if not self.spectrum.value.strip():
            raise ValueError(
                "Give an example: paint one, click one, choose an entry or paste a spectrum."
            )
        pasted = Library.from_text(self.spectrum.value)
        if len(pasted) > 1:
            raise ValueError(
                f"The pasted text holds {len(pasted)} spectra of {pasted.spectra.shape[1]} values. "
                "Paste one, with or without its wavelengths."
            )
        return pasted

    def _show_targets(self) -> None:
        if self.source is not None and not self.is_running:
            threshold = self._thresholds[self.threshold.slider.value]
            work = partial(_targets, self.source, self.scores, threshold)
            self.jobs.submit("targets", work, lambda v: self.say(f"{self._place_targets(v)}."))

    def _place_targets(self, targets: tuple[Output, float, int]) -> str:
        output, threshold, count = targets
        self.show_outputs([output], self._metadata | {"threshold": threshold})
        self.threshold.readout.value = f"{threshold:.3g}"
        return f"{counted(count, 'pixel')} found"


def _find_corner(image: Cube) -> None:
    _thresholds(detect_target(image, example=[[0] * len(as_raster(image).shape)]))


def _pixels_of(points: Points, source: Source) -> NDArray[np.intp]:
    pixels = source.points(points, source.only_frame)
    if not len(pixels):
        frame = "" if source.only_frame is None else f"frame {source.only_frame} of "
        raise ValueError(
            f"{points.name} has no point on {frame}{source.layer.name}. Click a target first."
        )
    return pixels


def _thresholds(scores: NDArray[np.float32]) -> tuple[NDArray[np.float32], int]:
    """A threshold for each step of the slider, and the step at Otsu's threshold.

    Each step passes a fixed share fewer pixels, so small targets get as much slider as large ones.
    """
    from skimage.filters import threshold_otsu

    ranked = np.sort(scores[scores > 0])
    counts = np.geomspace(len(ranked), 1, _STEPS + 1).round().astype(int)
    thresholds = ranked[-counts]
    return thresholds, min(int(np.searchsorted(thresholds, threshold_otsu(ranked))), _STEPS)


def _targets(source: Source, scores: Any, threshold: np.float32) -> tuple[Output, float, int]:
    found = scores >= threshold
    output = labels_output(source, "targets", [found], 1, opacity=1)
    return output, float(threshold), int(np.count_nonzero(found))
