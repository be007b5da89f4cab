"""The tuned values. `python -m tests.benchmarks.objects.fit` prints the weights."""

# Of the cues in `joining.CUES`. A border stays where the weighted sum is positive.
WEIGHTS = (13.3, 6.5, 2.1, 6.8, 5.2, -5.3, 1.5, 0.6, 1.5, -1.8)
WEIGHTS_WITHOUT_IMAGE = (6.1, 0.0, 0.0, 0.0, 23.0, -8.8, 0.0, 2.3, 1.5, -0.7)
# A first count, which only finds the typical size, cuts at necks and valleys as deep as this.
CLEAR_BORDER = 0.2
# No cut stays whose neck, valley and crease, which counts so many times, add up to less.
FAINTEST_BORDER = 0.04
CREASE_WORTH = 5
# A shape is oval if the ellipse with its moments is about this much larger, or less.
OVAL = 0.01
# The spread of the logarithm of sizes: what is added to a measured one, and that of a stated size.
LEAST_SPREAD = 0.1
STATED_SPREAD = 0.35

# Basins are those of depth × brightness ** this × (brightness / its blur) ** that, which shading
# does not change. The last factor deepens the faint crease between objects that lie side by side.
BRIGHTNESS_POWER = 2
CREASE_POWER = 5
CREASE_BLUR = 2
# Brightness runs from 0 for the background to 1 for the mask, and is at least this.
DIMMEST = 0.05
# An image is ignored if the mask stands out by fewer standard deviations than this.
LEAST_CONTRAST = 0.5
# The image is smoothed until this much noise is left, over one to `MOST_BLUR` pixels.
NOISE_LEFT = 0.05
MOST_BLUR = 3

# Parts of the typical size: a smaller hole is no edge, and a smaller object is a speck.
HOLE = 0.1
SPECK = 0.05
# A mask's pieces are clumps if they are so many times the typical size. Holes then count sooner,
# since the gap between three discs is a twentieth of one.
CLUMP = 4
HOLE_IN_CLUMP = 0.03
# No object that is more pixels across than this is a speck, however large the others are.
WIDEST_SPECK = 8

# Glow is under this part of the brightest value within so many pixels, and is trimmed from an
# object of which it makes up this share.
GLOW_LEVEL = 1 / 3
GLOW_REACH = 6
GLOW_SHARE = 1 / 3
