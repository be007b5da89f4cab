import numpy as np
import pytest

from napari_llpd.features.smoothing import smooth
from tests.references import disc


def test_gaussian_matches_equation_iv_3():
    random = np.random.default_rng(0)
    valid = random.random((9, 9)) > 0.2
    valid[4, 1] = True
    values = random.random((1, 9, 9), np.float32) * valid
    rows, columns = np.indices((9, 9)) - np.array([4, 1]).reshape(2, 1, 1)
    window = (abs(rows) <= 3) & (abs(columns) <= 3) & valid
    weights = np.exp(-(rows**2 + columns**2) / (2 * 1.5**2)) * window
    found = smooth(values, valid, "gaussian", (1.5, 1.5))[0, 4, 1]
    assert found == pytest.approx((weights * values[0]).sum() / weights.sum(), rel=1e-5)


@pytest.mark.parametrize("kind", ["gaussian", "anisotropic"])
def test_left_out_pixels_do_not_bleed(kind):
    valid = disc()[1]
    noise = np.random.default_rng(0).normal(0, 0.01, (1, 128, 128))
    found = smooth(((1 + noise) * valid).astype(np.float32), valid, kind, (2, 2))
    np.testing.assert_allclose(found[0], valid, atol=0.05)


def test_diffusion_removes_noise_keeps_edges_and_conserves_the_mean():
    image, inside = disc()
    values = image[np.newaxis].astype(np.float32)
    found = smooth(values, np.ones_like(inside), "anisotropic", (2.5, 2.5))[0]
    assert (found - inside).std() < 0.015
    assert found.mean() == pytest.approx(image.mean(), rel=1e-5)


def test_one_conduction_serves_all_channels():
    image, inside = disc()
    values = np.stack([image, 0.01 * inside]).astype(np.float32)
    faint = smooth(values, np.ones_like(inside), "anisotropic", (2.5, 2.5))[1]
    np.testing.assert_allclose(faint, 0.01 * inside, atol=1e-5)
