"""Agreement with what Berkeley's own benchmark printed for five images."""

import numpy as np
import pytest
from scipy.io import loadmat

from napari_llpd import metrics
from tests.benchmarks.common import bsds


@pytest.fixture(scope="module")
def folder(data_folder):
    return data_folder / "bsds-reference"


@pytest.fixture(scope="module")
def cases(folder):
    return [
        (list(loadmat(path)["segs"][0]), bsds.load_truths(folder / "groundTruth" / path.name))
        for path in sorted((folder / "segs").glob("*.mat"))
    ]


@pytest.fixture(scope="module")
def expected(folder):
    return lambda name: np.loadtxt(folder / "expected" / f"eval_{name}.txt")


def test_region_scores_at_each_setting(cases, expected):
    scores = bsds.by_setting([bsds.score_sweep(*case) for case in cases])
    assert scores[:, 0] == pytest.approx(expected("cover_th")[:, 1], abs=1e-5)
    assert scores[:, 1:] == pytest.approx(expected("RI_VOI_thr")[:, 1:], abs=1e-5)


def test_region_ods_and_ois(cases, expected):
    sweeps = [bsds.score_sweep(*case) for case in cases]
    cover, others = expected("cover"), expected("RI_VOI")
    assert bsds.ods(sweeps) == pytest.approx((cover[1], others[1], others[4]), abs=1e-5)
    assert bsds.ois(sweeps) == pytest.approx((cover[2], others[2], others[5]), abs=1e-5)


def test_each_image_at_its_best_setting(cases, expected):
    rows = zip(cases, expected("cover_img"), expected("bdry_img"), strict=True)
    for (sweep, truths), cover, boundary in rows:
        found = metrics.covering(sweep[int(cover[1]) - 1], truths)
        assert found == pytest.approx(cover[2], abs=1e-5)
        counts = metrics.boundary_counts(sweep[int(boundary[1]) - 1], truths)
        assert (counts.recall, counts.precision, counts.f) == pytest.approx(boundary[2:], abs=0.01)


def test_pooled_boundaries(cases, expected):
    sweeps = [
        bsds.boundary_sweep(sweep, [metrics.boundary_map(truth) for truth in truths])
        for sweep, truths in cases
    ]
    pooled = [bsds.pool_boundaries(counts) for counts in zip(*sweeps, strict=True)]
    pooled += [bsds.boundary_ods(sweeps), bsds.boundary_ois(sweeps)]
    wanted = np.vstack([expected("bdry_thr")[:, 1:], expected("bdry")[1:7].reshape(2, 3)])
    assert np.array([(c.recall, c.precision, c.f) for c in pooled]) == pytest.approx(
        wanted, abs=0.01
    )


def test_boundary_maps_equal_the_stored_ones(folder):
    for truth in loadmat(folder / "groundTruth" / "3063.mat", simplify_cells=True)["groundTruth"]:
        assert np.array_equal(metrics.boundary_map(truth["Segmentation"]), truth["Boundaries"])
