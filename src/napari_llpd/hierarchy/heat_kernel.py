"""The heat kernel exp(−Lt) of a lattice whose cells have masses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.sparse.linalg import SuperLU, splu

from ..runtime import checkpoint, fast_kernel
from .lattice import Lattice

SPARE_MODES = 8
N_INVERSE_ITERATIONS = 4
# Makes the Laplacian invertible; relative to its mean diagonal.
SHIFT = 1e-7
N_EULER_STEPS = 128
# Wider blocks wake the threads of BLAS, which at these sizes costs several times the work itself.
# So do its QR, matrix product and default eigensolver, which `heat_kernel` avoids.
SOLVED_AT_ONCE = 9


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
    masses, laplacian = lattice.masses, lattice.laplacian()
    shares = masses / masses.sum()
    n_rows = n_modes + SPARE_MODES
    if len(masses) <= 3 * n_rows:
        basis = np.diag(shares**-0.5)
    else:
        inverse = _factorised(lattice, SHIFT * laplacian.trace() / masses.sum())
        basis = np.random.default_rng(seed).uniform(-1, 1, (n_rows, len(masses)))
        basis[0] = 1
        _orthonormalise(basis, shares)
        for _ in range(N_INVERSE_ITERATIONS):
            for start in range(1, n_rows, SOLVED_AT_ONCE):
                checkpoint()
                rows = basis[start : start + SOLVED_AT_ONCE]
                rows[:] = inverse.solve((rows * masses).T).T
            _orthonormalise(basis, shares)
    energies = np.einsum("in,jn->ij", basis, np.ascontiguousarray(basis @ laplacian))
    rates, rotation = eigh(energies / masses.sum(), driver="ev")
    rates[0] = 0
    modes = np.einsum("ik,in->kn", rotation[:, :n_modes], basis, order="C")
    return HeatKernel(rates[:n_modes], modes)


@fast_kernel
def _orthonormalise(basis: NDArray[np.float64], shares: NDArray[np.float64]) -> None:
    """Modified Gram–Schmidt on the rows, with `shares` as the weights of the inner product."""
    for k in range(len(basis)):
        row = basis[k]
        for j in range(k + 1):
            other, product = basis[j], 0.0
            for i in range(len(row)):
                product += shares[i] * row[i] * other[i]
            if j < k:
                for i in range(len(row)):
                    row[i] -= product * other[i]
            else:
                scale = 1 / np.sqrt(product)
                for i in range(len(row)):
                    row[i] *= scale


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
    shift = N_EULER_STEPS / min(time, 1e12 / pace)
    inverse = _factorised(lattice, shift)
    for _ in range(N_EULER_STEPS):
        chances = shift * lattice.masses * inverse.solve(chances)
    return chances / chances.sum()


def _factorised(lattice: Lattice, shift: float) -> SuperLU:
    return splu(
        lattice.laplacian(shift),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
