import numpy as np
import pytest
from skimage import data, exposure, measure, transform

import napari_llpd as nl
from napari_llpd.segmentation.regions.block_cues import N_COMPONENTS, profile_cues
from napari_llpd.segmentation.regions.border_cues import log_cues
from napari_llpd.segmentation.regions.constants import VALUE_CUES
from tests.benchmarks.common import bsds
from tests.benchmarks.quality import NOISES
from tests.benchmarks.steadiness import steadiness

Y, X = np.mgrid[:240, :300]
DISC = np.hypot(Y - 110, X - 160) < 70


def regions(image, n_segments=None, **settings):
    return nl.segment(image, n_segments, preset="regions", **settings)


def noisy(image, deviation=0.02):
    return np.random.default_rng(0).normal(image, deviation)


def test_cues_of_two_flat_areas_solved_by_hand():
    superpixels = np.ones((40, 40), int)
    superpixels[:, 10:] = 2
    model = regions(superpixels * 1.0, superpixels=superpixels).model
    sums, _, borders = model.method.sums()
    values = np.exp(log_cues(sums, model.graph.pairs, borders)[:, 0]) - list(VALUE_CUES.values())
    found = dict(zip(VALUE_CUES, values, strict=True))
    expected = {
        "colour overlap": 0,
        "lightness difference": 1,
        "smaller size": 3 / 16,
        "joint size": 1,
        "length": 1,
        "share of perimeter": 1,
        "step": 1,
        "bulk": 1,
    }
    assert found["distance"] - found["texture distance"] == pytest.approx(1, abs=1e-3)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("n_segments", [None, 3, 40])
def test_segments_are_connected_and_no_specks(n_segments):
    result = regions(data.coffee(), n_segments)
    assert measure.label(result.labels, connectivity=1).max() == result.n_segments
    assert np.bincount(result.labels.ravel())[1:].min() > 100


def test_legs_join_adjacent_superpixels():
    model = regions(data.chelsea()).model
    assert set(map(tuple, model.tree.legs.tolist())) <= set(map(tuple, model.graph.pairs.tolist()))


def test_texture_alone_parts_two_areas():
    stripes = 0.1 * np.sin(np.where(DISC, X, Y) * 1.7)
    # A white corner sets the range, so that the stripes stay a faint texture.
    stripes[:5, :5] = 1
    assert nl.metrics.covering(regions(stripes, 3, no_data=np.nan).labels, [DISC + 1]) > 0.9


def test_a_faint_edge_beats_strong_shading():
    result = regions(noisy(X / 300 + 0.15 * DISC, 0.005), 2)
    assert nl.metrics.covering(result.labels, [DISC + 1]) > 0.97


def test_a_thin_strip_along_the_frame_is_no_segment():
    image = data.chelsea()
    image[:, -3:] = 0
    labels = regions(image).labels
    assert set(labels[:, -1]) <= set(labels[:, :-3].ravel())


@pytest.mark.parametrize("side", [2, 3, 5])
@pytest.mark.parametrize("deviation", [0, 0.02])
def test_the_automatic_count_finds_flat_squares(side, deviation):
    colours = np.random.default_rng(0).permutation(np.indices((3, 3, 3)).reshape(3, -1).T / 2)
    truth = np.kron(np.arange(side**2).reshape(side, side), np.ones((50, 50), int))
    result = regions(noisy(colours[truth], deviation))
    assert result.n_segments == side**2
    assert nl.metrics.covering(result.labels, [truth + 1]) > 0.99


def test_the_automatic_count_finds_small_spots():
    y, x = np.mgrid[:512, :512]
    spots = sum(np.hypot(y - 70 * i, x - 70 * (3 * i % 7)) <= 8 for i in range(1, 7)) > 0
    result = regions(noisy(np.dstack([spots] * 3)))
    assert result.n_segments == 7
    np.testing.assert_array_equal(result.labels > 1, spots)


def test_a_ball_is_found_in_an_anisotropic_volume():
    ball = (np.linalg.norm(np.indices((48, 48, 48)) - 22, axis=0) < 15)[::4]
    result = regions(noisy(ball, 0.05), channel_axis=None, spacing=(4, 1, 1))
    assert ((result.labels == 2) == ball).mean() > 0.995


@pytest.mark.parametrize("noise", NOISES)
def test_noise_changes_little(noise):
    image = data.immunohistochemistry()
    spoilt = regions(NOISES[noise](image, np.random.default_rng(0)))
    assert nl.metrics.covering(spoilt.labels, [regions(image).labels]) > 0.85


def test_resolution_changes_little():
    image = data.immunohistochemistry()
    large = regions(transform.rescale(image, 3, channel_axis=-1))
    assert nl.metrics.covering(large.labels[1::3, 1::3], [regions(image).labels]) > 0.8


def test_the_default_scores_well_on_berkeleys_pictures(data_folder):
    samples = bsds.load_split("val", 25, data_folder / "bsds500")
    scores = [nl.metrics.covering(nl.segment(image).labels, truths) for _, image, truths in samples]
    assert np.mean(scores) > 0.55


def test_a_small_crop_changes_little(data_folder):
    images = [sample.image for sample in bsds.load_split("train", 40, data_folder / "bsds500")]
    assert np.mean([steadiness(image, 10) for image in images]) > 0.85


def test_profile_cues_solved_by_hand():
    regions, cues = np.zeros((2, 2 + N_COMPONENTS), np.float32), np.empty((3, 1), np.float32)
    # One superpixel at (3, 0), and two at (0, 2) and (0, 6).
    regions[:, [0, 1, 2, -1]] = [[1, 3, 0, 9], [2, 0, 8, 40]]
    profile_cues(regions, 1, np.array([[0, 1]], np.int32), cues)
    assert cues.ravel().tolist() == pytest.approx([25, 1, 4])


def test_dinov2_parts_patterns_that_values_do_not(dinov2):
    brick, gravel = (exposure.equalize_hist(f()[:240, :300]) for f in (data.brick, data.gravel))
    image = np.where(DISC, brick, gravel)
    values, pretrained = (
        nl.metrics.covering(regions(image, 2, features=name, feature_scale=1).labels, [DISC + 1])
        for name in ("values", "dinov2")
    )
    assert pretrained > 0.9 > values


@pytest.mark.parametrize("features", ["texture", "dinov2"])
def test_added_features_keep_a_sharp_disc_beside_a_gap(request, features):
    if features == "dinov2":
        request.getfixturevalue("dinov2")
    image = noisy(DISC, 0.05)
    image[:20], image[200, 9] = np.nan, 1000
    labels = regions(image, 2, features=features, feature_scale=0.7).labels
    np.testing.assert_array_equal(labels > 0, Y >= 20)
    assert ((labels == 2) == DISC).mean() > 0.995
