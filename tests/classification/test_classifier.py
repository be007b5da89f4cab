import pickle

import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd.classification.learning import paths
from napari_llpd.runtime import watch
from tests.classification.pictures import (
    DISC_POINTS,
    agreement,
    disc,
    disc_strokes,
    noise,
    patterns,
    quadrants,
)


@pytest.fixture(scope="module")
def taught():
    return nl.Classifier().fit(disc()[0], disc_strokes())


@pytest.mark.parametrize("strokes", [disc_strokes(), DISC_POINTS], ids=["strokes", "points"])
def test_classes_are_found_here_and_in_another_image(strokes):
    classifier = nl.Classifier().fit(disc()[0], strokes)
    for image, classes in (disc(), disc((80, 40), seed=1)):
        labels = classifier.predict(image)
        assert labels.dtype == np.int32
        assert agreement(labels, classes) > 0.99


def test_labels_are_the_painted_numbers_and_painted_pixels_keep_theirs():
    image, classes = disc()
    numbers = np.array([0, 70_000, 3])
    strokes = numbers[disc_strokes()]
    strokes[100, 5] = 3
    classifier = nl.Classifier().fit(image, strokes)
    labels = classifier.predict(image)
    assert classifier.classes == (3, 70_000)
    # The stray point takes its surroundings with it.
    assert agreement(labels[:, 25:], numbers[classes][:, 25:]) > 0.99
    assert np.array_equal(labels[strokes > 0], strokes[strokes > 0])
    assert np.array_equal(classifier.strokes_on(image), strokes)
    assert not classifier.strokes_on(image + 1).any()


def test_probabilities_and_uncertainty_agree_with_the_labels(taught):
    image, classes = disc()
    image[0, 0] = np.nan
    proba, labels = taught.predict_proba(image), taught.predict(image)
    assert (proba.shape, proba.dtype) == ((2, 128, 128), np.float32)
    np.testing.assert_allclose(proba.sum(axis=0), labels > 0, atol=1e-6)
    assert np.array_equal((1 + proba.argmax(axis=0))[labels > 0], labels[labels > 0])
    image[100:120, 5:25] += 0.5
    doubt = taught.uncertainty(image)
    gaps = np.ptp(taught.predict_proba(image), axis=0)
    np.testing.assert_allclose(doubt.ravel()[1:], 1 - gaps.ravel()[1:], atol=1e-6)
    assert doubt[104:116, 9:21].mean() > 5 * np.median(doubt[classes == 2])


def test_texture_tells_apart_what_values_cannot():
    image, strokes, classes = patterns()
    other = patterns(seed=1)[0][:, ::-1]
    found = {
        features: agreement(nl.Classifier(features).fit(image, strokes).predict(other), 3 - classes)
        for features in ("auto", "texture", "values")
    }
    assert min(found["auto"], found["texture"]) > 0.9
    assert found["values"] < 0.8


def test_a_line_one_pixel_wide_is_followed():
    line = np.zeros((96, 96), bool)
    line[30, :] = line[:, 61] = True
    strokes = np.zeros(line.shape, int)
    strokes[30, 5:40], strokes[70:73, 5:40] = 2, 1
    classifier = nl.Classifier().fit(line + 0.05 * noise(line.shape), strokes)
    other = np.roll(line, (7, -18), (0, 1))
    assert agreement(classifier.predict(other + 0.05 * noise(line.shape, 1)), 1 + other) > 0.998


@pytest.mark.parametrize("square_from", [100, 1], ids=["superpixels", "squares"])
def test_paths_tell_apart_two_things_that_look_the_same(square_from, monkeypatch):
    monkeypatch.setattr(paths, "SQUARE_FROM", square_from)
    classes = np.ones((80, 160), int)
    classes[15:65, 15:65], classes[15:65, 95:145] = 2, 3
    image = (classes > 1) + 0.05 * noise(classes.shape)
    points = {1: [(5, 80), (75, 5)], 2: [(40, 40), (30, 30)], 3: [(40, 120), (50, 130)]}
    image[70:73, 30:], classes[70:73, 30:] = np.nan, 0
    classifier = nl.Classifier().fit(image, points)
    assert agreement(classifier.predict(image), classes) > 0.97


def test_one_class_painted_on_an_image_does_not_flood_it(taught):
    image, classes = disc((80, 40), seed=1)
    classifier = taught.copy().teach(image, {1: [(5, 100), (6, 120)]})
    assert agreement(classifier.predict(image), classes) > 0.99


def test_teaching_replaces_one_images_strokes_and_keeps_the_rest(taught):
    image = disc(seed=1)[0]
    image[100:125, 3:28] += 2
    classifier = taught.copy().teach(nl.Cube(image, None, name="second"), {5: [(112, 15)]})
    assert (classifier.classes, classifier.taught_on) == ((1, 2, 5), ("the image", "second"))
    assert classifier.teach(image, {6: [(112, 15)]}).classes == (1, 2, 6)
    classifier.teach(image, np.zeros(image.shape, int))
    assert np.array_equal(classifier.predict_proba(image), taught.predict_proba(image))
    assert taught.classes == (1, 2)


def test_a_class_or_an_images_lesson_is_forgotten_without_the_image(taught):
    image = disc(seed=1)[0]
    classifier = taught.copy().teach(image, {1: [(5, 5)], 3: [(60, 70)]})
    assert classifier.forget(label=3).classes == (1, 2)
    assert np.unique(classifier.strokes_on(image)).tolist() == [0, 1]
    assert agreement(classifier.predict(image), disc()[1]) > 0.99
    classifier.forget(classifier.lessons[1:])
    assert np.array_equal(classifier.predict_proba(image), taught.predict_proba(image))


def test_forget_names_what_it_takes(taught):
    for wrong in (2, ["the image"], taught.lessons[0]):
        with pytest.raises(TypeError, match="some of the classifier's lessons"):
            taught.forget(wrong)
    with pytest.raises(TypeError, match="label must be one of the classes"):
        taught.forget(label="water")


def test_strokes_may_come_from_a_file(taught, tmp_path):
    nl.write_labels(tmp_path / "strokes.tif", disc_strokes())
    classifier = nl.Classifier().fit(disc()[0], nl.read_cube(tmp_path / "strokes.tif"))
    assert np.array_equal(classifier.predict(disc()[0]), taught.predict(disc()[0]))


def test_the_image_just_taught_is_not_measured_again_unless_it_differs():
    image, stages = disc()[0], []
    classifier = nl.Classifier().fit(image, DISC_POINTS)
    with watch(stages.append):
        labels = classifier.predict(image)
    assert "Measuring texture" not in stages
    assert np.array_equal(classifier.predict(image, mask=labels == 2) > 0, labels == 2)
    assert classifier.predict(image, no_data=image[9, 9])[9, 9] == 0
    image[:] = image.T.copy()
    assert agreement(classifier.predict(image), labels.T) > 0.99


def test_fit_takes_several_images_and_forgets_earlier_ones(taught):
    (first, classes), second = disc(), disc((80, 40), seed=1)[0]
    classifier = taught.copy().fit([first, second], [{4: [(5, 5), (9, 90)]}, {7: [(80, 40)]}])
    assert classifier.classes == (4, 7)
    assert agreement(classifier.predict(first), 1 + 3 * classes) > 0.97
    assert nl.Classifier().fit([first, first], [{1: [(5, 5)]}, {2: [(60, 70)]}]).classes == (1, 2)


def test_a_prepared_image_gives_the_same_and_is_measured_once(taught):
    image, classifier, stages = disc()[0], nl.Classifier(), []
    prepared = classifier.prepare(image)
    with watch(stages.append):
        classifier.teach(prepared, {1: [(5, 5)]})
        classifier.teach(prepared, DISC_POINTS).predict(prepared)
        proba = classifier.teach(prepared, disc_strokes()).predict_proba(prepared)
    assert set(stages) == {None, "Learning", "Labelling pixels"}
    assert np.array_equal(proba, taught.predict_proba(image))
    other = nl.Classifier("values").fit(2 * disc(seed=3)[0], DISC_POINTS)
    assert np.array_equal(other.predict_proba(prepared), other.predict_proba(image))


@pytest.mark.parametrize("stage", ["Measuring texture", "Learning"])
@pytest.mark.parametrize("method", ["fit", "teach"])
def test_cancelling_loses_nothing(taught, method, stage):
    def cancel(begun):
        if begun == stage:
            raise KeyboardInterrupt

    classifier, image = taught.copy(), disc(seed=1)[0]
    with watch(cancel), pytest.raises(KeyboardInterrupt):
        getattr(classifier, method)(image, {3: [(5, 5)], 4: [(60, 70)]})
    assert np.array_equal(classifier.predict(image), taught.predict(image))


@pytest.mark.parametrize(("gain", "offset"), [(0.3, 0), (5, 0), (1, 2), (1e-4, 0), (4000, 300)])
def test_a_change_of_brightness_is_withstood(taught, gain, offset):
    image, classes = disc((80, 40), seed=1)
    assert agreement(taught.predict(gain * image + offset), classes) > 0.99


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.5, 0), (3, 0), (1, 0.7), (0, 0)])
def test_an_empty_frame_stays_empty(taught, gain, offset):
    assert np.all(taught.predict(gain * 0.05 * noise((128, 128), 2) + offset) == 1)


def test_an_empty_frame_in_other_light_stays_empty_though_the_taught_one_was_busy():
    y, x = np.indices((128, 128))
    ground = 10 + 0.05 * noise(y.shape)
    waves = np.where(x < 90, 2 * np.sin(y / 5), 0)
    classifier = nl.Classifier().fit(
        ground + waves, {1: [(9, 110), (64, 40)], 2: [(24, 40), (55, 9)]}
    )
    assert np.all(classifier.predict(0.5 * (ground + y / 400)) == 1)


def test_a_missing_class_does_not_shift_the_others():
    thirds = np.indices((60, 120))[1] // 40
    classifier = nl.Classifier().fit(
        1 + thirds + 0.1 * noise(thirds.shape), {1: [(30, 20)], 2: [(30, 60)], 3: [(30, 100)]}
    )
    for kept in (thirds.clip(0, 1), thirds.clip(1, 2)):
        for gain in (1, 2):
            image = gain * (1 + kept + 0.1 * noise(thirds.shape, 1))
            assert agreement(classifier.predict(image), 1 + kept) > 0.97


def test_each_channel_may_change_its_own_brightness():
    cube, points, classes = quadrants(4)
    classifier = nl.Classifier(rgb=False, channel_axis=-1).fit(cube, points)
    assert agreement(classifier.predict(quadrants(4, 1)[0] * [3, 1, 0.3, 1]), classes) > 0.98


def test_pixels_unlike_every_class_can_be_left_at_zero(taught):
    image, classes = disc(seed=1)
    for rows, level in ((np.s_[100:125], 0.5), (np.s_[3:20], 1.8)):
        image[rows, 3:28] += level
        classes[rows, 3:28] = 0
    assert taught.predict(image).all()
    assert agreement(taught.predict(image, leave_unknown=True), classes) > 0.985


@pytest.mark.parametrize(("zoom", "spacing", "unit"), [(2.5, 400, "nm"), (0.6, 1 / 0.6, "µm")])
def test_another_pixel_size_is_allowed_for(zoom, spacing, unit):
    image, strokes, _ = patterns()
    cube = nl.Cube(image, None, spacing=(1, 1), units=("µm", "µm"))
    classifier = nl.Classifier().fit(cube, strokes)
    image, strokes, classes = patterns(1, zoom)
    cube = nl.Cube(image, None, spacing=(spacing,) * 2, units=(unit,) * 2)
    assert agreement(classifier.predict(cube), classes) > 0.9
    assert agreement(classifier.predict(image), classes) < 0.85
    assert agreement(classifier.teach(cube, strokes).predict(cube), classes) > 0.92
    assert agreement(classifier.predict(cube, leave_unknown=True), classes) > 0.9
    with pytest.raises(ValueError, match="a factor of 16"):
        classifier.predict(cube, spacing=1e6)


def test_a_segmentation_becomes_a_classifier():
    cube, _, classes = quadrants()
    result = nl.segment(cube, 4, channel_axis=-1).rename({2: "water"})
    classifier = result.classifier()
    assert classifier.names == {2: "water"}
    assert np.array_equal(classifier.predict(cube), result.labels)
    numbers = np.r_[0, result.labels[[5, 5, 33, 33], [5, 40, 5, 40]]]
    other = quadrants(seed=1)[0][::-1]
    assert agreement(classifier.predict(other), numbers[classes[::-1]]) > 0.99


@pytest.mark.parametrize("step", [1, 8])
def test_a_function_adds_what_nothing_else_sees(step):
    def halves(image):
        side = np.indices(image.shape)[1] >= image.shape[1] // 2
        return (side + 0.01 * image)[np.newaxis, ::step, ::step]

    image, other = noise((2, 96, 128))
    strokes = patterns()[1][:96, 16:144]
    classifier = nl.Classifier(halves).fit(image, strokes, spacing=1)
    classes = 1 + (np.indices(image.shape)[1] >= 64)
    for spacing in (1, 0.5, 2):
        assert agreement(classifier.predict(other, spacing=spacing), classes) > 0.93


def test_a_classifier_pickles_and_holds_no_image(taught):
    image = np.tile(disc()[0], (4, 4))
    classifier = nl.Classifier().fit(image, DISC_POINTS)
    assert len(pickled := pickle.dumps(classifier)) < image.nbytes / 10
    assert np.array_equal(pickle.loads(pickled).predict(image), classifier.predict(image))
