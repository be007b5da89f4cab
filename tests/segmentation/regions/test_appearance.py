import numpy as np
import pytest

from napari_llpd.features.settings import FeatureSettings
from napari_llpd.features.values import extract_features
from napari_llpd.segmentation.regions.appearance import MEASURED_SIZE, N_TEXTONS, measure_appearance
from napari_llpd.segmentation.regions.palette import colour_shares
from napari_llpd.superpixels.graph import describe


def measured(image, labels, region_size=MEASURED_SIZE):
    settings = FeatureSettings(channel_axis=None)
    features = extract_features(settings.read(image, labels > 0), settings)
    labels = labels.astype(np.int32)
    graph = describe(labels, features.values)
    return features.values[0], graph, measure_appearance(features, labels, graph, region_size)


@pytest.mark.parametrize("shape", [(1, 30), (9, 13), (4, 5, 6)])
def test_faces_and_steps_match_a_count_by_pair(shape):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(np.prod(shape)) % 6).reshape(shape)
    values, graph, (textures, contours) = measured(rng.random(shape), labels)
    expected = np.zeros((6, 6, 2))
    for axis in range(len(shape)):
        along, steps = labels.swapaxes(0, axis), np.abs(np.diff(values.swapaxes(0, axis), axis=0))
        sides = np.minimum(along[:-1], along[1:]), np.maximum(along[:-1], along[1:])
        np.add.at(expected, sides, np.stack([np.ones_like(steps), steps], axis=-1))
    np.testing.assert_allclose(contours[:, :2], expected[*(graph.pairs + 1).T], rtol=1e-5)
    np.testing.assert_array_equal(textures[:, :-1].sum(axis=1), 2 * graph.sizes)


def test_stripes_of_four_directions_have_four_textons():
    y, x = np.mgrid[:40, :40]
    commonest = set()
    for phase in (y, x, y + x, y - x):
        textures = measured(np.sin(phase * 0.8), np.ones((40, 40)))[2].textures
        commonest.add(textures[0, :N_TEXTONS].argmax())
    assert commonest == {12, 13, 14, 15}


def test_an_enlarged_image_measures_the_same():
    image = np.kron(np.random.default_rng(0).random((11, 11)), np.ones((2, 2)))
    labels = np.kron([[1, 2], [3, 4]], np.ones((11, 11)))
    enlarged = (np.kron(array, np.ones((3, 3))) for array in (image, labels))
    large, small = measured(*enlarged, 3 * MEASURED_SIZE)[2], measured(image, labels)[2]
    np.testing.assert_allclose(large.textures, small.textures, rtol=1e-4)
    np.testing.assert_allclose(large.contours, small.contours, rtol=1e-4)


def test_the_edge_of_a_mask_is_no_texture():
    image, labels = np.ones((30, 60)), np.ones((30, 60))
    image[:, 40:], labels[:, 20:], labels[8:14, 5:12] = 0, 2, 0
    slopes = measured(image, labels)[2].textures[:, -1]
    assert slopes[0] == pytest.approx(0, abs=1e-4)
    assert slopes[1] == pytest.approx(30, rel=1e-3)


def test_a_rare_colour_has_its_own_share_of_the_palette():
    colours = np.random.default_rng(0).random((500, 3)) * 0.4
    colours[77] = 1
    shares = colour_shares(colours)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    assert shares[:, shares[77].argmax()].sum() == pytest.approx(1, abs=1e-3)


def test_the_palette_hardly_depends_on_order_or_a_few_colours():
    colours = np.random.default_rng(0).normal(0, 0.05, (1000, 3))
    fewer = colour_shares(colours[:9:-1])[::-1]
    assert np.abs(fewer - colour_shares(colours)[10:]).sum(axis=1).mean() < 0.2
