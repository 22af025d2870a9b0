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

MOST_LINES = 200_000


@dataclass(frozen=True)
class Plan:
    """A plan's file as it was read, `table`, and the batch of each line's row, with new lines last.

    Batch 0 is labels from elsewhere. `history` is the design's, without its failures.
    """

    path: Path
    table: Table
    batches: dict[int, int]
    recipe: Recipe
    history: History = stamps.NO_HISTORY

    @classmethod
    def start(cls, path: Path, pool: Table, recipe: Recipe) -> "Plan":
        """Return a plan with no lines, and as yet no columns for labels."""
        shown = [name for source, name in own_columns(pool).items() if source not in recipe.labels]
        names, no_rows = ["row", *shown, "batch"], np.zeros(0, int)
        cells = pa.table({name: pa.array([], pa.string()) for name in names})
        return cls(path, Table(str(path), names, cells, no_rows, no_rows), {}, recipe)

    @property
    def rows(self) -> Array:
        """The pool's row for each line."""
        return np.array(list(self.batches), int)

    def shown(self, pool: Table) -> dict[str, str]:
        """Map those of the pool's columns that the plan has to their names in it."""
        names = {source: self.table.find(name) for source, name in own_columns(pool).items()}
        return {source: name for source, name in names.items() if name}

    def cells(self, name: str) -> list[str]:
        """Return a column of the file, with blanks for what is new."""
        cells = self.table.text(name).to_pylist() if name in self.table.names else []
        return cells + [""] * (len(self.batches) - len(cells))

    def with_lines(self, rows: Array, batch: int) -> "Plan":
        """Return the plan with a line for each of these rows."""
        check_length(len(self.batches) + len(rows))
        return replace(self, batches=self.batches | dict.fromkeys(rows.tolist(), batch))

    def write(self, pool: Table, labels: dict[str, list[str]]) -> None:
        """Replace the file in one step, with these columns of `labels`. Lines keep their order and cells."""
        table, old = self.table, len(self.table)
        row = table.spelling("row")
        names = [name for name in labels if name not in table.names]
        names = [row, *names, *table.names] if names else table.names
        cells = {name: self.cells(name) for name in names}
        for source, name in self.shown(pool).items():
            cells[name][old:] = pool.text(source, self.rows[old:]).to_pylist()
        if batch := table.find("batch"):
            cells[batch][old:] = map(str, list(self.batches.values())[old:])
        made = stamps.make_stamps(self.batches, self.recipe, self.history)
        cells[row] = list(map(str, self.batches))
        cells[table.spelling(stamps.COLUMN)] = [made[number] for number in self.batches]
        cells |= labels

        written = dict(zip(table.names, table.header, strict=True))
        lines = [[text] + [""] * (len(cells) - 1) for text in table.title]
        lines += [[written.get(name, name) for name in cells], *map(list, zip(*cells.values(), strict=True))]
        text = "".join(table.separator.join(map(self._quoted, line)) + "\n" for line in lines)
        with replacing(self.path) as draft:
            # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
            draft.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig", newline="")

    def _quoted(self, cell: str) -> str:
        """Quote whatever a spreadsheet might split, as the part after a semicolon could be a formula."""
        if re.search('[,;\t\r\n"]', cell) or self.table.separator in cell:
            return '"' + defused(cell).replace('"', '""') + '"'
        return defused(cell)


def check_length(lines: int) -> None:
    """Refuse a plan of too many lines."""
    if lines > MOST_LINES:
        raise ValueError(f"the plan would have {lines:,} lines, past the limit of {MOST_LINES:,}")


def own_columns(pool: Table) -> dict[str, str]:
    """Map the pool's columns to their names in a plan."""
    taken = {name.casefold() for name in [*pool.names, *RESERVED]}
    names = {}
    for source in pool.names:
        name = source
        while source.casefold() in RESERVED and name.casefold() in taken:
            name = f"pool_{name}"
        taken.add(name.casefold())
        names[source] = defused(name)
    return names


def read_plan(path: Path, *, restart: bool = False) -> Plan:
    """Read a plan and check that it is whole. With `restart`, take what is left of it, but not its design."""
    table = read_table(path)
    needed = ["row"] if restart else ["row", stamps.COLUMN]
    if missing := [name for name in needed if not table.find(name)]:
        raise ValueError(f"{table.source} is not a plan: its header has no column {listed(missing)}")
    numbers = table.text(table.require("row")).to_pylist()
    column = table.find(stamps.COLUMN)
    cells = table.text(column).to_pylist() if column else [""] * len(table)

    batches, found = {}, []
    for number, cell, line in zip(numbers, cells, table.lines, strict=True):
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
    table.rows = np.array(list(batches))
    return Plan(path, table, batches, *stamps.read_record(found, str(path), restart))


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
