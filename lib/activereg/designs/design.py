"""A design: weighted points, with the frozen history of batches that they are derived from."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from activereg.arrays import Array, among, read_only
from activereg.designs.coverage import Strata
from activereg.designs.history import Batch, History
from activereg.designs.weighted import WeightedPoints
from activereg.designs.weights import Weights, derived_weights
from activereg.spaces.base import Space, require_space


class RankWarning(UserWarning):
    """A design's points do not determine every function of its space."""


class Design(WeightedPoints):
    """Points to label, with weights such that Σ w f(x)² estimates the mean of f² under D. It never changes.

    Parameters
    ----------
    space : Pool or Polynomials
    indices : array_like
        Row positions from 0, or points of a continuous space. Repeats are merged and their weights added.
    weights : array_like, optional
        Positive weights on the squared residuals; equal by default.

    Attributes
    ----------
    space : Pool or Polynomials
    history : History
        The batches and the exclusions, from which all else is derived.
    trace : Trace or None
        The run that made the design, if the barrier method did.
    """

    space: Space
    history: History
    trace: Any

    def __init__(self, space: Space, indices: Any, weights: Any = None) -> None:
        points = require_space(space).as_points(indices, "indices")
        if not len(points):
            raise ValueError("a design needs at least one point, and indices is empty")
        if weights is None:
            weights = np.full(len(points), 1 / len(points))
        batch = Batch.of(points, weights, space.point_mass, "weighted")
        vars(self).update(space=space, history=History((batch,), points[:0]), trace=None)

    @classmethod
    def from_history(cls, space: Space, history: History, trace: Any = None) -> "Design":
        """Return the design that a history describes."""
        if not len(history.points):
            raise ValueError("every point of the design failed, so nothing is left of it")
        design = cls.__new__(cls)
        vars(design).update(space=space, history=history, trace=trace)
        return design

    @classmethod
    def drawn(cls, space: Space, points: Array, weights: Array, trace: Any = None) -> "Design":
        """Return the design of one batch from a sampler."""
        batch = Batch.of(points, weights, space.point_mass)
        return cls.from_history(space, History((batch,), points[:0]), trace)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a design is frozen, so {name} cannot be set: make another design")

    @property
    def points(self) -> Array:
        """The distinct points, in order of first appearance. Give labels in this order."""
        return self.history.points

    @property
    def weights(self) -> Array:
        """The weight on each point's squared residual. A sampler's sum to about 1."""
        return self._weights.for_fit

    @property
    def error_weights(self) -> Array:
        """Weights that sum to 1, for a mean over D. Beside labels in hand they are not truncated."""
        return self._weights.for_error

    @property
    def batches(self) -> tuple[Batch, ...]:
        """The batches in order, each with its `points`, `weights`, `probabilities` and `status`."""
        return self.history.batches

    @property
    def status(self) -> Array:
        """How each point came: "sampled", "in hand", or "weighted" if it was given to `Design`."""
        return self._by_point([np.full(len(batch.points), batch.status) for batch in self.batches])

    @property
    def probabilities(self) -> Array:
        """Each point's inclusion probability in the batch that chose it; NaN for labels in hand.

        For independent draws it is the expected number of draws of the point, capped at 1.
        """
        return self._by_point([batch.probabilities for batch in self.batches])

    @property
    def new(self) -> Array:
        """The points still to label: those of the latest batch, which come last."""
        earlier = len(self.batches) - self.history.latest
        is_new = [np.full(len(batch.points), number >= earlier) for number, batch in enumerate(self.batches)]
        return self.points[self._by_point(is_new)]

    @property
    def excluded(self) -> Array:
        """Failed and excluded points, which later batches will not propose."""
        return read_only(self.history.excluded)

    @property
    def failed(self) -> Array:
        """The excluded points that a batch had chosen."""
        return self.excluded[among(self.excluded, self.history.chosen)]

    @property
    def draws(self) -> int:
        """The number of points with repeats counted: the paper's s."""
        return int(np.count_nonzero(self.history.point_numbers >= 0))

    @property
    def has_lost_rank(self) -> bool:
        """Whether the points are enough to determine every function of the space, and yet do not."""
        return not self.space.rank_exceeds(len(self)) and self.rank < self.space.rank

    @cached_property
    def unrepresented(self) -> Array:
        """The rows that no label speaks for: those of regions that hold no point, beyond chance.

        Only failures, exclusions and points chosen elsewhere leave such regions. For a continuous space,
        it is a sample of their points.
        """
        if not self.unrepresented_share:
            return self.points[:0]
        strata = self._strata
        points = strata.reference if self.space.size is None else np.arange(self.space.size)
        return points[strata.counts[strata.region(points)] == 0]

    @cached_property
    def unrepresented_share(self) -> float:
        """The share of D that `unrepresented` covers."""
        is_sampled = all(batch.status == "sampled" for batch in self.batches)
        if is_sampled and not len(self.history.excluded):
            return 0.0
        return float(self._strata.mass[self._strata.counts == 0].sum())

    def without(self, failed: Any) -> "Design":
        """Return the design without the points whose runs failed. The rest of their batch stands in."""
        return Design.from_history(self.space, self.history.excluding(self.space.as_points(failed, "failed")))

    def belongs_to(self, space: Space) -> bool:
        """Tell whether a space has the same points and functions as this design's."""
        if space is self.space:
            return True
        if (space.size, space.rank) != (self.space.size, self.space.rank):
            return False
        return np.allclose(space.tau(self.points), self.space.tau(self.points), rtol=1e-4)

    def warn_if_rank_lost(self) -> None:
        """Issue a `RankWarning` if the points leave some function of the space undetermined."""
        if self.rank < self.space.rank:
            message = (
                f"the design has rank {self.rank} but the space has rank {self.space.rank}, so these labels "
                "cannot determine the fit: add points with select(..., after=design)"
            )
            warnings.warn(message, RankWarning, stacklevel=3)

    def __repr__(self) -> str:
        if self.space.size is None:
            size = f"{len(self):,} points"
        else:
            size = f"{len(self):,} of {self.space.size:,} rows"
        if len(self.new) != len(self):
            size += f" ({len(self.new):,} new)"
        if self.draws != len(self):
            size += f" from {self.draws:,} draws"
        if self.space.rank_exceeds(self.draws):
            return f"Design: {size}, fewer than the rank"
        rank = f"rank {self.rank} of {self.space.rank}"
        if self.rank < self.space.rank:
            rank += " (RANK LOST)"
        low, high = self.spectrum
        return f"Design: {size}, {rank}, spectrum {low:.2f} to {high:.2f}"

    def _by_point(self, by_batch: list[Array]) -> Array:
        return np.concatenate(by_batch)[self.history.first_entries]

    @cached_property
    def _weights(self) -> Weights:
        return Weights(*map(read_only, derived_weights(self.space, self.history)))

    @cached_property
    def _strata(self) -> Strata:
        return Strata(self.space, self.points)
