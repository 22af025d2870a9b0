"""Guess every row's label by a Bayesian additive model: the space's features, and a curve in each input.

Each coefficient has a normal prior whose variance is learnt from the labels by MacKay's updates (automatic
relevance determination). The posterior is Laplace's approximation.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from activereg.arrays import Array
from activereg.fitting.losses import solvers
from activereg.geometry import scaling
from activereg.spaces.base import Space

INITIAL_VARIANCE = 0.15  # of a coefficient before any label, over the noise's scale²
ROUNDS = 4  # of fitting and of updating the variances, which finds the few columns that matter
POOLING = 2  # a variance is drawn to its group's, and that to the initial one, as by so many coefficients
COSINES = 2  # of an input's ranks, in its curve
# A prior on the features all but rules out a contrast between those that are nearly collinear. So principal
# components with less than this variance are columns too, scaled up.
MINOR_VARIANCE = 0.2

INTERCEPT_VARIANCE = 25  # which leaves it all but free
MAX_CURVES = 64  # with more numeric inputs none has a curve, which bounds the cost
MIN_SCALE = 1e-3  # of the noise, for labels that the model fits exactly
ROUNDING = 1e-10  # a principal component with less variance is none


class AdditiveFit(NamedTuple):
    """The fitted model. Its values are log odds, or medians."""

    columns: Array  # at the nodes
    values: Array  # at the nodes
    covariance: Array  # of the columns' coefficients
    scale: float  # of the noise: twice the median size of a leave-one-out residual, or 1 for log odds
    deletion_effects: Array  # how far the value at each labelled point moves if its label is left out


def fit_additive(space: Space, labelled: Array, labels: Array, nodes: Array, loss: str) -> AdditiveFit:
    """Fit labels whose spread is near 1, without weights, and guess at the `nodes`."""
    columns, groups = _columns(space, np.concatenate([labelled, nodes]))
    rows, at_nodes = np.split(columns, [len(labels)])
    initial = np.where(groups == 0, INTERCEPT_VARIANCE, INITIAL_VARIANCE)
    centre, scale = np.zeros(len(groups)), 1.0
    if loss == "absolute":
        centre[0], scale = np.median(labels), 2.0
    coefficients, variances = centre, initial * scale**2
    for _ in range(ROUNDS):
        likelihood = solvers.logistic(labels) if loss == "logistic" else solvers.cauchy(labels, scale)
        penalty = np.diag(1 / variances)
        coefficients = solvers.minimise(likelihood, rows, np.ones(len(rows)), penalty, centre, coefficients)
        _, slopes, curvatures = likelihood(rows @ coefficients)
        covariance = np.linalg.inv(solvers.gram(rows, curvatures) + penalty)
        fitted_variances = np.vecdot(rows @ covariance, rows)
        deletion_effects = fitted_variances * slopes / (1 - fitted_variances * curvatures)
        if loss == "absolute":
            scale = max(2 * np.median(np.abs(labels - rows @ coefficients - deletion_effects)), MIN_SCALE)

        # MacKay's variance is a coefficient's square over its degrees of freedom.
        squares, degrees = (coefficients - centre) ** 2, 1 - covariance.diagonal() / variances
        group_squares, group_degrees = np.bincount(groups, squares), np.bincount(groups, degrees)
        pooled = (group_squares[groups] + POOLING * initial * scale**2) / (group_degrees[groups] + POOLING)
        variances = (squares + POOLING * pooled) / (degrees + POOLING)
    return AdditiveFit(at_nodes, at_nodes @ coefficients, covariance, scale, deletion_effects)


def _columns(space: Space, points: Array) -> tuple[Array, Array]:
    """Return the columns, and each one's group: the intercept, features, cosines and minor components."""
    features = space.features(points)
    centre, factors = scaling(features)
    features = ((features - centre) * factors)[:, factors > 0]
    variances, axes = np.linalg.eigh(features.T @ features / len(points))
    is_minor = (variances > ROUNDING) & (variances < MINOR_VARIANCE)
    minor = features @ (axes[:, is_minor] / np.sqrt(variances[is_minor]))
    parts = [np.ones((len(points), 1)), features, _curves(space.inputs(points)), minor]
    return np.hstack(parts), np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])


def _curves(inputs: Array) -> Array:
    """Return cosines of the ranks of each input that takes more than two values. No outlier distorts them."""
    is_inside = (inputs > inputs.min(axis=0)) & (inputs < inputs.max(axis=0))
    numeric = inputs[:, is_inside.any(axis=0)]
    if numeric.shape[1] > MAX_CURVES:
        return numeric[:, :0]
    angles = np.pi * (rankdata(numeric, axis=0) - 0.5) / len(inputs)
    return np.sqrt(2) * np.hstack([np.cos(order * angles) for order in range(1, COSINES + 1)])
