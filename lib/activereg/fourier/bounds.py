"""τ, K and κ for sums of d complex exponentials on [−1, 1]: proved from above, searched from below.

For fixed frequencies, which may collide, the worst amplitudes need no search: they give a leverage score.
The last axis of `frequencies` lists the terms, and any axes before it are a batch.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import roots_legendre

from activereg.arrays import Array, Seed, whole_number
from activereg.fourier.checks import numbers, positions, series

MAX_TERMS = 12
MAX_SPREAD = 1_000  # from the lowest frequency to the highest
_CLOSE = 1.5  # radians: nearer frequencies share divided differences
_NODES = 20  # of the quadrature for κ
_POPULATION = 20  # trials in a round of a search
_quadrature = lru_cache(roots_legendre)


class Profile(NamedTuple):
    """The largest τ found at points `x` from 0 to 1, with the `frequencies` that reach it. τ is even in x."""

    x: Array
    tau: Array
    frequencies: Array
    max_tau: float
    kappa: float


def tau(frequencies: Any, x: Any) -> Array:
    """Return the largest |f(x)|² / ‖f‖² among f = Σ a exp(2πi frequency x), for x uniform on [−1, 1].

    Equal frequencies stand for the limit, in which they span an exponential times polynomials.
    The result has the batch axes of `frequencies`, then one for `x`. It costs O(d²) a point.
    """
    frequencies, x = _checked(frequencies), positions(x).ravel()
    spread = np.ptp(frequencies, axis=-1).max()
    if spread > MAX_SPREAD:
        raise ValueError(f"frequencies lie {spread:g} apart, past the limit of {MAX_SPREAD:,}")
    nodes, mass = _quadrature(8 * int(3 + spread / 2) + frequencies.shape[-1])
    values = _divided_differences(2 * np.pi * np.sort(frequencies), np.concatenate([nodes, x]))
    triangle = np.linalg.qr(values[..., : nodes.size, :] * np.sqrt(mass / 2)[:, None], mode="r")
    return (np.abs(values[..., nodes.size :, :] @ np.linalg.inv(triangle)) ** 2).sum(axis=-1)


def recurrence(frequencies: Any) -> Array:
    """Return β with Σ βᵢ f(x + i) = 0 for every f: the coefficients of Π (z − exp(2πi frequency)), rising."""
    roots = np.exp(2j * np.pi * _checked(frequencies))
    beta = np.zeros((*roots.shape[:-1], roots.shape[-1] + 1), complex)
    beta[..., 0] = 1
    for root in np.moveaxis(roots, -1, 0):
        beta = np.roll(beta, 1, axis=-1) - root[..., None] * beta
    return beta


def lemma_ratio(frequencies: Any) -> Array:
    """Return the largest |f(0)|² / Σ |f(i)|², summed over 0 < |i| ≤ 2d, for d frequencies in cycles per step.

    The values of f are the sequences that obey `recurrence`, which stays true when frequencies collide.
    """
    beta = recurrence(frequencies)
    terms = beta.shape[-1] - 1
    equations = np.zeros((*beta.shape[:-1], 4 * terms + 1, 3 * terms + 1), complex)
    for shift in range(3 * terms + 1):
        equations[..., shift : shift + terms + 1, shift] = beta
    complement = np.linalg.qr(equations)[0]
    leverage = 1 - (np.abs(complement[..., 2 * terms, :]) ** 2).sum(axis=-1)
    return leverage / (1 - leverage)


def tau_bound(terms: int, x: Any) -> Array:
    """Return min(2d / (1 − |x|), π² d² / 4), which τ(x) never exceeds. The cap is Erdélyi's."""
    cap = (np.pi * whole_number("terms", terms) / 2) ** 2
    return 2 * terms / np.maximum(1 - np.abs(positions(x)), 2 * terms / cap)


def kappa_bound(terms: int) -> float:
    """Return 2d (1 + ln(π² d / 8)), the mean of `tau_bound`, which κ never exceeds."""
    return 2 * whole_number("terms", terms) * (1 + np.log(np.pi**2 * terms / 8))


def search_tau(terms: int, *, rounds: int = 100, rng: Seed = None) -> Profile:
    """Search the frequencies for the largest τ at each x, and so for K = max τ and κ = E τ.

    Each τ is attained by some signal, so these are estimates from below. A round makes 21 trials.
    """
    terms = whole_number("terms", terms, most=MAX_TERMS)
    # Gauss nodes in arcsin x crowd towards the end, where τ rises.
    nodes, mass = roots_legendre(_NODES)
    angles = np.pi / 4 * (nodes + 1)
    x = np.append(np.sin(angles), 1)
    best, frequencies = _random_search(lambda sets: tau(sets, x), terms, 1.0, rounds, rng)
    kappa = np.pi / 4 * (mass * np.cos(angles)) @ best[:-1]
    return Profile(x, best, np.sort(frequencies), float(best.max()), float(kappa))


def search_lemma(terms: int, *, rounds: int = 100, rng: Seed = None) -> float:
    """Search the frequencies for the largest `lemma_ratio`: the lemma's constant is at least that."""
    terms = whole_number("terms", terms, most=MAX_TERMS)
    best, _ = _random_search(lambda sets: lemma_ratio(sets)[:, None], terms, 0.5 / terms, rounds, rng)
    return float(best[0])


def _checked(frequencies: Any) -> Array:
    array = np.atleast_1d(numbers("frequencies", frequencies))
    whole_number("the number of frequencies", array.shape[-1], most=MAX_TERMS)
    series("frequencies", array.ravel())
    return array


def _divided_differences(angular: Array, x: Array) -> Array:
    """Return a basis, points × terms: the divided differences in ω of exp(iωx) over each run of close ω.

    They are the first row of exp(ixJ), where J has the run on its diagonal and ones above (Opitz).
    Its Taylor series about the run's mean divides by no gap.
    """
    linked = np.diff(angular, prepend=-np.inf) < _CLOSE
    run = np.cumsum(~linked, axis=-1)
    together = run[..., :, None] == run[..., None, :]
    centres = (together * angular[..., None, :]).sum(axis=-1) / together.sum(axis=-1)
    offsets = angular - centres
    taylor = [(~linked).astype(float)]
    for power in range(1, 20 + angular.shape[-1] + int(3 * np.abs(offsets).max())):
        from_previous = np.where(linked, np.roll(taylor[-1], 1, axis=-1), 0)
        taylor.append((offsets * taylor[-1] + from_previous) / power)
    envelopes = np.vander(1j * x, len(taylor), increasing=True) @ np.stack(taylor, axis=-2)
    return envelopes * np.exp(1j * x[:, None] * (centres - centres[..., :1])[..., None, :])


def _random_search(
    scores: Callable[[Array], Array], terms: int, gap: float, rounds: int, rng: Seed
) -> tuple[Array, Array]:
    """Maximise each column of `scores` by random steps of many sizes, and return the maxima and their places.

    Every trial is scored for all the columns, so that neighbours share what they find.
    """
    generator = np.random.default_rng(rng)
    # Start from evenly spaced groups of colliding frequencies, with about `gap` of room for each.
    patterns = [np.arange(terms) // group * group for group in range(1, terms // 2 + 2)]
    starts = np.vstack([np.outer(np.linspace(0, 2 * gap, 21), pattern) for pattern in patterns])
    values = scores(starts)
    best, places = values.max(axis=0), starts[values.round(7).argmax(axis=0)]
    for _ in range(whole_number("rounds", rounds, least=0, most=100_000)):
        trials = places.repeat(max(1, _POPULATION // len(places)), axis=0)
        sizes = 10 ** generator.uniform(-2, -0.3, (len(trials), 1))
        trials += generator.normal(size=trials.shape).cumsum(axis=1) * gap * sizes
        values = scores(trials)
        better = values.max(axis=0) > best * (1 + 1e-7)  # so that rounding never picks the path
        best[better], places[better] = values.max(axis=0)[better], trials[values.argmax(axis=0)[better]]
    return best, places
