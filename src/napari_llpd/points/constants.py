"""The tuned constants of point clustering: for denoising, and for the eigengap."""

# A curve has an elbow even without noise, so noise must also be this many times the median.
LEAST_NOISE_RATIO = 2.2
# The elbow is sought below this quantile, which a few wild points cannot move.
CURVE_END = 0.99
# When averaging, a point's surroundings reach to its neighbour of this rank.
DENSITY_RANK = 8
LLOYD_ROUNDS = 5

MAX_AUTOMATIC_CLUSTERS = 20
N_SCALES = 16
SAMPLE_SIZE = 200
SAMPLES_PER_CLUSTER = 10

# A separate clump under this share of the smallest wanted cluster is noise too.
STRAY_SHARE = 0.05
