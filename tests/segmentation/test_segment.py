import csv
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_llpd as nl
from tests.references import accuracy, disc, llpd, same_partition

PHOTO = data.astronaut()[::4, ::4]
DISC, INSIDE = disc()


@pytest.mark.parametrize("preset", nl.PRESETS)
def test_each_preset_gives_a_whole_result_that_its_settings_repeat(preset):
    result = nl.segment(PHOTO, 6, preset=preset)
    assert result.labels.dtype == result.superpixels.dtype == np.int32
    assert np.unique(result.labels).tolist() == [1, 2, 3, 4, 5, 6]
    assert (result.embedding.shape, result.embedding.dtype) == ((5, 128, 128), np.float32)
    assert (result.mean_image.shape, result.mean_image.dtype) == (PHOTO.shape, PHOTO.dtype)
    assert (result.smoothed_image is not None) == preset.endswith("-sb")
    assert (result.smoothed_embedding is not None) == preset.endswith("-sa")
    assert None not in [result.settings[name] for name in ("region_size", "preset")]
    np.testing.assert_array_equal(nl.segment(PHOTO, **result.settings).labels, result.labels)
    recut = result.recut(9)
    assert recut.superpixels is result.superpixels
    assert same_partition(recut.labels, nl.segment(PHOTO, 9, preset=preset).labels)


def test_the_default_preset_follows_the_image_and_keywords_override_it():
    assert nl.segment(PHOTO).settings.preset == "regions"
    assert nl.segment(PHOTO, rgb=False).settings.preset == "materials"
    assert nl.segment(DISC, preset="L2E", region_size=20).settings.region_size == 20
    assert "do not depend on alpha" in nl.segment(PHOTO, alpha=0.1).notes[0]


@pytest.mark.parametrize("preset", ["regions", "materials", "LLPDI"])
def test_the_count_is_chosen_for_the_image(preset):
    result = nl.segment(DISC, preset=preset)
    assert result.n_segments == result.settings.n_segments == 2


@pytest.mark.parametrize("preset", ["regions", "materials", "LLPDI"])
def test_segments_that_persist_keep_their_labels(preset):
    before = nl.segment(PHOTO, 6, preset=preset)
    after = before.recut(8)
    table = np.zeros((7, 9))
    np.add.at(table, (before.labels, after.labels), 1)
    old, new = np.nonzero(table > 0.9 * np.maximum.outer(table.sum(axis=1), table.sum(axis=0)))
    assert len(old) >= 2
    assert old.tolist() == new.tolist()


@pytest.mark.parametrize("to_pixels", ["interpolation", "extension", "superpixel", "refined"])
@pytest.mark.parametrize("preset", ["materials", "LLPDI"])
def test_every_way_back_finds_a_sphere_in_a_volume_with_channels(preset, to_pixels):
    z, y, x = np.indices((16, 48, 48))
    sphere = np.sqrt((3 * z - 24) ** 2 + (y - 24) ** 2 + (x - 24) ** 2) < 17
    volume = np.stack([sphere, -0.5 * sphere], axis=1)
    volume += np.random.default_rng(0).normal(0, 0.05, volume.shape)
    keywords = {"channel_axis": 1, "spacing": (3, 1, 1), "region_size": 6}
    result = nl.segment(volume, 2, preset=preset, to_pixels=to_pixels, **keywords)
    assert accuracy(result.labels, sphere) > (0.96 if to_pixels == "interpolation" else 0.995)
    assert result.mean_image.shape == volume.shape
    assert result.embedding.shape == (1, *sphere.shape)


def test_interpolated_labels_are_the_nearest_centres_of_the_embedding():
    # Labels are interpolated only near borders; away from them the embedding must agree.
    result = nl.segment(PHOTO, 2, preset="LLPDI")
    first, second = (result.embedding[0][result.labels == label] for label in (1, 2))
    assert first.max() <= second.min() or second.max() <= first.min()


@pytest.mark.parametrize("seed", range(4))
def test_four_noisy_squares(seed):
    random = np.random.default_rng(seed)
    rows, columns = np.indices((50, 50))
    squares = 2 * (rows // 25) + columns // 25
    pink, purple = (1, 0.5, 0.75), (0.5, 0.1, 0.75)
    shading = np.exp(-((rows % 25 - 12) ** 2 + (columns % 25 - 12) ** 2) / (2 * 25**2))
    image = np.array([pink, purple, purple, pink])[squares] * shading[..., np.newaxis]
    image.reshape(-1, 3)[random.choice(2500, 125, replace=False)] = random.random((125, 3))
    assert accuracy(nl.segment(image, 4).labels, squares) > 0.97
    # Like squares meet at a corner, so the thesis's legs part them only on a regular grid.
    thesis = nl.segment(
        image, 4, preset="LLPDI", region_size=6, compactness=50, to_pixels="superpixel"
    )
    assert accuracy(thesis.labels, squares) > 0.96


def test_diffusion_leaves_none_of_the_thin_borders_that_a_gaussian_does():
    truth = (np.indices((120, 180)) // 30).sum(axis=0) % 2
    image = truth + np.random.default_rng(0).normal(0, 0.03, truth.shape)

    def thin_pixels(kind):
        labels = nl.segment(image, 3, preset="LLPDE-sa", alpha=0, smoothing_kind=kind).labels
        segments = [labels == label for label in range(1, labels.max() + 1)]
        near_border = ndimage.morphological_gradient(truth, 7) > 0
        return sum(segment.sum() for segment in segments if near_border[segment].mean() > 0.8)

    assert thin_pixels("gaussian") > 200
    assert thin_pixels("anisotropic") == 0


def test_the_smoothed_image_is_in_the_inputs_units():
    smoothed = nl.segment(100 * DISC, 2, smoothing="before", smoothing_sigma=2).smoothed_image
    expected = ndimage.gaussian_filter(100 * DISC, 2, truncate=2)
    np.testing.assert_allclose(smoothed[4:-4, 4:-4], expected[4:-4, 4:-4], atol=1e-3)


def test_inspection_maps_match_brute_force():
    result = nl.segment(PHOTO, 4, preset="LLPDI", region_size=16)
    points, owners = result.model.points, result.superpixels - 1
    direct = np.linalg.norm(points[:, np.newaxis] - points, axis=2)
    for distance, matrix in (("llpd", llpd(points)), ("euclidean", direct)):
        found = result.distance_from((30, 99), distance)
        np.testing.assert_allclose(found, matrix[owners[30, 99]][owners], rtol=1e-5)
        degrees = matrix[:, owners.ravel()].mean(axis=1)[owners]
        np.testing.assert_allclose(result.degree_map(distance), degrees, rtol=1e-5)
    with pytest.raises(ValueError, match=r"pixel.*\(128, 128\).*\(-1, 0\)"):
        result.distance_from((-1, 0))


def test_the_contour_map_outlines_the_disc():
    contours = nl.segment(DISC, 2, preset="LLPDI").contour_map()
    cross = ndimage.generate_binary_structure(2, 1)
    outline = ndimage.morphological_gradient(INSIDE.astype(int), footprint=cross) > 0
    np.testing.assert_array_equal(contours > contours.max() / 2, outline)


def test_table_and_spectra_match_numpy_and_names_stay_text(tmp_path):
    values = (np.stack([DISC, DISC**2, -DISC]) * 100 + 60_000).astype(np.uint16)
    result = nl.segment(nl.Cube(values, 0, band_names=("=1+1", "<b>x</b>", "a;=b")), 2)
    inside = result.labels == 2
    expected = [2, inside.sum(), *np.argwhere(inside).mean(axis=0), *values[:, inside].mean(axis=1)]
    measured = [0, 1, 2, 3, -3, -2, -1]
    np.testing.assert_allclose(result.table().iloc[1, measured], expected)
    np.testing.assert_allclose(
        result.statistics.spreads[1], values[:, inside].std(axis=1), rtol=1e-5
    )
    np.testing.assert_allclose(result.mean_image[:, inside][:, 0], expected[4:], rtol=1e-6)
    result.to_csv(tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        header, _, row = csv.reader(file)
    assert header[-3:] == ["mean =1+1", "mean <b>x</b>", "mean a;=b"]
    np.testing.assert_allclose(np.array(row, float)[measured], expected)


@pytest.mark.parametrize("preset", ["regions", "materials", "LLPDI", "LLPDE"])
def test_two_strokes_label_the_disc(preset):
    strokes = np.zeros((128, 128), np.uint16)
    strokes[60, 60:80], strokes[5, 5:30] = 700, 3
    result = nl.segment(DISC, 9, preset=preset).refine(strokes)
    assert np.mean(result.labels == np.where(INSIDE, 700, 3)) > 0.98
    assert result.table()["label"].tolist() == [3, 700]


@pytest.mark.parametrize("seed", range(5))
def test_strokes_are_always_honoured(seed):
    random = np.random.default_rng(seed)
    strokes = random.integers(1, 5, (128, 128)) * (random.random((128, 128)) < 0.3**seed)
    result = nl.segment(PHOTO, preset=["regions", "materials"][seed % 2]).refine(strokes)
    np.testing.assert_array_equal(result.labels[strokes > 0], strokes[strokes > 0])
    assert result.labels.min() == 1


def test_two_strokes_in_one_superpixel_divide_it_and_spread_beyond():
    image = np.tile(np.repeat([0.0, 1.0], 45), (30, 1))
    own = np.tile(np.repeat([1, 2, 3], 30), (30, 1))
    strokes = np.zeros((30, 90), int)
    strokes[15, 33], strokes[15, 57] = 1, 2
    labels = nl.segment(image, 2, preset="regions", superpixels=own).refine(strokes).labels
    np.testing.assert_array_equal(labels, image + 1)


def test_a_brush_that_overspill_a_region_does_not_claim_it():
    image = np.tile(np.repeat([0.0, 0.1, 1.0], 30), (60, 1))
    strokes = np.zeros((60, 90), int)
    strokes[20:40, 10:16], strokes[20:40, 59:66] = 1, 2
    labels = nl.segment(image, preset="regions").refine(strokes).labels
    np.testing.assert_array_equal(labels, np.where((image == 1) | (strokes == 2), 2, 1))


def test_empty_or_misshapen_strokes_are_named():
    result = nl.segment(DISC, 2)
    with pytest.raises(ValueError, match="strokes has no label"):
        result.refine(np.zeros((128, 128), int))
    with pytest.raises(ValueError, match=r"strokes.*\(128, 128\).*\(3, 3\)"):
        result.refine(np.ones((3, 3), int))


@pytest.mark.parametrize("preset", ["regions", "LLPDI"])
def test_the_script_repeats_the_result_exactly(preset):
    strokes = np.zeros((128, 128), int)
    strokes[50, 70], strokes[80, 60] = 1, 2
    result = nl.segment(PHOTO, preset=preset, mask=INSIDE, no_data=np.nan, seed=3).recut(7).recut(5)
    for expected in (result, result.refine(strokes)):
        names = {"photo": PHOTO, "mask": INSIDE, "strokes": strokes}
        exec(expected.to_python("photo"), names)
        np.testing.assert_array_equal(names["result"].labels, expected.labels)


def test_the_core_loads_neither_napari_nor_qt():
    script = (
        "import sys, numpy, napari_llpd as nl; nl.segment(numpy.eye(40)); nl.slic(numpy.eye(40));"
        "print(*{'napari', 'qtpy', 'magicgui', 'dask', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
