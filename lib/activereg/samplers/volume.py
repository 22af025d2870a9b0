"""Leveraged volume sampling (Dereziński, Warmuth and Hsu 2018)."""

import numpy as np

from activereg.arrays import Array
from activereg.spaces.base import Space


def volume(space: Space, count: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Draw d points that span the space, and the rest independently from D'.

    The first d have density det[v(x_1) … v(x_d)]² / d! against D. Each point taken alone follows D',
    so each gets the weight d / (count τ). Costs O(d³ log d + count d²), and nothing in n.
    """
    if count < space.rank:
        raise ValueError(f"volume sampling needs at least {space.rank} draws, the rank, not {count}")
    points = _spanning_points(space, rng)
    if count > space.rank:
        points = np.concatenate([points, space.sample_leverage(count - space.rank, rng)])
    return points, space.rank / (count * space.tau(points))


def _spanning_points(space: Space, rng: "np.random.Generator") -> Array:
    """Propose from D', and accept with the share of |v|² that the points so far leave unexplained."""
    d = space.rank
    chosen: list[Array] = []
    unexplored = np.eye(d)  # orthonormal columns, orthogonal to every chosen v
    while len(chosen) < d:
        missing = d - len(chosen)
        proposals = space.sample_leverage(d + 16, rng)
        rows = space.basis(proposals)
        thresholds = rng.random(len(rows)) * np.linalg.norm(rows, axis=1) ** 2
        rows = rows @ unexplored
        found = np.empty((missing, missing), rows.dtype)
        size = 0
        for point, row, threshold in zip(proposals, rows, thresholds, strict=True):
            if size < missing and np.vdot(row, row).real > threshold:
                rest = row - (found[:size] @ row.conj()).conj() @ found[:size]
                if (length := np.vdot(rest, rest).real) > threshold:
                    found[size] = rest / np.sqrt(length)
                    chosen.append(point)
                    size += 1
        if 0 < size < missing:
            unexplored = unexplored @ np.linalg.qr(found[:size].conj().T, mode="complete").Q[:, size:]
    return np.array(chosen)
