"""The emulator's prior: a smooth function of all the inputs, plus a curve in each, on learnt powers."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from activereg.arrays import Array
from activereg.fitting.emulator.powers import BoxCox, takes_power
from activereg.fitting.processes.likelihood import Likelihood, with_noise
from activereg.saving import Saved

# Normal hyperpriors, each as its mean and its standard deviation. All lengths share a second variable of the
# same deviation, and so do the curves' variances: what the labels say of some inputs carries to the rest.
LOG_LENGTH = (1.0, 1.5)
LOG_CURVE_VARIANCE = (-2.0, 2.0)
LOG_NOISE = (-5.0, 6.0)  # from much less, the search takes noise for a wiggle
POWER = (0.4, 0.7)
START_LENGTH = -1.0  # in standard deviations; from longer lengths, the search takes a wave for noise
STEPS = 80  # of the search; a nearly exact fit goes on improving for long

CUTOFF = 4  # no variable strays more deviations than this, which keeps covariances finite
MIN_NOISE = 1e-12  # which keeps them positive definite


@dataclass(frozen=True, eq=False)
class Prior(Saved):
    """The labels' covariance, once they and the inputs z are on their scales.

    It is c(|(z − z') / lengths|) + Σ_i curve_variances_i c((z_i − z'_i) / curve_lengths_i), plus the noise.
    The correlation c has the `shape` "gaussian", or the rougher "matern" of order 5/2.
    """

    input_scale: BoxCox
    label_scale: BoxCox
    shape: str
    lengths: Array
    curve_lengths: Array
    curve_variances: Array
    noise: float

    def kernel(self, these: Array, those: Array) -> Array:
        """Return the covariance between two sets of places, without the noise."""
        covariance = np.zeros((len(these), len(those)))
        for variance, here, there in zip(self.variances, self.terms(these), self.terms(those), strict=True):
            # Inner products would lose digits that a nearly exact fit needs.
            covariance += variance * self.correlation(cdist(here, there, "sqeuclidean"))
        return covariance

    @property
    def variances(self) -> Array:
        return np.append(1, self.curve_variances)

    def terms(self, places: Array) -> list[Array]:
        """Return the columns that each term of the covariance sees, in units of its lengths."""
        return [places / self.lengths, *np.hsplit(places / self.curve_lengths, len(self.lengths))]

    def correlation(self, squared: Array) -> Array:
        """Return c(r), from r²."""
        if self.shape == "gaussian":
            return np.exp(-0.5 * squared)
        root = np.sqrt(5 * np.abs(squared))
        return (1 + root + 5 / 3 * squared) * np.exp(-root)

    def decay(self, squared: Array, correlation: Array) -> Array:
        """Return −c'(r) / r, from r² and c(r)."""
        if self.shape == "gaussian":
            return correlation
        linear = 1 + np.sqrt(5 * squared)
        return correlation * linear / (3 / 5 * linear + squared)

    def likelihood(self, kernel: Array, labels: Array) -> Likelihood:
        """Return the likelihood of labels with a constant mean, given the kernel among their places."""
        covariance, count = with_noise(kernel, self.noise), len(labels)
        return Likelihood([covariance], [np.arange(count)], np.ones((count, 1)), self.label_scale(labels))


class Search:
    """For the prior that is most probable, given the labels at the positions `subset`.

    Its hyperparameters are linear in standard normal variables: the two shared ones, and then one for each.
    """

    def __init__(self, inputs: Array, labels: Array, subset: Array, shape: str, has_powers: bool) -> None:
        self.inputs, self.labels, self.shape = inputs[subset], labels[subset], shape
        self.input_scale, self.label_scale = BoxCox.of(inputs), BoxCox.of(labels)
        width = inputs.shape[1]
        powers = [POWER if has_powers and takes else (1, 0) for takes in takes_power(inputs, labels)]
        of_kernel = np.repeat([LOG_LENGTH, LOG_LENGTH, LOG_CURVE_VARIANCE], width, axis=0)
        self.means, deviations = np.vstack([of_kernel, powers, LOG_NOISE]).T
        shared = np.zeros((len(deviations), 2))
        shared[: 2 * width, 0] = deviations[: 2 * width]
        shared[2 * width : 3 * width, 1] = deviations[2 * width : 3 * width]
        self.jacobian = np.hstack([shared, np.diag(deviations)])

    def most_probable(self) -> Prior:
        start = np.zeros(self.jacobian.shape[1])
        start[0] = START_LENGTH
        bounds, options = [(-CUTOFF, CUTOFF)] * len(start), {"maxfun": STEPS, "ftol": 1e-5, "gtol": 1e-4}
        return self.prior(minimize(self.loss, start, jac=True, bounds=bounds, options=options).x)

    def prior(self, variables: Array) -> Prior:
        *by_input, label_power, log_noise = self.means + self.jacobian @ variables
        *logarithms, input_powers = np.reshape(by_input, (4, -1))
        lengths, curve_lengths, curve_variances = np.exp(logarithms)
        noise = (np.exp(log_noise) + MIN_NOISE) * (1 + curve_variances.sum())
        scales = replace(self.input_scale, power=input_powers), replace(self.label_scale, power=label_power)
        return Prior(*scales, self.shape, lengths, curve_lengths, curve_variances, noise)

    def loss(self, variables: Array) -> tuple[float, Array]:
        """Return minus the log posterior for each label, and its gradient.

        The labels' unit is their geometric mean, so their transform adds no term.
        """
        prior = self.prior(variables)
        places, variances = prior.input_scale(self.inputs), prior.variances
        terms = prior.terms(places)
        squares = [cdist(term, term, "sqeuclidean") for term in terms]
        correlations = [prior.correlation(squared) for squared in squares]
        likelihood = prior.likelihood(np.tensordot(variances, correlations, 1), self.labels)

        # Below, d_x is the deviance's gradient in x.
        [d_covariance] = likelihood.gradients()
        d_noise = d_covariance.trace()
        d_variances, d_terms = [], []
        for variance, term, squared, correlation in zip(variances, terms, squares, correlations, strict=True):
            d_variances.append(np.vdot(d_covariance, correlation) + d_noise * prior.noise / variances.sum())
            pairs = 2 * variance * d_covariance * prior.decay(squared, correlation)
            d_terms.append(pairs @ term - pairs.sum(axis=1)[:, None] * term)
        d_joint = d_terms[0] / prior.lengths  # in the places, through the first term
        d_curves = np.hstack(d_terms[1:]) / prior.curve_lengths  # and through the others
        d_hyperparameters = [
            -(d_joint * places).sum(axis=0),
            -(d_curves * places).sum(axis=0),
            prior.curve_variances * d_variances[1:],
            ((d_joint + d_curves) * prior.input_scale.power_derivative(self.inputs)).sum(axis=0),
            2 * likelihood.duals @ prior.label_scale.power_derivative(self.labels) / likelihood.variance,
            d_noise * (prior.noise - MIN_NOISE * variances.sum()),
        ]
        value = likelihood.deviance + variables @ variables
        gradient = np.hstack(d_hyperparameters) @ self.jacobian + 2 * variables
        return value / (2 * len(places)), gradient / (2 * len(places))
