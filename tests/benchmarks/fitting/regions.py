"""Fit the weights of the "regions" preset on BSDS500 train, and score its cutting heights.

Run as `python -m tests.benchmarks.fitting.regions [BSDS_FOLDER] [--features NAME]`. It prints the
weights for segmentation/regions/constants.py, and then their scores by height.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

import napari_llpd as nl
from napari_llpd.llpd.merging import merge_regions
from napari_llpd.segmentation.regions.border_cues import CUES, SIZE, log_cues
from napari_llpd.segmentation.regions.constants import HASTE, VALUE_CUES, WEIGHTS
from tests.benchmarks.common import bsds
from tests.benchmarks.quality import REGIONS_HEIGHTS

N_PASSES = 4
NAMES = list(CUES)
# Merging under these weights gathers the first examples. Bulk keeps its weight throughout.
FIRST_GUESS = {"distance": 1, "edge": 1, "smaller size": 0.5, "bulk": 1}


class Example(NamedTuple):
    """An image's graph. Each region's row ends with its overlap with every true region."""

    regions: np.ndarray
    pairs: np.ndarray
    borders: np.ndarray
    truth_starts: np.ndarray


def example(sample: bsds.Sample, features: str) -> Example:
    result = nl.segment(sample.image, preset="regions", features=features)
    model, rows = result.model, result.superpixels.ravel() - 1
    regions, pairs, borders = model.method.sums()
    tables = [regions]
    for truth in sample.truths:
        width = int(truth.max()) + 1
        counts = np.bincount(rows * width + truth.ravel(), minlength=len(regions) * width)
        tables.append(counts.reshape(-1, width).astype(np.float32))
    starts = np.cumsum([table.shape[1] for table in tables[:-1]])
    return Example(np.hstack(tables), pairs, borders, starts)


def disagreement(first: np.ndarray, second: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """From 0 to 1, how far the people put each two regions in different true regions."""
    shared, own, other = (
        np.add.reduceat(a * b, starts, axis=1)
        for a, b in ((first, second), (first, first), (second, second))
    )
    return np.clip(1 - (shared / np.sqrt(own) / np.sqrt(other)).mean(axis=1), 0, 1)


def borders_met(case: Example, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of (disagreement, importance, *cues) for a sample of the borders priced in merging."""
    rows = []

    def cost(regions: np.ndarray, pairs: np.ndarray, borders: np.ndarray) -> np.ndarray:
        cues = log_cues(regions, pairs, borders)
        # Late rounds have few borders, and decide the most.
        chance = min(1, 0.01 + 15 / len(pairs))
        drawn = rng.random(len(pairs)) < chance
        first, second = regions[pairs[drawn].T]
        a, b = first[:, SIZE], second[:, SIZE]
        stakes = a * b / (a + b) * np.exp(cues[NAMES.index("length"), drawn] / 2)
        target = disagreement(first, second, case.truth_starts)
        rows.append(np.column_stack([target, stakes / chance, cues[:, drawn].T]))
        return weights @ cues

    merge_regions(case.regions, case.pairs, case.borders, cost, HASTE)
    return np.concatenate(rows)


def fit(cases: Sequence[Example], n_cues: int) -> np.ndarray:
    """Alternate between merging and logistic regression on the borders that merging met.

    The weights end with the bias.
    """
    weights = np.array([FIRST_GUESS.get(name, 0) for name in NAMES[:n_cues]], np.float32)
    is_fitted = np.arange(n_cues) != NAMES.index("bulk")
    rng, met = np.random.default_rng(0), []
    for _ in range(N_PASSES):
        met.append(np.concatenate([borders_met(case, weights, rng) for case in cases]))
        rows = np.concatenate(met[-2:]).astype(float)
        target, importance, cues = rows[:, 0], rows[:, 1] / rows[:, 1].mean(), rows[:, 2:]
        # A soft target is one example of each class, weighted by its share.
        regression = LogisticRegression(solver="newton-cholesky").fit(
            np.tile(cues[:, is_fitted], (2, 1)),
            np.repeat([1, 0], len(rows)),
            np.concatenate([importance * target, importance * (1 - target)]),
        )
        weights[is_fitted] = regression.coef_[0]
    return np.r_[weights, regression.intercept_]


def print_scores(samples: Sequence[bsds.Sample], features: str) -> None:
    sweeps, counts = [], []
    for sample in samples:
        result = nl.segment(sample.image, preset="regions", features=features)
        counts.append([result.model.tree.count_above(height) for height in REGIONS_HEIGHTS])
        cuts = (result.recut(count).labels for count in counts[-1])
        sweeps.append(bsds.score_sweep(cuts, sample.truths))
    print("height  segments  covering  PRI    VI")
    for row in zip(
        REGIONS_HEIGHTS, np.median(counts, axis=0), *bsds.by_setting(sweeps).T, strict=True
    ):
        print("{:<7} {:<9.0f} {:<9.3f} {:.3f}  {:.2f}".format(*row))
    for name, scores in (("ODS", bsds.ods(sweeps)), ("OIS", bsds.ois(sweeps))):
        print("{:<17} {:<9.3f} {:.3f}  {:.2f}".format(name, *scores))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="default: $NAPARI_LLPD_DATA/bsds500")
    parser.add_argument("--features", choices=WEIGHTS, default="values")
    options = parser.parse_args(arguments)
    samples, features = bsds.load_split("train", folder=options.folder), options.features
    n_cues = len(VALUE_CUES if features == "values" else CUES)
    weights = fit([example(sample, features) for sample in samples], n_cues).round(2)
    print(f'"{features}": ({", ".join(f"{weight:.2f}" for weight in weights)}),', end="\n\n")
    WEIGHTS[features] = tuple(weights)
    print_scores(samples, features)


if __name__ == "__main__":
    main()
