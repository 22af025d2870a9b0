"""What has happened so far: batches, labels in hand, and the points that will get no label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from activereg.arrays import Array, among, distinct, read_only
from activereg.saving import Saved

# A sampler's weights, or the user's own, or none, for labels that were chosen in an unknown way.
Status = Literal["sampled", "weighted", "in hand"]


@dataclass(frozen=True, eq=False)
class Batch(Saved):
    """Points that were chosen together, repeats included.

    `weights` estimate a mean over the points that earlier batches had left, and `probabilities` are
    conditional on those batches. Labels in hand have neither, and hold NaN.
    """

    points: Array
    weights: Array
    probabilities: Array
    status: Status = "sampled"

    def __post_init__(self) -> None:
        for name in ("points", "weights", "probabilities"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    @classmethod
    def of(cls, points: Array, weights: Any, point_mass: float, status: Status = "sampled") -> "Batch":
        """Check the weights of points that were each `point_mass` of what could be chosen."""
        weights = np.asarray(weights, float)
        if weights.shape != (len(points),):
            raise ValueError(
                f"weights must have one entry for each of the {len(points)} points, not shape {weights.shape}"
            )
        bad = np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))
        if bad.size:
            raise ValueError(
                f"weights must be positive and finite, but weights[{bad[0]}] is {weights[bad[0]]}"
            )
        total = weights.sum() if status == "weighted" else 1  # the user's weights may have any scale
        return cls(points, weights, np.minimum(point_mass * total / weights, 1), status)

    @classmethod
    def in_hand(cls, points: Array) -> "Batch":
        """Return a batch of labels that no sampler chose."""
        unknown = np.full(len(points), np.nan)
        return cls(points, unknown, unknown, "in hand")


@dataclass(frozen=True, eq=False)
class History(Saved):
    """A design without its space.

    `excluded` points get no label, and count as failed if a batch holds them. The last `latest` batches are
    those of the last call of `select`, and `state` is what their sampler left for the next.
    """

    batches: tuple[Batch, ...]
    excluded: Array
    latest: int = 1
    state: Any = None

    @cached_property
    def chosen(self) -> Array:
        """Every batch's points in turn, with repeats and failures."""
        return np.concatenate([self.excluded[:0], *(batch.points for batch in self.batches)])

    @cached_property
    def first_entries(self) -> Array:
        """Where in `chosen` each of `points` first stands."""
        kept, first, _ = self._distinct
        return kept[first]

    @cached_property
    def point_numbers(self) -> Array:
        """Which of `points` each entry of `chosen` is: −1 if it failed."""
        kept, _, numbers_of_kept = self._distinct
        numbers = np.full(len(self.chosen), -1)
        numbers[kept] = numbers_of_kept
        return numbers

    @cached_property
    def points(self) -> Array:
        """The distinct points that have not failed, in order of first appearance."""
        return read_only(self.chosen[self.first_entries])

    @cached_property
    def _distinct(self) -> tuple[Array, Array, Array]:
        kept = np.flatnonzero(~among(self.chosen, self.excluded))
        return kept, *distinct(self.chosen[kept])

    def plus(self, batch: Batch, state: Any = None) -> "History":
        """Return the history with one more batch, which counts among the latest."""
        if not len(batch.points):
            return self
        return History((*self.batches, batch), self.excluded, self.latest + 1, state)

    def excluding(self, points: Array) -> "History":
        """Return the history in which these points get no label."""
        if not len(points):
            return self
        return replace(self, excluded=np.unique(np.concatenate([self.excluded, points]), axis=0))

    def with_labels(self, points: Array) -> "History":
        """Return the history with labels in hand. A failed run that is among them was made again."""
        history = replace(self, excluded=self.excluded[~among(self.excluded, points)])
        return history.plus(Batch.in_hand(points[~among(points, self.chosen)]), self.state)
