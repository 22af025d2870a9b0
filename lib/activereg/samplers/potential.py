"""The barrier method's two barriers, and its matrix G, held so that a step is cheap."""

from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs

from activereg.arrays import Array
from activereg.spaces.base import Space

SMALL_RANK = 16  # under this, an eigendecomposition at every step is quicker than the calls that avoid it


def barriers(gamma: float, progress: Any) -> tuple[Any, Any]:
    """Return (l, u) once the steps' α add up to `progress`."""
    return (progress - gamma / (1 - gamma)) / (1 + gamma), (progress + gamma / (1 + gamma)) / (1 - gamma)


def repulsion(values: Array, lower: Any, upper: Any) -> Array:
    """Return the eigenvalues of E from those of G."""
    return 1 / (upper - values) + 1 / (values - lower)


class Gram:
    """G, held as an eigendecomposition and the rows W that were added since it was made.

    Woodbury's identity gives (zI − G)⁻¹ = R + Z*Z, where R = (z − values)⁻¹ is diagonal and Z = L⁻¹WR
    with LL* = I − WRW*. Folding W in after about d^(2/3) steps makes a step cost O(d^(7/3)), not O(d³).
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.values = np.zeros(space.rank)
        self._vectors = np.eye(space.rank)
        self._recent: list[Array] = []
        self._capacity = 0 if space.rank < SMALL_RANK else round(1.3 * space.rank ** (2 / 3))
        self._stale_at = -np.inf

    def directions(self, points: Array) -> tuple[Any, Array]:
        """Return each point's v / |v|, and its τ."""
        rows = self.space.basis(points)
        lengths = np.linalg.norm(rows, axis=1)
        return rows / lengths[:, None], lengths**2

    def move(self, lower: float, upper: float) -> tuple[float, float]:
        """Place the barriers, and return Φ and a bound on the eigenvalues of E."""
        if len(self._recent) > self._capacity or lower > self._stale_at:
            self._fold()
            self._stale_at = (lower + self.values[0]) / 2  # R is only of use while l stays clear of `values`
        self._repulsion = repulsion(self.values, lower, upper)
        potential, bound = self._repulsion.sum(), self._repulsion.max()
        if self._recent:
            recent = np.array(self._recent)
            self._above, self._below = self._correction(recent, upper), self._correction(recent, lower)
            potential += _square(self._above) - _square(self._below)
            bound += _square(self._above @ self._above.conj().T) ** 0.5
        return potential, bound

    def gain(self, direction: Array) -> float:
        """Return v*Ev for a direction."""
        column = (direction @ self._vectors).conj()
        gain: Any = np.vdot(column, self._repulsion * column).real
        if self._recent:
            gain += _square(self._above @ column) - _square(self._below @ column)
        return gain

    def add(self, direction: Array, amount: float) -> None:
        """Add amount × v v* to G."""
        self._recent.append(amount**0.5 * (direction @ self._vectors))

    def _correction(self, recent: Array, barrier: float) -> Array:
        scaled = recent / (barrier - self.values)
        cholesky, invert = get_lapack_funcs(("potrf", "trtri"), (recent,))
        factor = cholesky(np.eye(len(recent)) - scaled @ recent.conj().T, lower=True)[0]
        return invert(factor, lower=True)[0] @ scaled

    def _fold(self) -> None:
        if self._recent:
            recent = np.array(self._recent)
            self.values, rotation = np.linalg.eigh(np.diag(self.values) + recent.conj().T @ recent)
            self._vectors = self._vectors @ rotation
            self._recent.clear()


def _square(array: Array) -> Any:
    return np.vdot(array, array).real
