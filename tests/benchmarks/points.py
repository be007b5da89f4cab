"""Accuracy and speed of point clustering: python -m tests.benchmarks.points PART.

`accuracy` adds the two published sets if NAPARI_LLPD_DATA names the data folder.
"""

import argparse
import os
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from skimage.data import astronaut
from skimage.transform import resize
from sklearn.cluster import HDBSCAN, SpectralClustering

from napari_llpd.llpd.spanning_tree import euclidean_tree
from napari_llpd.points.estimator import LLPDClustering
from tests.benchmarks.common import point_sets

# The defaults were chosen on seeds 0 to 9.
SEEDS = range(100, 130)


def accuracy():
    sets = {
        "generated lines": point_sets.four_lines,
        "generated Gaussians": point_sets.nine_gaussians,
        "three arcs": point_sets.three_arcs,
    }
    if folder := os.environ.get("NAPARI_LLPD_DATA"):
        published = point_sets.published(Path(folder))
        sets = {name: lambda _, data=data: data for name, data in published.items()} | sets
    print("set, denoising: kept and right as mean (least); seeds that pass; right eigengaps")
    for name, make in sets.items():
        for denoising in "remove", "average":
            rows = [_score_seed(*make(seed), denoising, seed) for seed in SEEDS]
            kept, right, counted = np.transpose(rows)
            print(
                f"{name}, {denoising}: {kept.mean():.3f} ({kept.min():.3f}), "
                f"{right.mean():.3f} ({right.min():.3f}); "
                f"{np.sum((kept >= 0.9) & (right >= 0.97))}; {counted.sum():.0f} of {len(SEEDS)}"
            )


def _score_seed(points, classes, denoising, seed):
    count = classes.max() + 1
    model = partial(LLPDClustering, denoising=denoising, random_state=seed)
    scores = point_sets.scores(model(count).fit_predict(points), classes)
    return *scores, model().fit(points).n_clusters_ == count


def _race(name, model, data, repeats=1):
    points, classes = data
    model.fit(points[:: len(points) // 2500])
    if isinstance(model, LLPDClustering):
        euclidean_tree(points[:10_000])
    seconds = _median_time(lambda: model.fit(points), repeats)
    kept, right = point_sets.scores(model.labels_, classes)
    print(f"{name}: {seconds:.3f} s, kept {kept:.4f}, right {right:.4f}", flush=True)


def _median_time(task, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        task()
        seconds.append(time.perf_counter() - start)
    return np.median(seconds)


def ten_dimensions():
    data = point_sets.blobs(100)
    for denoising in "remove", "average":
        _race(denoising, LLPDClustering(5, denoising=denoising), data, repeats=3)
    warnings.filterwarnings("ignore", "Graph is not fully connected")
    for solver in "lobpcg", "arpack":
        peer = SpectralClustering(
            5, affinity="nearest_neighbors", eigen_solver=solver, n_jobs=-1, random_state=0
        )
        _race(f"SpectralClustering, {solver}", peer, data)


def million():
    data = point_sets.three_arcs(100, 1_000_000)
    for denoising in "remove", "average":
        _race(denoising, LLPDClustering(3, denoising=denoising), data)


def hdbscan():
    peer = HDBSCAN(min_cluster_size=1000, min_samples=10, n_jobs=-1, copy=True)
    _race("HDBSCAN", peer, point_sets.three_arcs(100, 100_000))


def tree():
    def photograph(side):
        colours = resize(astronaut(), (side, side)).reshape(-1, 3)
        return np.c_[np.indices((side, side)).reshape(2, -1).T / side, colours]

    def uniform(side):
        return np.random.default_rng(0).random((side**2, 5))

    euclidean_tree(uniform(158))
    for make in photograph, uniform:
        for side in 158, 500:
            seconds = _median_time(partial(euclidean_tree, make(side).astype(np.float32)), 5)
            print(f"{make.__name__}, {side**2} points: {seconds:.3f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, ten_dimensions, million, hdbscan, tree)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()
