"""Raise inputs and labels to powers.

Physical formulas are mostly sums and products of powers, and so are nearly additive on such scales.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import boxcox, inv_boxcox

from activereg.arrays import Array
from activereg.saving import Saved

EXTRAPOLATION = 5  # a power law is followed to this factor beyond the values seen; it may have a pole at 0
# An input that runs down to 0, such as an angle, takes no power, which would only stretch its lowest values.
# The sign of that is a least × greatest value under this share of the median².
MIN_SYMMETRY = 0.2

ROUNDING = 1e-12  # a value this small beside the largest counts as 0
POWER_STEP = 1e-5  # of the central difference


@dataclass(frozen=True, eq=False)
class BoxCox(Saved):
    """For each column, factor × (r^power − 1) / power, where r = (x − origin) / unit.

    It goes on as a straight line for r beyond `ends`, so that it and its inverse are defined everywhere.
    """

    origin: Array
    unit: Array
    factor: Array
    ends: Array
    power: Array

    @classmethod
    def of(cls, values: Array) -> "BoxCox":
        """Return the transform of power 1 that standardises each column. Those of one sign have origin 0."""
        low, high = values.min(axis=0), values.max(axis=0)
        origin = np.where(has_one_sign(values), 0, 2 * low - high)
        shifted = values - origin
        unit = np.sign(shifted[0]) * np.exp(np.log(np.abs(shifted)).mean(axis=0))
        ratios = shifted / unit
        ends = np.array([ratios.min(axis=0) / EXTRAPOLATION, ratios.max(axis=0) * EXTRAPOLATION])
        return cls(origin, unit, 1 / ratios.std(axis=0), ends, np.ones_like(unit))

    def __call__(self, values: Array) -> Array:
        ratios = (values - self.origin) / self.unit
        within = np.clip(ratios, *self.ends)
        return self.factor * (boxcox(within, self.power) + (ratios - within) * within ** (self.power - 1))

    def inverse(self, transformed: Array) -> tuple[Array, Array]:
        """Return the values that have this transform, and their slope in it."""
        within = np.clip(transformed / self.factor, *boxcox(self.ends, self.power))
        ratios = np.clip(inv_boxcox(within, self.power), *self.ends)
        slope = self.unit * ratios ** (1 - self.power) / self.factor
        return self.origin + self.unit * ratios + slope * (transformed - self.factor * within), slope

    def power_derivative(self, values: Array) -> Array:
        above = replace(self, power=self.power + POWER_STEP)
        below = replace(self, power=self.power - POWER_STEP)
        return (above(values) - below(values)) / (2 * POWER_STEP)


def has_one_sign(values: Array) -> Array:
    """Tell which columns are all positive, or all negative."""
    low, high = values.min(axis=0), values.max(axis=0)
    return (low > ROUNDING * high) | (high < ROUNDING * low)


def takes_power(inputs: Array, labels: Array) -> Array:
    """Tell of each input, and then of the labels, whether a power of it makes sense."""
    ratios = inputs / np.abs(inputs).max(axis=0)  # so that no product overflows
    is_clear = ratios.min(axis=0) * ratios.max(axis=0) > MIN_SYMMETRY * np.median(ratios, axis=0) ** 2
    return np.append(has_one_sign(inputs) & is_clear, has_one_sign(labels))
