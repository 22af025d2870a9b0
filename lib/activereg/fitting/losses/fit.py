"""Fit in logistic or absolute loss.

There are two estimates of the best fit. The imputed fit is to a model's guess of every label: it is steady,
but keeps that model's bias. The weighted fit is to the labels alone: it is noisy, but tends to the best fit
whatever the labels are. We mix them, and trust the first less as the labels disagree with it beyond chance
(James and Stein's rule).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.losses import additive, solvers
from activereg.fitting.solution import Solution
from activereg.inclusion import quadrature

# The weighted logistic fit is far the noisier, so it must disagree this many times beyond chance to count.
CHANCE_ALLOWANCE = 2
# In absolute loss the two fits err so differently that a mix beats either: the imputed one's largest share.
MOST_TRUST = 0.7
# The share of the weighted fit's covariance that intervals add, for a bias too small for the labels to show.
BIAS_ALLOWANCE = 0.15
# A sample that holds few wild labels looks both better and steadier than it is. Skewed absolute errors betray
# such a tail, and raise the error's upper end.
TAIL_ALLOWANCE = 5

NODES = 4_000  # points that stand for D, at least
LEAST_PENALTY = 1e-4  # on the mean square of the fitted values; it keeps a fit to separable labels finite
LEAST_SPARE_LABELS = 3  # beyond the rank; fewer cannot tell the error of a fit of least absolute loss


class Imputed(NamedTuple):
    """The member of the space with the least loss that the guess expects."""

    coordinates: Array
    covariance: Array  # if the guess's model is right
    hessian: Array  # of the expected loss, summed over as many rows as there are labels
    shifts: Array  # as in the guess


class Corrected(NamedTuple):
    """A mix of the imputed fit and the weighted one."""

    coordinates: Array
    trust: float  # the imputed fit's share
    covariance: Array  # of the weighted fit


def fit_loss(design: Design, labels: Array, loss: str) -> Solution:
    """Fit one column of labels in "logistic" or "absolute" loss."""
    if loss == "logistic":
        _require_outcomes(design, labels)
    unit = 1.0 if loss == "logistic" else _spread(labels)
    imputed = _imputed(design, labels / unit, loss)
    correct = _corrected_logistic if loss == "logistic" else _corrected_absolute
    coordinates, trust, by_chance = correct(design, labels / unit, imputed)
    covariance = trust**2 * imputed.covariance + (1 - trust**2) * by_chance

    fitted = unit * design.basis @ coordinates
    left_out = fitted + trust * unit * imputed.shifts
    avoidable = unit * np.sum(imputed.hessian * covariance) / (2 * len(labels))
    if loss == "logistic":
        residuals = labels - expit(left_out)
        estimate = _log_loss(design, labels, fitted, left_out, avoidable)
    else:
        residuals = labels - left_out
        estimate = _absolute_error(design, labels - fitted, residuals, avoidable)
    estimate = error.unbounded_if_alike(estimate, design, labels)
    covariance += BIAS_ALLOWANCE * by_chance
    return Solution(unit * coordinates, residuals, unit**2 * covariance, estimate)


def _imputed(design: Design, labels: Array, loss: str) -> Imputed:
    space, count = design.space, len(design)
    # The generator is fixed, so that the same labels always give the same fit.
    nodes, mass = quadrature(space, max(NODES, 4 * count), np.random.default_rng(0))
    guess = additive.guess(space, design.points, labels, nodes, loss)
    if loss == "logistic":
        expected = solvers.logistic(expit(guess.values))
    else:
        expected = solvers.smoothed_absolute(guess.values, guess.scale)
    basis, penalty = space.basis(nodes), LEAST_PENALTY * np.eye(space.rank)
    start = np.linalg.lstsq(solvers.gram(basis, mass), (mass * guess.values) @ basis)[0]
    coordinates = solvers.minimise(expected, basis, count * mass, penalty, start)

    curvature = count * mass * expected(basis @ coordinates).curvature
    hessian = solvers.gram(basis, curvature) + penalty
    by_coefficient = np.linalg.solve(hessian, (basis.T * curvature) @ guess.columns)
    return Imputed(coordinates, by_coefficient @ guess.covariance @ by_coefficient.T, hessian, guess.shifts)


def _corrected_logistic(design: Design, labels: Array, imputed: Imputed) -> Corrected:
    """Separable labels have no weighted fit. So the score measures disagreement, and trust is a penalty."""
    loss, weights = solvers.logistic(labels), len(design) * design.error_weights
    slopes = loss(design.basis @ imputed.coordinates).slope
    score, inverse = (weights * slopes) @ design.basis, np.linalg.inv(imputed.hessian)
    by_chance = len(design) ** 2 * solvers.gram(design.basis, _squared_weights(design) * slopes**2)
    trust = min(CHANCE_ALLOWANCE * np.sum(inverse * by_chance) / max(score @ inverse @ score, 1e-300), 1)
    penalty = imputed.hessian * trust / max(1 - trust, 1e-9) + LEAST_PENALTY * np.eye(len(score))
    coordinates = solvers.minimise(loss, design.basis, weights, penalty, imputed.coordinates)
    return Corrected(coordinates, trust, inverse @ by_chance @ inverse)


def _corrected_absolute(design: Design, labels: Array, imputed: Imputed) -> Corrected:
    rank = design.space.rank
    if design.rank < rank or len(design) < min(rank + LEAST_SPARE_LABELS, design.space.size or np.inf):
        return Corrected(imputed.coordinates, 1.0, imputed.covariance)
    residuals = labels - design.basis @ imputed.coordinates
    step = solvers.least_absolute(design.basis, design.weights, residuals)
    # The fit passes through d labels. The other residuals' density at 0 is about 1 / (4 × their median).
    spare = np.sort(np.abs(residuals - design.basis @ step))[min(rank, len(labels) - 1) :]
    covariance = (2 * np.median(spare)) ** 2 * solvers.gram(design.basis, _squared_weights(design))
    trust = min(np.trace(covariance) / max(step @ step, 1e-300), MOST_TRUST)
    return Corrected(imputed.coordinates + (1 - trust) * step, trust, covariance)


def _log_loss(design: Design, labels: Array, fitted: Array, left_out: Array, avoidable: float) -> error.Error:
    """A sample that holds no costly surprise looks steadier than the fit's own probabilities say."""
    loss = solvers.logistic(labels)
    estimate = error.estimate(design, loss(fitted).value, loss(left_out).value, avoidable)
    deviation = np.sqrt(_squared_weights(design) @ (loss(left_out).curvature * left_out**2))
    high = estimate.best + estimate.avoidable + error.NORMAL_QUANTILE * deviation
    return replace(estimate, high=max(estimate.high, high))


def _absolute_error(design: Design, fitted: Array, left_out: Array, avoidable: float) -> error.Error:
    """Estimate the mean absolute error, from the fit's residuals and the leave-one-out ones."""
    sizes = np.abs(left_out)
    skewness = max(1 - np.median(sizes) / max(sizes.mean(), 1e-300), 0)
    doubt = TAIL_ALLOWANCE * skewness * np.sqrt(_squared_weights(design).sum())
    return error.widened(error.estimate(design, np.abs(fitted), sizes, avoidable), down=0, up=doubt)


def _squared_weights(design: Design) -> Array:
    """Return each point's factor in the variance of a weighted mean of independent errors."""
    if len(design) == design.space.size:  # even if a user's weights say that some rows stand for more
        return np.zeros(len(design))
    return design.error_weights**2 * error.unlabelled_share(design)


def _require_outcomes(design: Design, labels: Array) -> None:
    wrong = np.flatnonzero((labels != 0) & (labels != 1))
    if wrong.size:
        where = f"{'row' if design.space.size else 'point'} {design.points[wrong[0]]}"
        raise ValueError(
            "logistic loss needs labels of 0 and 1, or False and True, "
            f"but the label of {where} is {labels[wrong[0]]:g}"
        )


def _spread(labels: Array) -> float:
    """Return the median distance from the median, among the labels that differ from it."""
    distances = np.abs(labels - np.median(labels))
    if not distances.any():
        return abs(labels[0]) or 1.0
    return float(np.median(distances[distances > 0]))
