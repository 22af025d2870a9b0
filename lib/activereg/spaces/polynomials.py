"""Polynomials of bounded total degree on a continuous domain."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from scipy.linalg import hankel

from activereg.arrays import Array, in_blocks, whole_number
from activereg.saving import Saved
from activereg.spaces.base import Candidates, Space
from activereg.spaces.blocks import per_row
from activereg.spaces.laws import Law, Mixtures, QuantileTable
from activereg.spaces.matrix import Matrix, as_floats
from activereg.spaces.span import squared_norms

MAX_RANK = 5_000
MAX_VARIABLES = 100
BLOCK = 2**19  # numbers at a time
MIN_ROWS = 512  # in a block, as the recurrence makes a call for each degree


@dataclass(frozen=True, eq=False)
class Expansion(Saved):
    """A polynomial, by its coordinates in the orthonormal basis of `Polynomials`."""

    laws: list[Law]
    exponents: Array
    coordinates: Array

    def __call__(self, X: Any) -> Array:
        return np.concatenate(
            [_basis(self.laws, self.exponents, x) @ self.coordinates for x in self.blocks(X)]
        )

    def blocks(self, X: Any, inputs: Any = None) -> Iterator[Array]:
        """Yield the points X, a few at a time."""
        yield from _blocks(_as_rows(X, len(self.laws), "X"), len(self.exponents))


class Polynomials(Space):
    """Polynomials of total degree at most `degree` in `dim` independent variables.

    Parameters
    ----------
    degree, dim : int
        The space has rank d = C(degree + dim, dim), at most 5,000.
    measure : {"uniform", "chebyshev", "gaussian"}, a SciPy distribution, or a list with one for each variable
        Each variable's law under D. The names mean uniform on [−1, 1], density 1 / (π √(1 − x²)) there, and
        standard normal. Points are in the distributions' own units, and a list sets `dim`.

    Attributes
    ----------
    exponents : array, d × dim
        Basis function j is Π_i p_k(x_i) with k = exponents[j, i], where p_k is the orthonormal polynomial of
        degree k under that variable's law: Legendre's, Chebyshev's or Hermite's for the named ones. A model's
        `coef` refers to this basis.

    Notes
    -----
    Points have the shape (m,) in one variable and (m, dim) in more. The basis costs O(d dim) a point.
    A draw from D' inverts distribution functions, in O(dim degree²), or O(1) if dim = 1.

    Examples
    --------
    >>> round(Polynomials(5).max_tau)
    36
    """

    size = None

    def __init__(self, degree: int, dim: int | None = None, measure: Any = "uniform") -> None:
        self.degree = whole_number("degree", degree, least=0, most=MAX_RANK - 1)
        is_list = isinstance(measure, list | tuple | np.ndarray)
        if dim is None:
            dim = len(measure) if is_list else 1
        self.dim = whole_number("dim", dim, most=MAX_VARIABLES)
        if is_list and len(measure) != self.dim:
            raise ValueError(f"dim is {dim}, but measure lists {len(measure)} laws")
        self.measure = measure
        self.rank = comb(self.degree + self.dim, self.dim)
        if self.rank > MAX_RANK:
            cause = f"degree {degree} with dim {dim} gives {self.rank:,} polynomials"
            raise ValueError(f"{cause}, past the limit of {MAX_RANK:,}")
        if is_list:
            self._tables = [QuantileTable(law, self.degree, f"measure[{i}]") for i, law in enumerate(measure)]
        else:
            self._tables = [QuantileTable(measure, self.degree, "measure")] * self.dim
        self.laws = [table.law for table in self._tables]
        self.exponents = _exponents(self.degree, self.dim)

    def __repr__(self) -> str:
        measure = repr(self.measure) if isinstance(self.measure, str) else "..."
        return f"Polynomials(degree={self.degree}, dim={self.dim}, measure={measure})"

    @property
    def max_tau(self) -> float:
        # This is attained at a corner if each variable's polynomials all peak at one end. Else it is a bound.
        return float(_products([table.suprema() for table in self._tables], self.exponents).sum())

    @property
    def loadings(self) -> Array:
        return np.eye(self.rank)

    def as_points(self, points: Any, name: str = "points") -> Array:
        x = _as_rows(points, self.dim, name)
        low, high = np.transpose([table.support for table in self._tables])
        outside = np.argwhere((x < low - 1e-15 * abs(low)) | (x > high + 1e-15 * abs(high)))
        if len(outside):
            row, column = outside[0]
            domain = f"[{low[column]:g}, {high[column]:g}]"
            raise ValueError(f"{name} has {x[row, column]} in row {row}, outside the domain {domain}")
        return self._shaped(x)

    def basis(self, points: Array) -> Array:
        return _basis(self.laws, self.exponents, self.inputs(points))

    def tau(self, points: Array) -> Array:
        return np.concatenate([squared_norms(self.basis(x)) for x in _blocks(points, self.rank)])

    def inputs(self, points: Array) -> Array:
        return np.reshape(points, (-1, self.dim))

    def sample(self, count: int, rng: "np.random.Generator") -> Array:
        if isinstance(self.measure, str):
            return self._shaped(self._tables[0].distribution.rvs((count, self.dim), random_state=rng))
        return self._shaped(np.column_stack([table.ppf(rng.random(count)) for table in self._tables]))

    def sample_leverage(self, count: int, rng: "np.random.Generator") -> Array:
        return self._to_leverage(rng.random((count, self.dim)))

    def candidates(self, count: int, rng: "np.random.Generator") -> Candidates:
        # Each level is uniform, so the sum is unbiased; together they are even, so it varies little.
        if self.dim == 1:
            levels = (np.arange(count) + rng.random(count))[:, None] / count
        else:
            from scipy.stats.qmc import Sobol

            levels = Sobol(self.dim, bits=52, rng=rng).random_base2(int(count - 1).bit_length())
        points = self._to_leverage(levels)
        tau = self.tau(points)
        return Candidates(points, self.rank / (tau * len(points)), tau)

    def coefficients(self, coordinates: Array) -> Array:
        return coordinates

    def evaluate(self, X: Any, coordinates: Array) -> Array:
        return self.function(coordinates)(X)

    def function(self, coordinates: Array) -> Expansion:
        return Expansion(self.laws, self.exponents, coordinates)

    def _shaped(self, x: Array) -> Array:
        return x.reshape(-1) if self.dim == 1 else x.reshape(-1, self.dim)

    def _to_leverage(self, levels: Array) -> Array:
        blocks = _blocks(levels, 8 * (self.degree + 1))
        return self._shaped(np.concatenate([self._transport(block) for block in blocks]))

    @cached_property
    def _mixtures(self) -> list[Mixtures]:
        """The first variable's law under D', then each later one's laws p_k² D."""
        first, *later = self._tables
        shares = np.bincount(self.exponents[:, 0]) / self.rank
        density = [shares @ first.law.polynomials(x) ** 2 for x in _blocks(first.points, len(shares))]
        mixtures = [Mixtures(table, table.law.polynomials(table.points) ** 2) for table in later]
        return [Mixtures(first, np.concatenate(density)[None]), *mixtures]

    def _transport(self, levels: Array) -> Array:
        """Map the uniform law on the unit cube to D', by one conditional quantile per variable.

        D' is the even mixture of the laws v_j² D. So given the earlier variables, each one's law is a
        mixture of the p_k² D, weighted by the basis functions in which it has the exponent k.
        """
        x = np.empty_like(levels)
        x[:, 0] = self._mixtures[0].quantiles(levels[:, 0], np.ones((1, 1)))
        earlier = np.ones((1, 1))  # earlier[r] sums Π p², over the earlier variables' exponents that total r
        for i in range(1, self.dim):
            squares = self.laws[i - 1].polynomials(x[:, i - 1]) ** 2
            before, earlier = earlier, np.zeros_like(squares)
            for total, share in enumerate(before):
                earlier[total:] += share * squares[: self.degree + 1 - total]
            # later[r] counts the exponents that the later variables can have, if the others total r.
            later = [float(comb(left + self.dim - i - 1, left)) for left in range(self.degree, -1, -1)]
            weights = hankel(later) @ earlier
            x[:, i] = self._mixtures[i].quantiles(levels[:, i], weights / weights.sum(axis=0))
        return x


def _exponents(degree: int, dim: int) -> Array:
    """List the exponents by total degree, and within one by falling powers of the first variables."""
    bars = np.array(list(combinations(range(degree + dim), dim)))[::-1]  # stars and bars
    rows = np.diff(bars, prepend=-1) - 1
    return rows[np.argsort(rows.sum(axis=1), kind="stable")]


def _as_rows(points: Any, dim: int, name: str) -> Array:
    """Return finite real points as m × dim. A flat list is many points in one variable, one in more."""
    matrix = Matrix([points] if np.isscalar(points) else points, name)
    x = per_row(matrix.store, as_floats)
    matrix.refuse_blanks(x)
    if np.iscomplexobj(x):
        raise ValueError(f"{name} must be real, not complex")
    if matrix.width != dim and not (np.ndim(points) == 1 and len(x) in (0, dim)):
        raise ValueError(f"{name} must have a column for each of {dim} variables, not {matrix.width}")
    return x.reshape(-1, dim)


def _blocks(rows: Array, width: int) -> list[Array]:
    return in_blocks(rows, width, max(BLOCK, MIN_ROWS * width))


def _basis(laws: list[Law], exponents: Array, x: Array) -> Array:
    return _products([law.polynomials(column) for law, column in zip(laws, x.T, strict=True)], exponents).T


def _products(factors: list[Array], exponents: Array) -> Array:
    """Return Π_i factors[i][k_i] for each row k of `exponents`."""
    product = factors[0][exponents[:, 0]]
    for factor, powers in zip(factors[1:], exponents.T[1:], strict=True):
        product *= factor[powers]
    return product
