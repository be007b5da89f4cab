import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from napari_llpd.features.components import comparable, component_colours
from napari_llpd.features.grid import FeatureGrid, principal_axes

CASES = [
    ((23, 31), (3, 4)),
    ((9, 9), (9, 9)),
    ((1, 40), (1, 3)),
    ((7, 9), (1, 1)),
    ((5, 12, 17), (5, 2, 3)),
    ((8, 12, 17), (2, 3, 5)),
]


def random_grid(shape, cells, n_features=35):
    values = np.random.default_rng(0).random((n_features, *cells), np.float32)
    return FeatureGrid(values, tuple(np.divide(shape, cells)))


def by_scipy(grid, shape):
    places = [
        (at + 0.5) / step - 0.5 for at, step in zip(np.indices(shape), grid.steps, strict=True)
    ]
    return np.array(
        [map_coordinates(part, places, order=1, mode="nearest") for part in grid.values]
    )


def everywhere(grid, shape):
    return grid.at(np.argwhere(np.ones(shape))).T.reshape(-1, *shape)


def test_two_cells_solved_by_hand():
    grid = FeatureGrid(np.array([[[0, 8]]], np.float32), (1, 2))
    assert everywhere(grid, (1, 4)).tolist() == [[[0, 2, 6, 8]]]
    assert grid.sums(np.array([[1, 1, 2, 0]], np.int32), 3).tolist() == [[2], [6], [0]]


@pytest.mark.parametrize(("shape", "cells"), CASES)
def test_pixels_and_sums_are_those_of_linear_interpolation(shape, cells):
    grid, random = random_grid(shape, cells), np.random.default_rng(1)
    expected = by_scipy(grid, shape)
    np.testing.assert_allclose(everywhere(grid, shape), expected, atol=1e-5)
    labels = np.sort(random.integers(6, size=shape, dtype=np.int32))
    totals = [expected[:, labels == label].sum(axis=1) for label in range(1, 6)]
    np.testing.assert_allclose(grid.sums(labels, 5), totals, rtol=1e-4)


def test_a_crop_of_a_crop_sees_the_same_features():
    grid = random_grid((23, 31), (3, 4))
    cropped = grid.crop(np.s_[2:, 5:]).crop(np.s_[3:20, :10])
    np.testing.assert_allclose(
        everywhere(cropped, (17, 10)), everywhere(grid, (23, 31))[:, 5:22, 5:15]
    )


def test_principal_axes_follow_the_weighted_rows():
    rows = np.array([[1, 0], [-1, 0], [0, 3], [0, -3]])
    np.testing.assert_allclose(principal_axes(rows, 5), [[0, 1], [1, 0]])
    np.testing.assert_allclose(principal_axes(rows, 1, np.array([20, 20, 1, 1])), [[1, 0]])


def test_units_and_constant_features_do_not_count():
    sizes = np.array([3.0, 7, 11, 13])
    means = np.c_[np.random.default_rng(0).random((4, 2)), np.full(4, 0.1)]
    plain, scaled = (
        comparable((means * gains * sizes[:, None]).astype(np.float32), sizes, False)
        for gains in ([1, 1, 1], [1e-6, 1e6, 1e9])
    )
    np.testing.assert_allclose(scaled, plain, atol=1e-5)
    assert not plain[:, 2].any()


def test_one_feature_is_shown_in_grey():
    colours = component_colours(np.array([[0], [1]], np.float32), np.ones(2), False)
    assert colours.tolist() == [[64, 191]] * 3
