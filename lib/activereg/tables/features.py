"""The fitted transform from a table's columns to a model's. It is saved as data, and suits any new table."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np
import pandas as pd
from numpy.polynomial import Chebyshev, Polynomial

from activereg.arrays import Array
from activereg.saving import Saved
from activereg.spaces.matrix import MAX_COLUMNS
from activereg.tables.formulas import Formula, too_wide
from activereg.tables.recipes import Recipe
from activereg.tables.relations import Relation, find_relations
from activereg.tables.table import Table
from activereg.tables.values import category_key, read_categories, read_column, read_dates, read_numbers

BLANK = "(blank)"
UNSEEN = -1
MAX_CELLS = 500_000_000  # 4 GB
MEDIAN_ROWS = 10_000  # from which a median is taken
RESAVED = 1e-9  # of a range, by which a spreadsheet may move its ends


@dataclass(frozen=True)
class Column(Saved):
    """What a model remembers of a column: its categories, `levels`, or else the range of its amounts.

    Dates count in days from `origin`. A blank is one more category; among amounts it stands at the `median`.
    """

    name: str
    as_written: bool
    blanks: int
    levels: tuple[str, ...] = ()
    low: float = 0.0
    median: float = 0.0
    high: float = 0.0
    origin: str = ""

    @classmethod
    def learn(cls, table: Table, name: str, as_written: bool = False) -> tuple["Column", Array]:
        """Describe a column of the pool, and encode it."""
        cells = read_column(table, name, as_written)
        blanks = int(cells.isna().sum())
        if blanks == len(cells):
            raise ValueError(f"the column {name!r} is empty, so a model cannot use it")
        if cells.dtype == "category":
            levels = tuple(cells.cat.categories)
            column = cls(name, as_written, blanks, (*levels, BLANK) if blanks else levels)
            return column, column._codes(cells)
        origin = "" if cells.dtype == float else str(cells.min())
        amounts = _days(cells, origin) if origin else cells.to_numpy()
        filled = amounts[~np.isnan(amounts)] if blanks else amounts
        median = np.median(filled[:: 1 + len(filled) // MEDIAN_ROWS])
        return cls(name, as_written, blanks, (), filled.min(), median, filled.max(), origin), amounts

    def encode(self, table: Table) -> Array:
        """Return a new table's amounts, NaN if blank, or its categories' codes, which may be `UNSEEN`."""
        name = table.require(self.name)
        if self.levels:
            return self._codes(read_categories(table, name, as_written=True))
        if self.origin:
            return _days(read_dates(table, name), self.origin)
        return read_numbers(table, name).to_numpy()

    def imputed(self, encoded: Array) -> Array:
        """Return encoded values with a stand-in for each blank or unseen category."""
        if self.levels:
            return np.maximum(encoded, 0)
        blank = np.isnan(encoded)
        return np.where(blank, self.median, encoded) if blank.any() else encoded

    def is_outside(self, encoded: Array) -> Array:
        """Tell which values are unlike any of the pool's."""
        if self.levels:
            return encoded == UNSEEN
        slack = RESAVED * (self.high - self.low)
        outside = (encoded < self.low - slack) | (encoded > self.high + slack)
        return outside if self.blanks else outside | np.isnan(encoded)

    def chebyshev(self, power: int) -> Chebyshev:
        """Return the Chebyshev polynomial of this degree on the column's range."""
        return Chebyshev.basis(power, domain=(self.low, self.high))

    def _codes(self, cells: pd.Series) -> Array:
        known = {category_key(level, self.as_written): place for place, level in enumerate(self.levels)}
        spellings = [*cells.cat.categories, BLANK]  # a blank's code is -1
        places = [known.get(category_key(spelling, self.as_written), UNSEEN) for spelling in spellings]
        return np.array(places, np.int32)[cells.cat.codes.to_numpy()]


@dataclass(frozen=True)
class Features(Saved):
    """The `columns` that a model reads, the `relations` among them, and the terms that it makes of them.

    The terms are the `formula`'s, or else `monomials`, each listed as the places of its factors, and each
    category but the first. An indicator follows for each column of amounts that has blanks. The methods take
    `values`: an array for each column, as `Column.encode` returns it.
    """

    columns: list[Column]
    relations: list[Relation]
    monomials: list[list[int]]
    formula: Formula | None = None

    @cached_property
    def names(self) -> list[str]:
        """The names of the model's coefficients."""
        indicators = [f"{self.columns[place].name}[{BLANK}]" for place in self._with_blanks]
        if self.formula:
            return self.formula.names + indicators
        names = []
        for monomial in self.monomials:
            powers = {self.columns[place].name: monomial.count(place) for place in monomial}
            factors = [name if power == 1 else f"{name}^{power}" for name, power in powers.items()]
            names.append(":".join(factors) or "Intercept")
        for column in self.columns:
            names += [f"{column.name}[{level}]" for level in column.levels[1:]]
        return names + indicators

    @property
    def has_products(self) -> bool:
        """Whether the matrix holds Chebyshev polynomials, as rounding would merge a year's plain powers."""
        return len(self.monomials[-1]) > 1

    @property
    def to_named(self) -> Array:
        """The matrix that turns coefficients of the Chebyshev polynomials into those of the `names`."""
        count, change = len(self.monomials), np.eye(len(self.names))
        change[:count, :count] = 1
        for place, column in enumerate(self.columns):
            powers = [monomial.count(place) for monomial in self.monomials]
            expansions = np.eye(max(powers) + 1)
            for power in range(1, max(powers) + 1):
                expansion = column.chebyshev(power).convert(kind=Polynomial).coef
                expansions[: len(expansion), power] = expansion
            change[:count, :count] *= expansions[np.ix_(powers, powers)]
        return change

    def matrix(self, values: list[Array], rows: int) -> Array:
        """Return the model's columns."""
        completed: list = [column.imputed(cells) for column, cells in zip(self.columns, values, strict=True)]
        for relation in self.relations:
            completed[relation.place] = relation.value(completed)
        indicators = [np.isnan(values[place]) for place in self._with_blanks]
        if self.formula:
            for place, column in enumerate(self.columns):
                if column.levels:
                    completed[place] = pd.Categorical.from_codes(completed[place], column.levels)
            X = self.formula.matrix(completed, rows, _column_limit(rows))
            return np.column_stack([X, *indicators]) if indicators else X

        X = np.zeros((rows, len(self.names)), order="F")
        self._fill_monomials(X, completed)
        start = len(self.monomials)
        for column, codes in zip(self.columns, completed, strict=True):
            if column.levels:
                later = np.flatnonzero(codes)
                X[later, start + codes[later] - 1] = 1
                start += len(column.levels) - 1
        for place, indicator in enumerate(indicators, start):
            X[:, place] = indicator
        return X

    def inputs(self, values: list[Array], rows: int) -> Array | None:
        """Return the plain columns behind an expansion, in which the default methods measure nearness."""
        if not (self.formula or self.has_products) or not self.columns:
            return None
        linear = [monomial for monomial in self.monomials if len(monomial) <= 1]
        return Features(self.columns, self.relations, linear).matrix(values, rows)[:, 1:]

    def related(self, relation: Relation) -> list[str]:
        """Name the columns in a relation, the derived one last."""
        return [self.columns[place].name for place in [*relation.weights, relation.place]]

    @property
    def _with_blanks(self) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column.blanks and not column.levels]

    def _fill_monomials(self, X: Array, values: list[Array]) -> None:
        @cache
        def factor(place: int, power: int) -> Array:
            return self.columns[place].chebyshev(power)(values[place]) if self.has_products else values[place]

        X[:, 0] = 1
        for term, monomial in enumerate(self.monomials[1:], 1):
            X[:, term] = reduce(np.multiply, [factor(*power) for power in Counter(monomial).items()])


def learn_features(table: Table, recipe: Recipe) -> tuple[Features, list[Array], Array]:
    """Fit the transform to a pool. Return it, with the pool's values and matrix."""
    formula, degree = recipe.parsed(table), recipe.degree
    learnt = [Column.learn(table, *variable) for variable in recipe.variables(table)]
    columns, values = [column for column, _ in learnt], [encoded for _, encoded in learnt]
    amounts = [place for place, column in enumerate(columns) if not column.levels]
    relations = find_relations({place: values[place] for place in amounts if not columns[place].origin})
    derived = {relation.place for relation in relations}
    free = {place: columns[place].imputed(values[place]) for place in amounts if place not in derived}

    limit = _column_limit(len(table))
    features = Features(columns, relations, _monomials(free, degree, limit), formula)
    if not formula and len(features.names) > limit:
        widest = max(columns, key=lambda column: len(column.levels))
        if features.has_products:
            raise too_wide(f"degree {degree} in {len(free)} numeric columns", limit)
        if len(widest.levels) > 3:
            raise too_wide(f"the {len(widest.levels):,} categories of {widest.name!r}", limit)
        raise too_wide(f"the table's {len(columns):,} columns", limit)
    X = features.matrix(values, len(table))
    if formula and not np.isfinite(X).all():
        row, place = np.argwhere(~np.isfinite(X))[0]
        where = f"{table.source}, row {row} (line {table.lines[row]})"
        raise ValueError(f"{where}: the formula's term {features.names[place]!r} is {X[row, place]}")
    return features, values, X


def _monomials(amounts: dict[int, Array], degree: int, limit: int) -> list[list[int]]:
    """List the monomials up to a total degree, or stop once they are past the limit."""
    highest = {place: _highest_power(values, degree) for place, values in amounts.items()}
    monomials: list[list[int]] = [[]]
    for monomial in monomials:  # a queue: each is followed in turn by its multiples
        if len(monomial) < degree and len(monomials) <= limit:
            later = [place for place in amounts if place >= max(monomial, default=0)]
            monomials += [[*monomial, place] for place in later if monomial.count(place) < highest[place]]
    return monomials


def _highest_power(values: Array, degree: int) -> int:
    """A column of k values has k - 1 independent powers. Its first rows usually show that k is large."""
    if degree == 1 or len(np.unique(values[:1000])) > degree:
        return degree
    return len(np.unique(values)) - 1


def _column_limit(rows: int) -> int:
    return min(MAX_COLUMNS, MAX_CELLS // rows)


def _days(dates: pd.Series, origin: str) -> Array:
    return ((dates - pd.Timestamp(origin)) / pd.Timedelta(days=1)).to_numpy(float)
