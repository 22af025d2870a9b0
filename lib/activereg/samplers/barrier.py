"""The paper's sampler: Lee and Sun's randomised form of the barrier method.

G = Σ w v v* grows from 0 while two barriers, l below and u above its eigenvalues, move towards 1.
With E = (uI − G)⁻¹ + (G − lI)⁻¹ and Φ = tr E, each step draws x with density D v*Ev / Φ, gives it
the weight w = γ / v*Ev, and moves the barriers in proportion to α = γ / Φ, until Σ α reaches 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs

from activereg.arrays import Array
from activereg.spaces.base import Space

RUN_LENGTH = 1.6  # the usual number of draws, over d (1 − γ²) / γ²


def barriers(gamma: float, progress: Any) -> tuple[Any, Any]:
    """Return (l, u) once the steps' α add up to `progress`."""
    return (progress - gamma / (1 - gamma)) / (1 + gamma), (progress + gamma / (1 + gamma)) / (1 - gamma)


def repulsion(values: Array, lower: Any, upper: Any) -> Array:
    """Return the eigenvalues of E from those of G."""
    return 1 / (upper - values) + 1 / (values - lower)


class Dense:
    """Any G, held as an eigendecomposition and the rows W that were added since it was made.

    Woodbury's identity gives (zI − G)⁻¹ = R + Z*Z, where R = (z − values)⁻¹ is diagonal and Z = L⁻¹WR
    with LL* = I − WRW*. Folding W in after about d^(2/3) steps makes a step cost O(d^(7/3)), not O(d³).
    """

    # Under this rank, an eigendecomposition at every step is quicker than the calls that avoid it.
    SMALL = 16

    def __init__(self, space: Space) -> None:
        self.space = space
        self.values = np.zeros(space.rank)
        self._vectors = np.eye(space.rank)
        self._recent: list[Array] = []
        self._capacity = 0 if space.rank < self.SMALL else round(1.3 * space.rank ** (2 / 3))
        self._stale_at = -np.inf

    def directions(self, points: Array) -> tuple[Any, Array]:
        """Return each point's v / |v|, and its τ."""
        rows = self.space.basis(points)
        lengths = np.linalg.norm(rows, axis=1)
        return rows / lengths[:, None], lengths**2

    def move(self, lower: float, upper: float) -> tuple[float, float]:
        """Place the barriers, and return Φ and a bound on the eigenvalues of E."""
        if len(self._recent) > self._capacity or lower > self._stale_at:
            self._fold()
            self._stale_at = (lower + self.values[0]) / 2  # R is only of use while l stays clear of `values`
        self._repulsion = repulsion(self.values, lower, upper)
        potential, ceiling = self._repulsion.sum(), self._repulsion.max()
        if self._recent:
            recent = np.array(self._recent)
            self._above, self._below = self._correction(recent, upper), self._correction(recent, lower)
            potential += _square(self._above) - _square(self._below)
            ceiling += _square(self._above @ self._above.conj().T) ** 0.5
        return potential, ceiling

    def gain(self, direction: Array) -> float:
        """Return v*Ev for a direction."""
        column = (direction @ self._vectors).conj()
        gain: Any = np.vdot(column, self._repulsion * column).real
        return gain + _square(self._above @ column) - _square(self._below @ column) if self._recent else gain

    def add(self, direction: Array, amount: float) -> None:
        """Add amount × v v* to G."""
        self._recent.append(amount**0.5 * (direction @ self._vectors))

    def _correction(self, recent: Array, barrier: float) -> Array:
        scaled = recent / (barrier - self.values)
        cholesky, invert = get_lapack_funcs(("potrf", "trtri"), (recent,))
        factor = cholesky(np.eye(len(recent)) - scaled @ recent.conj().T, lower=True)[0]
        return invert(factor, lower=True)[0] @ scaled

    def _fold(self) -> None:
        if self._recent:
            recent = np.array(self._recent)
            self.values, turn = np.linalg.eigh(np.diag(self.values) + recent.conj().T @ recent)
            self._vectors = self._vectors @ turn
            self._recent.clear()


def _square(array: Array) -> Any:
    return np.vdot(array, array).real


@dataclass(frozen=True, repr=False)
class Trace:
    """One run of the barrier method, on the scale of the final weights.

    `points`, `weights`, `alpha` and `alpha_k` have an entry for each of the s draws, repeats included.
    `lower`, `upper` and `eigenvalues` have s + 1: entry i is the state after i draws.
    """

    space: Space
    gamma: float
    points: Array
    weights: Array
    alpha: Array

    @property
    def lower(self) -> Array:
        """The lower barrier."""
        return barriers(self.gamma, np.append(0, self.alpha.cumsum()))[0]

    @property
    def upper(self) -> Array:
        """The upper barrier."""
        return barriers(self.gamma, np.append(0, self.alpha.cumsum()))[1]

    @cached_property
    def eigenvalues(self) -> Array:
        """The eigenvalues of G, ascending in each row. Replayed from the draws on first use, in O(s d³)."""
        gram = np.zeros((self.space.rank,) * 2)
        values = [gram.diagonal()]
        for row, weight in zip(self.space.basis(self.points), self.weights, strict=True):
            gram = gram + weight * np.outer(row.conj(), row)
            values.append(np.linalg.eigvalsh(gram))
        return np.array(values)

    @property
    def alpha_k(self) -> Array:
        """α_i K_i = sup w(x) τ(x), taken over every direction and not only the v(x): γ / λ_min(E)."""
        before = repulsion(self.eigenvalues, self.lower[:, None], self.upper[:, None])[:-1]
        return self.gamma / before.min(axis=1)

    def density(self, draws: int, points: Any) -> Array:
        """Return D_i / D at `points`, where D_i is the law of the draw that follows the first `draws`."""
        if not 0 <= draws < len(self.points):
            raise ValueError(f"draws must be from 0 to {len(self.points) - 1}, not {draws}")
        rows = self.space.basis(self.points[: draws + 1])[:draws]
        values, vectors = np.linalg.eigh((rows.conj().T * self.weights[:draws]) @ rows)
        push = repulsion(values, self.lower[draws], self.upper[draws])
        return np.abs(self.space.basis(self.space.as_points(points)) @ vectors) ** 2 @ push / push.sum()

    def __repr__(self) -> str:
        return (
            f"Trace: {len(self.points):,} draws at γ = {self.gamma:.3g}, "
            f"barriers ending at {self.lower[-1]:.2f} and {self.upper[-1]:.2f}"
        )


def barrier(space: Space, gamma: float, rng: "np.random.Generator") -> Trace:
    """Run the randomised barrier method; it takes about 1.6 d (1 − γ²) / γ² draws.

    A draw proposes from D' and accepts with a chance proportional to v*Ev / τ, so it costs nothing in n.
    A space whose G has a simple form may offer a cheaper stand-in for `Dense`, as `barrier_state()`.
    """
    state = space.barrier_state() if hasattr(space, "barrier_state") else Dense(space)
    proposals = _proposals(state, min(round(3 * space.rank / gamma**2), 2048), rng)
    steps, progress = [], 0.0
    while progress < 1:
        potential, ceiling = state.move(*barriers(gamma, progress))
        # Φ starts under 2d/γ and does not drift up. If it did, the steps would shrink without end.
        if not 0 < potential < 1e10 * space.rank / gamma:
            raise RuntimeError("an eigenvalue reached a barrier: the space's sample_leverage must follow D'")
        for point, direction, tau, coin in proposals:
            if (gain := state.gain(direction)) > coin * ceiling:
                state.add(direction, gamma / gain)
                steps.append((point, gamma / (gain * tau), gamma / potential))
                break
        progress += gamma / potential
    return Trace(space, gamma, *map(np.array, zip(*steps, strict=True)))


def _proposals(state: Dense, batch: int, rng: "np.random.Generator") -> Iterator[tuple[Any, ...]]:
    """Yield draws from D' without end: each point, its direction, its τ and a uniform number."""
    while True:
        points = state.space.sample_leverage(batch, rng)
        yield from zip(points, *state.directions(points), rng.random(batch), strict=True)
