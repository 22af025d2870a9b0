"""Pictures that the paper's notebooks share. Each function draws on the axes that it is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import ArrayLike

from activereg.designs.design import Design
from activereg.fitting.least_squares import solve
from activereg.studies.estimates import Estimate, chance
from activereg.studies.problems import Problem
from activereg.studies.style import METHODS, THEORY

# Points of [−1, 1], finest at the ends, where polynomials change fastest.
GRID = -np.cos(np.linspace(0, np.pi, 401))


def fits(
    ax: Axes, problem: Problem, designs: Sequence[Design], method: str, rng: "np.random.Generator"
) -> None:
    """Draw each design's fit on [−1, 1] around the best fit, and the first one's labels, sized by weight."""
    labels = [problem.labels(design.points, rng) for design in designs]
    found = [solve(design.basis, design.weights, y) for design, y in zip(designs, labels, strict=True)]
    basis = problem.space.basis(GRID)
    curves = ax.plot(GRID, basis @ np.transpose(found), color=METHODS[method]["color"], alpha=0.45, lw=0.8)
    curves[0].set_label(f"{len(designs)} fits")
    ax.plot(GRID, basis @ problem.best, label="best fit $f^*$", **THEORY)
    areas = 5 * len(designs[0]) * designs[0].weights
    ax.scatter(designs[0].points, labels[0], areas, "black", lw=0, zorder=3, label="one run's labels")
    ax.set_xlabel("$x$")
    ax.locator_params(axis="y", nbins=5)


def intervals(
    ax: Axes, x: ArrayLike, measured: Sequence[Estimate], method: str | None = None, **marks: Any
) -> None:
    """Draw estimates with their intervals. Those of 0, which a logarithmic axis cannot show, are left out."""
    value, low, high = np.transpose(measured)
    seen = value > 0
    look = METHODS[method] if method else {"marker": "o"}
    style: Any = {"linestyle": "none", "elinewidth": 0.7} | look | marks
    ax.errorbar(np.asarray(x)[seen], value[seen], np.array([value - low, high - value])[:, seen], **style)


def rates(ax: Axes, x: ArrayLike, events: ArrayLike, method: str | None = None, **marks: Any) -> None:
    """Draw the share of true entries in each row of `events`, with its interval."""
    intervals(ax, x, [chance(row) for row in np.asarray(events)], method, **marks)


def log_axes(ax: Axes, xlabel: str, ylabel: str, *, xticks: ArrayLike | None = None, **settings: Any) -> None:
    """Label the axes, which are logarithmic unless `settings` differ, and add ticks and a legend."""
    ax.set(**{"xscale": "log", "yscale": "log", "xlabel": xlabel, "ylabel": ylabel} | settings)
    _plain_ticks(ax.xaxis, xticks)
    _plain_ticks(ax.yaxis)
    if ax.get_legend_handles_labels()[0]:
        ax.legend()


def _plain_ticks(axis: Axis, ticks: ArrayLike | None = None) -> None:
    """Write the given ticks, or those of a short logarithmic axis, as 20 and 0.5 rather than as powers."""
    low, high = sorted(axis.get_view_interval())
    if ticks is not None:
        axis.set_ticks(np.asarray(ticks), [f"{tick:g}" for tick in np.asarray(ticks)])
        axis.set_ticks([], minor=True)
    elif axis.get_scale() == "log" and high < 200 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def threshold(
    ax: Axes, name: str, *, x: float | None = None, y: float | None = None, at: float = 0.04
) -> None:
    """Draw a line from theory, upright at `x` or level at `y`, with its name at that share of its length."""
    tag = {"fontsize": 8, "bbox": {"facecolor": "white", "edgecolor": "none", "pad": 1.5}, "va": "center"}
    if x is not None:
        ax.axvline(x, **THEORY)
        ax.text(x, at, name, tag, ha="center", transform=ax.get_xaxis_transform())
    if y is not None:
        ax.axhline(y, **THEORY)
        ax.text(at, y, name, tag, transform=ax.get_yaxis_transform())
