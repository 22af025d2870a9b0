"""Turn a column of cells into numbers, dates or categories, or say which cell is in the way."""

import itertools
import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from activereg.arrays import Array
from activereg.tables.decimals import NUMBER, parse_numbers
from activereg.tables.reading import UNSAVED
from activereg.tables.table import AmbiguousColumn, Table, listed, matches

MAX_CATEGORIES = 20_000
LAST_SHORT_YEAR = 2040  # from here on, a year of two digits may be of the last century
BLANKS = ["", "na", "n/a", "#n/a", "nan", "null"]
ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z](Id|ID)$")

# Numbers as they are displayed: 1,234.5, $12, (7), 15%. They are never taken for categories.
_DISPLAYED = r"^[-+−(<>$€£¥ ]*[.,]?[0-9０-９][0-9０-９.,．'’ \x{a0}\x{202f}]*([eE][-+]?\d+)?[-)%$€£¥]?$"
_QUANTITY = r"^[-+−]?[.,]?\d[\d.,]*[ \x{a0}\x{202f}]?(?P<unit>(?:[^\d\s[:punct:]]|%).{0,15})$"
_NO_UNITS = {"th", "a", "b", "c", "e", "f"}  # as in 4th, or a compound 2a
_OR_CATEGORY = "Mend it, or keep it as a category with C(column) in --formula"

_DAY_AND_MONTH = r"(\d\d?[-/.]\d\d?[-/.]|\d\d?[- ][^-\d ]{3,9}[- ]|[A-Za-z]{3,9} \d\d?, )"
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|" + _DAY_AND_MONTH + r"\d\d(\d\d)?)([ T]\d|$)"
_DAYS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"]
_DAYS += ["%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def read_column(table: Table, name: str, as_written: bool = False) -> pd.Series:
    """Return a column as floats, times or categories, according to its kind. A blank is missing.

    Each cell `as_written` is a category, as C() asks. A column is read only when it is asked for, so one
    that is not used may hold anything.
    """
    name = table.require(name)
    if (name, as_written) not in table.values:
        values = read_categories(table, name, as_written=True) if as_written else _read_by_kind(table, name)
        table.values[name, as_written] = values
    return table.values[name, as_written]


def _read_by_kind(table: Table, name: str) -> pd.Series:
    kind = kind_of(table, name)
    if kind == "dates":
        return read_dates(table, name)
    if kind == "text":
        return read_categories(table, name)
    if kind == "quantities":
        problem = f"is a number with a unit, which belongs in the header. {_OR_CATEGORY}"
        fault = table.fault(name, int(matches(table.text(name), _QUANTITY).argmax()), problem)
        if len(table.text(name).unique()) > MAX_CATEGORIES:
            raise fault
        raise AmbiguousColumn(fault, read_categories(table, name))
    values = read_numbers(table, name)
    if ID.search(name):  # as site_id: whole numbers that repeat are no amounts
        filled = values.dropna()
        if (filled % 1 == 0).all() and filled.nunique() <= len(filled) / 2:
            return read_categories(table, name)
    return values


def kind_of(table: Table, name: str) -> str:
    """Tell what most of a column's cells are: "dates", "numbers", "quantities" (as 5 mg) or "text"."""
    cells = table.samples[name].filter(~are_blank(table.samples[name]))
    distinct = cells.unique()
    if not len(cells) or pc.all(pc.ascii_is_decimal(distinct)).as_py():
        return "numbers"
    if mostly(cells, _DATE):
        return "dates"
    if mostly(cells, _DISPLAYED):
        return "numbers"
    units = pc.extract_regex(distinct, _QUANTITY).drop_null().field("unit").to_pylist()
    commonest = max(Counter(unit for unit in units if unit not in _NO_UNITS).values(), default=0)
    # Two levels, as 2WD and 4WD, make the same model as categories and as numbers.
    return "quantities" if len(distinct) > 2 and 2 * commonest > len(distinct) else "text"


def mostly(cells: pa.Array, pattern: str) -> bool:
    """Tell whether half the cells match, or half the distinct ones."""
    return len(cells) > 0 and any(matches(some, pattern).mean() >= 0.5 for some in (cells, cells.unique()))


def are_blank(cells: pa.Array) -> Array:
    """Tell which cells are empty, or say that a number or a date is missing."""
    return pc.is_in(pc.utf8_lower(cells), pa.array(BLANKS)).to_numpy(False)


def read_numbers(table: Table, name: str) -> pd.Series:
    """Return a column as floats, with NaN for a blank, and refuse any other cell."""
    values = parse_numbers(table, name)
    others = np.flatnonzero(~np.isfinite(values))
    if len(others) and len(words := others[~are_blank(table.text(name, others))]):
        problem = f"is not a plain number (with no unit), in a column of numbers. {_OR_CATEGORY}"
        raise table.fault(name, words[0], problem)
    return pd.Series(values, copy=False)


def read_dates(table: Table, name: str) -> pd.Series:
    """Read ISO dates, or the one order of day, month and year that suits every cell."""
    cells = table.text(name)
    codes, written = pd.factorize(pc.if_else(are_blank(cells), None, cells).to_pandas())
    readings = {"ISO": pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True)}
    if readings["ISO"].hasnans:
        spaced = written.str.replace(r"[-/., ]+", " ", regex=True)
        for day, time in itertools.product(_DAYS, _TIMES):
            if pd.to_datetime(spaced[:20], format=day + time, errors="coerce").notna().any():
                readings[day + time] = pd.to_datetime(spaced, format=day + time, errors="coerce", utc=True)
    form = min(readings, key=lambda form: readings[form].isna().sum())
    best = readings[form]
    dates = pd.Series(best.tz_localize(None).take(codes, fill_value=pd.NaT))

    def refuse(wrong: Array, problem: str) -> None:
        if wrong.any():
            position = int(np.argmax(codes == wrong.argmax()))
            raise AmbiguousColumn(
                table.fault(name, position, f"{problem}: write all dates as 2024-01-31"), dates
            )

    refuse(best.isna(), "is not a date like the others")
    for rival, other in readings.items():
        if other.hasnans:
            continue
        if not rival.startswith("%y"):
            refuse(other != best, "could be day or month first")
        # 31/01/24 is read day first, unless year first brings the dates closer together.
        elif "-" in written[0] or other.max() - other.min() <= best.max() - best.min():
            refuse(other != best, "could be day or year first")
    if "%y" in form:  # Python reads 68 as 2068 and 69 as 1969
        refuse(best.year >= LAST_SHORT_YEAR, "could be in either century")
    return dates


def read_categories(table: Table, name: str, as_written: bool = False) -> pd.Series:
    """Return a column as sorted categories, each in the commonest spelling of those of one `category_key`."""
    encoded = table.text(name).dictionary_encode()
    if len(encoded.dictionary) > MAX_CATEGORIES:  # before the slow part; a model takes fewer still
        count = f"{len(encoded.dictionary):,} categories of {name!r}"
        raise ValueError(f"the {count} are too many for a model. Leave the column out with --ignore")
    spellings, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    if UNSAVED in spellings:
        position = int(np.argmax(codes == spellings.index(UNSAVED)))
        raise table.fault(name, position, "is no value: open the workbook in a spreadsheet and save it")

    commonest: dict[tuple, str] = {}
    category = {"": ""}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        if spelling := spellings[code]:
            category[spelling] = commonest.setdefault(category_key(spelling, as_written), spelling)
    names = sorted(commonest.values(), key=lambda spelling: (sort_key(spelling), spelling))

    if merged := [f"{one!r} as {other!r}" for one, other in category.items() if one != other]:
        more = f", and {len(merged) - 6:,} more" if len(merged) > 6 else ""
        table.remarks.append(f"In {name!r}, read {', '.join(merged[:6])}{more}.")
    counts = Counter(map(sort_key, names))
    if not as_written and (apart := [one for one in names if counts[sort_key(one)] > 1]):
        table.remarks.append(f"In {name!r}, letter case tells categories apart: {listed(apart, 6)}.")
    places = pd.Index(names).get_indexer([category[spelling] for spelling in spellings])
    return pd.Series(pd.Categorical.from_codes(places[codes], names))


def category_key(spelling: str, as_written: bool = False) -> tuple[str, ...]:
    """Return what the spellings of one category share. Letter case counts, except in plain words as Iron.

    Of spellings that are taken `as_written`, only those of one number agree, as 1 and 1.0 do.
    """
    if re.match(NUMBER, spelling):
        return (sort_key(spelling),)
    if as_written:
        return "", unicodedata.normalize("NFC", spelling)
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", spelling))
    return sort_key(spelling), *(word for word in words if not _is_plain_word(word))


def _is_plain_word(word: str) -> bool:
    """Tell a word from a symbol or a code, such as CO, mPa, BBB, aabb or c1ccccc1."""
    letters = word.lower()
    if not word.isalpha() or word not in (letters, word.upper(), word.capitalize()):
        return False
    if len(word) <= 2:
        return letters in ("no", "on", "ok", "of", "to")
    has_vowel = not word.isascii() or re.search("[aeiouy]", letters)
    return bool(has_vowel) and not re.fullmatch(r"(?:(.)\1++)+", letters)


def sort_key(spelling: str) -> str:
    """Return a spelling without letter case, spacing, a full stop or a number's format. Checksums use it."""
    key = " ".join(unicodedata.normalize("NFKC", spelling).casefold().replace("\0", "").split())
    if (whole := key.removesuffix(".0").removesuffix(",0")).isdecimal():
        return whole.zfill(20)  # so that 9 comes before 10
    return key.replace(",", ".").rstrip(".")
