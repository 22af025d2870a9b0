"""Many runs of an independent sampler at once, each watched as its sample grows."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from activereg.arrays import Array
from activereg.designs.weighted import SINGULAR
from activereg.samplers import independent
from activereg.studies.problems import Problem

# The most numbers that one block of basis rows may hold.
BLOCK = 2_000_000


class Runs:
    """`trials` runs of "uniform" or "leverage" sampling with the paper's fit, stopped at each of `counts`.

    Results have a row for each count and a column for each trial. Every draw gets a label of its own.
    """

    def __init__(
        self, problem: Problem, method: str, counts: ArrayLike, trials: int, rng: "np.random.Generator"
    ) -> None:
        self.problem, self.counts = problem, np.unique(np.ceil(counts).astype(int))
        space = problem.space
        # Σ w v (v, r)*, which is G with the noise sum as a last column.
        sums = np.zeros((len(self.counts), trials, space.rank, space.rank + 1))
        block = max(1, BLOCK // (trials * space.rank))
        for index, added in enumerate(np.diff(self.counts, prepend=0)):
            for done in range(0, added, block):
                points, weights = getattr(independent, method)(space, trials * min(block, added - done), rng)
                basis = space.basis(points)
                rows = np.column_stack([basis, problem.labels(points, rng) - basis @ problem.best])
                weighted = (basis * (len(weights) * weights)[:, None]).reshape(trials, -1, space.rank)
                sums[index] += weighted.mT @ rows.reshape(trials, -1, space.rank + 1)
        sums = sums.cumsum(axis=0) / self.counts[:, None, None, None]
        self._gram, self._noise_sum = sums[..., :-1], sums[..., -1]

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """λ_min and λ_max of G."""
        values = np.linalg.eigvalsh(self._gram)
        return values[..., 0], values[..., -1]

    @property
    def noise(self) -> Array:
        """|Σ w r v|² / ‖r‖², which the excess would be if G were I."""
        return np.sum(self._noise_sum**2, axis=-1) / self.problem.loss

    @cached_property
    def excess(self) -> Array:
        """The excess of the fit; a direction that no point sees is counted as fitted exactly."""
        ridge = SINGULAR * np.eye(self._gram.shape[-1])
        errors = np.linalg.solve(self._gram + ridge, self._noise_sum[..., None])[..., 0]
        return self.problem.excess(self.problem.best + errors)

    def needed(self, epsilon: float) -> Array:
        """Return the count from which each run's excess stays under `epsilon`; the last, if none."""
        stays_under = np.logical_and.accumulate(self.excess[::-1] <= epsilon)  # from the last count back
        return self.counts[-np.maximum(stays_under.sum(axis=0), 1)]
