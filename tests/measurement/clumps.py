"""Drawn objects that touch, with their true labels."""

import numpy as np
from scipy import ndimage
from scipy.stats import special_ortho_group

# The greatest length over width, and the spread of the logarithm of the radius.
KINDS = {"discs": (1.1, 0.1), "ovals": (1.8, 0.15), "mixed": (1.4, 0.5), "rods": (3.0, 0.1)}


def clumps(kind, seed, shape=(200, 200), spacing=1, radius=None):
    """Labels, and a textured, noisy image of them in which the background is 0 and objects 1."""
    rng, n_axes = np.random.default_rng(seed), len(shape)
    longest, spread = KINDS[kind]
    radius = radius or rng.uniform(5, 14)
    positions = np.moveaxis(np.indices(shape, np.float32), 0, -1) * np.float32(spacing)
    extent = np.multiply(shape, spacing)
    labels, nearest, image = np.zeros(shape, np.int32), np.ones(shape), np.zeros(shape)
    dimming = rng.uniform(0, 0.6)
    for _ in range(int(0.35 * extent.prod() / radius**n_axes / longest)):
        own, length = radius * rng.lognormal(0, spread), 1 + (longest - 1) * rng.uniform(0.4, 1)
        centre, turn = rng.uniform(0, extent), special_ortho_group.rvs(n_axes, random_state=rng)
        ends = (np.maximum(centre + np.array([[-own], [own]]) * length, 0) / spacing).astype(int)
        box = tuple(map(slice, ends[0], ends[1] + 1))
        local = np.abs((positions[box] - centre) @ turn) / own
        along = local[..., 0]
        local[..., 0] = np.maximum(along - length + 1, 0) if kind == "rods" else along / length
        distances = np.linalg.norm(local, axis=-1)
        taken = nearest[box][distances < 1]
        if len(taken) and np.mean(taken < 1) < 0.1 and taken.min() > 0.65:
            won = distances < nearest[box]
            labels[box][won], nearest[box][won] = labels.max() + 1, distances[won]
            image[box][won] = rng.uniform(0.7, 1.3) * (1 - dimming * distances[won] ** 4)
    texture = ndimage.gaussian_filter(rng.normal(size=shape), np.divide(radius / 6, spacing))
    image *= 1 + rng.uniform(0, 0.15) * texture / texture.std()
    blurred = ndimage.gaussian_filter(image, np.divide(1, spacing))
    return labels, blurred + rng.normal(0, 0.05, shape)
