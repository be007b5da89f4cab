import numpy as np
import pytest
from scipy.linalg import eigh
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

import napari_llpd as nl
from napari_llpd.points import cluster
from napari_llpd.points.cluster import cluster_points
from napari_llpd.points.denoising import elbow_threshold, precluster_means
from napari_llpd.points.settings import ClusterSettings
from tests.benchmarks.common import point_sets
from tests.references import accuracy

DENOISINGS = ["remove", "average", "none"]


def assert_recovers(points, classes, **settings):
    labels = nl.LLPDClustering(classes.max() + 1, **settings).fit_predict(points)
    kept, right = point_sets.scores(labels, classes)
    assert kept >= 0.9
    assert right >= 0.97


@parametrize_with_checks([nl.LLPDClustering(denoising=name) for name in DENOISINGS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_estimator_has_every_setting():
    parameters = nl.LLPDClustering().get_params()
    parameters["seed"] = parameters.pop("random_state")
    assert parameters == dict(ClusterSettings())


@pytest.mark.parametrize("denoising", DENOISINGS[:2])
@pytest.mark.parametrize("name", ["Four Lines", "Nine Gaussians"])
def test_published_sets(data_folder, name, denoising):
    points, classes = point_sets.published(data_folder)[name]
    assert_recovers(points, classes, denoising=denoising)
    assert cluster_points(points, denoising=denoising).n_clusters == classes.max() + 1


@pytest.mark.parametrize("denoising", DENOISINGS[:2])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["four_lines", "nine_gaussians", "three_arcs"])
def test_generated_sets(name, seed, denoising):
    assert_recovers(*getattr(point_sets, name)(seed), denoising=denoising, random_state=seed)


@pytest.mark.parametrize("options", [{"n_thresholds": 20}, {"graph_neighbors": 10}])
def test_algorithm_1_is_close_enough(options):
    assert_recovers(*point_sets.four_lines(0), **options)


@pytest.mark.parametrize("denoising", DENOISINGS[:2])
def test_the_eigengap_counts_lines(denoising):
    result = cluster_points(point_sets.four_lines(0)[0], denoising=denoising)
    assert result.n_clusters == result.settings.n_clusters == 4
    assert np.diff(result.eigenvalues).argmax() == 3


def test_a_straggler_does_not_pass_for_a_cluster():
    points, classes = load_iris(return_X_y=True)
    assert point_sets.scores(cluster_points(points, n_clusters=3).labels, classes)[1] > 0.9


def test_eigenvalues_and_embedding_agree_with_the_dense_problem():
    points = point_sets.blobs(0, 200, n_axes=2, n_clusters=4)[0]
    result = cluster_points(points, n_clusters=3, denoising="none", bandwidth=0.7)
    distances = nl.llpd_matrix(points)
    weights = np.exp(-np.square(distances / (0.7 * distances.max())))
    degrees = np.diag(weights.sum(axis=1))
    values, vectors = eigh(degrees - weights, degrees)
    np.testing.assert_allclose(result.eigenvalues, values[:8], atol=1e-7)
    expected = np.abs(vectors[:, 1:3]) * np.sqrt(degrees.sum())
    for shift in 0, 1e-9:
        np.testing.assert_allclose(np.abs(result.transform(points + shift)), expected, atol=1e-4)


def test_noise_is_what_lies_above_the_elbow():
    points, classes = point_sets.four_lines(0)
    result = cluster_points(points)
    tenth = nl.llpd_neighbors(points, 10)[0][:, -1]
    assert np.array_equal(result.elbow.distances, np.sort(tenth))
    assert np.array_equal(result.labels == -1, tenth > result.elbow.threshold)
    assert np.mean(result.labels[classes == -1] == -1) > 0.7


def test_the_elbow_by_hand():
    assert elbow_threshold(np.r_[np.full(90, 10.0), np.linspace(11, 15, 10)]) == 22
    curve = np.r_[np.linspace(1, 2, 150), np.linspace(2, 9, 50), np.linspace(100, 500, 20)]
    assert elbow_threshold(curve) == 9
    assert elbow_threshold(np.r_[curve, 1e9]) == 9


def test_preclusters_are_about_equal_and_avoid_the_noise():
    points, classes = point_sets.three_arcs(0, 3000)
    means = precluster_means(points, 20, seed=0)
    gaps = np.linalg.norm(points[classes >= 0, np.newaxis] - means, axis=2)
    assert gaps.min(axis=0).max() < 0.05
    sizes = np.bincount(gaps.argmin(axis=1))
    assert 10 <= np.quantile(sizes, 0.05) < np.quantile(sizes, 0.95) <= 35


@pytest.mark.parametrize("limit", [0, 5000], ids=["linked", "exact"])
@pytest.mark.parametrize("denoising", DENOISINGS[:2])
def test_prediction(denoising, limit, monkeypatch):
    monkeypatch.setattr(cluster, "MAX_EXACT_VERTICES", limit)
    points = point_sets.three_arcs(0)[0]
    model = nl.LLPDClustering(3, denoising=denoising).fit(points)
    assert np.array_equal(model.predict(points), model.labels_)
    fresh, classes = point_sets.three_arcs(1)
    assert min(point_sets.scores(model.predict(fresh), classes)) > 0.97
    assert (model.predict([[1e6, 0]]) == -1) == (denoising == "remove")
    assert np.isfinite(model.transform([[1e6, 0]])).all()


@pytest.mark.parametrize("denoising", DENOISINGS)
def test_filled_in_settings_repeat_the_result(denoising):
    points = point_sets.nine_gaussians(0)[0]
    result = cluster_points(points, denoising=denoising)
    assert np.array_equal(cluster_points(points, **result.settings).labels, result.labels)
    assert (np.diff(np.bincount(result.labels + 1)[1:]) <= 0).all()


@pytest.mark.parametrize("denoising", DENOISINGS)
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_stacks_of_equal_points(denoising, scale):
    points = scale * np.repeat([[0, 0], [1, 0], [0, 1.2]], [120, 100, 80], axis=0)
    for count in None, 3, 5:
        labels = cluster_points(points, n_clusters=count, denoising=denoising).labels
        assert labels.tolist() == [0] * 120 + [1] * 100 + [2] * 80


@pytest.mark.parametrize("denoising", DENOISINGS)
@pytest.mark.parametrize("count", [1, 2, 300])
def test_one_distinct_point_is_one_cluster(denoising, count):
    result = cluster_points(np.ones((count, 2)), denoising=denoising)
    assert result.labels.tolist() == [0] * count
    assert result.predict([[1, 1]]).tolist() == [0]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"n_clusters": 5}, ValueError, "n_clusters must be at most.*4; got 5"),
        ({"denoising": "drop"}, ValueError, "denoising must be one of"),
        ({"noise_threshold": 0.5}, ValueError, "removes every point; use at least 1"),
        ({"n_cluster": 2}, TypeError, "Did you mean 'n_clusters'"),
    ],
)
def test_bad_settings_are_refused(settings, error, message):
    with pytest.raises(error, match=message):
        cluster_points([[0], [1], [2], [3]], **settings)


def test_new_points_need_the_same_columns():
    with pytest.raises(ValueError, match="1 columns, as before; got 2"):
        cluster_points([[0], [1], [2], [3]]).predict([[0, 0]])


@pytest.mark.parametrize("job", [nl.llpd_matrix, nl.LLPDClustering().fit])
def test_masked_points_are_refused(job):
    with pytest.raises(ValueError, match="points has masked entries"):
        job(np.ma.masked_greater(np.random.default_rng(0).random((50, 2)), 0.9))


def test_small_far_clumps_do_not_take_the_labels_of_large_clusters():
    random = np.random.default_rng(0)
    large = [random.random((3000, 2)) + offset for offset in ([0, 0], [1.3, 0])]
    clumps = [0.05 * random.random((40, 2)) + [x, 4] for x in (-3, 2, 6)]
    labels = nl.LLPDClustering(2).fit_predict(np.concatenate(large + clumps))[:6000]
    assert np.mean(labels >= 0) > 0.95
    assert accuracy(labels + 1, np.repeat([0, 1], 3000)) > 0.99


def test_skin_colours(data_folder):
    skin = np.load(data_folder / "points" / "skin.npz")
    labels = nl.LLPDClustering(2).fit_predict(skin["X"])
    assert np.mean(labels >= 0) > 0.8
    assert accuracy(labels + 1, skin["y"]) >= 0.98
