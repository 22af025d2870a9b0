"""Fit a Gaussian process to labels, from the choice of scales to the leave-one-out residuals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.fitting.processes.hyperparameters import most_probable
from activereg.fitting.processes.kernel import Kernel
from activereg.fitting.processes.likelihood import Likelihood, near_groups, with_noise
from activereg.fitting.processes.scales import InputScale, LogScale
from activereg.geometry import squared_distances
from activereg.saving import Saved

# Hyperparameters are fitted to all labels, which makes leave-one-out residuals too small. Their logarithm is
# raised by this much for each degree of freedom per label.
OPTIMISM = 1


class Recipe(NamedTuple):
    """How a process sees the data.

    Attributes
    ----------
    is_rough : bool
        Whether it has the rough kernel, and sees ranks of the inputs and perhaps a logarithm of the labels.
    most_labels : int
        How many labels it models together. More are split into regions, so the cost is linear.
    is_rotated : bool
        Whether it sees the inputs' principal components. If not, its kernel has a curve in each input.
    is_screened : bool
        Whether the search for hyperparameters starts with one input's length very short.
    """

    is_rough: bool
    most_labels: int
    is_rotated: bool = False
    is_screened: bool = False


@dataclass(frozen=True, eq=False)
class Region(Saved):
    """The positions of the labels that predict the places nearest to `centre`, and their kernels' weights."""

    centre: Array
    labelled: Array
    duals: Array


@dataclass(frozen=True, eq=False)
class Regressor(Saved):
    """A process's posterior mean, on its own scales, given labels at `places`."""

    input_scale: InputScale
    label_scale: LogScale | None
    constant: float
    kernel: Kernel
    places: Array
    regions: list[Region]

    def predict(self, inputs: Array) -> Array:
        """Return the prediction for each row, without any trend but the constant."""
        these = self.input_scale(inputs)
        if len(self.regions) == 1:
            values = self._in_region(self.regions[0], these)
        else:
            centres = np.array([region.centre for region in self.regions])
            nearest = squared_distances(these, centres).argmin(axis=1)
            values = np.empty(len(these), self.regions[0].duals.dtype)
            for number, region in enumerate(self.regions):
                values[nearest == number] = self._in_region(region, these[nearest == number])
        return self.label_scale.inverse(values) if self.label_scale else values

    def _in_region(self, region: Region, these: Array) -> Array:
        return self.constant + self.kernel.weighted_sum(these, self.places[region.labelled], region.duals)


class Regression(NamedTuple):
    """A fitted process, with the coefficients of its trend and its leave-one-out residuals.

    `noise` is the noise's variance over the process's, and `degrees_of_freedom` are the hyperparameters'.
    """

    regressor: Regressor
    coefficients: Array
    left_out: Array
    noise: float
    degrees_of_freedom: float


def regress(
    recipe: Recipe, sample: Array, inputs: Array, labels: Array, trend: Array | None = None
) -> Regression:
    """Fit labels that are not all alike. `sample` stands for D, and the usual trend is a constant."""
    count = len(labels)
    input_scale = InputScale.of(sample, ranks=recipe.is_rough, rotated=recipe.is_rotated)
    label_scale = LogScale.of(labels) if recipe.is_rough else None
    places = input_scale(inputs)
    values = label_scale(labels) if label_scale else labels
    columns = np.ones((count, 1)) if trend is None else trend
    # The process is blind to the trend, and taking most of it out first saves digits.
    coefficients = np.linalg.lstsq(columns, values)[0]
    rest = values - columns @ coefficients
    kernel, noise, degrees_of_freedom = most_probable(
        places,
        columns,
        rest,
        is_rough=recipe.is_rough,
        is_additive=not recipe.is_rotated,
        is_screened=recipe.is_screened,
    )

    groups = near_groups(places, recipe.most_labels)
    covariances = [with_noise(kernel(places[group], places[group]), noise) for group in groups]
    likelihood = Likelihood(covariances, groups, columns, rest)
    coefficients = coefficients + likelihood.coefficients
    centres = np.array([places[group].mean(axis=0) for group in groups])
    if len(groups) == 1:
        regions = [Region(centres[0], groups[0], likelihood.duals)]
    else:
        regions = _overlapping(
            centres, places, values - columns @ coefficients, kernel, noise, recipe.most_labels
        )

    left_out = likelihood.leave_one_out()[0]
    if label_scale:
        label_scale = label_scale.calibrated(values - left_out, labels)
        left_out = labels - label_scale.inverse(values - left_out)
    constant = coefficients[0] if trend is None else 0.0
    regressor = Regressor(input_scale, label_scale, constant, kernel, places, regions)
    optimism = np.exp(OPTIMISM * degrees_of_freedom / count)
    return Regression(regressor, coefficients, optimism * left_out, noise, degrees_of_freedom)


def _overlapping(
    centres: Array, places: Array, labels: Array, kernel: Kernel, noise: float, most_labels: int
) -> list[Region]:
    """Give each region the `most_labels` that lie in it or nearest to its border."""
    distances = squared_distances(centres, places)
    beyond_borders = distances - 0.99 * distances.min(axis=0)
    regions = []
    for centre, beyond_border in zip(centres, beyond_borders, strict=True):
        near = np.argsort(beyond_border, kind="stable")[:most_labels]
        factor = linalg.cho_factor(with_noise(kernel(places[near], places[near]), noise), check_finite=False)
        regions.append(Region(centre, near, linalg.cho_solve(factor, labels[near])))
    return regions
