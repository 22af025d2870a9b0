"""Recover a few tones from samples at any times."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.polynomial import Legendre

from activereg.arrays import Array, positive_number, whole_number
from activereg.fourier.checks import MAX_SIZE, checked_samples, clock_step
from activereg.fourier.evidence import CERTAIN, Evidence, standard_errors, weigh
from activereg.fourier.periodogram import Periodogram
from activereg.fourier.projection import EXACT, Fits, best_pair, project, refine, trend_alone
from activereg.fourier.samples import Samples
from activereg.fourier.search import add_tone, search, significant_tones, without_drift
from activereg.fourier.signal import Signal
from activereg.spaces.blocks import threads_on_blocks

MAX_NET = 2_001  # for two tones, which makes two million pairs
PRIOR_ROUNDS = 3  # of fitting the prior's variance and the amplitudes in turn
NEGLIGIBLE = 0.05  # a prior that changes no amplitude by this share is left out
DRIFT_TONES = 8  # spread over so many peaks, drift adds little between the samples


@threads_on_blocks()
def recover(
    t: Any,
    y: Any,
    tones: int | None = None,
    max_frequency: float | None = None,
    weights: Any = None,
    interval: Any = None,
    *,
    min_frequency: float | None = None,
    trend: int = 0,
) -> Signal:
    """Find the tones that minimise Σ w |y − trend(t) − Σ a cos(2π f t + φ)|², with f on no grid.

    This is a practical substitute for the paper's exponential search (`net_search`). It starts with
    prewhitening and improves on it by a beam search, which can still miss the best fit when samples are few.
    What least squares gains only from noise is reported as `drift`, and not as tones.

    Parameters
    ----------
    t, y : array_like
        Times in any order, and real or complex values. Complex values are fitted by a exp(i(2π f t + φ)).
    tones : int, optional
        How many tones; a real tone counts once. By default, as many as stand out from the noise.
    max_frequency : float, optional
        The top of the band, in cycles per unit of t. Times on a regular clock default to half its rate.
    weights : array_like, optional
        Weights on the squared residuals, such as those of `sample_times`, or inverse variances.
    interval : (float, float), optional
        An interval that holds the times. Phases refer to its start, or else to the earliest time.
    min_frequency : float, optional
        The bottom of the band: by default 0 for real y, and −max_frequency for complex y.
    trend : int
        The degree of a polynomial that is fitted with the tones. 0 is a constant.

    Returns
    -------
    Signal
        With `frequencies`, `amplitudes`, `phases`, their errors and false-alarm probabilities, and `predict`.

    Notes
    -----
    k tones from n samples cost O(n k³ + k m log m), where m is five times the band's width in cycles
    per record. Small inputs whose answer is in doubt get a wider search, of bounded work.
    """
    samples, most = checked_samples(t, y, tones, (min_frequency, max_frequency), weights, interval, trend)
    if tones is None:
        likeliest = closest = significant_tones(samples, most)
    else:
        likeliest, closest = search(samples, tones, tones)
    fit = _converged(samples, likeliest)
    closest = fit if closest.loss == likeliest.loss else _converged(samples, closest)
    evidence = weigh(samples, fit)
    if tones and evidence.suspects_drift:
        fit = _converged(samples, without_drift(samples, fit, most))
        evidence = weigh(samples, fit)
    signal = _signal(samples, _shrunk(samples, fit, evidence.false_alarms), evidence, tones or 0)
    return _with_drift(samples, signal, closest, most)


def net_search(
    t: Any,
    y: Any,
    tones: int,
    max_frequency: float,
    weights: Any = None,
    interval: Any = None,
    *,
    spacing: float,
) -> Signal:
    """Fit every choice of one or two frequencies from a net, and return the best: the paper's method.

    It cannot miss the best fit on the net, but a net of m frequencies has about mᵏ/k! choices of k.
    `spacing` is the largest gap of the net, in cycles per unit of t; other arguments are those of `recover`.
    """
    tones = whole_number("tones", tones, most=2)
    samples, _ = checked_samples(t, y, tones, (None, max_frequency), weights, interval, trend=0)
    spacing = positive_number("spacing", spacing)
    size = max(math.ceil(round(np.ptp(samples.band) / samples.span / spacing, 6)), 1) + 1
    limit = min(MAX_SIZE // samples.x.size, MAX_NET**2 if tones == 1 else MAX_NET)
    if size > limit:
        raise ValueError(
            f"spacing={spacing:g} gives a net of {size:,} frequencies, past the limit of {limit:,}"
        )
    net = np.linspace(*samples.band, size)
    fits = project(samples, net[:, None] if tones == 1 else best_pair(samples, net))
    fit = fits.take(fits.loss.argmin())
    return _signal(samples, fit, weigh(samples, fit))


def _converged(samples: Samples, fit: Fits) -> Fits:
    """Converge fully, from the slowest tones in the band that a regular clock cannot tell from the fit's."""
    frequencies, step = fit.frequencies[0], clock_step(samples.t)
    if step is not None:
        rate, (low, high) = samples.span / step, samples.band
        start = np.clip(0, low, high)
        signed = np.array([frequencies, -frequencies] if samples.real else [frequencies])
        above = start + (signed - start) % rate
        aliases = np.vstack([frequencies, above, above - rate])
        distance = np.where((low <= aliases) & (aliases <= high), np.abs(aliases), np.inf)
        frequencies = aliases[distance.argmin(axis=0), np.arange(fit.tones)]
    return refine(samples, project(samples, frequencies[None]))


def _shrunk(samples: Samples, fit: Fits, alarms: Array) -> Fits:
    """Refit under a Gaussian prior on each amplitude, if the samples leave any of them in doubt.

    The prior stops tones from cancelling with huge amplitudes for a gain within the noise. It also shrinks
    a tone by its odds of being noise, if real tones are about as strong as the fit's mean.
    """
    amplitudes, degrees = np.abs(fit.amplitudes[0]), samples.degrees_of_freedom(fit.tones)
    may_cancel = np.linalg.norm(amplitudes) > 2  # tones that are orthogonal have a norm of √2 at most
    if fit.loss[0] <= EXACT or not (may_cancel or (alarms > CERTAIN).any()):
        return fit
    unit_energy = 0.5 if samples.real else 1
    # A tone of a cluster has a large false-alarm probability, but far more energy than a peak of noise.
    own_share = degrees / samples.degrees_of_freedom(0)  # the other tones could take over the rest
    growth = own_share * unit_energy * amplitudes**2 / fit.loss[0]
    by_energy = samples.independent_frequencies * (1 + growth) ** (-degrees / 2)
    weakness = np.maximum(np.mean(amplitudes**2) / amplitudes**2 - 1, 0)
    odds = weakness * np.minimum(alarms, by_energy)
    shrunk = fit
    for _ in range(PRIOR_ROUNDS):
        prior_variance = max(1, np.mean(np.abs(shrunk.amplitudes) ** 2))
        ridge = fit.loss[0] / degrees / prior_variance + odds * unit_energy
        shrunk = refine(samples, project(samples, shrunk.frequencies, ridge), ridge, roughly=True)
    return fit if np.allclose(np.abs(shrunk.amplitudes), amplitudes, rtol=NEGLIGIBLE, atol=0) else shrunk


def _with_drift(samples: Samples, signal: Signal, closest: Fits, most: int) -> Signal:
    """Add the highest peaks of the residual as `drift`, shrunk so that they leave the closest fit's rmse."""
    rmse = np.linalg.norm(closest.residual) * samples.unit
    if signal.rmse <= rmse + np.sqrt(EXACT) * samples.unit:
        return signal
    rest = replace(samples, y=samples.y - signal.predict(samples.t))
    periodogram, fit, loss = Periodogram(rest), trend_alone(rest), (rmse / rest.unit) ** 2
    while fit.tones < most and (fit.tones < DRIFT_TONES or fit.loss[0] > loss):
        fit = project(rest, add_tone(periodogram, fit, 1))
    if not fit.loss[0] < loss < 1:  # too few samples, or too narrow a band, for other peaks to gain as much
        return _signal(samples, closest, weigh(samples, closest), signal.frequencies.size)
    shrinkage = np.sqrt((loss - fit.loss[0]) / (1 - fit.loss[0]))
    residual = fit.residual + shrinkage * (rest.target - fit.residual)
    fit = fit._replace(amplitudes=(1 - shrinkage) * fit.amplitudes, residual=residual)
    drift = _signal(rest, fit, Evidence(rest, np.ones(fit.tones), False))
    return replace(signal, drift=drift, rmse=drift.rmse)


def _signal(samples: Samples, fit: Fits, evidence: Evidence, tones: int = 0) -> Signal:
    """Return one fit in the user's units, with tones of amplitude 0 added up to the number asked for."""
    at_reference = fit.amplitudes[0] * np.exp(2j * np.pi * fit.frequencies[0] * samples.reference_x)
    amplitude_errors, phase_errors, frequency_errors = standard_errors(samples, fit, evidence.modelled)

    def ordered(values: Array, padding: float) -> Array:
        strongest_first = values[np.argsort(-np.abs(at_reference), kind="stable")]
        return np.append(strongest_first, [padding] * (tones - fit.tones))

    signal = Signal(
        frequencies=ordered(fit.frequencies[0] / samples.span, 0),
        amplitudes=ordered(np.abs(at_reference) * samples.unit, 0),
        phases=ordered(np.angle(at_reference), 0),
        reference_time=samples.reference_time,
        trend=Legendre(np.zeros(1, samples.y.dtype)),
        rmse=float(np.linalg.norm(fit.residual) * samples.unit),
        amplitude_errors=ordered(amplitude_errors * samples.unit, 0),
        phase_errors=ordered(phase_errors, np.inf),
        frequency_errors=ordered(frequency_errors / samples.span, np.inf),
        false_alarm_probabilities=ordered(evidence.false_alarms, 1),
    )
    rest = samples.y - signal.predict(samples.t)
    return replace(signal, trend=Legendre.fit(samples.t, rest, samples.trend, w=samples.root_weights))
