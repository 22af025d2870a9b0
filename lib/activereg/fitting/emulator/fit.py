"""Fit an emulator, and let it predict in the flexible fit's place where it does better."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.emulator.powers import takes_power
from activereg.fitting.emulator.prior import Search
from activereg.fitting.emulator.process import Emulator
from activereg.fitting.solution import Solution

# The correlation's shape, and whether to take powers. Each is by far the best for some simulators.
VARIANTS = [("gaussian", True), ("gaussian", False), ("matern", True)]
# It overfits noisy labels, so its RMSE must look exp(margin / √labels) times smaller than the other fit's.
# The margin is larger for measured inputs than for drawn ones, as their labels are seldom exact.
MARGIN, MEASURED_MARGIN = 1.4, 4.5
# The fitted hyperparameters make leave-one-out residuals too small, by 1 + (OPTIMISM × inputs / labels)².
OPTIMISM = 4
# Without noise, most of the error lies in corners that few labels see. Its estimate's logarithm then has this
# standard deviation, to which that of the factor above adds.
CORNER_DEVIATION = 0.6

MIN_LABELS, MAX_INPUTS = 10, 20
SMALL_NOISE, FEW_LABELS = 0.01, 100  # a pool with more of both is not worth the time
SEARCH_LABELS, MAX_LABELS = 200, 2048  # the most that set the hyperparameters, and the predictions


class Candidate(NamedTuple):
    emulator: Emulator
    residuals: Array  # each label less its prediction from the others
    noise_share: float  # of their variance


def with_emulator(design: Design, labels: Array, other: Solution, noise: float) -> Solution:
    """Return the other solution, whose process found this noise, with an emulator if that does better."""
    inputs = design.space.inputs(design.points)
    columns = np.flatnonzero(np.ptp(inputs, axis=0))
    if len(labels) < MIN_LABELS or not 0 < len(columns) <= MAX_INPUTS:
        return other
    # With few labels, a wave passes for noise. Measured inputs nearly always have ties, and drawn ones never.
    is_measured = not np.diff(np.sort(inputs[:, columns], axis=0), axis=0).all()
    if design.space.size and noise > SMALL_NOISE and (is_measured or len(labels) > FEW_LABELS):
        return other

    def mean_square(residuals: Array) -> float:
        return design.error_weights @ residuals**2

    variants = VARIANTS if takes_power(inputs[:, columns], labels).any() else VARIANTS[1:]
    candidates = [_candidate(inputs, columns, labels, *variant) for variant in variants]
    emulator, residuals, noise_share = min(candidates, key=lambda each: mean_square(each.residuals))
    optimism = 1 + (OPTIMISM * len(columns) / len(labels)) ** 2
    residuals = optimism * residuals
    margin = MEASURED_MARGIN if is_measured else MARGIN
    handicap = np.exp(margin / np.sqrt(len(labels)))
    is_better = mean_square(handicap * residuals) < mean_square(other.residuals)
    if not is_better:
        return other

    deviation = (1 - noise_share) * CORNER_DEVIATION + np.log(optimism)
    emulator = _calibrated(emulator, design, np.hypot(1, deviation) * residuals, noise_share)
    own_residuals = labels - emulator.predict(labels, inputs)
    estimate = error.of_predictor(design, own_residuals, residuals, avoidable_share=1 - noise_share)
    estimate = error.widened(estimate, down=deviation, up=deviation)
    return replace(other, residuals=residuals, error=estimate, predictor=emulator)


def _candidate(inputs: Array, columns: Array, labels: Array, shape: str, has_powers: bool) -> Candidate:
    order = np.random.default_rng(0).permutation(len(labels))
    prior = Search(inputs[:, columns], labels, order[:SEARCH_LABELS], shape, has_powers).most_probable()
    used = order[:MAX_LABELS]
    places = prior.input_scale(inputs[np.ix_(used, columns)])
    likelihood = prior.likelihood(prior.kernel(places, places), labels[used])
    emulator = Emulator(columns, prior, places, likelihood.duals, likelihood.coefficients[0])

    left_out, variances = likelihood.leave_one_out()
    predicted = emulator.predict(labels, inputs)  # which stands for the labels that are not used
    predicted[used], _ = prior.label_scale.inverse(prior.label_scale(labels[used]) - left_out)
    noise_share = min(prior.noise * likelihood.variance / variances.mean(), 1)
    return Candidate(emulator, labels - predicted, noise_share)


def _calibrated(emulator: Emulator, design: Design, residuals: Array, noise_share: float) -> Emulator:
    """Return the emulator with intervals that hold 90% of these leave-one-out residuals."""
    inputs, prior = design.space.inputs(design.points), emulator.prior
    these = prior.input_scale(inputs[:, emulator.columns]) / prior.lengths
    distances, _ = KDTree(emulator.places / prior.lengths).query(these, k=[2])  # the first is to itself
    squared = distances[:, 0] ** 2
    per_distance = (1 - noise_share) / max(squared.mean(), 1e-300)
    _, slopes, _ = emulator.evaluate(inputs)
    bound = error.residual_bound(design, residuals / slopes / np.sqrt(noise_share + per_distance * squared))
    return replace(emulator, at_label=bound**2 * noise_share, per_distance=bound**2 * per_distance)
