"""Leverage sampling with chosen shares for the strata of a pool, and what any shares are worth."""

import numpy as np

from activereg.arrays import Array
from activereg.fitting import least_squares
from activereg.spaces.pool import Pool
from activereg.studies.problems import Problem


class Stratified(Problem):
    """A real pool whose rows lie in numbered strata, with labels `mean` + `spread` × fresh normal noise.

    Attributes
    ----------
    leverage_shares : ndarray
        π, the share of leverage sampling's draws in each stratum.
    oracle_shares : ndarray
        The shares that make the noise sum least.
    """

    def __init__(self, pool: Pool, stratum_of: Array, mean: Array, spread: Array) -> None:
        super().__init__(pool, mean.take, spread.take)
        self._basis = pool.basis(np.arange(pool.size))
        self.leverage_shares = np.bincount(stratum_of, pool.leverage) / pool.rank
        squares = (mean - self._basis @ self.best) ** 2 + spread**2
        self._noise = np.bincount(stratum_of, squares) / pool.size / self.leverage_shares  # μ
        self.oracle_shares = self.neyman(self._noise)
        self._rows = [np.flatnonzero(stratum_of == stratum) for stratum in range(len(self._noise))]
        self._tau = pool.size * pool.leverage

    def neyman(self, noise: Array) -> Array:
        """Return the shares in proportion to π √μ, for an estimate of μ."""
        shares = self.leverage_shares * np.sqrt(noise)
        return shares / shares.sum()

    def factor(self, shares: Array) -> float:
        """Return the noise sum's mean square under these shares, over that under leverage sampling."""
        return float(np.sum(self.leverage_shares**2 * self._noise / shares) / self.loss)

    def draw(self, stratum: int, count: int, rng: "np.random.Generator") -> tuple[Array, Array, Array]:
        """Draw rows of one stratum by leverage. Return their basis, their labels, and d / τ."""
        tau = self._tau[self._rows[stratum]]
        rows = rng.choice(self._rows[stratum], count, p=tau / tau.sum())
        return self._basis[rows], self.labels(rows, rng), self.space.rank / self._tau[rows]

    def fit_shares(self, shares: Array, budget: int, rng: "np.random.Generator") -> Array:
        """Draw independently with these shares, and return the coordinates of the weighted fit."""
        counts = rng.multinomial(budget, shares)
        draws = [self.draw(stratum, count, rng) for stratum, count in enumerate(counts)]
        basis, labels, weights = map(np.concatenate, zip(*draws, strict=True))
        return least_squares.solve(basis, weights * np.repeat(self.leverage_shares / shares, counts), labels)
