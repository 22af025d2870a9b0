"""Read numbers as they are written in any country: 1234.5, 1234,5, 1,234.5 or 1.234,5."""

import re
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from activereg.arrays import Array
from activereg.tables.table import AmbiguousColumn, Table, matches

NUMBER = r"^[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
_DOUBTFUL = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"  # a decimal, or thousands
_OTHER = {".": ",", ",": "."}


def parse_numbers(table: Table, name: str) -> Array:
    """Return floats, with NaN for cells that are not numbers. Refuse a 1,234 that nothing explains."""
    cells = table.cells[name]
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return cells.cast(pa.float64(), safe=False).to_numpy()
    if cells.type == pa.string():
        with suppress(pa.ArrowInvalid):  # the quick ways, if the numbers are plain and of one mark
            if (table.separator == "," and not table.has_commas) or _sample_shows(table, name) == {"."}:
                return cells.cast(pa.float64()).to_numpy()
            if not _holds(cells, ".").any():
                if _sample_shows(table, name) == {","}:
                    cells = pc.replace_substring(cells, ",", ".")
                return cells.cast(pa.float64()).to_numpy()

    written = table.text(name).dictionary_encode()
    cells, codes = written.dictionary, written.indices.to_numpy()
    doubtful = matches(cells, _DOUBTFUL)
    for decimal, thousands in _OTHER.items():
        groups = rf"[1-9]\d{{0,2}}([{thousands}'’ \x{{a0}}\x{{202f}}]\d{{3}})+"
        grouped = matches(cells, rf"^[-+−]?{groups}([{decimal}]\d*)?$") & ~doubtful
        in_doubt = doubtful & _holds(cells, thousands)
        if in_doubt.any() and _is_thousands(table, name, thousands, int(in_doubt[codes].argmax())):
            grouped |= in_doubt
        if grouped.any():
            cells = pc.if_else(grouped, pc.replace_substring_regex(cells, rf"[^-−\d{decimal}]", ""), cells)
    return as_decimals(cells)[codes]


def as_decimals(cells: pa.Array) -> Array:
    """Return floats, with any point or comma as the decimal mark, and NaN for cells that are not numbers."""
    cells = pc.if_else(matches(cells, NUMBER), cells, None)
    cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
    return cells.cast(pa.float64()).to_numpy(False)


def numbers_shown(cell: str) -> dict[float, float]:
    """Return each number that a cell may show in a spreadsheet's formats, with the size of its last digit."""
    bare = re.sub(r"[\s'’$€£¥%)]", "", cell).replace("−", "-").replace("(", "-")
    numbers = {}
    for decimal, thousands in _OTHER.items():
        text = re.sub(rf"(?<=\d)[{thousands}](?=\d{{3}}(\D|$))", "", bare)
        if re.fullmatch(rf"[-+]?(?=.?\d)\d{{0,200}}([{decimal}]\d{{0,200}})?([eE][-+]?\d\d?)?", text):
            number = Decimal(text.replace(",", ".")).scaleb(-2 if "%" in cell else 0)
            numbers[float(number)] = 10.0 ** int(number.as_tuple().exponent)
    return numbers


def _is_thousands(table: Table, name: str, mark: str, position: int) -> bool:
    """Tell what the mark in 1,234 or 1.234 is: by its column, else the other columns, else the separator."""
    cells = table.text(name).unique()
    own = _marks_shown(cells)
    if own == {mark}:
        return False
    others = {shown for other in table.names if other != name for shown in _sample_shows(table, other)}
    if table.is_workbook:  # its true numbers come with a point
        others.add(".")
    is_grouped = matches(cells, rf"\d[{mark}]\d{{3}}[.,]\d").any()  # as 1,250.25 or 1,250,000
    has_hundreds = matches(cells, r"^[-+−]?[1-9]\d{0,2}$").any()  # 8.699 beside 987 looks like thousands
    # Commas between the cells speak for a decimal point, so a decimal comma elsewhere is not enough.
    is_disputed = table.separator == "," and mark == "." and not (own or has_hundreds)
    if mark not in own and (is_grouped or (others == {_OTHER[mark]} and not is_disputed)):
        table.remarks.append(f"In {name!r}, read 1{mark}234 as 1234, as the file's other numbers show.")
        return True
    if not own and others == {mark}:
        return False
    is_usual = mark == ("," if table.separator == ";" else ".")
    if not own and not others and is_usual and (table.separator == "," or not has_hundreds):
        return False
    advice = "use one decimal mark in the whole file, and none for thousands"
    fault = table.fault(name, position, f"could be a decimal or thousands: {advice}")
    raise AmbiguousColumn(fault, pd.Series(as_decimals(table.text(name))))


def _sample_shows(table: Table, name: str) -> set[str]:
    if name not in table.marks:
        table.marks[name] = _marks_shown(table.samples[name])
    return table.marks[name]


def _marks_shown(cells: pa.Array) -> set[str]:
    """Return the marks that some cell shows to be decimal ones, as 5,73 and 1.234,5 do the comma."""
    shown = set()
    for mark, other in _OTHER.items():
        marked = cells.filter(_holds(cells, mark))
        marked = marked.filter(~matches(marked, _DOUBTFUL))
        if matches(marked, rf"^[-+−]?(\d*|\d{{1,3}}([{other}]\d{{3}})+)[{mark}]\d+([eE][-+]?\d+)?$").any():
            shown.add(mark)
    return shown


def _holds(cells: pa.Array | pa.ChunkedArray, mark: str) -> Array:
    return np.asarray(pc.match_substring(cells, mark).fill_null(False))
