"""Load BSDS500 and score segmentations of it as Berkeley's benchmark and the thesis do."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy.io import loadmat

from napari_llpd import metrics
from napari_llpd.metrics import BoundaryCounts, RegionScores

THESIS_COUNTS = (5, 10, 15, 20, 25)

# Makes higher better for covering, PRI and VI alike.
_SIGNS = np.array([1, 1, -1])


class Row(NamedTuple):
    """A method in the table.

    `prepare(image)` returns a function from one of `settings` to labels. With `by_count`, that
    function takes any number of segments, so the thesis's fixed and dynamic schemes apply too.
    """

    prepare: Callable[[np.ndarray], Callable[[Any], np.ndarray]]
    settings: Sequence[Any]
    by_count: bool = False


class Sample(NamedTuple):
    name: str
    image: np.ndarray
    truths: list[np.ndarray]


def default_folder() -> Path | None:
    data = os.environ.get("NAPARI_LLPD_DATA")
    return Path(data) / "bsds500" if data else None


def load_truths(path: Path) -> list[np.ndarray]:
    cells = loadmat(path)["groundTruth"].ravel()
    return [np.ascontiguousarray(cell["Segmentation"].item()) for cell in cells]


def load_split(split: str, n_images: int | None = None, folder: Path | None = None) -> list[Sample]:
    """Load uint8 RGB images with their ground truths: all, or the first `n_images` by file name."""
    folder = folder or default_folder()
    if folder is None:
        raise ValueError("no BSDS500 folder was given, and NAPARI_LLPD_DATA is not set")
    paths = sorted((folder / "images" / split).glob("*.jpg"))
    if not paths:
        raise ValueError(
            f"{folder / 'images' / split} has no .jpg files; "
            f"give the folder that holds images/{split} and groundTruth/{split}"
        )
    return [
        Sample(
            path.stem,
            np.array(Image.open(path)),
            load_truths(folder / "groundTruth" / split / f"{path.stem}.mat"),
        )
        for path in paths[:n_images]
    ]


def score_sweep(segmentations: Iterable[np.ndarray], truths: list[np.ndarray]) -> np.ndarray:
    """Score one image's segmentations: (settings, truths, 3), with covering, PRI and VI last."""
    return np.array(
        [[metrics.region_scores(labels, truth) for truth in truths] for labels in segmentations]
    )


def score_fixed(cut: Callable[[int], np.ndarray], truths: list[np.ndarray]) -> np.ndarray:
    """Score each ground truth against `cut` at its own number of regions: (truths, 3)."""
    counts = [np.unique(truth).size for truth in truths]
    # In ascending order, since cuts with similar counts share their work.
    cuts = {count: cut(count) for count in sorted(counts)}
    return np.array(list(map(metrics.region_scores, map(cuts.get, counts), truths)))


def by_setting(sweeps: Sequence[np.ndarray]) -> np.ndarray:
    """Pool every image's `score_sweep`: (settings, 3)."""
    return _pool(sweeps, [sweep.mean(axis=1) for sweep in sweeps])


def ods(sweeps: Sequence[np.ndarray]) -> RegionScores:
    """Take the best single setting for all images, for each score on its own."""
    return RegionScores(*_best(by_setting(sweeps)).tolist())


def ois(sweeps: Sequence[np.ndarray]) -> RegionScores:
    """Take the best setting for each image, for each score on its own."""
    return RegionScores(*_pool(sweeps, [_best(sweep.mean(axis=1)) for sweep in sweeps]).tolist())


def dynamic(sweeps: Sequence[np.ndarray]) -> RegionScores:
    """Take the best setting and ground truth for each image. The thesis sweeps `THESIS_COUNTS`."""
    return RegionScores(*np.mean([_best(s.reshape(-1, 3)) for s in sweeps], axis=0).tolist())


def fixed(scores: Sequence[np.ndarray]) -> RegionScores:
    """Average every image's `score_fixed`."""
    return RegionScores(*np.mean([score.mean(axis=0) for score in scores], axis=0).tolist())


def boundary_sweep(
    segmentations: Iterable[np.ndarray], true_boundaries: list[np.ndarray]
) -> list[BoundaryCounts]:
    """Match one image's segmentations with the `metrics.boundary_map` of its ground truths."""
    return [
        metrics.match_boundaries(metrics.boundary_map(labels), true_boundaries)
        for labels in segmentations
    ]


def pool_boundaries(counts: Sequence[BoundaryCounts]) -> BoundaryCounts:
    return BoundaryCounts(*np.sum(counts, axis=0).tolist())


def boundary_ods(sweeps: Sequence[list[BoundaryCounts]]) -> BoundaryCounts:
    """Pool every image's `boundary_sweep` at the single setting with the best F."""
    return max(map(pool_boundaries, zip(*sweeps, strict=True)), key=lambda counts: counts.f)


def boundary_ois(sweeps: Sequence[list[BoundaryCounts]]) -> BoundaryCounts:
    """Pool every image's `boundary_sweep` at its own best setting."""
    return pool_boundaries([max(sweep, key=lambda counts: counts.f) for sweep in sweeps])


def _best(scores: np.ndarray) -> np.ndarray:
    return (scores * _SIGNS).max(axis=0) * _SIGNS


def _pool(sweeps: Sequence[np.ndarray], per_image: list[np.ndarray]) -> np.ndarray:
    # Berkeley weights covering by ground truth (its images have one size), and the rest by image.
    pooled = np.mean(per_image, axis=0)
    n_truths = [sweep.shape[1] for sweep in sweeps]
    pooled[..., 0] = np.average(per_image, axis=0, weights=n_truths)[..., 0]
    return pooled
