"""Find columns that follow from others but for rounding, as shares that add up to 100 do.

Left alone, their rounding errors would count as dimensions of the model, and get huge coefficients.
"""

from dataclasses import dataclass

import numpy as np

from activereg.arrays import Array
from activereg.saving import Saved

MOST_COLUMNS = 200  # that are searched
SAMPLE = 2000  # rows in which a relation is looked for; all rows must then obey it
NEGLIGIBLE = 0.25  # the rounding errors' spread, over the column's


@dataclass(frozen=True)
class Relation(Saved):
    """The column at `place` is `constant` + a sum of others, with `weights` by place, within `tolerance`."""

    place: int
    weights: dict[int, float]
    constant: float
    tolerance: float

    def value(self, values: list[Array]) -> Array:
        """Work the column out from the others."""
        return self.constant + np.dot(list(self.weights.values()), [values[other] for other in self.weights])

    def is_broken(self, values: list[Array]) -> Array:
        """Tell which rows do not obey."""
        return np.abs(values[self.place] - self.value(values)) > self.tolerance


def find_relations(numbers: dict[int, Array]) -> list[Relation]:
    """Return the sums, differences and changes of unit among columns of numbers, which are given by place."""
    samples = {place: values[:: 1 + len(values) // SAMPLE] for place, values in numbers.items()}
    places = [place for place, sample in samples.items() if _could_be_rounded(sample)]
    if not 2 <= len(places) <= MOST_COLUMNS:
        return []
    places.sort(key=lambda place: _coarseness(samples[place]))  # so that the more exact columns stay
    sample = np.column_stack([samples[place] for place in places])
    sample = sample[~np.isnan(sample).any(axis=1)]
    if len(sample) < len(places) + 4 or not np.ptp(sample, axis=0).all():
        return []
    spreads, correlations = sample.std(axis=0), np.corrcoef(sample.T)

    relations, free = [], [0]
    for last in range(1, len(places)):
        relation = None
        for weights in _guesses(sample, spreads, correlations, free, last):
            others = {places[column]: weight for column, weight in weights.items()}
            relation = relation or _confirmed(numbers, places[last], others)
        if relation:
            relations.append(relation)
        else:
            free.append(last)
    return relations


def _could_be_rounded(sample: Array) -> bool:
    filled = sample[~np.isnan(sample)]
    return len(filled) > 0.8 * len(sample) and len(np.unique(filled)) > 2 and np.abs(filled).max() < 1e100


def _coarseness(sample: Array) -> int:
    return round(np.log10(2 * np.median(_rounding(sample[~np.isnan(sample)])) + 1e-300))


def _guesses(
    sample: Array, spreads: Array, correlations: Array, free: list[int], last: int
) -> list[dict[int, float]]:
    """Regress the `last` column on the `free` ones, and return the simple relations that this suggests."""
    with_last = correlations[free, last]
    standardised = np.linalg.lstsq(correlations[np.ix_(free, free)], with_last)[0]
    unexplained = max(1 - float(with_last @ standardised), 1e-12) ** 0.5
    if unexplained > NEGLIGIBLE:
        return []
    guesses = []
    signs = np.rint(standardised * spreads[last] / spreads[free])
    signs[np.abs(standardised) < unexplained / 2] = 0
    if np.abs(signs).max() == 1:
        guesses.append({column: float(sign) for column, sign in zip(free, signs, strict=True) if sign})
    if len(np.unique(sample[:, last])) >= 20:  # a few levels may lie on a line by design
        nearest = free[np.argmax(np.abs(with_last))]
        guesses.append({nearest: float(correlations[nearest, last] * spreads[last] / spreads[nearest])})
    return guesses


def _confirmed(numbers: dict[int, Array], place: int, weights: dict[int, float]) -> Relation | None:
    """Return the relation, if rounding explains what it leaves of every row."""
    signed = {place: 1.0} | {other: -weight for other, weight in weights.items()}
    columns = np.array([numbers[column] for column in signed])
    columns = columns[:, ~np.isnan(columns).any(axis=0)]
    factors = np.array(list(signed.values()))
    totals = factors @ columns
    constant = float(np.median(totals))
    errors = np.abs(totals - constant)
    if totals.std() > NEGLIGIBLE * columns[0].std():
        return None
    if (columns == np.rint(columns)).all():  # counts and years are exact, but percentages are not
        are_shares = (factors == 1).all() and constant in (100, 1000)
        if not are_shares and errors.max() > 1e-9 * columns[0].std():
            return None
    roundings = np.abs(factors[:, None]) * [_rounding(values) for values in columns]
    bounds = 1.001 * roundings.sum(axis=0)
    if len(weights) == 1:
        if errors.mean() > 5 * roundings[0].mean():  # the other column is too coarse to take its place
            return None
        bounds *= 1.5  # the slope is only an estimate
    if (errors > bounds).any():
        return None
    return Relation(place, weights, constant, float(bounds.max()))


def _rounding(values: Array) -> Array:
    """Return how far each value may have been rounded: to decimals, significant digits or 32 bits."""
    magnitudes = 10 ** np.floor(np.log10(np.where(values == 0, 1e-100, np.abs(values))))
    bounds = 1e-7 * np.minimum(np.abs(values), 100) + 1e-15 * np.abs(values)
    for unit in (np.ones(len(values)), magnitudes / 10):
        for digits in range(10):
            steps = unit / 10**digits
            multiples = values[:SAMPLE] / steps[:SAMPLE]
            if np.abs(multiples - np.rint(multiples)).max() < 1e-4:
                bounds = np.maximum(bounds, np.minimum(steps, 1) / 2)
                break
    return bounds
