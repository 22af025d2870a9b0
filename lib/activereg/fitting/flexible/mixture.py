"""Mix the linear fit with three Gaussian processes, by their leave-one-out errors."""

from dataclasses import dataclass, replace

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.emulator.fit import with_emulator
from activereg.fitting.flexible.band import Band
from activereg.fitting.flexible.known_rows import KnownRows
from activereg.fitting.processes.regression import Recipe, Regressor, regress
from activereg.fitting.processes.scales import input_sample
from activereg.fitting.solution import Solution
from activereg.fitting.stacking import stacked_shares
from activereg.saving import Saved

RECIPES = (
    Recipe(is_rough=True, most_labels=2048, is_screened=True),
    Recipe(is_rough=True, most_labels=2048, is_rotated=True),
    Recipe(is_rough=False, most_labels=2048, is_rotated=True),
)
# The shares of the linear fit and of each recipe before any label is seen.
PRIOR_SHARES = (0.15, 0.5, 0.25, 0.1)
# Whatever is fitted to all s labels makes leave-one-out residuals too small, by about 1 / s of their size for
# each degree of freedom. That is undone, and the interval widened. These three are calibrated on real tables.
MIX_DEGREES_OF_FREEDOM = 2.5  # for the shares, the band and the choice of a logarithm
OPTIMISM_DEVIATION = 2  # of the log error, per degree of freedom per label
# A label left out of an even design leaves a larger gap than any row lies in, so the error may be less.
GAP_DEVIATION = 0.3  # of the log error, downwards only, if all of the error is avoidable
ROUNDING = 1e-11  # labels this near the linear fit lie in the space


@dataclass(frozen=True, eq=False)
class Mixture(Saved):
    """Predicts from a row's inputs and the linear fit's value there, which has the first of the `shares`."""

    members: tuple[Regressor, ...]
    shares: Array
    band: Band
    known: KnownRows | None

    def predict(self, linear: Array, inputs: Array) -> Array:
        return self._with_known(self.mean(linear, inputs), inputs)

    def interval(self, linear: Array, inputs: Array) -> tuple[Array, Array, Array]:
        mean = self.mean(linear, inputs)
        half_width = self.band.half_width(mean, inputs)
        predicted = self._with_known(mean, inputs)
        return predicted, np.minimum(mean - half_width, predicted), np.maximum(mean + half_width, predicted)

    def mean(self, linear: Array, inputs: Array) -> Array:
        """Predict rows as if none of them had been labelled."""
        return self.shares @ np.array([linear, *(member.predict(inputs) for member in self.members)])

    def _with_known(self, mean: Array, inputs: Array) -> Array:
        return self.known.applied(mean, inputs) if self.known else mean


@dataclass(frozen=True)
class Plain(Saved):
    """A constant plus a share of the linear fit, for labels that leave a process nothing to learn."""

    constant: float
    share: float
    half_width: float

    def predict(self, linear: Array, inputs: Array) -> Array:
        return self.constant + self.share * linear

    def interval(self, linear: Array, inputs: Array) -> tuple[Array, Array, Array]:
        predicted = self.predict(linear, inputs)
        return predicted, predicted - self.half_width, predicted + self.half_width


def fit_flexible(design: Design, labels: Array, linear: Solution) -> Solution:
    """Fit one real target, given its linear fit."""
    space, count, fitted = design.space, len(labels), design.basis @ linear.coordinates
    rounding = ROUNDING * np.abs(labels).max()
    if np.abs(labels - fitted).max() <= rounding and design.rank == space.rank:
        return replace(linear, predictor=Plain(0.0, 1.0, linear.residual_bound(design)))
    if count < 3:
        return replace(linear, error=error.UNKNOWN, predictor=Plain(labels.mean(), 0.0, np.inf))
    if np.ptp(labels) <= rounding:
        return replace(linear, error=error.Error(0, 0, 0, np.inf), predictor=Plain(labels[0], 0.0, 0.0))

    inputs = space.inputs(design.points)
    sample = input_sample(space, inputs)
    processes = [regress(recipe, sample, inputs, labels) for recipe in RECIPES]
    left_out = np.column_stack([linear.residuals, *(process.left_out for process in processes)])
    shares = stacked_shares(left_out, np.array(PRIOR_SHARES))
    residuals = left_out @ shares * np.exp(MIX_DEGREES_OF_FREEDOM / count)

    members = [process.regressor for process, share in zip(processes, shares[1:], strict=True) if share]
    kept_shares = [shares[0], *(share for share in shares[1:] if share)]
    band = Band.of(design, labels, residuals, processes[shares[1:].argmax()])
    known = KnownRows.of(design, inputs, labels) if space.size else None
    predictor = Mixture(tuple(members), np.array(kept_shares), band, known)

    degrees_of_freedom = shares[1:] @ np.array([process.degrees_of_freedom for process in processes])
    solution = replace(linear, residuals=residuals, predictor=predictor)
    solution = replace(solution, error=_error(design, labels, solution, float(degrees_of_freedom)))
    return with_emulator(design, labels, solution, noise=processes[-1].noise)


def _error(design: Design, labels: Array, solution: Solution, degrees_of_freedom: float) -> error.Error:
    """Estimate a mixture's mean squared error, given its members' mean degrees of freedom."""
    mixture, left_out = solution.predictor, solution.residuals
    linear, inputs = design.basis @ solution.coordinates, design.space.inputs(design.points)
    # Of a left-out residual, what its own label cannot remove is noise. More labels remove some of the rest.
    noise_share = (labels - mixture.mean(linear, inputs)) @ left_out / (left_out @ left_out + 1e-300)
    avoidable_share = min(np.clip(1 - noise_share, 0, 1) ** 2, error.MAX_AVOIDABLE)
    estimate = error.of_predictor(design, labels - mixture.predict(linear, inputs), left_out, avoidable_share)
    up = OPTIMISM_DEVIATION * (MIX_DEGREES_OF_FREEDOM + degrees_of_freedom) / len(labels)
    return error.widened(estimate, down=np.hypot(up, GAP_DEVIATION * avoidable_share), up=up)
