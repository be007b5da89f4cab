import dask.array as da
import numpy as np
import pytest

import napari_llpd as nl
from tests.references import accuracy, same_partition


def film(n_frames):
    """A bright band that grows until it outweighs the ground, and a third thing in one frame."""
    truth = np.ones((n_frames, 48, 64), int)
    for frame, width in zip(truth, np.linspace(10, 54, n_frames).astype(int), strict=True):
        frame[:, :width] = 2
    truth[n_frames // 3, 10:30, 40:60] = 3
    values = np.array([0, 100, 200, 400])[truth] + np.random.default_rng(0).normal(
        0, 4, truth.shape
    )
    return nl.Cube(values, None, axes="TYX", frame_interval=2, time_units="s"), truth


@pytest.mark.parametrize("n_frames", [5, 30])
def test_a_label_is_one_thing_in_every_frame_and_through_edits(n_frames):
    cube, truth = film(n_frames)
    result = nl.segment(cube, 3)
    assert result.shares_classes
    assert result.labels.dtype == np.uint8
    assert accuracy(result.labels, truth) > 0.99
    assert (result.labels[truth == 3] == result.labels[n_frames // 3, 20, 50]).mean() > 0.95
    band, ground = result.labels[0, 0, [0, -1]]
    merged = result.merge([band, ground]).rename({band: "both"})
    np.testing.assert_array_equal(
        merged.labels, np.where(result.labels == ground, band, result.labels)
    )
    split = merged.split(band)
    assert accuracy(split.labels, truth) > 0.99
    table = split.table()
    assert table.equals(nl.measure(split.labels, cube, names={band: "both"}))
    assert table["time (s)"].max() == 2 * (n_frames - 1)
    names = {"image": cube}
    exec(split.to_python(), names)
    np.testing.assert_array_equal(names["result"].labels, split.labels)
    assert result.recut(2).n_segments == 2


@pytest.mark.parametrize("preset", ["regions", "materials"])
def test_an_empty_frame_is_zero_and_named(preset):
    cube, _ = film(5)
    cube.data[2], mask = np.nan, np.ones(cube.data.shape, bool)
    mask[4] = False
    result = nl.segment(cube, 2, preset=preset, mask=mask)
    assert (
        result.labels.all(axis=(1, 2)).tolist()
        == result.labels.any(axis=(1, 2)).tolist()
        == [1, 1, 0, 1, 0]
    )
    assert "frame 2, 4" in result.notes[-1]
    assert result.table()["frame"].unique().tolist() == [0, 1, 3]


def test_regions_are_each_frames_own():
    cube, _ = film(3)
    result = nl.segment(cube, 2, preset="regions")
    for index in range(3):
        expected = nl.segment(cube.data[index], 2, preset="regions").labels
        np.testing.assert_array_equal(result.labels[index], expected)
    with pytest.raises(ValueError, match="materials"):
        result.merge([1, 2])


def test_time_may_lie_anywhere_and_the_data_be_lazy():
    cube, truth = film(4)
    moved = np.stack([cube.data, -cube.data]).transpose(0, 2, 3, 1)
    mask = np.ones((48, 64), bool)
    mask[:5] = False
    result = nl.segment(nl.Cube(da.from_array(moved), 0, axes="CYXT"), 3, mask=mask)
    assert not result.labels[:5].any()
    assert accuracy(result.labels[5:], truth.transpose(1, 2, 0)[5:]) > 0.99


def test_strokes_change_only_their_frame():
    cube, truth = film(4)
    result, strokes = nl.segment(cube, 3), np.zeros(truth.shape, int)
    strokes[3, 5:9, 5], strokes[3, 5:9, 60] = 7, 300
    refined = result.refine(strokes)
    np.testing.assert_array_equal(refined.labels[:3], result.labels[:3])
    assert same_partition(refined.labels[3], truth[3])
    assert refined.label_values.tolist() == [1, 2, 3, 7, 300]


@pytest.mark.parametrize("n_frames", [6, 20])
def test_bleaching_does_not_make_classes_of_frames(n_frames):
    y, x = np.indices((96, 96))
    truth = np.array([np.sin((y + 3 * t) / 6) * np.sin(x / 7) > 0.5 for t in range(n_frames)])
    values = 100 + 300 * truth + np.random.default_rng(0).normal(0, 10, truth.shape)
    values *= np.linspace(1, 0.2, n_frames)[:, None, None]
    assert accuracy(nl.segment(nl.Cube(values, None, axes="TYX"), 2).labels, truth) > 0.97


def spots(seed, side=96):
    y, x = np.indices((side, side))
    return 1 + (np.sin((y + 3 * seed) / 6) * np.sin(x / 7) > 0.3 + 0.1 * np.sin(seed))


def test_another_offset_does_not_make_classes_of_frames():
    truth, rng = np.array([spots(seed) for seed in range(5)]), np.random.default_rng(0)
    gains, offsets = np.reshape([(1, 0.2, 1, 3, 0.5), (0, 0, 4000, 0, 9000)], (2, 5, 1, 1))
    values = (rng.normal(200, 10, truth.shape) + 1000 * (truth == 2)) * gains + offsets
    assert accuracy(nl.segment(nl.Cube(values, None, axes="TYX"), 2).labels, truth) > 0.97


@pytest.mark.parametrize("when", [7, 58, 131])
def test_a_middling_class_is_found_in_one_frame_of_many(when):
    truth = np.array([spots(seed, 48) for seed in range(150)])
    truth[when, 10:30, 14:34] = 3
    values = np.array([0, 100, 400, 200])[truth] + np.random.default_rng(0).normal(
        0, 8, truth.shape
    )
    labels = nl.segment(nl.Cube(values, None, axes="TYX"), 3).labels
    assert accuracy(labels[when], truth[when]) > 0.97
    assert np.mean(labels == labels[when, 20, 24]) < 0.005


def test_a_long_series_may_have_one_class():
    cube, _ = film(20)
    cube.data[3, :5] = np.nan
    np.testing.assert_array_equal(nl.segment(cube, 1).labels, np.isfinite(cube.data))
