"""Every public function that takes an image meets the same awkward inputs."""

import inspect
from functools import partial

import numpy as np
import pytest

import napari_llpd as nl
from tests.awkward_images import BAD_IMAGES, DISC, INSIDE, ODD_SHAPES, forms, gaps
from tests.references import accuracy

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CLASSES = 1 + INSIDE
STROKES = np.zeros_like(CLASSES)
STROKES[62:65, 45:95] = STROKES[85, 60:80] = 2
STROKES[12:15, 15:110] = STROKES[110:113, 15:110] = 1
# Two materials whose spectra differ in shape, bands first.
CUBE = np.stack([DISC, 1 - DISC, DISC[::-1] * 0.02 + 0.7 * INSIDE, 0.9 - DISC, 0.8 * DISC])


def fitted(array, image, keywords):
    """An array for the disc or, for an image of another size, its two halves."""
    shape = np.shape(image)[-2:] if keywords.get("channel_axis") == 0 else np.shape(image)[:2]
    if shape == array.shape or len(shape) < 2:
        return array
    return 1 + (2 * np.arange(np.prod(shape)) >= np.prod(shape)).reshape(shape)


def by_majority(pieces):
    """Each piece in the class that most of it has."""
    inside = np.bincount(pieces.ravel(), np.resize(INSIDE, pieces.size))
    return np.where(pieces, 1 + (2 * inside > np.bincount(pieces.ravel()))[pieces], 0)


def largest(planes):
    """The plane that is largest at each pixel, from 1, or 0 where all are 0 or NaN."""
    planes = np.nan_to_num(planes)
    return (1 + planes.argmax(axis=0)) * planes.any(axis=0)


def series(image, **keywords):
    frames = np.ma.stack([image] * 2) if np.ma.isMaskedArray(image) else np.stack([image] * 2)
    is_colour = frames.ndim == 4
    film = nl.Cube(frames, -1 if is_colour else None, axes="TYXC"[: frames.ndim], rgb=is_colour)
    return nl.segment(film, 2, preset="materials", **keywords).labels[1]


def detected(detect, image, **keywords):
    scores = detect(image, fitted(STROKES, image, keywords) == 2, **keywords)
    inside = fitted(CLASSES, image, keywords) == 2
    middle = np.sqrt(np.median(scores[inside]) * np.median(scores[~inside]))
    return (scores > 0) * (1 + (scores > middle))


def taught(image, **keywords):
    return nl.Classifier().fit(image, fitted(STROKES, image, keywords), **keywords)


def prepared(image, **keywords):
    classifier = nl.Classifier()
    ready = classifier.prepare(image, **keywords)
    strokes = fitted(STROKES, image, keywords)
    labels = classifier.teach(ready, strokes).predict(ready)
    np.testing.assert_array_equal(
        classifier.strokes_on(ready) * (labels > 0), strokes * (labels > 0)
    )
    assert not classifier.uncertainty(ready)[labels == 0].any()
    return labels


def endmembers(image, **keywords):
    return nl.endmembers(fitted(CLASSES, image, keywords), image, **keywords)


def reflectance(image, **keywords):
    dark, white = np.sort(endmembers(image, **keywords).spectra, axis=0)
    return largest(nl.reflectance(image, white, dark, **keywords)[:2] + 9)


def measured(image, **keywords):
    table = nl.measure(fitted(CLASSES, image, keywords), image, **keywords)
    return table.filter(like="mean").to_numpy()[:, 0]


def identified(image, **keywords):
    labels = fitted(CLASSES, image, keywords)
    return nl.identify(labels, np.eye(len(CUBE)), image, **keywords)["angle (°)"].to_numpy()


def separated(image, mask=None, **keywords):
    return nl.separate_objects(fitted(CLASSES, image, keywords) == 2, image, **keywords)


# Each gives two classes that should be the disc and its ground, and 0 where data is missing.
MAPS = {
    "slic": lambda image, **k: by_majority(nl.slic(image, **k)),
    "segment, texture": lambda image, **k: nl.segment(image, 2, features="texture", **k).labels,
    "segment, series": series,
    "segment_hierarchy": lambda image, **k: by_majority(nl.segment_hierarchy(image, **k).labels),
    "detect_target": partial(detected, nl.detect_target),
    "TargetDetector": partial(
        detected, lambda image, example, **k: nl.TargetDetector(image, **k).score(example)
    ),
    "Classifier.fit, Classifier.predict": lambda image, **k: taught(image, **k).predict(image, **k),
    "Classifier.predict_proba": lambda image, **k: largest(
        taught(image, **k).predict_proba(image, **k)
    ),
    "Classifier.prepare, Classifier.teach, Classifier.strokes_on, Classifier.uncertainty": prepared,
    "unmix": lambda image, **k: largest(nl.unmix(image, endmembers(image, **k), **k)),
    "reflectance": reflectance,
}
# Each gives numbers that follow the image's values, and neither its type nor its gaps.
NUMBERS = {
    "measure": measured,
    "separate_objects": separated,
    "endmembers": lambda image, **k: endmembers(image, **k).spectra,
    "identify": identified,
}
JOBS = MAPS | NUMBERS
SPECTRAL = {"unmix", "reflectance", "endmembers", "identify"}
# Segmenting rescales these, but tables and spectra keep the image's own values.
BEYOND_FLOAT32 = {"int64", "huge", "largest float"}


def run(name, image, **keywords):
    return JOBS[name](image, **({"channel_axis": 0} if name in SPECTRAL else {}) | keywords)


def clean(name):
    return CUBE if name in SPECTRAL else DISC


def cases(names, make):
    grey, spectral = make(DISC), make(CUBE)
    return [
        pytest.param(name, case, id=f"{name[:30]}-{kind}")
        for name in names
        for kind, case in (spectral if name in SPECTRAL else grey).items()
        if kind not in BEYOND_FLOAT32
    ]


def test_every_function_that_takes_an_image_is_listed():
    public = {name: getattr(nl, name) for name in nl.__all__ if name != "add_layers"}
    public |= {f"Classifier.{name}": each for name, each in vars(nl.Classifier).items()}
    takers = {
        name
        for name, each in public.items()
        if "._" not in name and (inspect.isfunction(each) or name == "TargetDetector")
        if {"image", "cube"} & set(inspect.signature(each).parameters)
    }
    assert takers == {part for name in JOBS for part in name.split(", ")} - {"texture", "series"}


@pytest.mark.parametrize(("name", "image"), cases(MAPS, forms))
def test_the_disc_is_found_in_every_form(name, image):
    before = np.array(image)
    labels = run(name, image)
    assert labels.min() == 1
    assert accuracy(labels, INSIDE) >= 0.99
    np.testing.assert_array_equal(image, before)


@pytest.mark.parametrize(("name", "image"), cases(NUMBERS, forms))
def test_numbers_follow_the_values_and_not_their_form(name, image):
    plain = np.array(image, float, order="C")
    np.testing.assert_allclose(run(name, image), run(name, plain), rtol=1e-3, equal_nan=False)
    np.testing.assert_array_equal(image, plain)


@pytest.mark.parametrize(("name", "case"), cases(MAPS, gaps))
def test_the_disc_is_found_around_gaps_which_alone_get_0(name, case):
    image, keywords, gap = case
    labels = run(name, image, **keywords)
    np.testing.assert_array_equal(labels == 0, gap)
    assert accuracy(labels, INSIDE) >= 0.99


@pytest.mark.parametrize(("name", "case"), cases(NUMBERS, gaps))
def test_gaps_do_not_count_in_numbers(name, case):
    image, keywords, _ = case
    expected = run(name, clean(name))
    np.testing.assert_allclose(run(name, image, **keywords), expected, rtol=0.01, atol=0.01)


@pytest.mark.parametrize("name", JOBS)
def test_only_the_ratio_of_spacings_matters(name):
    first, *others = (run(name, clean(name), spacing=(3 * unit, unit)) for unit in (1, 1e-6, 100))
    for other in others:
        np.testing.assert_array_equal(other, first)


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("shape", ODD_SHAPES[1:])
def test_odd_shapes(name, shape):
    halves = fitted(CLASSES, np.empty(shape), {}) == 2
    image = np.moveaxis(np.take(CUBE[:, [0, 60], [0, 70]].T, halves * 1, axis=0), -1, 0)
    found = run(name, image if name in SPECTRAL else image[0])
    assert np.isfinite(found).all()
    assert name in NUMBERS or (found.shape, found.min()) == (shape, 1)


@pytest.mark.parametrize("name", [name for name in JOBS if name != "segment, series"])
@pytest.mark.parametrize(("image", "message"), BAD_IMAGES, ids=[row[1] for row in BAD_IMAGES])
def test_what_is_no_image_is_named(name, image, message):
    with pytest.raises((ValueError, TypeError), match=message):
        JOBS[name](image)


@pytest.mark.parametrize("name", JOBS)
def test_a_misspelt_keyword_and_a_wrong_mask_are_named(name):
    with pytest.raises(TypeError, match="spaceing"):
        run(name, clean(name), spaceing=(1, 1))
    if name != "separate_objects":
        with pytest.raises(ValueError, match=r"mask.*\(128, 128\).*\(127, 128\)"):
            run(name, clean(name), mask=INSIDE[1:])


@pytest.mark.parametrize("name", MAPS)
def test_an_image_without_data_is_refused(name):
    with pytest.raises(ValueError, match=r"no valid pixel|without data"):
        run(name, clean(name) * np.nan)
