"""Chapter 10 works with no, some or all labels, on a reader's own table."""

import numpy as np
import pandas as pd
import pytest
import spreadsheet as sheet
from notebook_cells import opened

from activereg.resources import NOTEBOOKS
from activereg.studies import campaigns
from activereg.tables import select_batch

ROWS = 400
X = np.random.default_rng(0).normal(size=ROWS)
Y = np.exp(1 + X / 2 + np.random.default_rng(1).normal(size=ROWS) / 4)


@pytest.fixture
def table(tmp_path):
    def write(labelled=ROWS, y=Y):
        labels = np.where(np.arange(ROWS) < labelled, y, np.nan)
        frame = pd.DataFrame({"$x_": X, "kind": [*"abcd"] * (ROWS // 4), "y": labels})
        frame.to_csv(tmp_path / "table.csv", index=False)
        return str(tmp_path / "table.csv")

    return write


def reader_s_part(**parameters):
    """Run the cells that work on the reader's table, and return their names and their text."""
    names, text = {}, ""
    with opened("your_data", parameters, names) as session:
        for number, source in session.sources.items():
            if "labelled_pool" in source:
                return names, text
            text += session.run(number)[0]


@pytest.mark.parametrize(
    ("labelled", "plan", "fitted"),
    [(0, None, None), (2, None, 2), (30, None, 30), (0, "blank", None), (2, "filled", 14), (ROWS, None, 25)],
)
def test_the_labels_that_a_reader_brings_are_fitted_and_no_file_changes(
    table, labelled, plan, fitted, tmp_path
):
    path, plan_path = table(labelled), tmp_path / "plan.csv"
    if plan:
        select_batch(path, plan_path, 12, target="y", seed=0)
    if plan == "filled":
        sheet.fill(plan_path, lambda row: Y[row])
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    names, _ = reader_s_part(table=path, target="y", plan=str(plan_path) if plan else "")
    assert (names["fitted"] and len(names["fitted"].model.labels)) == fitted
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_rows_that_are_listed_are_those_that_the_command_chooses(table, tmp_path):
    names, text = reader_s_part(table=table(0), budget=9, seed=3)
    chosen = select_batch(table(0), tmp_path / "plan.csv", 9, seed=3).new
    assert names["waiting"].index.tolist() == chosen.tolist()
    assert str(chosen) in text


@pytest.mark.parametrize(("y", "formula"), [(Y, "log(y) ~ ."), (Y > 3, "y ~ .")])
def test_a_rehearsal_measures_the_truth_in_the_fit_s_own_loss(table, y, formula):
    campaign, hidden = campaigns.open_table(table(y=y), formula=formula)
    assert (list(campaign.plan.recipe.checksums), campaign.plan.batches) == (["$x_", "kind"], {})
    whole = campaigns.fit(campaigns.choose(campaign, ROWS, 0).campaign, hidden)
    assert campaigns.rehearse(whole, hidden, [5], 0)[ROWS][1] == pytest.approx(whole.model.error)


def test_a_hidden_column_cannot_be_a_feature(table):
    with pytest.raises(ValueError, match="cannot be ignored or the target"):
        campaigns.open_table(table(), formula="y ~ y + kind")


def test_a_path_is_found_from_the_project_s_folder(monkeypatch):
    monkeypatch.chdir(NOTEBOOKS)
    assert len(campaigns.open_table("data/randhie.csv")[1]) == 20_190


def test_messages_name_parameters_and_not_flags(table):
    with pytest.raises(ValueError, match=r"^give the parameter formula or the parameter degree"):
        campaigns.open_table(table(), formula="kind", degree=2)
    assert "name it with the parameter target" in reader_s_part(table=table(30))[1]
