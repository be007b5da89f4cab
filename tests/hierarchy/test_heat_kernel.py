import numpy as np
import pytest
from numpy.testing import assert_allclose

from napari_llpd.hierarchy.heat_kernel import heat_kernel, walk
from tests.hierarchy.grids import dense_kernel, grid


def uneven(rows, columns):
    masses = np.random.default_rng(1).uniform(0.5, 3, rows * columns)
    return grid(rows, columns, seed=0)._replace(masses=masses)


def chances(lattice, n_modes, time):
    rates, modes = heat_kernel(lattice, n_modes)
    shares = lattice.masses / lattice.masses.sum()
    return shares[:, np.newaxis] * (modes.T * np.exp(-rates * time)) @ modes


@pytest.mark.parametrize("time", [0, 0.3, 5, 1000])
def test_all_modes_give_the_matrix_exponential(time):
    lattice = uneven(6, 7)
    assert_allclose(chances(lattice, 42, time), dense_kernel(lattice, time), atol=1e-10)


def test_a_few_modes_give_it_at_long_times():
    lattice = uneven(16, 20)
    time = 1 / heat_kernel(lattice, 20).rates[1]
    expected = dense_kernel(lattice, time)
    assert_allclose(chances(lattice, 20, time), expected, atol=2e-3 * expected.max())


def test_repeated_eigenvalues_of_a_square_are_both_found():
    slowest = 2 - 2 * np.cos(np.pi / 15)
    rates = heat_kernel(grid(15, 15), 10).rates
    assert_allclose(rates[:4], [0, slowest, slowest, 2 * slowest], rtol=1e-4)


def test_a_nearly_cut_lattice_keeps_its_faster_modes():
    lattice = grid(1, 200)
    lattice.conductances[99] = 1e-6
    within_a_half = 2 - 2 * np.cos(np.pi / 100)
    assert_allclose(heat_kernel(lattice, 10).rates[1:4], [2e-8, *[within_a_half] * 2], rtol=1e-2)


@pytest.mark.parametrize("time", [0, 0.01, 3, 200, 1e6])
def test_the_walker_follows_the_matrix_exponential(time):
    lattice = uneven(8, 9)
    expected = dense_kernel(lattice, time)[:, 30]
    found = walk(lattice, 30, time)
    assert found.min() >= 0
    assert_allclose(found, expected, atol=0.01 * expected.max())


def test_after_endless_time_the_walker_is_spread_by_mass():
    lattice = uneven(8, 9)
    assert_allclose(walk(lattice, 3, np.inf), lattice.masses / lattice.masses.sum(), rtol=1e-3)
