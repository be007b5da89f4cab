"""Dominant sets and their baselines, as rows of the quality table.

`python -m tests.benchmarks.hierarchy_rows SPLIT [ROW ...]` adds boundary precision and recall.
"""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import napari_llpd as nl
from napari_llpd.hierarchy.conductance import build_lattice
from napari_llpd.hierarchy.cuts import connected_parts
from napari_llpd.hierarchy.levels import nest
from napari_llpd.hierarchy.recursion import divide
from napari_llpd.hierarchy.result import Levels
from napari_llpd.hierarchy.settings import HierarchySettings
from napari_llpd.superpixels.oversegmentation import Oversegmentation, oversegment
from tests.benchmarks.common import bsds
from tests.benchmarks.common.bsds import Row

TIMES = tuple(2_048_000 / 2**step for step in range(12))
# With cut="support" a level's time is its plateau's, which is shorter.
PLATEAU_TIMES = tuple(time / 16 for time in TIMES)
FLAT_WIDTHS = (0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 9.0)
NYSTROM_SETTINGS = tuple(product((0.2, 0.5), (2, 3, 4, 6, 9)))
N_LANDMARKS = 100
# The default for a BSDS photograph.
REGION_SIZE = 10


def _by_time(levels: Levels, times: np.ndarray) -> Callable[[float], np.ndarray]:
    return lambda time: levels[max(np.count_nonzero(times >= time) - 1, 0)]


def hierarchy(image: np.ndarray, **settings: object) -> Callable[[float], np.ndarray]:
    tree = nl.segment_hierarchy(image, **settings)
    return _by_time(tree.levels, tree.times)


def suggested(image: np.ndarray) -> Callable[[None], np.ndarray]:
    return lambda _: nl.segment_hierarchy(image).labels


def last_partition(image: np.ndarray) -> Callable[[None], np.ndarray]:
    return lambda _: nl.segment_hierarchy(image).levels[-1]


def flat(image: np.ndarray) -> Callable[[float], np.ndarray]:
    run = partial(nl.segment_hierarchy, image, regulariser="none")
    return lambda width: run(similarity_width=width).labels


def _prepared(image: np.ndarray) -> tuple[Oversegmentation, HierarchySettings]:
    settings = HierarchySettings(region_size=REGION_SIZE)
    return oversegment(settings.read(image), settings), settings


def nystrom(image: np.ndarray) -> Callable[[tuple[float, int]], np.ndarray]:
    """Normalized cuts from landmarks, with the hierarchy's superpixels, similarity and tidying."""
    from sklearn.cluster import KMeans

    divided, settings = _prepared(image)
    graph = divided.graph
    lattice = build_lattice(divided.features, divided.labels, graph, settings.edge_sensitivity)
    lattice = lattice.edges(lattice.gradients.argsort(kind="stable"))
    landmarks = np.random.default_rng(0).choice(len(graph.means), N_LANDMARKS, replace=False)
    squares = cdist(graph.means, graph.means[landmarks], "sqeuclidean")

    def cut(setting: tuple[float, int]) -> np.ndarray:
        width, count = setting
        columns = np.exp(-squares / width**2)
        values, vectors = np.linalg.eigh(columns[landmarks])
        kept = values > 1e-8 * values[-1]
        factors = columns @ vectors[:, kept] / np.sqrt(values[kept])
        roots = np.sqrt(np.maximum(factors @ factors.sum(axis=0), 1))[:, np.newaxis]
        points = np.linalg.svd(factors / roots, full_matrices=False)[0][:, :count]
        points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-300
        groups = KMeans(count, random_state=0).fit_predict(points)
        parts = connected_parts(lattice, groups, settings.smallest_segment * graph.sizes.sum())
        return parts[divided.labels - 1] + 1

    return cut


def sampled_pixels(image: np.ndarray) -> Callable[[float], np.ndarray]:
    """Cluster a grid of single pixels; the others follow the nearest one in colour and place."""
    divided, settings = _prepared(image)
    features = divided.features
    places = np.indices(features.shape) * settings.compactness / 100 / REGION_SIZE
    pixels = np.dstack([*features.values, *places])
    on_grid = slice(REGION_SIZE // 2, None, REGION_SIZE)
    samples = pixels[on_grid, on_grid].reshape(-1, pixels.shape[-1])
    cells = Oversegmentation(features, KDTree(samples).query(pixels)[1].astype(np.int32) + 1)
    lattice = build_lattice(features, cells.labels, cells.graph, settings.edge_sensitivity)
    division = divide(samples[:, :3], lattice, settings)
    nesting = nest(division, lattice.masses)
    return _by_time(Levels(cells.labels, nesting.labels), nesting.times)


ROWS = {
    "hierarchy": Row(hierarchy, TIMES),
    "hierarchy, suggested level": Row(suggested, [None]),
    "hierarchy, last partition": Row(last_partition, [None]),
    "hierarchy, support": Row(partial(hierarchy, cut="support"), PLATEAU_TIMES),
    "hierarchy, sampled pixels": Row(sampled_pixels, TIMES),
    "alpha-I": Row(partial(hierarchy, regulariser="identity"), TIMES),
    "alpha-I, support": Row(
        partial(hierarchy, regulariser="identity", cut="support"), PLATEAU_TIMES
    ),
    "flat dominant sets": Row(flat, FLAT_WIDTHS),
    "Nystrom cuts": Row(nystrom, NYSTROM_SETTINGS),
}


def main() -> None:
    from tests.benchmarks.quality import measure

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["train", "val", "test"])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=" | ".join(ROWS))
    parser.add_argument("--images", type=int, metavar="N", help="use only the first N images")
    options = parser.parse_args()
    samples = bsds.load_split(options.split, options.images)
    print("| Method | Precision | Recall | F (ODS) | F (OIS) | Covering (ODS) | Covering (OIS) |")
    print("| --- " * 7 + "|")
    for name in options.rows or ROWS:
        scores = measure({name: ROWS[name]}, samples, None, True)[name]
        best = bsds.boundary_ods(scores.boundaries)
        figures = [best.precision, best.recall, best.f, bsds.boundary_ois(scores.boundaries).f]
        figures += [bsds.ods(scores.sweep).covering, bsds.ois(scores.sweep).covering]
        print(f"| {name} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |", flush=True)


if __name__ == "__main__":
    main()
