"""Mend the rare sample that misses a direction of the space."""

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.spaces.base import Space

# With unit rows, a direction seen by less than this is as good as missed.
MIN_EIGENVALUE = 1e-7


def spanning(
    space: Space, known: Array, points: Array, probabilities: Array, chosen: Array, rng: "np.random.Generator"
) -> Array:
    """Swap as few of the `chosen` positions as will let them span the space, with the `known` points.

    Only points of positive probability come in, the likelier first. A sample that spans is returned as it is.
    """
    rows = _unit_rows(space, np.concatenate([known, points[chosen]]), rng)
    missed = _missed(rows)
    if not missed.shape[1]:
        return chosen
    beyond_known = rows[len(known) :] @ _missed(rows[: len(known)])
    needed = _independent(beyond_known)
    spare = rng.permutation(np.setdiff1d(np.flatnonzero(probabilities[chosen] < 1), needed))
    others = np.setdiff1d(np.flatnonzero(probabilities), chosen)
    others = others[np.argsort(rng.exponential(size=len(others)) / probabilities[others])]
    chosen, batch = chosen.copy(), 8 * space.rank + 256
    for start in range(0, len(others), batch):
        if not (missed.shape[1] and spare.size):
            break
        offered = others[start : start + batch]
        seen = _unit_rows(space, points[offered], rng) @ missed
        useful = _independent(seen)[: spare.size]
        chosen[spare[: useful.size]], spare = offered[useful], spare[useful.size :]
        missed = missed @ _missed(seen[useful])
    return np.sort(chosen)


def _unit_rows(space: Space, points: Array, rng: "np.random.Generator") -> Array:
    """Return v / |v|, with lengths jittered so that pivoting meets no ties."""
    lengths = np.sqrt(space.tau(points)) * rng.uniform(1, 1.01, len(points))
    return space.basis(points) / np.where(lengths > 0, lengths, 1)[:, None]


def _missed(rows: Array) -> Array:
    """Return an orthonormal basis of the directions that the rows miss."""
    values, vectors = np.linalg.eigh(rows.conj().T @ rows)
    return vectors[:, values < MIN_EIGENVALUE]


def _independent(rows: Array) -> Array:
    """Return the positions of rows that see all that these rows see."""
    triangle, pivots = linalg.qr(rows.T, mode="r", pivoting=True)
    return pivots[: np.count_nonzero(np.abs(triangle.diagonal()) ** 2 > MIN_EIGENVALUE)]
