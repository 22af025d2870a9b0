"""Inclusion probabilities, and the simplest sample that has them."""

from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.geometry import TIE

# Points of little leverage still count in the error over D. Giving them this share of the labels
# raises the worst case by at most 1 / (1 − FLOOR_SHARE).
FLOOR_SHARE = 0.12
CANDIDATES_PER_LABEL = 16  # points that stand for a continuous space
GROUP = 16  # tiny numbers that are rounded together


def leverage_floor(mass: Array, tau: Array) -> float:
    """Return the level to which the lowest τ are raised, so that the rise is FLOOR_SHARE of the new mean."""
    rise = (mass @ tau) * FLOOR_SHARE / (1 - FLOOR_SHARE)
    while True:  # Newton's method, from above
        floor = (rise + mass @ tau) / mass.sum()
        below = np.flatnonzero(tau <= floor)
        if len(below) == len(tau):
            return float(floor)
        mass, tau = mass[below], tau[below]


def floored(mass: Array, tau: Array) -> Array:
    """Return the default method's density against D: the paper's τ / d, with its lowest values raised."""
    density = np.maximum(tau, leverage_floor(mass, tau))
    density /= mass @ density
    return density


def capped(scores: Array, count: int) -> Array:
    """Return the probabilities min(1, c × score) that sum to `count`. That many scores must be positive."""
    probabilities = scores * (count / scores.sum())
    while probabilities.max() > 1:
        certain = probabilities >= 1
        probabilities[certain] = 0
        probabilities *= (count - certain.sum()) / max(probabilities.sum(), 1e-200)
        probabilities[certain] = 1
    return probabilities


def pivotal_rounding(expected: Array, rng: "np.random.Generator") -> Array:
    """Round each number up or down at random, keeping its mean and the sum, which must be whole.

    No coin moves more than two numbers, which chapter 9's theorem needs.
    """
    if len(expected) > 2 * GROUP * max(expected.sum(), 1):
        return _duels_by_groups(expected, rng)
    return duels(expected, rng)


def duels(expected: Array, rng: "np.random.Generator") -> Array:
    """Let neighbours duel for their fractions, and the survivors again (Deville and Tillé, 1998)."""
    whole = np.floor(expected + TIE).astype(np.int64)
    holder, stake = np.arange(len(expected)), np.maximum(expected - whole, 0)
    while len(holder) > 1:
        if len(holder) % 2:  # the odd one out meets an empty stake
            holder, stake = np.append(holder, holder[-1]), np.append(stake, 0)
        left, joint = stake[::2], stake[::2] + stake[1::2]
        # Up to 1, the winner carries the joint stake on. Past 1 it is rounded up, and the loser goes on.
        settled = joint > 1 + TIE
        coin = rng.random(len(joint))
        left_carries = np.where(settled, coin * (2 - joint) < 1 - left, coin * joint < left)
        whole[np.where(left_carries, holder[1::2], holder[::2])[settled]] += 1
        holder = np.where(left_carries, holder[::2], holder[1::2])
        stake = np.where(settled, joint - 1, joint)
    whole[holder[stake > 0.5]] += 1
    return whole


def _duels_by_groups(expected: Array, rng: "np.random.Generator") -> Array:
    """Round numbers that are mostly tiny, in a few passes.

    Duels within a group whose sum is under 1 only choose its survivor, in proportion to the numbers. So the
    groups duel first, beside the large numbers, and only the winners choose a member.
    """
    large = np.flatnonzero(expected > 1 / GROUP)
    groups = np.append(expected, np.zeros(-len(expected) % GROUP)).reshape(-1, GROUP)
    groups.flat[large] = 0
    rounded = duels(np.append(groups.sum(axis=1), expected[large]), rng)
    winners = np.flatnonzero(rounded[: len(groups)])
    running = groups[winners].cumsum(axis=1)
    members = np.argmax(running > rng.random((len(winners), 1)) * running[:, -1:], axis=1)
    whole = np.zeros(len(expected), np.int64)
    whole[large] = rounded[len(groups) :]
    whole[GROUP * winners + members] = 1
    return whole


def quadrature(space: Any, count: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Return weighted points that stand for D: `count` by leverage, or all of them, if not many more."""
    points, mass, tau = space.candidates(count, rng)
    if len(points) <= count + min(count, 20_000):
        return points, mass
    probabilities = capped(mass * floored(mass, tau), count)
    kept = np.flatnonzero(pivotal_rounding(probabilities, rng))
    return points[kept], mass[kept] / probabilities[kept]
