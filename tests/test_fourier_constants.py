"""Each tuned constant of the recovery, on an input that goes wrong without it."""

from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter

from activereg import fourier
from activereg.fourier import evidence, periodogram, recovery, samples, search, times
from activereg.studies.tones import error, measure, random_signal


def tone(t, frequency, amplitude, rng):
    return amplitude * np.cos(2 * np.pi * (frequency * t + rng.random()))


def wander(t, length, rng):
    covariance = 0.9 * np.exp(-np.abs(t[:, None] - t) / length) + 0.1 * np.eye(t.size)
    return np.linalg.cholesky(covariance) @ rng.normal(size=t.size)


def are_found(signal, frequencies):
    found = np.sort(signal.frequencies)
    return found.size == len(frequencies) and np.allclose(found, np.sort(frequencies), atol=1)


def family(name, count, tones, rng):
    signal, chosen = random_signal(name, 5, 200, rng), fourier.sample_times(5, count, rng=rng)
    y = measure(signal, chosen.points, rng)
    return error(fourier.recover(chosen.points, y, tones, 200, chosen.weights), signal) < 1


cluster, pair = partial(family, "cluster", 40, 5), partial(family, "pair", 50, 5)
scarce, uncounted = partial(family, "spread", 35, 5), partial(family, "spread", 50, None)


def tone_behind_drift(rng):
    t = np.sort(rng.random(200))
    y = tone(t, 7, 3, rng) + tone(t, 41, 0.5, rng) + wander(t, 0.1, rng)
    signal = fourier.recover(t, y, 2, 60)
    return are_found(signal, [7, 41]) and signal.amplitudes[1] > 0.35


def drift_alone(rng):
    t = np.sort(rng.random(100))
    return are_found(fourier.recover(t, wander(t, 0.3, rng), None, 20), [])


def noise_alone(rng):
    return are_found(fourier.recover(rng.random(300), rng.normal(size=300), None, 50), [])


def tones_not_asked_for(rng):
    t = np.sort(rng.random(300))
    y = sum(tone(t, *each, rng) for each in [(2, 8), (7, 6), (13, 4), (31, 3), (45, 2)])
    return are_found(fourier.recover(t, y + 0.5 * rng.normal(size=300), 1, 60), [2])


def half_the_sampling_rate(rng):
    return (
        fourier.recover(np.arange(32), (-1.0) ** np.arange(32) + 0.05 * rng.normal(size=32), 1).amplitudes
        < 1.3
    )


def weak_tone_without_drift(rng):
    t = rng.random(60)
    return fourier.recover(t, tone(t, 9, 1, rng) + rng.normal(size=60), 1, 30).drift is None


def alias_on_a_large_grid(rng):
    t, frequency = np.arange(3000) + rng.random(3000) / 25, 1.3 + rng.random() / 3000
    return abs(fourier.recover(t, tone(t, frequency, 1, rng), 1, 30).frequencies[0] - frequency) < 1e-3


def tide_in_weather(rng):
    t = np.arange(6000) / 6000
    y = tone(t, 700, 0.4, rng) + lfilter([0.2], [1, -0.98], rng.normal(size=t.size))
    chosen = fourier.sample_times(1, 150, among=t, rng=rng)
    return are_found(fourier.recover(chosen.points, y[chosen.indices], 1, 900, chosen.weights), [700])


def norm_is_kept(tones, budget, rng):
    chosen = fourier.sample_times(tones, budget, rng=rng)
    waves = np.exp(2j * np.pi * np.outer(chosen.points, 3 * np.arange(4 * tones + 1)))
    return np.linalg.eigvalsh(waves.conj().T * chosen.weights @ waves)[0] > 0.4


def spare_tone(rng):
    signal, chosen = random_signal("spread", 3, 200, rng), fourier.sample_times(4, 50, rng=rng)
    y = measure(signal, chosen.points, rng)
    return error(fourier.recover(chosen.points, y, 4, 200, chosen.weights), signal) < 0.25


def independent_noise_is_not_whitened(rng):
    t, noise = np.arange(100.0), rng.normal(size=100)
    return not samples.with_likeliest_noise(
        samples.Samples(t, noise, np.ones(100), 0, (0, 1)), noise
    ).correlation


CASES = [
    (search, "SIGNIFICANT", 1, noise_alone, 2),
    (search, "NEARBY", 1e9, pair, 9),
    (search, "BEAM_WIDTH", 8, scarce, 18),
    (search, "PEAKS", 1, scarce, 0),
    (search, "CLUSTERED", 0, cluster, 0),
    (search, "SHIFTS", np.array([0]), cluster, 1),
    (search, "CERTAIN", 1, scarce, 0),
    (search, "FEW", 0, uncounted, 0),
    (search, "LOOKAHEAD", 2, uncounted, 0),
    (search, "SPARE_TONES", 0, tones_not_asked_for, 0),
    (search, "NOISE_ROUNDS", 1, tone_behind_drift, 3),
    (search, "SLOW", 0, drift_alone, 0),
    (evidence, "SLOW", 0, tone_behind_drift, 4),
    (samples, "CORRELATIONS", [0.5], tone_behind_drift, 3),
    (samples, "LENGTHS", 2, tide_in_weather, 2),
    (samples, "MIN_GAIN", 0, independent_noise_is_not_whitened, 10),
    (periodogram, "TRIALS_PER_CYCLE", 1, scarce, 4),
    (periodogram, "PROBES", 1, tide_in_weather, 0),
    (periodogram, "SPARE_PEAKS", 0, alias_on_a_large_grid, 4),
    (recovery, "PRIOR_ROUNDS", 1, half_the_sampling_rate, 0),
    (recovery, "NEGLIGIBLE", 0, weak_tone_without_drift, 0),
    (recovery, "DRIFT_TONES", 0, spare_tone, 8),
    (times, "LONGEST_BURST", 1, tide_in_weather, 2),
    (times, "MIN_CELLS", 1, partial(norm_is_kept, 1, 50), 2),
    (times, "CELLS_PER_TONE", 1, partial(norm_is_kept, 10, 150), 0),
]


@pytest.mark.parametrize(
    ("module", "name", "off", "succeeds", "seed"), CASES, ids=[case[1] for case in CASES]
)
def test_an_input_goes_wrong_without(monkeypatch, module, name, off, succeeds, seed):
    assert succeeds(np.random.default_rng(seed))
    monkeypatch.setattr(module, name, off)
    assert not succeeds(np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("module", "name", "off", "job"),
    [
        (search, "WORK", np.inf, lambda t, y: fourier.recover(t, y, 5, 2000)),
        (search, "MUCH_LOSS", 0, lambda t, y: fourier.recover(t[:100], y[:100], None, 50)),
        (samples, "MIN_SCORE", -np.inf, lambda t, y: fourier.recover(t, y, 1, 50)),
    ],
    ids=["WORK", "MUCH_LOSS", "MIN_SCORE"],
)
def test_the_work_doubles_without(monkeypatch, module, name, off, job):
    rng, whiten, counts = np.random.default_rng(0), samples.Samples.whiten, []
    t = rng.random(1000)
    y = tone(t, 17, 1, rng) + 0.05 * rng.normal(size=t.size)
    monkeypatch.setattr(
        samples.Samples, "whiten", lambda self, rows: counts.append(rows.size) or whiten(self, rows)
    )
    job(t, y)
    work = sum(counts)
    monkeypatch.setattr(module, name, off)
    job(t, y)
    assert sum(counts) - work > 2 * work
