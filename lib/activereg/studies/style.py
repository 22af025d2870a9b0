"""One look for every figure: a colour and marker for each method, starting from Okabe and Ito's."""

import logging
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

METHODS: dict[str, dict[str, Any]] = {
    "uniform": {"color": "#E69F00", "marker": "s", "label": "uniform"},
    "leverage": {"color": "#0072B2", "marker": "o", "label": "leverage"},
    "barrier": {"color": "#009E73", "marker": "^", "label": "randomised barrier"},
    "volume": {"color": "#CC79A7", "marker": "v", "label": "volume"},
    "pivotal": {"color": "#56B4E9", "marker": "P", "label": "pivotal"},
    "balanced": {"color": "#D55E00", "marker": "D", "label": "balanced (default)"},
    "deterministic": {"color": "#882255", "marker": "X", "label": "deterministic barrier"},
    "optimal": {"color": "#666666", "marker": "*", "label": "optimal design"},
    "ridge leverage": {"color": "#004488", "marker": "h", "label": "ridge leverage"},
    "lewis": {"color": "#117733", "marker": "p", "label": "Lewis weights"},
    "stratified": {"color": "#AA3377", "marker": "d", "label": "stratified"},
    "oracle": {"color": "#000000", "marker": "x", "label": "oracle"},
    "flexible": {"color": "#A50F15", "marker": "o", "label": "flexible fit"},
    # Stock learners on random rows.
    "ridge": {"color": "#997700", "marker": "<", "label": "ridge"},
    "forest": {"color": "#5AAE61", "marker": ">", "label": "forest"},
    "process": {"color": "#8073AC", "marker": "H", "label": "Gaussian process"},
}
THEORY: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.1}
# For curves that are not methods, so that a method's colour means one thing only.
SHADES = ["#332288", "#999933", "#AA4499", "#44AA99", "#777777"]

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": mpl.rcsetup.cycler(color=SHADES),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "image.cmap": "cividis",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
}


def use_style() -> None:
    """Apply the project's style to all later figures."""
    mpl.rcParams.update(_SETTINGS)
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on the dates in Matplotlib's fonts


def panels(*titles: str, height: float = 2.9, **options: Any) -> tuple[Figure, Any]:
    """Return a page-wide figure and its axes, one for each title, lettered if there are several."""
    are_several = len(titles) > 1
    figure, axes = plt.subplots(1, len(titles), figsize=(7.2 if are_several else 5.4, height), **options)
    for letter, title, ax in zip("abcdef", titles, figure.axes, strict=False):
        ax.set_title(f"({letter}) {title}" if are_several else title)
    return figure, axes


def band(ax: Axes, x: ArrayLike, trials: ArrayLike, method: str | None = None, **line: Any) -> None:
    """Draw the median of each row of `trials` against `x`, in a band from the 10th to the 90th percentile."""
    low, middle, high = np.quantile(np.asarray(trials), [0.1, 0.5, 0.9], axis=1, method="inverted_cdf")
    (drawn,) = ax.plot(x, middle, **(METHODS[method] if method else {}) | line)
    ax.fill_between(x, low, high, color=drawn.get_color(), alpha=0.15, linewidth=0)
