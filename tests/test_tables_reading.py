"""Pools as people save them give the clean file's columns, or a message that names the cause."""

import bz2
import csv
import datetime
import gzip
import io
import re
import uuid
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from activereg.tables.agreement import checksum, is_as_recorded
from activereg.tables.candidates import check_totals, id_columns, read_candidates, usable_columns
from activereg.tables.labels import read_labels
from activereg.tables.reading import read_table
from activereg.tables.values import read_column, read_dates, read_numbers

CLEAN = """\
run,heat,metal,day
R1,-1.5,Iron,2024-01-31
R2,1250.25,Café,2024-02-01
R3,3,Iron,2024-03-02
R4,0.125,Café,2024-01-30
"""
COLUMNS = {
    "heat": [-1.5, 1250.25, 3, 0.125],
    "metal": ["Iron", "Café", "Iron", "Café"],
    "day": list(pd.to_datetime(["2024-01-31", "2024-02-01", "2024-03-02", "2024-01-30"])),
}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SQUARES = "id,x,y\n" + "".join(f"r{k},{k},{k * k}\n" for k in range(6))


def dates(form):
    return re.sub(r"2024-\d\d-\d\d", lambda day: datetime.date.fromisoformat(day[0]).strftime(form), CLEAN)


def lines(*cells):
    return "".join(f"{cell}\n" for cell in cells)


def model(pool):
    """The columns that a default model takes, as lists."""
    columns = {name: read_column(pool, name) for name in usable_columns(pool, [], pool.names)[0]}
    check_totals(pool, columns.values())
    return {name: values.tolist() for name, values in columns.items()}


def is_unchanged(values, recorded):
    table = read_candidates(pd.DataFrame({"x": values, "other": 1}))
    return is_as_recorded(table, ("x", False), recorded, len(table))


@pytest.fixture
def pool(tmp_path):
    def save(content, name="pool.csv"):
        if isinstance(content, openpyxl.Workbook):
            name = "pool.XLSX"
            content.save(tmp_path / name)
        elif isinstance(content, pa.Table):
            name = "pool.parquet"
            pyarrow.parquet.write_table(content, tmp_path / name)
        else:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_candidates(tmp_path / name)

    return save


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


SAME = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "stated separator": "sep=;\r\n" + SEMICOLONS,
    "stated and quoted": '\ufeff"sep=,"\nMy runs\n' + CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "empty rows": "\n" + CLEAN.replace("\nR3", "\n\n,,,\n  \nR3") + ",,,\n\n",
    "title": "My runs\n" + CLEAN,
    "two titles": "My runs\nExported in March\n\n" + SEMICOLONS,
    "a title longer than the table": lines(*"abcdefgh") + CLEAN,
    "title with a comma": "My runs, March\n" + SEMICOLONS,
    "title from a spreadsheet": '"My runs, March",,,\n,,,\n' + CLEAN,
    "title to the left": "My runs,,,,\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty column": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "commas and tabs": CLEAN.replace(",", ",\t"),
    "semicolons in cells": CLEAN.replace("R", "R;a;"),
    "separators in quotes": re.sub(r"R\d", r'"\g<0>;\n"";"""', CLEAN),
    "an inch mark": CLEAN.replace("R2", 'R2"'),
    "a cell of 2.5 MB": CLEAN.replace("R2", "R" * 2_500_000),
    "case": CLEAN.replace("3,Iron", "3,IRON"),
    "accent apart": CLEAN.replace("5,Café,2024-01", "5,Cafe\u0301,2024-01"),
    "minus sign": CLEAN.replace("-1.5", "−1.5"),
    "thousands": CLEAN.replace("1250.25", '"1,250.25"'),
    "thousands by points": SEMICOLONS.replace("1250", "1.250"),
    "thousands by spaces": SEMICOLONS.replace("1250", "1\u202f250"),
    **{form: dates(form) for form in ["%d/%m/%Y", "%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d.%m.%Y"]},
    **{form: dates(form) for form in ["%d %b %Y", "%d-%b-%y", "%Y/%m/%d %H:%M"]},
}


@pytest.mark.parametrize("variant", SAME)
def test_a_variant_gives_the_clean_result(pool, variant):
    assert model(pool(SAME[variant])) == COLUMNS


REFUSED = [
    ("line 2: 4 cells.*title", "My runs, March\n" + CLEAN),
    ("'Inputs', 'Notes'.*title", "Inputs,,Notes,\n" + CLEAN),
    ("line 2: 4 cells, but the header has 3", CLEAN.replace(",day", "")),
    (r"row 2 \(line 6\), column 'heat': 'hot'", "My runs\n\n" + CLEAN.replace(",3,", ",hot,")),
    (r"row 2 \(line 5\), column 'heat': 'hot'", "sep=,\n" + CLEAN.replace(",3,", ",hot,")),
    (r"\('1.5', '2'\) is data", "x,\n1.5,2\n3,4\n"),
    ("line 4: 5 cells", CLEAN.replace("R3,", "R3,,")),
    ("line 7: 1 cells", "My runs\n" + CLEAN + "The end\n"),
    ("'500 g' is not a plain number", lines("x", *[1, 2] * 9, *(f"{k} g" for k in range(500, 505)))),
    ("'none' is not a plain number", lines("x", *["none"] * 9, 1, 2, 3)),
    ("line 5: 5 cells", CLEAN.replace("R4,", "R4,,")),
    ("line 4: 1 cells.*quotation mark", CLEAN.replace("R3", '"R3')),
    ("line 4: a quotation mark is never closed", CLEAN.replace("2024-03", '"2024-03')),
    ("not UTF-8", CLEAN.encode("cp1252")),
    ("save it as", CLEAN.encode("utf-16")),
    ("row 2.*'inf'", CLEAN.replace(",3,", ",inf,")),
    ("'1.250' could be a decimal or thousands", SEMICOLONS.replace("1250,25", "1.250")),
    ("'1,250' could be", 'x,y\n"1,250",1\n999,2\n"2,000",3\n'),
    ("'8.699' could be", "x\ty\n8.699\t1\n987\t2\n"),
    ("'1.125' could be", 'x,y\n1.125,"1,2"\n2.375,"3,4"\n'),
    ("'8,699' could be", "x;y\n8,699;1\n987;2\n"),
    ("'8.699' could be", "x;y;z\n8.699;1,5;2.5\n1.234;2;3\n"),
    (r"'\$1' is not", lines("x", "$1", "$2", "$1")),
    ("'5 mg' is a number with a unit", lines("dose", "5 mg", "10 mg", "2.5 mg", "5 mg")),
    ("'500mg' is a number with a unit", lines("dose", "none", "500mg", "1g", "2g", "3g")),
    ("'20 °C' is a number with a unit", lines("heat", *(f"{k} °C" for k in range(20, 90)))),
    ("day or month first", lines("x", "01/02/2024", "03/04/2024")),
    ("day or year first", lines("x", "24-03-13", "21-05-14")),
    ("day or year first", lines("x", "24/03/13", "24/04/02", "24/04/28")),
    ("'13/03/60' could be in either century", lines("x", "13/03/69", "13/03/60")),
    ("'soon' is not a date", CLEAN.replace("2024-03-02", "soon")),
    ("is data", "1.5,2.25,a\n3,4,b\n5,6,a\n"),
    ("repeats 'x'", "x,x\n1,2\n3,4\n"),
    ("line 8: this is a row of totals", SQUARES + "Sum,15,9.17\n"),
    ("line 8: this is a row of totals", SQUARES + "all,15,9.2\n"),
    ("line 8: this is a row of totals", SQUARES + ",,55\n"),
    ("line 8: this is a row of totals", SQUARES + "Mean:,2.5,9.17\nSD,1.9,9.7\n"),
    ("line 6: this is a row of totals", CLEAN + "Total,1251.875,,\n"),
    (r"row 1 \(line 3\), column 'x': is blank", 'x\n1\n""\n3\n'),
    ("no rows", "x,y\n"),
    ("is empty", " \n"),
    ("is empty", ",,\n,,\n"),
]


@pytest.mark.parametrize(("message", "content"), REFUSED, ids=[message for message, _ in REFUSED])
def test_a_refusal_names_the_cause(pool, message, content):
    with pytest.raises(ValueError, match=message):
        model(pool(content))


NUMBERS = {
    "x;y\n2,125;1,5\n4,250;3,5\n": [2.125, 4.25],
    "x;y, m, s\n2,5;1,5\n4,5;3,5\n": [2.5, 4.5],
    "x|y, m|z\n2,5|1|1\n4,5|3|2\n": [2.5, 4.5],
    "x,a|b\n2,c|d\n4,e|f\n": [2, 4],
    "x\n6,3\n19,391\n35\n21,5\n": [6.3, 19.391, 35, 21.5],
    "x;y\n2,125;1\n4,250;3\n": [2.125, 4.25],
    "x\ty\n2.125\t1\n4.250\t3\n": [2.125, 4.25],
    "x,y\n8.699,1\n987,2\n": [8.699, 987],
    "x\ty\n8.699\t5.73\n987\t2\n": [8.699, 987],
    "x\ty\n8.699\t5,73\n987\t2\n": [8699, 987],
    'x,y\n8.699,"5,73"\n987,2\n': [8699, 987],
    "x;y\n8,699;5.73\n-1,000;2\n": [8699, -1000],
    "x;y\n8.699;5,73\n2,5;2\n": [8699, 2.5],
    "x;y\n8.699;5,73\n2.5;2\n": [8.699, 2.5],
    "x;y\n8.699;1\n1.234.567;2\n": [8699, 1234567],
    'x,y\n"8,699",1\n"1,250.5",2\n': [8699, 1250.5],
}


@pytest.mark.parametrize("content", NUMBERS)
def test_a_file_has_one_decimal_mark(pool, content):
    assert read_column(pool(content), "x").tolist() == NUMBERS[content]
    assert read_labels(pool(content), "x").values.tolist() == NUMBERS[content]


def test_a_released_plan_that_took_thousands_for_decimals_is_recognised(pool):
    for other, values in [("5,73", [8699, 987]), ("5", [8.699, 987])]:
        table = pool(f"x\ty\n8.699\t{other}\n987\t2\n")
        assert is_as_recorded(table, ("x", False), checksum(pd.Series([8.699, 987])), 2)
        assert read_column(table, "x").tolist() == values
        assert not is_as_recorded(table, ("x", False), checksum(pd.Series([8.699, 988])), 2)


def test_a_workbooks_true_number_is_never_thousands(pool):
    assert model(pool(workbook(["x"], [8.699], [987]))) == {"x": [8.699, 987]}
    with pytest.raises(ValueError, match="could be a decimal"):
        model(pool(workbook(["x", "y"], [8.699, "5,73"], [987, "2"])))


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(",;\t"),
    st.lists(st.tuples(*[st.text(',;\t"\n a5é', max_size=5)] * 2), min_size=1, max_size=6),
)
def test_cells_come_back_as_the_csv_module_wrote_them(tmp_path, separator, rows):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("n", "a", "b"), *(("x", *row) for row in rows)])
    (tmp_path / "pool.csv").write_bytes(text.getvalue().encode())
    table = read_table(tmp_path / "pool.csv")
    assert table.text("a").to_pylist() == [row[0].strip() for row in rows]
    assert table.text("b").to_pylist() == [row[1].strip() for row in rows]


def test_no_row_of_a_single_column_passes_for_a_title(pool):
    assert len(pool('metal\nIron\nTin\n"Steel, cold"\nIron\n"Steel, cold"\nTin\n')) == 6
    assert len(pool("metal\nIron\nTin;Lead\nIron\nTin;Lead\n")) == 4


def test_a_row_past_the_limit_is_refused_as_such(pool):
    with pytest.raises(ValueError, match="a row past the limit of 4 MiB"):
        pool(CLEAN.replace("R2", "R" * 40_000_000))


def test_cells_far_down_are_read_like_the_first(pool):
    assert model(pool("x\n" + "1\n" * 30_000 + "1.5\n"))["x"][-1] == 1.5
    assert model(pool("x;y\n" + "1,5;2,5\n" * 30_000 + "8.699;1\n"))["x"][-1] == 8699
    with pytest.raises(ValueError, match=r"row 30000.*'oops'"):
        model(pool("x\n" + "1\n" * 30_000 + "oops\n2\n"))


def test_every_format_gives_the_same_columns(pool):
    frame = pd.read_csv(io.StringIO(CLEAN), parse_dates=["day"])
    assert model(pool(gzip.compress(CLEAN.encode()), "a[1]*.csv.gz")) == COLUMNS
    assert model(pool(bz2.compress(CLEAN.encode()), "pool.csv.bz2")) == COLUMNS
    assert model(pool(pa.table(frame.astype({"metal": "category"}).set_axis([7, 7, 8, 1])))) == COLUMNS
    assert model(pool(workbook(["My runs"], [], list(frame), *frame.to_numpy().tolist()))) == COLUMNS
    assert model(read_candidates(frame)) == model(read_candidates(frame.astype(object))) == COLUMNS
    for name in ["pool.parquet", "pool.xlsx", "pool.csv.gz"]:
        with pytest.raises(ValueError, match="cannot be read"):
            pool(CLEAN, name)
    with pytest.raises(ValueError, match="unpack it"):
        pool(CLEAN, "pool.csv.zip")


def test_parquet_columns_of_every_type_are_read_or_named(pool):
    columns = {
        "key": pa.array([uuid.UUID(int=2**127 + k).bytes for k in range(4)], pa.uuid()),
        "blob": pa.array([b"\xff", b"\xfe", b"\xff", b"\xfe"]),
        "view": pa.array(["a", "b", "a", "b"], pa.string_view()),
        "list": pa.array([["1"], ["2"], ["1"], None], pa.list_(pa.string_view())),
        "record": pa.array([{"a": 1}] * 4),
        "large": pa.array([2**62, 1, 5, 1]),
    }
    table = pool(pa.table(columns))
    assert list(model(table)) == ["blob", "view", "large"]
    assert read_column(table, "view").tolist() == ["a", "b", "a", "b"]
    assert "Left out 'list': it holds lists or records." in usable_columns(table, [], table.names)[1]
    first = [table.text(name, np.array([0]))[0].as_py() for name in columns]
    assert first == [str(uuid.UUID(int=2**127)), r"b'\xff'", "a", "['1']", "{'a': 1}", str(2**62)]


@pytest.mark.parametrize(("cell", "message"), [("#DIV/0!", "#DIV/0!"), ("=A3*2", "no stored value")])
def test_a_workbooks_errors_and_uncomputed_formulas_are_not_blanks(pool, cell, message):
    book = workbook(["x", "y", "z"], [1, 2, cell], [2, cell, cell], [3, "#N/A", cell], [4, 5, cell])
    book.create_sheet("Other", 0).append(["=1+1"])
    table = pool(book)
    assert read_column(table, "x").tolist() == [1, 2, 3, 4]
    for read in (read_labels, read_numbers):
        with pytest.raises(ValueError, match=f"row 1 .*{message}"):
            read(table, "y")


def test_an_ods_workbook_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(text)}</table:table-row>" for text in ("x", 3, 4))
    with zipfile.ZipFile(tmp_path / "pool.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<body><table:table table:name="Runs">{rows}</table:table></body>')
    assert model(read_candidates(tmp_path / "pool.ods")) == {"x": [3, 4]}


def test_a_column_of_uncomputed_formulas_is_refused(pool):
    with pytest.raises(ValueError, match=r"column 'y'.*open the workbook"):
        model(pool(workbook(["x", "y"], [1, "=A2"], [2, "=A3"])))


def test_a_workbook_is_read_from_its_first_visible_table_and_says_which(pool):
    book = workbook(["old"], [1], [2])
    book.active.sheet_state = "hidden"
    book.create_chartsheet("Chart").add_chart(openpyxl.chart.BarChart())
    book.create_sheet("Notes").append(["Runs go on the next sheet"])
    runs = book.create_sheet("Runs")
    for row in [["x"], [3], [4]]:
        runs.append(row)
    assert model(pool(book)) == {"x": [3, 4]}
    assert "its sheet 'Runs'" in pool(book).source


def test_ids_are_named_and_left_out_but_measurements_stay(pool):
    rows = [f"{k},{900 - k},part-{k},{k},{k}.5,{k % 2 + 5},7,,{k * k}\n" for k in range(10)]
    table = pool(",Sample ID,name,x,index,site_id,same,none,Reynolds number\n" + "".join(rows))
    assert list(model(table)) == ["x", "index", "site_id", "Reynolds number"]
    assert list(read_column(table, "site_id").cat.categories) == ["5", "6"]
    left_out = [remark.split("'")[1] for remark in usable_columns(table, [], table.names)[1]]
    assert left_out == ["unnamed 1", "Sample ID", "name", "same", "none"]
    assert id_columns(table) == ["unnamed 1", "Sample ID", "name"]


@pytest.mark.parametrize("name", ["entry", "Reaction_No", "StdOrder", "RunOrder", "Exp. #", "S.No.", "Std"])
def test_a_counter_is_left_out_in_any_order(pool, name):
    assert id_columns(pool(lines(name, 3, 1, 2, 5, 4, 6))) == [name]
    assert id_columns(pool(lines(name, 1, 2, 3, 1, 2, 3))) == []


def test_ids_may_have_a_few_repeats_and_gaps(pool):
    assert id_columns(pool(lines("name", *(f"part-{k}" for k in [*range(19), 0])))) == ["name"]
    assert id_columns(pool(lines("entry", 1, 2, 4, 5, 7, 8))) == ["entry"]


def test_distinct_cells_need_not_be_ids(pool):
    rows = ["1 kg,", "20 g,", "3 lb,spilt", "4 oz,", "5 t,late"]
    table = pool(lines("load,remark", *rows))
    assert usable_columns(table, [], table.names) == (["load"], ["Left out 'remark': it looks like notes."])
    assert read_column(pool(lines("site_id", 5, 6, 7, 9)), "site_id").dtype == float


@pytest.mark.parametrize("header", ["0,1,2", "400,402,404,406,408,410,412"])
def test_numbers_in_sequence_are_names(pool, header):
    assert pool(lines(header, header)).names == header.split(",")


def test_a_frames_index_is_left_out_even_if_it_repeats(pool):
    assert list(model(pool(pd.DataFrame({"x": range(4)}, [7, 7, 8, 8]).to_csv()))) == ["x"]


def test_a_centre_point_and_a_common_word_are_no_totals(pool):
    assert len(model(pool("x,y\n1,1\n1,3\n3,1\n3,3\n2,2\n2,2\n"))["x"]) == 6
    assert len(model(pool(lines("x", 0, 0, 1, 0, 0, 1)))["x"]) == 6
    assert len(model(pool(lines("grade", "Average", "Good", "Good", "Average")))["grade"]) == 4


@pytest.mark.parametrize(
    "names",
    [
        ["2WD", "4WD"],
        ["1A", "1B", "2A", "2B"],
        ["1a", "2a", "3a"],
        ["4th", "5th", "6th"],
        ["1 Low", "2 Mid", "3 Top"],
    ],
)
def test_names_that_start_with_a_digit_are_categories(pool, names):
    assert model(pool(lines("x", *names * 2))) == {"x": names * 2}


@pytest.mark.parametrize(
    "names", [["c1ccccc1", "C1CCCCC1"], ["Co", "CO"], ["mPa", "MPa"], ["BBB", "bbb"], ["AABB", "aabb"]]
)
def test_letter_case_tells_symbols_apart(pool, names):
    table = pool(lines("x", *names * 2))
    assert read_column(table, "x").tolist() == names * 2
    assert "letter case tells categories apart" in table.remarks[0]


def test_plain_words_merge_aloud_unless_categories_are_asked_for(pool):
    cells = ["Lot 1", "LOT  1", "Lot 1", "no", "No", "No", "7", "7.0"]
    table = pool(lines("x", *cells, "a", "b"))
    assert read_column(table, "x").tolist()[:8] == ["Lot 1"] * 3 + ["No"] * 3 + ["7"] * 2
    assert "'LOT  1' as 'Lot 1', 'no' as 'No'" in table.remarks[0]
    assert read_column(table, "x", as_written=True).tolist()[:8] == [*cells[:7], "7"]


def test_a_blank_is_missing_in_a_column_of_any_kind(pool):
    table = pool(CLEAN.replace("3,Iron,2024-03-02", "NA, ,"))
    for name, full in COLUMNS.items():
        values = read_column(table, name)
        assert values.isna().tolist() == [False, False, True, False]
        assert values.dropna().tolist() == full[:2] + full[3:]
        assert is_unchanged(values, checksum(values))
        assert not is_unchanged(read_column(pool(CLEAN), name), checksum(values))
        assert not is_unchanged(values[[2, 1, 0, 3]], checksum(values))
    for read in (read_numbers, read_dates):
        assert read(pool("x,y\n1,\n"), "y").isna().tolist() == [True]


def labels(pool, *cells):
    return read_labels(pool(lines("x,y", *(f"1,{cell}" for cell in cells))), "y")


@pytest.mark.parametrize("words", [("no", "yes"), ("false", "true"), ("fail", "pass")])
def test_two_outcomes_are_0_and_1_and_failed_is_a_lost_run(pool, words):
    read = labels(pool, words[1].upper(), words[0].title(), "", "Failed", words[1])
    np.testing.assert_array_equal(read.values, [1, 0, np.nan, np.nan, 1])
    assert read.failed.tolist() == [False, False, False, True, False]
    assert read.words == labels(pool, words[0]).words == words
    assert labels(pool, 0, 1).words is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["passed", "failed"], "'passed' is no outcome"),
        (["pass", "failed"], "'failed' marks a lost run.*could be the outcome"),
        (["2.5", "fail"], "'fail' is an outcome.*write failed"),
        (["yes", "false"], "'false' is neither yes, no"),
        (["1", "inf"], "'inf' is neither"),
    ],
)
def test_ambiguous_outcomes_are_refused(pool, cells, message):
    with pytest.raises(ValueError, match=message):
        labels(pool, *cells)


def test_the_checksum_survives_ten_digits_and_no_more_change():
    values = pd.Series(np.random.default_rng(0).lognormal(size=20_000))
    recorded = checksum(values)
    assert is_unchanged(values.map(lambda value: float(f"{value:.10g}")), recorded)
    assert not is_unchanged(values + 1e-5 * (values.index == 777), recorded)
    whole = pd.Series(4e9 + np.arange(20_000))
    assert not is_unchanged(whole + (whole.index == 777), checksum(whole))
    offset = whole[:10] + 0.5
    assert not is_unchanged(offset[[1, 0, *range(2, 10)]], checksum(offset))
    assert not is_unchanged(values[[1, 0, *range(2, 20_000)]], recorded)


def test_the_checksum_notices_a_swap_of_symbols_that_differ_in_case(pool):
    recorded = checksum(read_column(pool(lines("x", "Co", "CO", "Co")), "x"))
    assert not is_unchanged(read_column(pool(lines("x", "CO", "Co", "Co")), "x"), recorded)


# Cells, whether they were under C(), and the checksum that version 0.1.0 wrote for them.
RELEASED = [
    (["c1ccccc1", "C1CCCCC1", "CCO"], False, 2031844260.4681306),
    (["c1ccccc1", "C1CCCCC1", "CCO"], True, 2031844260.4681306),
    (["Iron", "IRON", "tin", "NA"], False, 11990588398.589151),
    (["Iron", "IRON", "tin"], True, 9527395368.684967),
    (["Co", "CO", "Co b", "10", "9"], True, 20075752498.8262),
    (["5 mg", "10 mg", "2.5 mg"], False, 11701297394.766462),
    (["24-03-13", "21-05-14"], False, 3816300049.374712),
    (["13/03/60", "13/03/69"], False, 4961729493.316225),
    (["31/01/24", "01/02/24"], False, 4728258201.609084),
]


@pytest.mark.parametrize(("cells", "asked", "recorded"), RELEASED)
def test_a_column_keeps_the_checksum_of_a_released_plan(pool, cells, asked, recorded):
    assert is_as_recorded(pool(lines("x", *cells)), ("x", asked), recorded, len(cells))
