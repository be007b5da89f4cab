"""The classifier's tuned values. `tests/benchmarks/fitting/classifier.py` varies them.

A saved file holds what was learnt with them, so they can change without harm to it.
"""

# How much each kind of feature counts in a distance, before the strokes have their say.
WEIGHTS = {
    "values": 1.5,
    "surroundings": 0.5,
    "contrast": 1.5,
    "texture": 4.5,
    "shapes": 1.0,
    "pretrained": 3.0,
}
# With many channels, values say more: the weights of contrast and texture are shared among them.
SHARED_AMONG_CHANNELS = ("contrast", "texture", "shapes")
# 1 would give all principal components of the channels, or of texture, the same spread.
WHITENING, TEXTURE_WHITENING = 0.5, 0.25
# The same for the scatter within classes, after this share of its mean variance is added to each.
CLASS_WHITENING, SHRINKAGE = 0.5, 0.5
# Values count twice if all classes lie so many deviations apart in them, and at most so many times.
PLAIN_SEPARATION, PLAINEST = 2.0, 16.0
# Held-out strokes may multiply or divide a weight by this much.
MOST_REWEIGHING = 4.0
# How readily they do so, for a given relative change of their error.
REWEIGHING_GAIN = 2.0

# The noise that is allowed for in a painted label, and in one that was guessed.
PAINTED_NOISE, GUESSED_NOISE = 0.1, 0.3
# Scores times these are the logarithms of probabilities: for guessing, and for the user. Having
# learnt from its own guesses, the final machine is surer than it should be.
SHARPNESS, FINAL_SHARPNESS = 8.0, 4.0
# Guesses lean towards the classes that fill most of the image: 1 would be Bayes' rule.
# They do so half as much with this many painted rows for each class.
PRIOR_POWER, PRIOR_ROWS = 1.3, 20

# A class whose strokes are e times as far by LLPD loses this much of its score.
PATH_WEIGHT = 0.5
# Legs under this share of the typical one are all equally short.
SHORT_LEG = 0.1
# A stroke adds this much to its class around it, and e times less beyond this sum of squared legs.
NEARBY_WEIGHT, NEARBY_REACH = 0.5, 3.0

# A change of brightness is believed only if it explains an image better by this much for each thing
# that it adjusts, and up to this many times as well if it leaves the image with less contrast.
BRIGHTNESS_DOUBT, FLATTENING_DOUBT = 0.05, 3.0
# Patches differ by 1 if their means do by this share of the range, or their contrasts by this log.
MEAN_TOLERANCE, CONTRAST_TOLERANCE = 0.05, 0.2

# A pixel is unlike a class beyond this many of its spreads, and this share of the classes' extent.
UNLIKE_SPREADS, UNLIKE_SHARE = 2.0, 0.1
