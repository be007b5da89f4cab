"""Labelling from strokes, beside scikit-image's seeded methods.

    python -m tests.benchmarks.strokes [SPLIT [N_IMAGES]]

Each ground-truth region of at least 0.5% of the image gets one stroke, 3 pixels wide: along its
skeleton, within its deepest half, at most 60 pixels from its deepest point. Accuracy is over the
pixels of those regions. The peers' settings are the best of a grid on train images.
"""

import sys
import warnings

import numpy as np
from scipy import ndimage
from skimage import color, filters, morphology, segmentation
from tqdm import tqdm

import napari_llpd as nl
from tests.benchmarks.common import bsds
from tests.benchmarks.common.measuring import duration, print_table, seconds

SMALLEST_SHARE, REACH = 0.005, 60


def simulate_strokes(truth):
    strokes = np.zeros(truth.shape, np.int32)
    rows, columns = np.indices(truth.shape)
    for label in np.flatnonzero(np.bincount(truth.ravel()) >= SMALLEST_SHARE * truth.size):
        region = truth == label
        depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        line = morphology.skeletonize(depth >= depth.max() / 2)
        line &= np.hypot(rows - row, columns - column) <= REACH
        line[row, column] = True
        strokes[ndimage.binary_dilation(line, np.ones((3, 3))) & region] = label
    return strokes


def random_walker(image, beta=1000, sigma=1):
    lab = filters.gaussian(color.rgb2lab(image), sigma, channel_axis=-1)

    def run(strokes):
        # It numbers its labels from 1 without gaps.
        values, numbers = np.unique(strokes, return_inverse=True)
        return values[segmentation.random_walker(lab, numbers, beta, "bf", channel_axis=-1)]

    return run


def watershed(image, sigma=2):
    lab = color.rgb2lab(image).transpose(2, 0, 1)
    slopes = [ndimage.gaussian_gradient_magnitude(channel, sigma) for channel in lab]
    relief = np.linalg.norm(slopes, axis=0)
    return lambda strokes: segmentation.watershed(relief, strokes)


def ours(image):
    result = nl.segment(image)
    return lambda strokes: result.refine(strokes).labels


def score(prepare, sample, strokes):
    """Pixel accuracy, and the seconds for one update."""
    update, truth, found = prepare(sample.image), sample.truths[0], []
    taken = seconds(lambda: found.append(update(strokes)))
    return np.mean((found[0] == truth)[np.isin(truth, strokes[strokes > 0])]), taken


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    split, n_images = [*sys.argv[1:], None, None][:2]
    methods = {"`refine`": ours, "`random_walker`": random_walker, "`watershed`": watershed}
    scores = []
    for sample in tqdm(bsds.load_split(split or "val", n_images=n_images and int(n_images))):
        strokes = simulate_strokes(sample.truths[0])
        scores.append([score(prepare, sample, strokes) for prepare in methods.values()])
    accuracies, times = np.mean(scores, axis=0)[:, 0], np.median(scores, axis=0)[:, 1]
    rows = zip(methods, map("{:.3f}".format, accuracies), map(duration, times), strict=True)
    print_table(["Method", "Pixel accuracy", "Median update"], rows)
