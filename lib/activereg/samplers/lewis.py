"""Lewis weights: what leverage scores are to squared loss, these are to absolute loss.

Scaled to mean d under D, they solve ℓ(x)² = v(x)* M⁻¹ v(x) with M = E[v v* / ℓ]. Then
|f(x)| ≤ ℓ(x) E|f| for every f of the space (Cohen and Peng, 2015).
"""

import numpy as np

from activereg.arrays import Array, in_blocks
from activereg.spaces.base import Space

TOLERANCE = 0.01  # relative, for every weight; a weight that is 1% low costs 1% more labels
# A plain step multiplies each error in log ℓ by 0 to 1/2. A step this much longer makes that −1/3 to 1/3.
OVERRELAXATION = 4 / 3

BLOCK_ENTRIES = 100_000  # of the basis, which stay in the processor's cache
MAX_ENTRIES = 250_000_000  # rows × rank, as the basis is held whole
ROUNDING = 1e-13  # an eigenvalue this small beside the largest counts as 0
CANDIDATES_PER_DRAW = 64  # in a continuous space


def lewis(space: Space, count: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Draw independently from D ℓ / d, with weights d / (s ℓ)."""
    points, mass, _ = space.candidates(CANDIDATES_PER_DRAW * max(count, space.rank), rng)
    scores = mass * lewis_weights(space, points, mass)
    probabilities = scores / scores.sum()
    drawn = rng.choice(len(points), count, p=probabilities)
    return points[drawn], mass[drawn] / (count * probabilities[drawn])


def lewis_weights(space: Space, points: Array, mass: Array) -> Array:
    """Return ℓ at weighted points that stand for D. A row's usual Lewis weight is ℓ / n."""
    entries = len(points) * space.rank
    if entries > MAX_ENTRIES:
        raise ValueError(f"Lewis weights need {entries:,} rows × rank, past the limit of {MAX_ENTRIES:,}")
    blocks = in_blocks(np.arange(len(points)), space.rank, max(BLOCK_ENTRIES, space.rank**2))
    bases = [space.basis(points[block]) for block in blocks]
    weights = np.concatenate([_lengths(basis) for basis in bases])
    while True:
        scales = np.sqrt(mass / weights)[:, None]
        scaled = (basis * scales[block] for basis, block in zip(bases, blocks, strict=True))
        values, vectors = np.linalg.eigh(sum(rows.T.conj() @ rows for rows in scaled))
        seen = values > ROUNDING * values[-1]  # rows that are taken may have held a direction alone
        whitening = vectors[:, seen] / np.sqrt(values[seen])
        updated = np.concatenate([_lengths(basis @ whitening) for basis in bases])
        updated *= seen.sum() / (mass @ updated)
        step = np.log(updated / weights)
        if np.abs(step).max() < TOLERANCE:
            return updated
        weights *= np.exp(OVERRELAXATION * step)
        weights *= seen.sum() / (mass @ weights)


def _lengths(rows: Array) -> Array:
    """Return each row's norm, with a floor so that a row of zeros can be divided by."""
    return np.maximum(np.sqrt(np.vecdot(rows, rows).real), 1e-100)
