"""Divide a lattice from coarse to fine, as diffusion time falls to zero."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint
from .constants import LAST_ALPHA
from .cuts import connected_parts, lasting_parts, strongest_cut
from .heat_kernel import heat_kernel
from .lattice import Lattice
from .plateaus import plateaus
from .settings import HierarchySettings
from .similarity import factorise
from .solver import Program

# Twice Proposition 1's bound for concavity at t = 1/λ₂, since the similarity's λ₁ is at most 1.
FIRST_ALPHA = 2 / (1 - 1 / math.e)

Schedule = list[tuple[float, float]]


class Course(NamedTuple):
    """The entropy of a cluster's first dominant set over time, and the plateau that was chosen."""

    times: NDArray[np.float64]
    entropies: NDArray[np.float64]
    chosen_time: float


class Split(NamedTuple):
    """From `time` down, the cluster of `cells` is in `parts`, numbered from 0."""

    cells: NDArray[np.intp]
    parts: NDArray[np.intp]
    time: float
    course: Course | None


class Division(NamedTuple):
    """Each cell's island, the time before any split, and the splits, parents first."""

    islands: NDArray[np.intp]
    first_time: float
    splits: list[Split]


class _Cluster(NamedTuple):
    """`step` is where in the schedule its parent split, and `born` the time of that split."""

    cells: NDArray[np.intp]
    lattice: Lattice
    program: Program
    step: int
    born: float
    least_mass: float


def divide(points: NDArray[np.float64], lattice: Lattice, settings: HierarchySettings) -> Division:
    """Find the hierarchy of the cells with features `points`.

    No walker crosses from one island of the lattice to another, so each has its own kernel.
    Their times are all powers of `settings.cooling`.
    """
    lattice = lattice.edges(lattice.gradients.argsort(kind="stable"))
    islands = connected_parts(lattice, np.zeros(len(points), bool), 0.0)
    first_time, least_mass = 1.0, settings.smallest_segment * lattice.masses.sum()
    splits: list[Split] = []
    for island in _divisible(lattice, islands, least_mass):
        checkpoint()
        inside = islands == island
        part = lattice.part(inside)
        heat = heat_kernel(part, settings.n_modes, settings.seed)
        similarity = factorise(points[inside], settings.similarity_width)
        program = Program.of(
            similarity, part.masses, heat if settings.regulariser == "diffusion" else None
        )
        root = _Cluster(inside.nonzero()[0], part, program, 0, math.inf, least_mass)
        schedule = _schedule(heat.rates[1], len(part.masses), settings.cooling)
        first_time = max(first_time, schedule[0][0])
        splits += (
            _peel(root) if settings.regulariser == "none" else _descend(root, schedule, settings)
        )
    latest = max((split.time for split in splits), default=0.0)
    return Division(islands, max(first_time, latest / settings.cooling), splits)


def _divisible(lattice: Lattice, parts: NDArray[np.intp], least_mass: float) -> list[int]:
    large = np.bincount(parts, lattice.masses) >= 2 * least_mass
    return (large & (np.bincount(parts) > 1)).nonzero()[0].tolist()


def _schedule(slowest_rate: float, n_cells: int, cooling: float) -> Schedule:
    """(time, α) from t = 1/λ₂ down, with α proportional to √t, and then (0, 0)."""
    first = _power_above(1 / slowest_rate, cooling)
    n_steps = math.ceil(2 * math.log(LAST_ALPHA / (n_cells * FIRST_ALPHA), cooling))
    steps = [(cooling ** (first + k), FIRST_ALPHA * cooling ** (k / 2)) for k in range(n_steps)]
    return [*steps, (0.0, 0.0)]


def _descend(root: _Cluster, schedule: Schedule, settings: HierarchySettings) -> Iterator[Split]:
    clusters = [root]
    while clusters:
        cluster = clusters.pop()
        if (found := _first_split(cluster, schedule, settings)) is None:
            continue
        split, step = found
        yield split
        for part in _divisible(cluster.lattice, split.parts, root.least_mass):
            inside = split.parts == part
            lattice, program = cluster.lattice.part(inside), cluster.program.part(inside)
            cells = cluster.cells[inside]
            clusters.append(_Cluster(cells, lattice, program, step, split.time, root.least_mass))


def _first_split(
    cluster: _Cluster, schedule: Schedule, settings: HierarchySettings
) -> tuple[Split, int] | None:
    """Split at the first plateau that leaves two segments; also return its step."""
    lattice, ahead = cluster.lattice, schedule[cluster.step :]
    visited: list[tuple[float, float]] = []
    for step, solution in plateaus(cluster.program, ahead, visited):
        if settings.cut == "edges":
            inside = strongest_cut(lattice, solution.payoffs, cluster.least_mass)
        else:
            inside = solution.x > 0
        parts = connected_parts(lattice, inside, cluster.least_mass)
        if not parts.any():
            continue
        time = ahead[step][0]
        times, entropies = np.array(visited).T
        course = Course(times, entropies, time)
        if settings.cut == "edges" and time > 0:
            parts, time = lasting_parts(lattice, parts)
            time = settings.cooling ** _power_above(time, settings.cooling)
        return Split(cluster.cells, parts, min(time, cluster.born), course), cluster.step + step
    return None


def _power_above(time: float, cooling: float) -> int:
    return math.floor(math.log(time, cooling))


def _peel(root: _Cluster) -> Iterator[Split]:
    """Flat dominant sets: with no regulariser, take one set after another from what is left."""
    program, left = root.program, np.arange(len(root.cells))
    groups = np.empty_like(left)
    while len(left):
        checkpoint()
        outside = (
            program.solve(0.0, 0.0, program.barycentre(), tolerance=1e-4, max_steps=500).x == 0
        )
        groups[left[~outside]] = len(left)
        program, left = program.part(outside), left[outside]
    parts = connected_parts(root.lattice, groups, root.least_mass)
    if parts.any():
        yield Split(root.cells, parts, 0.0, None)
