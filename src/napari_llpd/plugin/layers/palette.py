"""The colours of labels."""

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from numpy.typing import ArrayLike

from ...images.palette import COLOURS

YELLOW = (1.0, 0.9, 0.1, 1.0)


def label_colormap(colours: ArrayLike = COLOURS) -> CyclicLabelColormap:
    return CyclicLabelColormap(colors=np.vstack([np.zeros(4), colours]))
