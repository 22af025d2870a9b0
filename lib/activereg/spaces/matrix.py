"""A user's table of numbers, checked, and read as floats without losing digits."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.saving import Saved
from activereg.spaces import blocks
from activereg.spaces.blocks import is_dask, is_sparse

MAX_ROWS = 200_000_000
MAX_COLUMNS = 5_001  # a table of 5,000 columns, and an intercept
COPIED_CELLS = 2**21  # 16 MB of floats
CENTRING_ROWS = 127
SAFE_EXPONENT = 200  # Sums of squares of numbers within 2^±200 neither overflow nor underflow.
MAX_DENSITY = 0.03  # Sparse products beat dense ones below about this share of non-zeros.
NARROW = 16  # NumPy's loops are quicker down the columns of a block that has no more.
BUFFER_CELLS = 128  # NumPy's own, larger buffer slows the subtraction into strided rows.


class Columns:
    """A store for a DataFrame's columns, each of its own dtype: a common one could round them."""

    def __init__(self, arrays: list[Array]) -> None:
        self.arrays = arrays
        self.shape = (len(arrays[0]), len(arrays))
        self.dtype = np.result_type(*arrays)

    def __getitem__(self, rows: Any) -> "Columns":
        return Columns([array[rows] for array in self.arrays])


@dataclass(frozen=True)
class Shift(Saved):
    """The change of columns z = x / unit − centre. Units are powers of two, so dividing is exact."""

    centre: Array
    unit: Array

    @cached_property
    def _is_rescaled(self) -> bool:
        return bool((self.unit != 1).any())

    def __call__(self, block: Any) -> Array:
        """Return the dense matrix [1, z]."""
        block = blocks.dense(block)
        count, width = block.shape
        by_rows = isinstance(block, np.ndarray) and width > NARROW and block.strides[0] > block.strides[1]
        order: Any = "C" if by_rows else "F"
        dtype = complex if np.iscomplexobj(block) or np.iscomplexobj(self.centre) else float
        shifted = np.empty((count, width + 1), dtype, order)
        shifted[:, 0] = 1
        pieces = enumerate(block.arrays) if isinstance(block, Columns) else [(slice(None), block)]
        with np.errstate():  # which also restores the buffer's size
            np.setbufsize(BUFFER_CELLS)
            for place, values in pieces:
                self._subtract(values, place, shifted[:, 1:][:, place], order)
        return shifted

    def _subtract(self, values: Array, place: int | slice, out: Array, order: Any) -> None:
        centre, unit, low_bits = self.centre[place], self.unit[place], None
        if values.dtype.kind in "iu" and values.itemsize == 8 and np.abs(centre).max() > 2**52:
            low_bits = values & 2047  # The other 53 bits fit a float.
            values = values - low_bits
        if self._is_rescaled:
            values = values / unit
        np.subtract(values, centre, out=out, order=order, dtype=out.dtype)
        if low_bits is not None:
            out += low_bits / unit

    def for_products(self, block: Any) -> Any:
        """Return [1, z], still sparse if it has few non-zeros."""
        if not is_sparse(block) or self._is_rescaled:
            return self(block)
        count, width = block.shape
        if block.nnz + count * (1 + np.count_nonzero(self.centre)) > MAX_DENSITY * count * width:
            return self(block)
        from scipy import sparse

        ones = sparse.csr_array(np.ones((count, 1)))
        return sparse.hstack([ones, block - ones @ sparse.csr_array(self.centre[None])], format="csr")


class Matrix:
    """Rows of numbers: an array, list, DataFrame, memory map, SciPy sparse matrix or Dask array.

    Attributes
    ----------
    store
        The rows, as `blocks` reads them.
    columns : list or None
        A DataFrame's column names.
    """

    def __init__(self, X: Any, name: str) -> None:
        self.name = name
        self.columns = list(X.columns) if is_frame(X) else None
        self.store = _store(X, name)
        self.size, self.width = self.store.shape

    def detach(self) -> None:
        """Copy a small matrix, so that its owner may change it."""
        if self.size * self.width <= COPIED_CELLS and not is_dask(self.store):
            self.store = deepcopy(self.store)

    def precision(self) -> Array:
        """Return the relative spacing of each column's dtype: 0 for integers, which are exact."""
        arrays = self.store.arrays if isinstance(self.store, Columns) else [self.store]
        spacing = [float(np.finfo(array.dtype).eps) if array.dtype.kind in "fc" else 0.0 for array in arrays]
        return np.broadcast_to(spacing, self.width)

    def median_shift(self, unit: Array) -> Shift:
        """Centre each column on the median of its first rows, which keeps zeros and constants exact."""
        head = as_floats(blocks.take(self.store, np.arange(min(self.size, CENTRING_ROWS))))
        return Shift(np.sort(head, axis=0)[len(head) // 2] / unit, unit)

    def units(self) -> Array:
        """Return powers of two that keep squares in a float's range: usually 1. Refuses blanks. One pass."""
        largest = blocks.fold(self.store, _largest, np.maximum)
        self.refuse_blanks(largest)
        exponents = np.frexp(largest)[1] - 1
        return np.where(np.abs(exponents) > SAFE_EXPONENT, np.ldexp(1.0, exponents), 1)

    def whole_columns(self) -> Array:
        """Tell which columns hold only whole numbers that their dtype cannot have rounded. One pass."""
        return blocks.fold(self.store, partial(_whole, self.precision()), np.logical_and)

    def refuse_blanks(self, summary: Array) -> None:
        """Name the first blank or infinite cell, if this summary of the cells shows that there may be one."""
        if np.isfinite(summary).all():
            return
        first = blocks.per_row(self.store, _first_blank)
        if (first >= 0).any():
            row = np.argmax(first >= 0)
            column = (self.columns or range(self.width))[first[row]]
            raise ValueError(f"{self.name} has a blank or infinite value in row {row}, column {column!r}")


def is_frame(X: Any) -> bool:
    """Tell a DataFrame, without importing pandas."""
    return hasattr(X, "iloc") and hasattr(X, "columns")


def as_floats(block: Any) -> Array:
    """Return a block as a dense array of floats, or of complex numbers."""
    width = block.shape[1]
    return Shift(np.zeros(width), np.ones(width))(block)[:, 1:]


def _store(X: Any, name: str) -> Any:
    if hasattr(X, "to_dask_array"):
        raise ValueError(f"{name} is a Dask DataFrame or Series: give {name}.to_dask_array(lengths=True)")
    if not hasattr(X, "shape"):
        X = _numbers(X, name)
    if is_dask(X) and np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    _check_shape(X.shape, name)
    if is_frame(X):
        dtype, *others = set(X.dtypes)
        if others or not isinstance(dtype, np.dtype) or dtype.kind not in "biufc":
            return Columns([_numbers(column, f"column {label!r} of {name}") for label, column in X.items()])
        return X.to_numpy()
    if not is_sparse(X) and not is_dask(X):
        X = _numbers(X, name)
    if X.dtype.kind not in "biufc":
        raise ValueError(f"{name} must hold numbers, not {X.dtype}")
    if X.ndim == 1:
        X = X.reshape(-1, 1)
    if is_dask(X) and X.numblocks[1] > 1:
        return X.rechunk({0: "auto", 1: -1})
    return X.tocsr() if is_sparse(X) else X


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) not in (1, 2):
        raise ValueError(f"{name} must have rows and columns, not the shape {shape}")
    if shape[1:] == (0,):
        raise ValueError(f"{name} has no columns")
    for count, most, what in zip(shape, (MAX_ROWS, MAX_COLUMNS), ("rows", "columns"), strict=False):
        if count > most:
            raise ValueError(f"{name} has {count:,} {what}, past the limit of {most:,}")


def _numbers(X: Any, name: str) -> Array:
    """Return an array in which None, pandas' NA and masked cells are NaN, and no cell is text."""
    if hasattr(X, "iloc"):  # a Series
        if X.dtype.kind not in "biufc" and X.dtype != object:
            raise ValueError(f"{name} holds {X.dtype}, not numbers: encode it first, or leave it out")
        if np.asarray(X).dtype == object:
            X = X.to_numpy(na_value=np.nan)
    try:
        array = np.asarray(blocks.dense(X))
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length") from error
    if array.dtype.kind not in "OSU":
        return array
    cells = np.asarray(blocks.dense(X), dtype=object)
    for place, cell in np.ndenumerate(cells):
        if cell is not None and not hasattr(cell, "__float__") and not isinstance(cell, complex):
            where = ", ".join(f"{axis} {at}" for axis, at in zip(["row", "column"], place, strict=False))
            raise ValueError(f"{name} must hold numbers, not {cell!r:.40} ({where or 'not a table'})")
    array = np.array(cells.tolist())
    if array.dtype.kind in "biufc":
        return array
    return cells.astype(complex if any(isinstance(cell, complex) for cell in cells.flat) else float)


def _largest(block: Any) -> Array:
    if is_sparse(block) and block.shape[0]:
        return abs(block.astype(np.result_type(block.dtype, float))).max(axis=0).toarray().ravel()
    values = as_floats(block)
    return np.abs(values, out=values).real.max(axis=0, initial=0)


def _whole(precision: Array, block: Any) -> Array:
    values = as_floats(block)
    return ((values == values.round()) & (np.abs(values) * precision <= 2)).all(axis=0)


def _first_blank(block: Any) -> Array:
    blank = ~np.isfinite(as_floats(block))
    return np.where(blank.any(axis=1), blank.argmax(axis=1), -1)
