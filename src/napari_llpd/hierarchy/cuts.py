"""From a dominant set to connected segments whose boundaries lie on edges."""

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel
from ..runtime.disjoint_sets import find_root
from .constants import BALANCE, GRADIENT_CAP, LASTING, LAZINESS, N_WALK_STEPS, STRIKING
from .lattice import Lattice

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def strongest_cut(lattice: Lattice, payoffs: Floats, least_mass: float) -> NDArray[np.bool_]:
    """The cells above that level of `payoffs` whose contour is the strongest boundary.

    The support is one such level set, but x tapers off before an edge or leaks past it.
    A few steps of the walk first even out the payoffs within flat areas. If no level leaves
    two sides large enough, every cell is returned.
    """
    smooth, ranks = payoffs.copy(), np.empty(len(payoffs), np.intp)
    _diffuse(lattice.pairs, lattice.conductances, smooth, np.zeros((2, len(ranks))))
    order = smooth.argsort(kind="stable")
    masses, pairs, _, borders, gradients = lattice
    changes = np.zeros((2, len(ranks)))
    last = _sweep(masses, pairs, borders, gradients, order, least_mass, ranks, changes)
    return ranks > last


def connected_parts(
    lattice: Lattice, groups: NDArray[np.integer | np.bool_], least_mass: float
) -> Indices:
    """Number the connected pieces of each group from 0.

    A piece that is too small joins a neighbour across its weakest border, so the lattice's pairs
    must be in order of rising gradient.
    """
    parts, parents = np.empty(len(groups), np.intp), np.arange(len(groups))
    masses, groups = lattice.masses.copy(), groups.astype(np.intp)
    _join(masses, lattice.pairs, lattice.gradients, groups, least_mass, parents, parts)
    return parts


def lasting_parts(lattice: Lattice, parts: Indices) -> tuple[Indices, float]:
    """Keep the parts that hold a walker about as long as the best one, and give that time.

    The others join a neighbour, to be split off later if at all.
    """
    times = holding_times(lattice, parts)
    lasting = (times >= LASTING * times.max()) | (times == 0)
    if not lasting.all():
        weightless = lattice._replace(masses=lasting[parts].astype(float))
        parts = connected_parts(weightless, parts, 1e-300)
    return parts, float(times.max())


def holding_times(lattice: Lattice, parts: Indices) -> Floats:
    """How long each part's boundary holds a walker; 0 for the heaviest, which is what remains.

    That is a part's mass over its boundary's conductance. The conductance is averaged
    geometrically, so that one gap does not undo a strong boundary.
    """
    sums = np.zeros((2, parts.max() + 1))
    _sum_boundaries(lattice.pairs, lattice.conductances, lattice.borders, parts, sums)
    masses = np.bincount(parts, lattice.masses)
    masses[masses.argmax()] = 0
    lengths, logs = sums
    return masses / lengths * np.exp(-logs / lengths)


@kernel
def _sum_boundaries(
    pairs: Indices, conductances: Floats, borders: Floats, parts: Indices, sums: Floats
) -> None:
    for edge in range(len(pairs)):
        if parts[pairs[edge, 0]] != parts[pairs[edge, 1]]:
            weighted_log = borders[edge] * np.log(conductances[edge] / borders[edge])
            for side in range(2):
                sums[0, parts[pairs[edge, side]]] += borders[edge]
                sums[1, parts[pairs[edge, side]]] += weighted_log


@kernel
def _stands(mass: float, gradient: float, least_mass: float) -> bool:
    return mass * max(1.0, (gradient / STRIKING) ** 2) >= least_mass


@kernel
def _diffuse(pairs: Indices, conductances: Floats, values: Floats, work: Floats) -> None:
    degrees, flows = work[0], work[1]
    laziness = 0.0
    for edge in range(len(pairs)):
        laziness += LAZINESS * conductances[edge] / len(pairs)
        degrees[pairs[edge, 0]] += conductances[edge]
        degrees[pairs[edge, 1]] += conductances[edge]
    for _ in range(N_WALK_STEPS):
        for edge in range(len(pairs)):
            first, second = pairs[edge, 0], pairs[edge, 1]
            flow = conductances[edge] * (values[second] - values[first])
            flows[first] += flow
            flows[second] -= flow
        for i in range(len(values)):
            values[i] += flows[i] / (degrees[i] + laziness)
            flows[i] = 0.0


@kernel
def _sweep(
    masses: Floats,
    pairs: Indices,
    borders: Floats,
    gradients: Floats,
    order: Indices,
    least_mass: float,
    ranks: Indices,
    changes: Floats,
) -> int:
    """Fill `ranks`, and return the rank after which to cut, or −1 if no cut will do."""
    total = 0.0
    for rank in range(len(order)):
        ranks[order[rank]] = rank
        total += masses[rank]
    for edge in range(len(pairs)):
        first, second = ranks[pairs[edge, 0]], ranks[pairs[edge, 1]]
        length = borders[edge] if first < second else -borders[edge]
        changes[0, first] += length
        changes[0, second] -= length
        changes[1, first] += length * min(gradients[edge], GRADIENT_CAP)
        changes[1, second] -= length * min(gradients[edge], GRADIENT_CAP)
    best, best_rank = 0.0, -1
    mass, length, strength = 0.0, 0.0, 0.0
    for rank in range(len(order) - 1):
        mass += masses[order[rank]]
        length += changes[0, rank]
        strength += changes[1, rank]
        score = strength / length * (mass * (total - mass)) ** BALANCE
        if score > best and _stands(min(mass, total - mass), strength / length, least_mass):
            best, best_rank = score, rank
    return best_rank


@kernel
def _join(
    masses: Floats,
    pairs: Indices,
    gradients: Floats,
    groups: Indices,
    least_mass: float,
    parents: Indices,
    parts: Indices,
) -> None:
    for across_groups in range(2):
        for edge in range(len(pairs)):
            if (groups[pairs[edge, 0]] != groups[pairs[edge, 1]]) != across_groups:
                continue
            first, second = find_root(parents, pairs[edge, 0]), find_root(parents, pairs[edge, 1])
            smaller = min(masses[first], masses[second])
            if first != second and not (
                across_groups and _stands(smaller, gradients[edge], least_mass)
            ):
                parents[max(first, second)] = min(first, second)
                masses[min(first, second)] += masses[max(first, second)]
    # A root is its set's first cell, so it is numbered before the others look it up.
    count = 0
    for i in range(len(parts)):
        root = find_root(parents, i)
        parts[i] = count if root == i else parts[root]
        count += root == i
