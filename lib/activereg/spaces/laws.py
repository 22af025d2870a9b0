"""A law D on the line, its orthonormal polynomials p_k, and the quantiles of mixtures of the laws p_k² D.

Every law is handled alike, through a fine table of its quantiles. These lie at the levels Φ(sinh t), for
evenly spaced t: they reach far into both tails, and the trapezoid rule in t converges very fast.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from warnings import catch_warnings

import numpy as np
import scipy.linalg

from activereg.arrays import Array, one_of
from activereg.saving import Saved

# Normal scores at which a table may end. Heavy tails need the last, where SciPy fails for some light ones.
TABLE_ENDS = 9, 18, 36
POINTS_PER_DEGREE, SIZES = 128, (2**12, 2**15)  # of a table, whose quantiles are then right to 1e-10
NEGLIGIBLE, TOLERABLE = 1e-10, 1e-3  # masses of Σ p_k² D at a table's ends
# With an unbounded law, τ reaches exp(2 degree) or more where D' has its mass, and τ² must not overflow.
MAX_UNBOUNDED_DEGREE = 150
SAVED_SCORES = np.linspace(-6, 6, 241)
NAMED = {
    "uniform": ("uniform", -1, 2),
    "chebyshev": ("arcsine", -1, 2),
    "gaussian": ("norm", 0, 1),
}  # in SciPy


@dataclass(frozen=True)
class Law(Saved):
    """What a model keeps of a law: x p_k = b_(k+1) p_(k+1) + a_k p_k + b_k p_(k−1), and some quantiles."""

    diagonal: Array  # a_0, ..., a_(degree−1)
    off_diagonal: Array  # b_1, ..., b_degree
    quantiles: Array  # at the levels Φ(SAVED_SCORES)

    def polynomials(self, x: Array) -> Array:
        """Return p_0(x), ..., p_degree(x) as rows. The recurrence is stable where monomials are not."""
        values = np.empty((len(self.diagonal) + 1, len(x)))
        values[0] = 1
        for k, row in enumerate(values[1:]):
            np.subtract(x, self.diagonal[k], out=row)
            if k:
                row *= values[k]
                row -= self.off_diagonal[k - 1] * values[k - 1]
            row *= 1 / self.off_diagonal[k]
        return values

    def ppf(self, levels: Array) -> Array:
        """Interpolate the quantile function."""
        from scipy.special import ndtri

        return np.interp(ndtri(levels), SAVED_SCORES, self.quantiles)


class QuantileTable:
    """A distribution as `points` with `masses`, fine enough for polynomials up to `degree`."""

    def __init__(self, measure: Any, degree: int, name: str) -> None:
        from scipy import stats

        if isinstance(measure, str):
            one_of(name, measure, NAMED)
            family, location, scale = NAMED[measure]
            measure = getattr(stats, family)(location, scale)
        self.distribution = measure
        self.ppf, self._isf, self.support = _methods(measure, name)
        if degree > MAX_UNBOUNDED_DEGREE and np.isinf(self.support).any():
            raise ValueError(f"degree is past the limit of {MAX_UNBOUNDED_DEGREE} for an unbounded law")
        with catch_warnings(action="ignore"), suppress(OverflowError):  # SciPy's, about far tails
            neglected = np.inf
            for last in TABLE_ENDS:
                scores, points, masses = self._table(last, np.clip(POINTS_PER_DEGREE * degree, *SIZES))
                diagonal, off_diagonal, shares = _lanczos(points, masses, degree)
                at_the_ends = shares[(scores < scores[0] + 1) | (scores > scores[-1] - 1)].sum()
                if at_the_ends < neglected:
                    self.points, self.masses, self.pdf = points, masses, measure.pdf(points)
                    neglected = at_the_ends
                    self.law = Law(diagonal, off_diagonal, self._quantiles(SAVED_SCORES))
                if neglected < NEGLIGIBLE:
                    break
        if neglected > TOLERABLE:
            raise ValueError(
                f"{name} has too heavy a tail: degree {degree} needs its moments up to order {2 * degree}, "
                "which are infinite or too large. Truncate the law, or lower the degree"
            )

    def _quantiles(self, scores: Array) -> Array:
        from scipy.special import ndtr

        return np.append(self.ppf(ndtr(scores[scores < 0])), self._isf(ndtr(-scores[scores >= 0])))

    def _table(self, last: float, size: int) -> tuple[Array, Array, Array]:
        """Return normal scores up to ±last with their points and masses, as far as SciPy can follow."""
        t = np.linspace(-1, 1, size) * np.arcsinh(last)
        scores = np.sinh(t)
        points, masses = self._quantiles(scores), np.exp(-(scores**2) / 2) * np.cosh(t)
        stalled = (np.gradient(points) <= 0) & np.isinf(np.where(scores < 0, *self.support))
        known = np.isfinite(points) & ~stalled
        return scores[known], points[known], masses[known] / masses[known].sum()

    def suprema(self) -> Array:
        """Return the supremum of each p_k²."""
        if np.isinf(self.support).any():
            return np.append(1, np.full_like(self.law.diagonal, np.inf))
        return np.max(self.law.polynomials(np.append(self.support, self.points[::32])) ** 2, axis=1)


def _methods(measure: Any, name: str) -> tuple[Any, Any, Array]:
    """Return the ppf, isf and support of a SciPy distribution of either style."""
    try:
        ppf, isf = (measure.ppf, measure.isf) if hasattr(measure, "ppf") else (measure.icdf, measure.iccdf)
        support = np.array(measure.support(), dtype=float).reshape(2)
        is_continuous = measure.pdf(ppf(0.3)) != np.inf  # a discrete law's is infinite or missing
    except (AttributeError, TypeError, ValueError):
        is_continuous = False
    if not is_continuous:
        wanted = "one continuous SciPy distribution with its parameters, such as scipy.stats.norm(10, 2)"
        raise ValueError(f"{name} must be {wanted}. For discrete inputs, list the candidates in a Pool")
    if not support[0] < support[1]:
        raise ValueError(f"{name} has invalid parameters, such as a scale that is not positive")
    return ppf, isf, support


def _lanczos(points: Array, masses: Array, degree: int) -> tuple[Array, Array, Array]:
    """Return the recurrence's coefficients, and each point's mass under Σ p_k² D."""
    diagonal, off_diagonal, shares = np.zeros(degree), np.zeros(degree), masses.copy()
    previous, current = np.zeros_like(masses), np.sqrt(masses)
    for k in range(degree):
        diagonal[k] = current @ (points * current)
        following = (points - diagonal[k]) * current - off_diagonal[k - 1] * previous
        off_diagonal[k] = scipy.linalg.norm(following, check_finite=False)
        previous, current = current, following / off_diagonal[k]
        shares += current**2
    return diagonal, off_diagonal, shares


class Mixtures:
    """The mixtures of some laws, each given by a row of its density against D at a table's points."""

    def __init__(self, table: QuantileTable, densities: Array) -> None:
        masses = densities * table.masses
        # The trapezoid rule with Euler and Maclaurin's correction.
        cdf = masses.cumsum(axis=1) - masses / 2 - np.gradient(masses, axis=1) / 12
        self._cdf = np.maximum.accumulate(cdf, axis=1)
        self._pdf = densities * np.minimum(table.pdf, 1e100)
        self._points = table.points

    def quantiles(self, levels: Array, weights: Array) -> Array:
        """Invert each level's mixture, whose weights are a column that sums to 1."""

        def mixed(values: Array, places: Array) -> Array:
            return np.einsum("km,km->m", weights, values.take(places, axis=1, mode="clip"))

        cell, last = np.zeros(len(levels), dtype=int), len(self._points) - 2
        for stride in 2 ** np.arange(last.bit_length())[::-1]:
            cell += stride * (mixed(self._cdf, cell + stride) <= levels).astype(int)
        cell = np.minimum(cell, last)
        start, below = self._points[cell], mixed(self._cdf, cell)
        width = self._points[cell + 1] - start
        mass = np.maximum(mixed(self._cdf, cell + 1) - below, 1e-200)
        share = np.clip((levels - below) / mass, 0, 1)
        # Hermite's cubic through the cell's ends. It rises throughout if no slope is over 3 times the mean.
        left, right = (mass / np.maximum(width * mixed(self._pdf, end), mass / 3) for end in (cell, cell + 1))
        return start + width * share * (1 + (1 - share) * ((1 - share) * (left - 1) - share * (right - 1)))
