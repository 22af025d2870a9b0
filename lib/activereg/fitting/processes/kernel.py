"""The covariance of a smooth function of all the inputs, plus a linear one, plus a curve in each input."""

from dataclasses import dataclass

import numpy as np

from activereg.arrays import Array
from activereg.fitting.processes.posterior import Covariance, in_blocks
from activereg.geometry import cauchy, squared_distances

CUSP = 1e-6  # added to squared distances under a root, which would otherwise magnify their rounding


@dataclass(frozen=True, eq=False)
class Kernel(Covariance):
    """k(z, z') = shape(r) + linear × (scales z) · (scales z') + additive × curves(z) · curves(z').

    The shape is "cauchy", 1 / (1 + r²), or "rough", 1 / (1 + r). The distance r is taken once each
    input is multiplied by its scale, an inverse length, and the axes are sheared, if there is a `shear`.
    """

    shape: str
    scales: Array
    shear: Array | None
    linear: float
    additive: float
    degree: int

    def __call__(self, these: Array, those: Array) -> Array:
        covariance = self.correlation(self.in_axes(these), self.in_axes(those))
        covariance += self.features(these) @ self.features(those).T
        return covariance

    def diagonal(self, these: Array) -> Array:
        return self._shape(np.zeros(len(these))) + (self.features(these) ** 2).sum(axis=1)

    def weighted_sum(self, these: Array, those: Array, weights: Array) -> Array:
        blocks, sources = in_blocks(self.in_axes(these), min(len(those), 512)), self.in_axes(those)
        smooth = np.concatenate([self.correlation(block, sources) @ weights for block in blocks])
        return smooth + self.features(these) @ (weights @ self.features(those))

    def semivariance(self, squared: Array) -> Array:
        """Return about half the variance of the difference between places at these squared distances."""
        return self.linear * np.abs(squared) / 2 + 1 - self._shape(squared.copy())

    def correlation(self, these: Array, those: Array) -> Array:
        """Return the first term, between places that are already in the kernel's axes."""
        return self._shape(squared_distances(these, those))

    def slope(self, correlation: Array) -> Array:
        """Return the first term's derivative in r², from its values."""
        if self.shape == "cauchy":
            return -(correlation**2)
        return correlation**2 * (correlation / (2 * correlation - 2))

    def features(self, places: Array) -> Array:
        """Return the columns whose inner products give the other two terms."""
        linear = np.sqrt(self.linear) * self.scales * places
        return np.hstack([linear, np.sqrt(self.additive) * curves(places, self.degree)])

    def in_axes(self, places: Array) -> Array:
        scaled = places * self.scales
        return scaled if self.shear is None else scaled @ self.shear

    def _shape(self, squared: Array) -> Array:
        if self.shape != "cauchy":
            np.abs(squared, out=squared)
            squared += CUSP
            np.sqrt(squared, out=squared)
        return cauchy(squared)


def curves(places: Array, degree: int) -> Array:
    """Return Chebyshev polynomials of each input, which fall off slowly enough that sums can have kinks."""
    count, width = places.shape
    if not degree:
        return np.zeros((count, 0))
    squashed = places / np.sqrt(places**2 + 2 / width)  # so that outliers leave room for the rest
    polynomials = np.polynomial.chebyshev.chebvander(squashed, degree)[..., 1:]
    return (polynomials / np.sqrt(width * np.arange(1, degree + 1) ** 3)).reshape(count, width * degree)
