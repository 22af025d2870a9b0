"""The user's table of candidates: which columns a model may use, and which rows are ruled out."""

import logging
import operator
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from activereg.arrays import Array
from activereg.tables.decimals import parse_numbers
from activereg.tables.reading import UNSAVED, read_frame, read_table
from activereg.tables.table import Table, listed
from activereg.tables.values import ID, category_key, kind_of, mostly, read_column

# The least share of distinct cells in an id, with and without the name of one, among the top rows.
NAMED_ID_DISTINCT, TEXT_ID_DISTINCT, TOP_ROWS = 0.5, 0.9, 50_000
COUNTER_RANGE = 1.5  # over the number of rows, as some may have been deleted
RISING_NAMES = 7  # so many numbers in a header, such as wavelengths, do not rise by chance
LAST_ROWS, FIRST_COLUMNS = 5, 5  # where a row of totals may start; in no more rows, a sum may be chance
MEAN_ROUNDING = 0.01  # relative, in a row of totals

_NOUNS = "row|run|index|idx|sample|case|record|serial|key|obs|trial|experiment|candidate|item|subject"
_COUNTER = re.compile(rf"(?i)({_NOUNS}|)[ _]?(no\.?|nr\.?|num|number|#)?|unnamed:? \d+")
# Names that end in such a word make a counter only of a column that does count 1, 2, 3 in some order.
_COUNTING = re.compile(
    rf"(^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:{_NOUNS}|no|nr|num|number|#|order|std|entry|seq|sequence|line|test"
    r"|exp|expt|reaction|rxn|compound|specimen|observation|patient|participant|rownames|s/n)[\W_]*$"
)
_SUMMARY = r"(?i)((grand |sub-?)?totals?|sums?|summe|gesamt|means?|averages?|avg|median)\b\W*(\(.*\))?"
_LIKE_AN_ID = "looks like an id"
_RANGE = r"(\d{1,15})(?:\s*(?:-|\.\.)\s*(\d{1,15}))?"
_CONDITION = r"(`[^`]+`|[^<>=!]+?)\s*([<>=!]=|[<>=])\s*(.*)"
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
log = logging.getLogger(__name__)


def read_candidates(source: Any) -> Table:
    """Read a DataFrame, or the file at a path."""
    if isinstance(source, pd.DataFrame):
        table = read_frame(source)
    elif isinstance(source, str | os.PathLike):
        log.info(f"reading {source}")
        table = read_table(Path(source))
    else:
        kind = type(source).__name__
        raise ValueError(f"columns go by name, so give a DataFrame or a file's path, not {kind}")
    _check_header(table.header, table.source)
    # In a single column, a blank cell looks like an empty line, which would not count as a row.
    if len(table.names) == 1 and len(gaps := np.flatnonzero(np.diff(table.lines) > 1)):
        place = f"row {gaps[0] + 1} (line {table.lines[gaps[0]] + 1}), column {table.names[0]!r}"
        raise ValueError(f"{table.source}, {place}: is blank. Fill it in, or delete the empty line")
    return table


def _check_header(header: list[str], source: str) -> None:
    """Refuse a header that has gaps, or is data."""
    if "" in header[1:]:  # pandas and R leave the first blank, over their row names
        raise ValueError(
            f"{source}: the header ({listed([name for name in header if name], 3)}) has no name for column "
            f"{header.index('', 1) + 1}. Name every column, and keep any title above to the first column"
        )
    numbers = [float(name.replace(",", ".")) for name in header if re.fullmatch(r"-?\d+([.,]\d*)?", name)]
    steps = np.diff(numbers)
    in_sequence = len(steps) and ((steps == 1).all() or (len(numbers) >= RISING_NAMES and (steps > 0).all()))
    if 2 * len(numbers) >= len(header) and not in_sequence:
        raise ValueError(f"{source}: the header ({listed(header, 3)}) is data. Add a header of names")


def id_columns(table: Table, skip: Collection[str] = ()) -> list[str]:
    """Return the columns that name or count the rows."""
    return [name for name in table.names if name not in skip and _reason_left_out(table, name) == _LIKE_AN_ID]


def usable_columns(
    table: Table, skip: Collection[str], known: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the columns that a default model takes, and remarks on those that it leaves out.

    A column that is not `known` to the plan, or is mostly blank, may hold results: it does not join unasked.
    """
    _check_last_rows(table)
    advice = "If it holds labels, name it with --target; to model it, with --include"
    by_reason: dict[str, list[str]] = {}
    for name in table.names:
        if name in skip:
            continue
        reason = _reason_left_out(table, name)
        if not reason and name not in known:
            reason = f"is new since the plan was made. {advice}"
        if not reason and _is_mostly_blank(table, name):
            reason = f"is mostly blank. {advice}"
        by_reason.setdefault(reason, []).append(name)
    usable, remarks = by_reason.pop("", []), []
    for reason, names in by_reason.items():
        if len(names) > 5:
            remarks.append(f"Left out {listed(names)}: each {reason}.")
        else:
            remarks += [f"Left out {name!r}: it {reason}." for name in names]
    return usable, remarks


def _reason_left_out(table: Table, name: str) -> str:
    """Say why a column is no feature, or return no text."""
    if pa.types.is_nested(table.cells[name].type):
        return "holds lists or records"
    sample = table.samples[name]
    distinct = sample.unique().to_pylist()
    if UNSAVED in distinct:  # reading it says so
        return ""
    if len(distinct) <= 1 and len(table.text(name).unique()) == 1:
        return "is the same in every row" if distinct else "is empty"
    if name == table.names[0] and not table.header[0]:  # as pandas and R write their row names
        return _LIKE_AN_ID
    if ID.search(name) or _COUNTER.fullmatch(name):
        has_fractions = mostly(sample, r"^-?\d*[.,]\d*[1-9]\d*$")
        return _LIKE_AN_ID if not has_fractions and _distinct_share(table, name) > NAMED_ID_DISTINCT else ""
    if _COUNTING.search(name) and _counts_rows(table, name):
        return _LIKE_AN_ID
    if kind_of(table, name) == "text" and _distinct_share(table, name) > TEXT_ID_DISTINCT:
        if table.cells[name].null_count > len(table) / 2:
            return "looks like notes"
        return "" if mostly(sample, r"^-?[\d.,]+ ?\D+$") else _LIKE_AN_ID  # 1 kg and 20 g
    return ""


def _distinct_share(table: Table, name: str) -> float:
    top = table.cells[name][:TOP_ROWS].drop_null()
    return len(top.unique()) / max(len(top), 1)


def _counts_rows(table: Table, name: str) -> bool:
    """Tell whether a column holds each whole number of a range at most once, and most of them."""
    if not mostly(table.samples[name], r"^\d+(\.0*)?$") or _distinct_share(table, name) < 1:
        return False
    numbers = parse_numbers(table, name)
    return bool(np.nanmax(numbers) - np.nanmin(numbers) < COUNTER_RANGE * len(numbers))


def _is_mostly_blank(table: Table, name: str) -> bool:
    try:
        return read_column(table, name).isna().mean() > 0.5
    except ValueError:  # it is refused again if the model reads it
        return False


def _check_last_rows(table: Table) -> None:
    """Refuse a row near the end that starts with a word such as Total or Mean, as no other row does."""
    rows = np.arange(max(len(table) - LAST_ROWS, 2), len(table))
    columns = {name: table.text(name, rows).to_pylist() for name in table.names[:FIRST_COLUMNS]}
    for place, row in enumerate(rows):
        name = next((name for name, cells in columns.items() if cells[place]), table.names[0])
        word = columns[name][place]
        if re.fullmatch(_SUMMARY, word) and table.text(name).to_pylist().count(word) == 1:
            raise ValueError(f"{table.source}, line {table.lines[row]}: this is a row of totals. Delete it")


def check_totals(table: Table, columns: Iterable[pd.Series]) -> None:
    """Refuse a last row of sums and means, which leverage would otherwise single out for labelling."""
    has_sum = False
    for values in columns:
        if values.dtype != float or np.isnan(last := values.iloc[-1]):
            continue
        above = values.iloc[:-1]
        if last != 0 and np.isclose(above.sum(), last, atol=0):
            has_sum = has_sum or (above.abs() > 0).sum() > 1
        elif not np.isclose(above.mean(), last, rtol=MEAN_ROUNDING):
            return
    if has_sum and len(table) > LAST_ROWS:
        raise ValueError(f"{table.source}, line {table.lines[-1]}: this is a row of totals. Delete it")


def excluded_rows(table: Table, rules: Iterable[str]) -> Array:
    """Return the rows that any rule of `--exclude` names: a list as 3,10-20, or a condition as temp > 80."""
    excluded = np.zeros(len(table), bool)
    for rule in rules:
        try:
            if condition := re.fullmatch(_CONDITION, rule):
                excluded |= _rows_where(table, *condition.groups())
            else:
                for part in rule.split(","):
                    excluded[_range(part.strip(), len(table))] = True
        except ValueError as error:
            raise ValueError(f"--exclude {rule!r}: {error}") from error
    return np.flatnonzero(excluded)


def _range(text: str, rows: int) -> slice:
    if not (found := re.fullmatch(_RANGE, text)):
        raise ValueError("give rows as in 3,10-20, or a condition as in 'temp > 80' or solvent=water")
    first, last = int(found[1]), int(found[2] or found[1])
    if not first <= last < rows:
        raise ValueError(f"rows run from 0 to {rows - 1}")
    return slice(first, last + 1)


def _rows_where(table: Table, name: str, sign: str, value: str) -> Array:
    column, value = read_column(table, name.strip("`")), value.strip("'\"")
    compare = _SIGNS.get(sign, operator.eq)
    if compare in (operator.eq, operator.ne) and not value:
        return (column.isna() if compare is operator.eq else column.notna()).to_numpy()
    if column.dtype != "category":
        return compare(column, float(value) if column.dtype == float else pd.Timestamp(value)).to_numpy()
    if compare not in (operator.eq, operator.ne):
        raise ValueError(f"{name!r} holds categories, which take only = and !=")
    levels = {category_key(level): level for level in column.cat.categories}
    if category_key(value) not in levels:
        raise ValueError(f"{name!r} has no category {value!r}; it has {listed(list(levels.values()))}")
    return compare(column, levels[category_key(value)]).to_numpy()
