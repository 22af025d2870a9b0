"""The emulator itself: a Gaussian process with a constant mean, given labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.interpolate import CubicSpline

from activereg.arrays import Array, in_blocks
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.emulator.powers import BoxCox
from activereg.fitting.emulator.prior import AdditiveKernel, squared_differences
from activereg.fitting.processes.likelihood import with_noise
from activereg.geometry import squared_distances
from activereg.saving import Saved

KNOTS = np.sinh(np.linspace(-6, 6, 1024))  # standardised inputs, at which the curves are tabulated


@dataclass(frozen=True, eq=False)
class Emulator(Saved):
    """It sees the `columns` of the inputs that varied among the labelled points, which lie at `places`.

    On the labels' scale, a 90% interval's squared half-width is `band` · (1, r²), where r is the distance to
    the nearest label. The posterior variance would cost far more, and cover no better.
    """

    columns: Array
    kernel: AdditiveKernel
    noise: float
    input_scale: BoxCox
    label_scale: BoxCox
    places: Array
    duals: Array
    constant: float
    band: tuple[float, float] = (0.0, 0.0)

    def predict(self, linear: Array, inputs: Array) -> Array:
        return self._evaluated(inputs)[0]

    def interval(self, linear: Array, inputs: Array) -> tuple[Array, Array, Array]:
        predicted, slopes, nearest = self._evaluated(inputs)
        half_width = np.abs(slopes) * np.sqrt(self.band[0] + self.band[1] * nearest)
        return predicted, predicted - half_width, predicted + half_width

    def covariance(self, inputs: Array) -> Array:
        """Return the posterior covariance of the predictions, up to a factor."""
        these, slopes = self._scaled(inputs), self._evaluated(inputs)[1]
        factor = linalg.cholesky(with_noise(self.kernel(self.places, self.places), self.noise), lower=True)
        whitened = linalg.solve_triangular(factor, self.kernel(self.places, these), lower=True)
        return np.outer(slopes, slopes) * (self.kernel(these, these) - whitened.T @ whitened)

    def calibrated(self, design: Design, residuals: Array, noise_share: float) -> "Emulator":
        """Return it with the band that holds 90% of the leave-one-out residuals."""
        inputs = design.space.inputs(design.points)
        _, slopes, nearest = self._evaluated(inputs, skip=1)
        band = np.array([noise_share, (1 - noise_share) / (nearest.mean() or 1)])
        bound = error.residual_bound(design, residuals / slopes / np.sqrt(band[0] + band[1] * nearest))
        return replace(self, band=tuple(bound**2 * band))

    def _evaluated(self, inputs: Array, skip: int = 0) -> tuple[Array, Array, Array]:
        """Return the predictions, their slopes in the labels' scale, and r² to the nearest label."""
        these, lengths = self._scaled(inputs), self.kernel.lengths
        joint, nearest = [], []
        for block in in_blocks(these / lengths, len(self.places)):
            squared = squared_distances(self.places / lengths, block)
            joint.append(self.duals @ self.kernel.correlation(squared))
            nearest.append(np.partition(squared, skip, axis=0)[skip] if skip else squared.min(axis=0))
        curves = sum(curve(column) for curve, column in zip(self._curves, these.T, strict=True))
        predicted, slopes = self.label_scale.inverse(self.constant + np.concatenate(joint) + curves)
        return predicted, slopes, np.abs(np.concatenate(nearest))

    def _scaled(self, inputs: Array) -> Array:
        return np.clip(self.input_scale(inputs[:, self.columns]), KNOTS[0], KNOTS[-1])

    @cached_property
    def _curves(self) -> list[CubicSpline]:
        kernel, curves = self.kernel, []
        knots, places = kernel.terms(KNOTS[:, None])[1:], kernel.terms(self.places)[1:]
        for size, here, there in zip(kernel.curve_sizes, knots, places, strict=True):
            curves.append(
                CubicSpline(KNOTS, size * kernel.correlation(squared_differences(here, there)) @ self.duals)
            )
        return curves
