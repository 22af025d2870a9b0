"""The paper's sampler: Lee and Sun's randomised form of the barrier method.

G = Σ w v v* grows from 0 while two barriers, l below and u above its eigenvalues, move towards 1.
With E = (uI − G)⁻¹ + (G − lI)⁻¹ and Φ = tr E, each step draws x with density D v*Ev / Φ, gives it
the weight w = γ / v*Ev, and moves the barriers in proportion to α = γ / Φ, until Σ α reaches 1.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.samplers import potential
from activereg.samplers.trace import Trace
from activereg.spaces.base import Space

RUN_LENGTH = 1.6  # the usual number of draws, over d (1 − γ²) / γ²
LARGEST_GAMMA = 0.5  # past this, a step could carry an eigenvalue over a barrier


def barrier(space: Space, count: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Make about `count` draws. The method itself decides when to stop."""
    gamma = gamma_for(count, space.rank)
    if gamma > LARGEST_GAMMA:
        raise ValueError(f"'barrier' needs about 5 labels for each of {space.rank} dimensions, not {count}")
    trace = run(space, gamma, rng)
    return trace.points, trace.weights


def gamma_for(draws: float, rank: int) -> float:
    """Return the step size at which the method makes about so many draws."""
    return (1 + draws / (RUN_LENGTH * rank)) ** -0.5


def run(space: Space, gamma: float, rng: "np.random.Generator") -> Trace:
    """Run the method with the step size γ.

    A step proposes points from D' and accepts one with a probability proportional to v*Ev / τ, so it costs
    nothing in n. A space whose G has a simple form may offer a cheaper `Gram`, as `barrier_state()`.
    """
    gram = space.barrier_state() if hasattr(space, "barrier_state") else potential.Gram(space)
    proposals = _proposals(gram, min(round(3 * space.rank / gamma**2), 2048), rng)
    points, weights, alphas = [], [], []
    progress = 0.0
    while progress < 1:
        phi, largest_gain = gram.move(*potential.barriers(gamma, progress))
        # Φ starts under 2d/γ and does not drift up. If it did, the steps would shrink without end.
        if not 0 < phi < 1e10 * space.rank / gamma:
            raise RuntimeError("an eigenvalue reached a barrier: the space's sample_leverage must follow D'")
        while True:
            point, direction, tau, uniform = next(proposals)
            gain = gram.gain(direction)  # v*Ev / τ
            if gain > uniform * largest_gain:
                break
        gram.add(direction, gamma / gain)
        points.append(point)
        weights.append(gamma / (gain * tau))
        alphas.append(gamma / phi)
        progress += gamma / phi
    return Trace(space, gamma, np.array(points), np.array(weights), np.array(alphas))


def _proposals(gram: potential.Gram, at_once: int, rng: "np.random.Generator") -> Iterator[tuple[Any, ...]]:
    """Yield draws from D' without end: each point, its direction v / |v|, its τ and a uniform number."""
    while True:
        points = gram.space.sample_leverage(at_once, rng)
        directions, tau = gram.directions(points)
        yield from zip(points, directions, tau, rng.random(at_once), strict=True)
