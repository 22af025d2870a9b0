"""Assess a linear fit in squared loss: the sandwich covariance of its coordinates, and its error."""

from dataclasses import replace

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error, least_squares
from activereg.fitting.solution import Solution

# With few labels, leaving one out may cost far more than the fit's true error, or far less. So the error's
# logarithm has these further deviations: per unit of the fit's optimism, and of the avoidable share.
DOWN_DEVIATION, UP_DEVIATION = 0.5, 1


def least_squares_solution(design: Design, labels: Array, weights: Array) -> Solution:
    """Return the paper's fit with its error."""
    coordinates = least_squares.solve(design.basis, weights, labels)
    operator = least_squares.operator(design.basis, weights)
    leverage = np.einsum("ij,ji->i", design.basis, operator).real
    # The floor is for a label that alone fixes a direction: it says nothing of the error.
    left_out = (labels - design.basis @ coordinates) / np.maximum(1 - leverage, 1e-3)
    has_spare_labels = len(design) > design.rank == design.space.rank
    if has_spare_labels or len(design) == design.space.size:
        return assessed(design, labels, coordinates, left_out, leverage, operator)
    return replace(assessed(design, labels, coordinates, left_out, leverage, None), error=error.UNKNOWN)


def assessed(
    design: Design, labels: Array, coordinates: Array, noise: Array, leverage: Array, operator: Array | None
) -> Solution:
    """Add the covariance and the error to a linear fit.

    `noise` is what the other labels leave unexplained of each, and `leverage` is how far the fit follows
    that. `operator` is that of the paper's fit, if the labels determine one. The covariance is that fit's,
    so intervals hold even where shrinking was wrong.
    """
    space = design.space
    residuals = labels - design.basis @ coordinates
    left_out = residuals + leverage * noise
    fitted_losses, left_out_losses = np.abs(residuals) ** 2, np.abs(left_out) ** 2
    fitted_mean = design.error_weights @ fitted_losses + 1e-300
    left_out_mean = design.error_weights @ left_out_losses + 1e-300

    if operator is None:  # nothing tells what more labels would gain, and half is usual
        covariance, avoidable_share = np.full((space.rank, space.rank), np.nan), 0.5
    else:
        variances = np.abs(noise) ** 2 * np.maximum(1 - leverage, 0) * error.unlabelled_share(design)
        covariance = (operator * variances) @ operator.conj().T
        total_variance = np.trace(covariance).real
        avoidable_share = total_variance / (total_variance + left_out_mean)

    avoidable = avoidable_share * left_out_mean
    estimate = error.estimate(design, fitted_losses, left_out_losses, avoidable, residuals)
    if len(design) != space.size:
        optimism = abs(np.log(left_out_mean / fitted_mean))
        estimate = error.widened(estimate, down=DOWN_DEVIATION * optimism, up=UP_DEVIATION * avoidable_share)
    return Solution(coordinates, left_out, covariance, error.unbounded_if_alike(estimate, design, labels))
