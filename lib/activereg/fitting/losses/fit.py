"""Fit in logistic or absolute loss.

There are two estimates of the best fit. The imputed fit is to a model's guess of every label: it is steady,
but keeps that model's bias. The weighted fit is to the labels alone: it is noisy, but tends to the best fit
whatever the labels are. We mix them, with less of the first as the labels disagree with it beyond chance
(James and Stein's rule).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.error import Error
from activereg.fitting.losses import solvers
from activereg.fitting.losses.additive import fit_additive
from activereg.fitting.solution import Solution
from activereg.inclusion import quadrature

# The weighted logistic fit is far the noisier, so it must disagree this many times beyond chance to count.
CHANCE_ALLOWANCE = 2
# In absolute loss the two fits err so differently that a mix beats either: the imputed one's largest share.
MAX_SHARE = 0.7
# The share of the weighted fit's covariance that intervals add, for a bias too small for the labels to show.
BIAS_ALLOWANCE = 0.15
# A sample that holds few wild labels looks both better and steadier than it is. Skewed absolute errors betray
# such a tail, and raise the error's upper end.
TAIL_ALLOWANCE = 5

NODES = 4_000  # points that stand for D, at least
MIN_PENALTY = 1e-4  # on the mean square of the fitted values; it keeps a fit to separable labels finite
MIN_EXTRA_LABELS = 3  # beyond the rank; fewer cannot tell the error of a fit of least absolute loss


class Imputed(NamedTuple):
    """The member of the space with the least loss that the guess expects."""

    coordinates: Array
    covariance: Array  # if the guess's model is right
    hessian: Array  # of the expected loss, summed over as many rows as there are labels
    deletion_effects: Array  # as in the additive model


class Corrected(NamedTuple):
    """A mix of the imputed fit and the weighted one."""

    coordinates: Array
    share: float  # of the imputed fit
    covariance: Array  # of the weighted fit


def fit_loss(design: Design, labels: Array, loss: str) -> Solution:
    """Fit one column of labels in "logistic" or "absolute" loss."""
    if loss == "logistic":
        _require_outcomes(design, labels)
    unit = 1.0 if loss == "logistic" else _spread(labels)
    imputed = _imputed(design, labels / unit, loss)
    correct = _corrected_logistic if loss == "logistic" else _corrected_absolute
    coordinates, share, weighted_covariance = correct(design, labels / unit, imputed)
    covariance = share**2 * imputed.covariance + (1 - share**2) * weighted_covariance

    fitted = unit * design.basis @ coordinates
    left_out = fitted + share * unit * imputed.deletion_effects
    avoidable = unit * np.sum(imputed.hessian * covariance) / (2 * len(labels))
    if loss == "logistic":
        residuals = labels - expit(left_out)
        estimate = _log_loss(design, labels, fitted, left_out, avoidable)
    else:
        residuals = labels - left_out
        estimate = _absolute_error(design, labels, fitted, left_out, avoidable)
    estimate = error.unbounded_if_alike(estimate, design, labels)
    covariance += BIAS_ALLOWANCE * weighted_covariance
    return Solution(unit * coordinates, residuals, unit**2 * covariance, estimate)


def _imputed(design: Design, labels: Array, loss: str) -> Imputed:
    space, count = design.space, len(design)
    # The generator is fixed, so that the same labels always give the same fit.
    nodes, mass = quadrature(space, max(NODES, 4 * count), np.random.default_rng(0))
    guess = fit_additive(space, design.points, labels, nodes, loss)
    if loss == "logistic":
        expected = solvers.logistic(expit(guess.values))
    else:
        expected = solvers.smoothed_absolute(guess.values, guess.scale)
    basis, penalty = space.basis(nodes), MIN_PENALTY * np.eye(space.rank)
    start = np.linalg.lstsq(solvers.gram(basis, mass), (mass * guess.values) @ basis)[0]
    coordinates = solvers.minimise(expected, basis, count * mass, penalty, start)

    curvature = count * mass * expected(basis @ coordinates).curvature
    hessian = solvers.gram(basis, curvature) + penalty
    jacobian = np.linalg.solve(hessian, (basis.T * curvature) @ guess.columns)
    return Imputed(coordinates, jacobian @ guess.covariance @ jacobian.T, hessian, guess.deletion_effects)


def _corrected_logistic(design: Design, labels: Array, imputed: Imputed) -> Corrected:
    """Separable labels have no weighted fit. So the score measures disagreement, and a share is a penalty."""
    loss, weights = solvers.logistic(labels), len(design) * design.error_weights
    slopes = loss(design.basis @ imputed.coordinates).slope
    score, inverse = (weights * slopes) @ design.basis, np.linalg.inv(imputed.hessian)
    score_covariance = len(design) ** 2 * solvers.gram(design.basis, _squared_weights(design) * slopes**2)
    expected, observed = np.sum(inverse * score_covariance), score @ inverse @ score
    share = min(CHANCE_ALLOWANCE * expected / max(observed, 1e-300), 1)
    penalty = imputed.hessian * share / max(1 - share, 1e-9) + MIN_PENALTY * np.eye(len(score))
    coordinates = solvers.minimise(loss, design.basis, weights, penalty, imputed.coordinates)
    return Corrected(coordinates, share, inverse @ score_covariance @ inverse)


def _corrected_absolute(design: Design, labels: Array, imputed: Imputed) -> Corrected:
    rank = design.space.rank
    has_enough = len(design) >= rank + MIN_EXTRA_LABELS or len(design) == design.space.size
    if design.rank < rank or not has_enough:
        return Corrected(imputed.coordinates, 1.0, imputed.covariance)
    residuals = labels - design.basis @ imputed.coordinates
    step = solvers.least_absolute(design.basis, design.weights, residuals)
    # The fit passes through d labels. The other residuals' density at 0 is about 1 / (4 × their median).
    others = np.sort(np.abs(residuals - design.basis @ step))[min(rank, len(labels) - 1) :]
    covariance = (2 * np.median(others)) ** 2 * solvers.gram(design.basis, _squared_weights(design))
    share = min(np.trace(covariance) / max(step @ step, 1e-300), MAX_SHARE)
    return Corrected(imputed.coordinates + (1 - share) * step, share, covariance)


def _log_loss(design: Design, labels: Array, fitted: Array, left_out: Array, avoidable: float) -> Error:
    """Estimate it from log odds. With no confident mistake, a sample looks steadier than they imply."""
    loss = solvers.logistic(labels)
    estimate = error.estimate(design, loss(fitted).value, loss(left_out).value, avoidable)
    deviation = np.sqrt(_squared_weights(design) @ (loss(left_out).curvature * left_out**2))
    high = estimate.total + error.NORMAL_QUANTILE * deviation
    return replace(estimate, high=max(estimate.high, high))


def _absolute_error(design: Design, labels: Array, fitted: Array, left_out: Array, avoidable: float) -> Error:
    losses = np.abs(labels - left_out)
    estimate = error.estimate(design, np.abs(labels - fitted), losses, avoidable)
    tail_share = max(1 - np.median(losses) / max(losses.mean(), 1e-300), 0)  # of the mean, above the median
    deviation = TAIL_ALLOWANCE * tail_share * np.sqrt(_squared_weights(design).sum())
    return error.widened(estimate, down=0, up=deviation)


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
