"""`select` and `fit` as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import add_dummy_feature
from sklearn.utils import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from activereg.arrays import Array, one_of, whole_number
from activereg.designs.design import Design
from activereg.designs.history import History
from activereg.designs.selection import select
from activereg.fitting.fit import METHODS, fit
from activereg.spaces.pool import Pool

ROUNDING = 1e-4  # to which the transformers of a pipeline repeat themselves


class ActiveRegressor(RegressorMixin, BaseEstimator):
    """Ask for the labels that matter, and fit them. X is the pool, and NaN in y marks an unlabelled row.

    Parameters
    ----------
    method : {"flexible", "assisted", "least_squares"}
        As in `activereg.fit`. The last two are linear.
    fit_intercept : bool
    random_state : int, RandomState or None
        The source of the queries' randomness. Fits have none.

    Attributes
    ----------
    model_ : Model
        The fit, with its error estimate. Its features are the intercept's 1, then the columns of X.

    Notes
    -----
    Rows that this object asked for keep their sampling weights while X stays the same. All other labels
    count as labels in hand, as they do for a clone.
    """

    # The history after each query, and a number for each row of the X that they were asked of.
    _histories: tuple[History, ...] = ()
    _fingerprint: Array = np.zeros(0)

    def __init__(
        self, method: str = "flexible", *, fit_intercept: bool = True, random_state: Any = None
    ) -> None:
        self.method = method
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def query(self, X: Any, y: Any, batch_size: int = 1) -> Array:
        """Return the positions of `batch_size` unlabelled rows to label next, or of all that are left.

        A batch that got no label is forgotten. In one that got some, the others count as failed runs,
        and are not asked for again.
        """
        one_of("method", self.method, METHODS)
        batch_size = whole_number("batch_size", batch_size)
        X, y = check_array(X, accept_sparse="csr", input_name="X"), _labels(y)
        check_consistent_length(X, y)
        pool, answered = Pool(self._features(X)), self._answered(X, y)
        after: Any = _labelled(pool, y, answered)
        seed = [check_random_state(self.random_state).randint(2**31), np.count_nonzero(~np.isnan(y))]
        if after is not None and self.method == "flexible":  # its labels may guide the batch
            after = fit(after, y[after.points], method=self.method)
        design = select(pool, batch_size, after=after, rng=np.random.default_rng(seed))
        self._histories, self._fingerprint = (*answered, design.history), _fingerprint(X)
        return design.new.copy()

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the labelled rows, so as to predict all rows of X and others like them."""
        X, y = validate_data(self, X, accept_sparse="csr"), _labels(y)
        check_consistent_length(X, y)
        design = _labelled(Pool(self._features(X)), y, self._answered(X, y))
        if design is None:
            raise ValueError("y is NaN in every row: label the rows that query(X, y, batch_size) names first")
        self.model_ = fit(design, y[design.points], method=self.method)
        return self

    def predict(self, X: Any) -> Array:
        """Predict each row's label."""
        features = self._new_features(X)
        return self.model_.predict(features)

    def predict_interval(self, X: Any) -> tuple[Array, Array]:
        """Return the ends of a 90% interval for each row's label."""
        features = self._new_features(X)
        return self.model_.predict_interval(features)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over the labelled rows."""
        y = _labels(y)
        weights = np.where(np.isnan(y), 0, 1 if sample_weight is None else sample_weight)
        return super().score(X, np.nan_to_num(y), weights)

    @property
    def coef_(self) -> Array:
        """The coefficients of the columns of X, for a linear method."""
        return self._linear_coef()[-self.n_features_in_ :]

    @property
    def intercept_(self) -> float:
        """The constant term, for a linear method."""
        coef = self._linear_coef()
        return float(coef[0]) if len(coef) > self.n_features_in_ else 0.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _linear_coef(self) -> Array:
        check_is_fitted(self)
        if self.model_.linear is not self.model_:
            raise AttributeError(
                "a flexible fit has no coefficients: see model_.linear, or use method='assisted'"
            )
        return self.model_.coef

    def _features(self, X: Any) -> Any:
        return add_dummy_feature(X) if self.fit_intercept else X

    def _new_features(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._features(validate_data(self, X, accept_sparse="csr", reset=False))

    def _answered(self, X: Any, y: Array) -> tuple[History, ...]:
        """Return the histories up to the last query that got a label; none if the rows have changed."""
        if len(self._fingerprint) != len(y):
            return ()
        if np.abs(_fingerprint(X) - self._fingerprint).max() > ROUNDING * self._fingerprint.std():
            return ()
        histories = self._histories
        while histories and np.isnan(y[_last_asked(histories[-1])]).all():
            histories = histories[:-1]
        return histories


def _last_asked(history: History) -> Array:
    return np.concatenate([batch.points for batch in history.batches[-history.latest :]])


def _labels(y: Any) -> Array:
    if np.ma.is_masked(y):
        y = np.ma.filled(y.astype(float), np.nan)
    y = column_or_1d(y, dtype=float, warn=True)
    assert_all_finite(y, allow_nan=True, input_name="y")
    return y


def _fingerprint(X: Any) -> Array:
    return X @ np.random.default_rng(0).standard_normal(X.shape[1])


def _labelled(pool: Pool, y: Array, histories: tuple[History, ...]) -> Design | None:
    """Return the design of all labelled rows, if there are any."""
    known = np.flatnonzero(~np.isnan(y))
    if not known.size:
        return None
    history = histories[-1] if histories else History((), known[:0])
    return Design.from_history(
        pool, history.with_labels(known).excluding(np.setdiff1d(history.chosen, known))
    )
