"""The regularised quadratic program on the simplex, solved without forming its matrix."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime import fast_kernel
from .constants import LEAST_DEGREE
from .heat_kernel import HeatKernel

Floats = NDArray[np.float64]


class Program(NamedTuple):
    """Maximise x′[A − α(diag(K·1) − K)]x on the simplex, over the cells of one cluster.

    The rows of `factors` are those of the similarity and then the modes of the heat kernel, one
    for each of `rates`. `shares` are the cells' parts of the lattice's mass. A cell counts as
    that many pixels alike: for n equal cells, A has a zero diagonal and α here is the paper's
    divided by n. Without modes the regulariser is αI.
    """

    factors: Floats
    rates: Floats
    shares: Floats
    diagonal: float

    @classmethod
    def of(cls, similarity: Floats, masses: Floats, heat: HeatKernel | None = None) -> "Program":
        """The program over all cells, from the factors of their similarity."""
        rates, modes = heat or (np.empty(0), np.empty((0, len(masses))))
        return cls(np.vstack([similarity, modes]), rates, masses / masses.sum(), 1 / len(masses))

    def part(self, inside: NDArray[np.bool_]) -> "Program":
        """The program over the cells `inside`. Heat that leaves them costs nothing."""
        factors = self.factors.compress(inside, axis=1)
        return Program(factors, self.rates, self.shares[inside], self.diagonal)

    def barycentre(self) -> Floats:
        return self.shares / self.shares.sum()

    def solve(
        self, time: float, alpha: float, start: Floats, tolerance: float = 1e-2, max_steps: int = 60
    ) -> "Solution":
        """Climb from `start` to a local maximum, until a step moves less mass than `tolerance`.

        The objective is a convex part, which lies above its tangent, less a diagonal. Each step
        maximises the tangent less the diagonal: that has a closed form with exact zeros, and
        costs O(rank × n).
        """
        work, weights = np.empty((4, len(start))), np.empty(len(self.factors))
        n_members, entropy = _solve(*self, time, alpha, start, tolerance, max_steps, weights, work)
        return Solution(work[0], work[1], n_members, entropy)


class Solution(NamedTuple):
    """A maximiser `x`, whose support is the dominant set.

    `payoffs` are (A + αK)x with A's diagonal left in. They rank every cell, and the support is
    the top of that ranking. `entropy` is in nats, and 0 when x is even over the cluster.
    """

    x: Floats
    payoffs: Floats
    n_members: int
    entropy: float


@fast_kernel
def _solve(
    factors: Floats,
    rates: Floats,
    shares: Floats,
    diagonal: float,
    time: float,
    alpha: float,
    start: Floats,
    tolerance: float,
    max_steps: int,
    weights: Floats,
    work: Floats,
) -> tuple[int, float]:
    """Leave x and the payoffs in `work`; return the size of the support, and the entropy."""
    x, capacity = work[0], work[3]
    rank, n = factors.shape
    first_mode, mass = rank - len(rates), 0.0
    for i in range(n):
        x[i], capacity[i] = start[i], 0.0
        mass += shares[i]
    # Write the objective as x′F′diag(weights)Fx − Σ x²/capacity.
    for k in range(rank):
        weights[k] = 0.0 if k >= first_mode else 1.0
    for k in range(first_mode, rank):
        decay = np.exp(-rates[k - first_mode] * time)
        if decay > 1e-12:
            weights[k] = alpha * decay
            _add_projection(factors[k], shares, decay, capacity)
    least = LEAST_DEGREE * mass if len(rates) else 1.0
    for i in range(n):
        capacity[i] = shares[i] / (alpha * max(capacity[i], least) + diagonal)

    _climb(factors, weights, work, tolerance, max_steps)
    n_members, entropy = 0, -np.log(mass)
    for i in range(n):
        if x[i] > 0:
            n_members += 1
            entropy -= x[i] * np.log(x[i] / shares[i])
    return n_members, entropy


@fast_kernel
def _climb(
    factors: Floats, weights: Floats, work: Floats, tolerance: float, max_steps: int
) -> None:
    x, payoffs, ahead, capacity = work[0], work[1], work[2], work[3]
    n = len(x)
    for i in range(n):
        ahead[i] = x[i]
    run = 0
    for _ in range(max_steps):
        for i in range(n):
            payoffs[i] = 0.0
        for k in range(len(factors)):
            if weights[k] > 0:
                _add_projection(factors[k], ahead, weights[k], payoffs)
        level = _water_level(payoffs, capacity)
        # Nesterov's momentum, dropped whenever it overshoots.
        momentum = run / (run + 3)
        moved, overshoot = 0.0, 0.0
        for i in range(n):
            new = max(payoffs[i] - level, 0.0) * capacity[i]
            step = new - x[i]
            moved += abs(step) + abs(new - ahead[i])
            overshoot += (ahead[i] - new) * step / capacity[i]
            x[i] = new
            ahead[i] = new + momentum * step
        if moved < tolerance:
            break
        run = 0 if overshoot > 0 else run + 1


@fast_kernel
def _add_projection(row: Floats, vector: Floats, weight: float, total: Floats) -> None:
    projection = 0.0
    for i in range(len(row)):
        projection += row[i] * vector[i]
    projection *= weight
    for i in range(len(row)):
        total[i] += projection * row[i]


@fast_kernel
def _water_level(payoffs: Floats, capacity: Floats) -> float:
    """Project on the simplex: the level with a mass of one above it, by Michelot's method."""
    level, n_above = -1e300, len(payoffs) + 1
    while True:
        volume, area, count = 0.0, 0.0, 0
        for i in range(len(payoffs)):
            wet = capacity[i] if payoffs[i] > level else 0.0
            volume += wet * payoffs[i]
            area += wet
            count += payoffs[i] > level
        if count >= n_above or count == 0:
            return level
        level, n_above = (volume - 1) / area, count
