"""The flexible fit: a mix of the linear fit and a few Gaussian processes, weighed by leave-one-out errors."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import error
from activereg.fitting.emulator import emulated
from activereg.fitting.flexible.band import Band
from activereg.fitting.flexible.known_rows import KnownRows
from activereg.fitting.processes.hyperparameters import Hyperparameters, most_probable
from activereg.fitting.processes.posterior import GaussianProcess, LocalProcesses, condition
from activereg.fitting.processes.scales import InputScale, LogScale
from activereg.fitting.solution import Solution
from activereg.saving import Saved
from activereg.spaces.base import Space


class Recipe(NamedTuple):
    """How a member sees the data, and its share of the mix before any label is seen."""

    shape: str
    ranks: bool
    rotated: bool
    logarithm: bool
    share: float


RECIPES = (
    Recipe("rough", ranks=True, rotated=False, logarithm=True, share=0.5),
    Recipe("rough", ranks=True, rotated=True, logarithm=True, share=0.25),
    Recipe("cauchy", ranks=False, rotated=True, logarithm=False, share=0.1),
)
LINEAR_SHARE = 0.15  # the rest
SHARES_WORTH = 15  # labels: so firmly is the mix drawn to those shares
LEAST_SHARE = 0.04  # a member with less is not worth the time that it takes to predict
# Whatever is fitted to all s labels makes leave-one-out residuals too small, by about 1 / s of their size for
# each effective parameter. That is undone, with some doubt. These three are calibrated on real tables.
MIX_PARAMETERS = 2.5  # for the shares, the band and the choice of a logarithm
DOUBT = 2  # the standard deviation of the log error, per parameter per label
# A label left out of an even design leaves a larger hole than any row lies in, so the error may be less.
HOLE_DOUBT = 0.3  # the same deviation, downwards only, if all of the error is avoidable
ROUNDING = 1e-11  # labels this near the linear fit lie in the space
JOINT = 2048  # labels that a process models exactly
SAMPLE_ROWS, SAMPLE_CELLS = 4096, 4_000_000  # the most from which the inputs' scales are taken


@dataclass(frozen=True, eq=False)
class Member(Saved):
    """A Gaussian process with a constant mean, on its own scales."""

    input_scale: InputScale
    label_scale: LogScale | None
    constant: float
    process: GaussianProcess | LocalProcesses

    def predict(self, inputs: Array) -> Array:
        values = self.constant + self.process.mean(self.input_scale(inputs))
        return self.label_scale.inverse(values) if self.label_scale else values


class Trained(NamedTuple):
    """A member, its leave-one-out residuals, and its hyperparameters."""

    member: Member
    residuals: Array
    found: Hyperparameters


@dataclass(frozen=True, eq=False)
class Mixture(Saved):
    """Predicts from a row's inputs and the linear fit's value there, which has the first of the `shares`."""

    members: tuple[Member, ...]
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
    if np.abs(labels - fitted).max() <= ROUNDING * np.abs(labels).max() and design.rank == space.rank:
        bound = error.residual_bound(design, linear.residuals) if np.isfinite(linear.error.best) else np.inf
        return replace(linear, predictor=Plain(0.0, 1.0, bound))
    if count < 3:
        return replace(linear, error=error.UNKNOWN, predictor=Plain(labels.mean(), 0.0, np.inf))
    if np.ptp(labels) <= ROUNDING * np.abs(labels).max():
        return replace(linear, error=error.Error(0, 0, 0, np.inf), predictor=Plain(labels[0], 0.0, 0.0))

    inputs = space.inputs(design.points)
    sample = _sample(space, inputs)
    trained = [_trained(recipe, sample, inputs, labels) for recipe in RECIPES]
    left_out = np.column_stack([linear.residuals, *(each.residuals for each in trained)])
    prior = np.array([LINEAR_SHARE, *(recipe.share for recipe in RECIPES)])
    shares = _shares(left_out, design.error_weights, prior / prior.sum())
    residuals = left_out @ shares * np.exp(MIX_PARAMETERS / count)

    chief, _, found = trained[shares[1:].argmax()]
    band = Band.of(design, labels, residuals, chief.input_scale, found.kernel, found.noise)
    members = tuple(each.member for each, share in zip(trained, shares[1:], strict=True) if share)
    known = KnownRows.of(design, inputs, labels) if space.size else None
    predictor = Mixture(members, np.append(shares[0], shares[1:][shares[1:] > 0]), band, known)

    parameters = MIX_PARAMETERS + shares[1:] @ [each.found.effective_size for each in trained]
    estimate = _error(design, labels, predictor, fitted, residuals, DOUBT * parameters / count)
    solution = replace(linear, residuals=residuals, error=estimate, predictor=predictor)
    return emulated(design, labels, solution, noise=trained[-1].found.noise)


def _trained(recipe: Recipe, sample: Array, inputs: Array, labels: Array) -> Trained:
    input_scale = InputScale.of(sample, ranks=recipe.ranks, rotated=recipe.rotated)
    logarithm = LogScale.of(labels)
    label_scale = logarithm if recipe.logarithm and logarithm.suits(labels) else None
    values = label_scale(labels) if label_scale else labels
    data = input_scale(inputs), np.ones((len(labels), 1)), values - values.mean()
    found = most_probable(*data, recipe.shape, curves=not recipe.rotated, screened=True)
    process, coefficients, residuals = condition(found.kernel, found.noise, *data, JOINT, JOINT)
    if label_scale:
        label_scale = label_scale.calibrated(values - residuals, labels)
        residuals = labels - label_scale.inverse(values - residuals)
    member = Member(input_scale, label_scale, values.mean() + coefficients[0], process)
    return Trained(member, residuals * np.exp(found.effective_size / len(labels)), found)


def _error(
    design: Design, labels: Array, predictor: Mixture, linear: Array, residuals: Array, doubt: float
) -> error.Error:
    """Estimate the mean squared error, and widen the usual interval by `doubt` in the logarithm."""
    inputs, squares = design.space.inputs(design.points), residuals**2
    if len(design) == design.space.size:  # only new rows are left to predict, so the error is theirs
        total = squares.mean()
        usual = error.Error(total, 0, total, total)
        doubt = np.hypot(doubt, np.std(squares / (total or 1)) / np.sqrt(len(labels)))
    else:
        fitted = (labels - predictor.predict(linear, inputs)) ** 2
        usual = error.estimate(design, fitted, squares, 0, residuals)
    # Of a left-out residual, what its own label cannot remove is noise. More labels remove some of the rest.
    noise = (labels - predictor.mean(linear, inputs)) @ residuals / (squares.sum() or 1)
    share = np.clip(1 - noise, 0, 0.95) ** 2
    split = replace(usual, best=(1 - share) * usual.best, avoidable=share * usual.best)
    return error.widened(split, down=np.hypot(doubt, HOLE_DOUBT * share), up=doubt)


def _shares(residuals: Array, weights: Array, prior: Array) -> Array:
    """Return shares that sum to 1 and make the mix's residuals small, drawn towards the `prior` ones.

    The pull is in units of the best member's error, so a member that is far better takes all.
    """
    from scipy.optimize import nnls

    # The root of the design's weights lies between their small bias and the small variance of equal ones.
    weighted = residuals * (weights / weights.mean())[:, None] ** 0.25
    weighted /= np.sqrt((weighted**2).mean(axis=0).min()) + 1e-100
    # Shares sum to 1, so their distance from the prior is linear in them. Then the least norm over the
    # simplex is a nonnegative least-squares problem, up to a factor.
    pull = np.sqrt(SHARES_WORTH) * (np.eye(len(prior)) - prior[:, None])
    system = np.vstack([weighted, pull, np.ones(len(prior))])
    shares = nnls(system, np.arange(len(system)) == len(system) - 1)[0]
    shares[shares < LEAST_SHARE * shares.sum()] = 0
    return shares / shares.sum()


def _sample(space: Space, labelled: Array) -> Array:
    """Return inputs that stand for D, the same every time. A few labelled ones bring in rare categories."""
    count = min(SAMPLE_ROWS, SAMPLE_CELLS // labelled.shape[1])
    if space.size and space.size <= count:
        return space.inputs(np.arange(space.size))
    return np.vstack([space.inputs(space.sample(count, np.random.default_rng(0))), labelled[: count // 4]])
