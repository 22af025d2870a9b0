"""``activereg select``, ``fit`` and ``predict``."""

import argparse
import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from activereg.cli.progress import showing_progress

_TABLE = "a CSV, TSV, xlsx or Parquet file with one candidate in each row; it is only read"


def register(commands: Any) -> None:
    """Add the three commands to argparse's subparsers."""
    select = _command(commands, "select", "choose the rows of a table to label, and add them to a plan")
    select.add_argument("pool", metavar="POOL", help=_TABLE)
    select.add_argument("--budget", type=int, required=True, metavar="N", help="how many new rows to choose")
    select.add_argument("--plan", required=True, metavar="FILE", help="the CSV file to make, or to add to")
    _repeatable(select, "--target", "COLUMN", "a column whose filled cells are labels in hand")
    _repeatable(select, "--exclude", "ROWS", "rows not to propose, as 3,10-20 or 'temp > 80' or site=north")
    select.add_argument("--seed", type=int, metavar="S", help="make the choice repeatable")
    select.add_argument(
        "--restart", action="store_true", help="keep only the labels and options, after the pool has changed"
    )
    _add_model_options(select)
    select.set_defaults(handler=_select)

    fit = _command(commands, "fit", "fit the labels in a plan, and predict every row")
    fit.add_argument("pool", metavar="POOL", help=_TABLE)
    fit.add_argument("--plan", required=True, metavar="FILE", help="the plan, with its labels filled in")
    _add_out(fit)
    fit.add_argument("--save", metavar="FILE", help="keep the model as JSON, for predict")
    fit.add_argument("--plot", metavar="FILE", help="draw the fit and its forecast, as PNG, PDF or SVG")
    _add_model_options(fit)
    fit.set_defaults(handler=_fit)

    predict = _command(commands, "predict", "predict the rows of a new table with a saved model")
    predict.add_argument("model", metavar="MODEL", help="a file from fit --save")
    predict.add_argument("table", metavar="TABLE", help="a table with the model's columns, in any order")
    _add_out(predict)
    predict.set_defaults(handler=_predict)


def _command(commands: Any, name: str, about: str) -> argparse.ArgumentParser:
    return commands.add_parser(name, help=about, description=f"{about.capitalize()}.")


def _repeatable(parser: Any, option: str, metavar: str, about: str) -> None:
    parser.add_argument(option, action="append", default=[], metavar=metavar, help=f"{about}; repeatable")


def _add_out(command: argparse.ArgumentParser) -> None:
    about = "where to write the predictions (default: %(default)s)"
    command.add_argument("--out", default="predictions.csv", metavar="FILE", help=about)


def _add_model_options(command: argparse.ArgumentParser) -> None:
    model = command.add_argument_group(
        "model", "By default the plan's; in a new plan, linear in every column. select records them."
    )
    model.add_argument("--degree", type=int, metavar="K", help="a polynomial in the numeric columns")
    model.add_argument("--formula", metavar="F", help="an R-style formula, such as 'log(y) ~ a*b + C(d)'")
    _repeatable(model, "--ignore", "COLUMN", "leave a column out")
    _repeatable(model, "--include", "COLUMN", "use a column that was left out, or take back an --exclude")
    _repeatable(
        model, "--response", "NAME", "one of several measured quantities, with its column in the plan"
    )
    model.add_argument(
        "--loss",
        choices=["auto", "squared", "logistic", "absolute"],
        help="auto, the default, is logistic for labels of two kinds and otherwise squared",
    )


def _options(arguments: argparse.Namespace, *without: str) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name not in ("handler", *without)}


def _select(arguments: argparse.Namespace) -> int:
    tables = _tables()
    with showing_progress():
        batch = tables.select_batch(**_options(arguments))
    return _tell(f"{batch}\nWrote {arguments.plan}. {batch.next_step}", batch.warning.splitlines())


def _fit(arguments: argparse.Namespace) -> int:
    tables = _tables()
    with showing_progress():
        if arguments.plot:
            from activereg.studies.tables import check_plot, save_plot  # Matplotlib is slow to load

            others = [arguments.pool, arguments.plan, arguments.out, arguments.save]
            check_plot(Path(arguments.plot), [Path(other) for other in others if other])
        result = tables.fit_plan(**_options(arguments, "plot"))
        if arguments.plot:
            save_plot(result, Path(arguments.plot))
    written = [f"{len(result.table):,} predictions to {arguments.out}"]
    if arguments.save:
        written.append(f"the model to {arguments.save}")
    if arguments.plot:
        written.append(f"the picture to {arguments.plot}")
    return _tell(f"{result}\nWrote {', '.join(written)}.", result.warning.splitlines())


def _predict(arguments: argparse.Namespace) -> int:
    tables = _tables()
    with showing_progress():
        result = tables.predict_table(**_options(arguments))
    return _tell(f"Wrote {len(result.table):,} predictions to {arguments.out}.", result.warnings)


def _tables() -> Any:
    """Load the libraries with the garbage collector off, which saves a sixth of the start-up time."""
    gc.disable()
    from activereg import tables

    gc.freeze()
    gc.enable()
    return tables


def _tell(report: str, warnings: Sequence[str]) -> int:
    print(report, flush=True)
    for warning in warnings:
        print(f"activereg: warning: {warning}", file=sys.stderr)
    return 0
