from dataclasses import replace

import dask.array as da
import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd.samples import hyperspectral_library, hyperspectral_scene

LABELS = np.array([[2, 2, 0], [7, 7, 900]])
PIXELS = {0: [9, 9, 9], 2: [3, 0, 0], 7: [1, 1, 0], 900: [0, 0, 5]}
DATA = np.array([[PIXELS[label] for label in row] for row in LABELS], float).transpose(2, 0, 1)
CUBE = nl.Cube(DATA, 0, np.array([0.4, 0.5, 0.6]), "µm")
LIBRARY = nl.Library(("=1+1", "cyan"), np.array([400.0, 500, 600]), [[70, 0, 0], [0.2, 0.2, 0]])


def test_angles_by_hand_and_no_good_match_is_none():
    table = nl.identify(LABELS, LIBRARY, CUBE)
    assert list(table) == ["label", "match", "angle (°)", "match 2", "angle 2 (°)"]
    assert table["label"].tolist() == [2, 7, 900]
    assert table["match"].tolist() == ["=1+1", "cyan", None]
    assert table["match 2"].tolist() == [None] * 3
    np.testing.assert_allclose(table.filter(like="angle"), [[0, 45], [0, 45], [90, 90]], atol=1e-5)
    assert nl.identify(LABELS, LIBRARY, CUBE, max_angle=50)["match 2"][0] == "cyan"


def test_stored_values_bad_bands_tiles_and_frames_change_nothing():
    expected = nl.identify(LABELS, LIBRARY, CUBE)
    stored = np.concatenate([DATA * 100 + 1000, np.full((1, 2, 3), 5e4)])
    calibrated = nl.Cube(stored, 0, np.array([400, 500, 600, 450]), "nm", bad_bands=(3,))
    for labels, image in [
        (LABELS, replace(calibrated, gains=np.full(4, 0.01), offsets=np.full(4, -10))),
        (da.from_array(LABELS, 2), replace(CUBE, data=da.from_array(DATA, 2))),
        (LABELS[np.newaxis], DATA[:, np.newaxis]),
        (
            np.stack([LABELS] * 2),
            replace(CUBE, data=np.stack([DATA] * 2), channel_axis=1, axes="TCYX"),
        ),
    ]:
        found = nl.identify(labels, LIBRARY, image)
        assert found["match"].tolist() == expected["match"].tolist()
        np.testing.assert_allclose(found["angle (°)"], expected["angle (°)"], atol=1e-4)


def test_an_entry_that_covers_few_bands_does_not_win_by_that():
    spectrum = np.linspace(1, 2, 20)
    short = np.where(np.arange(20) < 3, spectrum, np.nan)
    library = nl.Library(("short", "whole"), None, [short, spectrum + 0.1])
    table = nl.identify(np.ones((2, 2), int), library, np.tile(spectrum, (2, 2, 1)))
    assert table[["match", "match 2"]].to_numpy().tolist() == [["whole", None]]


def test_a_result_s_segments_get_their_materials_names():
    cube, classes = hyperspectral_scene(shape=(80, 90))
    result, library = nl.segment(cube, 7), hyperspectral_library()
    table = nl.identify(result, library)
    main = [np.bincount(classes[result.labels == label]).argmax() for label in table["label"]]
    assert table["match"].tolist() == [library.names[label - 1] for label in main]


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        ((LABELS, LIBRARY), {}, TypeError, "need their image"),
        ((LABELS, CUBE, LIBRARY), {}, TypeError, "library second"),
        ((LABELS, LIBRARY, CUBE), {"n_matches": 0}, ValueError, "n_matches"),
        ((LABELS, LIBRARY, CUBE), {"max_angle": -1}, ValueError, "max_angle"),
        ((LABELS, [[1.0]], DATA[0]), {}, ValueError, "two or more good bands"),
    ],
)
def test_bad_arguments_are_named(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        nl.identify(*arguments, **keywords)
