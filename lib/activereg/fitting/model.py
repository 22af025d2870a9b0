"""A fitted model: its predictions, and what the labels tell of its error."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from activereg import saving
from activereg.arrays import Array, whole_number
from activereg.designs.design import Design
from activereg.fitting.advice import LearningCurve, learning_curve
from activereg.fitting.error import LEVEL, NORMAL_QUANTILE, Error, missed_share
from activereg.fitting.sandwich import least_squares_solution
from activereg.fitting.solution import Solution
from activereg.spaces.base import Space
from activereg.spaces.blocks import in_threads, threads_on_blocks


@dataclass(frozen=True)
class Summary(saving.Saved):
    """What a model keeps of one target's solution. Bounds are the half-widths of 90% intervals."""

    error: Error
    coef_bound: Array
    residual_bound: float
    predictor: Any


class Model(saving.Saved):
    """What `fit` returns. It predicts, pickles and saves without the pool.

    The errors are estimates, from the labels alone, over the whole pool (or under D). With several targets,
    each is an array. They are NaN if the labels are too few to tell.

    Attributes
    ----------
    design : Design
        The one link to the pool. A model that was saved or pickled keeps only its `history`.
    labels : ndarray
    coordinates : ndarray
        The linear fit in the space's orthonormal basis.
    loss : str
    """

    _SAVED = ("labels", "units", "coordinates", "loss", "linear_model", "history")
    _DERIVED = ("function", "coef", "summaries", "curve", "tau")

    def __init__(
        self,
        design: Design,
        labels: Array,
        units: Array,
        coordinates: Array,
        loss: str = "squared",
        linear: "Model | None" = None,
    ) -> None:
        self.design, self.history = design, design.history
        self.labels, self.units = labels, units
        self.coordinates, self.loss, self.linear_model = coordinates, loss, linear

    @classmethod
    def of(
        cls, design: Design, labels: Array, units: Array, solutions: list[Solution], **options: Any
    ) -> Self:
        """Return the model of solutions for the `targets`."""
        by_target = np.transpose([solution.coordinates for solution in solutions]) * units
        model = cls(design, labels, units, by_target.reshape(-1, *labels.shape[1:]), **options)
        model.solutions = solutions
        return model

    @property
    def linear(self) -> "Model":
        """The linear model beside a flexible one. A linear model gives itself."""
        return self.linear_model or self

    @cached_property
    def solutions(self) -> list[Solution]:
        """Each target's fit in `units`, with its leave-one-out residuals. A saved model has none.

        Studies make thousands of the paper's fits, so those are assessed only here, when that is asked for.
        """
        design = self.design
        return [least_squares_solution(design, y, design.weights) for y in targets(self.labels, self.units)]

    @cached_property
    def coef(self) -> Array:
        """The linear fit's coefficients, with a column for each target if there are several."""
        return self.design.space.coefficients(self.coordinates)

    @property
    def coef_interval(self) -> tuple[Array, Array]:
        """A 90% interval for each coefficient of the best linear fit to the whole pool."""
        bound = self._columns([summary.coef_bound for summary in self.linear.summaries])
        if np.iscomplexobj(self.coef):
            bound = bound * (1 + 1j)
        return self.coef - bound, self.coef + bound

    def predict(self, X: Any, inputs: Any = None) -> Array:
        """Predict at rows of features like the pool's, or at points of a continuous space.

        A flexible model also needs their `inputs`, if the pool was given any.
        """
        if self.linear_model:
            return self._by_blocks("predict", X, inputs)
        if self.loss == "logistic":
            from scipy.special import expit

            return expit(self.function(X))
        return self.function(X)

    def predict_interval(self, X: Any, inputs: Any = None) -> tuple[Array, Array]:
        """Return the ends of a 90% interval for each row's label."""
        return self.predict_with_interval(X, inputs)[1:]

    def predict_with_interval(self, X: Any, inputs: Any = None) -> tuple[Array, Array, Array]:
        """Return the predictions and the ends of their intervals, in about the time of either."""
        if self.linear_model:
            predicted, low, high = self._by_blocks("interval", X, inputs)
            return predicted, low, high
        predicted = self.predict(X)
        if self.loss == "logistic":  # both outcomes, unless one alone is that likely
            return (
                predicted,
                np.where(predicted >= LEVEL, 1.0, 0.0),
                np.where(predicted > 1 - LEVEL, 1.0, 0.0),
            )
        bound = self._columns([summary.residual_bound for summary in self.summaries])
        if np.iscomplexobj(predicted):
            bound = bound * (1 + 1j)
        return predicted, predicted - bound, predicted + bound

    @property
    def error(self) -> Any:
        """The error in the fit's own loss: the RMSE, the mean absolute error or the mean log loss."""
        return self._measure(lambda error: error.total)

    @property
    def error_interval(self) -> tuple[Any, Any]:
        """A 90% interval for `error`. It has no upper end if some rows may be unlike every labelled one."""
        return self._measure(lambda error: error.low), self._measure(lambda error: error.high)

    @property
    def best_error(self) -> Any:
        """The error that would be left with every point labelled."""
        return self._measure(lambda error: error.best)

    def error_after(self, more: int) -> Any:
        """Forecast `error` once `more` points have been added by ``select(..., after=...)``."""
        count = len(self.labels)
        now, later = self.curve.excess(count + np.array([0, whole_number("more", more, least=0)]))
        return self._measure(lambda error: error.best + error.avoidable * later / max(now, 1e-300))

    @property
    def excess(self) -> Any:
        """This fit's mean loss over the best fit's, minus 1."""
        ratios = [summary.error.avoidable / max(summary.error.best, 1e-300) for summary in self.summaries]
        return np.array(ratios) if self.labels.ndim == 2 else float(ratios[0])

    @property
    def rmse(self) -> Any:
        """`error`, for the squared loss."""
        return self._squared().error

    @property
    def rmse_interval(self) -> tuple[Any, Any]:
        """`error_interval`, for the squared loss."""
        return self._squared().error_interval

    @property
    def best_rmse(self) -> Any:
        """`best_error`, for the squared loss."""
        return self._squared().best_error

    def rmse_after(self, more: int) -> Any:
        """`error_after`, for the squared loss."""
        return self._squared().error_after(more)

    @property
    def mean(self) -> Any:
        """The mean prediction under the inputs' laws."""
        from activereg.fitting import sensitivity

        return sensitivity.mean(self)

    @property
    def variance(self) -> Any:
        """The variance of the prediction under the inputs' laws."""
        from activereg.fitting import sensitivity

        return sensitivity.variance(self)

    @cached_property
    def sobol_indices(self) -> Any:
        """Each input's share of `variance`: alone (`first`), and together with the others (`total`)."""
        from activereg.fitting import sensitivity

        return sensitivity.sobol_indices(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `load`. It replaces an earlier model, and no other file."""
        saving.save(self, path)

    def __repr__(self) -> str:
        kind = "flexible" if self.linear_model else f"rank {len(self.coordinates):,}"
        head = f"Model: {kind}, fitted to {len(self.labels):,} labels"
        if np.isnan(self.error).any():
            return f"{head}, which cannot tell its error"
        name = {"squared": "RMSE", "absolute": "mean absolute error", "logistic": "log loss"}[self.loss]
        low, high = self.error_interval
        lines = [head, f"{name} {_shown(self.error)} (90% interval {_shown(low)} to {_shown(high)})"]
        if (self.labels == self.labels[0]).all() and np.isinf(high).any():
            lines.append(
                f"all labels are alike, but up to {missed_share(len(self.labels)):.1%} of rows may differ"
            )
        elif np.isinf(high).any():
            lines.append("the labels are too few, or some rows are unlike them all: see design.unrepresented")
        else:
            lines.append(f"with every label, about {_shown(self.best_error)}")
        return "\n  ".join(lines)

    # What `select` asks of its argument `after`.

    def belongs_to(self, space: Space) -> bool:
        """Tell whether a space has the same points and functions as the one that was fitted."""
        points = self.history.points
        if (space.rank, space.size) != (self.curve.rank, self.curve.size):
            return False
        return np.allclose(space.tau(points), self.tau, rtol=1e-4)

    def next_sampler(self, space: Space) -> Any:
        """Return a sampler that uses this model's labels, or None if the default serves as well."""
        if self.loss != "squared":
            from activereg.fitting.losses.sampler import next_sampler
        elif self.linear_model:
            from activereg.fitting.emulator.sampler import next_sampler
        else:
            return None
        if "design" in vars(self):
            return next_sampler(self)
        return next_sampler(self.restored(vars(self) | {"design": Design.from_history(space, self.history)}))

    # What is saved in the pool's place.

    @cached_property
    def function(self) -> Any:
        """The linear fit, as a function of new rows."""
        return self.design.space.function(self.coordinates)

    @cached_property
    def summaries(self) -> list[Summary]:
        """A summary for each target."""
        with threads_on_blocks():
            return [_summary(self.design, solution) for solution in self.solutions]

    @cached_property
    def curve(self) -> LearningCurve:
        """How the excess falls with more labels."""
        return learning_curve(self.design.space)

    @cached_property
    def tau(self) -> Array:
        """τ at the labelled points, by which the space is known again."""
        return self.design.space.tau(self.history.points)

    def saved_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._SAVED + self._DERIVED}

    @classmethod
    def restored(cls, fields: dict[str, Any]) -> Self:
        model = cls.__new__(cls)
        vars(model).update(fields)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return self.saved_fields()

    def _by_blocks(self, action: str, X: Any, inputs: Any) -> Array:
        """Call a method of each target's predictor on the rows, a block at a time."""
        linear = self.function(X).reshape(-1, len(self.summaries)) / self.units
        predictors = [getattr(summary.predictor, action) for summary in self.summaries]

        def numbered_blocks() -> Iterator[tuple[int, Array]]:
            start = 0
            for block in self.function.blocks(X, inputs):
                yield start, block
                start += len(block)

        def run(numbered: tuple[int, Array]) -> Array:
            start, block = numbered
            columns = linear[start : start + len(block)].T
            return np.array([call(column, block) for call, column in zip(predictors, columns, strict=True)])

        with threads_on_blocks():
            by_target = np.concatenate(list(in_threads(run, numbered_blocks())), axis=-1)
        return self._columns(list(by_target))

    def _columns(self, by_target: list) -> Any:
        """Put the targets along the last axis, in the labels' units."""
        values = np.stack(by_target, axis=-1) * self.units
        return values if self.labels.ndim == 2 else values[..., 0]

    def _measure(self, part: Callable[[Error], float]) -> Any:
        losses = np.array([part(summary.error) for summary in self.summaries])
        errors = self._columns(list(np.sqrt(losses) if self.loss == "squared" else losses))
        return errors if errors.ndim else float(errors)

    def _squared(self) -> Self:
        if self.loss != "squared":
            raise ValueError(
                f"a fit in {self.loss} loss has no RMSE: use error, error_interval and error_after"
            )
        return self


def targets(labels: Array, units: Array) -> list[Array]:
    """Return each column of the labels, divided by its unit."""
    return list(labels.reshape(len(labels), -1).T / units[:, None])


def _summary(design: Design, solution: Solution) -> Summary:
    to_coef = design.space.coefficients(np.eye(design.space.rank))
    largest = np.maximum(np.abs(to_coef).max(axis=1), 1e-300)  # so that no square overflows
    to_coef = to_coef / largest[:, None]
    variances = np.einsum("ij,ij->i", to_coef @ solution.covariance, to_coef.conj()).real
    coef_bound = NORMAL_QUANTILE * largest * np.sqrt(np.maximum(variances, 0))
    bound = solution.residual_bound(design)
    return Summary(solution.error, np.nan_to_num(coef_bound, nan=np.inf), bound, solution.predictor)


def _shown(values: Any) -> str:
    return ", ".join(f"{value:.4g}" for value in np.atleast_1d(values))
