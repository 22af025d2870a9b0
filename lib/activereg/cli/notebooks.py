"""The commands ``list``, ``run`` and ``sweep``."""

import argparse
import shutil
import sys
import tempfile
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from activereg.runner import parameters, results
from activereg.runner.notebook import RELATIONS, find

DEFAULT_OUT = Path("activereg-run")
VERDICTS = ("holds", "fails", "inconclusive")


def register(commands: Any) -> None:
    """Add the commands to argparse's subparsers."""
    _command(commands, "list", _list, "show the notebooks, their claims and their parameters")

    run = _command(commands, "run", _run, "run notebooks and check their claims")
    _add_running(run, "KEY=VALUE", 'set a parameter, as in seed=1 or budgets="[20, 40]"')
    run.add_argument("--out", metavar="DIR", type=Path, default=DEFAULT_OUT, help="default: %(default)s")

    sweep = _command(commands, "sweep", _sweep, "run notebooks over a grid of parameters and seeds")
    _add_running(sweep, "KEY=A,B,C", 'an axis of the grid, as in seed=0..19 or budgets="[20, 40],[80]"')
    sweep.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="for the results; reuse to resume"
    )
    sweep.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, not on local cores")


def _command(commands: Any, name: str, handler: Any, purpose: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
    parser.add_argument(
        "names", metavar="NAME", nargs="*", help="as in kappa_equals_d, or an .ipynb file (default: all)"
    )
    parser.set_defaults(handler=handler)
    return parser


def _add_running(parser: argparse.ArgumentParser, form: str, purpose: str) -> None:
    parser.add_argument("-p", "--parameter", metavar=form, action="append", default=[], help=purpose)
    parser.add_argument("-j", "--workers", metavar="N", type=int, help="runs at a time (default: the cores)")


def _list(arguments: argparse.Namespace) -> int:
    for notebook in find(arguments.names):
        print(f"{notebook.name}: {notebook.title}")
        print("  parameters")
        _print_table([(f"{key}={value!r}", help) for key, (value, help) in notebook.parameters.items()], 4)
        print("  claims")
        _print_table([(claim["id"], claim["statement"]) for claim in notebook.claims], 4)
        print()
    return 0


def _run(arguments: argparse.Namespace) -> int:
    notebooks = find(arguments.names)
    jobs, workers = parameters.jobs(notebooks, arguments.parameter), _workers(arguments)
    results.prepare_folder(arguments.out, notebooks)
    from activereg.runner.kernels import on_cores

    longest_first = {job.notebook.name: job for job in reversed(jobs)}  # as the paper's chapters go
    with _progress(sum(len(job.notebook.code) + bool(job.parameters) for job in jobs), "cell") as bar:
        ended = dict(on_cores(workers, longest_first, on_cell=bar.update))
    runs = [ended[notebook.name] for notebook in notebooks]
    results.write_folder(runs, arguments.out)

    rows = [["notebook", "claim", "predicted", "measured", "verdict"]]
    claims = [claim for run in runs for claim in run.notebook.claims]
    for claim in claims:
        predicted = f"{RELATIONS[claim['relation']]} {claim['predicted']}"
        rows.append([claim["notebook"], claim["id"], predicted, str(claim["measured"]), claim["verdict"]])
    verdicts = _print_verdicts(rows, claims)
    print(f"The notebooks, figures and claims.json are in {arguments.out}.", flush=True)
    errors = [f"{run.notebook.name} {run.error}\n" for run in runs if run.error]
    sys.stderr.writelines(errors)
    return 1 if verdicts["fails"] or errors else 0


def _sweep(arguments: argparse.Namespace) -> int:
    from activereg.runner.snapshot import Snapshot
    from activereg.runner.summary import write_summary
    from activereg.runner.sweep import Sweep

    notebooks = find(arguments.names)
    jobs, workers = parameters.jobs(notebooks, arguments.parameter, grid=True), _workers(arguments)
    if arguments.scheduler and arguments.workers:
        raise ValueError("--workers counts local runs; a cluster runs one on each of its threads")
    results.prepare_folder(arguments.out, notebooks)
    with tempfile.TemporaryDirectory(prefix="activereg-") as scratch:
        sweep = Sweep(jobs, arguments.out, Snapshot(Path(scratch)))
        if sweep.pending:
            _run_pending(sweep, Path(scratch), workers, arguments.scheduler)
    records = list(sweep.records())
    write_summary(records, sweep.out)

    counts: defaultdict[tuple[str, str], Counter] = defaultdict(Counter)
    for record in records:
        if "id" in record:
            counts[record["notebook"], record["id"]][record["verdict"]] += 1
    rows = [[*names, *(str(count[verdict]) for verdict in VERDICTS)] for names, count in counts.items()]
    verdicts = _print_verdicts([["notebook", "claim", *VERDICTS], *rows], records)
    reused = len(sweep.jobs) - len(sweep.pending)
    print(f"{len(sweep.jobs)} runs, of which {reused} were reused and {verdicts['error']} did not finish.")
    print(f"The table claims.csv, the figure summary.png and the runs are in {sweep.out}.")
    return 1 if verdicts["fails"] or verdicts["error"] else 0


def _run_pending(sweep: Any, snapshot: Path, workers: int, scheduler: str | None) -> None:
    from activereg.runner.cluster import on_cluster
    from activereg.runner.kernels import on_cores

    with _progress(len(sweep.pending), "run") as bar:
        report = partial(bar.write, file=sys.stderr)
        if scheduler:
            ending = on_cluster(scheduler, sweep.pending, snapshot, report)
        else:
            ending = on_cores(workers, sweep.pending, snapshot)
        with closing(ending):
            for key, run in ending:
                sweep.keep(key, run)
                if run.error:
                    report(f"{sweep.jobs[key]} {run.error}")
                bar.update()


def _workers(arguments: argparse.Namespace) -> int:
    from joblib import cpu_count  # heeds a container's quota, unlike os.cpu_count

    if arguments.workers is not None and arguments.workers < 1:
        raise ValueError(f"--workers must be at least 1, not {arguments.workers}")
    return arguments.workers or cpu_count()


def _progress(total: int, unit: str) -> Any:
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, mininterval=0.1 if sys.stderr.isatty() else 10)


def _print_verdicts(rows: Sequence[Sequence[str]], records: Sequence[dict[str, Any]]) -> Counter:
    """Print a table and the count of each verdict, and return those counts."""
    _print_table(rows)
    counts = Counter(record["verdict"] for record in records)
    print(f"\n{counts['holds']} hold, {counts['fails']} fail, {counts['inconclusive']} inconclusive.")
    return counts


def _print_table(rows: Sequence[Sequence[str]], indent: int = 0) -> None:
    """Print aligned columns, of which the last is wrapped to the terminal."""
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        padded = [f"{cell:{width}}  " for cell, width in zip(cells, widths, strict=False)]
        start = " " * indent + "".join(padded)
        lines = textwrap.wrap(last, max(shutil.get_terminal_size((120, 0)).columns - len(start), 40))
        print((start + f"\n{' ' * len(start)}".join(lines)).rstrip())
