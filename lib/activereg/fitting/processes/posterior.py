"""A Gaussian process given labels: y = trend · c + g(z) + noise, with a flat prior on the coefficients c.

Nothing here knows which kernel g has. Covariances are in units of an overall variance, which is estimated.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.geometry import cells, squared_distances
from activereg.saving import Saved

BLOCK_ENTRIES = 100_000  # of a kernel matrix, held at once


class Covariance(Saved, ABC):
    """What a process asks of its kernel."""

    @abstractmethod
    def __call__(self, these: Array, those: Array) -> Array:
        """Return the covariance of g between two sets of places."""

    @abstractmethod
    def diagonal(self, these: Array) -> Array:
        """Return the variance of g at each place."""

    def weighted_sum(self, these: Array, those: Array, weights: Array) -> Array:
        """Return the covariance times the `weights`."""
        return np.concatenate([self(block, those) @ weights for block in in_blocks(these, len(those))])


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


@dataclass(frozen=True, eq=False)
class GaussianProcess(Saved):
    """The posterior of g, given labels at `places` and the trend."""

    kernel: Covariance
    noise: float
    places: Array
    duals: Array

    def mean(self, these: Array) -> Array:
        return self.kernel.weighted_sum(these, self.places, self.duals)

    def mean_and_variance(self, these: Array) -> tuple[Array, Array]:
        means, explained = [], []
        for block in in_blocks(these, len(self.places)):
            between = self.kernel(block, self.places)
            means.append(between @ self.duals)
            whitened = self._whitened(between)
            explained.append(np.einsum("ij,ij->j", whitened, whitened))
        return np.concatenate(means), np.maximum(self.kernel.diagonal(these) - np.concatenate(explained), 0)

    def covariance(self, these: Array) -> Array:
        whitened = self._whitened(self.kernel(these, self.places))
        return self.kernel(these, these) - whitened.T @ whitened

    def _whitened(self, between: Array) -> Array:
        return linalg.solve_triangular(
            self._factor, between.T, lower=True, overwrite_b=True, check_finite=False
        )

    @cached_property
    def _factor(self) -> Array:
        return _cholesky(with_noise(self.kernel(self.places, self.places), self.noise))


@dataclass(frozen=True, eq=False)
class LocalProcesses(Saved):
    """A process for the region round each centre, so that a prediction's cost is bounded."""

    centres: Array
    processes: tuple[GaussianProcess, ...]

    @property
    def noise(self) -> float:
        return self.processes[0].noise

    def mean(self, these: Array) -> Array:
        region = squared_distances(these, self.centres).argmin(axis=1)
        means = np.empty(len(these), self.processes[0].duals.dtype)
        for index, process in enumerate(self.processes):
            means[region == index] = process.mean(these[region == index])
        return means


def condition(
    kernel: Covariance, noise: float, places: Array, trend: Array, labels: Array, joint: int, neighbours: int
) -> tuple[GaussianProcess | LocalProcesses, Array, Array]:
    """Return the posterior of g, the trend's coefficients and the leave-one-out residuals.

    All are exact for up to `joint` labels. Beyond that the cost is linear: groups of near labels count as
    independent, and each region is predicted from its nearest `neighbours` labels.
    """
    groups = near_groups(places, joint)
    covariances = [with_noise(kernel(places[group], places[group]), noise) for group in groups]
    likelihood = Likelihood(covariances, groups, trend, labels)
    residuals = likelihood.leave_one_out()[0]
    if len(groups) == 1:
        return GaussianProcess(kernel, noise, places, likelihood.duals), likelihood.coefficients, residuals

    rest = labels - trend @ likelihood.coefficients
    regions = near_groups(places, neighbours)
    centres = np.array([places[region].mean(axis=0) for region in regions])
    distances = squared_distances(centres, places)
    processes = []
    for beyond_border in distances - 0.99 * distances.min(axis=0):
        near = np.argsort(beyond_border, kind="stable")[:neighbours]
        factor = _cholesky(with_noise(kernel(places[near], places[near]), noise))
        duals = linalg.cho_solve((factor, True), rest[near], check_finite=False)
        processes.append(GaussianProcess(kernel, noise, places[near], duals))
    return LocalProcesses(centres, tuple(processes)), likelihood.coefficients, residuals


def near_groups(places: Array, most: int) -> list[Array]:
    """Split positions into groups of near places, the same way every time."""
    order, bounds = cells(places, most, np.random.default_rng(0))
    return [order[start:stop] for start, stop in pairwise(bounds)]


def in_blocks(rows: Array, columns: int) -> list[Array]:
    """Split rows so that a matrix with so many columns stays in the processor's cache."""
    return np.array_split(rows, 1 + len(rows) * columns // BLOCK_ENTRIES)


def with_noise(covariance: Array, noise: float) -> Array:
    """Add the noise's variance to the diagonal in place, with a little more to outweigh rounding."""
    covariance.flat[:: len(covariance) + 1] += noise + 1e-13 * covariance.diagonal()
    return covariance


def _cholesky(matrix: Array) -> Array:
    return linalg.cholesky(matrix, lower=True, check_finite=False)
