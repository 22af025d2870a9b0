"""Learn, from the labels, in which directions and how fast they vary, and how much of that is noise."""

import numpy as np

from activereg.arrays import Array
from activereg.fitting.processes.kernel import Kernel, curves
from activereg.fitting.processes.likelihood import Likelihood, near_groups, with_noise
from activereg.geometry import squared_distances

# Log-normal priors, each as its median and the standard deviation of its logarithm.
PRIORS = {"noise": (0.1, 3.5), "linear": (8.0, 1.0), "additive": (0.1, 2.0), "scale": (0.8, 1.2)}
RELEVANCE = 1.0  # the same deviation for each input's own scale
LABELS_PER_INPUT = 3  # with fewer it shrinks, or the search would find relevance in any labels
SHEAR = 1.0  # the deviations of all shears into one axis add up to this
SCREENED_RELEVANCE = 3.5  # in deviations: where the search starts the input that the screen picks
CUTOFF = 4  # no parameter strays more deviations than this, which keeps covariances invertible
FEW_INPUTS = 10  # with more, the axes are not sheared
CURVE_TERMS = 64  # shared among the inputs
# The search's cost is bounded: it sees only so many labels, in independent groups, for so many steps.
ENOUGH_LABELS, GROUP, STEPS = 1024, 256, 25
MAX_WORK = 1.5e10  # steps × labels × the trend's columns squared
TREND_POWER = 0.5  # a trend of d columns leaves detail that is finer by d^(TREND_POWER / inputs)


def most_probable(
    places: Array, trend: Array, labels: Array, *, is_rough: bool, is_additive: bool, is_screened: bool
) -> tuple[Kernel, float, float]:
    """Return the kernel and the noise at the posterior's mode, and their effective degrees of freedom.

    The places are centred, with a total variance of 1. The labels are residuals from the trend, in any unit.
    """
    from scipy.optimize import minimize

    rank, labels = trend.shape[1], labels / (np.abs(labels).max() or 1)
    searched = np.random.default_rng(0).permutation(len(labels))[: max(ENOUGH_LABELS, 4 * rank)]
    posterior = Posterior(places[searched], trend[searched], labels[searched], is_rough, is_additive)
    start = posterior.screened_start() if is_screened else np.zeros(posterior.size)
    unit = np.sqrt(len(searched))  # in which the first step, a whole gradient, is of a sensible length
    steps = np.clip(MAX_WORK // (len(searched) * rank**2), 4, STEPS)
    found = minimize(
        lambda parameters: [part / unit for part in posterior.loss(parameters)],
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-CUTOFF, CUTOFF)] * posterior.size,
        options={"maxfun": steps, "ftol": 1e-4},
    )
    # Under a standard normal prior, the mode's mean square is the share of the variance that labels removed.
    return *posterior.unpack(found.x), float(found.x @ found.x)


class Posterior:
    """Over standard normal parameters: those of PRIORS, the inputs' relevance, and the shears."""

    def __init__(self, places: Array, trend: Array, labels: Array, is_rough: bool, is_additive: bool) -> None:
        self.places, self.trend, self.labels, self.is_rough = places, trend, labels, is_rough
        self.width = width = places.shape[1]
        self.groups = near_groups(places, GROUP)
        self.degree = CURVE_TERMS // width if is_additive else 0
        self.curves = curves(places, self.degree)
        self.medians, deviations = np.transpose(list(PRIORS.values()))
        self.medians[-1] *= trend.shape[1] ** (TREND_POWER / width)
        relevance = np.full(width, RELEVANCE * np.sqrt(min(1, len(labels) / (LABELS_PER_INPUT * width))))
        shears = np.full(width * (width - 1) if width <= FEW_INPUTS else 0, SHEAR / max(width - 1, 1))
        self.deviations = np.concatenate([deviations, relevance, shears])
        self.is_off_diagonal = ~np.eye(width, dtype=bool)
        self.size = len(self.deviations)

    def unpack(self, parameters: Array) -> tuple[Kernel, float]:
        """Return the kernel and the noise."""
        sizes, relevance, shears = np.split(
            self.deviations * parameters, [len(PRIORS), len(PRIORS) + self.width]
        )
        noise, linear, additive, scale = self.medians * np.exp(sizes)
        shear = None
        if len(shears):
            shear = np.eye(self.width)
            shear[self.is_off_diagonal] = shears
        return Kernel(self.is_rough, scale * np.exp(relevance), shear, linear, additive, self.degree), noise

    def screened_start(self) -> Array:
        """Return parameters with a very short length for the input along which residuals change least.

        Labels may jump with an input, such as a number that codes a group. No gradient leads there.
        """
        columns = np.hstack([self.trend, self.places])
        gram = columns.conj().T @ columns + np.eye(columns.shape[1]) / self.width
        residuals = self.labels - columns @ np.linalg.solve(gram, columns.conj().T @ self.labels)
        changes = np.diff(residuals[np.argsort(self.places, axis=0, kind="stable")], axis=0)
        start = np.zeros(self.size)
        start[len(PRIORS) + np.linalg.norm(changes, axis=0).argmin()] = SCREENED_RELEVANCE
        return start

    def loss(self, parameters: Array) -> tuple[float, Array]:
        """Return minus the log posterior, and its gradient."""
        kernel, noise = self.unpack(parameters)
        scaled, moved = self.places * kernel.scales, kernel.in_axes(self.places)
        features = np.hstack([np.sqrt(kernel.linear) * scaled, np.sqrt(kernel.additive) * self.curves])
        correlations, covariances = [], []
        for group in self.groups:
            correlations.append(kernel.correlation(squared_distances(moved[group], moved[group])))
            own = features[group]
            covariances.append(with_noise(own @ own.T + correlations[-1], noise))
        likelihood = Likelihood(covariances, self.groups, self.trend, self.labels)

        # Each d_x is the deviance's derivative in x, or in log x for a positive x.
        d_noise, d_feature, d_moved = 0.0, np.zeros(features.shape[1]), np.empty_like(moved)
        for group, correlation, gradient in zip(
            self.groups, correlations, likelihood.gradients(), strict=True
        ):
            d_noise += noise * gradient.trace()
            d_feature += (gradient @ features[group] * features[group]).sum(axis=0)
            gradient *= kernel.slope(correlation)
            d_moved[group] = 4 * (gradient.sum(axis=1)[:, None] * moved[group] - gradient @ moved[group])
        d_linear, d_additive = np.split(d_feature, [self.width])
        d_scaled, d_shear = d_moved, np.zeros(0)
        if kernel.shear is not None:
            d_scaled = d_moved @ kernel.shear.T
            d_shear = (scaled.T @ d_moved)[self.is_off_diagonal]
        d_scale = (d_scaled * scaled).sum(axis=0) + 2 * d_linear
        slope = np.hstack([d_noise, d_linear.sum(), d_additive.sum(), d_scale.sum(), d_scale, d_shear])
        return (likelihood.deviance + parameters @ parameters) / 2, self.deviations * slope / 2 + parameters
