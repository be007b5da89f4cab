"""The tuned values of matching and unmixing."""

# Spectra of one material from two instruments are seldom farther apart than this, in degrees.
MAX_ANGLE = 10.0

# How firmly a pixel is held to the brightness of its mixture, as a share of an endmember's energy.
# Shade and slope change it, so it is held loosely; the errors hardly change from 0.003 to 0.01.
BRIGHTNESS_WEIGHT = 0.005
# The purest tenth of a segment is taken for pure. Noise scatters pure pixels both ways, so as many
# more are taken as lie within that tenth's own spread below it, but none below the median.
PURITY_QUANTILES = (0.5, 0.9, 0.995)

# Finding the scale of a spectrum's values. Costs are in powers of ten of brightness: that of a
# radian between two shapes, that of a change of unit, and that of any other factor.
ANGLE_COST, UNIT_COST, FACTOR_COST = 3.0, 0.05, 0.3
# Any other factor rests on shape alone, so a misfit of shape counts this much more against it.
SHAPE_DOUBT = 1.25
# Reflectance is kept as a fraction, in per cent, or times 10,000.
UNIT_FACTORS = (1e-4, 1e-2, 1.0, 1e2, 1e4)
# So no change of unit raises a value above this.
HIGHEST_REFLECTANCE = 12_000
