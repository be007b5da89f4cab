"""Every kind of image that `segment` takes, and those that must be refused."""

import dask.array as da
import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd.classification import prepared
from tests.classification.pictures import (
    DISC_POINTS,
    agreement,
    disc,
    disc_strokes,
    noise,
    patterns,
    quadrants,
)

IMAGE, CLASSES = disc()


def labels_of(image, strokes=DISC_POINTS, **keywords):
    return nl.Classifier().fit(image, strokes, **keywords).predict(image, **keywords)


def changed(index, value):
    image = IMAGE.copy()
    image[index] = value
    return image


FORMS = {
    "uint8": (100 * IMAGE + 50).astype(np.uint8),
    "int16": (1000 * IMAGE - 500).astype(np.int16),
    "big-endian": IMAGE.astype(">f4"),
    "float16": IMAGE.astype(np.float16),
    "bool": IMAGE > 0.5,
    "tiny": IMAGE * 1e-6,
    "offset": IMAGE + 1000,
    "fortran": np.asfortranarray(IMAGE),
    "hot pixel": changed((20, 100), 1000),
    "colour": (np.multiply.outer(IMAGE, [90, 20, -50]) + 120).astype(np.uint8),
}


@pytest.mark.parametrize("name", FORMS)
def test_any_form_of_the_disc_is_found(name):
    image = FORMS[name]
    image.flags.writeable = False
    assert agreement(labels_of(image, disc_strokes()), CLASSES) > 0.99


def test_salt_and_pepper_is_withstood():
    specks = np.random.default_rng(0).random(IMAGE.shape)
    image = np.where(specks < 0.02, specks < 0.01, IMAGE)
    assert agreement(labels_of(image, disc_strokes()), CLASSES) > 0.99


def test_pixels_without_data_are_zero_and_no_others():
    gap = np.zeros(IMAGE.shape, bool)
    gap[:3], gap[40:44, 30:], gap[100, 100] = True, True, True
    rgba = np.dstack([FORMS["colour"], (255 * ~gap).astype(np.uint8)])
    for labels in (
        labels_of(changed(gap, np.nan)),
        labels_of(changed(gap, np.inf)),
        labels_of(changed(gap, 7), no_data=7),
        labels_of(changed(gap, -9999)),
        labels_of(np.ma.array(IMAGE, mask=gap)),
        labels_of(IMAGE, mask=~gap),
        labels_of(rgba),
    ):
        assert np.array_equal(labels == 0, gap)
        assert agreement(labels, CLASSES * ~gap) > 0.99


def test_islands_without_strokes_are_labelled():
    mask = np.indices(IMAGE.shape)[1] % 26 < 22
    assert agreement(labels_of(IMAGE, mask=mask), CLASSES * mask) > 0.99


def test_the_only_class_painted_on_an_island_does_not_flood_it():
    image, classes = np.tile(IMAGE, 2), np.tile(CLASSES, 2)
    image[:, 126:130], classes[:, 126:130] = np.nan, 0
    # A bright line makes the longest leg far longer than the disc's edge.
    image[:20, 150:170] += 30 * np.eye(20)
    labels = labels_of(image, DISC_POINTS | {2: [(60, 70), (50, 60), (60, 198)]})
    assert agreement(labels[30:], classes[30:]) > 0.99


@pytest.mark.parametrize("shape", [(1, 2), (1, 500), (7, 9), (3, 4000), (500, 1)])
def test_thin_and_tiny_images(shape):
    halves = 1 + (np.indices(shape)[np.argmax(shape)] >= max(shape) // 2)
    points = {1: [(0, 0)], 2: [np.subtract(shape, 1)]}
    assert agreement(labels_of(halves + 0.01 * noise(shape), points), halves) > 0.95


def test_a_flat_image_and_a_single_pixel_get_labels():
    classifier = nl.Classifier().fit(np.ones((30, 30)), {1: [(2, 2)], 2: [(25, 25)]})
    assert set(np.unique(classifier.predict(np.ones((30, 30))))) == {1, 2}
    assert classifier.predict(np.ones((1, 1))).item() in (1, 2)
    assert np.isfinite(classifier.predict_proba(1e30 * IMAGE)).all()


def test_the_channel_axis_follows_from_the_strokes_and_from_what_was_taught():
    cube, points, classes = quadrants()
    strokes = np.zeros_like(classes)
    for label, (point,) in points.items():
        strokes[point] = label
    classifier = nl.Classifier().fit(cube, strokes)
    other = quadrants(seed=1)[0]
    other[3, 3, 5] = other[..., 9] = np.nan
    assert agreement(classifier.predict(other), classes) > 0.98
    assert agreement(classifier.predict(np.moveaxis(other, -1, 0)), classes) > 0.98


def test_a_band_that_is_bad_only_in_a_later_cube_is_passed_by():
    cube, points, classes = quadrants(40)
    classifier = nl.Classifier().fit(nl.Cube(cube, -1), points)
    other = quadrants(40, seed=1)[0]
    other[..., 7] = 100 * noise(classes.shape)
    assert agreement(classifier.predict(nl.Cube(other, -1, bad_bands=(7,))), classes) > 0.98
    with pytest.raises(ValueError, match="as bad, and the classifier needs them"):
        classifier.predict(nl.Cube(other, -1, bad_bands=tuple(range(30))))


def test_a_channel_that_is_flat_in_the_first_image_can_teach_in_the_second():
    first, second = np.zeros((2, 2, 128, 128))
    first[0], second[1] = IMAGE, IMAGE
    strokes = [disc_strokes(), np.array([0, 1, 3])[disc_strokes()]]
    classifier = nl.Classifier(channel_axis=0).fit([first, second], strokes)
    assert agreement(classifier.predict(second[:, ::-1]), 2 * CLASSES[::-1] - 1) > 0.99


def test_an_anisotropic_volume_and_axes_of_length_one():
    z, y, x = np.indices((12, 48, 48))
    classes = 1 + (np.square([4 * (z - 6), y - 24, x - 24]).sum(axis=0) < 17**2)
    points = {1: [(1, 3, 3), (10, 40, 6)], 2: [(6, 24, 24), (5, 20, 28)]}
    volume = classes + 0.1 * noise(classes.shape)
    classifier = nl.Classifier().fit(volume, points, channel_axis=None, spacing=(4, 1, 1))
    assert agreement(classifier.predict(volume[::-1]), classes[::-1]) > 0.98
    with pytest.raises(ValueError, match="2 spatial axes"):
        classifier.predict(IMAGE)
    plane = labels_of(IMAGE[np.newaxis], disc_strokes()[np.newaxis])
    assert np.array_equal(plane, labels_of(IMAGE, disc_strokes())[np.newaxis])


def test_what_was_taught_on_a_plane_labels_a_volume_plane_by_plane():
    classifier = nl.Classifier().fit(IMAGE, DISC_POINTS)
    volume = np.stack([IMAGE.T, np.full_like(IMAGE, np.nan), IMAGE])
    labels = classifier.predict(volume, channel_axis=None)
    assert np.array_equal(labels, [classifier.predict(IMAGE.T), 0 * CLASSES, labels_of(IMAGE)])
    assert classifier.predict_proba(volume, channel_axis=None).shape == (2, 3, 128, 128)


@pytest.mark.parametrize(
    ("tile_size", "wrap"), [(None, np.asarray), (None, da.asarray), (70, np.asarray)]
)
def test_a_time_series(tile_size, wrap):
    frames, classes = zip(*(disc((40 + 10 * t, 70), seed=t) for t in range(4)), strict=True)
    data, classes = np.array(frames) * [[[1]], [[0.8]], [[np.nan]], [[0.5]]], np.array(classes)
    classes[2] = 0
    strokes = np.zeros_like(classes)
    strokes[0, 120:123, 10:50], strokes[1, 50:53, 50:90] = 1, 2
    series = nl.Cube(wrap(data), None, axes="TYX", name="film")
    classifier = nl.Classifier(tile_size=tile_size).fit(series, strokes)
    assert classifier.taught_on == ("film, frame 0", "film, frame 1")
    labels = classifier.predict(series)
    assert labels.dtype == np.uint8
    assert agreement(labels, classes) > 0.99
    assert classifier.predict_proba(series).shape == (2, 4, 128, 128)
    with pytest.raises(ValueError, match="time axis"):
        classifier.fit(series, strokes[0])


def test_tiles_give_the_labels_of_the_whole():
    image, strokes, classes = (np.tile(each, (2, 2))[:, 7:] for each in patterns())
    classifier, other = nl.Classifier().fit(image, strokes), image[::-1]
    whole = classifier.predict_proba(other)
    tiled = nl.Classifier(tile_size=100)
    np.testing.assert_allclose(classifier.predict_proba(tiled.prepare(other)), whole, atol=0.02)
    lazy = da.from_array(image, 90)
    labels = tiled.fit(lazy, da.from_array(strokes, 75)).predict(lazy)
    assert isinstance(labels, da.Array)
    assert agreement(labels, classes) > agreement(classifier.predict(image), classes) - 0.02
    assert np.array_equal(tiled.strokes_on(image), strokes)
    assert np.array_equal(labels.compute()[strokes > 0], strokes[strokes > 0])


def test_a_large_image_in_memory_goes_in_tiles_and_comes_back_whole(monkeypatch):
    classifier = nl.Classifier().fit(IMAGE, disc_strokes(), spacing=1)
    monkeypatch.setattr(prepared, "WHOLE_PIXELS", 1000)
    monkeypatch.setattr(prepared, "automatic_tile_size", lambda _: 80)
    image, classes = disc(seed=1, zoom=0.7)
    labels = classifier.predict(image, spacing=1 / 0.7)
    assert isinstance(labels, np.ndarray)
    assert agreement(labels, classes) > 0.985


def test_other_channels_and_wavelengths_are_refused():
    cube, points, _ = quadrants(4)
    waves, names = np.array([480.0, 560, 660, 830]), ("DAPI", "GFP", "RFP", "Cy5")
    classifier = nl.Classifier().fit(nl.Cube(cube, -1, waves, "nm", names), points)
    for accepted in (cube, nl.Cube(cube, -1, (waves + 5) / 1000, "Micrometers")):
        assert classifier.predict(accepted).all()
    assert classifier.predict(nl.Cube(cube, -1, band_names=("Band 1", "2", "3", "4"))).all()
    for image, message in (
        (IMAGE, "1 channel, and the classifier was taught on 4 channels"),
        (cube[..., :3], "3 channels, and the classifier was taught on 4"),
        (nl.Cube(cube, -1, waves + np.array([0, 0, 0, 700])), "band 3 is at 1530 nm, not 830 nm"),
        (nl.Cube(cube, -1, band_names=names[::-1]), "channel 0 is 'Cy5', not 'DAPI'"),
    ):
        with pytest.raises(ValueError, match=message):
            classifier.predict(image)


@pytest.mark.parametrize(
    ("strokes", "keywords", "message"),
    [
        (0 * CLASSES, {}, "two or more labels, and has none"),
        (CLASSES // 2, {}, "only label 1"),
        (CLASSES[1:], {}, "strokes must have the image's spatial shape"),
        (CLASSES * 1.0, {}, "whole numbers"),
        (-CLASSES, {}, "labels from 1"),
        (CLASSES * 2**31, {}, "labels from 1 to 2147483647"),
        (np.arange(128**2).reshape(128, 128), {}, "at most 255"),
        ({1: [(5, 5)], 2: [(500, 5)]}, {}, "within shape"),
        ({"cell": [(5, 5)]}, {}, "whole numbers to points"),
        ([CLASSES, CLASSES], {}, "a list of as many images"),
        (DISC_POINTS, {"mask": 0 * CLASSES}, "no valid pixel"),
        (disc_strokes(), {"mask": disc_strokes() == 0}, "no label on a valid pixel"),
        (DISC_POINTS, {"names": ["a", "b"]}, "names must map"),
        (DISC_POINTS, {"colours": {1: "red"}}, "colours must map"),
        (DISC_POINTS, {"features": "values"}, "Settings go to Classifier"),
    ],
)
def test_bad_arguments_are_named(strokes, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nl.Classifier().fit(IMAGE, strokes, **keywords)


def test_a_class_painted_only_on_gaps_is_reported():
    with pytest.warns(UserWarning, match="label 3 lies only on pixels without data"):
        labels = labels_of(changed((0, 0), np.nan), DISC_POINTS | {3: [(0, 0)]})
    assert set(np.unique(labels)) == {0, 1, 2}
