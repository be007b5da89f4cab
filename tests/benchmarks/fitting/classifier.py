"""How the classifier's scores depend on its constants, and what choosing them costs.

    python -m tests.benchmarks.fitting.classifier

Each main constant is lowered and raised in turn. The last row scores each set or scene with the
variant that is best on all the others.
"""

from unittest.mock import patch

import numpy as np

import napari_llpd as nl
from napari_llpd.classification import constants
from tests.benchmarks.common import labelled
from tests.benchmarks.common.measuring import print_table

SCORES = ("Strokes", "Carried", "Five pixels", "Away")
VARIED = (
    "WHITENING",
    "CLASS_WHITENING",
    "GUESSED_NOISE",
    "PRIOR_POWER",
    "PATH_WEIGHT",
    "NEARBY_WEIGHT",
)


def cases(features="auto", scenes=labelled.SCENES):
    """For each score and set, the prepared images and strokes to fit on, and those to score."""
    found = {}
    for name in labelled.SETS:
        samples = labelled.load_set(name)
        blank = nl.Classifier(features, **samples[0].axes)
        images = [blank.prepare(sample.image) for sample in samples]
        found["Strokes", name] = [
            (blank, [image], [sample.strokes], [(image, sample.classes)])
            for image, sample in zip(images, samples, strict=True)
        ]
        taught, others = labelled.carried_split(samples)
        if others:
            first = blank.copy().fit(images[0], samples[0].strokes)
            images = [images[0], *(first.prepare(sample.image) for sample in samples[1:])]
            scored = list(
                zip(images[len(taught) :], (each.classes for each in others), strict=True)
            )
            strokes = [each.strokes for each in taught]
            found["Carried", name] = [(blank, images[: len(taught)], strokes, scored)]
    for name in scenes:
        scene = labelled.load_scene(name)
        blank = nl.Classifier(features, **scene.axes)
        image = blank.prepare(scene.image)
        for score in SCORES[2:]:
            draws = labelled.five_pixels(scene.classes, score == "Away")
            found[score, name] = [(blank, [image], [s], [(image, truth)]) for s, truth in draws]
    return found


def score_case(score, blank, images, strokes, scored):
    classifier = blank.copy().fit(images, strokes)
    measure = labelled.mean_iou if score in SCORES[:2] else labelled.accuracy
    return np.mean([measure(classifier.predict(image), truth) for image, truth in scored])


def scores_with(found, changes):
    with patch.dict(vars(constants), changes):
        return [np.mean([score_case(key[0], *case) for case in found[key]]) for key in found]


def variants():
    yield "As shipped", {}
    for factor in (1 / 1.5, 1.5):
        for name in VARIED:
            yield f"{name} × {factor:.2f}", {name: factor * getattr(constants, name)}
        for name in ("values", "contrast", "texture"):
            weights = constants.WEIGHTS | {name: factor * constants.WEIGHTS[name]}
            yield f"Weight of {name} × {factor:.2f}", {"WEIGHTS": weights}


def main():
    found = cases()
    kinds, names = np.transpose(list(found))

    def means(scores):
        return [f"{np.mean(scores, where=kinds == kind):.3f}" for kind in SCORES]

    def rows():
        table = []
        for name, changes in variants():
            table.append(scores_with(found, changes))
            yield name, *means(table[-1])
        best = [np.mean(table, axis=1, where=names != name).argmax() for name in names]
        yield "Each set left out of the choice", *means(np.array(table)[best, range(len(best))])

    print_table(["", *SCORES], rows())


if __name__ == "__main__":
    main()
