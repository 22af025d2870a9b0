"""Find columns that follow from others but for rounding, as shares that add up to 100 do.

Left alone, their rounding errors would count as dimensions of the model, and get huge coefficients.
"""

from dataclasses import dataclass

import numpy as np

from activereg.arrays import Array
from activereg.saving import Saved

MAX_COLUMNS = 200  # that are searched
SAMPLE = 2000  # rows in which a relation is looked for; all rows must then obey it
MIN_FILLED = 0.8  # share of a column; one with more blanks would leave few rows to search
SPARE_ROWS = 4  # beyond the columns; with fewer, chance makes relations
NEGLIGIBLE = 0.25  # the rounding errors' spread, over the column's; more of it is information
# For one column in two units:
MIN_LEVELS = 20  # fewer may lie on a line by design
SLOPE_SLACK = 1.5  # on the bound of rounding, as the slope is only an estimate
MAX_LOSS = 5  # times its own rounding, by which a column may change when a coarser one takes its place


@dataclass(frozen=True)
class Relation(Saved):
    """The column at `place` is `constant` plus others, with `weights` by place, to within `tolerance`."""

    place: int
    weights: dict[int, float]
    constant: float
    tolerance: float

    def value(self, values: list[Array]) -> Array:
        """Work the column out from the others."""
        return self.constant + np.dot(list(self.weights.values()), [values[other] for other in self.weights])


def find_relations(numbers: dict[int, Array]) -> list[Relation]:
    """Return the sums, differences and changes of unit among columns of numbers, which are given by place."""
    samples = {place: values[:: 1 + len(values) // SAMPLE] for place, values in numbers.items()}
    places = [place for place, sample in samples.items() if _could_be_rounded(sample)]
    if not 2 <= len(places) <= MAX_COLUMNS:
        return []
    sample = np.array([samples[place] for place in places])
    sample = sample[:, ~np.isnan(sample).any(axis=0)]
    if sample.shape[1] < len(places) + SPARE_ROWS or not np.ptp(sample, axis=1).all():
        return []
    spreads, correlations = sample.std(axis=1), np.corrcoef(sample)

    # Regress each column on the more exact ones, which stay, and try the simple relations that this suggests.
    coarseness = [round(np.log10(2 * np.median(_rounding(values)) + 1e-300)) for values in sample]
    first, *later = np.argsort(coarseness, kind="stable")
    relations, free = [], [first]
    for last in later:
        with_last = correlations[free, last]
        standardised = np.linalg.lstsq(correlations[np.ix_(free, free)], with_last)[0]
        unexplained = max(1 - with_last @ standardised, 1e-12) ** 0.5
        signs = np.rint(standardised * spreads[last] / spreads[free])
        signs[np.abs(standardised) < unexplained / 2] = 0  # such a term only fits the rounding
        relation = None
        if unexplained <= NEGLIGIBLE and np.abs(signs).max() == 1:
            weights = {places[other]: sign for other, sign in zip(free, signs, strict=True) if sign}
            relation = _confirmed(numbers, places[last], weights)
        if unexplained <= NEGLIGIBLE and not relation and len(np.unique(sample[last])) >= MIN_LEVELS:
            nearest = free[np.argmax(np.abs(with_last))]
            slope = correlations[nearest, last] * spreads[last] / spreads[nearest]
            relation = _confirmed(numbers, places[last], {places[nearest]: slope})
        if relation:
            relations.append(relation)
        else:
            free.append(last)
    return relations


def _could_be_rounded(sample: Array) -> bool:
    filled = sample[~np.isnan(sample)]
    is_full = len(filled) > MIN_FILLED * len(sample)
    return is_full and len(np.unique(filled)) > 2 and np.abs(filled).max() < 1e100


def _confirmed(numbers: dict[int, Array], place: int, weights: dict[int, float]) -> Relation | None:
    """Return the relation, if rounding explains what it leaves of every row."""
    columns = np.array([numbers[column] for column in [place, *weights]])
    columns = columns[:, ~np.isnan(columns).any(axis=0)]
    factors = np.array([1, *(-weight for weight in weights.values())])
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
        if errors.mean() > MAX_LOSS * roundings[0].mean():
            return None
        bounds *= SLOPE_SLACK
    return None if (errors > bounds).any() else Relation(place, weights, constant, float(bounds.max()))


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
