"""The likelihood of y = trend · c + g(z) + noise, for a Gaussian process g and a flat prior on c.

Nothing here knows which kernel g has. Covariances are in units of an overall variance, which is estimated.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.geometry import cells


class Likelihood:
    """The restricted likelihood of labels that fall in independent groups, by generalised least squares.

    `covariances` has a matrix for each of the `groups` of positions, with the noise on its diagonal.
    Below, P is the labels' precision once c is integrated out.

    Attributes
    ----------
    coefficients : array
        The estimate of c.
    duals : array
        P y, the weight of each label's kernel in the posterior mean of g.
    variance, deviance : float
        The most likely overall variance, and −2 log likelihood there, up to a constant.
    """

    def __init__(
        self, covariances: Sequence[Array], groups: Sequence[Array], trend: Array, labels: Array
    ) -> None:
        self._groups, self._factors = groups, [_cholesky(covariance) for covariance in covariances]
        self._weighted_trend = self._solve(trend)
        information = self._weighted_trend.conj().T @ trend
        # A vague prior settles the directions of c that the labels miss.
        self._factor = _cholesky(information + 1e-11 * information.trace().real * np.eye(len(information)))
        self.coefficients = linalg.cho_solve((self._factor, True), self._weighted_trend.conj().T @ labels)

        rest = labels - trend @ self.coefficients
        self.duals = self._solve(rest)
        degrees_of_freedom = len(labels) - trend.shape[1]
        self.variance = max(np.vdot(rest, self.duals).real / degrees_of_freedom, 1e-100)
        diagonals = np.concatenate([factor.diagonal().real for factor in [*self._factors, self._factor]])
        self.deviance = 2 * np.log(diagonals).sum() + degrees_of_freedom * np.log(self.variance)

    def gradients(self) -> list[Array]:
        """Return the deviance's gradient in each group's covariance matrix."""
        gradients = []
        for root, group in zip(self._inverse_factors, self._groups, strict=True):
            rows = np.vstack([self._trend_part[:, group], self.duals[group].conj() / np.sqrt(self.variance)])
            gradients.append(root.T @ root - (rows.conj().T @ rows).real)
        return gradients

    def leave_one_out(self) -> tuple[Array, Array]:
        """Return each label less its prediction from the others, and the variance of that residual."""
        with_known_trend = np.empty(len(self.duals))
        for root, group in zip(self._inverse_factors, self._groups, strict=True):
            with_known_trend[group] = np.einsum("ij,ij->j", root, root)
        precision = with_known_trend - np.linalg.norm(self._trend_part, axis=0) ** 2
        # The floor is for a label that alone fixes a direction of c: it says nothing of the error.
        precision = np.maximum(precision, 1e-6 * with_known_trend)
        return self.duals / precision, self.variance / precision

    def _solve(self, values: Array) -> Array:
        solved = np.empty_like(values)
        for factor, group in zip(self._factors, self._groups, strict=True):
            solved[group] = linalg.cho_solve((factor, True), values[group], check_finite=False)
        return solved

    @cached_property
    def _inverse_factors(self) -> list[Array]:
        return [linalg.lapack.dtrtri(factor, lower=True)[0] for factor in self._factors]

    @cached_property
    def _trend_part(self) -> Array:
        """The matrix T for which P is the inverse covariance less T* T."""
        adjoint = self._weighted_trend.conj().T
        return linalg.solve_triangular(self._factor, adjoint, lower=True, check_finite=False)


def near_groups(places: Array, most: int) -> list[Array]:
    """Split positions into groups of near places, the same way every time."""
    order, bounds = cells(places, most, np.random.default_rng(0))
    return [order[start:stop] for start, stop in pairwise(bounds)]


def with_noise(covariance: Array, noise: float) -> Array:
    """Add the noise's variance to the diagonal in place, with a little more to outweigh rounding."""
    covariance.flat[:: len(covariance) + 1] += noise + 1e-13 * covariance.diagonal()
    return covariance


def _cholesky(matrix: Array) -> Array:
    return linalg.cholesky(matrix, lower=True, check_finite=False)
