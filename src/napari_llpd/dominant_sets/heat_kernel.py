"""The heat kernel exp(−Lt) of a lattice whose cells have masses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import SuperLU, splu

from ..execution import checkpoint
from .lattice import Lattice

SPARE_MODES = 8
N_INVERSE_ITERATIONS = 4
# Makes the Laplacian invertible; relative to its mean diagonal.
SHIFT = 1e-7
N_WALK_STEPS = 128


class HeatKernel(NamedTuple):
    """Eigenpairs Lφ = λMφ, slowest first, with a row of `modes` for each.

    The modes have unit mean square, so the first is constant at ±1. Heat that starts as the
    distribution x has, at time t, the density Σ exp(−λt) φ φ′x relative to the even one.
    """

    rates: NDArray[np.float64]
    modes: NDArray[np.float64]


def heat_kernel(lattice: Lattice, n_modes: int, seed: int = 0) -> HeatKernel:
    """The slowest modes of a connected lattice of two or more cells.

    A fixed number of inverse iterations on a block cannot fail, and finds repeated eigenvalues.
    The slow modes, which dominate the kernel, converge first.
    """
    masses = lattice.masses[:, np.newaxis]
    roots = np.sqrt(masses)
    laplacian = lattice.laplacian()
    n_columns = n_modes + SPARE_MODES
    if len(masses) <= 3 * n_columns:
        basis = np.eye(len(masses)) / roots
    else:
        inverse = _factorised(lattice, SHIFT * laplacian.trace() / masses.sum())
        basis = np.random.default_rng(seed).uniform(-1, 1, (len(masses), n_columns))
        for iteration in range(N_INVERSE_ITERATIONS):
            checkpoint()
            # The constant mode is known, and would swamp the others.
            basis = inverse.solve(masses * (basis - lattice.masses @ basis / masses.sum()))
            if iteration % 2:
                basis = np.linalg.qr(np.hstack([roots, roots * basis[:, : n_columns - 1]]))[0]
                basis /= roots
    rates, rotation = np.linalg.eigh(basis.T @ (laplacian @ basis))
    rates[0] = 0
    modes = rotation[:, :n_modes].T @ basis.T * np.sqrt(masses.sum())
    return HeatKernel(rates[:n_modes], np.ascontiguousarray(modes))


def walk(lattice: Lattice, start: int, time: float) -> NDArray[np.float64]:
    """The probability of finding in each cell, at `time`, a walker that left cell `start`.

    Implicit Euler steps keep it positive at short times, where a few modes would ripple.
    """
    chances = np.zeros(len(lattice.masses))
    chances[start] = 1
    pace = (lattice.conductances[:, np.newaxis] / lattice.masses[lattice.pairs]).max(initial=0)
    if time * pace < 1e-12:
        return chances
    # Any longer and the shift would be lost in rounding; the walk has settled by then.
    shift = N_WALK_STEPS / min(time, 1e12 / pace)
    inverse = _factorised(lattice, shift)
    for _ in range(N_WALK_STEPS):
        chances = shift * lattice.masses * inverse.solve(chances)
    return chances / chances.sum()


def _factorised(lattice: Lattice, shift: float) -> SuperLU:
    return splu(
        lattice.laplacian(shift),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
