"""The tuned values of detection. docs/detection.md says which scenes they were fitted on."""

# The weights of the clues, in their order, and of the biased cut.
NEARNESS, ANGLE, FINE_ANGLE, CONTRAST, GRAPH = 1.2, 1.2, 2.5, 2.7, 0.45
# One of the angles also uses weak components, where a faint target may be all that there is.
N_FINE_COMPONENTS = 64
# Evidence that is this much weaker than the best gives a score of 1/e.
SCORE_SCALE = 5

# The affinity's width is the height at which the dendrogram has this many branches.
N_BRANCHES = 24
GAMMA = -1.0
# The graph cannot single out less than this share of the image.
SMALLEST_SHARE = 0.002
# Of so many branches, each with this share of an example's pixels is a thing that it shows.
N_KINDS, KIND_SHARE = 8, 0.15

# A sampled pixel this many times farther out than nearly all others is a fault, not background.
FAULT_DISTANCE = 30
# A background is an average over superpixels up to this many steps away.
BACKGROUND_STEPS = 3
# An example this many times farther from other pixels than is usual counts as half rare.
RARE_DISTANCE = 2
# Even an example that looks common may be the mixed edge of something rare.
LEAST_RARITY = 0.2
# A pixel gains nothing by standing out more than this many times as much as the example.
MOST_CONTRAST = 3

# A spectrum's misfit is its distance from the nearest pixel's direction, in standard deviations of
# the scene. The clues count in full up to the first of these, and not at all from the second.
MISFITS = (1.0, 3.0)
# The weight of the resemblance that takes their place.
RESEMBLANCE = 2.0
# Values below this share of the scene's mean are too dark for their ratios to mean much.
DARK_LEVEL = 0.2
# Closer than this, in radians or as a logarithm of a ratio, two instruments never agree.
BEST_AGREEMENT = 0.01
