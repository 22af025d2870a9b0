"""Intervals for rows' labels: quantiles of the leave-one-out residuals, on a scale that varies by row."""

from dataclasses import dataclass

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.processes.kernel import Kernel
from activereg.fitting.processes.regression import Regression
from activereg.fitting.processes.scales import InputScale
from activereg.geometry import squared_distances, squared_distances_by_block
from activereg.saving import Saved

LANDMARKS = 512  # labelled rows from which distances are taken
EVEN_SHARE = 0.2  # of the mean width does not grow with the prediction, so that none is near 0


@dataclass(frozen=True, eq=False)
class Band(Saved):
    """A row's half-width grows with its prediction, and with its distance from the nearest landmark."""

    input_scale: InputScale
    kernel: Kernel
    noise: float
    landmarks: Array
    floor: float
    coefficients: Array

    @classmethod
    def of(cls, design: Design, labels: Array, residuals: Array, process: Regression) -> "Band":
        """Fit the band to leave-one-out residuals, given the process that tells which rows are near."""
        from scipy.optimize import nnls

        regressor, kernel = process.regressor, process.regressor.kernel
        places = kernel.in_axes(regressor.places)
        chosen = np.random.default_rng(0).permutation(len(places))[:LANDMARKS]
        squared = squared_distances(places, places[chosen])
        squared[chosen, np.arange(len(chosen))] = np.inf
        by_distance = np.sqrt(process.noise + kernel.semivariance(squared.min(axis=1)))
        sizes = np.abs(residuals) / by_distance + 1e-100

        terms, units = _terms(labels - residuals, labels.min()), [1, np.ptp(labels)]
        coefficients = (1 - EVEN_SHARE) * nnls(terms / units, sizes)[0] / units
        coefficients[0] += EVEN_SHARE * sizes.mean()
        coefficients *= error.residual_bound(design, sizes / (terms @ coefficients))
        return cls(regressor.input_scale, kernel, process.noise, places[chosen], labels.min(), coefficients)

    def half_width(self, predicted: Array, inputs: Array) -> Array:
        places = self.kernel.in_axes(self.input_scale(inputs))
        blocks = squared_distances_by_block(places, self.landmarks)
        nearest = np.concatenate([block.min(axis=1) for block in blocks])
        by_distance = np.sqrt(self.noise + self.kernel.semivariance(nearest))
        return by_distance * (_terms(predicted, self.floor) @ self.coefficients)


def _terms(predicted: Array, floor: float) -> Array:
    return np.column_stack([np.ones(len(predicted)), np.maximum(predicted - floor, 0)])
