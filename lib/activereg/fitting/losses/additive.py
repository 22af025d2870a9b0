"""Guess every row's label by a Bayesian additive model: the space's features, and a curve in each input.

Each coefficient has a normal prior whose variance is learnt from the labels by MacKay's updates (automatic
relevance determination). The posterior is Laplace's approximation.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from activereg.arrays import Array
from activereg.fitting.losses import solvers
from activereg.geometry import standardised
from activereg.spaces.base import Space

ROUNDS = 4  # of fitting and of updating the variances, which finds the few columns that matter
COSINES = 2  # of an input's ranks, in its curve
# A prior on the features all but rules out a contrast between those that are nearly collinear. So principal
# components with less than this variance are columns too, scaled up.
MINOR_VARIANCE = 0.2
FIRST_VARIANCE = 0.15  # of a coefficient before any label, over the noise's scale²
POOLING = 2  # a variance is drawn towards its kind's, and that towards the first, as by so many coefficients

INTERCEPT_VARIANCE = 25  # which leaves it all but free
MOST_CURVES = 64  # with more numeric inputs none has a curve, which bounds the cost
LEAST_SCALE = 1e-3  # for labels that the model fits exactly


class Guess(NamedTuple):
    """The fitted model. Its values are log odds, or medians."""

    columns: Array  # at the nodes
    values: Array  # at the nodes
    covariance: Array  # of the columns' coefficients
    scale: float  # of the noise: twice the median size of a leave-one-out residual, or 1 for log odds
    shifts: Array  # how far the value at each labelled point moves if its label is left out


def guess(space: Space, labelled: Array, labels: Array, nodes: Array, loss: str) -> Guess:
    """Fit labels whose spread is near 1, without weights, and guess at the `nodes`."""
    columns, kinds = _columns(space, np.concatenate([labelled, nodes]))
    rows, columns = np.split(columns, [len(labels)])
    centre = np.zeros(len(kinds))
    if loss == "absolute":
        centre[0] = np.median(labels)
    coefficients, scale = centre, 1.0 if loss == "logistic" else 2.0
    first = np.array([INTERCEPT_VARIANCE, FIRST_VARIANCE, FIRST_VARIANCE, FIRST_VARIANCE])  # by kind
    prior = first[kinds] * scale**2
    for _ in range(ROUNDS):
        likelihood = solvers.logistic(labels) if loss == "logistic" else solvers.cauchy(labels, scale)
        penalty = np.diag(1 / prior)
        coefficients = solvers.minimise(likelihood, rows, np.ones(len(rows)), penalty, centre, coefficients)
        terms = likelihood(rows @ coefficients)
        covariance = np.linalg.inv(solvers.gram(rows, terms.curvature) + penalty)
        variances = np.vecdot(rows @ covariance, rows)
        shifts = variances * terms.slope / (1 - variances * terms.curvature)
        if loss == "absolute":
            scale = max(2 * np.median(np.abs(labels - rows @ coefficients - shifts)), LEAST_SCALE)
        determined = 1 - covariance.diagonal() / prior
        prior = _updated(first * scale**2, kinds, (coefficients - centre) ** 2, determined)
    return Guess(columns, columns @ coefficients, covariance, scale, shifts)


def _updated(first: Array, kinds: Array, squares: Array, determined: Array) -> Array:
    """Return each variance as its squared coefficient over the share of it that the labels determine."""
    of_kind = np.bincount(kinds, squares, len(first)) + POOLING * first
    of_kind /= np.bincount(kinds, determined, len(first)) + POOLING
    return (squares + POOLING * of_kind[kinds]) / (determined + POOLING)


def _columns(space: Space, points: Array) -> tuple[Array, Array]:
    """Return the columns, and each one's kind: the intercept, a feature, a cosine or a minor component."""
    features = standardised(space.features(points))
    features /= features.std(axis=0).max() or 1
    variances, axes = np.linalg.eigh(features.T @ features / len(points))
    is_minor = (variances > 1e-10) & (variances < MINOR_VARIANCE)
    minor = features @ (axes[:, is_minor] / np.sqrt(variances[is_minor]))
    parts = [np.ones((len(points), 1)), features, _curves(space.inputs(points)), minor]
    return np.hstack(parts), np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])


def _curves(inputs: Array) -> Array:
    """Return cosines of the ranks of each input that takes more than two values. No outlier distorts them."""
    is_inside = (inputs > inputs.min(axis=0)) & (inputs < inputs.max(axis=0))
    numeric = inputs[:, is_inside.any(axis=0)]
    if numeric.shape[1] > MOST_CURVES:
        return numeric[:, :0]
    angles = np.pi * (rankdata(numeric, axis=0) - 0.5) / len(inputs)
    return np.hstack([np.cos(order * angles) for order in range(1, COSINES + 1)])
