"""The covariance of a smooth function of all the inputs, plus a linear one, plus a curve in each input."""

from dataclasses import dataclass

import numpy as np

from activereg.arrays import Array
from activereg.geometry import cauchy, squared_distances, squared_distances_by_block
from activereg.saving import Saved

CUSP = 1e-6  # added to squared distances under a root, which would otherwise magnify their rounding


@dataclass(frozen=True, eq=False)
class Kernel(Saved):
    """k(z, z') = correlation(r) + linear × (scales z) · (scales z') + additive × curves(z) · curves(z').

    The correlation is 1 / (1 + r) if the kernel `is_rough`, and otherwise 1 / (1 + r²). The distance r is
    taken once each input is multiplied by its scale, an inverse length, and the axes are sheared by `shear`.
    """

    is_rough: bool
    scales: Array
    shear: Array | None
    linear: float
    additive: float
    degree: int

    def __call__(self, these: Array, those: Array) -> Array:
        """Return the covariance between two sets of places."""
        covariance = self.correlation(squared_distances(self.in_axes(these), self.in_axes(those)))
        covariance += self.features(these) @ self.features(those).T
        return covariance

    def weighted_sum(self, these: Array, those: Array, weights: Array) -> Array:
        """Return the covariance times the `weights`, without holding it whole."""
        blocks = squared_distances_by_block(self.in_axes(these), self.in_axes(those))
        total = np.concatenate([self.correlation(block) @ weights for block in blocks])
        total += these @ (self.linear * self.scales**2 * (weights @ those))
        if self.degree:
            total += self.additive * (weights @ curves(those, self.degree)) @ curves(these, self.degree).T
        return total

    def in_axes(self, places: Array) -> Array:
        """Return the places in the axes in which r is measured."""
        scaled = places * self.scales
        return scaled if self.shear is None else scaled @ self.shear

    def correlation(self, squared: Array) -> Array:
        """Turn r² into the correlation, in place."""
        if self.is_rough:
            np.abs(squared, out=squared)
            squared += CUSP
            np.sqrt(squared, out=squared)
        return cauchy(squared)

    def slope(self, correlation: Array) -> Array:
        """Return the correlation's derivative in r², from its values."""
        if self.is_rough:
            return correlation**2 * (correlation / (2 * correlation - 2))
        return -(correlation**2)

    def semivariance(self, squared: Array) -> Array:
        """Return about half the variance of the difference between two places, from r²."""
        return self.linear * np.abs(squared) / 2 + 1 - self.correlation(squared.copy())

    def features(self, places: Array) -> Array:
        """Return the columns whose inner products give the linear and the additive term."""
        linear = np.sqrt(self.linear) * self.scales * places
        return np.hstack([linear, np.sqrt(self.additive) * curves(places, self.degree)])


def curves(places: Array, degree: int) -> Array:
    """Return Chebyshev polynomials of each input, which fall off slowly enough that sums can have kinks."""
    count, width = places.shape
    if not degree:
        return np.zeros((count, 0))
    squashed = places / np.sqrt(places**2 + 2 / width)  # so that outliers leave room for the rest
    by_order = np.polynomial.chebyshev.chebvander(squashed.T, degree).transpose(2, 0, 1)[1:]
    by_order /= np.sqrt(width * np.arange(1, degree + 1) ** 3)[:, None, None]
    return by_order.reshape(degree * width, count).T
