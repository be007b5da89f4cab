import numpy as np
from scipy.special import ndtr

from napari_llpd.features.pretrained.network import _exponentiate, _gelu
from tests.benchmarks.dinov2 import pattern

# Every 96th value of every 7th token, by transformers 5.27: tests/benchmarks/dinov2.py prints them.
EXPECTED = [
    [-0.396, -1.587, -0.813, -4.449],
    [-0.468, -1.001, -0.87, -2.298],
    [0.429, -1.19, -0.94, -1.047],
    [0.513, -1.498, -0.532, 2.088],
]


def test_tokens_are_those_of_transformers(dinov2):
    tokens = dinov2(pattern())
    assert tokens.shape == (4, 6, 384)
    np.testing.assert_allclose(tokens.reshape(24, -1)[::7, ::96], EXPECTED, atol=3e-3)


def test_the_approximations_are_close_over_their_whole_range():
    x = np.linspace(-200, 200, 40_001, dtype=np.float32)
    hidden, scores, totals = x[None].copy(), x[None].copy(), np.empty(1, np.float32)
    _gelu(hidden, np.zeros_like(x))
    np.testing.assert_allclose(hidden[0], x * ndtr(x), atol=5e-5)
    _exponentiate(scores, x[-1:], totals)
    np.testing.assert_allclose(scores[0], np.exp(x - 200), rtol=1e-5, atol=1e-17)
    np.testing.assert_allclose(totals, 1 / (1 - np.exp(-0.01)), rtol=1e-4)
