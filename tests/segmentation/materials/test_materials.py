import pickle

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import napari_llpd as nl
from napari_llpd.samples import hyperspectral_scene
from napari_llpd.segmentation.materials.linking import Linking
from napari_llpd.segmentation.materials.method import Materials
from tests.benchmarks.common.labelled import SCENES, load_scene, matched_accuracy
from tests.benchmarks.scenes import METHODS, shared_by_blocks
from tests.references import accuracy, disc

DISC, INSIDE = disc()
ROWS, COLUMNS = np.indices(INSIDE.shape)


def noisy(image, deviation):
    return image + np.random.default_rng(0).normal(0, deviation, np.shape(image))


@pytest.fixture(scope="module")
def scene():
    cube, classes = hyperspectral_scene()
    return nl.segment(cube), np.where(classes == 8, 0, classes)


def test_the_sample_scene_is_found_with_its_count(scene):
    result, classes = scene
    assert result.n_segments == 7
    assert matched_accuracy(result.labels, classes) > 0.98


def test_recuts_nest_pixel_by_pixel(scene):
    coarse = scene[0].recut(2).labels
    for count in range(3, 12):
        fine = scene[0].recut(count).labels
        assert len(np.unique(coarse[fine == count])) == 1
        np.testing.assert_array_equal(fine[fine != count], coarse[fine != count])
        coarse = fine


def test_the_labeller_can_be_sent_to_another_process(scene):
    model = scene[0].model
    labeller = pickle.loads(
        pickle.dumps(model.method.labeller(model.tree.cut(7, model.graph.sizes)))
    )
    np.testing.assert_array_equal(labeller(scene[0]._run.pixels.image.block), scene[0].labels)


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (DISC, 2),
        (noisy(gaussian_filter(INSIDE * 1.0, 1), 0.02), 2),
        (noisy(INSIDE[..., np.newaxis] * np.linspace(0.2, 1, 30), 0.3), 2),
        (noisy(COLUMNS // 26, 0.1), 5),
        (np.ones((40, 40)), 1),
    ],
    ids=["disc", "blurred disc", "disc in a cube", "five steps", "constant"],
)
def test_the_automatic_count(image, expected):
    channel_axis = -1 if image.ndim == 3 else None
    assert nl.segment(image, channel_axis=channel_axis).n_segments == expected


def test_the_fields_of_a_chequerboard_share_labels_under_heavy_noise():
    kinds = (ROWS // 16 + COLUMNS // 16) % 3
    cube = noisy(5 + np.random.default_rng(1).random((3, 40))[kinds], 0.6)
    assert accuracy(nl.segment(cube, 3, channel_axis=-1).labels, kinds) > 0.98


def test_superpixels_with_no_look_alike_beside_them_share_labels():
    kinds = (ROWS // 8 + COLUMNS // 8) % 3
    squares = ROWS // 8 * 16 + COLUMNS // 8 + 1
    assert accuracy(nl.segment(noisy(kinds, 0.1), 3, superpixels=squares).labels, kinds) > 0.999


@pytest.mark.parametrize(
    "image",
    [(ROWS // 3 + COLUMNS // 3) % 2 == 0, noisy(INSIDE, 0.2) > 0.5, noisy(ROWS * 0, 1) > 0],
    ids=["chequered", "speckled disc", "random"],
)
def test_fine_patterns_of_two_values_have_two_segments(image):
    with pytest.warns(UserWarning, match="2"):
        result = nl.segment(image, 5)
    assert result.n_segments == 2
    assert accuracy(result.labels, image) > 0.9


def test_small_cells_all_over_a_large_image_are_found():
    rows, columns = np.indices((1024, 1024))
    cells = np.hypot(rows % 24 - 12, columns % 24 - 12) < 5
    assert accuracy(nl.segment(noisy(cells, 0.1), 2).labels, cells) > 0.995


def test_a_faint_difference_is_found_beside_a_strong_texture():
    texture = np.random.default_rng(1).normal(size=INSIDE.shape)
    stack = noisy(np.stack([texture + 0.1 * INSIDE, texture - 0.1 * INSIDE]), 0.02)
    assert accuracy(nl.segment(stack, 2, channel_axis=0).labels, INSIDE) > 0.97


def test_a_line_one_pixel_wide_keeps_its_material_and_a_lone_pixel_does_not():
    bright = INSIDE | (ROWS == COLUMNS)
    image = noisy(bright, 0.03)
    image[5, 100] = 1
    squares = ROWS // 8 * 16 + COLUMNS // 8 + 1
    labels = nl.segment(image, 2, superpixels=squares).labels
    np.testing.assert_array_equal(labels == 2, bright)


def test_a_blurred_edge_is_drawn_half_way():
    image = noisy(gaussian_filter(INSIDE * 1.0, 1), 0.02)
    assert accuracy(nl.segment(image, 2).labels, INSIDE) > 0.995


def test_separate_balls_in_a_volume_share_a_label():
    z, y, x = np.indices((12, 64, 64))
    balls = np.sqrt((3 * z - 18) ** 2 + (y % 32 - 16) ** 2 + (x % 32 - 16) ** 2) < 10
    result = nl.segment(noisy(balls, 0.1), channel_axis=None, spacing=(3, 1, 1))
    assert result.n_segments == 2
    assert accuracy(result.labels, balls) > 0.998


def test_public_scenes_beat_kmeans(data_folder):
    for name in SCENES[:4]:
        scene = load_scene(name, data_folder)
        ours, peer = (
            matched_accuracy(METHODS[method](scene.image, scene.n_classes), scene.classes)
            for method in ("materials", "k-means")
        )
        assert ours > peer - 0.02


@pytest.mark.filterwarnings("ignore:.*segments were asked for", "error::RuntimeWarning")
@pytest.mark.parametrize("features", ["values", "texture"])
@pytest.mark.parametrize("seed", range(40))
def test_any_small_image_gets_nested_labels_on_its_valid_pixels(seed, features):
    random = np.random.default_rng(seed)
    shape = tuple(random.choice([2, 3, 9, 40], random.choice([2, 2, 3])))
    size = (random.choice([1, 1, 2, 3, 5, 30]), *shape)
    image = [
        random.normal(size=size),
        random.exponential(size=size) ** 4,
        random.integers(random.choice([1, 2, 3]), size=size),
        random.normal(size=size).cumsum(axis=-1) + 1000,
        random.poisson(0.02, size),
    ][seed % 5]
    mask = random.random(shape) < random.choice([0.3, 1])
    mask.flat[0] = True
    result = nl.segment(image, 3, channel_axis=0, mask=mask, preset="materials", features=features)
    finer = result.recut(12).labels
    np.testing.assert_array_equal(finer > 0, mask)
    assert len(np.unique(finer * 100 + result.labels)) == len(np.unique(finer))


def test_haze_is_no_material_but_a_faint_edge_is():
    random = np.random.default_rng(0)
    y, x = np.indices((120, 120))
    fields, shapes = (y // 20 + x // 20) % 2, np.linalg.qr(random.normal(size=(30, 2)))[0]
    cover = fields + random.normal(0, 0.3, fields.shape)

    def labels(faint, **settings):
        cube = 3 + np.dstack([cover, faint]) @ shapes.T + random.normal(0, 0.001, (120, 120, 30))
        return nl.segment(cube, 2, channel_axis=-1, **settings).labels

    haze = 0.2 * np.sin(x / 40 + y / 70)
    assert accuracy(labels(haze), fields) > 0.9 > accuracy(labels(haze, shading="keep"), fields)
    assert accuracy(labels(0.3 * (x > 50)), x > 50) > 0.98


@pytest.mark.parametrize("seed", range(6))
def test_few_segments_are_the_same_without_the_merges_under_them(seed, monkeypatch):
    field = np.random.default_rng(seed).normal(size=(90, 80, 6))
    image = noisy(gaussian_filter(field, (4, 4, 0)), 0.01)[..., : (1, 6)[seed % 2]]
    quick = [nl.segment(image, count, channel_axis=-1).labels for count in range(1, 7)]
    monkeypatch.setattr(Materials, "tree_for", lambda self, _: self.tree)
    for count, labels in enumerate(quick, 1):
        np.testing.assert_array_equal(nl.segment(image, count, channel_axis=-1).labels, labels)


def test_the_blocks_of_a_mosaic_share_their_materials(data_folder):
    scene = load_scene("Potsdam", data_folder)
    assert shared_by_blocks(METHODS["materials"](scene.image, scene.n_classes)) > 0.3


@pytest.mark.parametrize("count", [3, 12, 60])
def test_pixels_that_are_spared_the_search_would_not_have_moved(scene, count, monkeypatch):
    labels = scene[0].recut(count).labels
    monkeypatch.setattr(Linking, "reaches", property(lambda self: 0 * self.tolerances))
    np.testing.assert_array_equal(scene[0].recut(count).labels, labels)
