"""The paper's procedures, and those that it compares itself with, as designs."""

from numbers import Real
from typing import Any

import numpy as np

from activereg.arrays import Array, Seed, one_of, whole_number
from activereg.designs.design import Design
from activereg.samplers import independent, stream
from activereg.samplers.barrier import RUN_LENGTH, barrier
from activereg.samplers.deterministic import deterministic
from activereg.samplers.volume import volume
from activereg.spaces.base import Space, require_space

DRAWN = {"leverage": independent.leverage, "uniform": independent.uniform, "volume": volume}
MOST_DRAWS = 100_000_000
MOST_STEPS = 1_000_000
# In multiply-adds, as estimated beside each use: about a quarter of an hour on one core.
MOST_WORK = 1e13


def draw(space: Space, count: int, *, method: str = "leverage", rng: Seed = None) -> Design:
    """Make any number of draws, and merge the repeats.

    Parameters
    ----------
    space : Pool or Polynomials
    count : int
        The number s of draws.
    method : {"leverage", "uniform", "volume"}
        "uniform" draws from D with weights 1/s, and "leverage" from D' = D τ / d with weights d / (s τ).
        "volume" is "leverage" with the first d points drawn jointly, so that they span the space.
    rng : int or numpy.random.Generator, optional

    Notes
    -----
    Costs O(s d²) at most, and "volume" O(d³ log d) more.
    """
    one_of("method", method, DRAWN)
    count = whole_number("count", count, most=MOST_DRAWS)
    return Design.drawn(space, *DRAWN[method](require_space(space), count, np.random.default_rng(rng)))


def sparsify(
    space: Space, *, gamma: float | None = None, epsilon: float | None = None, rng: Seed = None
) -> Design:
    """Choose O(d/ε) points by the paper's randomised barrier method.

    Parameters
    ----------
    space : Pool or Polynomials
    gamma : float, optional
        The step size γ, at most 0.5. Up to the last step's overshoot, the spectrum lies between
        (1 − 2γ) / (1 − γ²) and (1 + 2γ) / (1 − γ²).
    epsilon : float, optional
        The excess to stay under, instead of `gamma`: it sets γ = √ε / 3.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    Design
        Its `trace` holds the barriers, eigenvalues, α_i K_i and law of each step.

    Notes
    -----
    Makes about 1.6 d (1 − γ²) / γ² draws, each in O(d^(7/3)) whatever the size of the pool.
    """
    trace = barrier(space, _step_size(require_space(space), gamma, epsilon), np.random.default_rng(rng))
    return Design.drawn(space, trace.points, trace.weights, trace)


def sparsify_deterministic(pool: Space, count: int) -> Design:
    """Choose `count` > d rows, repeats included, by Batson, Spielman and Srivastava's method.

    The spectrum always lies within (1 ± √(d / count))². The fit has no guarantee, since labels can be
    chosen against rows that are known in advance. Costs O(count n d²).
    """
    if (size := require_space(pool).size) is None:
        raise ValueError("pool must be a Pool: the deterministic method scores every row at each step")
    affordable = int(MOST_WORK / ((size + 10 * pool.rank) * pool.rank * (pool.rank + 50)))
    count = whole_number("count", count, least=pool.rank + 1, most=min(MOST_STEPS, affordable))
    return Design.drawn(pool, *deterministic(pool, count))


def screen(space: Space, arrivals: Any, *, known: bool = True, rng: Seed = None) -> Design:
    """Choose which of m unlabelled points to label, each with chance τ / K: a share d / K on average.

    Parameters
    ----------
    space : Pool or Polynomials
    arrivals : array_like
        Points drawn independently from D; row positions for a pool.
    known : bool
        Whether the space's law is the arrivals' law. If not, τ and K are estimated from the arrivals.
    rng : int or numpy.random.Generator, optional

    Notes
    -----
    O(K log d + K/ε) arrivals give O(d log d + d/ε) labels and excess ε. Costs O(m d²).
    """
    arrivals, rng = _arrivals(space, arrivals), np.random.default_rng(rng)
    if not known:
        kept, weights = stream.rejection(stream.empirical(space, arrivals), np.arange(len(arrivals)), rng)
    elif np.isfinite(space.max_tau):
        kept, weights = stream.rejection(space, arrivals, rng)
    else:
        raise ValueError("K is infinite in this space, so every chance τ / K is 0: pass known=False")
    if not kept.size:
        raise ValueError(f"none of the {len(arrivals):,} arrivals was kept: it takes several times K")
    return Design.drawn(space, arrivals[kept], weights)


def sparsify_stream(
    space: Space, arrivals: Any, *, gamma: float | None = None, epsilon: float | None = None, rng: Seed = None
) -> Design:
    """Choose O(d/ε) of m unlabelled points to label, by running `sparsify` on them as a pool.

    D need not be known, and m = O(K log d + K/ε) is enough for excess O(ε) under it. The trace is that
    of the pool: its points are positions in `arrivals`. Costs O(m d²) more than `sparsify`.
    """
    arrivals = _arrivals(space, arrivals)
    trace = sparsify(stream.empirical(space, arrivals), gamma=gamma, epsilon=epsilon, rng=rng).trace
    return Design.drawn(space, arrivals[trace.points], trace.weights, trace)


def _arrivals(space: Space, arrivals: Any) -> Array:
    points = require_space(space).as_points(arrivals, "arrivals")
    if not len(points):
        raise ValueError("arrivals is empty")
    return points


def _step_size(space: Space, gamma: Any, epsilon: Any) -> float:
    """Return γ, or refuse a request that has no guarantee or would not finish."""
    if (gamma is None) == (epsilon is None):
        raise ValueError("give one of gamma and epsilon, for example gamma=0.3")
    name, value, largest = ("gamma", gamma, 0.5) if epsilon is None else ("epsilon", epsilon, 2.25)
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= largest:
        raise ValueError(f"{name} must be a number above 0 and at most {largest}, not {value!r}")
    gamma = float(value) if epsilon is None else float(value) ** 0.5 / 3
    d = space.rank
    step_cost = 50 * d if hasattr(space, "barrier_state") else 10 * d ** (7 / 3)
    most = int(min(MOST_STEPS, MOST_WORK / step_cost))
    if RUN_LENGTH * d * (1 - gamma**2) > most * gamma**2:
        raise ValueError(
            f"{name}={value} at rank {d:,} needs more than the limit of {most:,} draws: "
            f"raise {name}, or use draw(space, count)"
        )
    return gamma
