"""The emulator's prior: a smooth function of all the inputs, plus a curve in each, on learnt powers."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from activereg.arrays import Array
from activereg.fitting.emulator.powers import BoxCox, suits_powers
from activereg.fitting.processes.likelihood import Likelihood, with_noise
from activereg.saving import Saved

# Normal priors, each as its mean and its standard deviation. All lengths share a second variable of the same
# deviation, and so do all sizes: what the labels say of some inputs then carries over to the rest.
LOG_LENGTH = (1.0, 1.5)
LOG_CURVE_SIZE = (-2.0, 2.0)
LOG_NOISE = (-5.0, 6.0)  # from much less, the search takes noise for a wiggle
POWER = (0.4, 0.7)
START_LENGTH = -1.0  # in standard deviations; a search from longer lengths often takes a wave for noise
STEPS = 80  # of the search; a nearly exact fit improves for long

CUTOFF = 4  # no variable strays more deviations than this, which keeps covariances finite
LEAST_NOISE = 1e-12  # which keeps them positive definite


@dataclass(frozen=True, eq=False)
class AdditiveKernel(Saved):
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
            covariance += size * self.correlation(squared_differences(here, there))
        return covariance

    @property
    def sizes(self) -> Array:
        return np.append(1, self.curve_sizes)

    def terms(self, places: Array) -> list[Array]:
        """Return the columns that each term sees, in units of its lengths."""
        return [places / self.lengths, *np.hsplit(places / self.curve_lengths, len(self.lengths))]

    def correlation(self, squared: Array) -> Array:
        """Return c(r), from r²."""
        if self.shape == "gaussian":
            return np.exp(-0.5 * squared)
        root = np.sqrt(5 * np.abs(squared))
        return (1 + root + 5 / 3 * squared) * np.exp(-root)

    def slope(self, squared: Array, correlation: Array) -> Array:
        """Return −c'(r) / r, from r² and c(r)."""
        if self.shape == "gaussian":
            return correlation
        linear = 1 + np.sqrt(5 * squared)
        return correlation * linear / (0.6 * linear + squared)


def squared_differences(these: Array, those: Array) -> Array:
    """Return squared distances without inner products, which lose digits that a nearly exact fit needs."""
    return cdist(these, those, "sqeuclidean")


class Hyperparameters(NamedTuple):
    kernel: AdditiveKernel
    noise: float
    input_scale: BoxCox
    label_scale: BoxCox


class Posterior:
    """The hyperparameters' posterior, given the labels at the positions `some`.

    They are linear in standard normal variables: one for each, one for all lengths, and one for all sizes.
    """

    def __init__(self, inputs: Array, labels: Array, some: Array, shape: str, has_powers: bool) -> None:
        self.inputs, self.labels, self.shape = inputs[some], labels[some], shape
        self.input_scale, self.label_scale = BoxCox.of(inputs), BoxCox.of(labels)
        width = inputs.shape[1]
        is_free = has_powers & np.append(suits_powers(inputs), self.label_scale.origin == 0)
        powers = [POWER if free else (1, 0) for free in is_free]
        priors = [LOG_LENGTH] * 2 * width + [LOG_CURVE_SIZE] * width + powers + [LOG_NOISE]
        self.means, deviations = np.transpose(priors)
        shared = np.zeros((len(priors), 2))
        shared[: 2 * width, 0] = LOG_LENGTH[1]
        shared[2 * width : 3 * width, 1] = LOG_CURVE_SIZE[1]
        self.loadings = np.hstack([np.diag(deviations), shared])

    def most_probable(self) -> Hyperparameters:
        start = np.zeros(self.loadings.shape[1])
        start[-2] = START_LENGTH
        bounds, options = [(-CUTOFF, CUTOFF)] * len(start), {"maxfun": STEPS, "ftol": 1e-5, "gtol": 1e-4}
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
        places, sizes = input_scale(self.inputs), kernel.sizes
        terms = kernel.terms(places)
        squares = [squared_differences(term, term) for term in terms]
        correlations = [kernel.correlation(squared) for squared in squares]
        covariance = np.tensordot(sizes, correlations, 1)
        likelihood = with_constant_mean(with_noise(covariance, noise), label_scale(self.labels))

        # Below, by_x is the deviance's gradient in x, or in its logarithm if that has the normal prior.
        [by_covariance] = likelihood.gradients()
        by_noise = by_covariance.trace()
        by_sizes, by_terms = [], []
        for size, term, squared, values in zip(sizes, terms, squares, correlations, strict=True):
            by_sizes.append(size * (np.vdot(by_covariance, values) + by_noise * noise / sizes.sum()))
            pull = by_covariance * kernel.slope(squared, values)
            by_terms.append(2 * size * (pull @ term - pull.sum(axis=1)[:, None] * term))
        through_all = by_terms[0] / kernel.lengths
        through_curves = np.hstack(by_terms[1:]) / kernel.curve_lengths
        gradient = [
            -(through_all * places).sum(axis=0),
            -(through_curves * places).sum(axis=0),
            by_sizes[1:],
            ((through_all + through_curves) * input_scale.by_power(self.inputs)).sum(axis=0),
            2 * likelihood.duals @ label_scale.by_power(self.labels) / likelihood.variance,
            by_noise * (noise - LEAST_NOISE * sizes.sum()),
        ]
        value = likelihood.deviance + variables @ variables
        by_variables = np.hstack(gradient) @ self.loadings + 2 * variables
        return value / (2 * len(places)), by_variables / (2 * len(places))


def with_constant_mean(covariance: Array, labels: Array) -> Likelihood:
    """Return the likelihood of labels that form one group."""
    return Likelihood([covariance], [np.arange(len(labels))], np.ones((len(labels), 1)), labels)
