"""Small images with known classes."""

import numpy as np
from scipy import ndimage

DISC_POINTS = {1: [(5, 5), (120, 20)], 2: [(60, 70), (50, 60)]}


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def disc(centre=(60, 70), seed=0, zoom=1):
    """A noisy bright disc, and its classes: 1 outside and 2 inside."""
    y, x = (np.indices((round(128 * zoom),) * 2) + 0.5) / zoom - 0.5
    inside = np.hypot(y - centre[0], x - centre[1]) < 37
    return inside + 0.05 * noise(inside.shape, seed), 1 + inside


def disc_strokes():
    strokes = np.zeros((128, 128), np.uint8)
    strokes[4:7, 10:50], strokes[59:62, 50:90] = 1, 2
    return strokes


def patterns(seed=0, zoom=1):
    """Fine and coarse grain of the same mean and spread, with strokes, and the classes."""
    grains = [ndimage.gaussian_filter(noise((160, 160), seed), sigma) for sigma in (1, 2.5)]
    classes = 1 + (np.indices((160, 160))[1] >= 80)
    image = np.where(classes == 1, *(grain / grain.std() for grain in grains))
    strokes = np.zeros_like(classes)
    for row in (20, 80, 140):
        strokes[row : row + 3, 10:50], strokes[row : row + 3, 110:150] = 1, 2
    resized = (
        ndimage.zoom(each, zoom, order=order, mode="nearest", grid_mode=True)
        for each, order in ((image, 3), (strokes, 0), (classes, 0))
    )
    return tuple(resized)


def quadrants(n_bands=20, seed=0):
    """A (40, 48, bands) cube of four spectra, a point in each, and the classes."""
    y, x = np.indices((40, 48))
    classes = 1 + 2 * (y >= 20) + (x >= 24)
    spectra = 2 + np.cos(np.outer(np.arange(1, 5), np.linspace(0.3, 3, n_bands)))
    points = {1: [(5, 5)], 2: [(5, 40)], 3: [(33, 5)], 4: [(33, 40)]}
    return spectra[classes - 1] + 0.05 * noise((40, 48, n_bands), seed), points, classes


def agreement(labels, classes):
    assert labels.shape == classes.shape
    return np.mean(np.asarray(labels) == classes)
