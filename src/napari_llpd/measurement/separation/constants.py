"""The tuned values. `python -m tests.benchmarks.objects.fit` prints the weights."""

# Of the cues in `joining.CUES`. A border stays where the weighted sum is positive.
WEIGHTS = (12.1, 5.2, 10.3, 12.8, 2.2, 1.8, -2.1)
WEIGHTS_WITHOUT_IMAGE = (7.9, 0.0, 0.0, 30.1, 0.5, 3.2, -1.9)
# A first count, which only finds the typical size, cuts at necks and valleys as deep as this.
CLEAR_BORDER = 0.2

# Basins are those of depth × brightness ** this, which shading does not change.
BRIGHTNESS_POWER = 2
# Brightness runs from 0 for the background to 1 for the mask, and is at least this.
DIMMEST = 0.05
# An image is ignored if the mask stands out by fewer standard deviations than this.
LEAST_CONTRAST = 0.5
# The image is smoothed until this much noise is left, over one to `MOST_BLUR` pixels.
NOISE_LEFT = 0.05
MOST_BLUR = 3

# Parts of the typical size: a smaller hole is no edge, and a smaller object is a speck.
HOLE = 0.03
SPECK = 0.05
# No object that is more pixels across than this is a speck, however large the others are.
WIDEST_SPECK = 8
