"""The tuned values of "regions". tests/benchmarks/fit_regions.py prints the weights."""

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
        0.73, 0.25, -0.75, -0.36, 0.66, 0.21, -0.55, 0.14, 0.62, 1.38, 0.37, 1.03, 1.00, 4.92,
    ),
    "texture": (
        0.60, 0.11, -0.75, -0.34, 0.69, 0.15, -0.55, 0.16, 0.55, 1.47, 0.46, 0.99, 1.00,
        0.12, 0.21, -0.51, 0.13, 3.96,
    ),
    "dinov2": (
        0.32, -0.04, -0.64, -0.19, 0.84, -0.24, -0.62, 0.43, 0.49, 1.41, 0.41, 0.60, 1.00,
        0.93, 0.19, -0.17, 0.86, 7.46,
    ),
}  # fmt: skip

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
