"""Weighted ridge regression on the standardised features, with the penalty chosen from the labels."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from activereg.arrays import Array

PENALTIES = np.geomspace(1e-22, 1e2, 97)  # as shares of the largest squared singular value


class Ridge(NamedTuple):
    """A ridge fit.

    `leverage` is each label's weight in its own fitted value, and `left_out` its leave-one-out residual.
    """

    coordinates: Array
    leverage: Array
    left_out: Array


def ridge(basis: Array, weights: Array, loadings: Array, labels: Array) -> Ridge:
    """Fit with a penalty on the coefficients of a space's `loadings`, but for the first, the constant."""
    root = np.sqrt(weights / weights.mean())
    basis, labels = root[:, None] * basis, root * labels
    constant, features = loadings[:, 0], loadings[:, 1:]

    # Centre the features and the labels, and the rest is plain ridge regression.
    ones = basis @ constant
    size = np.vdot(ones, ones).real
    to_mean = ones.conj() / size if size > 1e-12 * len(ones) else np.zeros(len(ones))
    features = features - np.outer(constant, to_mean @ basis @ features)
    mean = to_mean @ labels
    centred = labels - mean * ones

    U, values, Vh = linalg.svd(basis @ features, full_matrices=False, check_finite=False)
    kept = values > 1e-11 * values.max(initial=1)
    U, values, directions = U[:, kept], values[kept], features @ Vh[kept].conj().T
    components = U.conj().T @ centred
    # Without a penalty, these are 1 − leverage and the residuals. Both are 0 where a label fixes a direction.
    complement = 1 - (ones * to_mean).real - np.linalg.norm(U, axis=1) ** 2
    complement[complement < 1e-10] = 0
    residuals = np.where(complement > 0, centred - U @ components, 0)

    penalty = _most_likely_penalty(values, components, residuals)
    shrinkage = penalty / (values**2 + penalty)
    coordinates = mean * constant + directions @ (components * (1 - shrinkage) / values)
    complement = np.maximum(complement + np.abs(U) ** 2 @ shrinkage, 1e-300)
    residuals = residuals + U @ (shrinkage * components)
    return Ridge(coordinates, 1 - complement, residuals / complement / root)


def _most_likely_penalty(values: Array, components: Array, residuals: Array) -> float:
    """Return the least penalty of greatest marginal likelihood, given the labels' singular components."""
    penalties = PENALTIES * values.max(initial=1) ** 2
    variances = 1 + values**2 / penalties[:, None]  # of each component, over the noise's
    squares = np.sum(np.abs(components) ** 2 / variances, axis=1) + np.vdot(residuals, residuals).real
    deviances = (len(residuals) - 1) * np.log(squares + 1e-300) + np.log(variances).sum(axis=1)
    return penalties[np.argmax(deviances <= deviances.min() + 1e-6)]
