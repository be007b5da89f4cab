"""scikit-image's way to count nuclei."""

import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import threshold_li
from skimage.segmentation import watershed


def top_hat_mask(image: np.ndarray) -> np.ndarray:
    """Bright objects, by a top-hat of 51 pixels and Li's threshold."""
    flat = ndimage.white_tophat(ndimage.gaussian_filter(image.astype(np.float32), 1), 51)
    return flat > threshold_li(flat)


def watershed_objects(mask: np.ndarray, is_tidied: bool = True) -> np.ndarray:
    """A watershed of the distance map, from peaks that are 7 pixels apart.

    It is quickest as it is, and scores best if specks are dropped and the distances blurred.
    """
    if is_tidied:
        pieces = ndimage.label(mask)[0]
        mask = mask & (np.bincount(pieces.ravel()) >= 20)[pieces]
    distances = ndimage.distance_transform_edt(mask)
    if is_tidied:
        distances = ndimage.gaussian_filter(distances, 1)
    peaks = peak_local_max(distances, min_distance=7, exclude_border=False)
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return watershed(-distances, markers, mask=mask)
