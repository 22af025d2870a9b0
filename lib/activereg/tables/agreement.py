"""Hold a plan against its pool, so that no label is fitted to another row's features.

Checksums tell whether the pool has changed, and the cells that the plan shows whether its own lines have.
A spreadsheet may have formatted or rounded either file. Any other difference is a contradiction.
"""

import re
import warnings
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.linalg import norm

from activereg.arrays import Array
from activereg.tables.candidates import id_columns
from activereg.tables.decimals import as_decimals, numbers_shown
from activereg.tables.plans import Plan
from activereg.tables.recipes import Recipe
from activereg.tables.stamps import RESTART
from activereg.tables.table import AmbiguousColumn, Table, Variable, listed
from activereg.tables.values import are_blank, category_key, read_column, sort_key

# How far a checksum may move, over its column's length. Spreadsheets save whole numbers as they are, and
# others to as few as ten digits. That is let pass if it is negligible beside the column's spread.
_EXACT, _RESAVED, _NEGLIGIBLE = 1e-13, 3e-9, 1e-6
HALF_STEP = 0.501  # by which rounding moves a number, with room for floats
THREE_DIGITS = 0.005  # a relative difference under this is rounding, if the cell shows no more digits
# What a spreadsheet makes of categories such as 1-2, MAR1 or 2E5.
_CONVERTED = r"\d{1,4}[-/.: ] ?(\d\d?|[^\W\d]{3}).*|[^\W\d]{3}[- ]\d\d|[\d.,]+E\+\d+"


def fingerprinted(recipe: Recipe, table: Table) -> Recipe:
    """Return the recipe with the pool's length, and a checksum of each column that the model reads."""
    checksums = {name: checksum(read_column(table, name, asked)) for name, asked in recipe.variables(table)}
    return replace(recipe, rows=len(table), checksums=checksums)


def check_fingerprint(plan: Plan, table: Table, restart: bool) -> None:
    """Refuse a pool that has changed. A `restart` lets it grow, and change where the plan shows it."""
    recipe = plan.recipe
    start, advice = f"{table.source} has changed since the plan was made:", f"Use the original. {RESTART}"
    if not restart and len(table) != recipe.rows:
        raise ValueError(f"{start} it has {len(table):,} rows, and had {recipe.rows:,}. {advice}")
    if not restart and (gone := [name for name in recipe.checksums if not table.find(name)]):
        raise ValueError(f"{start} it has no column {listed(gone)}. {advice}")

    as_written, edited = dict(recipe.variables(table)), []
    for name, recorded in recipe.checksums.items():
        found = table.find(name)
        if found and not is_as_recorded(table, (found, as_written.get(found, False)), recorded, recipe.rows):
            edited.append(found)
    if edited and not restart:
        raise ValueError(f"{start} cells were edited, rounded or sorted in {listed(edited, 4)}. {advice}")
    if edited and (hidden := sorted(set(edited) - filled_columns(plan, table))):
        raise ValueError(
            f"{table.source} has changed in {listed(hidden, 4)}, which {plan.path} does not show, "
            "so rows may have moved. Use the original, or copy the labels into it and start a new plan"
        )


def filled_columns(plan: Plan, table: Table) -> set[str]:
    """Return the pool's columns of which the plan shows some cell."""
    return {name for name, column in plan.shown(table).items() if any(plan.cells(column))}


def is_as_recorded(table: Table, variable: Variable, recorded: float, rows: int) -> bool:
    """Tell whether a column's first `rows` cells have a checksum, as read now or in format 1."""
    name, _ = variable
    try:
        values = read_column(table, *variable)
    except AmbiguousColumn as ambiguous:
        if not _has_checksum(_as_numbers(ambiguous.guess), recorded):
            raise
        table.values[variable] = ambiguous.guess
        table.remarks.append(f"Read {name!r} as the plan did. A new plan would refuse it: {ambiguous}.")
        return True
    if len(values) > rows:
        values = values[:rows].cat.remove_unused_categories() if values.dtype == "category" else values[:rows]
    if _has_checksum(_as_numbers(values), recorded):
        return True
    if values.dtype == "category":  # format 1 took c1ccccc1 and C1CCCCC1 for one category
        return _has_checksum(_codes(values, merge=True), recorded)
    return _has_checksum(as_decimals(table.text(name))[:rows], recorded)  # and 8,699 for 8.699


def checksum(values: pd.Series) -> float:
    """Return Σ r_i x_i with fixed, irregular r_i, which changes with any cell and with the order of rows.

    A hash would change with the last digits too, which spreadsheets drop. Here 1 ≤ |r_i| ≤ 2.
    """
    return float(_multipliers(len(values)) @ _as_numbers(values))


def _has_checksum(numbers: Array, recorded: float) -> bool:
    moved = abs(_multipliers(len(numbers)) @ numbers - recorded)
    size = norm(numbers, check_finite=False)
    if moved <= _EXACT * size:
        return True
    if (numbers == np.rint(numbers)).all():
        return False
    spread = norm(numbers - numbers.mean(), check_finite=False)
    return bool(moved <= min(_RESAVED * size, _NEGLIGIBLE * spread))


@lru_cache(maxsize=1)
def _multipliers(count: int) -> Array:
    mixed = (np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)) ** np.uint64(3)
    fractions = mixed.view(np.int64) / 2.0**63
    return fractions + np.sign(fractions)


def _as_numbers(values: pd.Series) -> Array:
    if values.dtype == "category":
        return _codes(values, merge=False)
    if values.dtype != float:
        values = (values - pd.Timestamp(0)).dt.total_seconds()
    if values.hasnans:  # as a value of the column's own size that no cell has, so that filling it in shows
        values = values.fillna(-1 - 2 * np.nan_to_num(values.abs().max()))
    return values.to_numpy()


def _codes(values: pd.Series, merge: bool) -> Array:
    """Give each category a number from its name and its place in the alphabet, and a blank -1."""
    names = list(values.cat.categories)
    levels = keys = [sort_key(name) for name in names]
    if not merge and len(set(levels)) < len(levels):
        keys = [f"{key} {name}" for key, name in zip(levels, names, strict=True)]
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    codes = [zlib.crc32(word.encode()) + 1e6 * places[key] for word, key in zip(levels, keys, strict=True)]
    return np.array([*codes, -1.0])[values.cat.codes]


def check_cells(plan: Plan, table: Table, restart: bool) -> None:
    """Refuse a cell that contradicts the pool's in a column of the model, and remark on any other.

    After a `restart` no checksum vouches for the rows, so other numbers and ids must not have moved.
    """
    rows, recipe = plan.rows, plan.recipe
    used, labels = dict(recipe.variables(table)), set(map(table.spelling, recipe.label_columns))
    for name, column in plan.shown(table).items():
        shown, true = np.array(plan.cells(column), object), table.text(name, rows).to_numpy(False)
        differ = (shown != true) & (shown != "")
        if name in labels or not differ.any():
            continue
        try:
            values = read_column(table, name, used.get(name, False)).iloc[rows]
        except ValueError:  # a column outside the model may hold anything
            values = pd.Series(true, dtype="category")
        differ &= ~(values.isna().to_numpy() & are_blank(plan.file.text(column)))
        if values.dtype == float:
            differ &= ~are_rounded(shown, values.to_numpy(), plan)
        else:
            is_same = _is_category if values.dtype == "category" else _is_date
            for line in np.flatnonzero(differ).tolist():
                differ[line] = not is_same(shown[line].removeprefix("'"), values, line)
        if not len(wrong := np.flatnonzero(differ)):
            continue

        has_moved = restart and name not in recipe.ignore and np.sum(true[wrong] != "") > 1
        if name in used or (has_moved and (values.dtype == float or name in id_columns(table))):
            first = wrong[0]
            cells = f"{shown[first][:40]!r} in {plan.path}, but {true[first][:40]!r} in {table.source}"
            others = f" ({len(wrong):,} lines differ there)" if len(wrong) > 1 else ""
            raise ValueError(
                f"row {rows[first]}, column {name!r}, is {cells}{others}. If either file was sorted or had "
                "rows inserted, undo that. If a setting was corrected, write it in both, and run select with "
                "--restart"
            )
        where = f"{name!r}, which the model does not use, in rows {listed(rows[wrong].tolist(), 4)}"
        table.remarks.append(f"The plan and the table differ under {where}.")


def are_rounded(shown: Iterable[str], values: Array, plan: Plan) -> Array:
    """Tell which of a plan's lines show their values, but for format and rounding.

    A batch's cells are rounded together. So 0 can show 0.4 only if no cell of its batch has decimals.
    """
    errors, steps = np.full(len(values), np.inf), np.full(len(values), np.inf)
    for line, (cell, value) in enumerate(zip(shown, values, strict=True)):
        readings = [(abs(number - value), step) for number, step in numbers_shown(cell).items()]
        if readings and not np.isnan(value):
            errors[line], steps[line] = min(readings)
    finest = pd.Series(steps).groupby(np.array(list(plan.batches.values()))).transform("min").to_numpy()
    sizes = np.abs(values)
    allowed = HALF_STEP * np.maximum(finest, np.minimum(steps, 2 * THREE_DIGITS * sizes)) + _RESAVED * sizes
    return np.isfinite(errors) & (errors <= allowed)


def _is_category(cell: str, values: pd.Series, line: int) -> bool:
    """Tell whether a cell is a line's category, or no other and what a spreadsheet may make of that one."""
    true = str(values.iloc[line])
    if category_key(cell) == category_key(true):
        return True
    if cell in values.cat.categories:
        return False
    is_same_number = numbers_shown(cell).keys() & numbers_shown(true).keys()
    was_converted = re.fullmatch(_CONVERTED, cell) and re.search(r"\d", true)
    return any([cell.casefold() == true.casefold(), is_same_number, was_converted])


def _is_date(cell: str, values: pd.Series, line: int) -> bool:
    """Tell whether a cell can be read as a line's time, perhaps cut to the minute or the day."""
    if pd.isna(true := values.iloc[line]):
        return False
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the order that it is told to try
        readings = [
            pd.to_datetime(cell, errors="coerce", utc=True, dayfirst=day, yearfirst=year).tz_localize(None)
            for day, year in [(False, False), (True, False), (False, True)]
        ]
    for days in numbers_shown(cell):  # as spreadsheets count them
        if 0 < days < 100_000:
            readings.append(pd.Timestamp("1899-12-30") + pd.Timedelta(days=days))
    times = pd.DatetimeIndex(readings)
    return ((times == true.normalize()) | (abs(times - true) < pd.Timedelta(minutes=1))).any()
