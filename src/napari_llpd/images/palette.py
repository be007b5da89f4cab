"""The colours of labels, in the viewer and in files."""

import colorsys

import numpy as np

Colour = tuple[int, ...]

# napari's own first colours are dark and alike, so they sink into a photograph and into a plot.
_N_COLOURS = 60
_GOLDEN_TURN = 0.381966
_SATURATIONS_AND_VALUES = ((0.8, 0.95), (0.5, 0.9), (0.95, 0.7))

#: RGBA rows for the labels from 1, as far apart in hue as any number of them can be.
COLOURS = np.array(
    [
        (
            *colorsys.hsv_to_rgb(
                (0.58 + i * _GOLDEN_TURN) % 1, *_SATURATIONS_AND_VALUES[i // 5 % 3]
            ),
            1,
        )
        for i in range(_N_COLOURS)
    ]
)


def label_colour(label: int) -> Colour:
    """A label's red, green and blue, from 0 to 255."""
    return tuple(round(255 * part) for part in COLOURS[(label - 1) % _N_COLOURS, :3].tolist())
