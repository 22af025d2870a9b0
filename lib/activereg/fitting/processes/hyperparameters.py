"""Learn, from the labels, in which directions and how fast they vary, and how much of that is noise."""

from typing import NamedTuple

import numpy as np

from activereg.arrays import Array
from activereg.fitting.processes.kernel import Kernel
from activereg.fitting.processes.posterior import Likelihood, near_groups, with_noise

# Log-normal priors, each as its median and the standard deviation of its logarithm.
PRIORS = {"noise": (0.16, 3.0), "linear": (8.0, 1.0), "additive": (0.1, 2.0), "scale": (0.8, 1.2)}
RELEVANCE = 1.0  # the same deviation for each input's own scale
LABELS_PER_INPUT = 3  # with fewer it shrinks, or the search would find relevance in any labels
SHEAR = 0.6  # about the deviation of all shears into one axis, together
SHORT = 3.5  # deviations of relevance, at which each input is tried before the search
CUTOFF = 4  # no parameter strays more deviations than this, which keeps covariances invertible
FEW_INPUTS = 10  # with more, the axes are not sheared
CURVE_TERMS = 64  # shared among the inputs
# The search's cost is bounded: it sees only so many labels, in independent groups, for so many steps.
ENOUGH_LABELS, GROUP, STEPS = 1024, 256, 25


class Hyperparameters(NamedTuple):
    """A fitted kernel and noise, with the log odds for them against pure noise.

    Of the `size` parameters, the labels settled about `effective_size`; the prior did the rest.
    """

    kernel: Kernel
    noise: float
    log_odds: float
    size: int
    effective_size: float


def most_probable(
    places: Array, trend: Array, labels: Array, shape: str, *, curves: bool = True, screened: bool = False
) -> Hyperparameters:
    """Return the mode of the posterior, for places that are centred and have a total variance of 1.

    Adding a combination of the trend's columns to the labels changes nothing, nor do their units. The kernel
    has `curves` unless the inputs are too many, and then the search may start from a `screened` input.
    """
    from scipy.optimize import minimize

    rank, labels = trend.shape[1], labels / (np.abs(labels).max() or 1)
    some = np.random.default_rng(0).permutation(len(labels))[: max(ENOUGH_LABELS, 4 * rank)]
    posterior = Posterior(places[some], trend[some], labels[some], shape, curves)
    start = np.zeros(posterior.size)
    if screened and posterior.degree:
        few = some[:GROUP]
        start = Posterior(places[few], trend[few], labels[few], shape, curves).best_start()
    unit = np.sqrt(len(some))  # in which the first step, a whole gradient, is of a sensible length
    steps = np.clip(1.5e10 // (len(some) * rank**2), 4, STEPS)  # a wide trend makes each one costly
    found = minimize(
        lambda parameters: [part / unit for part in posterior.loss(parameters)],
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-CUTOFF, CUTOFF)] * posterior.size,
        options={"maxfun": steps, "ftol": 2e-5},
    )
    groups = posterior.groups
    pure_noise = Likelihood([np.eye(len(group)) for group in groups], groups, trend[some], labels[some])
    log_odds = pure_noise.deviance / 2 - unit * found.fun
    # Under a standard normal prior, the mode's mean square is the share of the variance that labels removed.
    return Hyperparameters(*posterior.unpack(found.x), log_odds, posterior.size, float(found.x @ found.x))


class Posterior:
    """Over standard normal parameters: those of PRIORS, the inputs' relevance, and the shears."""

    def __init__(self, places: Array, trend: Array, labels: Array, shape: str, curves: bool) -> None:
        self.places, self.trend, self.labels, self.shape = places, trend, labels, shape
        self.width = width = places.shape[1]
        self.groups = near_groups(places, GROUP)
        self.degree = CURVE_TERMS // width if curves else 0
        self.medians, deviations = np.transpose(list(PRIORS.values()))
        self.medians[-1] *= trend.shape[1] ** (0.5 / width)  # a richer trend leaves finer detail
        relevance = np.full(width, RELEVANCE * np.sqrt(min(1, len(labels) / (LABELS_PER_INPUT * width))))
        shears = np.full(width * (width - 1) if width <= FEW_INPUTS else 0, SHEAR / max(width - 1, 1))
        self.deviations = np.concatenate([deviations, relevance, shears])
        self.size = len(self.deviations)

    def unpack(self, parameters: Array) -> tuple[Kernel, float]:
        """Return the kernel and the noise."""
        sizes, relevance, shears = np.split(self.deviations * parameters, [4, 4 + self.width])
        noise, linear, additive, scale = self.medians * np.exp(sizes)
        shear = None
        if len(shears):
            shear = np.eye(self.width)
            shear[shear == 0] = shears
        return Kernel(self.shape, scale * np.exp(relevance), shear, linear, additive, self.degree), noise

    def best_start(self) -> Array:
        """Try a very short length for each input in turn, and return the most probable such parameters.

        Labels may jump with an input, such as a number that codes a group. No gradient leads there.
        """
        starts = np.zeros((self.width, self.size))
        starts[:, 3] = -1
        starts[:, 4 : 4 + self.width] = SHORT * np.eye(self.width)
        return min(starts, key=lambda start: self.loss(start)[0])

    def loss(self, parameters: Array) -> tuple[float, Array]:
        """Return minus the log posterior, and its gradient."""
        kernel, noise = self.unpack(parameters)
        features, moved = kernel.features(self.places), kernel.in_axes(self.places)
        correlations, covariances = [], []
        for group in self.groups:
            correlations.append(kernel.correlation(moved[group], moved[group]))
            covariances.append(with_noise(correlations[-1] + features[group] @ features[group].T, noise))
        likelihood = Likelihood(covariances, self.groups, self.trend, self.labels)

        # Each by_x is the deviance's derivative in x, or in log x for a positive x.
        by_noise, by_feature, by_moved = 0.0, np.zeros(features.shape[1]), np.empty_like(moved)
        for group, correlation, gradient in zip(
            self.groups, correlations, likelihood.gradients(), strict=True
        ):
            by_noise += noise * gradient.trace()
            by_feature += (gradient @ features[group] * features[group]).sum(axis=0)
            gradient *= kernel.slope(correlation)
            by_moved[group] = 4 * (gradient.sum(axis=1)[:, None] * moved[group] - gradient @ moved[group])
        by_linear, by_additive = np.split(by_feature, [self.width])
        scaled, by_scaled, by_shear = self.places * kernel.scales, by_moved, np.zeros(0)
        if kernel.shear is not None:
            by_scaled = by_moved @ kernel.shear.T
            by_shear = (scaled.T @ by_moved)[~np.eye(self.width, dtype=bool)]
        by_scale = (by_scaled * scaled).sum(axis=0) + 2 * by_linear
        slope = np.hstack([by_noise, by_linear.sum(), by_additive.sum(), by_scale.sum(), by_scale, by_shear])
        return (likelihood.deviance + parameters @ parameters) / 2, self.deviations * slope / 2 + parameters
