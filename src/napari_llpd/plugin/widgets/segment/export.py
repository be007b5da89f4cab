"""A result as a script for the console."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Labels

from ...layers.outputs import frames_of
from ...layers.source import Source
from ...layers.tables import frame_labels

_IMPORTS = {
    "affine.Affine(": "import affine",
    "dask.array.": "import dask.array",
    "np.": "import numpy as np",
    "resampled(": "from napari_llpd.images.resampling import resampled",
}


def script(source: Source, result: Any, layers: Mapping[str, Labels]) -> str:
    """Python that repeats a result from the viewer's layers, which are named by their keywords."""
    frame = source.only_frame
    arrays = {name: source.labels(layer, frame).code for name, layer in layers.items()}
    text = result.to_python(source.image(frame).code, **arrays)
    return "\n".join([*(line for word, line in _IMPORTS.items() if word in text), text])


def is_painted_over(layer: Labels, source: Source, result: Any) -> bool:
    """Whether a layer shows anything but its result."""
    pairs = zip(source.frames, frames_of(result), strict=True)
    return any(
        isinstance(labels, np.ndarray)
        and not np.array_equal(labels, frame_labels(layer, source, frame, copy=False))
        for frame, labels in pairs
    )
