import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_llpd as nl
from napari_llpd.superpixels.connectivity import connect
from napari_llpd.superpixels.graph import describe
from napari_llpd.superpixels.oversegmentation import oversegment
from napari_llpd.superpixels.settings import SuperpixelSettings
from tests.references import disc


def assert_connected_and_numbered(labels):
    assert labels.dtype == np.int32
    boxes = enumerate(ndimage.find_objects(labels), 1)
    pieces = sum(ndimage.label(labels[box] == label)[1] for label, box in boxes)
    assert pieces == labels.max() == len(np.unique(labels[labels > 0]))


@pytest.mark.parametrize("noise", [0.05, 0.2])
def test_superpixels_follow_the_edge(noise):
    image, inside = disc(noise)
    labels = nl.slic(image)
    assert_connected_and_numbered(labels)
    assert 130 < labels.max() < 210
    shares = ndimage.mean(inside, labels, np.arange(1, labels.max() + 1))
    assert np.mean((shares[labels - 1] > 0.5) == inside) > 0.995


@pytest.mark.parametrize("region_size", [2, 4, 10, 33, 1000])
def test_count_follows_the_region_size(region_size):
    labels = nl.slic(data.astronaut()[::2, ::2], region_size)
    assert_connected_and_numbered(labels)
    assert 0.7 < labels.max() / max(256 / region_size, 1) ** 2 < 1.5


def test_supervoxels_are_round_in_world_space():
    z, y, x = np.indices((20, 100, 100))
    sphere = np.sqrt((5 * z - 50) ** 2 + (y - 50) ** 2 + (x - 50) ** 2) < 35
    labels = nl.slic(sphere, 20, channel_axis=None, spacing=(5, 1, 1))
    assert_connected_and_numbered(labels)
    boxes = [[part.stop - part.start for part in box] for box in ndimage.find_objects(labels)]
    np.testing.assert_allclose(np.median(boxes, axis=0) * (5, 1, 1), 20, rtol=0.25)


@pytest.mark.parametrize("seed", range(8))
def test_any_shape_and_mask(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(1, 14, 2 + seed % 3))
    mask = random.random(shape) < random.uniform(0.1, 1)
    mask.flat[0] = True
    labels = nl.slic(random.random(shape), 1 + seed, channel_axis=None, mask=mask)
    assert_connected_and_numbered(labels)
    np.testing.assert_array_equal(labels > 0, mask)


def test_a_speck_joins_the_neighbour_that_it_resembles():
    labels = np.array([[1, 1, 1, 2, 3, 3, 3, 0, 1]], np.int32)
    values = np.array([[[0, 0, 0, 0.8, 1, 1, 1, 0, 0]]], np.float32)
    assert connect(labels, values, 2).tolist() == [[1, 1, 1, 2, 2, 2, 2, 0, 3]]


@pytest.mark.parametrize("shape", [(9, 14), (4, 5, 6), (1, 30), (30, 1)])
def test_graph_matches_a_count_over_pixels(shape):
    random = np.random.default_rng(0)
    labels = random.permutation(np.arange(np.prod(shape)) % 6).reshape(shape).astype(np.int32)
    values = random.random((4, *shape), np.float32)
    graph = describe(labels, values)
    faces = np.zeros((6, 6))
    for axis in range(len(shape)):
        along = labels.swapaxes(0, axis)
        np.add.at(faces, (along[:-1], along[1:]), 1)
    found = np.zeros((5, 5))
    np.add.at(found, tuple(graph.pairs.T), graph.borders)
    np.testing.assert_array_equal(found, np.triu(faces + faces.T, 1)[1:, 1:])
    assert len(graph.pairs) == np.count_nonzero(found)
    for index in range(5):
        inside = labels == index + 1
        assert graph.sizes[index] == inside.sum()
        np.testing.assert_allclose(graph.centres[index], np.argwhere(inside).mean(axis=0))
        np.testing.assert_allclose(graph.means[index], values[:, inside].mean(axis=1), rtol=1e-5)


def test_specks_are_absorbed_even_if_their_distances_are_not_numbers():
    labels = np.ones((6, 6), np.int32)
    labels[2, 2] = 2
    assert connect(labels, np.full((1, 6, 6), np.nan, np.float32), 4).max() == 1


@pytest.mark.parametrize("seed", range(9))
def test_strips_do_not_show(monkeypatch, seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(2, 12, 2 + seed % 3))
    labels = random.integers(seed % 2, 4, shape, np.int32)
    labels.flat[:3] = 1, 2, 3
    values = random.random((2, *shape), np.float32)
    whole = connect(labels, values, seed), *describe(labels, values)
    monkeypatch.setattr("napari_llpd.superpixels.pieces.FEWEST_PIXELS", 1)
    monkeypatch.setattr("napari_llpd.superpixels.pieces.LEAST_THICKNESS", 1)
    in_strips = connect(labels, values, seed), *describe(labels, values)
    assert_connected_and_numbered(in_strips[0])
    for found, expected in zip(in_strips, whole, strict=True):
        np.testing.assert_allclose(found, expected)


def test_the_graph_from_slics_pieces_is_that_of_its_labels():
    settings = SuperpixelSettings(region_size=7)
    image = data.astronaut()[:400, :400]
    divided = oversegment(settings.read(image, image[..., 0] > 20), settings)
    expected = describe(divided.labels, divided.features.values)
    for found, wanted in zip(divided.graph, expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-12)
