"""The assisted fit: guess the unlabelled values, then let weighted least squares correct the guess.

For any function g, the best fit to y is the best fit to g plus the best fit to y − g. The first needs no
labels. The second is the paper's problem, with a smaller residual if g resembles y.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error, least_squares
from activereg.fitting.guess import guess
from activereg.fitting.ridge import ridge
from activereg.fitting.sandwich import assessed, least_squares_solution
from activereg.fitting.solution import Solution

ROUNDING = 1e-12  # a residual this small beside the labels is not worth modelling
MIN_LABELS = 5  # fewer say nothing of a process or a penalty
DAMPING = 6  # the correction's ridge penalty, in multiples of its own variance, which is about d/s
TRUST_RADIUS = 0.25  # the share of the unshrunk fit's variance that shrinking may always remove


def assisted(design: Design, labels: Array) -> Solution:
    """Fit one target."""
    space, count = design.space, len(design)
    if count == space.size:
        return least_squares_solution(design, labels, error.census_weights(design))
    operator = None
    if count >= space.rank and design.rank == space.rank:
        operator = least_squares.operator(design.basis, design.weights)
        if count < MIN_LABELS or _is_member(design, labels, operator):
            return least_squares_solution(design, labels, design.weights)

    first = ridge(design.basis, design.weights, space.loadings, labels)
    if count < MIN_LABELS:
        return assessed(design, labels, first.coordinates, first.left_out, first.leverage, None)
    influence = _influence(design)
    guessed = guess(design, labels, first, influence)
    noise = guessed.left_out
    shrunk = guessed.coordinates + _damped_fit(design, labels - guessed.fitted, DAMPING * influence.sum())
    if operator is None:
        return assessed(design, labels, shrunk, noise, first.leverage, None)

    unshrunk = guessed.coordinates + operator @ (noise * (1 - first.leverage))
    variance = np.linalg.norm(operator * noise, axis=0) ** 2 @ error.unlabelled_share(design) + 1e-300
    distance = np.linalg.norm(shrunk - unshrunk) ** 2 + 1e-300
    step = _step_in_trust_region(variance, distance, influence.sum())
    coordinates = unshrunk + step * (shrunk - unshrunk)
    solution = assessed(design, labels, coordinates, noise, first.leverage, operator)
    # That assesses the unshrunk fit. What shrinking has removed is no longer for more labels to remove.
    removed = step * (2 - step) * distance
    avoidable = solution.error.avoidable * variance / (variance + removed)
    return replace(solution, error=solution.error.split(avoidable))


def _step_in_trust_region(variance: float, distance: float, excess: float) -> float:
    """Return how much of the way to the shrunk fit noise explains, as in James and Stein's estimator.

    Every prior is wrong for some labels, such as a slope along a direction in which the features hardly vary.
    So there is a trust radius round the unshrunk fit, whose `variance` is to be set against the squared
    `distance`. It is wider where the expected `excess`, about d/s, is large.
    """
    removable = max(TRUST_RADIUS, (2 * excess) ** 2) * variance
    return min(1, removable / distance)


def _is_member(design: Design, labels: Array, operator: Array) -> bool:
    """Tell whether the labels are those of a member of the space, as any d labels are."""
    if len(design) == design.space.rank:
        return True
    residuals = labels - design.basis @ (operator @ labels)
    residuals -= design.basis @ (operator @ residuals)  # a second step removes the first one's rounding
    return bool(np.abs(residuals).max() <= ROUNDING * np.abs(labels).max())


def _damped_fit(design: Design, labels: Array, penalty: float) -> Array:
    """Return the paper's fit with a ridge penalty on its coordinates."""
    weighted = design.basis.conj().T * design.sample_weight / len(design)
    gram = weighted @ design.basis + (penalty + 1e-12) * np.eye(design.space.rank)
    return linalg.cho_solve(linalg.cho_factor(gram), weighted @ labels)


def _influence(design: Design) -> Array:
    """Return each squared residual's part in the noise sum: w² τ (1 − p), in all about d/s."""
    weights = design.sample_weight / len(design)
    return weights**2 * design.space.tau(design.points) * error.unlabelled_share(design) + 1e-30
