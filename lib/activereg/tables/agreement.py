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
from activereg.tables.table import Doubt, Source, Table, listed
from activereg.tables.values import are_blank, level, meaning, read_column

# How far a checksum may move, over its column's length. Spreadsheets save whole numbers as they are, and
# others to as few as ten digits. That is let pass if it is negligible beside the column's spread.
_EXACT, _RESAVED, _NEGLIGIBLE = 1e-13, 3e-9, 1e-6
THREE_DIGITS = 0.005  # a relative difference under this is rounding, if the cell shows no more digits
# What a spreadsheet makes of categories such as 1-2, MAR1 or 2E5.
_CONVERTED = r"\d{1,4}[-/.: ] ?(\d\d?|[^\W\d]{3}).*|[^\W\d]{3}[- ]\d\d|[\d.,]+E\+\d+"


def fingerprinted(recipe: Recipe, pool: Table) -> Recipe:
    """Return the recipe with the pool's length, and a checksum of each column that the model reads."""
    checksums = {source[0]: checksum(read_column(pool, *source)) for source in recipe.sources(pool)[0]}
    return replace(recipe, rows=len(pool), checksums=checksums)


def check_fingerprint(plan: Plan, pool: Table, restart: bool) -> None:
    """Refuse a pool that has changed. A `restart` lets it grow, and change where the plan shows it."""
    recipe = plan.recipe
    start, advice = f"{pool.source} has changed since the plan was made:", f"Use the original. {RESTART}"
    if not restart and len(pool) != recipe.rows:
        raise ValueError(f"{start} it has {len(pool):,} rows, and had {recipe.rows:,}. {advice}")
    if not restart and (gone := [name for name in recipe.checksums if not pool.find(name)]):
        raise ValueError(f"{start} it has no column {listed(gone)}. {advice}")

    as_written, edited = dict(recipe.sources(pool)[0]), []
    for name, recorded in recipe.checksums.items():
        found = pool.find(name)
        if found and not is_as_recorded(pool, (found, as_written.get(found, False)), recorded, recipe.rows):
            edited.append(found)
    if edited and not restart:
        raise ValueError(f"{start} cells were edited, rounded or sorted in {listed(edited, 4)}. {advice}")
    if hidden := [name for name in edited if name not in filled_columns(plan, pool)]:
        raise ValueError(
            f"{pool.source} has changed in {listed(hidden, 4)}, which {plan.path} does not show, "
            "so rows may have moved. Use the original, or copy the labels into it and start a new plan"
        )


def filled_columns(plan: Plan, pool: Table) -> set[str]:
    """Return the pool's columns of which the plan shows some cell."""
    return {source for source, name in plan.shown(pool).items() if any(plan.cells(name))}


def is_as_recorded(pool: Table, source: Source, recorded: float, rows: int) -> bool:
    """Tell whether a column's first `rows` cells have a checksum, as read now or in format 1."""
    try:
        values = read_column(pool, *source)
    except Doubt as doubt:
        if not _has_checksum(_as_numbers(doubt.guess), recorded):
            raise
        pool.values[source] = doubt.guess
        pool.remarks.append(f"Read {source[0]!r} as the plan did. A new plan would refuse it: {doubt}.")
        return True
    if len(values) > rows:
        values = values[:rows].cat.remove_unused_categories() if values.dtype == "category" else values[:rows]
    if _has_checksum(_as_numbers(values), recorded):
        return True
    if values.dtype == "category":  # format 1 took c1ccccc1 and C1CCCCC1 for one category
        return _has_checksum(_codes(values, merge=True), recorded)
    return _has_checksum(as_decimals(pool.text(source[0]))[:rows], recorded)  # and 8,699 for 8.699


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
    spread = mixed.view(np.int64) / 2.0**63
    return spread + np.sign(spread)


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
    levels = keys = [level(name) for name in names]
    if not merge and len(set(levels)) < len(levels):
        keys = [f"{key} {name}" for key, name in zip(levels, names, strict=True)]
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    codes = [zlib.crc32(word.encode()) + 1e6 * places[key] for word, key in zip(levels, keys, strict=True)]
    return np.array([*codes, -1.0])[values.cat.codes]


def check_cells(plan: Plan, pool: Table, restart: bool) -> None:
    """Refuse a cell that contradicts the pool's in a column of the model, and remark on any other.

    After a `restart` no checksum vouches for the rows, so other numbers and ids must not have moved.
    """
    rows, recipe = plan.rows, plan.recipe
    used, labels = dict(recipe.sources(pool)[0]), set(map(pool.spelling, recipe.labels))
    for source, name in plan.shown(pool).items():
        shown, true = np.array(plan.cells(name), object), pool.text(source, rows).to_numpy(False)
        differ = (shown != true) & (shown != "")
        if source in labels or not differ.any():
            continue
        try:
            values = read_column(pool, source, used.get(source, False)).iloc[rows]
        except ValueError:  # a column outside the model may hold anything
            values = pd.Series(true, dtype="category")
        differ &= ~(values.isna().to_numpy() & are_blank(plan.table.text(name)))
        if values.dtype == float:
            differ &= ~are_rounded(shown, values.to_numpy(), plan)
        else:
            is_same = _is_category if values.dtype == "category" else _is_date
            for line in np.flatnonzero(differ).tolist():
                differ[line] = not is_same(shown[line].removeprefix("'"), values, line)
        if not len(wrong := np.flatnonzero(differ)):
            continue

        has_moved = restart and source not in recipe.ignore and np.sum(true[wrong] != "") > 1
        if source in used or (has_moved and (values.dtype == float or source in id_columns(pool))):
            first = wrong[0]
            cells = f"{shown[first][:40]!r} in {plan.path}, but {true[first][:40]!r} in {pool.source}"
            others = f" ({len(wrong):,} lines differ there)" if len(wrong) > 1 else ""
            raise ValueError(
                f"row {rows[first]}, column {source!r}, is {cells}{others}. If either file was sorted or had "
                "rows inserted, undo that. If a setting was corrected, write it in both, and run select with "
                "--restart"
            )
        where = f"{source!r}, which the model does not use, in rows {listed(rows[wrong].tolist(), 4)}"
        pool.remarks.append(f"The plan and the table differ under {where}.")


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
    allowed = 0.501 * np.maximum(finest, np.minimum(steps, 2 * THREE_DIGITS * sizes)) + 1e-9 * sizes
    return np.isfinite(errors) & (errors <= allowed)


def _is_category(cell: str, values: pd.Series, line: int) -> bool:
    """Tell whether a cell is a line's category, or no other and what a spreadsheet may make of that one."""
    true = str(values.iloc[line])
    if meaning(cell) == meaning(true):
        return True
    is_same_number = numbers_shown(cell).keys() & numbers_shown(true).keys()
    was_converted = re.fullmatch(_CONVERTED, cell) and re.search(r"\d", true)
    is_alike = cell.casefold() == true.casefold() or is_same_number or was_converted
    return bool(is_alike) and cell not in values.cat.categories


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
