"""A function of a pool's columns, applied to new rows without the pool."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.saving import Saved
from activereg.spaces import blocks
from activereg.spaces.matrix import Matrix, Shift, is_frame
from activereg.spaces.span import Evaluator


@dataclass(frozen=True)
class Layout(Saved):
    """The names of a matrix's columns, if it has any, and the shift under which they are safe as floats."""

    columns: list | None
    shift: Shift

    @classmethod
    def of(cls, matrix: Matrix, unit: Array) -> "Layout":
        """Leave the columns as they are, but for offsets and units at which floats would fail."""
        centre = matrix.median_shift(unit).centre
        return cls(matrix.columns, Shift(np.where(np.abs(centre) > 2**40, centre, 0), unit))

    def floats(self, block: Any) -> Array:
        """Return a block as dense, real columns."""
        rows = self.shift(block)[:, 1:]
        return np.hstack([rows.real, rows.imag]) if np.iscomplexobj(rows) else rows

    def matched(self, X: Any, name: str) -> Matrix:
        """Return new rows with these columns. A DataFrame's are found by name."""
        if self.columns is not None and is_frame(X) and list(X.columns) != self.columns:
            for column in self.columns:
                if column not in X.columns:
                    raise ValueError(f"{name} has no column {column!r}")
            if len(set(self.columns)) < len(self.columns):
                raise ValueError(f"the pool has columns of the same name, so {name} must have them in order")
            X = X[self.columns]
        matrix, width = Matrix(X, name), len(self.shift.centre)
        if matrix.width != width:
            shape = f"{matrix.size:,} × {matrix.width}"
            raise ValueError(f"{name} is {shape}, but needs a row of {width} columns for each prediction")
        return matrix


@dataclass(frozen=True)
class RowFunction(Saved):
    """A member of a pool's span, with the layout of the pool's X and of its inputs, if it had any."""

    evaluator: Evaluator
    layout: Layout
    input_layout: Layout | None

    def __call__(self, X: Any) -> Array:
        matrix = self.layout.matched(X, "X")
        with blocks.threads_on_blocks():
            values = blocks.per_row(matrix.store, self.evaluator)
        matrix.refuse_blanks(values)
        return values

    def blocks(self, X: Any, inputs: Any = None) -> Iterator[Array]:
        """Yield the inputs of new rows, a few at a time. They are X itself, unless the pool had others."""
        layout, matrix = self.layout, self.layout.matched(X, "X")
        if self.input_layout:
            if inputs is None:
                raise ValueError("the pool was given inputs, so this model needs them too: pass inputs=")
            layout, rows = self.input_layout, matrix.size
            matrix = layout.matched(inputs, "inputs")
            if matrix.size != rows:
                raise ValueError(f"inputs has {matrix.size:,} rows, but X has {rows:,}")
        for block in blocks.each(matrix.store):
            places = layout.floats(block)
            matrix.refuse_blanks(places)
            yield places
