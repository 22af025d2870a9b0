"""What fitting one target leaves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting.error import Error, residual_bound


@dataclass(frozen=True)
class Solution:
    """A fit of one column of labels.

    Attributes
    ----------
    coordinates : ndarray
        The linear fit, in the space's orthonormal basis.
    residuals : ndarray
        Each label, less its prediction from the other labels.
    covariance : ndarray
        The estimated mean of (c − c*)(c − c*)*, where c* is the best fit under D. 90% intervals take it for
        a normal law's, so it includes any allowance for few labels.
    error : Error
        The mean loss under D.
    predictor : object or None
        What predicts in the linear fit's place, by ``predict(linear, inputs)`` and
        ``interval(linear, inputs)`` on a block of rows, where `linear` is that fit's values.
        The second returns the predictions too, before the ends of their intervals.
    """

    coordinates: Array
    residuals: Array
    covariance: Array
    error: Error
    predictor: Any = None

    def residual_bound(self, design: Design) -> float:
        """Return what 90% of the residuals under D stay within; infinity if the labels cannot tell."""
        return residual_bound(design, self.residuals) if np.isfinite(self.error.best) else np.inf
