"""What is left of a space for a later batch."""

from functools import cached_property
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.spaces.base import Candidates, Space


class Remainder(Space):
    """The same functions and positions, with D restricted to the points that are not taken.

    τ and the basis are scaled so that τ still has the mean d. So any sampler serves for a later batch.

    Attributes
    ----------
    whole : Space
    known, taken : ndarray
        The points that have or will have labels; and those together with the excluded ones.
    """

    def __init__(self, whole: Space, known: Array, excluded: Array) -> None:
        self.whole, self.size = whole, whole.size
        self.known, self.taken = known, np.concatenate([known, excluded])

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("whole"), name)

    @property
    def width(self) -> int:
        return self.whole.width

    def rank_exceeds(self, count: int) -> bool:
        return self.whole.rank_exceeds(count)

    @property
    def point_mass(self) -> float:
        return self.whole.point_mass if self.size is None else 1 / (self.size - len(self.taken))

    @property
    def max_tau(self) -> float:
        return self.whole.max_tau * self._scale

    def as_points(self, points: Any, name: str = "points") -> Array:
        return self.whole.as_points(points, name)

    def basis(self, points: Array) -> Array:
        return self.whole.basis(points) * self._scale**0.5

    def tau(self, points: Array) -> Array:
        return np.maximum(self.whole.tau(points), 1e-12) * self._scale

    def features(self, points: Array) -> Array:
        return self.whole.features(points)

    def inputs(self, points: Array) -> Array:
        return self.whole.inputs(points)

    def sample(self, count: int, rng: "np.random.Generator") -> Array:
        return self.whole.sample(count, rng) if self.size is None else rng.choice(self._rows, count)

    def sample_leverage(self, count: int, rng: "np.random.Generator") -> Array:
        if self.size is None:
            return self.whole.sample_leverage(count, rng)
        tau = self.tau(self._rows)
        return rng.choice(self._rows, count, p=tau / tau.sum())

    def candidates(self, count: int, rng: "np.random.Generator") -> Candidates:
        if self.size is None:
            return self.whole.candidates(count, rng)
        return Candidates(self._rows, np.full(len(self._rows), self.point_mass), self.tau(self._rows))

    def coefficients(self, coordinates: Array) -> Array:
        return self.whole.coefficients(coordinates * self._scale**0.5)

    def evaluate(self, X: Any, coordinates: Array) -> Array:
        return self.whole.evaluate(X, coordinates * self._scale**0.5)

    @cached_property
    def _rows(self) -> Array:
        return np.delete(np.arange(self.size or 0), self.taken)

    @cached_property
    def _scale(self) -> float:
        if self.size is None:
            return 1.0
        return self.rank / np.maximum(self.whole.tau(self._rows), 1e-12).mean()
