"""The scales on which a Gaussian process sees inputs and labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.saving import Saved

RANK_SHARE = 0.6  # of a ranked input; the rest is its value, so that its tails keep their order
KNOTS = 17  # quantiles, between which ranks are interpolated
COMPONENTS = 20  # principal components that are kept
# With very many inputs, rows differ in length (a count of bits, say) far more than in any one direction.
WIDE, LENGTH_WEIGHT = 100, 0.5
LOG_OFFSET = 0.15  # times the mean's height over the least label: it keeps the logarithm off its pole


@dataclass(frozen=True, eq=False)
class InputScale(Saved):
    """Takes inputs to places.

    Each column is standardised, and those in `ranked` gain a function of rank. Rows may then be rotated,
    or split into a direction and a log length, which `length` gives a centre and a factor for.
    """

    centre: Array
    factors: Array
    ranked: tuple[tuple[int, Array, Array], ...] = ()
    rotation: Array | None = None
    length: tuple[float, float] | None = None
    unit: float = 1.0

    @classmethod
    def of(cls, sample: Array, *, ranks: bool, rotated: bool) -> "InputScale":
        """Return the scale on which a sample of the inputs is centred, with a total variance of 1."""
        low, high = sample.min(axis=0), sample.max(axis=0)
        centre, spans = sample.mean(axis=0), np.where(high > low, high - low, np.inf)
        binary = ((sample == low) | (sample == high)).all(axis=0)
        # Standardised, a rare category would lie far from every other row.
        deviations = np.where(binary, 0.5, ((sample - centre) / spans).std(axis=0))
        scale = cls(centre, 1 / (spans * deviations))
        if ranks:
            scale = scale._with_ranks(sample, np.flatnonzero(~binary))
        if rotated:
            scale = replace(scale, rotation=_half_whitening(scale(sample)))
        elif ranks and sample.shape[1] > WIDE:
            logs = np.log(_lengths(scale(sample)))
            scale = replace(scale, length=(logs.mean(), LENGTH_WEIGHT / max(logs.std(), 0.1)))
        return replace(scale, unit=float(np.sqrt(scale(sample).var(axis=0).sum())) or 1.0)

    def __call__(self, inputs: Array) -> Array:
        places = np.clip((inputs - self.centre) * self.factors, -1e50, 1e50)
        for column, knots, values in self.ranked:
            places[:, column] += np.interp(inputs[:, column], knots, values)
        if self.rotation is not None:
            places = places @ self.rotation
        if self.length:
            lengths, (centre, factor) = _lengths(places), self.length
            places = np.hstack([places / lengths, factor * (np.log(lengths) - centre)])
        return places / self.unit

    def _with_ranks(self, sample: Array, columns: Array) -> "InputScale":
        factors, ranked = self.factors.copy(), []
        for column in columns:
            ordered = np.sort(sample[:, column])
            knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, KNOTS).round().astype(int)])
            midranks = ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")
            ranks = np.interp(ordered, knots, midranks)
            ranks_part = RANK_SHARE * (ranks - ranks.mean()) / ranks.std()
            spread = np.std(ranks_part + (1 - RANK_SHARE) * factors[column] * (ordered - self.centre[column]))
            factors[column] *= (1 - RANK_SHARE) / spread
            ranked.append((int(column), knots, np.interp(knots, ordered, ranks_part) / spread))
        return InputScale(self.centre, factors, tuple(ranked))


@dataclass(frozen=True)
class LogScale(Saved):
    """Takes a label y to log(y + offset), and a prediction of that back to the label's mean."""

    offset: float
    top: float
    factor: float = 1.0

    @classmethod
    def of(cls, labels: Array) -> "LogScale":
        """Return the scale for labels that are not all alike."""
        offset = max(-labels.min(), 0) + LOG_OFFSET * np.mean(labels - labels.min())
        return cls(offset, np.log(2 * (labels.max() + offset)))

    def suits(self, labels: Array) -> bool:
        """Tell whether the labels are less skewed on this scale."""
        return abs(_skewness(self(labels))) < abs(_skewness(labels))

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


def _half_whitening(places: Array) -> Array:
    """Return the leading principal axes, scaled so that each component's variance falls to its root."""
    axes = np.random.default_rng(0).standard_normal((places.shape[1], min(places.shape[1], 2 * COMPONENTS)))
    for _ in range(3):
        axes = linalg.qr(places.T @ (places @ axes), mode="economic")[0]
    _, values, turn = linalg.svd(places @ axes, full_matrices=False)
    kept = max(np.count_nonzero(values[:COMPONENTS] > 1e-7 * values[0]), 1)
    return axes @ turn[:kept].T / np.sqrt(values[:kept] + 1e-100)


def _skewness(values: Array) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))


def _lengths(places: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", places, places)[:, None] + 0.01)
