"""Guess the labels at other points, by Gaussian processes and by mixing guesses."""

from typing import NamedTuple

import numpy as np

from activereg.arrays import Array
from activereg.fitting.processes.hyperparameters import most_probable
from activereg.fitting.processes.posterior import condition
from activereg.fitting.processes.scales import InputScale, LogScale
from activereg.geometry import standardised

# Labels that are modelled together, and that predict a region. Both keep the cost linear in the labels.
JOINT, NEIGHBOURS = 512, 1024


class Guess(NamedTuple):
    """Values at some points, of which the first are labelled, and the leave-one-out residuals there."""

    values: Array
    left_out: Array


def rough_guess(inputs: Array, labels: Array) -> Guess:
    """Guess as suits a real table: a rough kernel, on inputs and labels with their tails drawn in."""
    if np.iscomplexobj(labels):
        real, imaginary = rough_guess(inputs, labels.real), rough_guess(inputs, labels.imag)
        return Guess(real.values + 1j * imaginary.values, real.left_out + 1j * imaginary.left_out)
    if not np.ptp(labels):
        return Guess(np.full(len(inputs), labels[0]), np.zeros(len(labels)))
    sample = np.vstack([inputs[: len(labels)], inputs[len(labels) :: 1 + len(inputs) // 2000]])
    places = InputScale.of(sample, ranks=True, rotated=False)(inputs)
    constant = np.ones((len(places), 1))
    scale = LogScale.of(labels)
    if not scale.suits(labels):
        return _process(places, constant, labels, "rough")
    guess = _process(places, constant, scale(labels), "rough")
    from_the_others = scale(labels) - guess.left_out
    scale = scale.calibrated(from_the_others, labels)
    return Guess(scale.inverse(guess.values), labels - scale.inverse(from_the_others))


def smooth_guess(inputs: Array, basis: Array, labels: Array) -> Guess:
    """Guess as suits a response surface: any member of the space, plus a smooth function."""
    return _process(standardised(inputs), basis, labels, "cauchy")


def mixed(one: Guess, preferred: Guess, weights: Array) -> Guess:
    """Mix two guesses for the least weighted leave-one-out error, leaning to the preferred one."""
    difference = preferred.left_out - one.left_out
    doubt = weights @ np.abs(preferred.left_out) ** 2 / len(weights)
    gain = np.vdot(difference, weights * preferred.left_out).real
    share = np.clip(gain / (weights @ np.abs(difference) ** 2 + doubt + 1e-300), 0, 1)
    return Guess(
        share * one.values + (1 - share) * preferred.values,
        share * one.left_out + (1 - share) * preferred.left_out,
    )


def _process(places: Array, trend: Array, labels: Array, shape: str) -> Guess:
    count = len(labels)
    # The process is blind to the trend, and taking most of it out first saves digits.
    start = np.linalg.lstsq(trend[:count], labels)[0]
    rest = labels - trend[:count] @ start
    size = np.abs(rest).max() or 1.0
    labelled = places[:count], trend[:count], rest / size
    found = most_probable(*labelled, shape)
    posterior, coefficients, left_out = condition(found.kernel, found.noise, *labelled, JOINT, NEIGHBOURS)
    # Hyperparameters were fitted to all labels, which makes leave-one-out residuals a little too small.
    optimism = 1 + found.effective_size / count
    return Guess(
        size * posterior.mean(places) + trend @ (start + size * coefficients), size * optimism * left_out
    )
