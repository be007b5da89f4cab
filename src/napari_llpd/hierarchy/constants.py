"""The tuned constants of the hierarchy: for edges, cuts, levels, plateaus and the solver."""

CHROMA_WEIGHT = 2.0
TEXTURE_WEIGHT = 0.15
# Roughness below this, in the features' unit range, counts as none.
SMOOTH = 0.005
N_AVERAGING_ROUNDS = 4
# The part of a gradient that is the step at the border; the rest is the cells' contrast.
STEP_SHARE = 0.3
LEAST_WEIGHT = 1e-4
# Gradients are relative to their mean, but to no more than these plus the noise:
# where nearly every border is an edge, the average one is still strong.
USUAL_CONTRAST = 0.12
USUAL_STEP = 0.3

N_WALK_STEPS = 6
# A walker's weight for staying put, relative to the mean conductance.
LAZINESS = 0.2
# A cut scores its mean gradient times the product of its sides' masses to this power.
BALANCE = 0.2
# No stretch of a boundary counts for more than this gradient.
GRADIENT_CAP = 4.0
# A segment may be below the least mass as far as its boundary is stronger than this.
STRIKING = 2.0
# Parts come off together if their holding times are within this factor.
LASTING = 0.25

# A border is worth drawing if its gradient is more than this many times the average.
WORTHWHILE_GRADIENT = 2.5
# A level is full once it has this many times the segments of the one before.
GROWTH = 1.25

# A step that sheds less entropy than this, in nats, is flat whatever its neighbours do.
FLAT = 0.02
# A plateau is a new one only if it lies this far below the last.
DISTINCT = 0.2
# While the set is the whole cluster and all but even, this many steps are taken at once.
STRIDE = 4
EVEN = 0.02

# Once α is this close to the zero diagonal's own pull, the next time is 0.
LAST_ALPHA = 3.0

# A truncated kernel can dip below zero, which a cell's degree must not.
LEAST_DEGREE = 0.05
