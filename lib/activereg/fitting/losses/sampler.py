"""Choose a batch of yes-or-no labels where they will tell most, given those in hand.

The inclusion probabilities are an I-optimal design for the additive model: they minimise the posterior
variance of the linear fit, measured in log loss.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from activereg.arrays import Array
from activereg.fitting.losses import solvers
from activereg.fitting.losses.additive import fit_additive
from activereg.inclusion import CANDIDATES_PER_LABEL, capped, pivotal_rounding, quadrature
from activereg.spaces.base import Space

STEPS = 16  # of the multiplicative algorithm, each of which concentrates the design further
UNIFORM_SHARE = 1 / 8  # so that every row can be drawn, and a wrong model is found out

CANDIDATES = 8_000  # at least


def next_sampler(model: Any) -> Any:
    """Return a sampler that uses a model's labels, or None if they tell too little of where to look."""
    labels = model.labels.reshape(len(model.labels), -1)
    if model.loss != "logistic" or labels.shape[1] > 1:
        return None
    if not np.ptp(labels) or model.design.space.rank_exceeds(len(labels)):
        return None
    return partial(_i_optimal, model.design.points, labels[:, 0])


def _i_optimal(labelled: Array, labels: Array, space: Space, count: int, rng: "np.random.Generator") -> tuple:
    points, mass = quadrature(space, max(CANDIDATES, CANDIDATES_PER_LABEL * count), rng)
    guess = fit_additive(space, labelled, labels, points, "logistic")
    deviations = np.sqrt(expit(guess.values) * expit(-guess.values) + 1e-12)[:, None]  # of each label
    rows = deviations * guess.columns
    # The linear fit's error, in log loss, is the squared length of `effect`ᵀ × the coefficients' error.
    root = np.sqrt(mass)[:, None]
    effect = (root * rows).T @ np.linalg.qr(root * deviations * space.basis(points)).Q

    precision = np.linalg.inv(guess.covariance)
    probabilities = uniform = capped(mass, count)
    for _ in range(STEPS):
        effects = rows @ np.linalg.solve(precision + solvers.gram(rows, probabilities), effect)
        gains = np.vecdot(effects, effects)
        probabilities = capped(probabilities * (gains / gains.max() + 1e-9), count)
    probabilities = (1 - UNIFORM_SHARE) * probabilities + UNIFORM_SHARE * uniform
    kept = np.flatnonzero(pivotal_rounding(probabilities, rng))
    return points[kept], mass[kept] / probabilities[kept]
