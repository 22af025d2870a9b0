"""The record of a barrier run, from which the proof's quantities can be replayed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.samplers import potential
from activereg.spaces.base import Space


@dataclass(frozen=True, repr=False)
class Trace:
    """One run of the barrier method, on the scale of the final weights.

    `points`, `weights`, `alpha` and `alpha_k` have an entry for each of the s draws, repeats included.
    `lower`, `upper` and `eigenvalues` have s + 1: entry i is the state after i draws.
    """

    space: Space
    gamma: float
    points: Array
    weights: Array
    alpha: Array

    @property
    def lower(self) -> Array:
        """The lower barrier."""
        return potential.barriers(self.gamma, np.append(0, self.alpha.cumsum()))[0]

    @property
    def upper(self) -> Array:
        """The upper barrier."""
        return potential.barriers(self.gamma, np.append(0, self.alpha.cumsum()))[1]

    @cached_property
    def eigenvalues(self) -> Array:
        """The eigenvalues of G, ascending in each row. Replayed from the draws on first use, in O(s d³)."""
        gram = np.zeros((self.space.rank,) * 2)
        values = [gram.diagonal()]
        for row, weight in zip(self.space.basis(self.points), self.weights, strict=True):
            gram = gram + weight * np.outer(row.conj(), row)
            values.append(np.linalg.eigvalsh(gram))
        return np.array(values)

    @property
    def alpha_k(self) -> Array:
        """α_i K_i = sup w(x) τ(x), taken over every direction and not only the v(x): γ / λ_min(E)."""
        before = potential.repulsion(self.eigenvalues, self.lower[:, None], self.upper[:, None])[:-1]
        return self.gamma / before.min(axis=1)

    def density(self, draws: int, points: Any) -> Array:
        """Return D_i / D at `points`, where D_i is the law of the draw that follows the first `draws`."""
        if not 0 <= draws < len(self.points):
            raise ValueError(f"draws must be from 0 to {len(self.points) - 1}, not {draws}")
        rows = self.space.basis(self.points)[:draws]
        values, vectors = np.linalg.eigh((rows.conj().T * self.weights[:draws]) @ rows)
        repulsion = potential.repulsion(values, self.lower[draws], self.upper[draws])
        along_vectors = self.space.basis(self.space.as_points(points)) @ vectors
        return np.abs(along_vectors) ** 2 @ repulsion / repulsion.sum()

    def __repr__(self) -> str:
        return (
            f"Trace: {len(self.points):,} draws at γ = {self.gamma:.3g}, "
            f"barriers ending at {self.lower[-1]:.2f} and {self.upper[-1]:.2f}"
        )
