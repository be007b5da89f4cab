import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_llpd.hierarchy.cuts import connected_parts, holding_times, lasting_parts, strongest_cut
from napari_llpd.hierarchy.levels import nest, suggest_level
from napari_llpd.hierarchy.recursion import Division, Split
from tests.hierarchy.grids import grid


def chain(gradients):
    lattice = grid(1, len(gradients) + 1)._replace(gradients=np.array(gradients, float))
    return lattice.edges(lattice.gradients.argsort(kind="stable"))


def test_the_cut_moves_to_the_strongest_border():
    inside = strongest_cut(chain([1, 3, 1, 1, 1, 1, 1]), np.arange(8.0), 1.0)
    assert_array_equal(inside, np.arange(8) >= 2)


def test_no_cut_leaves_a_side_too_small():
    assert strongest_cut(chain([1, 1, 1]), np.arange(4.0), 3.0).all()


def test_a_group_in_two_places_is_two_parts():
    assert_array_equal(connected_parts(chain([1, 1, 1]), np.array([5, 2, 2, 5]), 0.0), [0, 1, 1, 2])


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [(1, 2, [0, 0, 0, 1, 1]), (2, 1, [0, 0, 1, 1, 1]), (4, 4, [0, 0, 1, 2, 2])],
)
def test_a_small_part_joins_across_its_weakest_border_unless_it_stands_out(left, right, expected):
    parts = connected_parts(chain([0, left, right, 0]), np.array([0, 0, 1, 0, 0]), 2.0)
    assert_array_equal(parts, expected)


def test_holding_time_is_mass_over_geometric_mean_conductance():
    lattice = grid(2, 5)
    parts = np.tile([0, 0, 1, 1, 1], 2)
    lattice.conductances[np.ptp(parts[lattice.pairs], axis=1) > 0] = [0.01, 1]
    assert holding_times(lattice, parts) == pytest.approx([4 / (2 * 0.1), 0])


def test_a_part_that_leaks_much_sooner_than_the_best_waits():
    lattice = grid(1, 6)
    lattice.conductances[0] = 0.01
    parts, time = lasting_parts(lattice, np.array([0, 1, 1, 1, 1, 2]))
    assert_array_equal(parts, [0, 1, 1, 1, 1, 1])
    assert time == pytest.approx(100)


def test_the_heaviest_child_keeps_the_label():
    splits = [
        Split(np.arange(7), np.array([0, 0, 0, 1, 1, 1, 1]), 5.0, None),
        Split(np.arange(3), np.array([0, 1, 1]), 0.0, None),
        Split(np.arange(3, 7), np.array([0, 0, 0, 1]), 5.0, None),
    ]
    nesting = nest(Division(np.zeros(7, int), 9.0, splits), np.ones(7))
    expected = [[1] * 7, [2, 2, 2, 1, 1, 1, 1], [2, 2, 2, 1, 1, 1, 3], [4, 2, 2, 1, 1, 1, 3]]
    assert_array_equal(nesting.labels, expected)
    assert nesting.parents[2:] == [{1: 1, 2: 2, 3: 1}, {1: 1, 2: 2, 3: 3, 4: 2}]
    assert_array_equal(nesting.times, [9, 5, 5, 0])
    assert suggest_level(nesting.labels, chain([1, 0, 5, 0, 0, 4])) == 2
