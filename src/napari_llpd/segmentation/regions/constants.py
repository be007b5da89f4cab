"""The tuned values of "regions". tests/benchmarks/fitting/regions.py prints the weights."""

# Each cue's floor. The log-odds of an outline are bias + Σ weight · log(cue + floor).
VALUE_CUES = {
    "distance": 0.03,
    "texture distance": 0.02,
    "colour overlap": 0.3,
    "lightness difference": 0.02,
    "smaller size": 0.0,
    "joint size": 0.0,
    "length": 0.0,
    "share of perimeter": 0.0,
    "step": 0.002,
    "edge": 0.1,
    "near texture": 0.02,
    "wide distance": 0.005,
    "bulk": 0.0,
}
BLOCK_CUES = {
    "profile distance": 0.03,
    "profile angle": 0.05,
    "profile variance": 0.05,
    "wide profile distance": 0.03,
}
# For each kind of features: the weights of the cues above, in their order, and then the bias.
# Bulk's is not fitted, since the scores hardly notice specks but the eye does.
WEIGHTS = {
    "values": (
        0.57, 0.28, -0.88, -0.33, 0.66, 0.21, -0.53, 0.14, 0.62, 1.29, 0.34, 0.90, 1.00, 4.80,
    ),
    "texture": (
        0.46, 0.19, -0.84, -0.35, 0.69, 0.13, -0.50, 0.12, 0.56, 1.37, 0.41, 0.91, 1.00,
        0.14, 0.20, -0.49, 0.04, 3.85,
    ),
    "dinov2": (
        0.34, -0.01, -0.64, -0.21, 0.82, -0.25, -0.57, 0.41, 0.50, 1.45, 0.34, 0.50, 1.00,
        1.01, 0.18, -0.12, 0.79, 7.29,
    ),
}  # fmt: skip

# Rounds of merging are this share of their usual size. In larger ones the order is less steady.
HASTE = 0.5
# Among more regions than this, each is so small that the order hardly matters.
HURRIED_ABOVE = 10_000
# Covering and PRI on BSDS500 train are both near their best at these heights.
AUTOMATIC_HEIGHTS = {"values": 0.45, "texture": 0.4, "dinov2": 0.4}
# A clear gap between heights counts only above this one.
FAINTEST = 0.03
# The automatic count leaves segments at least this many pixels on average.
SMALLEST_MEAN_AREA = 100

# Larger superpixels are measured on a binned image, in which they are about this many pixels wide.
MEASURED_SIZE = 11
CHROMA_GAIN = 2.5
# These slopes end the weakest strength of the fine textons and of the coarse ones.
FINE_SLOPE, COARSE_SLOPE = 0.008, 0.003
# The deviation of the Gaussian by which a colour is shared among the palette.
SOFTNESS = 0.06
# The palette starts within this many deviations of the mean colour, and then moves so many times.
PALETTE_SPREAD, PALETTE_ROUNDS = 2.2, 2
# A colour this far from the whole palette gets an entry of its own.
FAR_COLOUR = 2 * SOFTNESS
# An edge is measured against the slopes beside it, plus this.
FLAT_SLOPE = 0.003
# A region's bulk is under 1 if it is a speck, a sliver or a strip along the frame: if its area,
# width or mean distance from the frame is less than these shares of the image's.
SPECK, SLIVER, STRIP = 0.002, 0.015, 0.012

# Superpixels face each other across a gap if their centres are within this many region sizes.
GAP_REACH = 2
# An island is a speck if it is smaller than a superpixel and than this share of the largest island.
SPECK_SHARE = 0.01

# One of DINOv2's cells spans this share of a superpixel's side.
CELL_SHARE = 10 / 11
# The variance of the Gaussian by which two superpixels' features are alike.
LIKENESS_VARIANCE = 0.3
