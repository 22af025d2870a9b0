"""Find where some points are denser or sparser than chance would make them, or absent."""

import numpy as np

from activereg.arrays import Array, in_blocks
from activereg.spaces.base import Space

# A split must raise the log likelihood by this, plus the logarithm of the number of columns tried.
SPLIT_PENALTY = 5
FALSE_ALARM = 1e-3  # of the test for a linear discriminant
# These bound the cost.
REFERENCE_POINTS, MAX_POINTS, MAX_ENTRIES, MAX_STRATA = 4000, 2000, 2_000_000, 32


class Strata:
    """Regions of D within which `points` look like a random sample: the leaves of a classification tree.

    The tree tells the points from a sample of D, by their inputs, their τ, and their linear discriminant.

    Attributes
    ----------
    mass, counts : ndarray
        Each region's share of D, and how many of the points it holds.
    """

    def __init__(self, space: Space, points: Array) -> None:
        from sklearn.tree import DecisionTreeClassifier

        self._space, rng = space, np.random.default_rng(0)  # fixed, so that a history has one set of weights
        size = int(np.clip(MAX_ENTRIES // space.width, 1000, REFERENCE_POINTS))
        if space.size and space.size <= size:
            self.reference = np.arange(space.size)
        else:
            self.reference = space.sample(size, rng)
        subsample = rng.permutation(points)[:MAX_POINTS]
        self._discriminant = _discriminant(space, subsample, self.reference)
        columns = self._columns(np.concatenate([self.reference, subsample]))
        # The tree works in single precision, so it is given ranks.
        self._sorted = np.sort(columns, axis=0)
        least_gain = (SPLIT_PENALTY + np.log(columns.shape[1])) / np.log(2) / len(columns)
        self._tree = DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=MAX_STRATA, min_impurity_decrease=least_gain, random_state=0
        )
        self._tree.fit(self._ranks(columns), np.arange(len(columns)) >= len(self.reference))
        nodes = self._tree.tree_.node_count
        self.mass = np.bincount(self.region(self.reference), minlength=nodes) / len(self.reference)
        self.counts = np.bincount(self.region(points), minlength=nodes)

    def region(self, points: Array) -> Array:
        """Return the region of each point."""
        if self._tree.get_n_leaves() == 1:
            return np.zeros(len(points), int)
        parts = in_blocks(points, self._space.width, MAX_ENTRIES)
        return np.concatenate([self._tree.apply(self._ranks(self._columns(part))) for part in parts])

    def label_density(self, points: Array) -> Array:
        """Return the count in each point's region over its mass, which is at most a pool's size."""
        density = self.counts / np.maximum(self.mass, 0.5 / len(self.reference))
        return np.minimum(density, 1 / self._space.point_mass)[self.region(points)]

    def _columns(self, points: Array) -> Array:
        space = self._space
        scores = (space.basis(points) @ self._discriminant).real
        return np.column_stack([space.inputs(points), space.tau(points).round(9), scores.round(9)])

    def _ranks(self, columns: Array) -> Array:
        return np.transpose([np.searchsorted(*pair) for pair in zip(self._sorted.T, columns.T, strict=True)])


def _discriminant(space: Space, points: Array, reference: Array) -> Array:
    """Return the member of the space that best tells the points from D; 0 if chance could explain it."""
    from scipy.special import chdtri

    basis = space.basis(points)
    difference = basis.mean(axis=0) - space.basis(reference).mean(axis=0)
    spread = max(1, np.mean(np.abs(basis) ** 2))
    statistic = np.sum(np.abs(difference) ** 2) / (spread / len(points) + 1 / len(reference))
    return difference.conj() if statistic > chdtri(space.rank, FALSE_ALARM) else np.zeros(space.rank)
