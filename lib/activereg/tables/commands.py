"""The three commands: do the work on files, and lose or overwrite nothing."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from activereg.arrays import Array, whole_number
from activereg.saving import load
from activereg.spaces.pool import Pool
from activereg.tables.campaign import Campaign
from activereg.tables.candidates import read_candidates
from activereg.tables.labels import read_labels
from activereg.tables.outputs import check_outputs, check_path, write_table, writing
from activereg.tables.plans import check_length, read_plan
from activereg.tables.predictions import Predictions, TableModel
from activereg.tables.recipes import Names
from activereg.tables.reports import Batch, Fit

FilePath = str | os.PathLike[str]
LOCK_TIMEOUT = 600  # seconds to wait for another command on the same plan


def select_batch(
    pool: FilePath,
    plan: FilePath,
    budget: int,
    *,
    formula: str | None = None,
    degree: int | None = None,
    target: Names = None,
    response: Names = (),
    ignore: Names = (),
    include: Names = (),
    exclude: Names = (),
    loss: str | None = None,
    restart: bool = False,
    seed: int | None = None,
) -> Batch:
    """Choose `budget` more rows of a table to label, and add them to a plan: ``activereg select``.

    Parameters
    ----------
    pool : path
        A CSV, TSV, xlsx or Parquet file with one candidate in each row. It is only read.
    plan : path
        The CSV file to make or add to. It records the options from `formula` to `loss`, so later batches
        need none. Giving another model changes the plan's, and keeps its labels and weights.
    budget : int
        How many new rows. It may be 0 if there are labels to take in.
    formula : str, optional
        An R-style formula. By default the model has an intercept and every column that is not an id.
    degree : int, optional
        Use all products of the numeric columns up to this degree.
    target : str or sequence of str, optional
        Columns whose filled cells are labels in hand.
    response : str or sequence of str
        Names of measured quantities, each of which has its own column in the plan.
    ignore : str or sequence of str
        Columns to leave out.
    include : str or sequence of str
        Columns to use though they were left out, or exclusions to take back.
    exclude : str or sequence of str
        Rows never to propose: lists such as "3,10-20", or conditions such as "temp > 80".
    loss : {"auto", "squared", "logistic", "absolute"}, optional
        "auto" is the logistic loss for labels of two kinds, and otherwise the squared loss.
    restart : bool
        Keep the options, and the plan's rows as labels in hand. For a damaged plan, or a pool that changed.
    seed : int, optional
        Makes the choice repeatable. Each batch has its own stream, so one seed can serve for all.
    """
    pool, plan, budget = Path(pool), Path(plan), whole_number("budget", budget, least=0)
    check_path(plan, "--plan", [pool])
    options: dict[str, Any] = {"formula": formula, "degree": degree, "loss": loss, "response": response}
    options |= {"ignore": ignore, "include": include, "exclude": exclude, "target": target}
    real = plan.resolve()
    with FileLock(real.with_name(f".{real.name}.lock"), timeout=LOCK_TIMEOUT):
        before, table = _contents(plan), read_candidates(pool)
        check_length(min(budget, len(table)))
        if before:
            campaign = Campaign.resume(table, read_plan(plan, restart=restart), restart, **options)
        else:
            campaign = Campaign.start(table, plan, **options)
        batch = Batch(*campaign.extended(budget, seed), budget)
        if _contents(plan) != before:
            raise ValueError(
                f"{plan} was saved by another program meanwhile, and is untouched. Run this again"
            )
        batch.campaign.write()
    return batch


def fit_plan(
    pool: FilePath,
    plan: FilePath,
    out: FilePath | None = None,
    *,
    save: FilePath | None = None,
    formula: str | None = None,
    degree: int | None = None,
    response: Names = (),
    ignore: Names = (),
    include: Names = (),
    loss: str | None = None,
) -> Fit:
    """Fit a plan's labels: ``activereg fit``. Write each row's prediction to `out`, and the model to `save`.

    The other options are those of `select_batch`. They try another model than the plan's, which is only read.
    """
    outputs = {option: Path(path) for option, path in [("--out", out), ("--save", save)] if path is not None}
    check_outputs(outputs, [Path(pool), Path(plan)])
    options: dict[str, Any] = {"formula": formula, "degree": degree, "loss": loss, "response": response}
    options |= {"ignore": ignore, "include": include}
    result = Fit(Campaign.resume(read_candidates(pool), read_plan(Path(plan)), **options))
    if out is not None:
        write_table(result.table, Path(out))
    if save is not None:
        with writing(Path(save)) as draft:
            result.table_model.save(draft)
    return result


def predict_table(
    model: FilePath, table: FilePath | pd.DataFrame, out: FilePath | None = None
) -> Predictions:
    """Predict a table's rows with a model from ``fit --save``: ``activereg predict``. Write to `out`."""
    if out is not None:
        inputs = [model] if isinstance(table, pd.DataFrame) else [model, table]
        check_outputs({"--out": Path(out)}, [Path(path) for path in inputs])
    saved = load(model)
    if not isinstance(saved, TableModel):
        raise ValueError(
            f"{model} holds a model of arrays, not one from fit --save: open it with activereg.load"
        )
    result = saved.predictions(table)
    if out is not None:
        write_table(result.table, Path(out))
    return result


def read_pool(table: FilePath | pd.DataFrame, target: str, **options: Any) -> tuple[Pool, Array]:
    """Return the pool that the commands would make of a table, and the labels in its column `target`.

    The options are `formula`, `degree`, `ignore` and `include`. A row without a label has NaN.
    """
    cells = read_candidates(table)
    labels = read_labels(cells, cells.require(target)).values
    return Campaign.start(cells, hidden=target, **options).pool, labels


def _contents(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
