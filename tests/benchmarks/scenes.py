"""One click on the ten spectral scenes beside its peers, and the time that "materials" takes.

Run as `python -m tests.benchmarks.scenes {accuracy,speed} [FOLDER]`. The folder holds `scenes/`,
and is NAPARI_LLPD_DATA by default. `speed` needs no data.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

import napari_llpd as nl
from tests.benchmarks.common import inputs
from tests.benchmarks.common.labelled import SCENES, load_scene, matched_accuracy
from tests.benchmarks.common.measuring import duration, median_seconds, print_table

MIXTURE_SAMPLE = 10_000


def load_scenes(folder, names=SCENES[:4]):
    """Each scene's cube, with the bands last, and its classes; 0 is unlabelled."""
    scenes = (load_scene(name, folder) for name in names)
    return {scene.name: (scene.image, scene.classes) for scene in scenes}


def materials(cube, count):
    return nl.segment(cube, count, channel_axis=-1, rgb=False).labels


def _on_spectra(cluster, cube, count):
    """Run a peer on the bands and pixels that have data."""
    spectra = cube.reshape(-1, cube.shape[-1]).astype(np.float32)
    spectra = spectra[:, np.isfinite(spectra).any(axis=0)]
    valid = np.isfinite(spectra).all(axis=1)
    labels = np.zeros(len(spectra), np.int32)
    labels[valid] = cluster(spectra[valid], count) + 1
    return labels.reshape(cube.shape[:-1])


def _kmeans(spectra, count):
    from sklearn.cluster import KMeans

    return KMeans(count, random_state=0).fit_predict(spectra)


def _mixture(spectra, count):
    from sklearn.decomposition import PCA
    from sklearn.mixture import GaussianMixture

    components = PCA(min(10, spectra.shape[1])).fit_transform(spectra).astype(float)
    fitted = np.random.default_rng(0).permutation(components)[:MIXTURE_SAMPLE]
    return GaussianMixture(count, random_state=0).fit(fitted).predict(components)


METHODS = {
    "k-means": partial(_on_spectra, _kmeans),
    "Gaussian mixture": partial(_on_spectra, _mixture),
    "materials": materials,
    "automatic count": lambda cube, count: materials(cube, None),
}


def mean_accuracy(method, scene):
    """The mean over the four rotations of a scene."""
    turned = ((np.rot90(scene.image, turn), np.rot90(scene.classes, turn)) for turn in range(4))
    return np.mean([matched_accuracy(method(x, scene.n_classes), y) for x, y in turned])


def shared_by_blocks(labels):
    """The overlap of the labels' histograms in the two separate blocks of the Potsdam mosaic."""
    top, bottom = (
        np.bincount(block[block > 0], minlength=labels.max() + 1) / np.count_nonzero(block)
        for block in (labels[:64], labels[64:])
    )
    return np.minimum(top, bottom).sum()


def accuracy(folder):
    scenes = (load_scene(name, folder) for name in SCENES)
    table = np.array([[mean_accuracy(each, x) for each in METHODS.values()] for x in scenes])
    rows = zip([*SCENES, "Mean"], [*table, table.mean(axis=0)], strict=True)
    print_table(["", *METHODS], ([name, *(f"{x:.3f}" for x in row)] for name, row in rows))

    mosaic = load_scene("Potsdam", folder)
    found = (
        np.rot90(materials(np.rot90(mosaic.image, turn), mosaic.n_classes), -turn)
        for turn in range(4)
    )
    ours, true = np.mean([*map(shared_by_blocks, found)]), shared_by_blocks(mosaic.classes)
    print(f"\nPotsdam's two blocks share {ours:.0%} of their labels, and {true:.0%} of the truth")


def speed(folder):
    from skimage.feature import multiscale_basic_features
    from sklearn.cluster import KMeans, MiniBatchKMeans

    cube = np.ascontiguousarray(np.moveaxis(inputs.cube(300, 300, 100), 0, -1))
    grey = inputs.grey(1000, 1000)
    cases = {
        "300×300×100, 7 segments, against `MiniBatchKMeans`": (
            lambda: materials(cube, 7),
            lambda: MiniBatchKMeans(7, random_state=0).fit_predict(cube.reshape(-1, 100)),
        ),
        "1 MP grey, 2 segments, against `KMeans`": (
            lambda: nl.segment(grey, 2).labels,
            lambda: KMeans(2, random_state=0).fit_predict(grey.reshape(-1, 1).astype(np.float32)),
        ),
        "The same with texture, against `multiscale_basic_features` alone": (
            lambda: nl.segment(grey, 2, features="texture").labels,
            lambda: multiscale_basic_features(grey),
        ),
    }

    def row(name, jobs):
        ours, peer = map(median_seconds, jobs)
        return name, duration(ours), duration(peer), f"{peer / ours:.1f}×"

    print_table(["", "materials", "Peer", "Speed"], (row(*case) for case in cases.items()))


def main():
    tables = {"accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", nargs="?", type=Path)
    arguments = parser.parse_args()
    tables[arguments.table](arguments.folder)


if __name__ == "__main__":
    main()
