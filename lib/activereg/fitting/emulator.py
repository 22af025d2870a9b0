"""Predict a simulator, whose labels have little noise: the flexible fit's other way, where it does better.

Three Gaussian processes are fitted, and mixed by their leave-one-out errors.
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.emulator_kernel import AdditiveKernel, BoxCox, Posterior
from activereg.fitting.processes.posterior import GaussianProcess, Likelihood, in_blocks, with_noise
from activereg.fitting.solution import Solution
from activereg.inclusion import quadrature
from activereg.saving import Saved

KINDS = [("gaussian", True), ("gaussian", False), ("matern", True)]  # the shape, and whether to take powers
LEAST_LABELS, MOST_INPUTS = 10, 20
SMALL_NOISE, FEW_LABELS = 0.01, 100  # a pool with more of both is not worth a try
SEARCHED, CONDITIONED = 200, 2048  # the most labels that set the hyperparameters, and the predictions
LEAST_SHARE = 0.05  # of a mix; a part with less is not worth its time
MARGIN = 1.25  # it overfits noisy labels, so it gets half the mix only if its RMSE looks this much smaller
# A fit that leaves this share of the labels' variance is made quick, if it is noise or the pool so large.
COARSE, LARGE_POOL = 1e-4, 100_000
NODES = np.sinh(np.linspace(-6, 6, 1024))  # standardised inputs, at which a noisy fit's curves are tabulated
# These were measured on simulators. The fitted hyperparameters make the RMSE look too small, by the factor
# 1 + (OPTIMISM × inputs / labels)². With that mended, the logarithm of the mean square error is right to
# DOUBT + DOUBT_PER_OPTIMISM × the factor's logarithm, in nine runs of ten.
OPTIMISM, DOUBT, DOUBT_PER_OPTIMISM = 4, 1.1, 2.5


@dataclass(frozen=True, eq=False)
class QuickProcess(GaussianProcess):
    """Beside noise, it is enough to interpolate each input's curve, and to give all rows one variance."""

    kernel: AdditiveKernel
    usual_variance: float

    def mean(self, these: Array) -> Array:
        kernel, parts = self.kernel, []
        for block in in_blocks(these, len(self.places)):
            parts.append(
                kernel.correlation(block / kernel.lengths, self.places / kernel.lengths) @ self.duals
            )
        curves = [
            np.interp(column, NODES, curve) for column, curve in zip(these.T, self._curves, strict=True)
        ]
        return np.concatenate(parts) + np.sum(curves, axis=0)

    def mean_and_variance(self, these: Array) -> tuple[Array, Array]:
        return self.mean(these), np.full(len(these), self.usual_variance)

    @cached_property
    def _curves(self) -> list[Array]:
        kernel = self.kernel
        nodes, places = kernel.terms(NODES[:, None])[1:], kernel.terms(self.places)[1:]
        terms = zip(kernel.curve_sizes, nodes, places, strict=True)
        return [kernel.correlation(here, there) @ (size * self.duals) for size, here, there in terms]


@dataclass(frozen=True, eq=False)
class Member(Saved):
    """A process on its own scales, with a constant mean. Its covariances are in units of `deviation`²."""

    input_scale: BoxCox
    label_scale: BoxCox
    process: GaussianProcess
    constant: float
    deviation: float

    def predict(self, inputs: Array) -> Array:
        return self.label_scale.inverse(self.constant + self.process.mean(self.input_scale(inputs)))[0]

    def moments(self, inputs: Array) -> tuple[Array, Array, Array]:
        """Return the prediction, its variance, and the noise's variance."""
        mean, variance = self.process.mean_and_variance(self.input_scale(inputs))
        predicted, slopes = self.label_scale.inverse(self.constant + mean)
        unit = (self.deviation * slopes) ** 2
        return predicted, unit * variance, unit * self.process.noise

    def covariance(self, inputs: Array) -> Array:
        places = self.input_scale(inputs)
        units = self.deviation * self.label_scale.inverse(self.constant + self.process.mean(places))[1]
        return np.outer(units, units) * self.process.covariance(places)


@dataclass(frozen=True, eq=False)
class Emulator(Saved):
    """A mix of members, which see the `columns` of the inputs that varied among the labelled points."""

    members: tuple[Member, ...]
    shares: Array
    columns: Array

    def predict(self, linear: Array, inputs: Array) -> Array:
        return self.shares @ [member.predict(inputs[:, self.columns]) for member in self.members]

    def interval(self, linear: Array, inputs: Array) -> tuple[Array, Array, Array]:
        mean, variance, noise = self.moments(inputs)
        bound = error.NORMAL_QUANTILE * np.sqrt(variance + noise)
        return mean, mean - bound, mean + bound

    def moments(self, inputs: Array) -> tuple[Array, Array, Array]:
        """Return the prediction, its variance with the members' disagreement, and the noise's variance."""
        by_member = [member.moments(inputs[:, self.columns]) for member in self.members]
        means, variances, noises = np.stack(by_member, axis=1)
        mean = self.shares @ means
        return mean, self.shares @ (variances + (means - mean) ** 2), self.shares @ noises

    def covariance(self, inputs: Array) -> Array:
        """Return the posterior covariance of the predictions."""
        return np.tensordot(
            self.shares, [each.covariance(inputs[:, self.columns]) for each in self.members], 1
        )


@dataclass(frozen=True, eq=False)
class Blend(Saved):
    """A weighted mean of predictors, of which neither is clearly the better."""

    predictors: tuple[Any, ...]
    shares: Array

    def predict(self, linear: Array, inputs: Array) -> Array:
        return self.shares @ [each.predict(linear, inputs) for each in self.predictors]

    def interval(self, linear: Array, inputs: Array) -> Array:
        return np.tensordot(self.shares, [each.interval(linear, inputs) for each in self.predictors], 1)


def emulated(design: Design, labels: Array, other: Solution, noise: float) -> Solution:
    """Add an emulator to the other solution, whose process found this noise, as far as it does better."""
    inputs = design.space.inputs(design.points)
    columns = np.flatnonzero(np.ptp(inputs, axis=0))
    inputs = inputs[:, columns]
    if len(labels) < LEAST_LABELS or not 0 < len(columns) <= MOST_INPUTS:
        return other
    # With few labels, a wave passes for noise. Measured inputs nearly always have ties, and drawn ones never.
    is_unclear = len(labels) <= FEW_LABELS and np.diff(np.sort(inputs, axis=0), axis=0).all()
    if design.space.size is not None and noise > SMALL_NOISE and not is_unclear:
        return other

    own = _solution(design, labels, inputs, columns, other)
    ours, theirs = np.square([own.residuals, other.residuals]) @ design.error_weights
    return _blended(own, other, 1 / (1 + (MARGIN**2 * ours / (theirs + 1e-9 * ours + 1e-300)) ** 2))


def _solution(design: Design, labels: Array, inputs: Array, columns: Array, other: Solution) -> Solution:
    """Return the other solution with the emulator's predictions and error."""
    optimism = 1 + (OPTIMISM * len(columns) / len(labels)) ** 2
    can_take_powers = not BoxCox.of(np.column_stack([inputs, labels])).origin.all()
    kinds = sorted({(shape, has_powers and can_take_powers) for shape, has_powers in KINDS})
    is_large = (design.space.size or 0) >= LARGE_POOL
    trained = [_member(inputs, labels, optimism, is_large, *kind) for kind in kinds]
    members, left_out = zip(*trained, strict=True)
    losses = np.mean(np.square(left_out), axis=1) + 1e-30 * labels.var()
    shares = (losses.min() / losses) ** 2
    kept = np.flatnonzero(shares > LEAST_SHARE)
    if len(labels) > SEARCHED or isinstance(members[shares.argmax()].process, QuickProcess):
        kept = np.array([shares.argmax()])  # with many labels or with noise, a mix gains too little
    quick = [i for i in np.argsort(losses) if isinstance(members[i].process, QuickProcess)]
    if design.space.size and quick and losses[quick[0]] < MARGIN**2 * losses.min():
        kept = np.array(quick[:1])  # a table is likelier to be noisy than to wiggle
    shares = shares[kept] / shares[kept].sum()
    emulator = Emulator(tuple(members[i] for i in kept), shares, columns)
    residuals = shares @ np.array(left_out)[kept]
    estimate = _error(design, labels, emulator, residuals, optimism)
    return replace(other, residuals=residuals, error=estimate, predictor=emulator)


def _blended(own: Solution, other: Solution, share: float) -> Solution:
    if share > 1 - LEAST_SHARE:
        return own
    if not share > LEAST_SHARE:
        return other
    shares = np.array([share, 1 - share])
    return replace(
        own,
        residuals=shares @ [own.residuals, other.residuals],
        error=error.Error(*(shares @ [astuple(own.error), astuple(other.error)])),
        predictor=Blend((own.predictor, other.predictor), shares),
    )


def _member(
    inputs: Array, labels: Array, optimism: float, is_large: bool, shape: str, has_powers: bool
) -> tuple[Member, Array]:
    """Fit one process. Return it, with each label less its prediction from the others."""
    order = np.random.default_rng(0).permutation(len(labels))
    posterior = Posterior(inputs, labels, order[:SEARCHED], shape, has_powers)
    kernel, noise, input_scale, label_scale = posterior.most_probable()
    used, unused = np.split(order, [CONDITIONED])
    places, values = input_scale(inputs[used]), label_scale(labels[used])
    covariance = with_noise(kernel(places, places), noise)
    likelihood = Likelihood([covariance], [np.arange(len(used))], np.ones((len(used), 1)), values)
    residuals, variances = likelihood.leave_one_out()
    process = GaussianProcess(kernel, noise, places, likelihood.duals)
    is_noisy = noise * likelihood.variance > max(variances.mean() / 4, COARSE * values.var())
    if is_noisy or (is_large and variances.mean() > COARSE * values.var()):
        usual_variance = max(variances.mean() / likelihood.variance - noise, 0)
        process = QuickProcess(kernel, noise, places, likelihood.duals, usual_variance)
    member = Member(
        input_scale, label_scale, process, likelihood.coefficients[0], optimism * likelihood.variance**0.5
    )
    predicted = np.empty_like(labels)
    predicted[used] = label_scale.inverse(values - residuals)[0]
    predicted[unused] = member.predict(inputs[unused])
    return member, optimism * (labels - predicted)


def _error(
    design: Design, labels: Array, emulator: Emulator, residuals: Array, optimism: float
) -> error.Error:
    """Take the geometric mean of the estimates by leave-one-out residuals and by the posterior variance.

    Its interval holds both.
    """
    space = design.space
    points, mass = quadrature(space, 512, np.random.default_rng(0))
    _, variance, noise = emulator.moments(space.inputs(points))
    by_posterior = mass @ (variance + noise)
    squares = residuals**2 + 1e-6 * by_posterior
    ratio = np.sqrt(by_posterior / (design.error_weights @ squares))
    fitted = (labels - emulator.predict(labels, space.inputs(design.points))) ** 2
    found = error.estimate(design, fitted, ratio * squares, 0.0)
    if len(design) == space.size:
        return found
    total, share = found.best, mass @ variance / by_posterior
    doubt = max(share * DOUBT + DOUBT_PER_OPTIMISM * np.log(optimism), abs(np.log(ratio)))
    down, up = np.hypot(np.log([found.low / total, found.high / total]), doubt)
    return error.Error(total * (1 - share), total * share, total * np.exp(-down), total * np.exp(up))
