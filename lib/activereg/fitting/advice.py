"""How the excess falls with the number of labels, before any is bought."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from activereg.arrays import Array
from activereg.inclusion import floored
from activereg.saving import Saved
from activereg.spaces.base import Space, require_space


@dataclass(frozen=True)
class LearningCurve(Saved):
    """The default method's mean excess at rising budgets, for noisy residuals in some space."""

    budgets: Array
    excesses: Array
    rank: int
    size: int | None

    def excess(self, budgets: Array) -> Array:
        """Return the excess at other budgets."""
        return np.interp(-1 / budgets, -1 / self.budgets, self.excesses)

    def labels_needed(self, excess: float) -> int:
        """Return the least budget, from the rank on, that has at most this excess."""
        needed = 1 / np.interp(excess, self.excesses[::-1], 1 / self.budgets[::-1])
        return max(self.rank, math.ceil(needed - 1e-6))


def labels_needed(space: Space, excess: float) -> int:
    """Return the budget at which the default `select` and `fit` expect at most this excess.

    The excess is the fit's mean squared error over the best fit's, minus 1: an RMSE 5% over the best is an
    excess of 0.1025. The answer, about d / excess + d / 2, is for residuals that are pure noise. Residuals
    with any smooth part, as in most real tables, need fewer labels.
    """
    if isinstance(excess, bool) or not isinstance(excess, Real) or not 1e-6 <= float(excess) < math.inf:
        raise ValueError(f"excess must be a finite number of at least 1e-6, not {excess!r}")
    return learning_curve(require_space(space)).labels_needed(excess)


def learning_curve(space: Space) -> LearningCurve:
    """Return the variance Σ mass² τ (1/p − 1) of samples of each size, with inclusion probabilities p."""
    _, mass, tau = space.candidates(4096, np.random.default_rng(0))
    density = floored(mass, tau)
    # Points of nearly equal density are taken together, so that a large pool is read only once.
    group = (20 * np.log(density / density.min())).astype(int)
    is_used = np.bincount(group) > 0
    tau_mass = np.bincount(group, mass * tau)[is_used]
    density_mass = np.bincount(group, mass * density)[is_used]
    mass = np.bincount(group, mass)[is_used]

    scales = np.geomspace(1, 10 / space.point_mass, 600)[:, None]
    probabilities = np.minimum(1, scales * space.point_mass * density_mass / mass)
    budgets = probabilities @ mass / space.point_mass
    variances = (1 / probabilities - 1) @ tau_mass * space.point_mass
    # Near the rank, the sample's Gram matrix is far from I, which magnifies the noise until the fit shrinks.
    magnified = variances * np.sqrt(budgets / np.maximum(budgets - space.rank, budgets / 4))
    return LearningCurve(budgets, magnified, space.rank, space.size)
