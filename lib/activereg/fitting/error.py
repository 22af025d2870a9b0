"""Estimate a fit's mean loss over all of D from the labels alone."""

from dataclasses import dataclass, replace

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.saving import Saved

LEVEL = 0.9
NORMAL_QUANTILE = 1.6448536269514722  # of (1 + LEVEL) / 2
# A sample that misses the rare large errors looks both smaller and steadier than it is. Skewed residuals
# betray such a tail, and raise the interval's upper end. The factor is calibrated on real tables.
TAIL_ALLOWANCE = 40
MAX_AVOIDABLE = 0.9  # of the error, so that the excess stays finite


@dataclass(frozen=True)
class Error(Saved):
    """Mean losses under D: with every label, what fewer labels add to it, and an interval for their sum."""

    best: float
    avoidable: float
    low: float
    high: float

    @property
    def total(self) -> float:
        """The fit's own mean loss."""
        return self.best + self.avoidable

    def split(self, avoidable: float) -> "Error":
        """Return the same total, of which so much is avoidable."""
        return replace(self, best=self.total - avoidable, avoidable=avoidable)


UNKNOWN = Error(np.nan, np.nan, 0, np.inf)


def estimate(
    design: Design,
    fitted_losses: Array,
    left_out_losses: Array,
    avoidable: float,
    residuals: Array | None = None,
) -> Error:
    """Estimate the mean loss, from each label's loss under the fit and under the fit to the other labels.

    A label stands for itself with the first, and for unlabelled points with the second. `avoidable` is the
    part of the mean that more labels would remove. Signed `residuals` of a squared loss show its tail.
    """
    from scipy.special import stdtrit

    weights, unlabelled = design.error_weights, unlabelled_share(design)
    if len(design) == design.space.size:
        exact = float(np.average(fitted_losses, weights=census_weights(design)))
        return Error(exact, 0.0, exact, exact)
    if len(design) < 3:
        return UNKNOWN
    losses = (1 - unlabelled) * fitted_losses + unlabelled * left_out_losses
    total = float(weights @ losses)
    if not total:
        return Error(0.0, 0.0, 0.0, np.inf if design.unrepresented_share else 0.0)

    # Variances of the estimate's logarithm: from sampling, from a tail not yet seen, and from the fit itself.
    deviations = (left_out_losses - weights @ left_out_losses) / total
    variance = unlabelled @ (weights * deviations) ** 2
    tail = 0.0
    if residuals is not None:
        if_normal = 2 * unlabelled @ weights**2
        variance = max(variance, if_normal)
        tail = if_normal * (TAIL_ALLOWANCE * _asymmetry(weights, residuals)) ** 2
    avoidable = min(avoidable, MAX_AVOIDABLE * total)
    variance += 2 * (avoidable / total) ** 2 / min(design.space.rank, len(design))
    degrees_of_freedom = max(1 / np.sum(weights**2) - 1, 1)
    down, up = stdtrit(degrees_of_freedom, (1 + LEVEL) / 2) * np.sqrt([variance, variance + tail])
    high = np.inf if design.unrepresented_share else _upper_end(total, up)
    return Error(total - avoidable, avoidable, total * np.exp(-down), high)


def of_predictor(design: Design, fitted: Array, left_out: Array, avoidable_share: float) -> Error:
    """Estimate a flexible fit's mean squared error, from its own residuals and its leave-one-out ones.

    With every row labelled, only new rows are left to predict, so the error is theirs.
    """
    squares = left_out**2
    if len(design) == design.space.size:
        total = squares.mean()
        deviation = squares.std() / (total + 1e-300) / np.sqrt(len(design))
        found = widened(Error(total, 0, total, total), deviation, deviation)
    else:
        found = estimate(design, fitted**2, squares, 0, left_out)
    return found.split(avoidable_share * found.total)


def widened(error: Error, down: float, up: float) -> Error:
    """Add an independent uncertainty to each end, given as a standard deviation of the error's logarithm."""
    total = error.total
    if not 0 < error.low <= total:
        return error
    below = np.hypot(np.log(total / error.low), NORMAL_QUANTILE * down)
    above = np.hypot(np.log(error.high / total), NORMAL_QUANTILE * up)
    return replace(error, low=total * np.exp(-below), high=_upper_end(total, above))


def unbounded_if_alike(error: Error, design: Design, labels: Array) -> Error:
    """Take away the interval's upper end if all labels are alike, as they are when a rare event is missed."""
    if (labels == labels[0]).all() and len(design) != design.space.size:
        return replace(error, high=np.inf)
    return error


def unlabelled_share(design: Design) -> Array:
    """Return the part of each point's weight that stands for other points than itself."""
    return np.maximum(1 - design.space.point_mass / design.error_weights, 0)


def census_weights(design: Design) -> Array:
    """Return the weights of a design that holds every row: equal, unless the user gave their own."""
    return design.weights if "weighted" in design.status else np.ones(len(design))


def residual_bound(design: Design, residuals: Array) -> float:
    """Return what 90% of the residuals under D stay within, from the leave-one-out ones (jackknife)."""
    from scipy.special import stdtrit

    weights, sizes = design.error_weights, np.abs(residuals)
    effective = 1 / np.sum(weights**2)
    level = LEVEL * (1 + 1 / effective) - 0.5 / effective  # the half undoes the rounding up to a label
    if level > 1 - 1 / effective / 2:  # too few labels for a quantile
        return float(stdtrit(max(effective - 1, 1), (1 + LEVEL) / 2) * np.sqrt(weights @ sizes**2))
    return float(np.quantile(sizes, level, weights=weights, method="inverted_cdf"))


def missed_share(count: int) -> float:
    """Return how common a kind of row can be, and yet be missed by `count` labels in a tenth of runs."""
    return 1 - (1 - LEVEL) ** (1 / count)


def _upper_end(total: float, logarithm: float) -> float:
    """A million times the estimate says no more than infinity does."""
    return total * np.exp(logarithm) if logarithm < np.log(1e6) else np.inf


def _asymmetry(weights: Array, residuals: Array) -> float:
    """Return a robust skewness from 0 to 1: the residuals' imbalance in signs, times that in squares."""
    signs, squares = np.sign(residuals), np.abs(residuals) ** 2
    return np.abs((weights @ signs) * (weights @ (signs * squares))) / max(weights @ squares, 1e-300)
