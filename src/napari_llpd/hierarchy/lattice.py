"""The weighted mesh on which heat diffuses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


class Lattice(NamedTuple):
    """Cells with their `masses`, and a row of the other arrays for each pair that touches.

    `conductances` carry the heat. `borders` and `gradients` are the length and the strength of
    the boundary that a cut between the pair would draw; an average gradient is 1.
    """

    masses: NDArray[np.float64]
    pairs: NDArray[np.intp]
    conductances: NDArray[np.float64]
    borders: NDArray[np.float64]
    gradients: NDArray[np.float64]

    def edges(self, chosen: NDArray[np.intp]) -> "Lattice":
        """The same cells with only the `chosen` pairs, in that order."""
        return Lattice(
            self.masses,
            self.pairs.take(chosen, axis=0),
            self.conductances[chosen],
            self.borders[chosen],
            self.gradients[chosen],
        )

    def part(self, inside: NDArray[np.bool_]) -> "Lattice":
        """The cells `inside`, renumbered, with the pairs among them in their present order."""
        kept = self.edges((inside[self.pairs[:, 0]] & inside[self.pairs[:, 1]]).nonzero()[0])
        return Lattice(self.masses[inside], (inside.cumsum() - 1)[kept.pairs], *kept[2:])

    def laplacian(self, shift: float = 0.0) -> sparse.csc_array:
        """D − W, plus `shift` times the masses on the diagonal."""
        n = len(self.masses)
        first, second = self.pairs.T
        cells = np.arange(n)
        degrees = np.bincount(self.pairs.ravel(), self.conductances.repeat(2), n)
        values = [-self.conductances, -self.conductances, degrees + shift * self.masses]
        places = np.concatenate([first, second, cells]), np.concatenate([second, first, cells])
        return sparse.csc_array((np.concatenate(values), places), shape=(n, n))
