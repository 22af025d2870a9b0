"""The paper's fit."""

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.designs.weighted import SINGULAR


def solve(basis: Array, weights: Array, labels: Array) -> Array:
    """Return the coordinates c that minimise Σ w |y − v·c|²; the least-norm ones if several do."""
    root = np.sqrt(weights)
    scaled_basis = basis * root[:, None]
    scaled_labels = (labels.T * root).T  # which may have a column for each target
    coordinates, *_ = linalg.lstsq(
        scaled_basis, scaled_labels, cond=np.sqrt(SINGULAR), lapack_driver="gelsy", check_finite=False
    )
    return coordinates


def operator(basis: Array, weights: Array) -> Array:
    """Return the matrix that takes labels to the coordinates of `solve`."""
    weighted = basis.conj().T * weights
    return np.linalg.pinv(weighted @ basis, rtol=SINGULAR, hermitian=True) @ weighted
