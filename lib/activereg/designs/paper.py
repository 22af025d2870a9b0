"""The paper's procedures, and those that it compares itself with, as designs."""

from numbers import Real
from typing import Any

import numpy as np

from activereg.arrays import Seed, one_of, whole_number
from activereg.designs.design import Design
from activereg.samplers import barrier, independent
from activereg.samplers.deterministic import deterministic
from activereg.samplers.volume import volume
from activereg.spaces.base import Space, require_space

DRAWN = {"leverage": independent.leverage, "uniform": independent.uniform, "volume": volume}
MAX_DRAWS = 100_000_000
MAX_STEPS = 1_000_000
# In multiply-adds, as estimated beside each use: about a quarter of an hour on one core.
MAX_WORK = 1e13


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
    count = whole_number("count", count, most=MAX_DRAWS)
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
    trace = barrier.run(space, _step_size(require_space(space), gamma, epsilon), np.random.default_rng(rng))
    return Design.drawn(space, trace.points, trace.weights, trace)


def sparsify_deterministic(pool: Space, count: int) -> Design:
    """Choose `count` > d rows, repeats included, by Batson, Spielman and Srivastava's method.

    The spectrum always lies within (1 ± √(d / count))². The fit has no guarantee, since labels can be
    chosen against rows that are known in advance. Costs O(count n d²).
    """
    if (size := require_space(pool).size) is None:
        raise ValueError("pool must be a Pool: the deterministic method scores every row at each step")
    affordable = int(MAX_WORK / ((size + 10 * pool.rank) * pool.rank * (pool.rank + 50)))
    count = whole_number("count", count, least=pool.rank + 1, most=min(MAX_STEPS, affordable))
    return Design.drawn(pool, *deterministic(pool, count, np.random.default_rng(0)))


def _step_size(space: Space, gamma: Any, epsilon: Any) -> float:
    """Return γ, or refuse a request that has no guarantee or would not finish."""
    if (gamma is None) == (epsilon is None):
        raise ValueError("give one of gamma and epsilon, for example gamma=0.3")
    if epsilon is None:
        name, value, largest = "gamma", gamma, barrier.LARGEST_GAMMA
    else:
        name, value, largest = "epsilon", epsilon, (3 * barrier.LARGEST_GAMMA) ** 2
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= largest:
        raise ValueError(f"{name} must be a number above 0 and at most {largest}, not {value!r}")
    gamma = float(value) if epsilon is None else float(value) ** 0.5 / 3
    d = space.rank
    step_cost = 50 * d if hasattr(space, "barrier_state") else 10 * d ** (7 / 3)
    most = int(min(MAX_STEPS, MAX_WORK / step_cost))
    if gamma < barrier.gamma_for(most, d):
        raise ValueError(
            f"{name}={value} at rank {d:,} needs more than the limit of {most:,} draws: "
            f"raise {name}, or use draw(space, count)"
        )
    return gamma
