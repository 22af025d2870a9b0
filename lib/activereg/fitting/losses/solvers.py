"""Losses other than the square, and their weighted fits on SciPy's solvers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit

from activereg.arrays import Array


class Derivatives(NamedTuple):
    """A loss at each row, with its first and second derivative in the fitted value."""

    value: Array
    slope: Array
    curvature: Array


Loss = Callable[[Array], Derivatives]


def logistic(labels: Array) -> Loss:
    """Return the log loss of fitted log odds. A label may be a probability."""

    def loss(fitted: Array) -> Derivatives:
        positive, negative = expit(fitted), expit(-fitted)
        return Derivatives(np.logaddexp(0, fitted) - labels * fitted, positive - labels, positive * negative)

    return loss


def smoothed_absolute(labels: Array, width: float) -> Loss:
    """Return √(r² + width²), which is the mean of |r + noise| for a long-tailed noise of that size."""

    def loss(fitted: Array) -> Derivatives:
        value = np.hypot(fitted - labels, width)
        return Derivatives(value, (fitted - labels) / value, (width / value) ** 2 / value)

    return loss


def cauchy(labels: Array, scale: float) -> Loss:
    """Return log(1 + r² / scale²), which all but ignores wild labels.

    Its curvature is that of the parabola that touches it from above, and so is never negative.
    """

    def loss(fitted: Array) -> Derivatives:
        length = np.hypot(fitted - labels, scale)
        curvature = 2 / length / length
        return Derivatives(2 * np.log(length / scale), curvature * (fitted - labels), curvature)

    return loss


def gram(rows: Array, weights: Array) -> Array:
    """Return Σ w x xᵀ, for weights that are not negative."""
    scaled = rows * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


def minimise(
    loss: Loss, rows: Array, weights: Array, penalty: Array, centre: Array, start: Array | None = None
) -> Array:
    """Return the c that minimises Σ w loss(x·c) + ½ (c − centre)ᵀ penalty (c − centre).

    The weights are counts of labels, so that a change of 0.001 in the sum is of no consequence.
    """
    start = centre if start is None else start
    # In these coordinates the Hessian starts as I, so that one tolerance suits every problem.
    hessian = gram(rows, weights * loss(rows @ start).curvature) + penalty
    axes = np.linalg.inv(np.linalg.cholesky(hessian)).T

    def objective(step: Array) -> tuple[float, Array]:
        point = start + axes @ step
        values, slopes, _ = loss(rows @ point)
        penalty_gradient = penalty @ (point - centre)
        value = weights @ values + (point - centre) @ penalty_gradient / 2
        return value, ((weights * slopes) @ rows + penalty_gradient) @ axes

    options = {"gtol": 1e-3, "ftol": 0, "maxiter": 200}
    found = optimize.minimize(objective, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
    return start + axes @ found.x


def least_absolute(rows: Array, weights: Array, labels: Array) -> Array:
    """Return a c that minimises Σ w |y − x·c|.

    It is the multiplier of the dual linear program, which has one constraint for each column.
    """
    bounds = np.outer(weights / weights.mean(), [-1, 1])
    dual = optimize.linprog(-labels, A_eq=rows.T, b_eq=np.zeros(rows.shape[1]), bounds=bounds)
    if not dual.success:
        raise ValueError(f"the fit of least absolute loss failed: {dual.message}")
    return -dual.eqlin.marginals
