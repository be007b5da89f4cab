"""The tuned constants. `tests.benchmarks.fitting.materials` fits those of the first group."""

# Stained, grey and colour images are denoised as if their grain were this many times stronger.
GRAIN_GAIN = 2.0
# A pixel within this many noise levels of its superpixel's mean is taken at that mean.
NOISE_REACH = 2.0
# Brightness counts logarithmically above the brighter class's median, times the ratio of that
# to its 90th percentile to this power.
KNEE_POWER = 2.5
# How much the first threshold is drawn towards unequal classes. 0 is Otsu's rule, 1 Kurita's.
RARITY = 0.35
# A spectrum is divided by its length to this power, so that shade counts less than shape.
SHADE_POWER = 0.35
# 1 would whiten spectra fully. Less keeps some of the weight of the strong components.
WHITENING = 0.7
# The share of a group's links to look-alikes that begins to make a merge cheaper.
LINK_SHARE = 0.05
# So many of the first splits of spectra are redrawn by a mixture.
N_REDRAWN = 3
# The height of a merge, in noise deviations, that the automatic count takes for noise.
NOISE_HEIGHT = 0.15
# The weight of the values beside a block of texture or pretrained features.
VALUES_WEIGHT = 0.9

# Kinds of image
# A channel is a stain on a dark ground if its median is within this many deviations of its floor.
DARK_GROUND = 0.75
FLOOR_QUANTILE = 0.02
# An image is a drawing if all but this share of it has one of two values.
DRAWING_REST = 0.005
# Grain counts for more as far as the deviation of an image falls from the first to the second.
USUAL_CONTRAST, LEAST_CONTRAST = 0.2, 0.08
# The first few components of reduced spectra are enough to draw superpixels.
N_OUTLINING = 4
# Spectra darker than this share of the mean one are not brightened further.
DARKNESS = 0.05
# Materials differ by less of a cube's range than of a grey image's, and superpixels must follow.
SPECTRAL_GAIN = 3

# Shading
# The ground is the narrowest band of values that holds this share of the superpixels.
GROUND_SHARE = 0.3
# A field is trusted in full at the second value of each pair, and not at all at the first: the
# share of it that also shows between neighbours, its variance over that of the ground, and how
# well the ground covers the image.
AGREEMENT, STRENGTH, COVERAGE = (0.4, 0.6), (0.3, 0.6), (0.05, 0.2)
# Whatever lies this many deviations from the ground is something on it.
STANDS_OUT = 4.5
LEAST_LIGHT = 0.25

# Thresholds
# Hue counts for this much beside lightness, since cameras and JPEG record it worse.
CHROMA_WEIGHT = 0.5
# The knee stays this many times above the upper quartile of the darker class.
KNEE_CLEARANCE = 4.0
MOST_LEAVES = 8
# A threshold must explain this share of what the first one does, or this share of its own class.
LEAST_GAIN, CLEAN_CUT = 0.02, 0.9
# Cutting off the tail of the noise explains up to this share of its variance.
NOISE_GAIN = 0.35
# Classes are only noise if their squared gap is within this many typical squared steps.
NOISY_GAP = 12
# A class that holds this share of the image is its ground.
WHOLE_GROUND = 0.8
# Rare things stand clear of a ground if their gap is this many of the ground's deviations.
CLEAR_OF_GROUND = 10

# The metric of spectra
# Beyond this many times the scatter within, adjacent superpixels are mostly different materials.
MOST_ADJACENT = 6
# So many of the directions in which superpixels vary most are kept.
N_AXES = 6
# A direction along which superpixels vary by this much, in noise variances, counts for half.
FAINT_VARIANCE = 0.5
# Haze varies this many times more across a scene than between neighbours, and holds less than this
# share of the scene's variance.
HAZE_SMOOTHNESS, HAZE_SHARE = 20, 0.25

# Merging
# The unit of squared distance is this quantile of the steps between adjacent superpixels.
STEP_QUANTILE = 0.25
# Where hardly any two adjacent superpixels are alike, the unit is this many times the noise.
LARGEST_UNIT = 1.5
# Groups that do not touch count as this many units farther apart.
APART = 1.2
# A border counts as contact by its length over (1 + squared step) to this power.
FADING = 4
# The share of a group's contact that begins to make a merge cheaper.
CONTACT_SHARE = 0.003
N_LINKS = 5

# The mixture
# What all of a usual superpixel's neighbours add to the log-likelihood of their class.
VOTE = 0.7
# A side's scatter takes this share of the pooled one, and that of its trace in every direction.
POOLING, RIDGE = 0.5, 0.02
N_ROUNDS = 4

# Blocks
# SLIC takes a texture for noise of at least this share of the range.
TEXTURE_NOISE = 0.15
N_BLOCK_COMPONENTS = 8
N_BLOCK_SMOOTHINGS = 4

# From superpixels to pixels
# What it costs a pixel to join an adjacent superpixel or a distant one, in squared spreads.
NEAR_PENALTY, FAR_PENALTY = 0.3, 2.0
N_LANDMARKS = 32

# The automatic count
MOST_AUTOMATIC = 16
# A clear gap counts only under a height of so many noise deviations, and this share of the highest.
FAINT_HEIGHT, GAP_SHARE = 0.25, 0.04
# A cut explains 3/4 of an even spread: less of a single peak, and more if it lies in a valley.
PEAK_SHARE, VALLEY_SHARE = 0.7, 0.8
# It counts if it reaches this share of the highest.
LEAST_SHARE_OF_SHADES = 0.2
# A rim has at least this share of its superpixels' borders on each side, and its mean lies so
# nearly between those of the sides that the detour through it is at most this.
RIM_SIDE, RIM_DETOUR = 0.12, 1.03
