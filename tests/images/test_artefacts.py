"""Fill values, faulty detector elements and rare values cannot set the scale of the rest."""

import dask.array as da
import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd.samples import hyperspectral_scene
from tests.references import accuracy, disc, same_partition

CUBE = hyperspectral_scene(shape=(64, 80), n_bands=30)[0].data
AREAS = {"corner": np.s_[:2, :2], "border": np.s_[:, :9], "hole": np.s_[30:36, 40:47]}


@pytest.mark.parametrize("fill", [-9999, -32768, 65535, -3.4e38])
@pytest.mark.parametrize("area", AREAS)
def test_an_undeclared_fill_is_as_if_absent(fill, area):
    filled, mask = CUBE.copy(), np.ones(CUBE.shape[1:], bool)
    filled[:, *AREAS[area]], mask[AREAS[area]] = fill, False
    result = nl.segment(filled, 6, channel_axis=0)
    np.testing.assert_array_equal(
        result.labels, nl.segment(CUBE, 6, channel_axis=0, mask=mask).labels
    )
    assert f"{fill:g}" in result.notes[-1]


@pytest.mark.parametrize("tile_size", [None, 64])
def test_two_fills_in_a_grey_image(tile_size):
    image, inside = disc()
    image[:3], image[-2:, -2:] = -9999, 65535
    labels = np.asarray(nl.segment(image, 2, tile_size=tile_size).labels)
    np.testing.assert_array_equal(labels == 0, np.abs(image) > 100)
    assert accuracy(labels[3:-2], inside[3:-2]) > 0.99
    assert nl.segment(image, 2, no_data=np.nan).labels.all()


def test_a_fill_in_one_band_costs_no_pixel():
    filled = CUBE.copy()
    filled[7, 10:20, 10:20] = -9999
    labels = nl.segment(filled, 4, channel_axis=0).labels
    assert labels.all()
    assert len(np.unique(labels[10:20, 10:20])) > 1 or (labels == labels[15, 15]).sum() > 200


def test_flat_things_that_are_no_fill_keep_their_label():
    spots = np.random.default_rng(0).normal(100, 1, (64, 64))
    spots[20:30, 20:30] = 65535
    drawing = np.zeros((64, 64), np.uint16)
    drawing[40:], drawing[20:30, 20:30] = 10, 255
    for image, count in ((spots, 2), (drawing, 3)):
        labels = nl.segment(image, count).labels
        assert labels.all()
        assert (labels == labels[25, 25]).sum() == 100


@pytest.mark.parametrize(
    ("line", "name", "lazy"),
    [
        (np.s_[:, 33], "column 33", False),
        (np.s_[:, 33], "column 33", True),
        (np.s_[0], "row 0", False),
    ],
)
def test_a_weak_detector_element_joins_its_neighbours(line, name, lazy):
    faulty = CUBE.copy()
    faulty[11][line] *= 300
    before = faulty.copy()
    wrap = da.from_array if lazy else np.asarray
    result = nl.segment(wrap(faulty), 4, channel_axis=0)
    mended = CUBE.copy()
    mended[11][line] = CUBE[11][np.s_[1] if line == 0 else np.s_[:, 32]]
    clean = nl.segment(wrap(mended), 4, channel_axis=0)
    np.testing.assert_array_equal(result.labels, clean.labels)
    assert f"{name} of band 11" in result.notes[-1]
    np.testing.assert_array_equal(faulty, before)


def test_a_line_in_every_band_is_in_the_scene():
    road = CUBE.copy()
    road[:, :, 33] *= 300
    assert not nl.segment(road, 4, channel_axis=0).notes


def test_rare_objects_in_tiles_are_told_apart(monkeypatch):
    monkeypatch.setattr("napari_llpd.tiling.patches.SAMPLE_PIXELS", 2**12)
    image = np.random.default_rng(0).normal(100, 3, (600, 600)).astype(np.float32)
    y, x = np.indices(image.shape)
    centres = [(60, 70), (500, 90), (260, 410), (540, 520)]
    for (row, column), height in zip(centres, [400, 400, 2000, 2000], strict=True):
        image[np.hypot(y - row, x - column) < 10] += height
    labels = nl.segment(image, 3, tile_size=200).labels.compute()
    found = np.array([labels[at] for at in [*centres, (5, 5)]])
    assert same_partition(found, np.array([1, 1, 2, 2, 3]))


def test_a_faulty_column_in_a_very_large_array(monkeypatch):
    faulty = CUBE.copy()
    faulty[11, :, 33] *= 300
    expected = nl.segment(faulty, 4, channel_axis=0).labels
    monkeypatch.setattr("napari_llpd.images.artefacts.MOST_CROSSED_VALUES", 0)
    np.testing.assert_array_equal(nl.segment(faulty, 4, channel_axis=0).labels, expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, {"channel_scaling": "each"}, {"reduction": "mnf"}])
def test_nothing_is_heard_of_the_features_that_a_fill_spoils(settings):
    filled = CUBE.astype(float)
    filled[:, :20] = np.finfo(float).min
    labels = nl.segment(filled, 4, channel_axis=0, **settings).labels
    np.testing.assert_array_equal(labels == 0, filled[0] < -1)


def test_a_classifier_learns_and_predicts_past_a_faulty_column():
    faulty, strokes = CUBE.copy(), nl.segment(CUBE, 4, channel_axis=0).labels
    faulty[11, :, 33] *= 300
    mended = faulty.copy()
    mended[11, :, 33] = mended[11, :, 32]
    strokes[np.arange(len(strokes)) % 8 > 0] = 0
    found, expected = (
        nl.Classifier(channel_axis=0).fit(image, strokes).predict_proba(image[:, ::-1])
        for image in (faulty, mended)
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)
