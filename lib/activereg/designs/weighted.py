"""A design as the paper has it: points of a space, each with a weight."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from activereg.arrays import Array, read_only
from activereg.spaces.base import Space

# A direction that a design sees this faintly, against its best, counts as unseen.
SINGULAR = 1e-13


class WeightedPoints(ABC):
    """Points with weights such that Σ w f(x)² estimates the mean of f² under D.

    The estimate is right for every f of the space if G = Σ w v v* is the identity. `Design` adds the record
    of how the points were chosen.
    """

    space: Space

    @property
    @abstractmethod
    def points(self) -> Array:
        """The distinct points."""

    @property
    @abstractmethod
    def weights(self) -> Array:
        """The weight on each point's squared residual."""

    @property
    def indices(self) -> Array:
        """The distinct row positions, from 0."""
        if self.space.size is None:
            raise AttributeError("a continuous space has no rows: use design.points")
        return self.points

    @property
    def sample_weight(self) -> Array:
        """The weights scaled to mean 1, as scikit-learn and statsmodels expect."""
        return self.weights / self.weights.mean()

    @cached_property
    def basis(self) -> Array:
        """The space's orthonormal basis at the points, one row each."""
        return read_only(self.space.basis(self.points))

    @property
    def spectrum(self) -> tuple[float, float]:
        """The extreme eigenvalues of G = Σ w v v*, between which every norm² is misjudged."""
        return float(self._eigenvalues[0]), float(self._eigenvalues[-1])

    @property
    def rank(self) -> int:
        """How many of the space's dimensions the points determine."""
        return int(np.count_nonzero(self._eigenvalues))

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def _eigenvalues(self) -> Array:
        gram = (self.basis.conj().T * self.weights) @ self.basis
        values = np.linalg.eigvalsh(gram)
        return np.where(values > SINGULAR * values[-1], values, 0.0)
