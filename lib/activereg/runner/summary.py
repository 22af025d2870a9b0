"""Gather a sweep's records into one tidy table and one figure."""

import csv
import io
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from activereg.files import defused
from activereg.runner.results import write_together
from activereg.runner.sweep import NUMBERS
from activereg.studies.style import THEORY, use_style

COLUMNS = ["id", "statement", "control", "relation", *NUMBERS, "verdict", "error", "run"]
_VERDICTS: dict[str, dict[str, Any]] = {
    "holds": {"color": "#332288", "marker": "o"},
    "inconclusive": {"color": "#999933", "marker": "s"},
    "fails": {"color": "#CC3311", "marker": "X"},
}
_ACROSS, _MOST_TICKS = 4, 6


def write_summary(records: Sequence[dict[str, Any]], out: Path) -> None:
    """Write ``claims.csv`` and ``summary.png``."""
    png, table = io.BytesIO(), pd.DataFrame(records, columns=["notebook", "parameters", *COLUMNS])
    with rc_context():
        use_style()
        figure = _figure(table.groupby(["notebook", "id"], sort=False))
        figure.savefig(png, format="png", dpi=110, metadata={"Software": None})
    write_together({out / "claims.csv": _csv(records), out / "summary.png": png.getvalue()})


def _csv(records: Sequence[dict[str, Any]]) -> bytes:
    keys = dict.fromkeys(key for record in records for key in record["parameters"])
    names = [f"parameter_{key}" if key in ("notebook", *COLUMNS) else key for key in keys]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["notebook", *names, *COLUMNS])
    for record in records:
        parameters = [record["parameters"].get(key, "") for key in keys]
        cells = [record["notebook"], *parameters, *(record.get(column, "") for column in COLUMNS)]
        writer.writerow(cell if isinstance(cell, int | float) else defused(str(cell)) for cell in cells)
    return text.getvalue().encode()


def _figure(by_claim: Any) -> Figure:
    """Draw a panel for each claim. The margins are fixed, since fitting a hundred panels is slow."""
    across = min(max(by_claim.ngroups, 2), _ACROSS)
    down = math.ceil(by_claim.ngroups / across) or 1
    width, height = 3.3 * across, 2.3 * down + 0.5
    figure = Figure(figsize=(width, height))
    figure.set_layout_engine("none")
    margins = {"left": 0.9 / width, "right": 1 - 0.2 / width, "bottom": 0.7 / height, "top": 1 - 0.9 / height}
    grid = figure.add_gridspec(down, across, wspace=0.4, hspace=0.95, **margins)
    for place, ((notebook, id), runs) in enumerate(by_claim):
        ax = figure.add_subplot(grid[place])
        _panel(ax, runs)
        held, relation = sum(runs.verdict == "holds"), runs.relation.iloc[0]
        ax.set_title(f"{notebook}: {held} of {len(runs)} hold\n{id} ({relation})", size=8, parse_math=False)
    legend = [Line2D([], [], linestyle="", label=verdict, **style) for verdict, style in _VERDICTS.items()]
    legend.append(Line2D([], [], label="predicted", **THEORY))
    figure.legend(handles=legend, loc="upper center", ncols=4)
    return figure


def _panel(ax: Axes, runs: pd.DataFrame) -> None:
    """Draw measurements with their intervals: a group for each setting, with its seeds side by side."""
    first = runs.parameters.iloc[0]
    varied = [key for key in first if any(values[key] != first[key] for values in runs.parameters)]
    shown = [key for key in varied if key != "seed"] or varied
    labels = runs.parameters.map(lambda values: ", ".join(str(values[key]) for key in shown))
    settings = runs.groupby(labels, sort=False)
    offsets = (settings.cumcount() + 1) / (settings.transform("size") + 1) - 0.5
    runs = runs.assign(x=settings.ngroup() + 0.8 * offsets).sort_values("x")

    ends = [-0.5, *runs.x, settings.ngroups - 0.5]
    ax.plot(ends, np.pad(runs.predicted, 1, "edge"), drawstyle="steps-mid", **THEORY)
    for verdict, style in _VERDICTS.items():
        these = runs[runs.verdict == verdict]
        ax.vlines(these.x, these.low, these.high, color=style["color"], alpha=0.4, linewidth=1)
        ax.plot(these.x, these.measured, linestyle="", **style)
    step = math.ceil(settings.ngroups / _MOST_TICKS)
    ticks = [textwrap.fill(label, 12, max_lines=2, placeholder="…") for label in labels.unique()[::step]]
    ax.set_xticks(range(0, settings.ngroups, step), ticks, size=7, parse_math=False)
    ax.set(xlabel=", ".join(shown), ylabel="measured")
