"""Active learning: points arrive from D without labels, and only those that arrive can be labelled."""

from typing import Any

import numpy as np

from activereg.arrays import Array, Seed
from activereg.designs.design import Design
from activereg.designs.paper import sparsify
from activereg.spaces.base import Space, require_space
from activereg.spaces.pool import Pool


def screen(space: Space, arrivals: Any, *, known: bool = True, rng: Seed = None) -> Design:
    """Choose which of m unlabelled points to label, each with probability τ / K: a share d / K on average.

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
        kept, weights = rejection(_empirical(space, arrivals), np.arange(len(arrivals)), rng)
    elif np.isfinite(space.max_tau):
        kept, weights = rejection(space, arrivals, rng)
    else:
        raise ValueError("K is infinite in this space, so every probability τ / K is 0: pass known=False")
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
    trace = sparsify(_empirical(space, arrivals), gamma=gamma, epsilon=epsilon, rng=rng).trace
    return Design.drawn(space, arrivals[trace.points], trace.weights, trace)


def _arrivals(space: Space, arrivals: Any) -> Array:
    points = require_space(space).as_points(arrivals, "arrivals")
    if not len(points):
        raise ValueError("arrivals is empty")
    return points


def rejection(space: Space, arrivals: Array, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Keep each of m arrivals with probability τ / K, and return the positions kept, with weights K / (m τ).

    What is kept follows D', and each decision needs no other arrival.
    """
    probabilities = space.tau(arrivals) / space.max_tau
    kept = np.flatnonzero(rng.random(len(arrivals)) < probabilities)
    return kept, 1 / (len(arrivals) * probabilities[kept])


def _empirical(space: Space, arrivals: Array) -> Pool:
    """Return the same functions with D replaced by the uniform law on the arrivals.

    A pool makes its own orthonormal basis, so nothing that follows depends on knowing D.
    """
    return Pool(space.basis(arrivals))
