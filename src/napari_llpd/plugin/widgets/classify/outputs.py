"""The layers that show what a classifier makes of an image."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import Colormap

from ....classification.classifier import Classifier
from ....classification.prepared import PreparedImage
from ....images.cube import Cube
from ....images.raster import as_raster
from ....runtime import checkpoint
from ...layers.classes import class_colormap, class_colours, class_names, set_class_names
from ...layers.display import blank, fill
from ...layers.geometry import Layout
from ...layers.outputs import Output, image_output, labels_output
from ...layers.ownership import has_edited_features
from ...layers.source import Source
from ..panel import call
from .painted import read_frame

MAP, UNCERTAINTY, PROBABILITIES = ROLES = "classes", "least sure", "probabilities"

# Clear where the classifier is sure, so that the image shows through.
_UNCERTAINTY_COLOURS = Colormap(
    [(1, 1, 0, 0), (1, 1, 0, 0), (1, 1, 0, 1)], controls=[0, 0.4, 1], name="least sure"
)
_OPACITY = 0.35


def frame_outputs(
    classifier: Classifier,
    source: Source,
    prepared: PreparedImage,
    roles: Collection[str],
    leave_unknown: bool,
) -> list[Output]:
    """The layers for these roles, of a source with one frame."""
    outputs = []
    if MAP in roles:
        checkpoint("Classifying")
        labels = classifier.predict(prepared, leave_unknown=leave_unknown)
        outputs.append(_map_output(classifier, source, [labels]))
    if PROBABILITIES in roles:
        checkpoint("Finding the probabilities")
        frames = [classifier.predict_proba(prepared)]
        outputs.append(_shares(source, PROBABILITIES, frames, Layout.STACK, colormap="magma"))
    if UNCERTAINTY in roles:
        checkpoint("Finding where it is least sure")
        frames = [classifier.uncertainty(prepared)]
        outputs.append(
            _shares(source, UNCERTAINTY, frames, Layout.PIXELS, colormap=_UNCERTAINTY_COLOURS)
        )
    return outputs


def series_output(
    classifier: Classifier, source: Source, mask: Labels | None, leave_unknown: bool
) -> Output:
    """The map of all of a source's frames. Only one frame's features are held at a time."""
    shape, dtype = (len(source.frames), *source.shape), np.min_scalar_type(classifier.classes[-1])
    slots = iter(blank(shape, dtype, int(np.prod(shape)), is_lazy=True))

    def predict(image: Any, **given: Any) -> Any:
        labels = classifier.predict(read_frame(image, **given), leave_unknown=leave_unknown)
        fill(slot := next(slots), labels)
        return slot

    frames = call(predict, source, {} if mask is None else {"mask": mask}, {})
    return _map_output(classifier, source, frames)


def show_classes(
    layer: Labels, names: Mapping[int, str], colours: Mapping[int, Sequence[int]]
) -> None:
    """Give one of our layers the classes' names and colours, which is no edit of the user's."""
    record, names = layer.llpd_record, {label: name for label, name in names.items() if name}
    if record.owner is not None and has_edited_features(layer):
        return
    if class_names(layer.features) != names:
        set_class_names(layer, names)
        record.features = layer.features.copy()
    wanted, found = as_fractions(colours), class_colours(layer, colours)
    if not all(np.allclose(found[label][:3], wanted[label], atol=1 / 255) for label in wanted):
        layer.colormap = class_colormap(wanted)


def as_fractions(colours: Mapping[int, Sequence[int]]) -> dict[int, tuple[float, ...]]:
    return {label: tuple(part / 255 for part in colour) for label, colour in colours.items()}


def as_bytes(colour: Sequence[float]) -> tuple[int, ...]:
    return tuple(round(255 * float(part)) for part in colour[:3])


def classify_corners(image: Cube) -> Any:
    """Teach a few points and make a map, which compiles the kernels."""
    shape = as_raster(image).shape
    strokes = np.zeros(shape, np.uint8)
    strokes[..., :2, :2], strokes[..., -2:, -2:] = 1, 2
    return Classifier().fit(image, strokes).predict(image, leave_unknown=True)


def _map_output(classifier: Classifier, source: Source, frames: Sequence[Any]) -> Output:
    largest = classifier.classes[-1]
    return labels_output(source, MAP, frames, largest, measured=True, opacity=_OPACITY)


def _shares(
    source: Source, role: str, frames: Sequence[Any], layout: Layout, **style: Any
) -> Output:
    """An Image layer of values from 0 to 1, whose contrast is then the user's."""
    output = image_output(source, role, frames, layout, contrast_limits=(0, 1), **style)
    return replace(output, state={})
