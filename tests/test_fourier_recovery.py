"""Recovery, against the tones that made the samples and against other solvers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from activereg import fourier
from activereg.fourier.periodogram import Periodogram
from activereg.fourier.samples import Samples
from activereg.studies.tones import FAMILIES, error, measure, random_signal

UNEVEN = np.arange(60) + 0.4 * np.sin(np.arange(60) ** 2)


def tone(t, frequency, amplitude=1, phase=0):
    return amplitude * np.cos(2 * np.pi * frequency * t + phase)


def two_tones(t):
    return 5 + tone(t, 0.11, 2, 0.5) + tone(t, 0.27, 0.5)


def recovered(family, count, seeds, tones):
    errors = []
    for seed in seeds:
        rng = np.random.default_rng([1, seed])
        signal, times = random_signal(family, 5, 200, rng), fourier.sample_times(5, count, rng=rng)
        y = measure(signal, times.points, rng)
        errors.append(error(fourier.recover(times.points, y, tones, 200, times.weights), signal))
    return np.sum(np.array(errors) < 1)


@pytest.mark.parametrize("tones", [2, None])
@pytest.mark.parametrize("shift", [0, -1000, 1.7e9])
def test_the_clocks_origin_and_the_rows_order_do_not_matter(tones, shift):
    t = np.random.default_rng(0).permutation(UNEVEN)
    signal = fourier.recover(t + shift, two_tones(t), tones, 0.5)
    assert signal.reference_time == shift
    assert signal.mean == pytest.approx(5)
    assert signal.frequencies == pytest.approx([0.11, 0.27])
    assert signal.amplitudes == pytest.approx([2, 0.5])
    assert signal.phases == pytest.approx([0.5, 0], abs=1e-5)


def test_phases_refer_to_the_start_of_the_interval():
    signal = fourier.recover(UNEVEN, tone(UNEVEN, 0.11), 1, 0.5, interval=(-2, 100))
    assert (signal.reference_time, *signal.phases) == pytest.approx((-2, -2 * 2 * np.pi * 0.11))


@given(st.integers(-150, 150), st.integers(-12, 12))
def test_units_do_not_matter(value_power, time_power):
    volt, second = 10.0**value_power, 10.0**time_power
    signal = fourier.recover(UNEVEN * second, two_tones(UNEVEN) * volt, 2, 0.5 / second)
    assert signal.frequencies * second == pytest.approx([0.11, 0.27])
    assert signal.amplitudes / volt == pytest.approx([2, 0.5])


@pytest.mark.parametrize("level", [0, 0.1, -7e12, 2 + 1j])
@pytest.mark.parametrize("tones", [2, None])
def test_a_constant_has_silent_tones(level, tones):
    signal = fourier.recover(UNEVEN, np.full(60, level), tones, 0.5)
    assert signal.amplitudes.tolist() == [0] * (tones or 0)
    assert signal.predict([3.3, 1e4]) == pytest.approx([level, level])
    assert "nan" not in repr(signal)


@pytest.mark.parametrize(("count", "step", "limit"), [(32, 1, 0.5), (32, 1, None), (33, 0.1, 5), (200, 7, 1)])
def test_a_tone_at_half_the_sampling_rate(count, step, limit):
    signal = fourier.recover(step * np.arange(count), 3 + (-1.0) ** np.arange(count), 1, limit)
    assert (*signal.frequencies, *signal.amplitudes, signal.mean) == pytest.approx((0.5 / step, 1, 3))


@pytest.mark.parametrize("seed", range(6))
def test_noise_does_not_inflate_a_tone_at_half_the_sampling_rate(seed):
    y = 3 + (-1.0) ** np.arange(32) + 0.05 * np.random.default_rng(seed).normal(size=32)
    signal = fourier.recover(np.arange(32), y, 1)
    assert signal.frequencies == pytest.approx([0.5], abs=0.005)
    assert signal.amplitudes == pytest.approx([1], abs=0.3)


@pytest.mark.parametrize("level", [1000, -1e9])
def test_a_large_mean_hides_no_tone(level):
    signal = fourier.recover(UNEVEN, level + tone(UNEVEN, 0.125), 1, 0.5)
    assert (*signal.frequencies, *signal.amplitudes, signal.mean) == pytest.approx((0.125, 1, level))


def test_a_regular_clock_gives_the_slowest_alias_in_the_band():
    t = np.arange(40.0)
    assert fourier.recover(t, tone(t, 0.2), 1, 3).frequencies == pytest.approx([0.2])
    assert fourier.recover(t, tone(t, 0.2), 1, 3, min_frequency=1.5).frequencies == pytest.approx([1.8])


@given(st.integers(1, 4), st.booleans(), st.integers(0, 3), st.integers(0, 2**32))
def test_a_signal_without_noise_is_recovered_between_the_samples(tones, real, trend, seed):
    rng = np.random.default_rng(seed)
    frequencies = rng.uniform(0 if real else -30, 30, tones)
    amplitudes = rng.uniform(0.1, 1, tones) * np.exp(2j * np.pi * rng.random(tones))
    polynomial = np.polynomial.Polynomial(rng.normal(size=trend + 1))

    def truth(t):
        waves = np.exp(2j * np.pi * np.outer(t, frequencies)) @ amplitudes
        return polynomial(t) + (waves.real if real else waves)

    t, fresh = fourier.sample_times(tones, 59, rng=rng).points, np.linspace(0, 1, 101)
    assert fourier.recover(t, truth(t), tones, 30, trend=trend).predict(fresh) == pytest.approx(
        truth(fresh), abs=1e-3
    )


@pytest.mark.parametrize("gap", [0.3, 0.03, 0.003])
def test_nearly_colliding_tones_are_resolved_without_noise(gap):
    t = fourier.sample_times(2, 40, rng=0).points
    signal = fourier.recover(t, tone(t, 17) + tone(t, 17 + gap, 0.7, 2), 2, 50)
    assert signal.frequencies == pytest.approx([17, 17 + gap], abs=gap / 100)


def test_a_tone_beyond_the_band_does_not_stall_the_others():
    t = np.sort(np.random.default_rng(0).random(100))
    y = tone(t, 30.2, 2, 1) + tone(t, 28.9) + tone(t, 9.3)
    signal = fourier.recover(t, y, 3, 30)

    def residual(frequencies):
        angles = 2 * np.pi * np.outer(t, frequencies)
        A = np.column_stack([np.cos(angles), np.sin(angles), np.ones(100)])
        return y - A @ np.linalg.lstsq(A, y)[0]

    best = least_squares(residual, signal.frequencies.clip(0, 30), bounds=(0, 30), xtol=1e-14)
    assert signal.frequencies.max() == pytest.approx(30)
    assert signal.rmse <= (1 + 1e-7) * np.linalg.norm(best.fun) / 10


def test_complex_tones_keep_their_signs():
    y = 1j + 2 * np.exp(-2j * np.pi * 0.11 * UNEVEN) + 1j * np.exp(2j * np.pi * 0.11 * UNEVEN)
    signal = fourier.recover(UNEVEN, y, max_frequency=0.5)
    assert signal.frequencies == pytest.approx([-0.11, 0.11])
    assert (*signal.amplitudes, *signal.phases, signal.mean) == pytest.approx(
        (2, 1, 0, np.pi / 2, 1j), abs=1e-6
    )


def test_the_fit_is_weighted_least_squares():
    rng = np.random.default_rng(0)
    weights, y = rng.uniform(0.2, 5, 60), two_tones(UNEVEN) + 0.02 * rng.normal(size=60)

    def misfit(p):
        return np.sqrt(weights / weights.sum()) * (p[0] + tone(UNEVEN, *p[1:4]) + tone(UNEVEN, *p[4:]) - y)

    best = least_squares(misfit, [5, 0.11, 2, 0.5, 0.27, 0.5, 0], xtol=1e-14)
    signal = fourier.recover(UNEVEN, y, 2, 0.5, weights)
    assert signal.frequencies == pytest.approx(best.x[[1, 4]], abs=1e-7)
    assert signal.amplitudes == pytest.approx(best.x[[2, 5]], rel=1e-4)
    assert signal.rmse == pytest.approx(np.linalg.norm(best.fun), rel=1e-4)


def test_a_row_of_weight_zero_is_ignored():
    y, weights = two_tones(UNEVEN), np.ones(60)
    y[7], weights[7] = 1e30, 0
    assert fourier.recover(UNEVEN, y, 2, 0.5, weights).amplitudes == pytest.approx([2, 0.5])


def test_a_clear_tone_in_few_samples_keeps_its_amplitude():
    for seed in range(5):
        t = fourier.sample_times(1, 9, rng=seed).points
        y = tone(t, 2.3) + 0.05 * np.random.default_rng(seed).normal(size=9)
        assert fourier.recover(t, y, 1, 4).amplitudes == pytest.approx([1], abs=0.1)


def test_tables_and_read_only_arrays_are_taken_by_position():
    t = UNEVEN.copy()
    t.flags.writeable = False
    y = pd.Series(two_tones(t), index=np.arange(60)[::-1], dtype="float32")
    assert fourier.recover(t, y, 2, 0.5).frequencies == pytest.approx([0.11, 0.27])


@pytest.mark.parametrize("tones", [0, 1, 3, 12])
def test_the_number_of_tones_is_found_in_noise(tones):
    rng = np.random.default_rng(tones)
    for _ in range(3):
        t, frequencies = rng.random(300), 5 + 7 * np.arange(tones) + rng.random(tones)
        y = sum(tone(t, f, 1, rng.uniform(0, 6)) for f in frequencies) + 0.3 * rng.normal(size=300)
        assert np.sort(fourier.recover(t, y, None, 100).frequencies) == pytest.approx(frequencies, abs=0.1)


@pytest.mark.parametrize(("family", "count"), list(zip(FAMILIES, (50, 80, 80), strict=True)))
def test_each_family_is_recovered(family, count):
    assert recovered(family, count, range(10), 5) >= 9


def test_the_penalty_of_a_tone_rises_as_degrees_of_freedom_run_out():
    assert recovered("spread", 50, range(10), None) >= 9


def test_close_pairs_are_recovered_from_ten_samples_a_tone():
    assert recovered("pair", 50, range(60), 5) >= 57


@pytest.mark.parametrize("real", [True, False])
def test_the_periodogram_is_the_gain_of_each_least_squares_fit(real):
    rng = np.random.default_rng(0)
    x, y = np.sort(rng.uniform(-0.5, 0.5, 40)), rng.normal(size=40) * (1 if real else 1j)
    samples = Samples(x, y, rng.uniform(1, 2, 40), 2, (1, 20))
    scan = Periodogram(samples)

    def explained(frequency):
        wave = np.exp(2j * np.pi * frequency * samples.x)
        A = np.column_stack([np.vander(x, 3), *([wave.real, wave.imag] if real else [wave])])
        return 1 - np.linalg.lstsq(A * samples.root_weights[:, None], samples.target)[1][0]

    power = scan.power(samples.target[None])[0] * (2 if real else 1)
    assert power == pytest.approx(
        [explained(frequency) for frequency in np.linspace(1, 20, scan.size)], abs=1e-3
    )


@pytest.mark.parametrize("tones", [1, 2])
@pytest.mark.parametrize("real", [True, False])
def test_the_net_search_finds_the_best_choice_on_its_net(tones, real):
    rng = np.random.default_rng(tones)
    t, y = rng.random(25), rng.normal(size=25) + (0 if real else 1j * rng.normal(size=25))

    def loss(choice):
        waves = np.exp(2j * np.pi * np.outer(t, [0, *choice]))
        A = np.hstack([waves.real, waves.imag]) if real else waves
        return np.linalg.norm(A @ np.linalg.lstsq(A, y)[0] - y) / 5

    best = min(combinations(np.arange(0 if real else -4, 4.1, 0.5), tones), key=loss)
    signal = fourier.net_search(t, y, tones, 4, spacing=0.5)
    assert np.sort(signal.frequencies) == pytest.approx(best)
    assert signal.rmse == pytest.approx(loss(best))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.ones(59)}, "y has 59 entries for 60 times"),
        ({"y": np.where(np.arange(60) == 4, np.nan, 1)}, "y must be finite, but row 4 is nan"),
        ({"y": np.ma.masked_equal(np.arange(60), 9)}, "row 9"),
        ({"y": ["high"] * 60}, "y must hold numbers"),
        ({"y": np.ones((60, 2))}, r"shape \(60, 2\)"),
        ({"t": np.arange(60).astype("datetime64[D]")}, "t holds dates"),
        ({"t": np.zeros(60)}, "needs at least 8 distinct times"),
        ({"tones": 30}, "needs at least 92 distinct times"),
        ({"tones": 101}, "past the limit of 100"),
        ({"tones": -1}, "tones must be a whole number"),
        ({"trend": 21}, "past the limit of 20"),
        ({"weights": -np.ones(60)}, "weights must not be negative"),
        ({"weights": np.zeros(60)}, "of positive weight"),
        ({"interval": (0, 1)}, "t must lie in the interval"),
        ({"max_frequency": None}, "max_frequency is needed"),
        ({"max_frequency": 0}, "max_frequency must be above 0"),
        ({"max_frequency": 1e9}, "past the limit of 2,000,000"),
        ({"min_frequency": -1}, "must not be negative for real y"),
        ({"t": np.arange(200_000), "y": np.zeros(200_000), "tones": 60}, "past the limit of 10,000,000"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fourier.recover(**{"t": UNEVEN, "y": two_tones(UNEVEN), "tones": 2, "max_frequency": 0.5} | arguments)


@pytest.mark.parametrize(
    ("tones", "spacing", "message"),
    [
        (3, 0.1, "past the limit of 2"),
        (2, 1e-6, "net of 500,001"),
        (1, 0, "spacing must be a finite number above 0"),
    ],
)
def test_a_net_too_large_is_refused(tones, spacing, message):
    with pytest.raises(ValueError, match=message):
        fourier.net_search(UNEVEN, two_tones(UNEVEN), tones, 0.5, spacing=spacing)
