"""Batson, Spielman and Srivastava's deterministic barrier method (2009)."""

import numpy as np

from activereg.arrays import Array
from activereg.spaces.base import Space

# Rows this close to the best count as tied, and the first is taken, so rounding cannot change the path.
TIE = 1e-8


def deterministic(space: Space, count: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Choose `count` > d rows of a pool, with the spectrum inside (1 ± √(d / count))².

    The barriers move by fixed steps. Each step scores every row by the largest 1/w that keeps the
    lower potential from rising and the smallest that keeps the upper one from rising, and takes the row
    with the widest gap between the two. Costs O(count n d²).
    """
    d, root = space.rank, np.sqrt(count / space.rank)
    rows, _, tau = space.candidates(count, rng)
    rows, tau = rows[tau > 0], tau[tau > 0]
    directions = space.basis(rows) / np.sqrt(tau)[:, None]

    lower, lower_step = -(root - 1) / root**2, (root - 1) / (root * count)
    upper, upper_step = (root + 1) / root**2, (root + 1) / (root * count)
    gram = np.zeros((d, d), directions.dtype)
    chosen, weights = np.empty(count, int), np.empty(count)
    for step in range(count):
        values, vectors = np.linalg.eigh(gram)
        above, below = 1 / (upper + upper_step - values), 1 / (values - lower - lower_step)
        least = above**2 / np.sum(1 / (upper - values) - above) + above
        most = below**2 / np.sum(below - 1 / (values - lower)) - below
        shares = np.abs(directions @ vectors) ** 2
        gaps = shares @ (most - least)
        best = np.argmax(gaps >= gaps.max() - TIE * least.max())
        amount = 2 / (shares[best] @ (most + least))
        gram += amount * np.outer(directions[best].conj(), directions[best])
        chosen[step], weights[step] = rows[best], amount / tau[best]
        lower, upper = lower + lower_step, upper + upper_step
    ends = np.sqrt(np.linalg.eigvalsh(gram)[[0, -1]])
    return chosen, weights / ends.mean() ** 2  # centred on 1, which keeps the guarantee
