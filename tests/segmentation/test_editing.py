import numpy as np
import pytest
from skimage import data

import napari_llpd as nl
from tests.references import same_partition

PHOTO = data.astronaut()[::4, ::4]
LEVELS = np.repeat([0.0, 1, 5, 7], 16) + np.random.default_rng(0).normal(0, 0.01, (48, 64))


def test_by_hand_on_four_stripes():
    result = nl.segment(LEVELS, 2)
    dark, bright = result.labels[0, [0, -1]]
    split = result.rename({bright: "=roof"}).split(bright)
    assert (split.labels[:, :32] == dark).all()
    assert set(split.labels[0, [40, 56]]) == {bright, 3}
    merged = split.merge([3, dark])
    assert merged.table()[["label", "size"]].values.tolist() == [[bright, 768], [3, 2304]]
    assert merged.names == {bright: "=roof"}
    assert merged.table()["name"][0] == "=roof"
    assert result.n_segments == 2
    assert not result.names


@pytest.mark.parametrize("tile_size", [None, 64])
@pytest.mark.parametrize("preset", ["regions", "materials", "LLPDI", "L2E"])
def test_edits_touch_only_their_segments_and_the_script_repeats_them(preset, tile_size):
    random = np.random.default_rng(0)
    result = nl.segment(PHOTO, 5, preset=preset, tile_size=tile_size)
    for _ in range(2):
        before = np.asarray(result.labels)
        first, second = random.choice(result.label_values, 2, replace=False)
        result = result.rename({second: "a {b}"}).merge([first, second])
        before = np.where(before == second, first, before)
        np.testing.assert_array_equal(result.labels, before)
        result = result.split(first)
        after, new = np.asarray(result.labels), result.label_values[-1]
        np.testing.assert_array_equal(np.where(after == new, first, after), before)
        np.testing.assert_array_equal(np.unique(after), result.label_values)
        assert result.names[first] == "a {b}"
    np.testing.assert_array_equal(result.table()["size"], np.unique(after, return_counts=True)[1])
    names = {"image": PHOTO}
    exec(result.to_python(), names)
    np.testing.assert_array_equal(names["result"].labels, after)
    assert names["result"].names == result.names


@pytest.mark.parametrize("preset", ["regions", "materials"])
def test_splitting_follows_the_dendrogram(preset):
    result = nl.segment(PHOTO, 4, preset=preset)
    finer = result.recut(5).labels
    assert same_partition(result.split(result.labels[finer == 5][0]).labels, finer)


def test_a_recut_keeps_the_names_that_still_fit_and_says_what_it_sets_aside():
    result = nl.segment(LEVELS, 4)
    a, b, c, d = result.labels[0, [8, 24, 40, 56]]
    recut = result.rename({a: "a", b: "b", c: "c", d: "d"}).merge([a, b]).recut(2)
    assert recut.names == {recut.labels[0, 0]: "a"}
    assert recut.notes[-1] == "This new cut sets aside the merges, the name 'c', the name 'd'."


def test_settings_and_notes_are_true_after_strokes():
    strokes = np.zeros(LEVELS.shape, int)
    strokes[5:9, 5], strokes[5:9, 60] = 4, 9
    refined = nl.segment(LEVELS, 4).refine(strokes)
    assert refined.settings.n_segments == 2
    assert "follow the strokes" in refined.notes[-1]
    assert "sets aside the strokes" in refined.recut(3).notes[-1]
    assert refined.split(9).label_values.tolist() == [4, 9, 10]


def test_bad_edits_name_their_cause():
    result = nl.segment(LEVELS.round(), 4)
    for edit, message in [
        (lambda: result.merge([1, 9]), "no segment 9"),
        (lambda: result.merge([1, 1]), "two or more"),
        (lambda: result.merge(1), "two or more"),
        (lambda: result.split(0), "no segment 0"),
        (lambda: result.split(1.5), "whole number"),
        (lambda: result.split(2), "uniform"),
        (lambda: result.rename({1: 2}), "text"),
        (lambda: result.rename({7: "x"}), "no segment 7"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            edit()


def test_the_script_calls_a_function_of_features_by_its_name():
    def lambda_max(image):
        return image[np.newaxis]

    assert "features=lambda_max," in nl.segment(LEVELS, 2, features=lambda_max).to_python()
    unnamed = nl.segment(LEVELS, 2, features=lambda image: image[np.newaxis])
    assert "features=features," in unnamed.to_python()
