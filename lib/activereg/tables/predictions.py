"""A model that takes tables, which is what ``fit --save`` keeps."""

import logging
import os
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from activereg import saving
from activereg.arrays import Array
from activereg.fitting.error import NORMAL_QUANTILE
from activereg.fitting.model import Model
from activereg.tables.candidates import id_columns, read_candidates
from activereg.tables.features import BLANK, UNSEEN, Features
from activereg.tables.recipes import INVERSES
from activereg.tables.table import Table, listed

BLOCK_CELLS, MIN_BLOCK_ROWS = 1 << 21, 1000
ROUNDING = 1e-6  # of a function whose mean square is about 1
KINDS = ["prediction", "low", "high", "linear"]
log = logging.getLogger(__name__)


class Predictions(NamedTuple):
    """The `table` that the command writes, and `warnings` about it."""

    table: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class ResponseModel(saving.Saved):
    """The `model` of one response, on the `scale` of the formula's left side.

    `undetermined` is a function of the features that is not 0 where lost runs leave no prediction.
    For a logistic fit, `covariance_root` is a function whose length is the standard error of the log odds.
    """

    name: str
    model: Model
    scale: str | None
    undetermined: Any
    covariance_root: Any

    def predict(self, X: Array, inputs: Array | None) -> Array:
        """Return a row for each of `KINDS`, in the labels' own units."""
        results = np.array([*self._with_interval(X, inputs), self.model.linear.predict(X)])
        if self.undetermined is not None:
            results[:, np.abs(self.undetermined(X)) > ROUNDING] = np.nan
        with np.errstate(over="ignore"):
            return INVERSES[self.scale](results) if self.scale else results

    def _with_interval(self, X: Array, inputs: Array | None) -> tuple[Array, Array, Array]:
        """Predict, with a 90% interval for the label or, if that is of two kinds, for its probability."""
        if self.covariance_root is None:
            return self.model.predict_with_interval(X, inputs)
        from scipy.special import expit

        log_odds = self.model.function(X)
        margin = NORMAL_QUANTILE * np.linalg.norm(self.covariance_root(X), axis=1)
        return expit(log_odds), expit(log_odds - margin), expit(log_odds + margin)


@dataclass(frozen=True, repr=False)
class TableModel(saving.Saved):
    """A fitted model that finds its columns in a table by name. `activereg.load` opens a saved one.

    A table is a DataFrame, or the path of a file. A row gets NaN, and a warning names the cause, if it has
    a category that the pool lacked or if a term of the formula is undefined there.
    """

    features: Features
    responses: list[ResponseModel]
    ids: list[str]

    def predict(self, table: Any) -> Array:
        """Return the best prediction for each row; with several responses, in a column for each."""
        return self._arrays(table, ["prediction"])[0]

    def predict_interval(self, table: Any) -> tuple[Array, Array]:
        """Return the ends of a 90% interval for each row's label, or for its probability."""
        low, high = self._arrays(table, ["low", "high"])
        return low, high

    def predictions(self, source: Any) -> Predictions:
        """Return all that ``activereg predict`` writes and warns of."""
        table = read_candidates(source)
        wanted = dict.fromkeys(column.name for column in self.features.columns)
        if missing := [name for name in wanted if not table.find(name)]:
            has = f"it has {listed(table.names)}"
            raise ValueError(f"{table.source} has no column {listed(missing)}, which the model needs; {has}")
        values = [column.encode(table) for column in self.features.columns]
        result = self.tabulate(table, values)
        outside, messages = _outside(self.features, table, values)
        if blank := int(result[self.header("prediction")].isna().any(axis=1).sum()):
            messages.append(f"{blank:,} rows get no prediction")
        return Predictions(result.assign(outside=outside), messages)

    def tabulate(self, table: Table, values: list[Array]) -> pd.DataFrame:
        """Return the row numbers, ids and predictions of a table whose columns have been read."""
        count, features = len(table), self.features
        results = np.empty((len(self.responses), len(KINDS), count))
        step = max(MIN_BLOCK_ROWS, BLOCK_CELLS // len(features.names))
        categorical = [place for place, column in enumerate(features.columns) if column.levels]
        for start in range(0, count, step):
            log.info(f"predicting: {start / count:.0%} of {count:,} rows")
            block, size = [cells[start : start + step] for cells in values], min(step, count - start)
            X, inputs = features.matrix(block, size), features.inputs(block, size)
            unseen = [block[place] == UNSEEN for place in categorical]
            undefined = np.any([~np.isfinite(X).all(axis=1), *unseen], axis=0)
            X = np.where(undefined[:, None], 0, X) if undefined.any() else X
            for result, response in zip(results, self.responses, strict=True):
                result[:, start : start + size] = np.where(undefined, np.nan, response.predict(X, inputs))

        columns: dict[str, Any] = {}
        for place, result in enumerate(results):
            columns |= {self.header(kind)[place]: cells for kind, cells in zip(KINDS, result, strict=True)}
        # The pool's ids and the table's own, as in a few rows a column may not look like one.
        used = {table.spelling(column.name) for column in features.columns}
        wanted = {*map(table.spelling, self.ids), *id_columns(table, skip=used)}
        taken, ids = {name.casefold() for name in ["row", "outside", "unrepresented", *columns]}, {}
        for name in [name for name in table.names if name in wanted]:
            ids[f"pool_{name}" if name.casefold() in taken else name] = table.text(name).to_pandas()
        return pd.DataFrame({"row": np.arange(count)} | ids | columns, copy=False)

    def header(self, kind: str) -> list[str]:
        """Name each response's column of this kind."""
        if len(self.responses) == 1:
            return [kind]
        return [f"{response.name}_{kind}" for response in self.responses]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which holds neither code nor the pool."""
        saving.save(self, path)

    def __repr__(self) -> str:
        responses = listed([response.name for response in self.responses])
        return f"TableModel of {responses}, from {listed([column.name for column in self.features.columns])}"

    def _arrays(self, table: Any, kinds: list[str]) -> list[Array]:
        result = self.predictions(table)
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=3)
        arrays = [result.table[self.header(kind)].to_numpy() for kind in kinds]
        return arrays if len(self.responses) > 1 else [array[:, 0] for array in arrays]


def _outside(features: Features, table: Table, values: list[Array]) -> tuple[pd.Series, list[str]]:
    """Return, for each row, the columns in which it is unlike the pool; and warnings."""
    flags: dict[str, Array] = {}
    messages = []
    for column, cells in zip(features.columns, values, strict=True):
        if (outside := column.is_outside(cells)).any():
            flags[column.name] = outside
            if column.levels:
                unseen = table.text(table.require(column.name)).filter(outside).unique()
                names = listed([name or BLANK for name in unseen.to_pylist()], 8)
                messages.append(f"the pool had no category {names} in {column.name!r}")
    for relation in features.relations:
        if (broken := np.abs(values[relation.place] - relation.value(values)) > relation.tolerance).any():
            flags[" and ".join(features.related(relation))] = broken

    notes, flagged = np.full(len(table), "", object), np.zeros(len(table), bool)
    for name, rows in flags.items():
        notes[rows & flagged] += "; "
        notes[rows] += name
        flagged |= rows
    if flags:
        where = f"in {listed(list(flags), 6)}: see the column 'outside'"
        messages.append(f"{flagged.sum():,} of {len(table):,} rows lie outside the pool's range, {where}")
    return pd.Series(notes, dtype="str").where(flagged), messages
