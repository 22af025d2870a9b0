"""Tones at awkward times and in noise: aliases, drift, standard errors and false alarms."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import least_squares
from scipy.signal import lfilter, lombscargle

from activereg import fourier
from activereg.fourier import search
from activereg.fourier.samples import Samples
from activereg.studies.datasets import load


def tone(t, frequency, amplitude=1, phase=0):
    return amplitude * np.cos(2 * np.pi * frequency * t + phase)


def two_runs_of_nights(rng, noise):
    t = (np.r_[0:5, 24:36][:, None] + rng.random((17, 12)) / 3).ravel()
    y = tone(t, 1 / 5.3, 6, rng.uniform(0, 7)) + tone(t, 1 / 1.02, 4, rng.uniform(0, 7))
    return t, y + noise * rng.normal(size=t.size)


def velocities(rng):
    """Three planets and a restless star, seen a few times on each of some nights."""
    t = np.sort((rng.choice(60, (25, 1), replace=False) + rng.random((25, 3)) / 4).ravel())
    planets = sum(
        tone(t, 10 ** rng.uniform(-1.3, 0.2), rng.uniform(1, 6), rng.uniform(0, 7)) for _ in range(3)
    )
    return t, planets + wander(t, 3, 0.8, rng) * 2


def wander(t, length, share, rng):
    covariance = share * np.exp(-np.abs(t[:, None] - t) / length) + (1 - share) * np.eye(t.size)
    return np.linalg.cholesky(covariance) @ rng.normal(size=t.size)


def prewhitening(t, y, most, highest):
    """Yield the rmse after each tone, by SciPy's periodogram and solver."""

    def residual(frequencies):
        angles = 2 * np.pi * np.outer(t, frequencies)
        A = np.column_stack([np.cos(angles), np.sin(angles), np.ones(t.size)])
        return y - A @ np.linalg.lstsq(A, y)[0]

    grid, found = np.arange(1, 10 * highest * np.ptp(t)) / (10 * np.ptp(t)), []
    for _ in range(most):
        peak = grid[lombscargle(t, residual(found), 2 * np.pi * grid, floating_mean=True).argmax()]
        found = least_squares(residual, [*found, peak], bounds=(0, highest), x_scale=1 / np.ptp(t)).x
        yield np.sqrt(np.mean(residual(found) ** 2))


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("tones", [2, None])
def test_a_period_near_a_day_is_told_from_its_aliases(noise, tones):
    for seed in range(20):
        signal = fourier.recover(*two_runs_of_nights(np.random.default_rng(seed), noise), tones, 2)
        assert signal.frequencies == pytest.approx([1 / 5.3, 1 / 1.02], abs=0.01)


@pytest.mark.parametrize("make", [velocities, lambda rng: two_runs_of_nights(rng, 2)])
@pytest.mark.parametrize("seed", range(4))
def test_no_fit_is_worse_than_prewhitening_or_than_with_a_tone_fewer(make, seed):
    t, y = make(np.random.default_rng(seed))
    signals = [fourier.recover(t, y, tones, 2) for tones in (1, 2, 3, 4)]
    ours = np.array([np.sqrt(np.mean((signal.predict(t) - y) ** 2)) for signal in signals])
    assert [signal.rmse for signal in signals] == pytest.approx(ours)
    assert (ours <= 1.0001 * np.array(list(prewhitening(t, y, 4, 2)))).all()
    assert (np.diff(ours) <= 0).all()


@pytest.mark.parametrize("offset", np.arange(5) / 25)
def test_an_alias_that_the_grid_favours_is_not_taken(offset):
    rng = np.random.default_rng(0)
    t = np.arange(60) + rng.random(60) / 25
    y = tone(t, 1.3 + offset / 60) + 0.01 * rng.normal(size=60)
    assert fourier.recover(t, y, 1, 2).frequencies == pytest.approx([1.3], abs=0.005)


def test_aliased_times_get_the_wide_search(monkeypatch):
    t, y = velocities(np.random.default_rng(2))
    wide = fourier.recover(t, y, 3, 2).rmse
    monkeypatch.setattr(search, "ALIASED", 2)
    assert wide < 0.99 * fourier.recover(t, y, 3, 2).rmse


@pytest.mark.parametrize("seed", [0, 1, 6])
def test_tones_that_were_not_asked_for_are_no_drift(seed):
    rng = np.random.default_rng([5, seed])
    t = np.sort((rng.choice(300, (40, 1), replace=False) + 0.15 * rng.random((40, 2))).ravel())
    y = sum(tone(t, 10 ** rng.uniform(-2, 0), rng.uniform(2, 8), rng.uniform(0, 7)) for _ in range(3))
    y += rng.normal(size=80)
    assert [fourier.recover(t, y, tones, 2).drift for tones in (1, 2)] == [None, None]


def test_a_tone_is_found_where_correlated_noise_is_strongest():
    rng, t = np.random.default_rng(0), np.arange(2000.0)
    y = tone(t, 0.008, 2) + lfilter([0.3], [1, -0.95], rng.normal(size=t.size))
    assert fourier.recover(t, y).frequencies == pytest.approx([0.008], abs=1e-4)


def test_drift_does_not_pass_for_tones():
    rng, t = np.random.default_rng(0), np.arange(3000.0)
    y = tone(t, 0.21, 0.4) + lfilter([0.2], [1, -0.98], rng.normal(size=t.size))
    assert fourier.recover(t, y).frequencies == pytest.approx([0.21], abs=1e-4)
    times = fourier.sample_times(1, 300, among=t, rng=0)
    t, y = times.points, y[times.indices]
    signal = fourier.recover(t, y, 1, 0.5, times.weights)
    assert signal.frequencies == pytest.approx([0.21], abs=1e-4)
    assert "and drift" in repr(signal)
    assert times.weights @ (signal.predict(t) - y) ** 2 == pytest.approx(signal.rmse**2)
    assert signal.rmse <= fourier.net_search(t, y, 1, 0.5, times.weights, spacing=1e-4).rmse


@pytest.mark.parametrize("seed", [0, 2, 15])
def test_the_half_year_is_found_under_a_stronger_bend_in_the_trend(seed):
    year, ppm = load("co2").to_numpy().T
    times = fourier.sample_times(2, 300, among=year, rng=[1, seed])
    signal = fourier.recover(times.points, ppm[times.indices], 2, 6, times.weights, trend=2)
    assert signal.frequencies == pytest.approx([1, 2], abs=0.01)


def test_a_slow_tone_far_above_correlated_noise_is_a_tone():
    rng = np.random.default_rng(0)
    t = np.sort(rng.random(200))
    signal = fourier.recover(t, tone(t, 1.6, 8) + tone(t, 31, 1.5) + wander(t, 0.02, 0.8, rng), 2, 50)
    assert signal.frequencies == pytest.approx([1.6, 31], abs=0.2)
    assert signal.drift is None


def test_whitening_matches_the_dense_covariance():
    x = np.sort(np.random.default_rng(0).integers(20, size=15)) / 20  # with repeated times
    weights, identity = np.arange(1, 16) / 120, np.eye(15)
    covariance = 0.8 * np.exp(-np.abs(x[:, None] - x) / 0.1) + 0.2 * identity
    covariance /= np.sqrt(np.outer(weights, weights))
    samples = Samples(x, x, weights, 0, (0, 1), correlation=0.8, length=0.1 / np.ptp(x))
    W = samples.whiten(identity).T
    assert W @ covariance @ W.T == pytest.approx(identity)
    assert samples.whiten_transposed(identity) == pytest.approx(W)
    assert samples.unwhiten_transposed(W) == pytest.approx(identity)


def noise(kind, rng):
    """Return times, weights and noise."""
    t = np.sort(rng.random(100))
    if kind == "design":
        times = fourier.sample_times(6, 100, rng=rng)
        return times.points, times.weights, rng.normal(size=100)
    if kind == "inverse variances":
        spread = rng.uniform(0.3, 2, 100)
        return t, spread**-2, spread * rng.normal(size=100)
    if kind == "correlated":
        return t, None, wander(t, 0.05, 0.8, rng)
    return t, None, rng.normal(size=100) + (1j * rng.normal(size=100) if kind == "complex" else 0)


@pytest.mark.parametrize("kind", ["even", "complex", "design", "inverse variances"])
def test_false_alarm_probabilities_are_uniform_on_noise(kind):
    rng = np.random.default_rng(0)
    draws = [noise(kind, rng) for _ in range(150)]
    chances = [fourier.recover(t, y, 1, 15, weights).false_alarm_probabilities[0] for t, weights, y in draws]
    assert stats.kstest(chances, "uniform").pvalue > 1e-3


def test_peaks_of_correlated_noise_are_seldom_called_significant():
    rng = np.random.default_rng(0)
    draws = [noise("correlated", rng) for _ in range(12)]
    chances = [fourier.recover(t, y, 1, 15).false_alarm_probabilities[0] for t, _, y in draws]
    assert np.sum(np.array(chances) < 0.01) <= 2


@pytest.mark.parametrize("kind", ["even", "complex", "design", "inverse variances", "correlated"])
def test_errors_have_the_stated_size(kind):
    rng, scores = np.random.default_rng(0), []
    for _ in range(120):
        t, weights, y = noise(kind, rng)
        wave = 6 * np.exp(2j * np.pi * 9.3 * t + 1j)
        y = y + (wave if kind == "complex" else wave.real)
        found = fourier.recover(50 * t, 7 * y, 1, 0.3, weights, interval=(0, 50))
        misses = [found.frequencies - 9.3 / 50, found.amplitudes - 42, found.phases - 1]
        scores.append(np.divide(misses, [found.frequency_errors, found.amplitude_errors, found.phase_errors]))
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx(1, abs=0.25)


def test_errors_on_a_regular_clock_have_their_closed_form():
    t = np.arange(4000.0)
    signal = fourier.recover(t, tone(t, 0.123, 3) + np.random.default_rng(0).normal(size=t.size), 1)
    unit = signal.rmse * np.sqrt(2 / t.size)
    assert signal.amplitude_errors == pytest.approx([unit], rel=0.01)
    assert signal.frequency_errors == pytest.approx(
        unit * 3**0.5 / (np.pi * t.size * signal.amplitudes), rel=0.01
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_tone_more_fits_no_worse_when_samples_barely_suffice(seed):
    rng = np.random.default_rng(seed)
    t, y = rng.random(15), np.cumsum(rng.normal(size=15))
    fewer, more = (fourier.recover(t, y, tones, [0.3, 10][seed % 2]) for tones in (3, 4))
    assert more.rmse <= 1.0001 * fewer.rmse
    assert np.sqrt(np.mean((more.predict(t) - y) ** 2)) == pytest.approx(more.rmse, rel=1e-3)


def test_a_spare_tone_is_shrunk_and_the_fit_is_still_as_close_as_prewhitening():
    rng = np.random.default_rng(1)
    t = np.sort(rng.random(60))
    y = tone(t, 17, 2) + tone(t, 41, 2, 1) + 0.1 * rng.normal(size=60)
    signal = fourier.recover(t, y, 3, 100)
    assert signal.amplitudes == pytest.approx([2, 2, 0], abs=0.04)
    assert signal.amplitudes[2] < 0.01
    assert np.sqrt(np.mean((signal.predict(t) - y) ** 2)) == pytest.approx(signal.rmse)
    assert signal.rmse <= 1.0001 * list(prewhitening(t, y, 3, 100))[-1]


def test_a_tone_asked_for_in_vain_is_flagged():
    t, y = two_runs_of_nights(np.random.default_rng(0), 2)
    first, second, third = fourier.recover(t, y, 3, 2).false_alarm_probabilities
    assert max(first, second) < 1e-9 < 0.01 < third
    silent = fourier.recover(t, tone(t, 0.4), 2, 2)
    assert (silent.false_alarm_probabilities[1], silent.frequency_errors[1]) == (1, np.inf)
