"""Raise inputs and labels to powers.

Physical formulas are mostly sums and products of powers, and so are nearly additive on such scales.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import boxcox, inv_boxcox

from activereg.arrays import Array
from activereg.saving import Saved

BEYOND = 5  # a power is trusted to this factor beyond the values seen; it may have a pole at 0
# An input that runs down to 0, such as an angle, takes no power: that would only stretch its lowest values.
# It does so if its least × its greatest is under this share of its median².
LEAST_SYMMETRY = 0.2


@dataclass(frozen=True, eq=False)
class BoxCox(Saved):
    """For each column, scale × (r^power − 1) / power, where r = (x − origin) / unit.

    It goes on as a straight line for r beyond `ends`, so that it and its inverse are defined everywhere.
    """

    origin: Array
    unit: Array
    scale: Array
    ends: Array
    power: Array

    @classmethod
    def of(cls, values: Array) -> "BoxCox":
        """Return the transform of power 1 that standardises each column. Those of one sign have origin 0."""
        low, high = values.min(axis=0), values.max(axis=0)
        has_one_sign = (low > 1e-12 * high) | (high < 1e-12 * low)
        origin = np.where(has_one_sign, 0, 2 * low - high)
        sizes = values - origin
        unit = np.sign(sizes[0]) * np.exp(np.log(np.abs(sizes)).mean(axis=0))
        ratios = sizes / unit
        ends = np.array([ratios.min(axis=0) / BEYOND, ratios.max(axis=0) * BEYOND])
        return cls(origin, unit, 1 / ratios.std(axis=0), ends, np.ones_like(unit))

    def __call__(self, values: Array) -> Array:
        ratios = (values - self.origin) / self.unit
        within = np.clip(ratios, *self.ends)
        return self.scale * (boxcox(within, self.power) + (ratios - within) * within ** (self.power - 1))

    def inverse(self, transformed: Array) -> tuple[Array, Array]:
        """Return the values that have this transform, and their slope in it."""
        within = np.clip(transformed / self.scale, *boxcox(self.ends, self.power))
        ratios = np.clip(inv_boxcox(within, self.power), *self.ends)
        slope = self.unit * ratios ** (1 - self.power) / self.scale
        return self.origin + self.unit * ratios + slope * (transformed - self.scale * within), slope

    def by_power(self, values: Array) -> Array:
        """Return the transform's derivative in the power."""
        above, below = (replace(self, power=self.power + step)(values) for step in (1e-5, -1e-5))
        return (above - below) / 2e-5


def suits_powers(inputs: Array) -> Array:
    """Tell which columns keep one sign, and stay clear of 0."""
    return inputs.min(axis=0) * inputs.max(axis=0) > LEAST_SYMMETRY * np.median(inputs, axis=0) ** 2
