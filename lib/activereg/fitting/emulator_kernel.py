"""The emulator's prior: the labels are a smooth function of all the inputs, plus a curve in each.

Labels and inputs may first be raised to powers. Physical formulas are mostly sums and products of powers, and
so are nearly additive on such scales.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import boxcox, inv_boxcox

from activereg.arrays import Array
from activereg.fitting.processes.posterior import Covariance, Likelihood, with_noise
from activereg.saving import Saved

# Normal priors, each as its mean and its standard deviation.
LOG_LENGTH, LOG_CURVE_SIZE, LOG_NOISE = (1.0, 1.5), (-2.0, 2.0), (-14.0, 5.0)
INPUT_POWER, LABEL_POWER = (0.4, 0.5), (0.4, 1.0)
START_LENGTH = -1.0  # in standard deviations; a search from longer lengths often takes a wave for noise
STEPS = 40
BELOW, ABOVE = 2, 10  # a power is trusted to these factors beyond the values seen; it may have a pole at 0
LEAST_NOISE = 1e-12  # which keeps the covariance positive definite


@dataclass(frozen=True, eq=False)
class BoxCox(Saved):
    """For each column, scale × (r^power − 1) / power, where r = (x − origin) / unit.

    It goes on as a straight line for r beyond `ends`, so that it and its inverse are defined everywhere.
    """

    origin: Array
    unit: Array
    scale: Array
    ends: Array
    power: Array

    @classmethod
    def of(cls, values: Array) -> "BoxCox":
        """Return the transform of power 1 that standardises each column. Those of one sign have origin 0."""
        low, high = values.min(axis=0), values.max(axis=0)
        has_one_sign = (low > 1e-12 * high) | (high < 1e-12 * low)
        origin = np.where(has_one_sign, 0, 2 * low - high)
        sizes = values - origin
        unit = np.sign(sizes[0]) * np.exp(np.log(np.abs(sizes)).mean(axis=0))
        ratios = sizes / unit
        ends = np.array([ratios.min(axis=0) / BELOW, ratios.max(axis=0) * ABOVE])
        return cls(origin, unit, 1 / ratios.std(axis=0), ends, np.ones_like(unit))

    def __call__(self, values: Array) -> Array:
        ratios = (values - self.origin) / self.unit
        within = np.clip(ratios, *self.ends)
        return self.scale * (boxcox(within, self.power) + (ratios - within) * within ** (self.power - 1))

    def inverse(self, transformed: Array) -> tuple[Array, Array]:
        """Return the values that have this transform, and their slope in it."""
        within = np.clip(transformed / self.scale, *boxcox(self.ends, self.power))
        ratios = np.clip(inv_boxcox(within, self.power), *self.ends)
        slope = self.unit * ratios ** (1 - self.power) / self.scale
        return self.origin + self.unit * ratios + slope * (transformed - self.scale * within), slope

    def by_power(self, values: Array) -> Array:
        """Return the transform's derivative in the power."""
        above, below = (replace(self, power=self.power + step)(values) for step in (1e-5, -1e-5))
        return (above - below) / 2e-5


@dataclass(frozen=True, eq=False)
class AdditiveKernel(Covariance):
    """k(z, z') = c(|(z − z') / lengths|) + Σ_i curve_sizes_i c((z_i − z'_i) / curve_lengths_i).

    The correlation c has the `shape` "gaussian", or the rougher "matern" of order 5/2.
    """

    shape: str
    lengths: Array
    curve_lengths: Array
    curve_sizes: Array

    def __call__(self, these: Array, those: Array) -> Array:
        covariance = np.zeros((len(these), len(those)))
        for size, here, there in zip(self.sizes, self.terms(these), self.terms(those), strict=True):
            covariance += size * self.correlation(here, there)
        return covariance

    def diagonal(self, these: Array) -> Array:
        return np.full(len(these), self.sizes.sum())

    @property
    def sizes(self) -> Array:
        return np.append(1, self.curve_sizes)

    def terms(self, places: Array) -> list[Array]:
        """Return the columns that each term sees, in units of its lengths."""
        return [places / self.lengths, *np.hsplit(places / self.curve_lengths, len(self.lengths))]

    def correlation(self, these: Array, those: Array) -> Array:
        """Return c(r). Predictions spend their time here, so it works in place."""
        values = _squared_distances(these, those)
        if self.shape == "gaussian":
            values *= -0.5
            return np.exp(values, out=values)
        root = np.sqrt(values)
        root *= -np.sqrt(5)
        values *= 5 / 3
        values += 1
        values -= root
        values *= np.exp(root, out=root)
        return values

    def slope(self, places: Array, correlation: Array) -> Array:
        """Return −c'(r) / r, among places that have this correlation."""
        if self.shape == "gaussian":
            return correlation
        root = np.sqrt(5 * _squared_distances(places, places))
        return 5 / 3 * (1 + root) * np.exp(-root)


def _squared_distances(these: Array, those: Array) -> Array:
    """Take differences, since inner products would lose the digits on which an exact fit rests."""
    return (these - those.T) ** 2 if these.shape[1] == 1 else cdist(these, those, "sqeuclidean")


class Hyperparameters(NamedTuple):
    kernel: AdditiveKernel
    noise: float
    input_scale: BoxCox
    label_scale: BoxCox


class Posterior:
    """The hyperparameters' posterior, given the labels at the positions `some`.

    They are linear in standard normal variables: one for each, one for all lengths, and one for all curves.
    """

    def __init__(self, inputs: Array, labels: Array, some: Array, shape: str, has_powers: bool) -> None:
        self.inputs, self.labels, self.shape = inputs[some], labels[some], shape
        self.input_scale, self.label_scale = BoxCox.of(inputs), BoxCox.of(labels)
        width = inputs.shape[1]

        def power(origin: Array, prior: tuple[float, float]) -> tuple[float, float]:
            return prior if has_powers and origin == 0 else (1, 0)

        priors = [LOG_LENGTH] * 2 * width + [LOG_CURVE_SIZE] * width
        priors += [power(origin, INPUT_POWER) for origin in self.input_scale.origin]
        priors += [power(self.label_scale.origin, LABEL_POWER), LOG_NOISE]
        self.means, deviations = np.transpose(priors)
        shared = np.zeros((len(priors), 2))
        shared[: 2 * width, 0], shared[2 * width : 3 * width, 1] = LOG_LENGTH[1], LOG_CURVE_SIZE[1]
        self.loadings = np.hstack([np.diag(deviations), shared])

    def most_probable(self) -> Hyperparameters:
        start = np.zeros(self.loadings.shape[1])
        start[-2] = START_LENGTH
        bounds, options = [(-4, 4)] * len(start), {"maxfun": STEPS, "ftol": 1e-5, "gtol": 1e-4}
        return self.unpack(minimize(self.loss, start, jac=True, bounds=bounds, options=options).x)

    def unpack(self, variables: Array) -> Hyperparameters:
        values, width = self.means + self.loadings @ variables, self.inputs.shape[1]
        kernel = AdditiveKernel(self.shape, *np.exp(values[: 3 * width].reshape(3, width)))
        noise = (np.exp(values[-1]) + LEAST_NOISE) * kernel.sizes.sum()
        input_scale = replace(self.input_scale, power=values[3 * width : -2])
        return Hyperparameters(kernel, noise, input_scale, replace(self.label_scale, power=values[-2]))

    def loss(self, variables: Array) -> tuple[float, Array]:
        """Return minus the log posterior for each label, and its gradient.

        The labels' unit is their geometric mean, so their transform adds no Jacobian.
        """
        kernel, noise, input_scale, label_scale = self.unpack(variables)
        places, count, sizes = input_scale(self.inputs), len(self.labels), kernel.sizes
        terms = kernel.terms(places)
        correlations = [kernel.correlation(term, term) for term in terms]
        covariance: Any = sum(size * values for size, values in zip(sizes, correlations, strict=True))
        likelihood = Likelihood(
            [with_noise(covariance, noise)], [np.arange(count)], np.ones((count, 1)), label_scale(self.labels)
        )

        [by_covariance] = likelihood.gradients()
        by_noise = by_covariance.trace()
        by_sizes, by_terms = [], []
        for size, term, values in zip(sizes, terms, correlations, strict=True):
            by_sizes.append(size * (np.vdot(by_covariance, values) + by_noise * noise / sizes.sum()))
            pull = by_covariance * kernel.slope(term, values)
            by_terms.append(2 * size * (pull @ term - pull.sum(axis=1)[:, None] * term))
        through_all, through_curves = (
            by_terms[0] / kernel.lengths,
            np.hstack(by_terms[1:]) / kernel.curve_lengths,
        )
        gradient = [
            -(through_all * places).sum(axis=0),
            -(through_curves * places).sum(axis=0),
            by_sizes[1:],
            ((through_all + through_curves) * input_scale.by_power(self.inputs)).sum(axis=0),
            2 * likelihood.duals @ label_scale.by_power(self.labels) / likelihood.variance,
            by_noise * (noise - LEAST_NOISE * sizes.sum()),
        ]
        value = likelihood.deviance + variables @ variables
        return value / (2 * count), (np.hstack(gradient) @ self.loadings + 2 * variables) / (2 * count)
