import numpy as np
import pytest
from scipy.io import loadmat

from napari_llpd.detection.detect import TargetDetector, detect_target
from napari_llpd.samples import hyperspectral_scene
from tests.benchmarks.detection import auc
from tests.references import disc

CUBE, CLASSES = hyperspectral_scene(shape=(100, 120))
RARE = CLASSES == 8
POINT = np.argwhere(RARE)[0]
DISC, INSIDE = disc()


@pytest.fixture(scope="module")
def detector():
    return TargetDetector(CUBE)


def test_auc_counts_pairs():
    assert auc(np.array([1, 2, 2, 3]), np.array([False, True, False, True])) == 3.5 / 4


def test_one_pixel_finds_every_rare_patch(detector):
    scores = detector.score([POINT])
    assert (scores.dtype, scores.shape, scores.max()) == (np.float32, RARE.shape, 1)
    assert scores.min() > 0
    assert auc(scores, RARE) > 0.999


@pytest.mark.parametrize("label", range(1, 8))
def test_a_common_material_is_found_too(detector, label):
    wanted = label == CLASSES
    assert auc(detector.score(np.argwhere(wanted)[::97][:5]), wanted) > 0.97


def test_masks_labels_and_points_say_the_same(detector):
    points = np.argwhere(RARE)
    expected = detector.score(RARE)
    for example in (RARE * 7, points, points + 0.3, points.tolist()):
        np.testing.assert_array_equal(detector.score(example), expected)
    np.testing.assert_array_equal(detect_target(CUBE, example=RARE), expected)


def test_a_spectrum_does_as_its_pixel_does(detector):
    spectrum = CUBE.data[:, *POINT].copy()
    spectrum[list(CUBE.bad_bands)] = np.nan
    np.testing.assert_allclose(detector.score(spectrum=spectrum), detector.score(POINT), atol=2e-3)


def test_an_example_of_two_materials_finds_both(detector):
    points = np.concatenate([np.argwhere(label == CLASSES)[50::99][:4] for label in (1, 5)])
    assert auc(detector.score(points), np.isin(CLASSES, (1, 5))) > 0.97


def test_targets_smaller_than_a_pixel_outscore_other_oddities():
    data = np.delete(CUBE.data, CUBE.bad_bands, axis=0)
    random = np.random.default_rng(0)
    wanted, other = data.mean() * random.uniform(0.3, 1.7, (2, len(data)))
    places = random.choice(RARE.size, 20, replace=False)
    flat = data.reshape(len(data), -1)
    for spectrum, chosen in ((wanted, places[:10]), (other, places[10:])):
        flat[:, chosen] += 0.3 * (spectrum[:, np.newaxis] - flat[:, chosen])
    scores = detect_target(flat.reshape(data.shape), spectrum=wanted, channel_axis=0)
    assert set(np.argsort(-scores.ravel())[:10]) == set(places[:10])


def test_the_graph_follows_a_slope_past_a_nearer_material():
    rows, columns = np.indices((96, 96))
    on_slope = rows < 64
    image = np.stack([np.where(on_slope, columns / 96, 0), np.where(on_slope, 0, 0.3)])
    image += np.random.default_rng(0).normal(0, 0.01, image.shape)
    with_graph, without = (
        auc(detect_target(image, (30, 2), channel_axis=0, graph_weight=weight), on_slope)
        for weight in (30, 0)
    )
    assert with_graph > 0.9 > 0.8 > without


@pytest.mark.parametrize(
    "image",
    [DISC, DISC * 1e-6, DISC + 1000, INSIDE, np.dstack([DISC, DISC, 1 - DISC])],
    ids=["grey", "tiny", "offset", "bool", "colour"],
)
def test_other_images(image):
    assert auc(detect_target(image, (60, 70)), INSIDE) > 0.995


def test_a_volume():
    volume = np.stack([DISC] * 5)
    scores = detect_target(volume, (2, 60, 70), channel_axis=None, spacing=(4, 1, 1))
    assert auc(scores, np.stack([INSIDE] * 5)) > 0.995


def test_gaps_score_zero_and_a_hot_pixel_does_no_harm():
    image = DISC.copy()
    image[:4], image[120, 5] = np.nan, 1e9
    scores = detect_target(image, (60, 70))
    assert not scores[:4].any()
    assert auc(scores, INSIDE) > 0.995
    with pytest.raises(ValueError, match="only pixels that are left out"):
        detect_target(image, (0, 0))


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (7, 9)])
def test_flat_and_tiny_images_match_everywhere(shape):
    np.testing.assert_allclose(detect_target(np.ones(shape), (0, 0), graph_weight=0), 1)
    assert np.isfinite(detect_target(np.ones((*shape, 30)), (0, 0), channel_axis=-1)).all()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({}, TypeError, "neither"),
        ({"example": RARE, "spectrum": np.ones(100)}, TypeError, "both"),
        ({"example": RARE[1:]}, ValueError, r"spatial shape \(100, 120\).*\(99, 120\)"),
        ({"example": RARE & False}, ValueError, "marks no pixel"),
        ({"example": [(5, 120)]}, ValueError, r"point \(5, 120\)"),
        ({"example": [(np.nan, 1)]}, ValueError, "must lie inside"),
        ({"example": "roof"}, TypeError, "example must hold"),
        ({"spectrum": np.ones(99)}, ValueError, r"100 bands.*\(99,\)"),
        ({"spectrum": np.full(100, np.nan)}, ValueError, "no value"),
        ({"spectrum": ["a"] * 100}, TypeError, "spectrum must hold"),
    ],
)
def test_bad_examples_are_named(detector, keywords, error, message):
    with pytest.raises(error, match=message):
        detector.score(**keywords)


def test_a_misspelt_setting_is_named():
    with pytest.raises(TypeError, match="graph_weight"):
        detect_target(DISC, (0, 0), graph_wieght=1)


def test_aeroplanes_are_found(data_folder):
    arrays = loadmat(data_folder / "targets" / "Sandiego2.mat")
    planes = arrays["map"] > 0
    detector = TargetDetector(arrays["data"], channel_axis=-1)
    assert (
        np.mean([auc(detector.score(point), planes) for point in np.argwhere(planes)[::9]]) > 0.97
    )
