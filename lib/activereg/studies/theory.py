"""Bounds and constants, for the notebooks to draw over what they measure."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy


def chernoff(rank: int, max_tau: float, count: ArrayLike, level: ArrayLike) -> Any:
    """Bound the probability that λ_min ≤ `level` < 1, or that λ_max ≥ `level` > 1, after `count` draws.

    This is Tropp's matrix Chernoff bound, d (e^(t − 1) / t^t)^(m/K) at level t, capped at 1.
    """
    exponent = np.subtract(level, 1) - xlogy(level, level)
    return np.minimum(1, rank * np.exp(exponent * np.asarray(count) / max_tau))


def harmonic(count: int) -> float:
    """Return H_d = 1 + 1/2 + … + 1/d."""
    return float(np.sum(1 / np.arange(1, count + 1)))
