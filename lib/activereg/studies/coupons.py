"""The instance behind the lower bounds: a table whose columns mark groups of rows, the coupons."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from activereg.arrays import Array, whole_number
from activereg.designs.design import Design
from activereg.samplers import independent
from activereg.samplers.potential import repulsion
from activereg.spaces.pool import Pool

BLANK = -1


class Coupons(Pool):
    """The pool in which row i has a 1 in column `coupon[i]` and zeros elsewhere, or only zeros if `BLANK`.

    Every G is diagonal. So the leverage, the barrier method and the fit have closed forms, which make
    thousands of dimensions cheap.
    """

    def __init__(self, coupon: Array) -> None:
        rows = np.flatnonzero(coupon != BLANK)
        _, columns, self._copies = np.unique(coupon[rows], return_inverse=True, return_counts=True)
        self.coupon = np.full(len(coupon), BLANK)
        self.coupon[rows] = columns
        shape = (len(coupon), len(self._copies))
        super().__init__(sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape))

    @classmethod
    def even(cls, rank: int, max_tau: int, copies: int = 1) -> "Coupons":
        """Return `copies` repeats of `max_tau` rows, of which the first `rank` are different coupons."""
        rows = np.arange(whole_number("max_tau", max_tau, least=whole_number("rank", rank)))
        return cls(np.tile(np.where(rows < rank, rows, BLANK), copies))

    @property
    def rank(self) -> int:  # type: ignore[override]
        return self.width

    @cached_property
    def leverage(self) -> Array:
        return np.where(self.coupon == BLANK, 0, 1 / self._copies[self.coupon])

    def barrier_state(self) -> "Diagonal":
        return Diagonal(self)

    def eigenvalues(self, points: Array, weights: Array) -> Array:
        """Return the diagonal of G, without the d × d matrix that `Design.spectrum` builds."""
        return self._totals(points, weights * self.tau(points))

    def excess(self, designs: Sequence[Design], y: Array) -> Array:
        """Return the excess of the paper's fit on each design, for the labels `y` of all rows."""
        best = self._means(np.arange(self.size), np.ones(self.size), y)
        noise = y - np.where(self.coupon == BLANK, 0, best[self.coupon])
        fits = np.array([self._means(design.points, design.weights, y) for design in designs])
        return (fits - best) ** 2 @ self._copies / (noise @ noise)

    def _means(self, points: Array, weights: Array, y: Array) -> Array:
        """Fit by least squares: each coupon's weighted mean label, or 0 if it is missed."""
        total = self._totals(points, weights)
        return self._totals(points, weights * y[points]) / np.where(total > 0, total, 1)

    def _totals(self, points: Array, values: Array) -> Array:
        return np.bincount(self.coupon[points] - BLANK, values, self.rank + 1)[1:]


class Diagonal:
    """The methods of `potential.Gram` for a diagonal G. A direction is a coupon, and a step costs O(d)."""

    def __init__(self, space: Coupons) -> None:
        self.space = space
        self.values = np.zeros(space.rank)

    def directions(self, points: Array) -> tuple[list[int], Array]:
        return self.space.coupon[points].tolist(), self.space.tau(points)

    def move(self, lower: float, upper: float) -> tuple[float, float]:
        self._repulsion = repulsion(self.values, lower, upper)
        return self._repulsion.sum(), self._repulsion.max()

    def gain(self, coupon: int) -> float:
        return self._repulsion[coupon]

    def add(self, coupon: int, amount: float) -> None:
        self.values[coupon] += amount


def offset_labels(space: Coupons, offset: float | Array, rng: "np.random.Generator") -> Array:
    """Return a label for every row: `offset` plus a standard normal number on a coupon, and 0 on a blank."""
    return np.where(space.coupon == BLANK, 0, offset + rng.standard_normal(space.size))


def waits(space: Coupons, method: str, trials: int, rng: "np.random.Generator") -> Array:
    """Return the draws that each run of "uniform" or "leverage" sampling takes to see every coupon."""
    sampler = getattr(independent, method)
    first_seen = np.full((trials, space.rank), np.inf)
    block = round(space.max_tau) if method == "uniform" else space.rank
    done = 0
    while (waiting := np.flatnonzero(np.isinf(first_seen).any(axis=1))).size:
        points, _ = sampler(space, len(waiting) * block, rng)
        coupons = space.coupon[points].reshape(-1, block)
        run, draw = np.nonzero(coupons != BLANK)
        np.minimum.at(first_seen, (waiting[run], coupons[run, draw]), done + draw + 1.0)
        done += block
    return first_seen.max(axis=1)
