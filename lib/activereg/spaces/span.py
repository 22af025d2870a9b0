"""Find which columns are independent beyond rounding, and an orthonormal basis of their span.

Subtracting a centre from each column removes offsets without error, but changes the span unless the
constant function is in it, as an intercept, or as a sum of other columns such as a category's.
So the centred columns are analysed first, and the centres are put back if no constant is found.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.geometry import scaling_variances
from activereg.saving import Saved
from activereg.spaces.blocks import is_sparse
from activereg.spaces.factor import square_factor
from activereg.spaces.matrix import Matrix, Shift

# What our own arithmetic can resolve, as a share of a centred column's size.
RESOLUTION = 5e-14
# Near ties go to the earlier column on any BLAS: pivots within this share, and constants within this factor.
PIVOT_TIE, CONSTANT_TIE = 1e-3, 0.7
PEAK_ERROR = 10  # How far a single row's rounding may exceed its root mean square.


@dataclass(frozen=True)
class Constant(Saved):
    """A combination of the columns that is 1 on every row, give or take `error`."""

    weights: Array
    error: float


@dataclass(frozen=True)
class Evaluator(Saved):
    """A member of a span, held as the coefficients of [1, shifted x]. It can be sent to a worker."""

    shift: Shift
    constant: Constant | None
    coef: Array

    def __call__(self, block: Any) -> Array:
        """Return `block @ coefficients()`, without its cancellation."""
        with np.errstate(invalid="ignore"):  # The caller names any blank.
            A = self.shift.for_products(block)
            if not self.constant:
                return A @ self.coef
            # New rows need not keep the pool's constant at 1.
            weights = self.constant.weights
            gap = A @ np.append(weights @ self.shift.centre - 1, weights)
            gap[np.abs(gap) <= self.constant.error] = 0
            return A @ self.coef + np.multiply.outer(gap, self._intercept())

    def coefficients(self) -> Array:
        """Return coefficients of the user's columns; 0 for those that the others determine."""
        coef = self.coef[1:]
        if self.constant:
            coef = coef + np.multiply.outer(self.constant.weights, self._intercept())
        return (coef.T / self.shift.unit).T

    def _intercept(self) -> Array:
        return self.coef[0] - self.shift.centre @ self.coef[1:]


@dataclass
class Span:
    """The basis v(x) = a(x)[kept] R⁻¹, where a(x) = [1, shifted x] and R is upper triangular.

    That is Gram-Schmidt on the kept columns in order, so no sign or rotation is left to the BLAS.
    """

    shift: Shift
    factor: Array  # a square matrix with the inner products of a(x)
    kept: Array
    constant: Constant | None

    def __post_init__(self) -> None:
        self._R = _triangle(self.factor[:, self.kept])
        width, inverse = self.factor.shape[1], _invert(self._R)
        self.condition = float((np.linalg.norm(self._R, axis=0) @ np.abs(inverse)).max())
        self._inverse = np.zeros((width, width), inverse.dtype, order="F")
        self._inverse[np.ix_(self.kept, self.kept)] = inverse

    def basis(self, block: Any) -> Array:
        """Return v for each row. Solving, unlike multiplying by R⁻¹, keeps exact fits exact."""
        columns = self.shift(block).T[self.kept]
        return linalg.solve_triangular(self._R, columns, trans="T", overwrite_b=True, check_finite=False).T

    def tau(self, block: Any) -> Array:
        """Return |v|² for each row, by a triangular product in place."""
        A = self.shift.for_products(block)
        if is_sparse(A):
            return squared_norms(A @ self._inverse)
        multiply = linalg.get_blas_funcs("trmm", [A])
        if A.flags.f_contiguous:
            return squared_norms(multiply(1, self._inverse, A, side=1, overwrite_b=True))
        return squared_norms(multiply(1, self._inverse, A.T, trans_a=1, overwrite_b=True).T)

    def evaluator(self, coordinates: Array) -> Evaluator:
        """Return the member of the span that has these coordinates in the basis."""
        solved = linalg.solve_triangular(self._R, coordinates, check_finite=False)
        coef = np.zeros((len(self._inverse), *solved.shape[1:]), solved.dtype)
        coef[self.kept] = solved
        return Evaluator(self.shift, self.constant, coef)

    def loadings(self) -> Array:
        """Return the coordinates of the best fits to 1 and to each standardised column."""
        means, centred = _centred(self.factor)
        variances = squared_norms(centred.T)
        varies = variances > RESOLUTION * squared_norms(self.factor.T)[1:]
        scales = np.sqrt(scaling_variances(means + self.shift.centre, variances))
        columns = np.column_stack([self.factor[:, 0], centred[:, varies] / scales[varies]])
        return linalg.solve_triangular(self._R, self.factor[:, self.kept].conj().T @ columns, trans="C")

    def second_moments(self) -> Array:
        """Return the largest eigenvalues of X*X / n, one for each dimension."""
        return linalg.svdvals(_unshifted(self.factor, self.shift) * self.shift.unit)[: len(self.kept)] ** 2


def find_span(matrix: Matrix) -> Span:
    """Return the span of a matrix's columns, leaving out what the rounding of its dtype could explain."""
    shift, factor = square_factor(matrix)
    if not (shift.centre.any() or factor[:, 1:].any()):
        raise ValueError(f"{matrix.name} holds only zeros")
    # Dtypes of under 64 bits were mostly rounded once; float64 may carry a few steps of arithmetic.
    precision = matrix.precision()
    rounding = np.where(precision > 0, precision + 3 * np.finfo(float).eps, 0)
    span = _span(shift, factor, rounding)
    if len(span.kept) < matrix.width and rounding.any():
        unrounded = _span(shift, factor, np.zeros_like(rounding))
        if len(unrounded.kept) > len(span.kept):  # only then is a pass over the rows worth its time
            return _span(shift, factor, np.where(matrix.whole_columns(), 0, rounding))
    return span


def _span(shift: Shift, factor: Array, rounding: Array) -> Span:
    (means, centred), raw = _centred(factor), _unshifted(factor, shift)
    spreads, sizes = np.linalg.norm(factor[:, 1:], axis=0), np.linalg.norm(raw, axis=0)
    noise = np.where(spreads > 0, np.maximum(RESOLUTION * spreads, rounding * sizes), 0)
    kept = _independent(centred, noise)
    if constant := _constant(centred, shift.centre + means, noise, kept):
        return Span(shift, factor, np.append(0, kept + 1), constant)
    kept = _independent(raw, np.maximum(noise, RESOLUTION * sizes))
    no_shift = Shift(np.zeros_like(shift.centre), shift.unit)
    return Span(no_shift, np.column_stack([factor[:, 0], raw]), kept + 1, None)


def _centred(factor: Array) -> tuple[Array, Array]:
    """Return the means of the shifted columns, and a factor of the columns less their means."""
    means = factor[:, 0].conj() @ factor[:, 1:]
    return means, factor[:, 1:] - np.outer(factor[:, 0], means)


def _unshifted(factor: Array, shift: Shift) -> Array:
    return factor[:, 1:] + np.outer(factor[:, 0], shift.centre)


def _independent(columns: Array, noise: Array) -> Array:
    """Return the columns that pivoted QR takes before a basis function is smaller than its own noise."""
    nonzero = np.flatnonzero(noise)
    scales = noise[nonzero] * (1 + PIVOT_TIE * nonzero / len(noise))
    R, pivots = linalg.qr(columns[:, nonzero] / scales, mode="r", pivoting=True, check_finite=False)
    count = np.count_nonzero(np.abs(R.diagonal()) > 1)
    basis_noise = np.abs(_invert(R[:count, :count])).sum(axis=0)
    return np.sort(nonzero[pivots[:count]][np.logical_and.accumulate(basis_noise < 1)])


def _constant(centred: Array, means: Array, noise: Array, kept: Array) -> Constant | None:
    """Look for a constant that is not 0 among the relations x_j − Σ w_i x_i of the columns left out."""
    others = np.setdiff1d(np.arange(len(means)), kept, assume_unique=True)
    if not len(others):
        return None
    R = _triangle(centred[:, np.append(kept, others)])[: len(kept)]
    inverse = _invert(R[:, : len(kept)])
    relations = np.eye(len(means), dtype=centred.dtype)[:, others]
    relations[kept] = -inverse @ R[:, len(kept) :]
    relation_noise = noise @ np.abs(relations)
    weight_errors = np.zeros(relations.shape)
    weight_errors[kept] = np.outer(np.linalg.norm(inverse, axis=1), relation_noise)
    # A weight that should be 0 must be exactly 0, since it may multiply a huge mean.
    is_zero = np.abs(relations) <= weight_errors
    relations[is_zero] = weight_errors[is_zero] = 0
    values = means @ relations
    errors = relation_noise + np.abs(means) @ (weight_errors + RESOLUTION * np.abs(relations))
    signal_to_noise = np.abs(values) / np.where(errors > 0, errors, 1)
    if signal_to_noise.max() <= 1:
        return None
    best = np.argmax(signal_to_noise > max(1, CONSTANT_TIE * signal_to_noise.max()))
    return Constant(relations[:, best] / values[best], min(PEAK_ERROR / signal_to_noise[best], 0.1))


def _triangle(columns: Array) -> Array:
    """Return the R of a QR decomposition, with a positive diagonal."""
    R = np.asarray(np.linalg.qr(columns, mode="r"))
    return R * np.where(R.diagonal().real < 0, -1, 1)[:, None]


def _invert(R: Array) -> Array:
    """Solve R T = I. LAPACK's own inverse makes T R − I small instead, and A T needs R T − I."""
    return linalg.get_blas_funcs("trsm", [R])(1, R, np.eye(len(R)))


def squared_norms(rows: Array) -> Array:
    """Return |row|² for each row."""
    return np.einsum("ij,ij->i", rows.conj(), rows).real
