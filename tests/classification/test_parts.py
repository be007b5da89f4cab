"""The pieces of the classifier against slow, plain references."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse import coo_array, csgraph
from scipy.spatial.distance import cdist

import napari_llpd as nl
from napari_llpd.classification.learning import lessons
from napari_llpd.classification.learning.machine import SLACK
from napari_llpd.classification.learning.metric import reweighed, within_class_axes
from napari_llpd.classification.scoring import pixel_labels, pixel_scores
from napari_llpd.classification.shapes import _opened_and_closed
from napari_llpd.classification.strokes import read_strokes, teaching_marks
from napari_llpd.features.grid import FeatureGrid
from napari_llpd.images.raster import as_raster
from tests.classification.pictures import disc, disc_strokes, noise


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


@pytest.mark.parametrize("seed", range(12))
def test_scores_are_the_machines_plus_the_paths_at_each_pixel_in_doubt(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(2, (9, 9, 40, 40))[seed % 3 :])
    n_channels, n_classes = random.choice([1, 2, 3, 7]), random.integers(2, 10)
    image = ndimage.gaussian_filter(noise((n_channels, *shape), seed), 1)
    mask = random.random(shape) > seed % 2 / 10
    strokes = random.integers(1, n_classes + 1, shape) * (random.random(shape) < 0.3)
    classifier = nl.Classifier(
        channel_axis=0, spacing=random.choice([1, 1, 3], len(shape)).tolist()
    )
    prepared = classifier.prepare(image, mask=mask)
    machine = classifier.fit(prepared, strokes)._machine
    appearance, pixels = prepared.view(classifier._reading).appearance, np.argwhere(mask)
    steps = tuple(random.integers(1, 8, len(shape)).tolist())
    cells = -(-np.array(shape) // steps)
    paths = FeatureGrid(noise((len(machine.classes), *cells)).astype(np.float32) / 4, steps)

    points = appearance.rows_at(pixels) @ machine.axes - machine.offset
    slack = SLACK * (1 + np.add.outer(*(np.square(x).sum(1) for x in (points, machine.centres))))
    distances = np.sqrt(cdist(points, machine.centres, "sqeuclidean") + slack)
    expected = distances @ machine.weights + machine.biases + paths.at(pixels)
    everywhere = pixel_scores(appearance, machine._replace(slope=1e9), paths)
    np.testing.assert_allclose(everywhere[:, mask].T, expected, atol=2e-3)
    best = pixel_scores(appearance, machine, paths).argmax(axis=0)
    assert np.mean(best[mask] == expected.argmax(axis=1)) > 0.98
    assert np.array_equal(pixel_labels(appearance, machine, paths), machine.classes[best] * mask)


def test_whitening_within_classes_shrinks_the_direction_that_says_nothing():
    ranks = np.arange(400) % 2
    points = (noise((400, 2)) * [0.1, 3] + np.outer(ranks, [1, 0])).astype(np.float32)
    axes = within_class_axes(points, np.eye(2)[ranks])
    useful, idle = np.linalg.norm(axes, axis=1)
    # The variances within a class are about 0 and 9, and each gains half of their mean.
    assert useful / idle == pytest.approx((11.25 / 2.25) ** 0.25, rel=0.02)
    assert (points @ axes).var(axis=0).sum() == pytest.approx(1, rel=1e-3)


def test_thinning_many_rows_keeps_a_class_of_one_point(monkeypatch):
    monkeypatch.setattr(lessons, "MOST_PAINTED", 20)
    image, classes = disc()
    image[100:120, 5:25] -= 1
    classes[100:120, 5:25], classes[110, 15] = 0, 3
    classifier = nl.Classifier().fit(image, classes)
    assert np.mean(classifier.predict(image.T)[10:20, 105:115] == 3) > 0.9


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
