"""What samplers and fits may ask of a space."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from activereg.arrays import Array, positive_number
from activereg.spaces.member import Member


class Candidates(NamedTuple):
    """A weighted finite set that stands for D: Σ mass f(point) is, or estimates, the mean of f."""

    points: Array
    mass: Array
    tau: Array


class Space(ABC):
    """A linear space of functions, with the law D of the points that they are evaluated at.

    Points are listed along an array's first axis: row positions for a pool, and coordinates for
    a continuous space, of shape (m,) in one variable and (m, dim) in more.

    Attributes
    ----------
    rank : int
        The dimension d of the space. See also `width` and `statistical_dimension`.
    size : int or None
        The number of points in the domain; None if it is continuous.
    """

    rank: int
    size: int | None

    # The paper needs only these.

    @abstractmethod
    def basis(self, points: Array) -> Array:
        """Return v(x) for each point, as the rows of an m × d array, with E v v* = I under D."""

    def tau(self, points: Array) -> Array:
        """Return τ(x) = |v(x)|², the largest |f(x)|² of any f with norm 1."""
        return np.linalg.norm(self.basis(points), axis=1) ** 2

    @property
    @abstractmethod
    def max_tau(self) -> float:
        """K, the supremum of τ. It may be infinite."""

    @abstractmethod
    def sample(self, count: int, rng: "np.random.Generator") -> Array:
        """Draw points independently from D."""

    @abstractmethod
    def sample_leverage(self, count: int, rng: "np.random.Generator") -> Array:
        """Draw points independently from D' = D τ / d."""

    # From and to the user's terms.

    @abstractmethod
    def as_points(self, points: Any, name: str = "points") -> Array:
        """Return a user's points as an array, or raise a ValueError that names the argument."""

    def features(self, points: Array) -> Array:
        """Return the functions that coefficients refer to, at each point, as real columns."""
        return self.basis(points)

    @abstractmethod
    def coefficients(self, coordinates: Array) -> Array:
        """Turn coordinates in `basis` (d, or d × targets) into coefficients of the user's features."""

    @abstractmethod
    def evaluate(self, X: Any, coordinates: Array) -> Array:
        """Evaluate the function with these coordinates at new feature rows (a pool) or points."""

    def function(self, coordinates: Array) -> Any:
        """Return that function as an object like `Member`; for a large space, one that does not hold it."""
        return Member(self, coordinates)

    # For the methods that go beyond the paper.

    @abstractmethod
    def inputs(self, points: Array) -> Array:
        """Return the real coordinates, m × k, in which near points may be expected to have near labels."""

    @abstractmethod
    def candidates(self, count: int, rng: "np.random.Generator") -> Candidates:
        """Return every row of a pool, in order, or at least `count` distinct points spread evenly over D'."""

    @property
    def point_mass(self) -> float:
        """The probability of one point under D: 1/n, or next to nothing in a continuous space."""
        return 1e-12 if self.size is None else 1 / self.size

    @property
    def width(self) -> int:
        """The number of features, of which some may depend on others."""
        return self.rank

    def rank_exceeds(self, count: int) -> bool:
        """Tell whether d is over `count`, which can be far quicker than finding d."""
        return self.rank > count

    def statistical_dimension(self, penalty: float) -> float:
        """Return Σ σ² / (σ² + penalty), over the eigenvalues σ² of the features' second moments."""
        penalty = positive_number("penalty", penalty)
        return float(np.sum(self._second_moments / (self._second_moments + penalty)))

    @cached_property
    def _second_moments(self) -> Array:
        return np.ones(self.rank)

    @cached_property
    def loadings(self) -> Array:
        """The coordinates of the best fits to 1 and to each standardised feature, as columns."""
        points, mass, _ = self.candidates(4096, np.random.default_rng(0))
        return np.column_stack([mass @ self.basis(points).conj(), np.eye(self.rank)])


def require_space(space: Any) -> Space:
    """Return `space`, or raise a ValueError that says how to make one."""
    if not isinstance(space, Space):
        raise ValueError(f"space must be a Pool or Polynomials, not {type(space).__name__}: try Pool(X)")
    return space
