"""Inputs of any size that nothing was tuned on."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

from napari_llpd.samples import hyperspectral_scene


def photo(height, width, window=np.s_[:, :], seed=0):
    """scikit-image's coffee cup at any size, or a window of that, with grain at full resolution."""
    rows, columns = (
        part.indices(length)[:2] for part, length in zip(window, (height, width), strict=True)
    )
    source = Image.fromarray(data.coffee())
    across, down = source.width / width, source.height / height
    box = columns[0] * across, rows[0] * down, columns[1] * across, rows[1] * down
    size = columns[1] - columns[0], rows[1] - rows[0]
    image = np.asarray(source.resize(size, Image.Resampling.BICUBIC, box)).clip(0, 247)
    return image + np.random.default_rng(seed).integers(0, 9, image.shape, np.uint8)


def grey(height, width):
    """A 16-bit picture."""
    return photo(height, width).sum(axis=2, dtype=np.uint16) * np.uint16(80)


def round_mask(height, width):
    rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return np.hypot(rows, columns) < 1


def cube(height, width, n_bands):
    """A generated hyperspectral scene, bands first."""
    return hyperspectral_scene(99, (height, width), n_bands)[0].data


def volume(side):
    """Three phases in noise, as 16-bit voxels."""
    random = np.random.default_rng(0)
    field = ndimage.zoom(random.normal(size=(8, 8, 8)).astype(np.float32), side / 8, order=1)
    phases = np.digitize(field, [-0.3, 0.4]).astype(np.uint16)
    return 1000 * phases + random.integers(0, 400, phases.shape, np.uint16)
