"""A table's cells, and how a message names one of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from activereg.arrays import Array

Variable = tuple[str, bool]  # a column's name, and whether C() asks for its cells as categories


@dataclass
class Table:
    """A file's cells, without its empty rows. They are text as written, or of Parquet's types.

    `source` names the file in messages. `names` has "unnamed 3" where the `header` is blank, and `title` has
    the lines above that. `lines` tells where each row stands in the file, from 1, and `rows` is how messages
    number it. `remarks` collects what a user should know of how the table was understood.
    """

    source: str
    header: list[str]
    cells: pa.Table
    lines: Array
    rows: Array
    separator: str = ","
    title: list[str] = field(default_factory=list)
    is_workbook: bool = False
    remarks: list[str] = field(default_factory=list)
    marks: dict[str, set[str]] = field(default_factory=dict)  # the decimal marks of the samples so far
    values: dict[Variable, pd.Series] = field(default_factory=dict)  # the columns that have been read

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def names(self) -> list[str]:
        return self.cells.column_names

    @cached_property
    def samples(self) -> dict[str, pa.Array]:
        """Up to 1,000 of each column's filled cells as text, in ten runs from top to bottom."""
        return {name: _sample(self.cells[name]) for name in self.names}

    @cached_property
    def has_commas(self) -> bool:
        """Whether some sample holds a number with a comma."""
        return bool(matches(pa.concat_arrays(self.samples.values()), r"^[-+−\d.]*,\d").any())

    def text(self, name: str, rows: Array | None = None) -> pa.Array:
        """Return a column, or some rows of it, as trimmed text."""
        column = self.cells[name]
        if pa.types.is_nested(column.type):  # Arrow cannot take from every kind of list
            return printed(column if rows is None else [column[row] for row in rows]).fill_null("")
        return trimmed(column if rows is None else column.take(rows))

    def find(self, name: str) -> str | None:
        """Return the column of this name, in whatever letter case if that is not ambiguous."""
        if self.cells.schema.get_field_index(name) >= 0:
            return name
        alike = [other for other in self.names if other.casefold() == name.strip().casefold()]
        return alike[0] if len(alike) == 1 else None

    def spelling(self, name: str) -> str:
        """Return a name as the header has it, or as it is if there is no such column."""
        return self.find(name) or name

    def require(self, name: str) -> str:
        """Return what `find` does, or raise a ValueError that lists the columns."""
        if (found := self.find(name)) is None:
            raise ValueError(f"{self.source} has no column {name!r}; it has {listed(self.names)}")
        return found

    def fault(self, name: str, position: int, problem: str) -> ValueError:
        """Return the error for one bad cell."""
        if cell := self.text(name, np.array([position]))[0].as_py():
            problem = f"{cell[:40]!r} {problem}"
        place = f"row {self.rows[position]} (line {self.lines[position]})"
        return ValueError(f"{self.source}, {place}, column {name!r}: {problem}")


class AmbiguousColumn(ValueError):
    """The refusal of a column that has a possible reading, `guess`, which a plan's checksum may confirm."""

    def __init__(self, fault: ValueError, guess: pd.Series) -> None:
        super().__init__(*fault.args)
        self.guess = guess


def listed(items: Sequence, most: int = 12) -> str:
    """Quote a few names or numbers for a message."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def matches(cells: pa.Array, pattern: str) -> Array:
    """Tell which cells match a regular expression."""
    return pc.match_substring_regex(cells, pattern).to_numpy(False)


def trimmed(column: pa.ChunkedArray) -> pa.Array:
    """Return cells as text, without the spaces around them."""
    return pc.utf8_trim_whitespace(column.cast(pa.string()).combine_chunks().fill_null(""))


def printed(cells: Iterable[pa.Scalar]) -> pa.Array:
    """Return cells that Arrow cannot turn into text, as Python prints them."""
    return pa.array([str(cell.as_py()) if cell.is_valid else None for cell in cells], pa.string())


def _sample(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pa.array([], pa.string())
    filled = column.drop_null()
    stride = max(100, len(filled) // 10)
    runs = [filled.slice(start, 100) for start in range(0, 10 * stride, stride)]
    cells = trimmed(pa.chunked_array([chunk for run in runs for chunk in run.chunks], filled.type))
    return cells.filter(pc.not_equal(cells, ""))
