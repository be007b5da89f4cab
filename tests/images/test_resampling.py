import dask.array
import numpy as np
import pytest
from scipy import ndimage

from napari_llpd.images import resampling


@pytest.mark.parametrize("is_lazy", [False, True])
def test_resampling_agrees_with_scipy_in_memory_and_in_tiles(monkeypatch, is_lazy):
    monkeypatch.setattr(resampling, "_PIXELS_AT_ONCE", 49)
    monkeypatch.setattr(resampling, "_MOST_PIXELS_IN_MEMORY", 1 if is_lazy else 1000)
    rng = np.random.default_rng(0)
    labels, matrix = (
        rng.integers(1, 99, (15, 17)),
        np.eye(2, 3) + rng.normal(0, (0.2, 0.2, 3), (2, 3)),
    )
    found = resampling.resampled(labels, matrix, (20, 18))
    assert isinstance(found, dask.array.Array) == is_lazy
    expected = ndimage.affine_transform(labels, matrix, 0, (20, 18), order=0, mode="grid-constant")
    np.testing.assert_array_equal(found, expected)


def test_a_plane_holds_for_every_plane_of_a_volume():
    found = resampling.resampled(np.array([[1, 2]]), [[0, 1, 0, 0], [0, 0, 1, -1]], (2, 1, 3))
    assert found.tolist() == [[[0, 1, 2]]] * 2
