"""When to measure: more often near the ends, where a few tones can hide most of their energy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from activereg.arrays import Array, Seed, whole_number
from activereg.fourier.bounds import kappa_bound, tau_bound
from activereg.fourier.checks import ends, series

MAX_BUDGET = 10_000_000
LONGEST_BURST = 5  # differences within a burst cancel slow noise
MIN_CELLS, CELLS_PER_TONE = 30, 12  # fewer cells misjudge the norms of signals


@dataclass(frozen=True, repr=False, eq=False)
class Times:
    """Sample times and their weights.

    Attributes
    ----------
    points : ndarray
        The times.
    weights : ndarray
        Σ weight f(point)² estimates the mean of f² over the interval, or over the given times, without bias.
    indices : ndarray or None
        The positions of the points in `among`, if they were chosen among given times.
    """

    points: Array
    weights: Array
    indices: Array | None = None

    def __repr__(self) -> str:
        return f"Times({self.points.size:,} points from {self.points.min():.6g} to {self.points.max():.6g})"


def sample_times(
    tones: int, budget: int, interval: Any = None, *, among: Any = None, rng: Seed = None
) -> Times:
    """Choose `budget` distinct times at which to measure a signal of about so many tones.

    The times are cut into cells of equal mass under the arcsine law, and each cell gives a burst of
    b random, close times, weighted by the cell's share of all times. Differences within a burst let
    `recover` cancel slow noise. b is from 1 to 5: as large as leaves 30 cells, and 12 for each tone.
    The law is capped at 1 + tones / 2b times its middle, so a larger budget favours the ends less.
    The cost is O(budget), after sorting `among`.

    Parameters
    ----------
    tones, budget : int
        The number of tones expected, and of times wanted.
    interval : (float, float), optional
        Where the times may lie: by default (0, 1), or anywhere in `among`.
    among : array_like, optional
        The only times that can be measured, in any order. A budget that covers them gives them all.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    Times
        With increasing `points`, their `weights` and, with `among`, their `indices` in it.
    """
    tones, budget = whole_number("tones", tones), whole_number("budget", budget, most=MAX_BUDGET)
    if among is None:
        start, end = ends((0, 1) if interval is None else interval)
        # An interval is a clock with as many ticks as floating point can safely tell apart.
        size = int((end - start) / np.spacing(max(-start, end)) / 4)
        if size < budget:
            raise ValueError(f"interval {interval!r} is too short to hold {budget:,} distinct times")
        ticks, weights = _choose(size, tones, budget, rng)
        return Times(start + (end - start) * ((ticks + 0.5) / size), weights)
    given = series("among", among)
    order = np.argsort(given, kind="stable")
    if interval is not None:
        start, end = ends(interval)
        order = order[(start <= given[order]) & (given[order] <= end)]
        if not order.size:
            raise ValueError(f"none of the times in among lies in the interval {interval!r}")
    ranks, weights = _choose(order.size, tones, min(budget, order.size), rng)
    return Times(given[order[ranks]], weights, order[ranks])


def draw_times(terms: int, count: int, *, rng: Seed = None) -> Times:
    """Make the paper's independent draws on [−1, 1], with density in proportion to `tau_bound`.

    No draw adds more than `kappa_bound` / count to the estimate of the norm of any signal of norm 1
    with so many complex terms.
    """
    kappa, count = kappa_bound(terms), whole_number("count", count, most=MAX_BUDGET)
    signed = np.random.default_rng(rng).uniform(-1, 1, count)
    # The bound's integral from an end is linear in the distance under the cap, and logarithmic beyond.
    mass = np.abs(signed) * kappa / (2 * terms)
    distance = 2 * terms / tau_bound(terms, 1) * np.where(mass < 1, mass, np.exp(mass - 1))
    points = np.sign(signed) * (1 - distance)
    return Times(points, kappa / (count * tau_bound(terms, points)))


def _choose(size: int, tones: int, budget: int, rng: Seed) -> tuple[Array, Array]:
    """Choose distinct positions below `size`, in order, with weights 1 / (size × inclusion probability)."""
    generator = np.random.default_rng(rng)
    usual_burst = min(max(budget // max(MIN_CELLS, CELLS_PER_TONE * tones), 1), LONGEST_BURST)
    cells = budget // usual_burst
    taken = np.arange(cells + 1) * budget // cells
    angle = np.arccos(1 / (1 + tones / 2 / usual_burst))
    heights = np.sin(angle * (2 * taken / budget - 1))
    # A cell holds the positions that it must give, and its share of the rest.
    edges = taken + np.rint((size - budget) * (heights - heights[0]) / np.ptp(heights)).astype(np.int64)

    cell = np.arange(cells).repeat(np.diff(taken))
    width, burst, member = np.diff(edges)[cell], np.diff(taken)[cell], np.arange(budget) - taken[cell]
    # A burst takes one position from each of a few adjacent slots. Turning the cell round by a
    # random amount gives all of its positions the same probability.
    slot = np.maximum(width // (3 * burst), 1)
    place = generator.integers(np.diff(edges))[cell] + member * slot + generator.integers(slot)
    return np.sort(edges[cell] + place % width), width / burst / size
