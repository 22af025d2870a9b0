"""Pivotal sampling on a tree of near points (Shimizu, Cheng, Musco and Weare, ICLR 2024)."""

import numpy as np

from activereg.arrays import Array
from activereg.geometry import cells, standardised
from activereg.inclusion import CANDIDATES_PER_LABEL, capped, duels, pivotal_rounding
from activereg.spaces.base import Space

# A larger pool is first thinned, with exact probabilities, to about this many rows for each label.
ROWS_PER_LABEL = 64


def pivotal(space: Space, count: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Take `count` distinct points, with probabilities in proportion to their leverage."""
    points, mass, tau = space.candidates(CANDIDATES_PER_LABEL * count, rng)
    # The floor lets a row of zeros be reached when the budget outnumbers the other rows.
    probabilities = capped(mass * np.maximum(tau, 1e-12), count)
    chosen = tournament(space, points, probabilities, rng)
    return points[chosen], mass[chosen] / probabilities[chosen]


def tournament(space: Space, points: Array, probabilities: Array, rng: "np.random.Generator") -> Array:
    """Return the positions of Σ probabilities distinct points, each taken with exactly its probability.

    Siblings of a tree of median splits duel for their joint probability on the way up, so near points are
    seldom taken together.
    """
    if len(points) > ROWS_PER_LABEL * probabilities.sum():
        probabilities = pivotal_rounding(probabilities * ROWS_PER_LABEL, rng) / ROWS_PER_LABEL
    taken = probabilities >= 1
    rivals = np.flatnonzero((probabilities > 0) & ~taken)
    if not rivals.size:
        return np.flatnonzero(taken)
    order, bounds = cells(standardised(space.inputs(points[rivals])), 1, rng)
    holder = rivals[order[np.minimum(bounds[:-1], rivals.size - 1)]]
    stake = np.where(np.diff(bounds) > 0, probabilities[holder], 0)  # a leaf may be empty
    taken[holder[duels(stake, rng) > 0]] = True
    return np.flatnonzero(taken)
