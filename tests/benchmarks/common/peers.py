"""Other libraries' training-free methods, as rows of the quality table."""

from collections.abc import Callable

import numpy as np

from tests.benchmarks.common.bsds import THESIS_COUNTS, Row

# (scale, smallest segment in pixels): for each, the best eight of a wider grid on train images.
_SKIMAGE_SETTINGS = [
    (100, 3000),
    (300, 1500),
    (400, 3000),
    (500, 1000),
    (600, 2000),
    (800, 1000),
    (800, 3000),
    (1200, 3000),
]
_OPENCV_SETTINGS = [
    (100, 3000),
    (200, 1500),
    (400, 500),
    (400, 3000),
    (700, 500),
    (700, 3000),
    (1200, 500),
    (2000, 3000),
]
_SIGMA = 0.8
_KMEANS_SAMPLE = 5000


def skimage_felzenszwalb(image: np.ndarray) -> Callable[[tuple[int, int]], np.ndarray]:
    from skimage.segmentation import felzenszwalb

    return lambda setting: felzenszwalb(image, scale=setting[0], sigma=_SIGMA, min_size=setting[1])


def opencv_graph(image: np.ndarray) -> Callable[[tuple[int, int]], np.ndarray]:
    from cv2 import ximgproc

    create = ximgproc.segmentation.createGraphSegmentation
    return lambda setting: create(_SIGMA, *setting).processImage(image)


def pixel_kmeans(image: np.ndarray) -> Callable[[int], np.ndarray]:
    """Cluster RGB values, fitting on a seeded sample and assigning every pixel."""
    from sklearn.cluster import KMeans

    pixels = image.reshape(-1, image.shape[-1]).astype(np.float32)
    sample = np.random.default_rng(0).choice(pixels, _KMEANS_SAMPLE)
    return lambda k: KMeans(k, random_state=0).fit(sample).predict(pixels).reshape(image.shape[:2])


ROWS = {
    "felzenszwalb": Row(skimage_felzenszwalb, _SKIMAGE_SETTINGS),
    "OpenCV graph": Row(opencv_graph, _OPENCV_SETTINGS),
    "k-means": Row(pixel_kmeans, (2, 3, 4, *THESIS_COUNTS), by_count=True),
}
