"""Fit an emulator, and let it predict in the flexible fit's place where it does better."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.emulator.powers import suits_powers
from activereg.fitting.emulator.prior import Posterior, with_constant_mean
from activereg.fitting.emulator.process import Emulator
from activereg.fitting.processes.likelihood import with_noise
from activereg.fitting.solution import Solution

# The kernel's shape, and whether to take powers. Each is by far the best for some simulators.
KINDS = [("gaussian", True), ("gaussian", False), ("matern", True)]
MARGIN = 1.25  # it overfits noisy labels, so its RMSE must look this much smaller than the other fit's
# The fitted hyperparameters make leave-one-out residuals too small, by 1 + (OPTIMISM × inputs / labels)².
OPTIMISM = 5
# With that mended, the logarithm of the mean square error has about this deviation, if none of it is noise:
# most of it lies in corners that few labels see. The logarithm of the factor above adds to it.
DOUBT = 0.6

LEAST_LABELS, MOST_INPUTS = 10, 20
SMALL_NOISE, FEW_LABELS = 0.01, 100  # a pool with more of both is not worth a try
SEARCHED, CONDITIONED = 200, 2048  # the most labels that set the hyperparameters, and the predictions


class Trained(NamedTuple):
    emulator: Emulator
    residuals: Array  # each label less its prediction from the others
    noise_share: float  # of their variance


def emulated(design: Design, labels: Array, other: Solution, noise: float) -> Solution:
    """Return the other solution, whose process found this noise, with an emulator if that does better."""
    inputs = design.space.inputs(design.points)
    columns = np.flatnonzero(np.ptp(inputs, axis=0))
    if len(labels) < LEAST_LABELS or not 0 < len(columns) <= MOST_INPUTS:
        return other
    # With few labels, a wave passes for noise. Measured inputs nearly always have ties, and drawn ones never.
    has_ties = not np.diff(np.sort(inputs[:, columns], axis=0), axis=0).all()
    if design.space.size and noise > SMALL_NOISE and (has_ties or len(labels) > FEW_LABELS):
        return other

    def mean_square(fit: Trained | Solution) -> float:
        return design.error_weights @ fit.residuals**2

    can_take_powers = suits_powers(inputs[:, columns]).any() or labels.min() > 0 or labels.max() < 0
    kinds = KINDS if can_take_powers else KINDS[1:]
    best = min((_trained(inputs, columns, labels, *kind) for kind in kinds), key=mean_square)
    optimism = 1 + (OPTIMISM * len(columns) / len(labels)) ** 2
    residuals = optimism * best.residuals
    if not (MARGIN * optimism) ** 2 * mean_square(best) < mean_square(other):
        return other

    doubt = (1 - best.noise_share) * DOUBT + np.log(optimism)
    emulator = best.emulator.calibrated(design, np.hypot(1, doubt) * residuals, best.noise_share)
    fitted = labels - emulator.predict(labels, inputs)
    estimate = error.widened(error.estimate(design, fitted**2, residuals**2, 0.0), doubt, doubt)
    noise = best.noise_share * estimate.best
    estimate = replace(estimate, best=noise, avoidable=estimate.best - noise)
    return replace(other, residuals=residuals, error=estimate, predictor=emulator)


def _trained(inputs: Array, columns: Array, labels: Array, shape: str, has_powers: bool) -> Trained:
    order = np.random.default_rng(0).permutation(len(labels))
    posterior = Posterior(inputs[:, columns], labels, order[:SEARCHED], shape, has_powers)
    kernel, noise, input_scale, label_scale = posterior.most_probable()
    used, unused = np.split(order, [CONDITIONED])
    places, values = input_scale(inputs[used][:, columns]), label_scale(labels[used])
    likelihood = with_constant_mean(with_noise(kernel(places, places), noise), values)
    emulator = Emulator(
        columns, kernel, noise, input_scale, label_scale, places, likelihood.duals, likelihood.coefficients[0]
    )

    left_out, variances = likelihood.leave_one_out()
    predicted = np.empty_like(labels)
    predicted[used] = label_scale.inverse(values - left_out)[0]
    if len(unused):
        predicted[unused] = emulator.predict(labels[unused], inputs[unused])
    noise_share = min(noise * likelihood.variance / variances.mean(), 1)
    return Trained(emulator, labels - predicted, noise_share)
