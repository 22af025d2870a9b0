"""The search for frequencies: prewhitening, then a beam search, and both again under correlated noise."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from activereg.arrays import Array
from activereg.fourier.evidence import CERTAIN, SLOW, false_alarms, weigh
from activereg.fourier.periodogram import Periodogram
from activereg.fourier.projection import EXACT, Fits, project, refine, trend_alone
from activereg.fourier.samples import Samples

SIGNIFICANT = 1 / 500  # the false-alarm probability under which a tone counts as found
NEARBY = 7  # the independent frequencies at which noise could pass for a tone's close neighbour
BEAM_WIDTH = 48
WORK = 4e5  # operations for each tone: this narrows the beam on large problems, which have few false peaks
PEAKS = 4  # tried from each residual
CLUSTERED = 0.25  # the tones that are tried as clusters, as a share of the beam's width
SHIFTS = np.array([-3, -1.5, 0, 1.5, 3])  # in cycles: a narrow spike hardly shows where its cluster lies
ALIASED = 0.6  # at times that correlate distant tones this much, the highest peak may be an alias
# With so few degrees of freedom and so much loss left, missing tones hide each other, and none pays its
# penalty until all are found. A beam then tries so many tones in vain.
FEW, MUCH_LOSS, LOOKAHEAD = 200, 0.05, 6
SPARE_TONES = 8  # may be fitted beyond those asked for, so that they do not pass for correlated noise
NOISE_ROUNDS = 2  # of fitting the noise and the tones in turn


def search(samples: Samples, least: int, most: int) -> tuple[Fits, Fits]:
    """Find from `least` to `most` tones: as many as stand out from the noise, or fewer if they are exact.

    Return the likeliest fit, and the closest in least squares.
    """
    periodogram = Periodogram(samples)
    beams = _grow(periodogram, least, most, [])
    fit = _likeliest(samples, beams, least)
    if fit.loss[0] > EXACT and _beam_width(periodogram, 1) > 1:
        is_in_doubt = periodogram.aliasing > ALIASED or (false_alarms(samples, fit) > CERTAIN).any()
        if is_in_doubt or (least < most and _may_hide_tones(samples, fit)):
            beams = _grow(periodogram, least, most, beams)
            fit = _likeliest(samples, beams, least)
    return fit, beams[-1].take(0)


def significant_tones(samples: Samples, most: int) -> Fits:
    """Find the tones that stand out from the noise, be it independent or correlated."""
    fit, _ = search(samples, 0, min(most, SPARE_TONES))
    may_be_drift = fit.tones == SPARE_TONES or (np.abs(fit.frequencies) < SLOW).any()
    if fit.loss[0] <= EXACT or not (may_be_drift or weigh(samples, fit).modelled.correlation):
        return fit
    return _search_in_noise(samples, trend_alone(samples), 0, most, fit) or fit


def without_drift(samples: Samples, fit: Fits, most: int) -> Fits:
    """Replace any tones that are only peaks of correlated noise, such as weather on tides."""
    # Tones that were not asked for also correlate the residual.
    fuller, _ = search(samples, fit.tones, min(fit.tones + SPARE_TONES, most))
    return _search_in_noise(samples, fit, fit.tones, fit.tones, fuller) or fit


def add_tone(periodogram: Periodogram, beam: Fits, count: int) -> Array:
    """Extend each fit by a tone at each of the `count` highest peaks of its residual."""
    peaks = periodogram.peaks(beam.residual, count)
    return np.column_stack([beam.frequencies.repeat(count, axis=0), peaks.ravel()])


def _search_in_noise(samples: Samples, fit: Fits, least: int, most: int, rival: Fits) -> Fits | None:
    """Fit the noise and the tones in turn. Return None if the rival, in independent noise, is likelier."""
    for _ in range(NOISE_ROUNDS):
        modelled = weigh(samples, fit).modelled
        found, _ = search(modelled, least, most)
        fit = project(samples, found.frequencies)
    independent = replace(modelled, correlation=0)
    rival = project(independent, rival.frequencies)
    return fit if _criterion(modelled, found) < _criterion(independent, rival) else None


def _grow(periodogram: Periodogram, least: int, most: int, prewhitened: list[Fits]) -> list[Fits]:
    """Add tones until more stop paying, and return the beams of fits with none, one, two and so on.

    At first this is prewhitening, with beams of one fit. Given those, it searches widely. A beam starts from
    the one before it and from the prewhitened fit, so that its closest fit is worse than neither.
    """
    samples = periodogram.samples
    beams = [trend_alone(samples)]
    for tones in range(1, most + 1):
        beam = beams[-1]
        if beam.loss[0] <= EXACT:
            break
        if tones > least:
            likeliest = _likeliest(samples, beams, least)
            lookahead = LOOKAHEAD if prewhitened and _may_hide_tones(samples, likeliest) else 1
            if tones > likeliest.tones + lookahead:
                break
        width = _beam_width(periodogram, tones) if prewhitened else 1
        guesses = [add_tone(periodogram, beam, min(PEAKS, width))]
        guesses += [fit.frequencies for fit in prewhitened if fit.tones == tones]
        if width > 1:
            guesses += _clusters(beam, int(CLUSTERED * width), samples.band)
        fits = _prune(samples, project(samples, np.vstack(guesses)), width + 1)
        beams.append(_prune(samples, refine(samples, fits, roughly=True), width))
    return beams


def _clusters(beam: Fits, count: int, band: tuple[float, float]) -> Iterator[Array]:
    """For each strong tone of the first fits, replace it and its neighbours by a cluster of one more."""
    for number, tone in enumerate(np.argsort(-np.abs(beam.amplitudes)).flat[:count]):
        frequencies = beam.frequencies[number // beam.tones]
        others = frequencies[np.abs(frequencies - frequencies[tone]) > np.ptp(SHIFTS)]
        offsets = np.arange(beam.tones + 1 - others.size) / 2  # half a cycle apart
        clusters = frequencies[tone] + SHIFTS[:, None] + offsets - offsets.mean()
        yield np.hstack([np.tile(others, (SHIFTS.size, 1)), clusters.clip(*band)])


def _beam_width(periodogram: Periodogram, tones: int) -> int:
    tones = max(tones, 3)  # a fit of fewer costs about as much
    work_of_a_fit = tones * (periodogram.samples.x.size * tones + periodogram.size / 2)
    return int(np.clip(WORK / work_of_a_fit, 1, BEAM_WIDTH))


def _may_hide_tones(samples: Samples, fit: Fits) -> bool:
    return samples.degrees_of_freedom(0) < FEW and fit.loss[0] > MUCH_LOSS


def _prune(samples: Samples, fits: Fits, count: int) -> Fits:
    """Keep so many fits that differ by half a cycle: the closest, and then the likeliest."""
    if len(fits.loss) == 1:
        return fits
    half_cycles = np.rint(2 * np.sort(fits.frequencies)).astype(int)
    distinct: dict[bytes, int] = {}
    for row in [fits.loss.argmin(), *np.argsort(_criterion(samples, fits), kind="stable")]:
        distinct.setdefault(half_cycles[row].tobytes(), int(row))
    return fits.take(list(distinct.values())[:count])


def _likeliest(samples: Samples, beams: list[Fits], least: int) -> Fits:
    """Return the fit with the lowest criterion and at least so many tones, if the beams reach that far."""
    if len(beams) <= least:
        return beams[-1].take(0)
    winners = [beam.take(_criterion(samples, beam).argmin()) for beam in beams[least:]]
    return min(winners, key=lambda fit: _criterion(samples, fit)[0])


def _criterion(samples: Samples, fits: Fits) -> Array:
    """Return each fit's negative log likelihood, plus for each tone the gain that noise seldom reaches.

    That penalty is lower for a tone beside another, as there are fewer such frequencies for noise to try.
    """
    degrees, frequencies = samples.degrees_of_freedom(0), samples.independent_frequencies
    level = np.sqrt(np.maximum(fits.loss, EXACT)) * max(samples.unit, 1e-300) / samples.root_determinant
    # Each tone leaves fewer degrees of freedom, so that noise takes a larger share with the next.
    inflation = degrees / np.maximum(degrees - 3 * np.arange(1, fits.tones + 1), 1)
    penalty = inflation.sum() * np.log(frequencies / SIGNIFICANT)
    neighbours = (np.diff(np.sort(fits.frequencies), axis=1) < 1).sum(axis=1)
    return degrees * np.log(level) + penalty - neighbours * max(np.log(frequencies / NEARBY), 0)
