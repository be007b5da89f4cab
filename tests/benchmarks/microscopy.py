"""One click on the twelve microscopy sets: mean IoU, steadiness and uneven light, beside peers.

Run as `python -m tests.benchmarks.microscopy {quality,steadiness,shading} [FOLDER]`. The folder
holds `labelled/`, and is NAPARI_LLPD_DATA by default.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import napari_llpd as nl
from tests.benchmarks.common.labelled import NUCLEI_SETS, SETS, load_set, matched_iou, shaded
from tests.benchmarks.common.measuring import print_table

KMEANS_SAMPLE = 20_000


def materials(sample, features="values"):
    settings = {"preset": "materials", "features": features, **sample.axes}
    return nl.segment(sample.image, sample.n_classes, **settings).labels


def otsu(sample):
    """Multi-Otsu on the grey image, blurred by one pixel."""
    from skimage.color import rgb2gray
    from skimage.filters import gaussian, threshold_multiotsu

    grey = sample.image.astype(float)
    if grey.ndim == 3:
        grey = rgb2gray(grey) if grey.shape[-1] == 3 else grey.mean(axis=-1)
    grey = gaussian(grey, 1)
    return np.digitize(grey, threshold_multiotsu(grey, sample.n_classes)) + 1


def kmeans(sample):
    """k-means on standardised multiscale features, fitted on a sample of the pixels."""
    from skimage.feature import multiscale_basic_features
    from sklearn.cluster import KMeans

    axis = -1 if sample.image.ndim == 3 else None
    bank = multiscale_basic_features(sample.image.astype(np.float32), channel_axis=axis)
    rows = bank.reshape(sample.classes.size, -1)
    rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-12)
    fitted = np.random.default_rng(0).choice(rows, KMEANS_SAMPLE)
    model = KMeans(sample.n_classes, n_init=3, random_state=0).fit(fitted)
    return model.predict(rows).reshape(sample.classes.shape) + 1


METHODS = {
    "Otsu": otsu,
    "k-means": kmeans,
    "values": materials,
    "texture": partial(materials, features="texture"),
    "dinov2": partial(materials, features="dinov2"),
}


def quality(method, sample):
    return matched_iou(method(sample), sample.classes)


def steadiness(method, sample):
    """The score without the first three rows and columns, with the whole result as the truth."""
    cropped = replace(sample, image=sample.image[3:, 3:], classes=sample.classes[3:, 3:])
    return matched_iou(method(cropped), method(sample)[3:, 3:])


def shading(method, sample):
    """The score that is lost under uneven light."""
    return quality(method, sample) - quality(method, replace(sample, image=shaded(sample)))


def main():
    scores = {score.__name__: score for score in (quality, steadiness, shading)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("score", choices=scores)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, help="default: all for quality")
    options = parser.parse_args()
    score = scores[options.score]
    names = options.methods or (list(METHODS) if score is quality else ["Otsu", "values"])
    sets = NUCLEI_SETS if score is shading else SETS
    table = np.array(
        [
            [np.mean([score(METHODS[name], sample) for sample in samples]) for name in names]
            for samples in (load_set(each, options.folder) for each in sets)
        ]
    )
    rows = zip([*sets, "Mean"], [*table, table.mean(axis=0)], strict=True)
    print_table(["", *names], ([name, *(f"{x:.3f}" for x in row)] for name, row in rows))
    ours = [name for name in names if name not in ("Otsu", "k-means")]
    for count in range(2, len(ours) + 1):
        best = table[:, [names.index(name) for name in ours[:count]]].max(axis=1).mean()
        print(f"\nThe best of {', '.join(ours[:count])} for each set: {best:.3f}")


if __name__ == "__main__":
    main()
