"""What `fit` makes of each kind of label, and what its report says."""

import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import spreadsheet as sheet

from activereg.cli import main, progress
from activereg.tables import campaign, fit_plan, fits, reports, select_batch

POOL, PLAN = Path("pool.csv"), Path("plan.csv")
ROWS = 600
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.uniform(-1, 1, ROWS), "b": RNG.uniform(-1, 1, ROWS)}).round(4)
A, B, NOISE = TABLE.a.to_numpy(), TABLE.b.to_numpy(), RNG.normal(size=ROWS)
CURVED = A + 2 * B**2 + 0.1 * NOISE


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv(POOL, index=False)


def fitted(labels, budget=40, **options):
    select_batch(POOL, PLAN, budget, seed=0, **options)
    sheet.fill(PLAN, labels.__getitem__)
    return fit_plan(POOL, PLAN)


def rmse(predictions, labels):
    return np.sqrt(np.mean((predictions - labels) ** 2))


def test_the_prediction_is_flexible_with_the_linear_one_beside_it_and_both_errors_are_told():
    result = fitted(CURVED)
    table = result.table
    np.testing.assert_allclose(table.linear, np.c_[np.ones(ROWS), A, B] @ result.coefficients)
    assert rmse(table.prediction, CURVED) < 0.5 * rmse(table.linear, CURVED)
    assert np.mean((table.low <= CURVED) & (table.high >= CURVED)) > 0.75
    told = re.findall(r"([\d.]+) \(90% interval [^)]*\) for '(\w+)'", str(result))
    assert [column for _, column in told] == ["prediction", "linear"]
    for error, column in told:
        assert float(error) == pytest.approx(rmse(table[column], CURVED), rel=0.4)
    assert f"{1 - result.model.rmse_after(40) / result.model.rmse:.1%} with 40 more" in str(result)


@pytest.mark.parametrize(
    ("numbers", "shown"),
    [
        ([12634.2, 11400.9, 13867.5], ["12600", "11400", "13900"]),
        ([0.123456, 0.12, 0.126912], ["0.1235", "0.1200", "0.1269"]),
        ([-0.001, -2.001, 1.999], ["0.0", "-2.0", "2.0"]),
        ([1.23456e-12, 1e-12, 1.46912e-12], ["1.23e-12", "1e-12", "1.47e-12"]),
        ([1 / 3] * 3, ["0.3333333"] * 3),
    ],
)
def test_a_coefficient_has_the_digits_that_its_interval_supports(numbers, shown):
    assert reports._supported(numbers, (numbers[2] - numbers[1]) / 2, 7) == shown


def test_labels_in_hand_give_an_error_and_say_what_it_assumes():
    TABLE.assign(y=np.where(np.arange(ROWS) < 80, A + NOISE, np.nan)).to_csv(POOL, index=False)
    result = fitted(NOISE, 0, target="y")
    assert result.best.rmse == pytest.approx(rmse(result.predictions, A + NOISE), rel=0.25)
    assert "cross-validated. It takes the 80 labels that select did not choose" in str(result)


def test_a_mostly_labelled_pool_tells_the_error_on_its_other_rows():
    TABLE[:100].to_csv(POOL, index=False)
    told = re.search(r"On a row with no label.* about ([\d.]+)", str(fitted(A + NOISE, 90)))
    assert float(told[1]) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("how", ["failed", "excluded"])
def test_rows_that_no_label_speaks_for_are_named(how):
    labels = np.where(A > 0, "failed", CURVED.astype(str))
    result = fitted(labels, 80, exclude="a > 0" if how == "excluded" else ())
    marked = result.table.unrepresented == "yes"
    assert np.mean(marked == (A > 0)) > 0.9
    assert re.search(
        rf"or more\).*No label speaks for {marked.sum()} rows.*where 'a' is from", str(result), re.S
    )
    assert "no label speaks" in result.warning


@pytest.mark.parametrize("label", ["0", "no", "7.5"])
def test_labels_that_are_all_alike_are_no_reason_to_stop(label):
    result = fitted([label] * ROWS)
    share = float(re.search(r"can miss a kind of row that makes up ([\d.]+)%", str(result))[1]) / 100
    assert (1 - share) ** 40 == pytest.approx(0.1, abs=0.03)
    assert "should lower" not in str(result)
    assert np.abs(result.predictions - (7.5 if label == "7.5" else 0)).max() < 0.1


CHANCE = 1 / (1 + np.exp(-3 * A))
HAPPENED = RNG.random(ROWS) < CHANCE


@pytest.mark.parametrize("words", [("no", "YES"), ("Fail", "Pass"), ("FALSE", "true"), ("0", "1")])
def test_labels_of_two_kinds_give_probabilities_and_a_lost_run_is_neither(words):
    labels = np.where(np.arange(ROWS) % 10, np.array(words)[HAPPENED.astype(int)], "failed")
    result = fitted(labels, 120)
    assert result.model.labels.tolist() == HAPPENED[result.model.design.indices].tolist()
    assert (result.model.design.indices % 10).all()
    assert 0 < result.table.low.min() <= result.table.high.max() < 1
    assert (result.table.low <= result.predictions).all()
    assert rmse(result.predictions, CHANCE) < 0.12
    assert re.search(f"probability of {words[1].lower()}.*Log loss over the whole pool", str(result), re.S)
    assert len(select_batch(POOL, PLAN, 10).new) == 10


@pytest.mark.parametrize("happened", [A > 0, A > 0.96], ids=["separable", "2%"])
def test_separable_and_rare_outcomes_give_sensible_probabilities(happened):
    result = fitted(happened.astype(int), 100)
    assert np.isfinite(result.coefficients).all()
    assert 0 <= result.predictions.min() < result.predictions.max() <= 1
    assert result.predictions.mean() == pytest.approx(happened.mean(), abs=0.04)


def test_a_sketched_covariance_gives_nearly_the_same_probabilities(monkeypatch):
    TABLE.assign(site=[f"s{row % 90}" for row in range(ROWS)]).to_csv(POOL, index=False)
    exact = fitted(HAPPENED.astype(int), 200).table
    monkeypatch.setattr(fits, "SKETCH", 80)
    sketched = fit_plan(POOL, PLAN).table
    ratios = (sketched.high - sketched.low) / (exact.high - exact.low)
    assert (ratios != 1).all()
    assert ratios.median() == pytest.approx(1, abs=0.2)


def test_another_loss_can_be_asked_for():
    assert fitted(HAPPENED.astype(int), loss="squared").model.loss == "squared"
    assert fit_plan(POOL, PLAN, loss="auto").model.loss == "logistic"
    PLAN.unlink()
    wild = fitted(np.where(np.arange(ROWS) % 15, A, 1000), loss="absolute")
    np.testing.assert_allclose(wild.coefficients, [0, 1, 0], atol=0.02)
    assert "Mean absolute error" in str(wild)
    with pytest.raises(ValueError, match="needs labels of two kinds"):
        fit_plan(POOL, PLAN, loss="logistic")


def test_a_formula_may_take_the_logarithm_of_the_labels():
    result = fitted(np.exp(1 + 2 * A), formula="log(y) ~ a + b")
    np.testing.assert_allclose(result.coefficients, [1, 2, 0], atol=1e-9)
    np.testing.assert_allclose(result.table[["prediction", "linear"]].T, [np.exp(1 + 2 * A)] * 2)
    assert "errors are of log(" in str(result)
    sheet.edit(PLAN, lambda lines: lines[0].update(label=0))
    with pytest.raises(ValueError, match=f"row {sheet.rows(PLAN)[0]} is 0, which has no log"):
        fit_plan(POOL, PLAN)
    assert fit_plan(POOL, PLAN, formula="a").responses["label"].response.scale is None


@pytest.mark.parametrize("option", ["--target", "--response"])
def test_several_responses_may_each_be_partly_measured(option, capsys):
    if option == "--target":
        TABLE.assign(u=np.where(np.arange(ROWS) < 3, 2 * A, np.nan), v="").to_csv(POOL, index=False)
    assert main(f"select pool.csv --plan plan.csv --budget 30 {option} u {option} v".split()) == 0
    assert PLAN.read_text().startswith("row,u,v,a,b,batch,activereg\n")

    def measure(lines):
        for place, line in enumerate(lines):
            row = int(line["row"])
            line.update(u=2 * A[row] if place % 4 else line["u"], v=3 - B[row] if place % 2 == 0 else "")
        lines[5].update(v="failed")

    for _ in range(2):
        sheet.edit(PLAN, measure)
        result = fit_plan(POOL, PLAN, "out.csv")
        assert len(select_batch(POOL, PLAN, 6).new) == 6
    written = pd.read_csv("out.csv")
    np.testing.assert_allclose(written[["u_prediction", "v_linear"]], np.c_[2 * A, 3 - B], atol=1e-8)
    np.testing.assert_allclose(result.responses["v"].coefficients, [3, 0, -1], atol=1e-9)
    with pytest.raises(ValueError, match="no label yet"):
        fit_plan(POOL, PLAN)


def test_a_response_can_join_a_plan_as_a_column_of_its_own():
    fitted(A, 10)
    sheet.edit(PLAN, lambda lines: [line.update(purity=B[int(line["row"])]) for line in lines])
    np.testing.assert_allclose(fit_plan(POOL, PLAN, response="Purity").predictions, np.c_[A, B], atol=1e-9)


def test_blanks_are_counted_and_modelled():
    blank = np.arange(ROWS) % 10 == 0
    TABLE.assign(b=TABLE.b.mask(blank)).to_csv(POOL, index=False)
    labels = np.where(blank, 5, B) + A
    result = fitted(labels)
    assert "Blanks are modelled as missing: 60 in 'b'" in str(result)
    np.testing.assert_allclose(result.predictions, labels, atol=1e-9)


def test_shares_are_said_to_add_up():
    pd.DataFrame(RNG.dirichlet([1, 1, 1], ROWS), columns=list("abc")).round(2).to_csv(POOL, index=False)
    assert re.search("'a', 'b', 'c' add up to 1.*rank 6", str(select_batch(POOL, PLAN, 9, degree=2)), re.S)


def test_the_picture_is_drawn_and_replaces_no_other(capsys):
    fitted(CURVED)
    command = ["fit", "pool.csv", "--plan", "plan.csv", "--plot"]
    assert [main([*command, name]) for name in ("fit.png", "fit.png", "fit.pdf")] == [0, 0, 0]
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")
    Path("photo.png").write_text("mine")
    assert [main([*command, name]) for name in ("photo.png", "fit.docx")] == [2, 2]
    assert Path("photo.png").read_text() == "mine"


def test_only_slow_work_shows_progress(monkeypatch, capsys):
    command = ["select", "pool.csv", "--plan", "plan.csv", "--budget", "5"]
    monkeypatch.setattr(progress, "QUIET", 600)
    assert main(command) == 0
    assert not capsys.readouterr().err
    select = campaign.select
    monkeypatch.setattr(progress, "QUIET", 0.01)
    monkeypatch.setattr(campaign, "select", lambda *a, **k: (time.sleep(0.3), select(*a, **k))[1])
    assert main(command) == 0
    assert "s] choosing 5 of 600 rows" in capsys.readouterr().err
