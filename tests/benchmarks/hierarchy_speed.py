"""Time `segment_hierarchy` beside scikit-image's `felzenszwalb` on BSDS500 photographs.

Run as `python -m tests.benchmarks.hierarchy_speed`, with NAPARI_LLPD_DATA set.
"""

import time
from collections.abc import Callable

import numpy as np
from skimage.segmentation import felzenszwalb

import napari_llpd as nl
from tests.benchmarks import bsds

METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "segment_hierarchy": lambda image: nl.segment_hierarchy(image).labels,
    "felzenszwalb": lambda image: felzenszwalb(image, scale=500, sigma=0.8, min_size=1000),
}


def main() -> None:
    images = [sample.image for sample in bsds.load_split("val", 20)]
    for name, method in METHODS.items():
        method(images[0])
        seconds = []
        for image in images:
            start = time.perf_counter()
            method(image)
            seconds.append(time.perf_counter() - start)
        print(f"{name}: median {1e3 * np.median(seconds):.0f} ms, most {1e3 * max(seconds):.0f} ms")


if __name__ == "__main__":
    main()
