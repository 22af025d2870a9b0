"""The scales on which a Gaussian process sees inputs and labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from activereg.arrays import Array
from activereg.geometry import principal_axes, scaling
from activereg.saving import Saved
from activereg.spaces.base import Space

SAMPLE_ROWS = 1024  # from which the inputs' scales are taken
RANK_SHARE = 0.6  # of a ranked input; the rest is its value, so that its tails keep their order
KNOTS = 17  # quantiles, between which ranks are interpolated
COMPONENTS = 32  # principal components that are kept
# With very many inputs, rows differ in length (a count of bits, say) far more than in any one direction.
WIDE, LENGTH_WEIGHT = 100, 0.5
LOG_OFFSET = 0.15  # times the mean's height over the least label: it keeps the logarithm off its pole


@dataclass(frozen=True, eq=False)
class InputScale(Saved):
    """Takes inputs to places.

    The `columns` that vary are standardised, and those in `ranked` are blended with their ranks. Rows may
    then be rotated, or split into a direction and a log length, which `length` has a centre and a factor for.
    """

    columns: Array
    centre: Array
    factors: Array
    ranked: tuple[tuple[int, Array, Array], ...] = ()
    rotation: Array | None = None
    length: tuple[float, float] | None = None
    unit: float = 1.0

    @classmethod
    def of(cls, sample: Array, *, ranks: bool, rotated: bool) -> "InputScale":
        """Return the scale on which a sample of the inputs is centred, with a total variance of 1."""
        centre, factors = scaling(sample)
        columns = np.flatnonzero(factors) if factors.any() else np.arange(1)
        scale = cls(columns, centre[columns], factors[columns])
        if ranks:
            scale = replace(scale, ranked=tuple(_rank_curves(scale(sample))))
        if rotated:
            axes, values = principal_axes(scale(sample), COMPONENTS, np.random.default_rng(0))
            scale = replace(scale, rotation=axes / np.sqrt(values + 1e-100))  # half whitened
        elif ranks and len(columns) > WIDE:
            logs = np.log(_lengths(scale(sample)))
            scale = replace(scale, length=(logs.mean(), LENGTH_WEIGHT / max(logs.std(), 0.1)))
        return replace(scale, unit=float(np.sqrt(scale(sample).var(axis=0).sum())) or 1.0)

    def __call__(self, inputs: Array) -> Array:
        places = inputs.take(self.columns, axis=1)
        places -= self.centre
        places *= self.factors
        np.clip(places, -1e50, 1e50, out=places)
        for column, knots, ranks in self.ranked:
            values = places[:, column]
            places[:, column] = (1 - RANK_SHARE) * values + RANK_SHARE * np.interp(values, knots, ranks)
        if self.rotation is not None:
            places = places @ self.rotation
        if self.length:
            lengths, (centre, factor) = _lengths(places), self.length
            places = np.hstack([places / lengths, factor * (np.log(lengths) - centre)])
        places /= self.unit
        return places


@dataclass(frozen=True)
class LogScale(Saved):
    """Takes a label y to log(y + offset), and a prediction of that back to the label's mean."""

    offset: float
    top: float
    factor: float = 1.0

    @classmethod
    def of(cls, labels: Array) -> "LogScale | None":
        """Return the scale for labels that are not all alike, if they are real and less skewed on it."""
        if np.iscomplexobj(labels):
            return None
        offset = max(-labels.min(), 0) + LOG_OFFSET * np.mean(labels - labels.min())
        scale = cls(offset, np.log(2 * (labels.max() + offset)))
        return scale if abs(_skewness(scale(labels))) < abs(_skewness(labels)) else None

    def __call__(self, labels: Array) -> Array:
        return np.log(labels + self.offset)

    def inverse(self, values: Array) -> Array:
        """Undo the logarithm. Past twice the largest label, go on along the tangent."""
        inside = np.minimum(values, self.top)
        return self.factor * np.exp(inside) * (1 + values - inside) - self.offset

    def calibrated(self, predictions: Array, labels: Array) -> "LogScale":
        """Return the scale on which these predictions come back with the labels' mean, and not below it."""
        return replace(
            self, factor=np.sum(labels + self.offset) / np.sum(self.inverse(predictions) + self.offset)
        )


def input_sample(space: Space, labelled: Array) -> Array:
    """Return inputs that stand for D, the same every time. The labelled extremes add rare categories."""
    if space.size and space.size <= SAMPLE_ROWS:
        return space.inputs(np.arange(space.size))
    drawn = space.inputs(space.sample(SAMPLE_ROWS, np.random.default_rng(0)))
    extremes = np.union1d(labelled.argmin(axis=0), labelled.argmax(axis=0))
    return np.vstack([drawn, labelled[extremes]])


def _rank_curves(places: Array) -> Iterator[tuple[int, Array, Array]]:
    """Yield each column of over two values, with some of its quantiles and their standardised ranks."""
    positions = np.linspace(0, len(places) - 1, KNOTS).round().astype(int)
    for column, ordered in enumerate(np.sort(places.T, axis=1)):
        if np.count_nonzero(np.diff(ordered)) > 1:
            knots = np.unique(ordered[positions])
            midranks = ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")
            ranks = np.interp(ordered, knots, midranks)
            yield column, knots, (midranks - ranks.mean()) / ranks.std()


def _skewness(values: Array) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))


def _lengths(places: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", places, places)[:, None] + 0.01)
