"""The emulator itself: a Gaussian process with a constant mean, given labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.interpolate import CubicSpline

from activereg.arrays import Array
from activereg.fitting.emulator.prior import Prior
from activereg.fitting.processes.likelihood import with_noise
from activereg.geometry import squared_distances_by_block
from activereg.saving import Saved

KNOTS = np.sinh(np.linspace(-6, 6, 1024))  # standardised inputs, at which the curves are tabulated


@dataclass(frozen=True, eq=False)
class Emulator(Saved):
    """It sees the `columns` of the inputs that varied among the labelled points, which lie at `places`.

    On the labels' scale, a 90% interval's squared half-width is `at_label` + `per_distance` × r², where r is
    the distance to the nearest label. The posterior variance would cost far more, and cover no better.
    """

    columns: Array
    prior: Prior
    places: Array
    duals: Array
    constant: float
    at_label: float = 0.0
    per_distance: float = 0.0

    def predict(self, linear: Array, inputs: Array) -> Array:
        predicted, _, _ = self.evaluate(inputs)
        return predicted

    def interval(self, linear: Array, inputs: Array) -> tuple[Array, Array, Array]:
        predicted, slopes, squared = self.evaluate(inputs)
        half_width = np.abs(slopes) * np.sqrt(self.at_label + self.per_distance * squared)
        return predicted, predicted - half_width, predicted + half_width

    def evaluate(self, inputs: Array) -> tuple[Array, Array, Array]:
        """Return the predictions, their slopes in the labels' scale, and r²."""
        these, prior = self._scaled(inputs), self.prior
        joint, nearest = [], []
        for squared in squared_distances_by_block(these / prior.lengths, self.places / prior.lengths):
            joint.append(prior.correlation(squared) @ self.duals)
            nearest.append(np.abs(squared.min(axis=1)))
        curves = sum(curve(column) for curve, column in zip(self._curves, these.T, strict=True))
        predicted, slopes = prior.label_scale.inverse(self.constant + np.concatenate(joint) + curves)
        return predicted, slopes, np.concatenate(nearest)

    def covariance(self, inputs: Array) -> Array:
        """Return the posterior covariance of the predictions, up to a factor."""
        these, kernel = self._scaled(inputs), self.prior.kernel
        factor = linalg.cholesky(with_noise(kernel(self.places, self.places), self.prior.noise), lower=True)
        whitened = linalg.solve_triangular(factor, kernel(self.places, these), lower=True)
        _, slopes, _ = self.evaluate(inputs)
        return np.outer(slopes, slopes) * (kernel(these, these) - whitened.T @ whitened)

    def _scaled(self, inputs: Array) -> Array:
        return np.clip(self.prior.input_scale(inputs[:, self.columns]), KNOTS[0], KNOTS[-1])

    @cached_property
    def _curves(self) -> list[CubicSpline]:
        prior, curves = self.prior, []
        for variance, length, column in zip(
            prior.curve_variances, prior.curve_lengths, self.places.T, strict=True
        ):
            correlations = prior.correlation((np.subtract.outer(KNOTS, column) / length) ** 2)
            curves.append(CubicSpline(KNOTS, variance * correlations @ self.duals))
        return curves
