"""Do the commands' work in memory, on a reader's table or on one whose labels are all known and hidden."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from activereg.arrays import Array
from activereg.resources import DATA, ROOT
from activereg.spaces.pool import Pool
from activereg.studies.datasets import FILES
from activereg.tables import Batch, Fit
from activereg.tables.campaign import Campaign
from activereg.tables.candidates import read_candidates
from activereg.tables.labels import read_labels
from activereg.tables.plans import read_plan
from activereg.tables.recipes import LABEL, Recipe

LABELS_PER_DIMENSION, MAX_LABELS = 5, 500  # in a first batch, by default
ROWS_PER_DIMENSION = 15  # so that the advised labels are only part of a rehearsal's rows


def open_table(table: str, plan: str = "", **options: Any) -> tuple[Campaign, Array | None]:
    """Open a shipped table or a file. If it has every label and no plan, hide them and return them.

    The options are those of `select_batch`; empty ones, and degree 1, count as not given.
    A shipped table's target is its last column.
    """
    options = {name: value for name, value in options.items() if value and value != 1}
    with _in_notebook_words():
        path = DATA / FILES[table] if table in FILES else _found(table)
        candidates = read_candidates(path)
        if plan:
            return Campaign.resume(candidates, read_plan(_found(plan)), **options), None
        targets = Recipe().with_options(candidates, **options).label_columns
        if not targets and path.parent == DATA:
            targets = candidates.names[-1:]
        if len(targets) == 1 and candidates.find(targets[0]):
            labels = read_labels(candidates, targets[0]).values
            if not np.isnan(labels).any():
                return Campaign.start(candidates, hidden=targets[0], **options), labels
        return Campaign.start(candidates, **options), None


def choose(campaign: Campaign, budget: int, seed: int) -> Batch:
    """Choose a batch, as ``activereg select`` would. A budget of 0 asks for a usual one."""
    if not budget and "blank" not in campaign.states:
        budget = min(LABELS_PER_DIMENSION * campaign.pool.width, MAX_LABELS)
    budget = min(budget, campaign.pool.size - len(np.union1d(campaign.plan.rows, campaign.excluded)))
    with _in_notebook_words():
        return Batch(*campaign.extended(budget, seed), budget)


def listing(batch: Batch) -> pd.DataFrame:
    """Return the table's cells in the rows that wait for a label."""
    campaign = batch.campaign
    rows, table, recipe = campaign.plan.rows[campaign.states == "blank"], campaign.table, campaign.plan.recipe
    names = [name for name in table.names if name not in [*recipe.ignore, *recipe.label_columns]]
    cells = {name: table.text(name, rows).to_pylist() for name in names}
    return pd.DataFrame(cells, pd.Index(rows, name="row"))


def fit(campaign: Campaign, hidden: Array | None = None) -> Fit | None:
    """Fit the plan, after filling it in from the `hidden` labels. Return None if it cannot be fitted yet."""
    if hidden is not None:
        campaign = _filled(campaign, hidden)
    if "blank" in campaign.states or "labelled" not in campaign.states:
        return None
    with _in_notebook_words():
        return Fit(campaign)


def rehearse(first: Fit, hidden: Array, budgets: list[int], seed: int) -> dict[int, tuple[float, float]]:
    """Buy more batches. Return the true errors of `prediction` and `linear`, by the number of labels."""
    fits = [first]
    for budget in budgets:
        campaign = fits[-1].campaign
        if len(campaign.plan.rows) < campaign.pool.size:
            fits.append(Fit(_filled(choose(campaign, budget, seed).campaign, hidden)))
    return {len(result.campaign.plan.rows): _true_errors(result, hidden) for result in fits}


def labelled_pool(table: str, most_rows: int, **options: Any) -> tuple[Pool, Array]:
    """Return the pool and the labels of evenly spaced rows of a table that has every label."""
    campaign, labels = open_table(table, **options)
    whole = campaign.pool
    if labels is None or min(whole.size, most_rows) < ROWS_PER_DIMENSION * whole.rank:
        need = f"every label in the column target, and {ROWS_PER_DIMENSION} rows for each dimension"
        raise ValueError(f"a rehearsal needs {need}")
    rows = np.arange(0, whole.size, math.ceil(whole.size / most_rows))
    features, values = campaign.features, [cells[rows] for cells in campaign.values]
    pool = Pool(features.matrix(values, len(rows)), features.inputs(values, len(rows)))
    return pool, replace(campaign.responses[LABEL], values=labels).scaled(rows)


def _filled(campaign: Campaign, hidden: Array) -> Campaign:
    values = np.full(len(hidden), np.nan)
    values[campaign.plan.rows] = hidden[campaign.plan.rows]
    return replace(campaign, responses={LABEL: replace(campaign.responses[LABEL], values=values)})


def _true_errors(result: Fit, hidden: Array) -> tuple[float, float]:
    """Measure both predictions over the whole pool, in the fit's own loss and scale."""
    predicted, labels = result.table[["prediction", "linear"]].to_numpy().T, hidden
    if scale := result.campaign.responses[LABEL].scale:
        predicted, labels = getattr(np, scale)(predicted), getattr(np, scale)(labels)
    if result.model.loss == "logistic":
        errors = -np.log(np.where(labels, predicted, 1 - predicted)).mean(axis=1)
    else:
        errors = np.sqrt(np.mean((predicted - labels) ** 2, axis=1))
    return float(errors[0]), float(errors[1])


def worded(report: object) -> str:
    """Name the notebook's parameters in place of the commands' options."""
    text = re.sub(r"--(target|ignore|include|formula|degree|budget)\b", r"the parameter \1", str(report))
    return re.sub(r"(?i)\brun select with (--restart)", r"run the command 'activereg select \1'", text)


@contextmanager
def _in_notebook_words() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(worded(error)) from None


def _found(path: str) -> Path:
    """Look for a file beside the notebook, and then in the project's folder."""
    places = [Path(path).expanduser(), ROOT / path]
    return next((place for place in places if place.exists()), places[0])
