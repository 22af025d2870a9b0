"""Array types, and the argument checks that every part shares."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Quoted, so that importing the package does not load numpy.random.
Seed: TypeAlias = "int | np.random.Generator | None"


def whole_number(name: str, value: object, *, least: int = 1, most: int | None = None) -> int:
    """Return `value` as an int, or raise a ValueError that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if most is not None and int(value) > most:
        raise ValueError(f"{name} is {int(value):,}, past the limit of {most:,}")
    return int(value)


def positive_number(name: str, value: object) -> float:
    """Return `value` as a float, or raise a ValueError that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}")
    return float(value)


def one_of(name: str, value: object, options: Collection[str]) -> None:
    """Raise a ValueError that lists the options, unless `value` is one of them."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")


def among(points: Array, others: Array) -> Array:
    """Tell which of `points` are also in `others`."""
    if not len(others):
        return np.zeros(len(points), bool)
    return np.isin(row_keys(points), row_keys(others))


def distinct(points: Array) -> tuple[Array, Array]:
    """Return where each distinct point first appears, in order, and each point's place in that list."""
    _, first, inverse = np.unique(row_keys(points), return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[inverse]


def in_blocks(rows: Array, width: int, cells: int = 100_000) -> list[Array]:
    """Split rows that each need `width` numbers into blocks of about `cells`, which fit the cache."""
    return np.array_split(rows, 1 + len(rows) * width // cells)


def read_only(array: Array) -> Array:
    """Return a copy that cannot be written to."""
    copy = np.array(array)
    copy.flags.writeable = False
    return copy


def row_keys(points: Array) -> Array:
    """Return a value for each point that can be sorted, and is equal only for equal points."""
    if points.ndim == 1:
        return points
    without_negative_zeros = np.ascontiguousarray(points + 0)
    return without_negative_zeros.view(f"S{points.shape[1] * points.itemsize}").ravel()
