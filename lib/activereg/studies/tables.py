"""Draw a campaign's rows and a fit's errors, for chapter 10 and for ``activereg fit --plot``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from activereg.arrays import Array
from activereg.fitting.model import Model
from activereg.studies.style import METHODS, SHADES, THEORY, use_style
from activereg.tables import Batch, Fit
from activereg.tables.features import Column
from activereg.tables.fits import ResponseFit
from activereg.tables.outputs import check_outputs, writing
from activereg.tables.reports import ERRORS

CHOSEN, LINEAR = METHODS["balanced"]["color"], SHADES[0]
PICTURES = [".png", ".pdf", ".svg"]
_GREY = ListedColormap(["0.85"])


def check_plot(path: Path, others: Sequence[Path]) -> None:
    """Refuse a picture's path before any work is done."""
    if path.suffix.lower() not in PICTURES:
        raise ValueError(f"--plot {path}: the name must end in one of {', '.join(PICTURES)}")
    check_outputs({"--plot": path}, others)


def save_plot(result: Fit, path: Path) -> None:
    """Write the picture of a fit."""
    mpl.use("agg")
    with mpl.rc_context(), writing(path) as draft:
        use_style()
        figure = fit_figure(result)
        figure.savefig(draft)
        plt.close(figure)


def fit_figure(result: Fit, truth: dict[int, tuple[float, float]] | None = None) -> Figure:
    """Draw each response's labels against their predictions, and its error against the number of labels.

    `truth` has the true errors of the best and the linear predictions, by the number of labels.
    """
    count = len(result.responses)
    figure, axes = plt.subplots(count, 2, figsize=(7.2, 3.1 * count), squeeze=False)
    for (left, right), fit in zip(axes, result.responses.values(), strict=True):
        subject = f" of {fit.response.name[:30]}" if count > 1 else ""
        left.set_title(f"(a) The fit{subject}", parse_math=False)
        right.set_title("(b) Its error, and what more labels gain")
        _left_out(left, fit)
        _forecast(right, fit, truth or {})
    return figure


def _left_out(ax: Axes, fit: ResponseFit) -> None:
    """Draw each label against what the other labels predict for it."""
    labels = fit.model.labels
    models = {"linear": (fit.model, LINEAR)}
    if fit.best is not fit.model:
        models["prediction"] = fit.best, CHOSEN
    for name, (model, colour) in models.items():
        ax.plot(labels - model.units * model.solutions[0].residuals, labels, ".", color=colour, label=name)
    ends = [0, 1] if fit.model.loss == "logistic" else [labels.min(), labels.max()]
    ax.plot(ends, ends, label="equal", **THEORY)
    scale = fit.response.scale
    ax.set(xlabel="predicted from the other labels", ylabel=f"{scale} of the label" if scale else "label")
    ax.legend(loc="best")


def _forecast(ax: Axes, fit: ResponseFit, truth: dict[int, tuple[float, float]]) -> None:
    linear, count = fit.model, len(fit.design)
    scale = f", of the {fit.response.scale}" if fit.response.scale else ""
    ax.set(xlabel="labels", ylabel=f"{ERRORS[linear.loss]} over the pool{scale}")
    if np.isnan(linear.error) or not linear.error:
        ax.text(0.5, 0.5, "These labels cannot\ntell the error", ha="center", transform=ax.transAxes)
        return
    _estimate(ax, linear, count, LINEAR, "linear")
    if fit.best is not linear:
        _estimate(ax, fit.best, 0.94 * count, CHOSEN, "prediction")
    if np.isfinite(linear.error_interval[1]):
        more = np.linspace(0, min(3 * count, fit.campaign.pool.size - count), 30).astype(int)
        curve = np.array([linear.error_after(int(step)) for step in more])
        ax.plot(count + more, curve, color=LINEAR, label="forecast")
        ends = np.outer(linear.error_interval, curve / linear.error)
        ax.fill_between(count + more, *ends, color=LINEAR, alpha=0.1, linewidth=0)
    else:
        ax.text(0.4, 0.3, "The error has no upper\nend, so there is no forecast", transform=ax.transAxes)
        ax.set_xlim(0, 4 * count)
    if truth:
        for errors, colour in zip(np.transpose(list(truth.values())), (CHOSEN, LINEAR), strict=True):
            ax.plot(list(truth), errors, "x", color=colour, markersize=6)
        ax.plot([], [], "kx", label="true error")
    ax.set_ylim(0, 1.35 * ax.get_ylim()[1])  # room for the legend
    ax.legend(loc="upper right", ncols=2)


def _estimate(ax: Axes, model: Model, count: float, colour: str, label: str) -> None:
    """Draw an error with its interval, or with an arrow if that has no upper end."""
    low, high = model.error_interval
    ax.plot(count, model.error, "D", color=colour, label=label)
    top = high if np.isfinite(high) else 1.5 * model.error
    ax.plot([count, count], [low, top], color=colour, marker="_", markersize=7, linewidth=1)
    if not np.isfinite(high):
        ax.plot(count, top, "^", color=colour)


def plane(axes: Sequence[Axes], batch: Batch, shown: Sequence[str]) -> Array:
    """Name the axes after the columns `shown`, then the model's numeric ones; return each row's place."""
    campaign = batch.campaign
    others = sorted(campaign.features.columns, key=lambda column: bool(column.levels))
    names = [*dict.fromkeys([*shown, *(column.name for column in others)])][:2]
    places = [np.arange(campaign.pool.size, dtype=float)] * 2
    axes[0].set(xlabel="row number", ylabel="row number")
    for place, (name, axis) in enumerate(zip(names, [axes[0].xaxis, axes[0].yaxis], strict=False)):
        column, values = Column.learn(campaign.table, name)
        places[place] = column.imputed(values).astype(float)
        axis.set_label_text(f"{name[:50]}, days" if column.origin else name[:50], parse_math=False)
        if 0 < len(column.levels) <= 12:
            axis.set_ticks(
                range(len(column.levels)), [level[:12] for level in column.levels], parse_math=False
            )
    for ax in axes[1:]:
        ax.set_xlabel(axes[0].get_xlabel(), parse_math=False)
    return np.array(places)


def leverage_map(ax: Axes, places: Array, leverage: Array) -> None:
    """Colour each patch of the plane by its rows' mean leverage, over the pool's mean."""
    relative = np.maximum(leverage / leverage.mean(), 0.01)
    scale = LogNorm(min(relative.min(), 0.5), max(min(relative.max(), 10), 2))
    patches = _patches(ax, places, C=relative, norm=scale, cmap="cividis_r")
    bar = ax.figure.colorbar(patches, ax=ax, extend="max", ticks=LogLocator(subs=(1, 2, 5)), format="%g")
    bar.minorticks_off()


def chosen_rows(ax: Axes, places: Array, batch: Batch) -> None:
    """Draw the design's rows over the pool, each with an area that grows with its weight."""
    _patches(ax, places, cmap=_GREY, mincnt=1)
    rows, weights = batch.design.indices, batch.design.weights
    areas, is_new = 3 + 20 * weights / weights.max(), np.isin(rows, batch.new)
    for among, colour, label in [(~is_new, "black", "earlier"), (is_new, CHOSEN, "chosen")]:
        if among.any():
            style: dict[str, Any] = {"color": colour, "edgecolor": "white", "linewidth": 0.3}
            across, up = places[:, rows[among]]
            ax.scatter(across, up, areas[among], label=f"{among.sum():,} {label}", **style)
    ax.legend(loc="upper right", frameon=True)


def runs_by_method(ax: Axes, runs: Any, yardstick: str) -> None:
    """Draw the runs of `compare` on a line for each method, in colour if the rows were chosen."""
    groups = runs.groupby("method", sort=False)[yardstick]
    for line, (name, values) in enumerate(groups):
        colour = CHOSEN if name.startswith("chosen") else METHODS["uniform"]["color"]
        ax.plot(values, line + np.linspace(-0.15, 0.15, len(values)), ".", color=colour, alpha=0.7)
        ax.plot(values.median(), line, "k|", markersize=16)
    ax.set_yticks(range(len(groups)), [name.replace(", ", ",\n") for name, _ in groups])
    ax.set(xscale="log", ylim=(len(groups) - 0.5, -0.5))
    low, high = runs[yardstick].min(), runs[yardstick].max()
    ax.xaxis.set_major_locator(LogLocator() if high > 30 * low else LogLocator(subs=(1, 2, 5)))
    if high < 5 * low:
        ax.set_xscale("linear")
    ax.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())


def intervals(ax: Axes, ends: Array, truth: Array, colour: str) -> None:
    """Draw each run's interval relative to its true error, in order, and in black if it misses."""
    low, high = (ends / truth[:, None])[np.argsort(ends.prod(axis=1) / truth**2)].T
    colours = np.where((low > 1) | (high < 1), "black", colour).tolist()
    ax.vlines(np.arange(1, len(low) + 1), low, high, colors=colours, linewidth=0.5)
    ax.axhline(1, label="true error", **THEORY)
    ax.set(xlabel="runs, sorted", yscale="log")
    ax.yaxis.set(major_locator=LogLocator(subs=(1, 1.5, 2, 3, 5, 7)), minor_locator=NullLocator())
    ax.yaxis.set_major_formatter("{x:g}")


def _patches(ax: Axes, places: Array, **style: Any) -> PolyCollection:
    """Draw hexagons where there are rows, which is quick and small for any number of them."""
    return ax.hexbin(*places, gridsize=35 if places.shape[1] < 2000 else 60, linewidths=0.2, **style)
