"""Fit the weights of `separate_objects`, and score each set with weights that never saw it.

    python -m tests.benchmarks.objects.fit

A logistic regression learns which borders part two true objects. Its examples are the borders met
while basins are joined by the truth, and then by its own first weights.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from napari_llpd.images.raster import as_raster
from napari_llpd.measurement.separation import constants
from napari_llpd.measurement.separation.joining import CUES, cues, join, weighed
from napari_llpd.measurement.separation.landscape import mask_basins
from tests.benchmarks.common.labelled import NUCLEI_SETS, load_set, object_f1
from tests.benchmarks.common.measuring import print_table
from tests.benchmarks.objects.recipe import top_hat_mask
from tests.measurement.clumps import KINDS, clumps

SETS = (*NUCLEI_SETS, "bacteria", "drawn", "drawn 3-D")


class Case:
    """The basins of one mask, and how much of each true object is in each."""

    def __init__(self, group, mask, image, truth, aspect):
        self.group, self.mask, self.truth = group, mask, truth
        raster = None if image is None else as_raster(image, channel_axis=None)
        self.basins, _, self.usual = mask_basins(mask, raster, aspect)
        self.overlaps = np.zeros((len(self.basins.regions.peaks), int(truth.max()) + 1))
        np.add.at(self.overlaps, (self.basins.owners, truth.ravel()[self.basins.pixels]), 1)

    def examples(self, weights) -> list[np.ndarray]:
        """Rows of the cues, the right answer and the example's weight."""
        rows = []

        def judge(regions, borders, owners):
            overlaps = np.zeros_like(self.overlaps)
            np.add.at(overlaps, owners, self.overlaps)
            sides = overlaps[borders.pairs.T]
            is_apart = np.not_equal(*sides[..., 1:].argmax(axis=-1))
            is_pure = (2 * sides[..., 1:].max(axis=-1) > sides.sum(axis=-1)).all(axis=0)
            found = cues(regions, borders, self.usual, self.mask.ndim)
            strengths = (
                found[:, 0] + 2 * is_apart - 1 if weights is None else weighed(found, weights)
            )
            # Only the borders that are being decided: each region's weakest, or all at the end.
            weakest = np.full(len(owners), np.inf)
            np.minimum.at(weakest, borders.pairs.ravel(), strengths.repeat(2))
            is_next = (weakest[borders.pairs.T] == strengths).all(axis=0) & (strengths < 0)
            weight = np.full(len(found), overlaps.shape[1] ** -0.5)
            chosen = is_pure & (is_next | ~is_next.any())
            rows.append(np.column_stack([found, is_apart, weight])[chosen])
            return strengths

        join(self.basins, judge)
        return rows

    def f1(self, weights) -> float:
        n_axes, labels = self.mask.ndim, np.zeros(self.mask.shape, int)
        objects = join(
            self.basins, lambda *found: weighed(cues(*found[:2], self.usual, n_axes), weights)
        )
        is_kept = (
            np.bincount(objects, self.basins.regions.sizes) >= constants.SPECK * self.usual.typical
        )
        labels.ravel()[self.basins.pixels] = ((objects + 1) * is_kept[objects])[self.basins.owners]
        return object_f1(labels * self.mask, self.truth)


def samples() -> Iterator[tuple]:
    """Each image's set, pixels, thresholded mask, true objects and spacing."""
    for name in SETS[:4]:
        for sample in load_set(name):
            signed = sample.image * (-1.0 if name == "bacteria" else 1.0)
            yield name, sample.image, top_hat_mask(signed), sample.instances, (1.0, 1.0)
    for seed, kind in enumerate(list(KINDS) * 4):
        labels, image = clumps(kind, seed)
        # Half of the masks are too generous, so that only valleys part their objects.
        sigma, threshold = (0.7, 0.4) if seed < 8 else (1.5, 0.2)
        yield "drawn", image, ndimage.gaussian_filter(image, sigma) > threshold, labels, (1.0, 1.0)
    for seed, kind in enumerate(KINDS):
        labels, image = clumps(kind, seed, (24, 90, 90), (3, 1, 1), radius=7 + seed)
        yield "drawn 3-D", image, image > 0.4, labels, (3.0, 1.0, 1.0)


def regression(rows: list[np.ndarray]) -> np.ndarray:
    *columns, _, answers, weights = np.concatenate(rows).T
    model = LogisticRegression(C=10, max_iter=500)
    model.fit(np.transpose(columns), answers, weights / weights.mean())
    return np.append(model.coef_, model.intercept_)


def fit(cases: list[Case]) -> np.ndarray:
    rows = [row for case in cases for row in case.examples(None)]
    first = regression(rows)
    return regression(rows + [row for case in cases for row in case.examples(first)])


def main() -> None:
    images = list(samples())
    for name, has_image in (("WEIGHTS", True), ("WEIGHTS_WITHOUT_IMAGE", False)):
        true, thresholded = (
            [
                Case(group, truth > 0 if is_true else mask, image if has_image else None, truth, at)
                for group, image, mask, truth, at in images
            ]
            for is_true in (True, False)
        )
        cases, rows = true + thresholded, []
        print(f"\n{name} = {tuple(fit(cases).round(1).tolist())}  # {', '.join(CUES)}")
        for group in SETS:
            weights = fit([case for case in cases if case.group != group])
            scores = (
                np.mean([case.f1(weights) for case in part if case.group == group])
                for part in (true, thresholded)
            )
            rows.append([group, *(f"{score:.3f}" for score in scores)])
        print_table(["F1, left out of the fit", "True mask", "Threshold"], rows)


if __name__ == "__main__":
    main()
