"""From the lessons of all painted images to one machine.

Strokes lie inside things, and say nothing of their rims or of how common each class is. So a first
regression on the strokes, joined with the paths from them, guesses the classes of pixels from all
over each image, and a second learns from both.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.values import FeatureMap
from ...runtime import checkpoint, spread
from .. import constants
from ..appearance import blurred_values, check_feature_count, columns
from ..settings import ClassifierSettings
from ..strokes import Strokes, evenly
from .machine import LANES, Distances, Machine, softmax, widened
from .metric import feature_groups, joint_axes, plainness, reweighed, within_class_axes
from .paths import path_scores

MOST_CLASSES = 255
# Centres cost time at every pixel. There are so many, and so many for each class and each image.
N_CENTRES, CENTRES_PER_CLASS, CENTRES_PER_IMAGE, MOST_CENTRES = 32, 12, 40, 512
MOST_USUAL, USUAL_PER_PAINTED, MOST_GUESSED = 1024, 8, 8192
# More painted rows than this are thinned, but no class to fewer than this.
MOST_PAINTED, FEWEST_PAINTED = 8192, 64
N_PRIOR_ROUNDS, RAREST = 3, 0.002
SAMPLES_PER_CLASS = 32
RIDGE, CHUNK_ROWS = 1e-3, 1024
# The rest may keep their cell's label where their own detail would have given another.
SLOPE_QUANTILE = 0.98


class Lesson(NamedTuple):
    """All that one image teaches. `digest` recognises that image.

    The features of some painted pixels are in `rows`, each with a label and the number of its
    stroke. Those of pixels from all over the image are in `unpainted`, with their `Paths.distances`
    to each painted class; there are none if most of the image was labelled.
    """

    name: str
    digest: str
    strokes: Strokes
    rows: NDArray[f32]
    labels: NDArray[np.int32]
    stroke_numbers: NDArray[np.int32]
    unpainted: NDArray[f32]
    distances: NDArray[f32]

    def without(self, label: int | None) -> "Lesson":
        classes, kept = np.unique(self.labels), self.labels != label
        if kept.all():
            return self
        return self._replace(
            strokes=self.strokes.only(classes[classes != label]),
            rows=self.rows[kept],
            labels=self.labels[kept],
            stroke_numbers=self.stroke_numbers[kept],
            distances=self.distances[..., classes != label],
        )


def classes_of(lessons: Sequence[Lesson]) -> NDArray[np.int32]:
    return np.unique(np.concatenate([np.empty(0, np.int32), *(each.labels for each in lessons)]))


def learn(
    lessons: Sequence[Lesson], feature_map: FeatureMap, settings: ClassifierSettings
) -> Machine:
    """The lessons must hold two classes or more."""
    checkpoint("Learning")
    classes, n_channels = classes_of(lessons), len(feature_map.low)
    for lesson in lessons[1:]:
        n_found = lesson.rows.shape[1]
        n_extra = n_found - columns(n_channels).pretrained.start
        check_feature_count(n_found, lessons[0].rows.shape[1], n_extra)
    rows = np.concatenate([lesson.rows for lesson in lessons])
    ranks = np.searchsorted(classes, np.concatenate([lesson.labels for lesson in lessons]))
    strokes = np.concatenate(
        [each.stroke_numbers * len(lessons) + n for n, each in enumerate(lessons)]
    )
    if len(rows) > MOST_PAINTED:
        rare = _balanced(ranks, FEWEST_PAINTED * len(classes))
        kept = np.union1d(evenly(len(rows), MOST_PAINTED), rare)
        rows, ranks, strokes = rows[kept], ranks[kept], strokes[kept]
    unpainted = np.concatenate([lesson.unpainted for lesson in lessons])
    # Some painted rows join the usual ones, which may miss a rare class.
    usual = unpainted[evenly(len(unpainted), MOST_USUAL)]
    usual = np.vstack(
        [usual, rows[evenly(len(rows), len(usual) // USUAL_PER_PAINTED or MOST_USUAL)]]
    )

    groups = feature_groups(usual, feature_map, uses_texture=settings.features != "values")
    if settings.features not in ("values", "texture"):
        groups["values"] *= plainness(rows, ranks, usual, n_channels) ** 0.5
        groups = reweighed(groups, rows, ranks, strokes)
    axes = joint_axes(groups, usual)
    offset = usual.mean(axis=0) @ axes

    n_centres = N_CENTRES + CENTRES_PER_CLASS * len(classes) + CENTRES_PER_IMAGE * len(lessons)
    n_centres = min(n_centres * (1 + (not len(unpainted) or "pretrained" in groups)), MOST_CENTRES)
    n_centres -= n_centres % LANES
    points, targets = rows @ axes - offset, np.eye(len(classes))[ranks]
    noise = np.full(len(rows), constants.PAINTED_NOISE)
    chosen = _balanced(ranks, n_centres)
    if len(unpainted):
        weights, biases = _regression(points, targets, noise, points[chosen])
        kept = evenly(len(unpainted), MOST_GUESSED)
        others = unpainted[kept] @ axes - offset
        paths = [path_scores(each.distances, np.unique(each.labels), classes) for each in lessons]
        scores = Distances(points[chosen]).times(widened(others), weights) + biases
        guesses = _guesses(scores + np.concatenate(paths)[kept], len(rows))
        chosen = _balanced(ranks, n_centres // 2)
        chosen = np.r_[chosen, len(rows) + evenly(len(others), n_centres - len(chosen))]
        points, targets = np.r_[points, others], np.r_[targets, guesses]
        noise = np.r_[noise, np.full(len(others), constants.GUESSED_NOISE)]
    # Strokes alone show too little of how a class varies, so this waits for the guesses.
    turn = within_class_axes(points, targets)
    axes, offset, points = axes @ turn, offset @ turn, points @ turn
    centres = points[chosen]
    weights, biases = _regression(points, targets, noise, centres)

    slope = _slope(usual[:, : 2 * n_channels], usual @ axes - offset, axes, centres, weights)
    samples, radii = _samples(rows, ranks, n_channels)
    sharpness = constants.FINAL_SHARPNESS
    return Machine(
        classes, axes, offset, centres, weights, biases, samples, radii, slope, sharpness
    )


def _balanced(ranks: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The indices of about `count` rows, as many from each class as from any other."""
    members = [np.flatnonzero(ranks == rank) for rank in range(ranks.max() + 1)]
    return np.concatenate([each[evenly(len(each), count // len(members))] for each in members])


def _regression(
    points: NDArray[f32], targets: NDArray[Any], noise: NDArray[Any], centres: NDArray[f32]
) -> tuple[NDArray[f32], NDArray[f32]]:
    """Kernel ridge regression on a subset of regressors, with a constant less the distance.

    That kernel has no bandwidth to choose, and far from all centres it keeps to the nearest.
    """
    to_centres = Distances(centres)
    among = to_centres(widened(centres)).astype(float)
    constant, scales = 2 * among.max() + 1, noise[:, np.newaxis] ** -0.5

    def products(start: int, stop: int) -> NDArray[np.float64]:
        part = slice(start, stop)
        both = np.hstack([constant - to_centres(widened(points[part])), targets[part]], dtype=float)
        both *= scales[part]
        return both.T @ both

    sums, count = reduce(np.add, spread(products, len(points), CHUNK_ROWS)), len(centres)
    gram = sums[:count, :count] + (constant - among) + RIDGE * np.eye(count)
    weights = np.linalg.solve(gram, sums[:count, count:])
    return (-weights).astype(f32), (constant * weights.sum(axis=0)).astype(f32)


def _guesses(scores: NDArray[f32], n_painted: int) -> NDArray[f32]:
    """Probabilities, with each class's share of the image estimated by expectation maximisation."""
    logarithms, priors = constants.SHARPNESS * scores.T.copy(), 0
    # From a few points, or among many classes, shares are unsure and a small one is easily lost.
    n_classes = len(logarithms)
    power = constants.PRIOR_POWER * (2 / n_classes) ** 0.5
    power *= n_painted / (n_painted + constants.PRIOR_ROWS * n_classes)
    for _ in range(N_PRIOR_ROUNDS):
        shares = softmax(logarithms + priors, axis=0).mean(axis=1, keepdims=True)
        priors = power * np.log(shares + RAREST)
    return softmax(logarithms + priors, axis=0).T


def _slope(
    details: NDArray[f32],
    points: NDArray[f32],
    axes: NDArray[f32],
    centres: NDArray[f32],
    weights: NDArray[f32],
) -> float:
    to_centres, plain = Distances(centres), points - details @ axes[: details.shape[1]]
    changes = to_centres.times(widened(points), weights) - to_centres.times(widened(plain), weights)
    slopes = np.ptp(changes, axis=1) / (np.linalg.norm(details, axis=1) + 1e-4)
    return float(np.partition(slopes, at := int(len(slopes) * SLOPE_QUANTILE))[at])


def _samples(
    rows: NDArray[f32], ranks: NDArray[Any], n_channels: int
) -> tuple[NDArray[f32], NDArray[f32]]:
    """Blurred values of each class, and how far from them a pixel is still like that class."""
    values = blurred_values(rows, n_channels)
    kept = _balanced(ranks, SAMPLES_PER_CLASS * (ranks.max() + 1))
    members = [values[ranks == rank] for rank in range(ranks.max() + 1)]
    spreads = np.array([np.sqrt(each.var(axis=0).sum()) for each in members])
    extent = np.linalg.norm(np.ptp([each.mean(axis=0) for each in members], axis=0))
    radii = constants.UNLIKE_SPREADS * spreads + constants.UNLIKE_SHARE * extent
    return values[kept], radii[ranks[kept]].astype(f32)
