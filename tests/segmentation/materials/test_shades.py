"""Grey, colour and stained images: long tails, uneven light, rare things and steadiness."""

import dask.array as da
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

import napari_llpd as nl
from tests.benchmarks.common.labelled import matched_iou
from tests.references import accuracy

ROWS, COLUMNS = np.indices((256, 256))
CELLS = np.hypot(ROWS % 32 - 16, COLUMNS % 32 - 16) < 9
NUMBERS = ROWS // 32 * 8 + COLUMNS // 32
LIGHTS = {
    "ramp": 0.25 + 0.75 * COLUMNS / 255,
    "vignette": 1 - 0.7 * ((ROWS - 128) ** 2 + (COLUMNS - 128) ** 2) / 2**15,
}


def noisy(image, deviation):
    return image + np.random.default_rng(0).normal(0, deviation, np.shape(image))


def test_a_few_bright_cells_do_not_take_the_first_split():
    image = noisy(CELLS * np.where(NUMBERS % 21 == 0, 12, 1), 0.05)
    result = nl.segment(image, 2)
    assert accuracy(result.labels, CELLS) > 0.995
    assert accuracy(result.recut(3).labels, CELLS * (1 + (NUMBERS % 21 == 0))) > 0.995


def test_a_bright_cell_takes_the_first_split_before_its_dark_halo():
    image = data.cell()
    assert matched_iou(nl.segment(image, 2).labels, 1 + (image > 122)) > 0.9


def test_one_very_bright_channel_does_not_drown_the_others():
    left = COLUMNS < 128
    spots = 25 * np.random.default_rng(1).exponential(size=CELLS.shape) ** 3
    stack = np.stack([noisy(CELLS & left, 0.05), noisy(CELLS & left, 0.1)[::-1], spots])
    assert accuracy(nl.segment(stack, 2, channel_axis=0).labels, CELLS & left) > 0.97


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("ground", [0.5, 2], ids=["dark ground", "bright ground"])
def test_uneven_light_is_not_cut_into_bands(light, ground):
    image = noisy(np.where(CELLS, 1, ground) * LIGHTS[light], 0.01)
    assert accuracy(nl.segment(image, 2).labels, CELLS) > 0.995
    assert accuracy(nl.segment(image, 2, shading="keep").labels, CELLS) < 0.99


def test_haze_and_fading_with_depth_are_corrected():
    assert accuracy(nl.segment(noisy(CELLS + COLUMNS / 128, 0.05), 2).labels, CELLS) > 0.995
    z, y, x = np.indices((48, 64, 64))
    balls = np.sqrt((z % 16 - 8) ** 2 + (y % 16 - 8) ** 2 + (x % 16 - 8) ** 2) < 5
    volume = noisy((0.5 + balls) * (1 - z / 64), 0.01)
    assert accuracy(nl.segment(volume, 2, channel_axis=None).labels, balls) > 0.995


def test_steps_and_bare_slopes_are_not_taken_for_light():
    steps = COLUMNS // 64
    assert accuracy(nl.segment(noisy(steps + 0.1 * CELLS, 0.02), 4).labels, steps) > 0.995
    labels = nl.segment(noisy(COLUMNS / 255, 0.01), 2).labels
    assert np.unique(labels[:, :64]).size == np.unique(labels[:, -64:]).size == 1
    assert labels[0, 0] != labels[0, -1]


def test_a_slope_in_one_layer_is_not_carried_over_to_the_others():
    layers = np.digitize(ROWS, [100, 150, 200])
    image = np.choose(layers, [0.1 + ROWS / 1000, 0.5, 0.75, 1])
    assert accuracy(nl.segment(noisy(image, 0.005), 4).labels, layers) > 0.995


@pytest.mark.parametrize("features", ["values", "texture"])
def test_tiles_give_what_the_whole_image_gives_under_uneven_light(features):
    image = noisy((0.5 + CELLS) * LIGHTS["ramp"], 0.01)
    whole = nl.segment(image, 2, features=features).labels
    tiled = nl.segment(da.from_array(image, 96), 2, features=features, tile_size=96).labels
    assert accuracy(np.asarray(tiled), whole) > 0.995


@pytest.mark.parametrize("corner", [(37 + 113 * i, 940 - 119 * i) for i in range(8)])
def test_a_small_square_of_a_third_value_is_found_anywhere(corner):
    image = np.zeros((1000, 1000), np.uint8)
    image[:, 500:] = 255
    image[corner[0] : corner[0] + 24, corner[1] : corner[1] + 24] = 128
    assert matched_iou(nl.segment(image, 3).labels, 1 + image // 127) == 1


def test_a_third_value_is_found_in_a_fine_pattern_of_two():
    image = np.where((ROWS // 3 + COLUMNS // 3) % 2, 255, 0)
    image[100:112, 50:62] = 128
    assert matched_iou(nl.segment(image, 3).labels, 1 + image // 127) == 1


@pytest.mark.parametrize("heights", [(400, 2000), (30, 30)])
def test_rare_discs_in_a_large_noisy_image_are_found(heights):
    rows, columns = np.ogrid[:1500, :1500]
    discs = np.array([np.hypot(rows - y, columns - x) < 7 for y, x in [(300, 900), (1200, 77)]])
    bright = np.tensordot(heights, discs, 1)
    levels = np.unique(bright, return_inverse=True)[1].reshape(bright.shape) + 1
    result = nl.segment(noisy(100 + bright, 3))
    assert result.n_segments == levels.max()
    assert matched_iou(result.labels, levels) > 0.9


@pytest.mark.parametrize("name", ["coins", "cell", "gravel", "immunohistochemistry"])
def test_mirroring_and_cropping_change_little(name):
    image = getattr(data, name)()[:300, :300]
    labels = nl.segment(image, 2, preset="materials").labels
    changed = nl.segment(image[3:, :2:-1], 2, preset="materials").labels
    assert matched_iou(changed[:, ::-1], labels[3:, 3:]) > 0.9


@pytest.mark.parametrize("features", ["values", "texture"])
def test_recuts_nest_through_the_thresholds_and_below_them(features):
    result = nl.segment(data.coins(), 2, features=features)
    coarse = result.labels
    for count in range(3, 14):
        fine = result.recut(count).labels
        assert len(np.unique(coarse[fine == count])) == 1
        np.testing.assert_array_equal(fine[fine != count], coarse[fine != count])
        coarse = fine


def test_a_stroke_on_one_cell_labels_them_all():
    strokes = np.zeros(CELLS.shape, int)
    strokes[2, 100:150], strokes[16, 12:20] = 5, 7
    result = nl.segment(noisy((0.5 + CELLS) * LIGHTS["ramp"], 0.02), 4).refine(strokes)
    assert np.mean(result.labels == np.where(CELLS, 7, 5)) > 0.995


def two_textures():
    """Fine and coarse grain with the same mean and variance."""
    grains = [gaussian_filter(noisy(0 * ROWS, 1), sigma) for sigma in (0.5, 2.5)]
    inside = np.hypot(ROWS - 120, COLUMNS - 140) < 80
    return np.where(inside, *(grain / grain.std() for grain in grains)), inside


def test_texture_tells_apart_what_values_cannot():
    image, inside = two_textures()
    assert accuracy(nl.segment(image, 2).labels, inside) < 0.75
    assert accuracy(nl.segment(image, 2, features="texture").labels, inside) > 0.93


def test_a_function_supplies_features():
    image, inside = two_textures()
    energy = gaussian_filter(np.abs(image - gaussian_filter(image, 1)), 3)
    labels = nl.segment(image, 2, features=lambda _: energy[np.newaxis]).labels
    assert accuracy(labels, inside) > 0.95


def test_borders_stay_sharp_beside_a_block():
    labels = nl.segment(noisy(CELLS, 0.05), 2, features="texture").labels
    assert accuracy(labels, CELLS) > 0.99
