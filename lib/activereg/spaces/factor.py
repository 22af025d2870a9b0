"""Reduce a tall matrix to a square one with the same inner products, at the speed of XᵀX."""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.spaces import blocks
from activereg.spaces.matrix import SAFE_EXPONENT, Matrix, Shift

# A Gram matrix gives eigenvalues to about 1e-16 of the largest: those below this share are measured again.
WEAK = 1e-5


def square_factor(matrix: Matrix) -> tuple[Shift, Array]:
    """Return a shift, and F with F*F = A*A / n for A = [1, shifted columns], about as exact as A's QR.

    One pass forms the Gram matrix, which also shows any blank. That is enough for a well-conditioned A.
    Otherwise a second pass measures A along the weak eigenvectors alone, at a cost in proportion to
    their number. In the basis of eigenvectors, A's columns are nearly orthogonal, so squaring is harmless.
    """
    if matrix.size < matrix.width:  # A itself is the smaller
        shift = matrix.median_shift(matrix.units())
        return shift, blocks.per_row(matrix.store, shift) / np.sqrt(matrix.size)
    shift = matrix.median_shift(np.ones(matrix.width))
    gram = _gram(matrix, shift)
    if not _in_range(shift, gram):
        unit = matrix.units()
        if (unit != 1).any():  # and not just a column of zeros
            shift = matrix.median_shift(unit)
            gram = _gram(matrix, shift)

    nonzero = np.flatnonzero(gram.diagonal())
    norms = np.sqrt(gram.diagonal().real[nonzero])
    values, vectors = linalg.eigh(gram[np.ix_(nonzero, nonzero)] / np.outer(norms, norms), driver="evd")
    weak = int(np.searchsorted(values, WEAK * values[-1]))
    root = np.sqrt(values.clip(0))[:, None] * vectors.conj().T
    if weak:
        directions = np.zeros((len(gram), len(nonzero)), gram.dtype)
        directions[nonzero] = vectors / norms[:, None]
        job = partial(_weak_products, shift, np.ascontiguousarray(directions[:, :weak]))
        weak_gram, products = np.split(blocks.fold(matrix.store, job, np.add) / matrix.size, [weak])
        rotated = np.diag(values).astype(gram.dtype)
        rotated[weak:, :weak] = directions[:, weak:].conj().T @ products
        rotated[:weak, :weak] = weak_gram
        root = _cholesky_factor(rotated) @ vectors.conj().T
    factor = np.zeros((len(nonzero), len(gram)), gram.dtype)
    factor[:, nonzero] = root * norms
    return shift, factor


def _in_range(shift: Shift, gram: Array) -> bool:
    """Tell whether no column was blank, or anywhere near overflow or underflow."""
    sizes = np.sqrt(gram.diagonal().real[1:]) + np.abs(shift.centre)
    return bool(np.all((sizes > 2.0**-SAFE_EXPONENT) & (sizes < 2.0**SAFE_EXPONENT)))


def _gram(matrix: Matrix, shift: Shift) -> Array:
    def of_block(block: Any) -> Array:
        with np.errstate(all="ignore"):  # in whichever thread runs it
            A = shift.for_products(block)
            return blocks.dense(_adjoint(A) @ A)

    with np.errstate(all="ignore"):  # The caller looks into what is not finite.
        return blocks.fold(matrix.store, of_block, np.add) / matrix.size


def _weak_products(shift: Shift, directions: Array, block: Any) -> Array:
    """Return Y*Y above A*Y, where Y = A directions."""
    A = shift.for_products(block)
    Y = A @ directions
    return np.vstack([_adjoint(Y) @ Y, _adjoint(A) @ Y])


def _adjoint(A: Any) -> Any:
    return A.conj().T if A.dtype.kind == "c" else A.T  # NumPy halves the work of A.T @ A.


def _cholesky_factor(gram: Array) -> Array:
    """Return F with F*F = gram, from its lower triangle, each column accurate to its own size."""
    norms = np.sqrt(gram.diagonal().real)
    safe = np.where(norms > 0, norms, 1)
    (cholesky,) = linalg.get_lapack_funcs(["pstrf"], [gram])
    lower, pivots, rank, _ = cholesky(gram / safe / safe[:, None], lower=True, tol=1e-15)
    lower = np.tril(lower)
    lower[:, rank:] = 0
    return lower[np.argsort(pivots)].conj().T * norms
