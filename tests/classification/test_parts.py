"""The pieces of the classifier against slow, plain references."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse import coo_array, csgraph

import napari_llpd as nl
from napari_llpd.classification.learning.metric import reweighed
from napari_llpd.classification.scoring import pixel_scores
from napari_llpd.classification.shapes import _opened_and_closed
from napari_llpd.classification.strokes import read_strokes, teaching_marks
from napari_llpd.images.raster import as_raster
from tests.classification.pictures import disc, disc_strokes, noise, patterns


@pytest.mark.parametrize("shape", [(9, 13), (4, 6, 7)])
def test_runs_hold_exactly_what_was_painted(shape):
    painted = np.random.default_rng(0).integers(3, size=shape)
    strokes = read_strokes(painted, as_raster(painted, channel_axis=None))
    marks = strokes.marks()
    assert len(marks.labels) == np.count_nonzero(painted)
    assert np.array_equal(painted[*marks.pixels.T], marks.labels)
    assert np.array_equal(strokes.covers(np.argwhere(painted >= 0)), painted.ravel() > 0)
    expected = painted[(slice(1, -1),) * len(shape)]
    window = np.zeros(expected.size, int)
    np.put(window, *strokes.within((1,) * len(shape), expected.shape))
    assert np.array_equal(window, expected.ravel())


def test_a_small_stroke_teaches_beside_a_filled_area():
    painted = np.zeros((400, 400), int)
    painted[:250], painted[350:353, 10:20], painted[350:353, 20:30] = 1, 1, 2
    marks, numbers = teaching_marks(read_strokes(painted, as_raster(painted)).marks())
    assert len(set(numbers)) == 3
    assert np.count_nonzero((marks.pixels[:, 0] >= 350) & (marks.labels == 1)) >= 2


def test_paths_give_the_llpd_and_nearly_the_cheapest_walk():
    classifier = nl.Classifier().fit(disc()[0], disc_strokes())
    prepared = classifier.prepare(disc()[0])
    paths = prepared.view(classifier._reading).paths
    marks = read_strokes(disc_strokes(), prepared.raster).marks()
    llpd, walks = paths.distances(marks)[1:].transpose(1, 2, 0)
    costs = coo_array((paths.costs, tuple(paths.pairs.T)), shape=(paths.tree.n_points,) * 2)
    for label in (1, 2):
        seeds = np.unique(paths.owners(marks.pixels[marks.labels == label])) - 1
        expected = np.min([paths.tree.distances_from(seed) for seed in seeds], axis=0)
        np.testing.assert_allclose(llpd[label - 1], expected, rtol=1e-6)
        cheapest = csgraph.dijkstra(costs, False, seeds, min_only=True)
        near = cheapest < 1
        assert np.all(walks[label - 1, near] >= cheapest[near] - 1e-4)
        assert np.mean(walks[label - 1, near] - cheapest[near]) < 0.1


def test_scores_are_the_machines_at_each_pixel_that_is_in_doubt():
    image, strokes, _ = patterns()
    classifier = nl.Classifier().fit(image, strokes)
    machine = classifier._machine
    appearance = classifier.prepare(image[:37, 61:102]).view(classifier._reading).appearance
    points = appearance.rows_at(np.argwhere(appearance.given_valid)) @ machine.axes - machine.offset
    distances = np.linalg.norm(points[:, np.newaxis] - machine.centres, axis=2)
    expected = (distances @ machine.weights + machine.biases).T.reshape(2, 37, 41)
    everywhere = pixel_scores(appearance, machine._replace(slope=1e9), None)
    np.testing.assert_allclose(everywhere, expected, atol=2e-3)
    screened = pixel_scores(appearance, machine, None)
    assert np.mean(screened.argmax(axis=0) == expected.argmax(axis=0)) > 0.995


def test_held_out_strokes_favour_the_feature_that_carries_to_other_strokes():
    strokes = np.repeat(np.arange(8), 12)
    ranks = strokes % 2
    # The second feature tells each stroke's own pixels apart perfectly, and says nothing of class.
    rows = np.column_stack([ranks + 0.2 * noise(96), strokes / 2]).astype(np.float32)
    groups = dict(zip(("useful", "idle"), np.eye(2, dtype=np.float32)[..., None], strict=True))
    found = reweighed(groups, rows, ranks, strokes)
    assert found["useful"].max() > 1.3 * found["idle"].max()


@pytest.mark.parametrize("shape", [(2, 17, 23), (3, 1, 9), (1, 4, 1)])
def test_openings_and_closings_match_scipy(shape):
    image = noise(shape).astype(np.float32)
    filters = ndimage.grey_opening, ndimage.grey_closing
    expected = [each(image, (1, side, side)) for each in filters for side in (3, 11)]
    found = _opened_and_closed(image.reshape(-1, shape[-1]), shape[1])
    assert np.array_equal(found.reshape(-1, *shape), expected)
