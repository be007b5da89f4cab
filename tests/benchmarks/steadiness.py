"""How far "regions" changes when a photograph loses its first three rows and columns.

Run as `python -m tests.benchmarks.steadiness [SPLIT]`. It prints the mean covering of the whole
photograph's result by the crop's.
"""

import sys

import numpy as np

import napari_llpd as nl
from tests.benchmarks.common import bsds
from tests.benchmarks.common.measuring import print_table

CROP = np.s_[3:, 3:]


def steadiness(image: np.ndarray, count: int | None) -> float:
    whole, cropped = nl.segment(image, count), nl.segment(image[CROP], count)
    return nl.metrics.covering(cropped.labels, whole.labels[CROP])


if __name__ == "__main__":
    samples = bsds.load_split([*sys.argv[1:], "val"][0])
    scores = {count: np.mean([steadiness(s.image, count) for s in samples]) for count in (None, 10)}
    rows = ([count or "automatic", f"{score:.3f}"] for count, score in scores.items())
    print_table(["Segments", "Covering"], rows)
