"""Classical optimal design, for comparison: best if the model is exactly right, unsafe if it is not."""

import numpy as np

from activereg.arrays import Array
from activereg.geometry import TIE
from activereg.spaces.base import Space

RIDGE = 0.01  # makes the information matrix invertible before d points are in
MAX_WORK = 100_000_000_000  # n d s: about two minutes
MAX_TAU = 1e9  # past this, the updates cancel to nothing


def optimal(space: Space, count: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Add, greedily, the distinct point that most lowers tr M⁻¹ for M = Σ v v*: I-optimal design.

    The weights are equal, as for ordinary least squares, and estimate nothing about D. Costs O(n d s).
    """
    points, _, tau = space.candidates(32 * count, rng)
    work = len(points) * space.rank * count
    if work > MAX_WORK:
        raise ValueError(
            f"for optimal design, points × rank × budget is {work:,}, past the limit of {MAX_WORK:,}"
        )
    if tau.max() > MAX_TAU:
        raise ValueError(f"optimal design is unstable here, as τ reaches {tau.max():.0e}: use the default")
    basis = space.basis(points)
    inverse = np.eye(space.rank, dtype=basis.dtype) / RIDGE
    variance = tau / RIDGE  # v* M⁻¹ v
    gradient = variance / RIDGE  # v* M⁻² v
    chosen: list[int] = []
    for _ in range(count):
        gain = gradient / (1 + variance)
        gain[chosen] = -np.inf
        is_tied = gain >= gain.max() - 1e3 * TIE * abs(gain.max())
        best = int(np.argmax(is_tied))
        chosen.append(best)
        step = inverse @ basis[best].conj() / np.sqrt(1 + variance[best])
        overlap, second = basis @ step, basis @ (inverse @ step)
        variance -= np.abs(overlap) ** 2
        gradient += (overlap.conj() * (overlap * np.vdot(step, step) - 2 * second)).real
        inverse -= np.outer(step, step.conj())
    return points[chosen], np.full(count, 1 / count)
