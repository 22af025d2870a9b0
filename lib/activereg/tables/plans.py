"""The plan: a CSV file that a person fills in. docs/plan-format.md describes it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from activereg.arrays import Array
from activereg.designs.history import History
from activereg.files import defused, replacing
from activereg.tables import stamps
from activereg.tables.decimals import numbers_shown
from activereg.tables.reading import read_table
from activereg.tables.recipes import RESERVED, Recipe
from activereg.tables.table import Table, listed

MAX_LINES = 200_000


@dataclass(frozen=True)
class Plan:
    """A plan's `file` as it was read, and the batch of each line's row, with new lines last.

    Batch 0 is labels from elsewhere. `history` is the design's, without its failures.
    """

    path: Path
    file: Table
    batches: dict[int, int]
    recipe: Recipe
    history: History = stamps.NO_HISTORY

    @classmethod
    def start(cls, path: Path, table: Table, recipe: Recipe) -> "Plan":
        """Return a plan with no lines, and as yet no columns for labels."""
        shown = [column for name, column in names_in_plan(table).items() if name not in recipe.label_columns]
        names, no_rows = ["row", *shown, "batch"], np.zeros(0, int)
        cells = pa.table({name: pa.array([], pa.string()) for name in names})
        return cls(path, Table(str(path), names, cells, no_rows, no_rows), {}, recipe)

    @property
    def rows(self) -> Array:
        """The pool's row for each line."""
        return np.array(list(self.batches), int)

    def shown(self, table: Table) -> dict[str, str]:
        """Map those of the pool's columns that the plan has to their names in it."""
        columns = {name: self.file.find(column) for name, column in names_in_plan(table).items()}
        return {name: column for name, column in columns.items() if column}

    def cells(self, name: str) -> list[str]:
        """Return a column of the file, with blanks for what is new."""
        cells = self.file.text(name).to_pylist() if self.file.find(name) == name else []
        return cells + [""] * (len(self.batches) - len(cells))

    def with_lines(self, rows: Array, batch: int) -> "Plan":
        """Return the plan with a line for each of these rows."""
        check_length(len(self.batches) + len(rows))
        return replace(self, batches=self.batches | dict.fromkeys(rows.tolist(), batch))

    def write(self, table: Table, labels: dict[str, list[str]]) -> None:
        """Replace the file in one step, with these columns of `labels`. Lines keep their order and cells."""
        file, old = self.file, len(self.file)
        row, new = file.spelling("row"), self.rows[old:]
        names = [name for name in labels if name not in file.names]
        names = [row, *names, *file.names] if names else file.names
        cells = {name: self.cells(name) for name in names}
        for name, column in self.shown(table).items():
            cells[column][old:] = table.text(name, new).to_pylist()
        if batch := file.find("batch"):
            cells[batch][old:] = [str(self.batches[number]) for number in new]
        made = stamps.make_stamps(self.batches, self.recipe, self.history)
        cells[row] = list(map(str, self.batches))
        cells[file.spelling(stamps.COLUMN)] = [made[number] for number in self.batches]
        cells |= labels

        written = dict(zip(file.names, file.header, strict=True))
        lines = [[text] + [""] * (len(cells) - 1) for text in file.title]
        lines += [[written.get(name, name) for name in cells], *map(list, zip(*cells.values(), strict=True))]
        text = "".join(file.separator.join(map(self._quoted, line)) + "\n" for line in lines)
        with replacing(self.path) as draft:
            # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
            draft.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig", newline="")

    def _quoted(self, cell: str) -> str:
        """Quote whatever a spreadsheet might split, as the part after a semicolon could be a formula."""
        if re.search('[,;\t\r\n"]', cell) or self.file.separator in cell:
            return '"' + defused(cell).replace('"', '""') + '"'
        return defused(cell)


def check_length(lines: int) -> None:
    """Refuse a plan of too many lines."""
    if lines > MAX_LINES:
        raise ValueError(f"the plan would have {lines:,} lines, past the limit of {MAX_LINES:,}")


def names_in_plan(table: Table) -> dict[str, str]:
    """Map the pool's columns to their names in a plan."""
    taken = {name.casefold() for name in [*table.names, *RESERVED]}
    names = {}
    for name in table.names:
        column = name
        while name.casefold() in RESERVED and column.casefold() in taken:
            column = f"pool_{column}"
        taken.add(column.casefold())
        names[name] = defused(column)
    return names


def read_plan(path: Path, *, restart: bool = False) -> Plan:
    """Read a plan and check that it is whole. With `restart`, take what is left of it, but not its design."""
    file = read_table(path)
    needed = ["row"] if restart else ["row", stamps.COLUMN]
    if missing := [name for name in needed if not file.find(name)]:
        raise ValueError(f"{file.source} is not a plan: its header has no column {listed(missing)}")
    numbers = file.text(file.require("row")).to_pylist()
    column = file.find(stamps.COLUMN)
    cells = file.text(column).to_pylist() if column else [""] * len(file)

    batches, found = {}, []
    for number, cell, line in zip(numbers, cells, file.lines, strict=True):
        where = f"{path}, line {line}"
        if stamp := stamps.parse(cell):
            found.append(stamp)
        elif cell and not restart:
            raise ValueError(
                f"{where}: the cell under {stamps.COLUMN!r} was edited. Undo that. {stamps.RESTART}"
            )
        row = _row(number, None if restart else stamp, where)
        if row in batches:
            raise ValueError(f"{where}: row {row} is in the plan twice. Delete one of its lines")
        batches[row] = int(stamp["batch"]) if stamp else 0
    file.rows = np.array(list(batches))
    return Plan(path, file, batches, *stamps.read_record(found, str(path), restart))


def _row(cell: str, stamp: stamps.Stamp | None, where: str) -> int:
    """Read a row number, which a spreadsheet may show as 1234.00 or 1,234.00."""
    readings = {int(number) for number in numbers_shown(cell) if number.is_integer() and 0 <= number < 1e15}
    if stamp and int(stamp["row"]) not in readings:
        raise ValueError(
            f"{where}: 'row' is {cell[:40]!r}, but the cell under {stamps.COLUMN!r} belongs to row "
            f"{stamp['row']}. Undo the edit, or the sort that left some columns behind"
        )
    if not stamp and len(readings) != 1:
        raise ValueError(f"{where}: {cell[:40]!r} under 'row' is not a row number. Mend or delete the line")
    return int(stamp["row"]) if stamp else readings.pop()
