"""The emulator, the batches that it chooses, and the statistics of a model, against closed forms."""

import numpy as np
import pytest
from benchmarks.formulas import SIMULATORS, ishigami, otl_circuit
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import activereg as ar
from activereg.fitting.emulator import fit as emulator
from activereg.fitting.emulator import powers, prior, sampler
from activereg.fitting.emulator.powers import BoxCox
from activereg.fitting.emulator.prior import Search
from activereg.fitting.emulator.process import Emulator


def loop(space, label, calls=60, seed=0):
    model, rng = None, np.random.default_rng(seed)
    for _ in range(3):
        design = ar.select(space, calls // 3, after=model, rng=rng)
        model = ar.fit(design, label(design.points), method="flexible")
    return model


def fitted(space, label, calls, **options):
    design = ar.select(space, calls, rng=0)
    return ar.fit(design, label(design.points), **options)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.fixture(scope="module")
def circuit():
    return loop(ar.Polynomials(2, measure=otl_circuit.laws), otl_circuit)


@given(arrays(float, 6, elements=st.integers(-1000, 1000), unique=True), st.floats(-1.5, 2))
def test_a_power_transform_is_undone_far_beyond_its_data(values, power):
    scale = BoxCox.of(values[:3])
    scale = BoxCox(scale.origin, scale.unit, scale.factor, scale.ends, np.array(power).round(2))
    assert_allclose(scale.inverse(scale(values))[0], values, atol=1e-4)


@pytest.mark.parametrize(("shape", "has_powers"), emulator.VARIANTS)
def test_the_posteriors_gradient(shape, has_powers):
    X = otl_circuit.sobol_points(25, rng=0)
    labels = -otl_circuit(X)
    X[:, 0] -= 100
    search = Search(X, labels, np.arange(20), shape, has_powers)
    at = np.random.default_rng(0).normal(0, 0.3, search.jacobian.shape[1])
    numerical = optimize.approx_fprime(at, lambda variables: search.loss(variables)[0], 1e-6)
    assert_allclose(search.loss(at)[1], numerical, atol=2e-5)


# Each bound is under half of a stock Gaussian process's error. Wing weight needs the powers, Friedman's
# function the member without them, Ishigami's the curves and the search's start.
@pytest.mark.parametrize(("name", "bound"), [("wing weight", 0.005), ("Friedman", 0.002), ("Ishigami", 0.12)])
def test_sixty_calls_give_a_close_surrogate(name, bound):
    f = SIMULATORS[name]
    model = loop(ar.Polynomials(2, measure=f.laws), f)
    X = f.sobol_points(1024, rng=1)
    assert len(model.design) == 60
    assert rmse(model, X, f(X)) < bound * f(X).std()


def typical_error(name, calls, noise):
    """The geometric mean of a surrogate's RMSE over two designs."""
    f, errors = SIMULATORS[name], []
    space, X = ar.Polynomials(2, measure=f.laws), f.sobol_points(1024, rng=1)
    for rng in np.random.default_rng(0).spawn(2):
        design = ar.select(space, calls, rng=rng)
        labels = f(design.points) + noise * f(X).std() * rng.standard_normal(calls)
        errors.append(rmse(ar.fit(design, labels, method="flexible"), X, f(X)))
    return stats.gmean(errors)


GAUSSIAN, PLAIN, MATERN = emulator.VARIANTS


@pytest.mark.parametrize(
    ("problem", "module", "name", "without", "most"),
    [
        (("borehole", 50, 0), prior, "POWER", (1, 0), 0.5),
        (("Friedman", 60, 0), prior, "LOG_CURVE_VARIANCE", (-40, 0), 0.5),
        (("borehole", 50, 0), prior, "LOG_LENGTH", (0, 0), 0.5),
        (("Friedman", 60, 0.1), prior, "LOG_NOISE", (-14, 5), 0.9),
        (("Ishigami", 90, 0), prior, "START_LENGTH", 0, 0.5),
        (("corner peak", 50, 0), prior, "STEPS", 30, 0.5),
        (("borehole", 50, 0), powers, "EXTRAPOLATION", 1, 0.7),
        (("corner peak", 50, 0), powers, "MIN_SYMMETRY", 0, 0.5),
        (("OTL circuit", 60, 0), emulator, "VARIANTS", [PLAIN, MATERN], 0.7),
        (("Friedman", 100, 0), emulator, "VARIANTS", [GAUSSIAN, MATERN], 0.7),
        (("Sobol G", 90, 0), emulator, "VARIANTS", [GAUSSIAN, PLAIN], 0.9),
        (("wing weight", 60, 1), emulator, "MARGIN", -5, 0.9),
    ],
)
def test_each_constant_lowers_the_error(problem, module, name, without, most, monkeypatch):
    with_it = typical_error(*problem)
    monkeypatch.setattr(module, name, without)
    assert with_it < most * typical_error(*problem)


def test_a_pool_of_candidates_serves_as_well():
    X = otl_circuit.sobol_points(3000, rng=0)
    y, X = otl_circuit(X), np.column_stack([np.ones(len(X)), X])
    model = loop(ar.Pool(X), y.__getitem__)
    assert len(set(model.design.indices)) == 60
    assert model.next_sampler(model.design.space) is not None
    assert rmse(model, X, y) < 0.003 * y.std()


def test_a_wave_among_few_drawn_rows_is_not_taken_for_noise():
    X = ishigami.sobol_points(1000, rng=0)
    y, X = ishigami(X), np.column_stack([np.ones(len(X)), X])
    assert rmse(fitted(ar.Pool(X), y.__getitem__, 50, method="flexible"), X, y) < 0.25 * y.std()


def test_pure_noise_leaves_the_emulator_little_say():
    space, rng = ar.Polynomials(1, 3), np.random.default_rng(0)
    models = [fitted(space, lambda x: rng.normal(size=len(x)), 50, method="flexible") for _ in range(6)]
    assert sum(isinstance(model.summaries[0].predictor, Emulator) for model in models) <= 1


@pytest.mark.parametrize("always_emulate", [False, True])
def test_few_calls_do_not_claim_a_small_error(always_emulate, monkeypatch):
    if always_emulate:
        monkeypatch.setattr(emulator, "MARGIN", -np.inf)
    ratios = []
    for name in "wing weight", "piston", "Friedman", "borehole":
        f = SIMULATORS[name]
        model = fitted(ar.Polynomials(1, measure=f.laws), f, 16, method="flexible")
        X = f.sobol_points(512, rng=1)
        ratios.append(rmse(model, X, f(X)) / np.array([model.rmse, model.rmse_interval[1]]))
    assert stats.gmean(ratios)[0] < 1.5
    assert np.max(ratios, axis=0)[1] < 1
    if always_emulate:  # so few calls leave it much doubt
        assert stats.gmean(ratios)[1] < stats.gmean(ratios)[0] / 5


def test_the_error_and_the_rows_intervals_are_about_right():
    errors, covered, rows = [], [], []
    for seed, name in enumerate(["borehole", "OTL circuit", "piston", "oscillator", "shaft"] * 2):
        f = SIMULATORS[name]
        design = ar.select(ar.Polynomials(1, measure=f.laws), 36, rng=seed)
        model = ar.fit(design, f(design.points), method="flexible")
        X = f.sobol_points(512, rng=1)
        errors.append(rmse(model, X, f(X)) / model.rmse)
        covered.append(model.rmse_interval[0] < rmse(model, X, f(X)) < model.rmse_interval[1])
        low, high = model.predict_interval(X)
        rows.append(np.mean((low < f(X)) & (f(X) < high)))
    assert 0.75 < stats.gmean(errors) < 1.3
    assert np.sum(covered) >= 7
    assert 0.83 < np.mean(rows) < 0.97


def test_weights_are_unbiased_though_the_batch_saw_labels(monkeypatch):
    monkeypatch.setattr(sampler, "CANDIDATES", 40)
    X = np.random.default_rng(0).uniform(1, 2, (60, 2))
    pool = ar.Pool(np.column_stack([np.ones(60), X]))
    draw = sampler.next_sampler(
        fitted(pool, lambda rows: X[rows, 0] / (X[rows, 1] ** 2 + X[rows, 0] ** 0.5), 20, method="flexible")
    )
    rng, totals = np.random.default_rng(1), np.zeros((600, 60))
    for total in totals:
        rows, weights = draw(pool, 8, rng)
        total[rows] = weights
    assert np.all(np.count_nonzero(totals, axis=1) == 8)
    assert totals.max() <= 53 / 60 + 1e-9  # one of the eight is uniform among the other 53
    assert np.abs(stats.ttest_1samp(totals, 1 / 60).statistic).max() < 4.5
    assert np.ptp((totals > 0).mean(axis=0)) > 0.4


def test_a_batch_goes_where_the_labels_show_most_to_learn():
    space = ar.Polynomials(1, 2)
    model = fitted(
        space, lambda x: np.exp(3 * x[:, 0] + np.sin(4 * x[:, 1]) * (2 + x[:, 0]) / 2), 30, method="flexible"
    )
    assert np.mean(ar.select(space, 40, after=model, rng=1).new[:, 0] > 0) > 0.62
    assert len(ar.select(space, sampler.MAX_BATCH + 1, after=model, rng=1).new) == sampler.MAX_BATCH + 1


def test_a_noisy_table_never_meets_the_emulator(monkeypatch):
    monkeypatch.setattr(emulator, "_candidate", None)
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(500), rng.normal(size=(500, 4)).round(1)])
    y, pool = X[:, 1] + np.sin(X[:, 2]) + rng.normal(0, 0.5, 500), ar.Pool(X)
    model = fitted(pool, y.__getitem__, 60, method="flexible")
    assert_array_equal(*(ar.select(pool, 20, after=after, rng=1).new for after in (model, model.design)))


def test_luck_with_few_labels_does_not_hand_a_measured_table_to_the_emulator(monkeypatch):
    monkeypatch.setattr(emulator, "SMALL_NOISE", np.inf)
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(500), rng.uniform(1, 3, (500, 3)).round(1)])
    y, pool = X.prod(axis=1) + 0.3 * rng.standard_t(3, 500), ar.Pool(X)
    designs = [ar.select(pool, 30, rng=rng) for _ in range(16)]

    def wins():
        models = [ar.fit(design, y[design.indices], method="flexible") for design in designs]
        return sum(isinstance(model.summaries[0].predictor, Emulator) for model in models)

    with_it = wins()
    monkeypatch.setattr(emulator, "MEASURED_MARGIN", emulator.MARGIN)
    assert with_it < wins()


def test_a_noisy_simulator_is_smoothed_and_its_batches_ignore_the_labels():
    f, rng = SIMULATORS["Friedman"], np.random.default_rng(0)
    space = ar.Polynomials(1, measure=f.laws)
    model = fitted(space, lambda x: f(x) + rng.normal(0, 0.1, len(x)), 150, method="flexible")
    X = f.sobol_points(2048, rng=1)
    y = f(X) + rng.normal(0, 0.1, len(X))
    predicted, low, high = model.predict_with_interval(X)
    assert np.std(predicted - f(X)) < 0.08
    assert 0.83 < np.mean((low < y) & (y < high)) < 0.96
    assert model.next_sampler(space) is None


def test_the_tabulated_curves_predict_as_the_kernel_does(circuit):
    process, X = circuit.summaries[0].predictor, otl_circuit.sobol_points(256, rng=1)
    places = process.prior.input_scale(X)
    exact = process.constant + process.prior.kernel(places, process.places) @ process.duals
    assert_allclose(circuit.predict(X), process.prior.label_scale.inverse(exact)[0], rtol=1e-6)


def test_intervals_close_at_a_label_and_open_far_from_all(circuit):
    X = otl_circuit.sobol_points(256, rng=1)
    places = circuit.design.points, X, 2 * X
    at_labels, usual, beyond = (np.median(np.ptp(circuit.predict_interval(x), axis=0)) for x in places)
    assert 5 * at_labels < usual < beyond / 2


def test_labels_past_those_that_are_conditioned_on_are_held_out(monkeypatch):
    monkeypatch.setattr(emulator, "SEARCH_LABELS", 40)
    monkeypatch.setattr(emulator, "MAX_LABELS", 80)
    model = fitted(ar.Polynomials(1, measure=otl_circuit.laws), otl_circuit, 120, method="flexible")
    X = otl_circuit.sobol_points(1024, rng=1)
    assert 0.4 < rmse(model, X, otl_circuit(X)) / model.rmse < 2.5
    assert model.rmse < 0.005
    assert model.rmse_interval[1] > 1.5 * model.rmse  # more than the residuals' own scatter


def test_a_loaded_surrogate_does_all_that_the_fitted_one_does(circuit, tmp_path):
    circuit.save(tmp_path / "model.json")
    loaded, space = ar.load(tmp_path / "model.json"), circuit.design.space
    X = otl_circuit.sobol_points(16, rng=1)
    assert_allclose(loaded.predict_interval(X), circuit.predict_interval(X), rtol=1e-9)
    assert_allclose(*(ar.select(space, 5, after=model, rng=2).new for model in (loaded, circuit)))
    y = otl_circuit(otl_circuit.sobol_points(2**16, rng=1))
    assert_allclose([loaded.mean, loaded.variance], [y.mean(), y.var()], rtol=2e-3)


@pytest.mark.parametrize(
    ("degree", "calls", "method", "tolerance"),
    [(14, 1000, "least_squares", 1e-4), (2, 120, "flexible", 4e-3)],
)
def test_ishigamis_indices(degree, calls, method, tolerance):
    model = fitted(ar.Polynomials(degree, measure=ishigami.laws), ishigami, calls, method=method)
    first, second, joint = (1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, np.pi**8 / 100 * 8 / 225
    variance = first + second + joint
    assert_allclose([model.mean, model.variance], [3.5, variance], rtol=tolerance)
    assert_allclose(model.sobol_indices.first, np.array([first, second, 0]) / variance, atol=tolerance)
    assert_allclose(
        model.sobol_indices.total, np.array([first + joint, second, joint]) / variance, atol=tolerance
    )


@pytest.mark.parametrize(("degree", "method", "tolerance"), [(3, "assisted", 1e-8), (1, "flexible", 0.01)])
def test_a_products_indices_under_laws_that_are_not_uniform(degree, method, tolerance):
    laws = [stats.lognorm(0.3, scale=5), stats.gamma(6), stats.beta(8, 2, loc=1)]
    space = ar.Polynomials(degree, measure=laws)
    model = fitted(space, lambda x: np.column_stack([x.prod(axis=1), x[:, 0] - x[:, 1]]), 30, method=method)
    means, variances = np.transpose([law.stats() for law in laws])
    ratios = variances / means**2
    whole = np.prod(1 + ratios) - 1
    additive = np.append(variances[:2], 0) / variances[:2].sum()
    assert_allclose(model.mean, [means.prod(), means[0] - means[1]], rtol=tolerance)
    assert_allclose(model.variance, [means.prod() ** 2 * whole, variances[:2].sum()], rtol=tolerance)
    assert_allclose(model.sobol_indices.first.T, [ratios / whole, additive], atol=tolerance)
    total = ratios / (1 + ratios) * (1 + whole) / whole
    assert_allclose(model.sobol_indices.total.T, [total, additive], atol=tolerance)


def test_a_logistic_fits_mean_is_a_probability():
    model = fitted(ar.Polynomials(1), lambda x: x > 0.5, 100, loss="logistic")
    assert model.mean == pytest.approx(0.25, abs=0.03)
    assert_allclose(model.sobol_indices, [[1], [1]], atol=0.01)


def test_statistics_without_a_meaning_are_refused():
    on_a_pool = fitted(ar.Pool(np.vander(np.arange(9), 2)), np.sin, 5)
    for name in "mean", "variance", "sobol_indices":
        with pytest.raises(ValueError, match="stated laws"):
            getattr(on_a_pool, name)
    with pytest.raises(ValueError, match="constant"):
        _ = fitted(ar.Polynomials(2, 2), lambda x: np.full(len(x), 3.0), 12).sobol_indices
