"""The life of a plan, through the two jobs and their commands."""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import spreadsheet as sheet
from hypothesis import given, settings
from hypothesis import strategies as st

import activereg as ar
from activereg.cli import main
from activereg.tables import campaign, fit_plan, select_batch
from activereg.tables.plans import read_plan

POOL, PLAN = Path("pool.csv"), Path("plan.csv")
ROWS = 40


def x(row):
    return (7 * row % ROWS) / 4


def exact(row):
    return 1 + 2 * x(row) - 5 * (row % 3 == 1)


def curved(row):
    return x(row) ** 2 + row % 2


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [{"id": f"R{row}", "x": x(row), "kind": "aba"[row % 3], "y": ""} for row in range(ROWS)]
    sheet.write(POOL, lines)


def select(budget, **options):
    return select_batch(POOL, PLAN, budget, **{"seed": 0} | options)


def filled(budget=8, label=curved, **options):
    select(budget, **options)
    sheet.fill(PLAN, label)
    return fit_plan(POOL, PLAN)


def record(labels):
    """Write results into the pool's own column."""
    sheet.edit(POOL, lambda lines: [lines[row].update(y=label) for row, label in labels.items()])


def test_the_commands_from_pool_to_predictions(capsys):
    assert main(["select", "pool.csv", "--budget", "8", "--plan", "plan.csv"]) == 0
    assert "Left out 'id': it looks like an id" in capsys.readouterr().out
    assert PLAN.read_text().startswith("row,label,id,x,kind,y,batch,activereg\n")
    assert all(line["id"] == f"R{line['row']}" for line in sheet.read(PLAN))

    assert main(["fit", "pool.csv", "--plan", "plan.csv"]) == 2
    assert ", ".join(map(str, sorted(sheet.rows(PLAN)))) in capsys.readouterr().err
    assert not Path("predictions.csv").exists()

    sheet.fill(PLAN, exact)
    assert main(["fit", "pool.csv", "--plan", "plan.csv"]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "Intercept 1 1 to 1 x 2 2 to 2 kind[b] -5 -5 to -5" in report
    assert "90% interval" in report
    predictions = [float(line["prediction"]) for line in sheet.read("predictions.csv")]
    assert predictions == pytest.approx([exact(row) for row in range(ROWS)], abs=1e-9)
    assert Path("predictions.csv").read_text().startswith('row,id,prediction,low,high,linear\n0,"R0",')


def test_batches_with_one_seed_never_repeat_a_row_and_end_with_the_pool():
    select(10)
    sheet.edit(PLAN, lambda lines: lines[0].update(label="Failed "))
    assert [len(select(budget).new) for budget in (10, 1, 100)] == [10, 1, 19]
    assert sorted(sheet.rows(PLAN)) == list(range(ROWS))
    with pytest.raises(ValueError, match="every row"):
        select(1)


def test_a_failed_run_made_again_counts_and_a_whole_pool_is_least_squares():
    select(10)
    sheet.edit(PLAN, lambda lines: lines[0].update(label="failed"))
    assert len(filled(100).model.design) == ROWS - 1
    sheet.edit(PLAN, lambda lines: lines[0].update(label=curved(int(lines[0]["row"]))))
    X = [[1, x(row), row % 3 == 1] for row in range(ROWS)]
    best = np.linalg.lstsq(np.array(X), [curved(row) for row in range(ROWS)])[0]
    np.testing.assert_allclose(fit_plan(POOL, PLAN).coefficients, best)


def test_the_file_keeps_the_design_exactly():
    select(6)
    design = select(6).design
    sheet.fill(PLAN, curved)
    kept = fit_plan(POOL, PLAN).model.design
    np.testing.assert_array_equal(kept.indices, design.indices)
    np.testing.assert_array_equal(kept.weights, design.weights)


@pytest.mark.parametrize("options", [{"target": "Y"}, {"formula": "y ~ x + kind"}])
def test_labels_in_hand_are_used_and_not_proposed(options):
    record({row: exact(row) for row in range(34)} | {34: "failed", 35: "NA"})
    assert sorted(select(9, **options).new) == [35, 36, 37, 38, 39]
    assert sheet.rows(PLAN, label="failed") == [34]
    sheet.fill(PLAN, exact)
    np.testing.assert_allclose(fit_plan(POOL, PLAN).coefficients, [1, 2, -5])


def test_results_may_go_into_the_pool_but_must_not_contradict_the_plan():
    chosen = select(8, target="y").new.tolist()
    extra = min(set(range(ROWS)) - set(chosen))
    record({row: row + 0.126 for row in [*chosen, extra]})
    sheet.edit(PLAN, lambda lines: lines[0].update(label=chosen[0] + 0.13))
    model = fit_plan(POOL, PLAN).model
    assert sorted(model.labels) == [row + 0.126 for row in sorted([*chosen, extra])]
    sheet.edit(PLAN, lambda lines: lines[0].update(label=chosen[0] + 0.14))
    with pytest.raises(ValueError, match=f"row {chosen[0]} .*disagrees"):
        fit_plan(POOL, PLAN)


def test_a_line_added_by_hand_is_a_label_in_hand():
    extra = min(set(range(ROWS)) - set(filled().model.design.indices))
    sheet.edit(PLAN, lambda lines: lines.append({"row": extra, "label": 3}))
    assert extra in fit_plan(POOL, PLAN).model.design.indices
    design = select(2).design
    assert design.status[design.indices == extra] == ["in hand"]


def test_a_polynomial_has_coefficients_in_the_tables_units():
    sheet.write(POOL, [{"a": row % 7 + 10, "b": row % 2, "c": row % 5} for row in range(ROWS)])
    result = filled(20, lambda row: 3 - (row % 7 + 10) ** 2 + 4 * (row % 2) * (row % 5), degree=2)
    assert list(result.coefficients.index) == ["Intercept", "a", "b", "c", "a^2", "a:b", "a:c", "b:c", "c^2"]
    np.testing.assert_allclose(result.coefficients, [3, 0, 0, 0, -1, 0, 0, 4, 0], atol=1e-7)


def test_the_model_takes_the_columns_that_its_coefficients_name(tmp_path):
    sheet.write(POOL, [{"x": 10 + row} for row in range(ROWS)])
    result = filled(12, lambda row: (10 + row) ** 2 + 9 * (row % 3), degree=2)
    named = np.vander(10.0 + np.arange(ROWS), 3, increasing=True)
    result.model.save("linear.json")
    for model in (result.model, ar.load("linear.json")):
        np.testing.assert_allclose(model.coef, result.coefficients)
        np.testing.assert_allclose(model.predict(named.tolist()), named @ result.coefficients)
    frame = pd.DataFrame({"one": 1, "x": named[:, 1].astype(int), "square": named[:, 2]})
    np.testing.assert_allclose(result.model.predict(frame), named @ result.coefficients)
    np.testing.assert_allclose(result.table["linear"], named @ result.coefficients)
    np.testing.assert_allclose(result.best.predict(named, named[:, 1]), result.predictions)
    by_formula = fit_plan(POOL, PLAN, formula="x + I(x^2)").model
    widths = [np.ptp(model.coef_interval, axis=0) for model in (result.model, by_formula)]
    np.testing.assert_allclose(*widths, rtol=0.1)


def test_high_powers_of_years_keep_their_rank():
    sheet.write(POOL, [{"year": 1990 + row} for row in range(ROWS)])
    result = filled(20, lambda row: (row / ROWS) ** 10, degree=10)
    np.testing.assert_allclose(result.predictions, (np.arange(ROWS) / ROWS) ** 10, atol=1e-9)


def test_a_plan_that_lost_rank_says_so_and_predicts_only_what_it_can(capsys):
    select(10)
    sheet.fill(PLAN, lambda row: "failed" if row % 3 == 1 else exact(row))
    assert main(["fit", "pool.csv", "--plan", "plan.csv"]) == 0
    told = capsys.readouterr()
    assert "rank 2 but the model has rank 3" in told.err
    assert "kind[b]" in [line.split()[0] for line in told.out.splitlines() if "(not determined)" in line]
    for row, line in enumerate(sheet.read("predictions.csv")):
        assert (
            not line["prediction"] if row % 3 == 1 else float(line["prediction"]) == pytest.approx(exact(row))
        )
    np.testing.assert_allclose(filled(1, exact).coefficients, [1, 2, -5])


def test_a_plan_whose_runs_all_failed_can_go_on():
    with pytest.raises(ValueError, match="every run failed"):
        filled(label=lambda row: "failed")
    np.testing.assert_allclose(filled(label=exact).coefficients, [1, 2, -5])


def test_a_plan_survives_a_spreadsheet_and_keeps_its_notes():
    before = filled().predictions
    lines = [
        {"Notes": f"é; “{line['row']}”,\nsecond line"}
        | line
        | {"row": f"{line['row']},00", "label": line["label"].replace(".", ","), "x": round(float(line["x"]))}
        | {"": "unnamed note"}
        for line in sorted(sheet.read(PLAN), key=lambda line: line["label"])
    ]
    sheet.write(PLAN, lines, ";", "utf-8-sig")
    np.testing.assert_array_equal(fit_plan(POOL, PLAN).predictions, before)
    select(3)
    after = sheet.read(PLAN, ";")
    assert len(after) == 11
    for old, new in zip(lines, after, strict=False):
        assert all(new[name] == old[name] for name in ["Notes", "label", ""])


@pytest.mark.parametrize("form", ["{:,}", "{:,.2f}", "{:,.3f}", "{:.4E}"])
def test_row_numbers_may_be_formatted(form):
    sheet.write(POOL, [{"x": row % 97} for row in range(3000)])
    before = filled().predictions
    sheet.write(PLAN, [line | {"row": form.format(int(line["row"]))} for line in sheet.read(PLAN)])
    np.testing.assert_array_equal(fit_plan(POOL, PLAN).predictions, before)


def swap(lines, name):
    lines[0][name], lines[1][name] = lines[1][name], lines[0][name]


DAMAGE = {
    "lost lines": lambda lines: lines.pop(3),
    "twice": lambda lines: lines.append(lines[0]),
    "sort that left": lambda lines: swap(lines, "row"),
    "was edited": lambda lines: lines[2].update(activereg=lines[2]["activereg"].replace("ch=1", "ch=2")),
    "version 3": lambda lines: lines[0].update(activereg="v3/anything"),
    "not a plan": lambda lines: [line.pop("activereg") for line in lines],
    "'fialed' is neither": lambda lines: lines[0].update(label="fialed"),
    "ends at row 39": lambda lines: lines.append({"row": 40, "label": 1}),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_plan_is_refused_and_left_alone(message):
    select(8)
    sheet.fill(PLAN, curved)
    sheet.edit(PLAN, DAMAGE[message])
    before = PLAN.read_bytes()
    for job in (lambda: fit_plan(POOL, PLAN), lambda: select(2)):
        with pytest.raises(ValueError, match=message):
            job()
    assert PLAN.read_bytes() == before


CHANGES = {
    "39 rows, and had 40": lambda lines: lines.pop(),
    "sorted in 'x', 'kind'": lambda lines: lines.reverse(),
    "in 'x'": lambda lines: lines[20].update(x=x(20) + 1e-6),
    "in 'kind'": lambda lines: swap(lines, "kind"),
    "no column 'x'": lambda lines: [line.pop("x") for line in lines],
}


@pytest.mark.parametrize("message", CHANGES)
def test_a_changed_pool_is_noticed(message):
    select(8)
    sheet.fill(PLAN, curved)
    sheet.edit(POOL, CHANGES[message])
    for job in (lambda: fit_plan(POOL, PLAN), lambda: select(2)):
        with pytest.raises(ValueError, match=f"has changed.*{message}"):
            job()


def test_a_pool_merely_saved_again_still_works():
    before = filled().predictions
    lines = [
        {"KIND": line["kind"].upper(), "x": f"{float(line['x']):.3E}".replace(".", ","), "note": ""}
        for line in sheet.read(POOL)
    ]
    sheet.write(POOL, lines, ";", "utf-8-sig")
    np.testing.assert_array_equal(fit_plan(POOL, PLAN).predictions, before)


def test_another_model_keeps_the_weights_and_only_select_records_it():
    weights = filled(label=lambda row: x(row) ** 2).model.design.weights
    tried = fit_plan(POOL, PLAN, degree=2, ignore=["kind"])
    np.testing.assert_allclose(tried.coefficients, [0, 0, 1], atol=1e-9)
    np.testing.assert_array_equal(tried.model.design.weights, weights)
    assert "x^2" not in fit_plan(POOL, PLAN).coefficients
    assert "chosen for another model: linear" in str(select(2, degree=2))
    sheet.fill(PLAN, lambda row: x(row) ** 2)
    np.testing.assert_allclose(fit_plan(POOL, PLAN).coefficients, [0, 0, 1, 0], atol=1e-9)
    sheet.edit(POOL, list.reverse)
    with pytest.raises(ValueError, match="has changed"):
        select(2, degree=3)


def test_restart_keeps_the_labels_when_the_pool_grows_but_not_on_moved_rows():
    filled(label=lambda row: x(row) ** 2)
    sheet.edit(PLAN, list.pop)
    sheet.edit(POOL, lambda lines: lines.append(lines[0] | {"id": "new"}))
    select(0, degree=2, restart=True)
    np.testing.assert_allclose(fit_plan(POOL, PLAN).coefficients, [0, 0, 1, 0], atol=1e-9)
    sheet.edit(POOL, list.reverse)
    with pytest.raises(ValueError, match="was sorted"):
        select(0, restart=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "at least 1"),
        ({"budget": -1}, "budget"),
        ({"budget": 5, "exclude": "0-39"}, "excluded"),
        ({"budget": 5, "exclude": "38-40"}, "from 0 to 39"),
        ({"budget": 5, "exclude": "kind=c"}, "no category 'c'"),
        ({"budget": 5, "exclude": "kind > a"}, "only = and !="),
        ({"budget": 5, "exclude": "hot ones"}, "give rows as in"),
        ({"budget": 5, "response": "Row"}, "cannot be named"),
        ({"budget": 5, "ignore": "x", "include": "x"}, "both ignored and included"),
        ({"budget": 5, "target": "z"}, "no column 'z'"),
        ({"budget": 5, "target": "x", "formula": "x"}, "both the target"),
        ({"budget": 5, "degree": 2, "formula": "x"}, "not both"),
        ({"budget": 5, "seed": -1}, "seed"),
    ],
)
def test_bad_options_make_no_plan(options, message):
    with pytest.raises(ValueError, match=message):
        select(**options)
    assert not PLAN.exists()


def test_no_output_overwrites_an_input_or_another_table():
    filled()
    Path("soft.csv").symlink_to(POOL)
    os.link(PLAN, "hard.csv")
    shutil.copy(PLAN, "other plan.csv")
    shutil.copy(POOL, "other pool.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for out in ["pool.csv", "./plan.csv", "soft.csv", "hard.csv", "other plan.csv", "other pool.csv"]:
        with pytest.raises(ValueError, match="would overwrite"):
            fit_plan(POOL, PLAN, out)
    for plan, message in [("soft.csv", "would overwrite"), ("other pool.csv", "not a plan")]:
        with pytest.raises(ValueError, match=message):
            select_batch(POOL, plan, 5)
    assert all(path.read_bytes() == content for path, content in before.items())
    for _ in range(2):
        fit_plan(POOL, PLAN, "predictions.csv")
    assert len(sheet.read("predictions.csv")) == ROWS


HANDIWORK = {
    "one column of labels": lambda text: "yield\n1.5\n2.5\n",
    "a note": lambda text: "call the lab\n",
    "a column on the left": lambda text: "".join(f"ok,{line}\n" for line in text.splitlines()),
    "an edited cell": lambda text: text.replace("R3", "R33"),
    "an added line": lambda text: text + "checked on Monday\n",
}


@pytest.mark.parametrize("change", HANDIWORK)
def test_nothing_that_a_person_wrote_is_replaced(change):
    filled(label=exact)
    out = Path("out.csv")
    fit_plan(POOL, PLAN, out)
    out.write_text(written := HANDIWORK[change](out.read_text()))
    for option in ("out", "save"):
        with pytest.raises(ValueError, match=r"would overwrite out\.csv"):
            fit_plan(POOL, PLAN, **{option: out})
    assert out.read_text() == written


def test_too_many_lines_are_refused_before_any_work(monkeypatch):
    monkeypatch.setattr("activereg.tables.plans.MAX_LINES", 20)
    monkeypatch.setattr(campaign, "learn_features", None)
    with pytest.raises(ValueError, match="21 lines, past the limit of 20"):
        select(21)


def test_commands_at_once_each_add_their_batch():
    with ThreadPoolExecutor(3) as threads:
        batches = list(threads.map(select, [5, 5, 5]))
    assert sorted(sheet.rows(PLAN)) == sorted({row for batch in batches for row in batch.new})
    assert len(sheet.rows(PLAN)) == 15


def test_labels_saved_during_select_are_not_overwritten(monkeypatch):
    select(5)
    choose = campaign.select
    monkeypatch.setattr(campaign, "select", lambda *a, **k: (sheet.fill(PLAN, exact), choose(*a, **k))[1])
    with pytest.raises(ValueError, match="saved by another program"):
        select(5)
    assert not sheet.rows(PLAN, label="")


@pytest.mark.parametrize(
    ("trouble", "status"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))", 2),
        ("os.fsync = lambda file: os.kill(os.getpid(), 9)", -signal.SIGKILL),
    ],
    ids=["full disk", "kill"],
)
def test_labels_outlive(trouble, status):
    filled()
    before = PLAN.read_bytes()
    code = f"import os, resource, activereg.tables, activereg.cli as cli; {trouble}; exit(cli.main())"
    arguments = ["select", "pool.csv", "--plan", "plan.csv", "--budget", "5"]
    done = subprocess.run([sys.executable, "-B", "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == status
    assert "Traceback" not in done.stderr
    assert PLAN.read_bytes() == before
    assert len(select(5).new) == 5


def test_clashing_names_are_changed_and_text_cannot_run():
    texts = ["=1+1", "+A1", "-x", "@b", "a;=1", "\x1b[2J"]
    lines = [{"Row": -row, "label": x(row), "pool_label": 1, "=cmd": texts[row % 6]} for row in range(12)]
    sheet.write(POOL, lines)
    assert "\x1b" not in str(select(12))
    written = sheet.read(PLAN)
    assert list(written[0])[2:6] == ["pool_Row", "pool_pool_label", "pool_label", "'=cmd"]
    assert {line["'=cmd"] for line in written} == {"'=1+1", "'+A1", "'-x", "'@b", "a;=1", "\x1b[2J"}
    assert all(int(line["pool_Row"]) == -int(line["row"]) for line in written)
    assert '"a;=1"' in PLAN.read_text()


def rewrite(result, **fields):
    plan = result.campaign.plan
    plan = dataclasses.replace(plan, recipe=dataclasses.replace(plan.recipe, **fields))
    dataclasses.replace(result.campaign, plan=plan).write()


def test_a_forged_plan_runs_no_code():
    rewrite(filled(), formula="x + I(open('ran', 'w').write('x'))")
    with pytest.raises(ValueError, match="'open' is not allowed"):
        fit_plan(POOL, PLAN)
    assert not Path("ran").exists()


def test_a_wide_model_fits_in_a_spreadsheets_cells():
    names = [f"a rather long name, number {k}" for k in range(2000)]
    rewrite(select(8), columns=names, ignore=names)
    assert max(len(line["activereg"]) for line in sheet.read(PLAN)) < 32_767
    assert read_plan(PLAN).recipe.columns == names


def test_any_note_comes_back():
    made = select(3).campaign

    @settings(max_examples=15, deadline=None)
    @given(st.text(st.sampled_from("ab é,;\t\n\"'|#\\")))
    def round_trip(note):
        made.plan.write(made.table, {"note": [note] * 3})
        assert read_plan(PLAN).cells("note") == [note.strip()] * 3

    round_trip()


@pytest.mark.parametrize("restart", [False, True])
def test_a_version_1_plan_opens_and_takes_a_batch(restart):
    """These two files must never change: people keep their plans for years."""
    shutil.copytree(Path(__file__).parent / "plan_v1", ".", dirs_exist_ok=True)
    result = fit_plan(POOL, PLAN)
    expected = {"Intercept": 1, "x": 2, "day": 0.5, "metal[Iron]": -5, "I(x ** 2)": 0.25}
    assert result.coefficients.to_dict() == pytest.approx(expected)
    assert sorted(result.model.design.status) == ["in hand"] * 2 + ["sampled"] * 9
    assert result.model.design.excluded.tolist() == [3]
    assert len(select(2, restart=restart).new) == 2
    sheet.fill(PLAN, lambda row: result.predictions[row])
    assert fit_plan(POOL, PLAN).coefficients.to_dict() == pytest.approx(expected)


def test_a_version_2_plan_opens_and_takes_a_batch():
    """Nor must this file. It has the pool of version 1, two batches, two responses and an exclusion."""
    shutil.copy(Path(__file__).parent / "plan_v1" / "pool.csv", POOL)
    shutil.copy(Path(__file__).parent / "plan_v2" / "plan.csv", PLAN)
    fits = fit_plan(POOL, PLAN).responses
    np.testing.assert_allclose(fits["growth"].coefficients, [1, 0.5, -2], atol=1e-9)
    np.testing.assert_allclose(fits["cost"].coefficients, [3, -1, 0], atol=1e-9)
    assert [len(batch.points) for batch in fits["cost"].design.batches] == [8, 3]
    assert len(select(2).new) == 2
    assert len(select(20).new) == 5


@pytest.mark.parametrize("padding", ["", ",,,,,,,"])
def test_a_title_typed_above_a_plan_changes_nothing_and_is_kept(padding):
    before = filled().predictions
    PLAN.write_text(f"March runs{padding}\n{PLAN.read_text()}")
    assert fit_plan(POOL, PLAN).predictions.tolist() == before.tolist()
    select(4)
    plan = read_plan(PLAN)
    assert (plan.file.title, len(plan.rows)) == (["March runs"], 12)


def test_a_sorted_plan_goes_on_as_the_library_would():
    first = select(8).design
    sheet.edit(PLAN, lambda lines: lines.reverse())
    expected = ar.select(first.space, 8, after=first, rng=np.random.default_rng([1, 2]))
    assert set(select(8, seed=1).new) == set(expected.new)


def test_the_coefficients_need_no_flexible_fit(monkeypatch):
    monkeypatch.setattr(campaign, "made_flexible", None)
    result = filled()
    assert np.isfinite([*result.coefficients, result.model.rmse]).all()
    assert not result.warning


def test_a_later_batch_sees_the_labels():
    model = filled(12).best
    expected = ar.select(model.design.space, 5, after=model, rng=np.random.default_rng([1, 2]))
    assert set(select(5, seed=1).new) == set(expected.new)


def test_a_wide_table_takes_a_budget_under_its_rank():
    X = np.random.default_rng(0).normal(size=(150, 3)) @ np.random.default_rng(1).normal(size=(3, 80))
    X += 0.01 * np.random.default_rng(2).normal(size=X.shape)
    sheet.write(POOL, [{f"x{k}": value for k, value in enumerate(row)} for row in X])
    result = filled(20, lambda row: X[row, 0])
    assert "fewer labels than dimensions" in str(result)
    assert str(result).count("(not determined)") == 81
    assert np.std(result.predictions - X[:, 0]) < 0.1 * np.std(X[:, 0])
    assert not result.warning


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("0-9, 12", [*range(10), 12]),
        ("x >= 5", [row for row in range(ROWS) if x(row) >= 5]),
        ("Kind=b", range(1, ROWS, 3)),
        ("id = R7", [7]),
    ],
)
def test_excluded_rows_are_never_proposed_until_they_are_taken_back(rule, rows):
    select(5, exclude=rule)
    select(100)
    assert set(range(ROWS)) - set(sheet.rows(PLAN)) == set(rows)
    assert sorted(select(100, include=rule).new) == list(rows)


@pytest.mark.parametrize("damage", [lambda lines: None, lambda lines: lines.__delitem__(slice(0, None, 2))])
def test_options_stay_until_they_are_taken_back_by_name(damage):
    record({row: curved(row) for row in range(ROWS)})
    filled(12, ignore="y", formula=". + I(x^2)")
    names = ["Intercept", "x", "kind[b]", "I(x ** 2)"]
    assert list(fit_plan(POOL, PLAN, ignore="kind").coefficients.index) == ["Intercept", "x", "I(x ** 2)"]
    assert len(fit_plan(POOL, PLAN, formula="y ~ .").model.design) == 12
    assert "y" in fit_plan(POOL, PLAN, include="y").coefficients
    assert str(fit_plan(POOL, PLAN, formula="x + y")).startswith("Model: x + y;")
    with pytest.raises(ValueError, match="'x' is in the formula"):
        fit_plan(POOL, PLAN, ignore="x")
    sheet.edit(PLAN, damage)
    assert list(filled(2, restart=True).coefficients.index) == names


def test_options_that_are_lost_must_be_given_again():
    filled(ignore="kind")
    sheet.edit(PLAN, lambda lines: [line.pop("activereg") for line in lines])
    with pytest.raises(ValueError, match="give them again"):
        select(0, restart=True)
    assert select(0, restart=True, ignore="kind").campaign.features.names == ["Intercept", "x"]


@pytest.mark.parametrize("column", ["y", "result"])
def test_results_pasted_into_the_table_do_not_become_a_feature(column):
    filled()
    sheet.edit(POOL, lambda lines: [line.update({column: curved(row)}) for row, line in enumerate(lines)])
    assert column not in fit_plan(POOL, PLAN, degree=2).coefficients
    assert f"Left out {column!r}: it is new" in str(select(0, restart=True))
