"""Samples of a signal, and the noise that they are fitted under."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre
from scipy.linalg import cholesky_banded, get_lapack_funcs, norm

from activereg.arrays import Array

MIN_SCORE = 1.5  # a z-score of the autocorrelation, under which the grid of noise models is spared
CORRELATIONS = (0.25, 0.5, 0.8, 0.95, 0.995)  # that grid, with lengths from a quarter of a gap to the record
LENGTHS = 12
MIN_GAIN = 5  # in log likelihood, which independent noise reaches about once in 1,000


@dataclass
class Samples:
    """Values `y` at increasing times `t`, to be fitted by a polynomial of degree `trend` and tones in `band`.

    The fit sees the times as `x`, from −1/2 to 1/2, so its frequencies are in cycles per record.
    Across a gap in x, the weighted noise is correlated by correlation × exp(−gap / length): it is an
    Ornstein-Uhlenbeck process plus independent noise. A matrix W whitens it, in O(n).
    """

    t: Array
    y: Array
    weights: Array
    trend: int
    band: tuple[float, float]
    reference_time: float = 0
    correlation: float = 0
    length: float = 1

    def __post_init__(self) -> None:
        self.real = not np.iscomplexobj(self.y)
        self.span = self.t[-1] - self.t[0]
        self.x = (self.t - self.t[0]) / self.span - 0.5
        self.reference_x = (self.reference_time - self.t[0]) / self.span - 0.5
        self.independent_frequencies = 3 * (self.band[1] - self.band[0] + 1)
        self.root_weights = diagonal = np.sqrt(self.weights / self.weights.sum())
        if self.correlation:
            # Taking from each value the decayed one before it, by a matrix D, leaves a tridiagonal
            # covariance L Lᵀ. So W = L⁻¹ D √weights. D and L are bidiagonal, in LAPACK's banded form.
            decay, nugget = np.exp(-np.diff(self.x, prepend=-np.inf) / self.length), 1 - self.correlation
            self._difference = np.array([np.ones(self.x.size), -np.roll(decay, -1)])
            variance = self.correlation * (1 - decay**2) + nugget * (1 + decay**2)
            self._factor = cholesky_banded([variance, nugget * self._difference[1]], lower=True)
            diagonal = diagonal / self._factor[0]
        self.root_determinant = np.exp(np.log(diagonal).mean())  # the n-th root of W's

    @cached_property
    def trend_basis(self) -> Array:
        """Orthonormal rows that span the whitened polynomials."""
        return np.linalg.qr(self.whiten(legendre.legvander(2 * self.x, self.trend).T).T).Q.T

    @cached_property
    def unit(self) -> float:
        """The norm of y, whitened and detrended, in which a fit measures amplitudes."""
        return norm(self.detrend(self.whiten(self.y)))

    @cached_property
    def target(self) -> Array:
        """y, whitened and detrended, with a norm of 1; or 0 if only rounding is left."""
        if self.unit <= 1e-15 * np.abs(self.y).max():
            return np.zeros_like(self.y)
        return self.detrend(self.detrend(self.whiten(self.y))) / self.unit  # twice, for a huge trend

    def degrees_of_freedom(self, tones: int) -> int:
        """Count the real numbers that the samples hold beyond the trend and that many tones."""
        return (self.x.size - self.trend - 1) * (1 if self.real else 2) - 3 * tones

    def regressors(self, waves: Array) -> Array:
        """Whiten and detrend complex waves, or their real parts if y is real."""
        return self.detrend(self.whiten(waves.real if self.real else waves))

    def detrend(self, whitened: Array) -> Array:
        """Project the trend out along the last axis, in place."""
        rows = whitened.reshape(-1, self.x.size)
        whitened -= np.dot(rows @ self.trend_basis.T, self.trend_basis).reshape(whitened.shape)
        return whitened

    def whiten(self, values: Array) -> Array:
        """Apply W along the last axis."""
        values = values * self.root_weights
        if self.correlation:
            values = _solve(self._factor, values + np.roll(self._difference[1] * values, 1, axis=-1), "N")
        return values

    def whiten_transposed(self, values: Array) -> Array:
        """Apply the transpose of W."""
        if self.correlation:
            values = _transposed_times(self._difference, _solve(self._factor, values, "T"))
        return values * self.root_weights

    def unwhiten_transposed(self, values: Array) -> Array:
        """Undo `whiten_transposed`."""
        values = values / self.root_weights
        if self.correlation:
            values = _transposed_times(self._factor, _solve(self._difference, values, "T"))
        return values


def with_likeliest_noise(samples: Samples, weighted_residual: Array) -> Samples:
    """Return the samples under the noise that makes the residual most likely.

    The weights may be inverse variances, or those of a design, whose samples are all as noisy.
    """

    def level(modelled: Samples) -> float:
        return norm(modelled.whiten(noise)) / modelled.root_determinant

    noise = weighted_residual / samples.root_weights
    independent = min(samples, replace(samples, weights=np.ones(noise.size)), key=level)
    whitened = independent.whiten(noise)
    products = whitened[1:] * whitened[:-1].conj()
    if products.sum().real <= MIN_SCORE * norm(products):
        return independent
    lengths = np.geomspace(0.25 / noise.size, 1, LENGTHS)
    grid = (replace(independent, correlation=c, length=length) for c in CORRELATIONS for length in lengths)
    best = min(grid, key=level)
    return best if noise.size * np.log(level(independent) / level(best)) > MIN_GAIN else independent


def _solve(bands: Array, values: Array, transpose: str) -> Array:
    columns = values.reshape(-1, values.shape[-1]).T
    if not columns.size:
        return values
    solved = get_lapack_funcs("tbtrs", [columns])(bands, columns, uplo="L", trans=transpose)[0]
    return solved.T.reshape(values.shape)


def _transposed_times(bands: Array, values: Array) -> Array:
    return bands[0] * values + bands[1] * np.roll(values, -1, axis=-1)
