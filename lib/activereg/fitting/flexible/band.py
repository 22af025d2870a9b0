"""Intervals for rows' labels: quantiles of the leave-one-out residuals, on a scale that varies by row."""

from dataclasses import dataclass

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.processes.kernel import Kernel
from activereg.fitting.processes.posterior import in_blocks
from activereg.fitting.processes.scales import InputScale
from activereg.geometry import squared_distances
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
    def of(
        cls, design: Design, labels: Array, residuals: Array, scale: InputScale, kernel: Kernel, noise: float
    ) -> "Band":
        """Fit the band to leave-one-out residuals, given the process that tells which rows are near."""
        from scipy.optimize import nnls

        places = kernel.in_axes(scale(design.space.inputs(design.points)))
        chosen = np.random.default_rng(0).permutation(len(places))[:LANDMARKS]
        squared = squared_distances(places, places[chosen])
        squared[chosen, np.arange(len(chosen))] = np.inf
        sizes = np.abs(residuals) / np.sqrt(noise + kernel.semivariance(squared.min(axis=1))) + 1e-100

        unit, terms = np.ptp(labels), _terms(labels - residuals, labels.min())
        coefficients = (1 - EVEN_SHARE) * nnls(terms / [1, unit], sizes)[0] / [1, unit]
        coefficients[0] += EVEN_SHARE * sizes.mean()
        coefficients *= error.residual_bound(design, sizes / (terms @ coefficients))
        return cls(scale, kernel, noise, places[chosen], labels.min(), coefficients)

    def half_width(self, predicted: Array, inputs: Array) -> Array:
        blocks = in_blocks(self.kernel.in_axes(self.input_scale(inputs)), len(self.landmarks))
        nearest = np.concatenate([squared_distances(self.landmarks, block).min(axis=0) for block in blocks])
        by_distance = np.sqrt(self.noise + self.kernel.semivariance(nearest))
        return by_distance * (_terms(predicted, self.floor) @ self.coefficients)


def _terms(predicted: Array, floor: float) -> Array:
    return np.column_stack([np.ones(len(predicted)), np.maximum(predicted - floor, 0)])
