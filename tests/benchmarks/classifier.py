"""The classifier's scores and speed, beside a random forest and a support vector machine.

    python -m tests.benchmarks.classifier [microscopy] [scenes] [dense] [speed]
        [--features NAME] [--no-peers]

The forest is ilastik's recipe in scikit-image: 50 trees on `multiscale_basic_features`, on all
cores. The SVM has an RBF kernel on standardised bands, and a 5×5 majority filter follows it.
"""

import argparse
from functools import cache

import numpy as np
from scipy import ndimage

import napari_llpd as nl
from tests.benchmarks.common import labelled
from tests.benchmarks.common.measuring import duration, median_seconds, print_table

load_set, load_scene = cache(labelled.load_set), cache(labelled.load_scene)


def ours(**settings):
    def fit(samples, strokes):
        classifier = nl.Classifier(**settings, **samples[0].axes)
        classifier.fit([sample.image for sample in samples], strokes)
        return lambda sample: classifier.predict(sample.image)

    return fit


def forest(samples, strokes):
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    def measure(sample):
        low, high = np.percentile(sample.image, [0.5, 99.5])
        image = ((sample.image - low) / (high - low)).astype(np.float32)
        return multiscale_basic_features(image, channel_axis=-1 if image.ndim == 3 else None)

    known = {id(sample): measure(sample) for sample in samples}
    rows = [known[id(sample)][each > 0] for sample, each in zip(samples, strokes, strict=True)]
    trees = RandomForestClassifier(50, n_jobs=-1, random_state=0)
    trees.fit(np.concatenate(rows), np.concatenate([each[each > 0] for each in strokes]))

    def predict(sample):
        features = known[id(sample)] if id(sample) in known else measure(sample)
        return trees.predict(features.reshape(-1, features.shape[-1])).reshape(features.shape[:2])

    return predict


def svm(samples, strokes):
    from sklearn.svm import SVC

    (scene,), (painted,) = samples, strokes
    bands = scene.image.reshape(painted.size, -1).astype(float)
    bands = np.nan_to_num((bands - np.nanmean(bands, axis=0)) / (np.nanstd(bands, axis=0) + 1e-12))
    machine = SVC(C=100, gamma=0.25 / bands.shape[1])
    machine.fit(bands[painted.ravel() > 0], painted[painted > 0])
    labels = machine.predict(bands).reshape(painted.shape)
    votes = [ndimage.uniform_filter((labels == label) * 1.0, 5) for label in machine.classes_]
    return lambda _: machine.classes_[np.argmax(votes, axis=0)]


def strokes_score(method, name):
    found = (method([each], [each.strokes])(each) for each in load_set(name))
    return np.mean(list(map(labelled.mean_iou, found, (each.classes for each in load_set(name)))))


def carried_score(method, name):
    taught, others = labelled.carried_split(load_set(name))
    if not others:
        return np.nan
    predict = method(taught, [each.strokes for each in taught])
    return np.mean([labelled.mean_iou(predict(each), each.classes) for each in others])


def five_pixels_score(method, name, away=False):
    scene = load_scene(name)
    draws = labelled.five_pixels(scene.classes, away)
    return np.mean([labelled.accuracy(method([scene], [s])(scene), truth) for s, truth in draws])


def away_score(method, name):
    return five_pixels_score(method, name, away=True)


def print_scores(names, scores, methods):
    def rows():
        table = []
        for name in names:
            table.append(
                [score(each, name) for score in scores.values() for each in methods.values()]
            )
            yield [name, *(f"{value:.3f}".replace("nan", "") for value in table[-1])]
        yield ["Mean", *(f"{value:.3f}" for value in np.nanmean(table, axis=0))]

    print_table(["", *(f"{score}: {method}" for score in scores for method in methods)], rows())


def dense_rows():
    """A segmentation's classifier, on the mirrored image: it has no strokes there to lean on."""
    for name in labelled.SETS:
        sample = load_set(name)[0]
        result = nl.segment(sample.image, sample.n_classes, preset="materials", **sample.axes)
        mirrored = result.classifier().predict(sample.image[:, ::-1])[:, ::-1]
        yield name, f"{np.mean(mirrored == result.labels):.3f}"


def megapixel(name):
    """A set's images in a mosaic of 1000×1000, with the first one's strokes."""
    samples = load_set(name)
    height, width = np.min([sample.classes.shape for sample in samples], axis=0)
    images = iter([sample.image[:height, :width] for sample in samples] * 16)
    rows = [
        np.hstack([next(images) for _ in range(0, 1000, width)]) for _ in range(0, 1000, height)
    ]
    strokes = np.zeros((1000, 1000), np.int32)
    strokes[:height, :width] = samples[0].strokes[:height, :width]
    return labelled.Labelled(name, np.vstack(rows)[:1000, :1000].copy(), strokes, strokes=strokes)


def speed_row(name, with_peers):
    sample = megapixel(name)
    whole = median_seconds(lambda: ours()([sample], [sample.strokes])(sample))
    classifier = nl.Classifier()
    prepared, strokes = classifier.prepare(sample.image), sample.strokes.copy()
    rows = iter(range(500, 1000, 20))

    def paint():
        row = next(rows)
        strokes[row : row + 3, 500:540] = labels[row, 520]
        classifier.teach(prepared, strokes).predict(prepared)

    labels = classifier.teach(prepared, strokes).predict(prepared)
    stroke = median_seconds(paint)
    if not with_peers:
        return name, duration(whole), "", "", duration(stroke)
    peer = median_seconds(lambda: forest([sample], [sample.strokes])(sample), budget=3)
    return name, duration(whole), duration(peer), f"{peer / whole:.0f}×", duration(stroke)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["microscopy", "scenes", "dense", "speed"])
    parser.add_argument("--features", default="auto")
    parser.add_argument("--no-peers", dest="with_peers", action="store_false")
    given = parser.parse_args()
    methods = {"ours": ours(features=given.features)}
    if "microscopy" in given.parts:
        scores = {"Strokes": strokes_score, "Carried": carried_score}
        print_scores(
            labelled.SETS, scores, methods | ({"forest": forest} if given.with_peers else {})
        )
    if "scenes" in given.parts:
        scores = {"Five pixels": five_pixels_score, "Away": away_score}
        print_scores(labelled.SCENES, scores, methods | ({"SVM": svm} if given.with_peers else {}))
    if "dense" in given.parts:
        print_table(["", "Agreement with the segmentation"], dense_rows())
    if "speed" in given.parts:
        header = ["1 MP", "Fit and predict", "Forest", "Ratio", "From a stroke to labels"]
        print_table(
            header, (speed_row(name, given.with_peers) for name in ("hela", "uhcs", "glas"))
        )


if __name__ == "__main__":
    main()
