from itertools import combinations

import numpy as np
import pytest
from skimage.metrics import variation_of_information

from napari_llpd import metrics

LABELS = np.array([0, 0, 0, 1])
TRUTH = np.array([1, 1, 2, 2])


def slow_scores(labels, truth):
    regions = [truth == value for value in np.unique(truth)]
    segments = [labels == value for value in np.unique(labels)]
    covering = sum(r.mean() * max((r & s).sum() / (r | s).sum() for s in segments) for r in regions)
    pairs = combinations(zip(labels.flat, truth.flat, strict=True), 2)
    pri = np.mean([(a[0] == b[0]) == (a[1] == b[1]) for a, b in pairs])
    return covering, pri, variation_of_information(truth, labels).sum()


def test_hand_solved():
    assert metrics.covering(LABELS, TRUTH) == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert metrics.pri(LABELS, TRUTH) == pytest.approx(3 / 6)
    assert metrics.vi(LABELS, TRUTH) == pytest.approx(0.75 * np.log2(3))


def test_covering_weights_the_true_regions():
    assert metrics.covering(TRUTH, LABELS) == pytest.approx(3 / 4 * 2 / 3 + 1 / 4 * 1 / 2)


@pytest.mark.parametrize("shape", [(40,), (6, 9), (3, 4, 5), (2, 3, 2, 4)])
def test_against_slow_reference(shape):
    rng = np.random.default_rng(0)
    for n_labels in (1, 2, 5, 300):
        labels, truths = rng.integers(n_labels, size=shape), rng.integers(4, size=(3, *shape))
        wanted = np.mean([slow_scores(labels, truth) for truth in truths], axis=0)
        assert metrics.region_scores(np.asfortranarray(labels), truths) == pytest.approx(wanted)


@pytest.mark.parametrize(
    "names",
    [
        np.array([-128, 127], np.int8),
        np.array([255, 0], np.uint8),
        np.array([2**64 - 1, 2**64 - 2], np.uint64),
        np.array([30000, 7], ">i4"),
        np.array([True, False]),
    ],
)
def test_label_values_are_only_names(names):
    wanted = metrics.region_scores(LABELS, TRUTH)
    assert metrics.region_scores(names[LABELS], names[TRUTH - 1]) == pytest.approx(wanted)


@pytest.mark.parametrize("labels", [np.array([[3]]), np.zeros(9, int), np.arange(200_000)])
def test_equal_partitions_score_perfectly(labels):
    assert metrics.region_scores(labels, labels + 5) == (1, 1, 0)


def test_truths_may_be_one_array_a_list_or_a_stack():
    wanted = metrics.region_scores(LABELS, TRUTH)
    for truths in ([TRUTH], (TRUTH, TRUTH), np.stack([TRUTH] * 4), TRUTH.tolist()):
        assert metrics.region_scores(LABELS, truths) == pytest.approx(wanted)


def test_mask_leaves_pixels_out():
    labels, truth = np.append(LABELS, [1, 5]), np.append(TRUTH, [0, 0])
    for score in (metrics.covering, metrics.pri, metrics.vi):
        assert score(labels, truth, mask=truth > 0) == score(LABELS, TRUTH) != score(labels, truth)


@pytest.mark.parametrize("score", [metrics.covering, metrics.pri, metrics.vi, metrics.boundary_f])
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"labels": np.ones((2, 3))}, TypeError, "labels has dtype float64"),
        ({"labels": np.ones((0, 3), int)}, ValueError, r"labels has shape \(0, 3\)"),
        ({"labels": np.ma.masked_equal([[0, 1, 1]] * 2, 0)}, TypeError, "labels is a masked"),
        ({"truths": []}, ValueError, "truths is empty"),
        ({"truths": None}, ValueError, r"truths has shape \(\)"),
        ({"truths": np.ones((3, 2), int)}, ValueError, r"truths has shape \(3, 2\).*\(2, 3\)"),
        ({"truths": [np.ones((2, 3), int), np.full((2, 3), "a")]}, TypeError, r"truths\[1\]"),
        ({"mask": np.ones(3, bool)}, ValueError, r"mask has shape \(3,\)"),
        ({"mask": np.zeros((2, 3), bool)}, ValueError, "mask is False everywhere"),
    ],
)
def test_bad_input_is_named(score, change, error, message):
    good = np.ones((2, 3), int)
    with pytest.raises(error, match=message):
        score(**{"labels": good, "truths": good} | change)
