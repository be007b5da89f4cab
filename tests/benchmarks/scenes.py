"""Hyperspectral scenes: accuracy, target detection, and time and memory beside k-means.

Run as `python -m tests.benchmarks.scenes {accuracy,targets,classes,speed} [FOLDER]`. The folder
holds `scenes/` and `targets/`, and is NAPARI_LLPD_DATA by default. `speed` needs no data.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment
from skimage import data
from sklearn.cluster import KMeans

import napari_llpd as nl
from napari_llpd.detection.detect import TargetDetector
from napari_llpd.samples import hyperspectral_scene
from tests.benchmarks.measuring import duration, print_table, time_and_memory

N_SEEDS = 5
TARGET_SCENES = ("Sandiego", "Sandiego2", "abu-airport-1", "abu-beach-4")


def load_scenes(folder):
    """Each scene's cube, with the bands last, and its classes; 0 is unlabelled."""
    folder = folder / "scenes"
    jasper, pavia = loadmat(folder / "Jasper.mat"), np.load(folder / "paviaU_srusc_crop.npz")
    return {
        "Salinas-A": (
            loadmat(folder / "SalinasA_corrected.mat")["salinasA_corrected"],
            loadmat(folder / "SalinasA_gt.mat")["salinasA_gt"],
        ),
        "Indian Pines": (
            np.load(folder / "Indian_pines_corrected.npy"),
            np.load(folder / "Indian_pines_gt.npy"),
        ),
        "Jasper": (
            jasper["Y"].T.reshape(100, 100, -1, order="F"),
            jasper["S_GT"].argmax(axis=-1) + 1,
        ),
        "Pavia crop": (pavia["cube"], pavia["gt"]),
    }


def overall_accuracy(labels, classes):
    """The share of labelled pixels that are right, under the best one-to-one matching."""
    known = classes > 0
    table = np.zeros((int(labels.max()) + 1, int(classes.max()) + 1))
    np.add.at(table, (labels[known], classes[known].astype(int)), 1)
    return table[linear_sum_assignment(table, maximize=True)].sum() / known.sum()


def auc(scores, is_target):
    """The chance that a target outscores a background pixel; a tie counts half."""
    background, targets = np.sort(scores[~is_target]), scores[is_target]
    below = sum(np.searchsorted(background, targets, side) for side in ("left", "right"))
    return below.mean() / (2 * len(background))


def orientations(array):
    """The eight flips and transposes of the first two axes."""
    return [np.rot90(side, turn) for side in (array, array.swapaxes(0, 1)) for turn in range(4)]


def kmeans_labels(cube, count, seed):
    spectra = cube.reshape(-1, cube.shape[-1]).astype(np.float32, copy=False)
    return KMeans(count, random_state=seed).fit_predict(spectra).reshape(cube.shape[:-1])


def materials_labels(cube, count, seed):
    return nl.segment(cube, count, channel_axis=-1, seed=seed).labels


def accuracy(folder):
    scenes, found = load_scenes(folder), {}
    for cube, classes in scenes.values():
        count = len(np.unique(classes[classes > 0]))
        seeded = [(cube, classes, seed) for seed in range(N_SEEDS)]
        turned = list(zip(orientations(cube), orientations(classes), [0] * 8, strict=True))
        for name, method, cases in (
            ("k-means, five seeds", kmeans_labels, seeded),
            ("materials, five seeds", materials_labels, seeded),
            ("materials, eight orientations", materials_labels, turned),
        ):
            scores = [overall_accuracy(method(x, count, seed), y) for x, y, seed in cases]
            found.setdefault(name, []).append(scores)
    rows = [
        [name, *(f"{np.mean(s):.3f} ({min(s):.3f}–{max(s):.3f})" for s in [*by, np.mean(by, 0)])]
        for name, by in found.items()
    ]
    print_table(["", *scenes, "Mean"], rows)


def detectors(cube):
    """Functions from the flat position of the example to a score for every pixel."""
    spectra = cube.reshape(-1, cube.shape[-1]).astype(float)
    variances, axes = np.linalg.eigh(np.cov(spectra.T))
    white = (spectra - spectra.mean(axis=0)) @ (axes / np.sqrt(variances))
    rx = np.square(white).sum(axis=1)
    directions = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)

    def ours(**settings):
        detector = TargetDetector(cube, channel_axis=-1, **settings)
        return lambda pixel: detector.score(np.unravel_index(pixel, cube.shape[:2])).ravel()

    return {
        "ACE": lambda pixel: np.square(white @ white[pixel]) / rx,
        "Matched filter": lambda pixel: white @ white[pixel],
        "Spectral angle": lambda pixel: directions @ directions[pixel],
        "RX (takes no example)": lambda pixel: rx,
        "`detect_target`": ours(),
        "with `graph_weight=0`": ours(graph_weight=0),
        "with `graph_weight=100`": ours(graph_weight=100),
        "with `rarity_weight=0`": ours(rarity_weight=0),
    }


def print_detection(cases):
    """`cases` maps a column's name to its cube and its (example, targets, counted pixels)."""
    found = {}
    for cube, trials in cases.values():
        for name, score in detectors(cube).items():
            areas = []
            for pixel, is_target, counted in trials:
                others = counted.ravel() & (np.arange(counted.size) != pixel)
                areas.append(auc(score(pixel)[others], is_target.ravel()[others]))
            found.setdefault(name, []).append(np.mean(areas))
    rows = [[name, *(f"{a:.3f}" for a in [*by, np.mean(by)])] for name, by in found.items()]
    print_table(["", *cases, "Mean"], rows)


def targets(folder):
    cases = {}
    for name in TARGET_SCENES:
        arrays = loadmat(folder / "targets" / f"{name}.mat")
        is_target = arrays["map"] > 0
        everywhere = np.ones_like(is_target)
        cases[name] = (
            arrays["data"],
            [(p, is_target, everywhere) for p in np.flatnonzero(is_target)],
        )
    print_detection(cases)


def classes_as_targets(folder):
    """Each class in turn is the target, from five of its pixels, among the labelled pixels."""
    random, cases = np.random.default_rng(0), {}
    for name, (cube, classes) in load_scenes(folder).items():
        masks = [classes == label for label in np.unique(classes[classes > 0])]
        examples = [(p, mask) for mask in masks for p in random.choice(np.flatnonzero(mask), 5)]
        cases[name] = cube, [(pixel, mask, classes > 0) for pixel, mask in examples]
    print_detection(cases)


def speed(folder):
    scene = hyperspectral_scene(shape=(512, 217), n_bands=204)[0]
    cube = np.ascontiguousarray(np.moveaxis(scene.data, 0, -1))
    grey = np.ascontiguousarray(data.camera()[:321, :481])
    ball = np.linalg.norm(np.indices((256,) * 3, np.float32) - 128, axis=0) < 80
    volume = ball + np.random.default_rng(0).standard_normal(ball.shape, np.float32) / 10
    detector = TargetDetector(cube, channel_axis=-1)
    jobs = {
        "`KMeans`, 512×217×204, 7 clusters": (lambda: kmeans_labels(cube, 7, 0), cube),
        "`segment`, 7 segments": (lambda: materials_labels(cube, 7, 0), cube),
        "`KMeans`, 16 clusters": (lambda: kmeans_labels(cube, 16, 0), cube),
        "`segment`, 16 segments": (lambda: materials_labels(cube, 16, 0), cube),
        "`segment`, 481×321 grey": (lambda: nl.segment(grey).labels, grey),
        "`segment`, 256³": (lambda: nl.segment(volume, channel_axis=None).labels, volume),
        "`TargetDetector`, 512×217×204": (lambda: TargetDetector(cube, channel_axis=-1), cube),
        "its `score`": (lambda: detector.score([(100, 100)]), cube),
    }

    def row(name, job, image):
        taken, megabytes = time_and_memory(job)
        return (
            name,
            duration(taken),
            f"{megabytes:.0f} MB",
            f"{megabytes * 1e6 / 4 / image.size:.2f}",
        )

    header = ["", "Time", "Peak extra memory", "In float32 copies of the image"]
    print_table(header, (row(name, *job) for name, job in jobs.items()))


def main():
    tables = {
        "accuracy": accuracy,
        "targets": targets,
        "classes": classes_as_targets,
        "speed": speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", nargs="?", type=Path, default=os.environ.get("NAPARI_LLPD_DATA"))
    arguments = parser.parse_args()
    if arguments.folder is None and arguments.table != "speed":
        parser.error("give the data folder, or set NAPARI_LLPD_DATA")
    tables[arguments.table](arguments.folder)


if __name__ == "__main__":
    main()
