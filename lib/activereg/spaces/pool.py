"""The span of a table's columns, with its rows equally likely."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from activereg.arrays import Array
from activereg.spaces import blocks
from activereg.spaces.base import Candidates, Space
from activereg.spaces.matrix import Matrix
from activereg.spaces.rows import Layout, RowFunction
from activereg.spaces.span import Span, find_span, squared_norms

# A wider pool finds its span only when that is needed, which a budget under the rank can avoid.
LAZY_WIDTH = 256


class Analysis(NamedTuple):
    """What the passes over X find."""

    span: Span
    leverage: Array


class Pool(Space):
    """The linear functions of the columns of X, with D uniform on its n rows.

    Parameters
    ----------
    X : array, list, DataFrame, memory map, SciPy sparse matrix or Dask array
        n × d features as given, with no hidden intercept: real or complex, of any rank, units or dtype.
        Points are row positions from 0, whatever a DataFrame's index.
    inputs : the same kinds, optional
        The n × k raw coordinates behind X, if X is an expansion of them such as a polynomial's terms.
        The default `select` and `fit` expect rows with near inputs to have near labels.

    Attributes
    ----------
    size : int
        The number n of rows.
    columns : list or None
        The names of a DataFrame's columns.

    Notes
    -----
    Takes O(n d² + d³) time in two passes over X, or three if its columns are nearly dependent, and
    O(n + d²) memory. An X of over two million cells is not copied, and must not change: the pool raises
    a ValueError when it reads a row whose leverage is no longer the same.

    Examples
    --------
    >>> Pool([[1, 0], [1, 1], [1, 2], [1, 3]]).leverage
    array([0.7, 0.3, 0.3, 0.7])
    """

    size: int

    def __init__(self, X: Any, inputs: Any = None) -> None:
        self._X = Matrix(X, "X")
        self._inputs = self._X if inputs is None else Matrix(inputs, "inputs")
        self.size, self.columns = self._X.size, self._X.columns
        if not self.size:
            raise ValueError("X has no rows")
        if self._inputs.size != self.size:
            raise ValueError(f"inputs has {self._inputs.size:,} rows, but X has {self.size:,}")
        for matrix in {self._X, self._inputs}:
            matrix.detach()
        with blocks.threads_on_blocks():
            self._unit = self._X.units() if self.width > LAZY_WIDTH else self._span.shift.unit
            self._input_unit = self._unit if inputs is None else self._inputs.units()

    @property
    def width(self) -> int:
        return self._X.width

    @property
    def rank(self) -> int:  # type: ignore[override]
        """The number of columns that are independent beyond the rounding of their dtype."""
        return len(self._span.kept)

    @property
    def leverage(self) -> Array:
        """The diagonal of X (X*X)⁺ X*, which is τ / n and sums to `rank`. Read-only."""
        return self._analysis.leverage

    @cached_property
    def _analysis(self) -> Analysis:
        with blocks.threads_on_blocks():
            span = find_span(self._X)
            leverage = blocks.per_row(self._X.store, span.tau)
        leverage /= self.size
        np.minimum(leverage, 1, out=leverage)
        leverage.flags.writeable = False
        return Analysis(span, leverage)

    @property
    def _span(self) -> Span:
        return self._analysis.span

    def rank_exceeds(self, count: int) -> bool:
        if count >= min(self.width, self.size):
            return False
        if "_analysis" not in vars(self):  # a few rows usually settle it
            rows = self.features(np.sort(self.sample(2 * count + 20, np.random.default_rng(0))))
            if np.linalg.matrix_rank(rows @ rows.T, rtol=1e-9, hermitian=True) > count + 1:
                return True
        return self.rank > count

    @cached_property
    def loadings(self) -> Array:
        return self._span.loadings()

    @cached_property
    def _second_moments(self) -> Array:
        return self._span.second_moments()

    def __repr__(self) -> str:
        return (
            f"Pool({self.size:,} rows × {self._X.width:,} columns, rank {self.rank:,}, "
            f"largest leverage {self.max_tau / self.rank:,.1f} × the mean)"
        )

    @cached_property
    def max_tau(self) -> float:
        return float(self.size * self.leverage.max())

    def as_points(self, points: Any, name: str = "points") -> Array:
        rows = np.atleast_1d(list(points) if isinstance(points, set | frozenset) else points)
        if rows.dtype == bool:
            raise ValueError(f"{name} must be row positions, not a mask: use np.flatnonzero(mask)")
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise ValueError(f"{name} must be a list of whole row positions, not {rows.dtype} {rows.shape}")
        outside = rows[(rows < 0) | (rows >= self.size)]
        if outside.size:
            raise ValueError(f"{name} has row {outside[0]}, but positions run from 0 to {self.size - 1}")
        return rows.astype(np.intp)

    def basis(self, points: Array) -> Array:
        basis = self._span.basis(blocks.take(self._X.store, points))
        tau, now = self.tau(points), squared_norms(basis)
        same = np.abs(now - tau) <= (1e-8 + 1e-13 * self._span.condition) * (1 + tau)
        if not same.all():
            row = points[np.argmin(same)]
            raise ValueError(f"row {row} of X has changed since the pool was built: build a new Pool")
        return basis

    def tau(self, points: Array) -> Array:
        return self.size * self.leverage[points]

    def features(self, points: Array) -> Array:
        return self._layout.floats(blocks.take(self._X.store, points))

    def inputs(self, points: Array) -> Array:
        return (self._input_layout or self._layout).floats(blocks.take(self._inputs.store, points))

    def sample(self, count: int, rng: "np.random.Generator") -> Array:
        return rng.integers(self.size, size=count)

    def sample_leverage(self, count: int, rng: "np.random.Generator") -> Array:
        return np.searchsorted(self._cumulative, rng.random(count), side="right")

    def candidates(self, count: int, rng: "np.random.Generator") -> Candidates:
        return Candidates(np.arange(self.size), np.full(self.size, 1 / self.size), self.size * self.leverage)

    def coefficients(self, coordinates: Array) -> Array:
        return self._span.evaluator(coordinates).coefficients()

    def evaluate(self, X: Any, coordinates: Array) -> Array:
        return self.function(coordinates)(X)

    def function(self, coordinates: Array) -> Any:
        return RowFunction(self._span.evaluator(coordinates), self._layout, self._input_layout)

    @cached_property
    def _cumulative(self) -> Array:
        total = np.cumsum(self.leverage)
        return total / total[-1]

    @cached_property
    def _layout(self) -> Layout:
        return Layout.of(self._X, self._unit)

    @cached_property
    def _input_layout(self) -> Layout | None:
        return None if self._inputs is self._X else Layout.of(self._inputs, self._input_unit)
