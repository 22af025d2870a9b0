"""Read a CSV, TSV, xlsx or Parquet file, or a DataFrame, into a table of cells."""

import io
import re
import zipfile
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from activereg.arrays import Array
from activereg.tables.decimals import NUMBER
from activereg.tables.table import Table, listed, printed, trimmed

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}
ARCHIVES = {".zip", ".xz", ".7z", ".rar", ".tar", ".tgz"}
MAX_CELLS_IN_A_ROW = 16_384  # as in a spreadsheet
MAX_BYTES_IN_A_ROW = 1 << 22  # one block of Arrow's, which reads wide tables slowly in larger ones
MAX_TITLE_LINES = 20
TOP_CHARACTERS = 1 << 20  # in which the separators are counted
SEPARATORS = "\t;,|"
UNSAVED = "(a formula with no stored value)"

_QUOTED = re.compile(r'(?<![^\t;,|\r\n])(?:"[^"]*")+')
# An xlsx cell whose formula is followed by no value. One of type "str" has a result, the empty text.
_NO_VALUE = (
    rb'<c (r="\w+")(?![^>]*t="str")[^>]*>\s*<f\b(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>'
)


def read_table(path: Path) -> Table:
    """Read the table in a file, or in its first sheet that holds one."""
    if not path.is_file():
        raise ValueError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    suffix = path.suffix.lower()
    if suffix in ARCHIVES:
        raise ValueError(f"{path} is an archive: unpack it first. Only .gz, .bz2 and .zst are read packed")
    try:
        if suffix in PARQUET:
            return _read_parquet(path)
        return _read_workbook(path) if suffix in WORKBOOKS else _read_text(path)
    except UnicodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from error
    except (pa.ArrowException, CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise ValueError(f"{path} cannot be read as a table: {str(error).splitlines()[0][:200]}") from error


def read_frame(frame: pd.DataFrame) -> Table:
    """Read a DataFrame's columns. One of Python objects, which may be of mixed types, is read as text."""
    columns = [values.astype("str") if values.dtype == object else values for _, values in frame.items()]
    stored = [pa.table([values], ["cells"])["cells"] for values in columns]
    return _typed("the DataFrame", pa.table(stored, [str(name) for name in frame.columns]))


def _read_text(path: Path) -> Table:
    """Split a text file into cells, with one call of Arrow's reader."""
    with pa.input_stream(path) as stream:
        content = stream.read()
    separator, above, width = _dialect(content.decode("utf-8-sig")[:TOP_CHARACTERS])
    if not width:
        raise ValueError(f"{path} is empty")
    if width > MAX_CELLS_IN_A_ROW:
        raise ValueError(f"{path} has {width:,} columns, past the limit of {MAX_CELLS_IN_A_ROW:,}")
    empty_lines = []
    fault = f"{path} has a row past the limit of {MAX_BYTES_IN_A_ROW >> 20} MiB, or an open quotation mark"

    def on_other_width(line: csv.InvalidRow) -> str:
        nonlocal fault
        if not line.text.replace(separator, "").strip():
            empty_lines.append(line.number)
            return "skip"
        fault = (
            f"{path}, line {line.number}: {line.actual_columns} cells, but the header has {width}. "
            "Look for a stray or missing separator or quotation mark, also in any title above the header"
        )
        return "error"

    types = {str(place): pa.string() for place in range(width)}
    reading = csv.ReadOptions(
        skip_rows=len(above), column_names=list(types), block_size=MAX_BYTES_IN_A_ROW, use_threads=False
    )
    parsing = csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_other_width,
    )
    as_text = csv.ConvertOptions(
        check_utf8=False, column_types=types, null_values=[""], strings_can_be_null=True
    )
    try:
        grid = csv.read_csv(pa.py_buffer(content), reading, parsing, as_text)
    except pa.ArrowInvalid as error:
        raise ValueError(fault) from error
    lines = len(above) + 1 + np.arange(len(grid) + len(empty_lines))
    lines = lines[~np.isin(lines, empty_lines)]
    if str(grid.columns[-1][-1]).endswith(("\n", "\r")) and content.count(b'"') % 2:
        raise ValueError(f"{path}, line {lines[-1]}: a quotation mark is never closed")
    table = _under_header(str(path), grid, lines)
    title = [line for line in above if line.strip(SEPARATORS + " ")]
    return replace(table, separator=separator, title=title + table.title)


def _dialect(top: str) -> tuple[str, list[str], int]:
    """Return the separator whose count most top lines share, the lines above the header, and its width."""
    separators = SEPARATORS
    if stated := re.match(r'(?i)"?sep=([^\r\n])[^\r\n]*', top):  # Excel's first line
        separators, top = stated[1], top[stated.end() :]
    lines = re.split(r"\r\n?|\n", _QUOTED.sub("x", top))
    filled = [line for line in lines if line.strip(separators + " ")][: 2 * MAX_TITLE_LINES + 2]
    if not filled:
        return ",", [], 0
    if not stated and all(line.count("\t") == line.count(",\t") for line in filled):  # the tabs only pad
        separators = separators.replace("\t", "")

    def merit(separator: str) -> tuple[int, bool, int]:
        """Count the lines that agree. A tie goes to a tab or a semicolon, and then to more cells."""
        counts = Counter(line.count(separator) for line in filled if separator in line)
        agreeing = max(counts.values(), default=0)
        return agreeing, separator in "\t;", max(counts, key=counts.__getitem__, default=0)

    separator = max(separators, key=merit)
    header = next((line for line in filled if separator in line), "")
    has_rows = 2 * merit(separator)[0] > len(filled) or all(separator in line for line in filled[-2:])
    if header != filled[0] and (not has_rows or re.match(NUMBER, header)):  # one column, as of 1,5 or a;b
        separator, header = ";" if any("," in line for line in filled) else ",", filled[0]
    above = re.split(r"\r\n?|\n", top)[: lines.index(header)]
    return separator, above, header.count(separator) + 1


def _read_workbook(path: Path) -> Table:
    """Read the first visible sheet of two rows or more, as the text that a spreadsheet would save as CSV."""
    with CalamineWorkbook.from_object(_marked(path) if zipfile.is_zipfile(path) else path) as workbook:
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = next((sheet for sheet in sheets if sheet.height > 1), None)
    if sheet is None:
        raise ValueError(f"{path} has no visible sheet with a header and rows")
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    columns = [[_as_text(cell) for cell in column] for column in zip(*rows, strict=True)]
    source = f"{path} (its sheet {sheet.name!r})" if len(names) > 1 else str(path)
    grid = pa.table({str(place): pa.array(column, pa.string()) for place, column in enumerate(columns)})
    return replace(_under_header(source, grid, np.arange(len(rows)) + 1), is_workbook=True)


def _as_text(cell: object) -> str | None:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    return None if cell is None else str(cell)


def _marked(path: Path) -> io.BytesIO:
    """Copy a workbook, marking each formula that no spreadsheet has computed. It would be read as blank."""
    copy, mark = io.BytesIO(), rb'<c \1 t="str"><v>%b</v></c>' % UNSAVED.encode()
    with zipfile.ZipFile(path) as original, zipfile.ZipFile(copy, "w") as marked:
        for name in original.namelist():
            part = original.read(name)
            marked.writestr(name, re.sub(_NO_VALUE, mark, part) if b"<f" in part else part)
    copy.seek(0)
    return copy


def _read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    stored = ParquetFile(path).read()
    # pandas stores a frame's index under such a name; rows go by position here.
    index = [name for name in stored.column_names if name.startswith("__index_level_")]
    return _typed(str(path), stored.drop_columns(index))


def _typed(source: str, stored: pa.Table) -> Table:
    header = [name.strip() for name in stored.column_names]
    return _named(source, header, list(map(_as_plain, stored.columns)), np.arange(len(stored)) + 2)


def _as_plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Leave numbers, times and lists as they are, and turn every other type into text."""
    if pa.types.is_primitive(column.type) or pa.types.is_nested(column.type):
        return column
    if not isinstance(column.type, pa.BaseExtensionType):
        with suppress(pa.ArrowException):  # bytes need not be text
            return column.cast(pa.string())
    return printed(column)


def _under_header(source: str, grid: pa.Table, lines: Array) -> Table:
    """Drop the rows and columns that hold nothing, and split the title and the header from the rest."""
    empty = np.ones(len(lines), bool)
    for column in grid.columns:
        if empty.any():
            empty[empty] = _are_empty(column.filter(empty))
    filled = np.flatnonzero(~empty)
    if not len(filled):
        raise ValueError(f"{source} is empty")
    has_gaps = filled[-1] - filled[0] >= len(filled)
    grid = grid.filter(~empty) if has_gaps else grid.slice(filled[0], len(filled))  # a slice is no copy
    tops = [trimmed(column[: MAX_TITLE_LINES + 1]).to_pylist() for column in grid.columns]
    title = _title(tops)
    header, columns = [], []
    for top, column in zip(tops, grid.slice(len(title) + 1).columns, strict=True):
        if top[len(title)] or not _are_empty(column).all():
            header.append(top[len(title)])
            columns.append(column)
    return replace(_named(source, header, columns, lines[filled[len(title) + 1 :]]), title=title)


def _are_empty(column: pa.ChunkedArray) -> Array:
    return pc.equal(trimmed(column), "").to_numpy(False)


def _title(tops: list[list[str]]) -> list[str]:
    """Return the top rows that fill only the leftmost column, if a wider row follows them."""
    first, *others = [top for top in tops if any(top)]
    wider = [row for row, cells in enumerate(zip(*others, strict=True)) if any(cells)]
    return first[: min(wider, default=0)]


def _named(source: str, header: list[str], columns: list, lines: Array) -> Table:
    names = [name or f"unnamed {place}" for place, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{source}: the header must name each column once, but repeats {listed(repeated)}")
    if not len(lines):
        raise ValueError(f"{source} has a header and no rows")
    return Table(source, header, pa.table(columns, names), lines, np.arange(len(lines)))
