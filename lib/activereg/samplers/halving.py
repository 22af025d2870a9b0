"""Balanced thinning: halve a large sample repeatedly, so that each half kept resembles the half dropped.

A fit's error is about Σ w r(x) v(x), for the unknown residual r. For an r that is smooth or nearly in the
space, the mean square of that sum is a quadratic form in the choice of rows, which each halving makes small.
A fair coin then says which half is kept, so that every row has exactly its probability, whatever r is.
"""

import math
from itertools import pairwise

import numpy as np

from activereg.arrays import Array
from activereg.geometry import TIE, cauchy, cells, squared_distances, standardised
from activereg.inclusion import pivotal_rounding
from activereg.spaces.base import Space

HALVINGS = 3
# A further halving doubles the work, and pays only where near rows are really near. So there is one more with
# few inputs and two with very few, while labels × rank is small.
FEW_INPUTS, VERY_FEW_INPUTS, SMALL_JOB = 12, 3, 2_000_000
CELL = 200  # rows balanced together; the cost is linear in this
# Rows pair only within random teams. With fixed pairs the best signs can be a fixed pattern, such as every
# other row of a line, and an adversary's labels could follow it. Along a curve it takes more teams.
TEAMS, TEAMS_ON_A_CURVE = 3, 6
GRAM_SHARE = 0.2  # the worth of G ≈ I beside that of cancelling a smooth residual


def thin(
    space: Space, points: Array, probabilities: Array, weights: Array, rng: "np.random.Generator"
) -> tuple[Array, Array]:
    """Return the half that is kept and the half that the last halving drops, which may overlap.

    Each lists the positions of Σ p distinct points, and holds every point with exactly its probability p.
    `weights` are those that the points would get if taken, in any unit.
    """
    halvings = _halvings(space.inputs(points[:1]).shape[1], round(probabilities.sum()) * space.rank)
    # A row holds up to 2^halvings tickets. Rows with an odd number pair off, and one hands a ticket to
    # the other. Halving all the counts then leaves each row's expected share as it was.
    tickets = pivotal_rounding(probabilities * 2**halvings, rng)
    held = np.flatnonzero(tickets)
    tickets = tickets[held]
    places = standardised(space.inputs(points[held]))
    basis = space.basis(points[held]) / np.sqrt(space.rank)
    weights = weights[held] / np.average(weights[held], weights=probabilities[held])
    for _ in range(halvings):
        before = tickets.copy()
        odd = np.flatnonzero(tickets % 2)
        if odd.size:
            order, bounds = cells(places[odd], CELL, rng, step=2)
            for start, stop in pairwise(bounds):
                cell = odd[order[start:stop]]
                distances, teams = _distances_and_teams(places[cell])
                kernel = _kernel(basis[cell], distances, weights[cell])
                tickets[cell] += _halve(kernel, teams, rng)
        tickets //= 2
    return held[tickets > 0], held[before > tickets]


def _halvings(inputs: int, entries: int) -> int:
    if entries > SMALL_JOB or inputs > FEW_INPUTS:
        return HALVINGS
    if inputs > VERY_FEW_INPUTS:
        return HALVINGS + 1
    return HALVINGS + 2


def _distances_and_teams(places: Array) -> tuple[Array, int]:
    """Return squared distances in units of twice the gap between neighbours, and the number of teams."""
    squared = squared_distances(places, places)
    by_nearness = np.sort(squared[:: 1 + len(places) // 50], axis=1).mean(axis=0)  # some rows are enough
    third, twelfth = by_nearness[np.minimum([3, 12], len(places) - 1)]
    squared /= 4 * third + 1e-3 / len(places) ** 2
    # The twelfth neighbour's is about 4 times the third's on a plane, and 9 to 13 times on a curve.
    is_curve = twelfth > 6 * third + TIE
    return squared, TEAMS_ON_A_CURVE if is_curve else TEAMS


def _kernel(basis: Array, distances: Array, weights: Array) -> Array:
    """Return w w' (v·v') × cov(r, r'), for an r that varies over the unit of the squared distances."""
    linear = basis @ basis.conj().T
    kernel = (linear * (GRAM_SHARE * linear.conj() + cauchy(distances))).real
    kernel *= weights
    kernel *= weights[:, None]
    return kernel


def _halve(kernel: Array, teams: int, rng: "np.random.Generator") -> Array:
    """Return signs σ, half of them positive, that make σᵀ K σ small. Each is +1 with probability one half."""
    first, second = _pair_up(kernel, teams, rng)
    contrast = kernel[first] - kernel[second]
    coupling = contrast[:, first] - contrast[:, second]
    np.fill_diagonal(coupling, 0)
    signs = np.where(rng.random(len(first)) < 0.5, -1.0, 1.0)
    # Flip the pair that helps most until none does. The rule treats σ and −σ alike, and so does the
    # random start: that is the fair coin.
    gradient = coupling @ signs
    tie_break = TIE * (1 + rng.random(len(first)))
    while True:
        gains = signs * gradient - tie_break
        best = gains.argmax()
        if gains[best] <= 0:
            break
        signs[best] *= -1
        gradient += 2 * signs[best] * coupling[best]
    halves = np.empty(len(kernel), np.int64)
    halves[first], halves[second] = signs, -signs
    return halves


def _pair_up(kernel: Array, teams: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Match an even number of rows greedily, nearest first, by rounds of mutual nearest neighbours."""
    count = len(kernel)
    # Team t holds the pairs t, t + teams, ... of a random order. Slots past the end stay empty.
    pairs_per_team = math.ceil(count / (2 * teams))
    pairs = np.arange(2 * teams * pairs_per_team).reshape(pairs_per_team, teams, 2)
    slots = pairs.swapaxes(0, 1).reshape(teams, -1)
    rows = rng.permutation(count)[slots % count]
    is_single = slots < count
    inner = kernel[rows[:, :, None], rows[:, None, :]]
    # A random addition to each row's length breaks ties in the same way on every machine.
    lengths = kernel.diagonal()[rows] + TIE * rng.random(rows.shape)
    distances = (lengths[:, :, None] + lengths[:, None, :]) - (inner + inner.mT)
    own, team = np.arange(rows.shape[1]), np.arange(teams)[:, None]
    distances[:, own, own] = np.inf
    partner = np.zeros_like(rows)
    while is_single.any():
        distances.mT[~is_single] = np.inf
        nearest = distances.argmin(axis=2)
        mutual = is_single & (nearest[team, nearest] == own)
        partner[mutual] = nearest[mutual]
        is_single &= ~mutual
    leads = own < partner
    return rows[leads], rows[team, partner][leads]
