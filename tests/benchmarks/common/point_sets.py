"""Generated point sets with known clusters, after the thesis's figure 9. Noise has class −1."""

import numpy as np


def with_noise(clusters, n_noise, low, high, random):
    noise = random.uniform(low, high, (n_noise, clusters[0].shape[1]))
    sizes = [*map(len, clusters), n_noise]
    return np.vstack([*clusters, noise]), np.repeat([*range(len(clusters)), -1], sizes)


def four_lines(seed, count=600, noise=0.16):
    """Two long, sparse lines and two short, dense ones."""
    random = np.random.default_rng(seed)
    size = round(count * (1 - noise) / 4)
    lines = [
        np.c_[np.linspace(start, stop, size), np.full(size, y)] + random.normal(0, 0.01, (size, 2))
        for start, stop, y in [
            (0.1, 0.8, 0.81),
            (0.3, 0.54, 0.63),
            (0.1, 0.85, 0.46),
            (0.34, 0.52, 0.29),
        ]
    ]
    return with_noise(lines, count - 4 * size, 0, 1, random)


def nine_gaussians(seed, count=500, noise=0.1):
    """A grid of Gaussians whose corners are twice as wide as the rest."""
    random = np.random.default_rng(seed)
    size = round(count * (1 - noise) / 9)
    grid = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    blobs = [random.normal((x, y), 0.2 if x and y else 0.1, (size, 2)) for x, y in grid]
    return with_noise(blobs, count - 9 * size, -1.5, 1.5, random)


def three_arcs(seed, count=1000, noise=0.1, width=0.05):
    """Three interlocking half circles."""
    random = np.random.default_rng(seed)
    size = round(count * (1 - noise) / 3)
    arcs = []
    for x, y, side in [(0, 0, 1), (1.25, 0.4, -1), (2.5, 0, 1)]:
        angles = random.uniform(0, np.pi, size)
        arc = np.c_[x + np.cos(angles), y + side * np.sin(angles)]
        arcs.append(random.normal(arc, width))
    return with_noise(arcs, count - 3 * size, (-1.3, -0.9), (3.8, 1.3), random)


def blobs(seed, count=20_000, noise=0.0, n_axes=10, n_clusters=5):
    """Unit Gaussians with centres drawn from a cube of side 20."""
    random = np.random.default_rng(seed)
    size = round(count * (1 - noise)) // n_clusters
    centres = random.uniform(-10, 10, (n_clusters, n_axes))
    clusters = [random.normal(centre, 1, (size, n_axes)) for centre in centres]
    return with_noise(clusters, count - n_clusters * size, -12, 12, random)


def scores(labels, classes):
    """Of the points that are not noise: the share kept, and the share of those labelled rightly.

    Clusters are matched to classes one to one.
    """
    from scipy.optimize import linear_sum_assignment

    kept = (classes >= 0) & (labels >= 0)
    table = np.zeros((classes.max() + 1, labels.max() + 1))
    np.add.at(table, (classes[kept], labels[kept]), 1)
    right = table[linear_sum_assignment(table, maximize=True)].sum()
    return kept.sum() / (classes >= 0).sum(), right / kept.sum()


def published(folder):
    """Four Lines and Nine Gaussians of Little, Maggioni and Murphy, with their classes."""
    from scipy.io import loadmat

    def read(name, ends):
        points = loadmat(folder / "points" / name)["X"]
        classes = np.searchsorted(ends, np.arange(len(points)), side="right")
        return points, np.where(classes < len(ends), classes, -1)

    return {
        "Four Lines": read("FourLinesWithMedNoise.mat", [117, 240, 390, 512]),
        "Nine Gaussians": read("NineGaussiansUnequalDensity2WithNoise.mat", range(50, 451, 50)),
    }
