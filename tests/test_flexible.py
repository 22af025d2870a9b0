"""The flexible fit, as users call it."""

import pickle

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

import activereg as ar
from activereg.fitting import stacking
from activereg.fitting.flexible import band, mixture
from activereg.fitting.processes import hyperparameters, regression, scales

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::activereg.RankWarning")


@pytest.fixture
def no_emulator(monkeypatch):
    monkeypatch.setattr(mixture, "with_emulator", lambda design, labels, solution, noise: solution)


def table(function, width=4, noise=0.3, rows=1500, seed=0):
    """Return X, with an intercept and rounded as measurements are, and y."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, width)).round(1)
    return np.column_stack([np.ones(rows), x]), function(x) + noise * rng.standard_normal(rows)


def curved(x):
    return np.abs(x[:, 0]) + x[:, 1] * x[:, 2] / 2 + x[:, 3]


def fitted(X, y, budget, seed=0):
    design = ar.select(ar.Pool(X), budget, rng=seed)
    return ar.fit(design, y[design.indices], method="flexible")


def mean_error(X, y, budget, seeds=4):
    return np.mean([(fitted(X, y, budget, seed).predict(X) - y) ** 2 for seed in range(seeds)])


def test_it_beats_a_forest_with_twice_the_labels_and_the_linear_fit():
    from sklearn.ensemble import ExtraTreesRegressor

    X, y = table(curved)
    forest = ExtraTreesRegressor(30, random_state=0).fit(X[:120], y[:120])
    model = fitted(X, y, 60)
    error = np.mean((model.predict(X) - y) ** 2)
    assert error < np.mean((forest.predict(X) - y) ** 2)
    assert error < 0.5 * np.mean((model.linear.predict(X) - y) ** 2)


def test_little_is_lost_where_the_linear_model_is_right():
    X, _ = table(curved)
    X[:, 1:] = np.exp(X[:, 1:])
    y = X @ [1, 2, -1, 3, -2] + 0.1 * np.random.default_rng(1).standard_normal(len(X))
    assert mean_error(X, y, 60) < 1.2 * 0.1**2


@pytest.mark.parametrize("budget", [5, 6, 40])
def test_labels_in_the_space_are_fitted_exactly(budget):
    X, _ = table(curved)
    coef = np.array([3, 1, -2, 0.5, 7])
    assert fitted(X, X @ coef, budget).predict(10 * X) == pytest.approx(10 * X @ coef, abs=1e-9)


def test_a_rare_category_is_seen_wherever_it_stands_among_many_labels():
    X, _ = table(curved, rows=50_000)
    X = np.column_stack([X, np.arange(len(X)) == 399])
    sample = scales.input_sample(ar.Pool(X), X[:400])
    assert sample[:, -1].max() == 1


def test_threads_change_no_prediction():
    X, y = table(curved)
    model, rows = fitted(X, np.column_stack([y, y**2]), 40), np.tile(X, (60, 1))
    with threadpool_limits(2):
        threaded = model.predict_with_interval(rows)
    assert np.allclose(threaded, np.tile(model.predict_with_interval(X), (1, 60, 1)), rtol=1e-9, atol=1e-9)


def test_a_fit_is_repeatable_and_survives_saving_and_pickling(tmp_path):
    X, y = table(curved)
    both = np.column_stack([y, np.ones(len(y))])
    model = fitted(X, both, 50)
    model.save(tmp_path / "model.json")
    for other in (fitted(X, both, 50), ar.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.predict(X), model.predict(X))
        assert np.array_equal(other.predict_interval(X), model.predict_interval(X))
    assert np.array_equal(model.predict_with_interval(X)[0], model.predict(X))
    assert model.predict(sparse.csr_array(X[7:8])) == pytest.approx(model.predict(X)[7:8])


@pytest.mark.parametrize("unit", [1e-150, 1e-12, 1e12, 1e150])
def test_units_change_nothing(unit):
    X, y = table(curved)
    rows, units = np.arange(30), [1, unit, 1 / unit, 1, 1]
    plain = ar.fit(ar.Design(ar.Pool(X), rows), y[rows], method="flexible")
    scaled = ar.fit(ar.Design(ar.Pool(X * units), rows), unit * y[rows], method="flexible")
    assert scaled.predict(X * units) / unit == pytest.approx(plain.predict(X), abs=0.01)
    assert np.divide(scaled.rmse_interval, unit) == pytest.approx(plain.rmse_interval, rel=0.01)


def test_a_labelled_row_gets_its_label_in_proportion_to_its_copies(no_emulator):
    X, y = table(curved, rows=300)
    X[1:4] = X[0]
    rows = np.arange(2, 42)
    model = ar.fit(ar.Design(ar.Pool(X), rows), y[rows], method="flexible")
    predicted, beside = model.predict(X), model.predict(X[:1] + 1e-9)[0]
    assert predicted[4:42] == pytest.approx(y[4:42])
    assert predicted[:4] == pytest.approx((y[2] + y[3] + 2 * beside) / 4)


def test_a_users_weights_count_among_copies():
    design = ar.Design(ar.Pool([[1, 0], [1, 0], [1, 1]]), [0, 1, 2], [1, 4, 1])
    assert ar.fit(design, [0, 10, 5], method="flexible").predict([[1, 0]]) == pytest.approx(8)


def test_with_every_row_labelled_the_error_is_that_of_new_rows():
    X, y = table(curved)
    model = ar.fit(ar.Design(ar.Pool(X[:150]), np.arange(150)), y[:150], method="flexible")
    low, high = model.rmse_interval
    assert low < np.sqrt(np.mean((model.predict(X[150:]) - y[150:]) ** 2)) < high < 2 * low


@pytest.mark.parametrize("intercept", [0, 1])
@pytest.mark.parametrize("value", [0.0, -0.1])
def test_constant_labels_are_predicted_and_promise_nothing(intercept, value):
    X, _ = table(curved)
    X[:, 0] = intercept
    model = fitted(X, np.full(len(X), value), 20)
    assert model.predict(X) == pytest.approx(value)
    assert model.rmse_interval[1] == np.inf


LABELS = {
    "normal": lambda x, rng: rng.standard_normal(len(x)),
    "Cauchy": lambda x, rng: rng.standard_cauchy(len(x)) ** 3,
    "rare event": lambda x, rng: 1.0 * (rng.random(len(x)) < 0.1),
    "far from zero": lambda x, rng: -1e9 + np.sin(x[:, 0]),
    "nearly linear": lambda x, rng: x[:, 0] + 1e-9 * np.sin(x[:, -1]),
}
INPUTS = {
    "normal": lambda rng, shape: rng.standard_normal(shape).round(1),
    "Cauchy": lambda rng, shape: (rng.standard_cauchy(shape) ** 3).round(),
    "few values": lambda rng, shape: 1.0 * rng.integers(3, size=shape),
    "rare bits": lambda rng, shape: 1.0 * (rng.random(shape) < 0.02),
    "all alike": lambda rng, shape: np.ones(shape),
}


@settings(max_examples=60, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    st.sampled_from(list(INPUTS)),
    st.sampled_from(list(LABELS)),
    st.sampled_from([1, 2, 7, 70]),
    st.sampled_from([1, 2, 3, 4, 12, 30]),
    st.integers(0, 999),
)
def test_any_table_gives_finite_and_ordered_answers(inputs, labels, width, count, seed):
    rng = np.random.default_rng(seed)
    x = INPUTS[inputs](rng, (100, width))
    X, y = np.column_stack([np.ones(100), x]), LABELS[labels](x, rng)
    model = ar.fit(ar.Design(ar.Pool(X), np.arange(count)), y[:count], method="flexible")
    rows = np.vstack([X, 1e6 * X[:5]])
    predicted, (low, high) = model.predict(rows), model.predict_interval(rows)
    assert np.isfinite(predicted).all()
    assert ((low <= predicted) & (predicted <= high)).all()
    assert np.isnan(model.rmse) or model.rmse_interval[0] <= model.rmse <= model.rmse_interval[1]


@pytest.mark.parametrize(("signal", "budget"), [(1, 60), (0, 14)])
def test_intervals_cover_rows_and_the_error(signal, budget):
    X, y = table(lambda x: signal * curved(x), width=9, noise=0.5)
    rows, errors, ratios = [], [], []
    for seed in range(30):
        model = fitted(X, y, budget, seed)
        low, high = model.predict_interval(X)
        truth = np.sqrt(np.mean((model.predict(X) - y) ** 2))
        rows.append(np.mean((low <= y) & (y <= high)))
        errors.append(model.rmse_interval[0] <= truth <= model.rmse_interval[1])
        ratios.append(model.rmse / truth)
    assert 0.87 < np.mean(rows) < 0.95
    assert np.mean(errors) >= 0.8  # two standard errors of 30 runs below 0.9
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_intervals_widen_with_the_noise_and_away_from_the_labels():
    X, y = table(lambda x: x[:, 0] + np.sin(2 * x[:, 1]) / 2)
    y, rows = np.exp(y), np.flatnonzero(X[:, 2] < 0)[:150]
    model = ar.fit(ar.Design(ar.Pool(X), rows), y[rows], method="flexible")
    low, high = model.predict_interval(X)
    covered, inside = (low <= y) & (y <= high), X[:, 2] < 0
    assert covered[inside & (X[:, 1] > 1)].mean() > 0.75
    assert np.median((high - low)[X[:, 1] > 1]) > 3 * np.median((high - low)[X[:, 1] < -1])
    low, high = model.predict_interval([[1, 0, -1, 0, 0], [1, 0, 30, 0, 0]])
    assert high[1] - low[1] > 2 * (high[0] - low[0])


def test_the_shares_are_the_least_penalised_error_over_the_simplex(monkeypatch):
    monkeypatch.setattr(stacking, "MIN_SHARE", 0)
    rng = np.random.default_rng(0)
    residuals = rng.standard_normal((30, 1)) + rng.standard_normal((30, 3)) * [0.5, 1, 3]
    prior, unit = np.array([0, 0.8, 0.2]), (residuals**2).mean(axis=0).min()

    def loss(shares):
        return np.sum((residuals @ shares) ** 2) / unit + stacking.PRIOR_LABELS * np.sum(
            (shares - prior) ** 2
        )

    simplex = optimize.LinearConstraint(np.ones(3), 1, 1)
    best = optimize.minimize(loss, prior, bounds=[(0, 1)] * 3, constraints=simplex).x
    assert stacking.stacked_shares(residuals, prior) == pytest.approx(best, abs=1e-3)
    assert stacking.stacked_shares(residuals * [1e-3, 1, 1], prior)[0] > 0.999


def test_many_labels_are_modelled_by_region(monkeypatch):
    X, y = table(curved)
    exact = mean_error(X, y, 200, seeds=1)
    monkeypatch.setattr(mixture, "RECIPES", [recipe._replace(most_labels=100) for recipe in mixture.RECIPES])
    monkeypatch.setattr(band, "LANDMARKS", 50)
    model = fitted(X, y, 200)
    low, high = model.predict_interval(X)
    assert np.mean((model.predict(X) - y) ** 2) < 1.3 * exact
    assert 0.85 < np.mean((low <= y) & (y <= high)) < 0.97


def skewed_input():
    X, y = table(lambda x: np.sin(1.5 * x[:, 0]) + x[:, 1], noise=0.2)
    X[:, 1:] = np.exp(2 * X[:, 1:])
    return X, y


def skewed_label():
    X, y = table(lambda x: np.sin(x).sum(axis=1), noise=0.03)
    return X, np.exp(y)


def idle_inputs():
    return table(lambda x: 2 * np.sin(2 * x[:, 0]), width=12)


def spectra():
    X, y = table(lambda x: x[:, 2] + x[:, 3] ** 2 / 2, noise=0.1)
    return X[:, 1:] * [30, 10, 1, 1] @ np.random.default_rng(0).standard_normal((4, 30)), y


def fingerprints():
    rng = np.random.default_rng(0)
    bits = rng.random((800, 300)) < rng.uniform(0.01, 0.1, (800, 1))
    return 1.0 * bits, np.log1p(bits.sum(axis=1)) + 0.1 * rng.standard_normal(800)


def coded_groups():
    X, y = table(lambda x: x[:, 1] / 2, width=12, noise=0.2)
    X[:, 1] = groups = np.arange(len(y)) % 10
    return X, y + np.array([0, 2, -1, 1, -2, 2, -1, 0, -2, 1])[groups]


def ridge_function():
    return table(lambda x: np.sin(2 * x[:, 0] - x[:, 1] + x[:, 2] / 2), width=3, noise=0.05)


def dense_slopes():
    return table(lambda x: x @ np.random.default_rng(1).standard_normal(40), width=40, noise=1)


def kinks():
    return table(lambda x: np.abs(np.abs(x) - 0.7).sum(axis=1), noise=0.05)


def noisy_curve():
    return table(curved, width=9, noise=1)


def mostly_noise():
    return table(lambda x: 0.3 * x[:, 0], width=10, noise=1)


@pytest.mark.parametrize(
    ("problem", "budget", "module", "name", "without", "most"),
    [
        (skewed_input, 50, scales, "RANK_SHARE", 0, 0.8),
        (skewed_label, 50, scales, "LOG_OFFSET", 1e3, 0.8),
        (fingerprints, 50, scales, "WIDE", 1000, 0.8),
        (idle_inputs, 50, hyperparameters, "RELEVANCE", 0, 0.8),
        (dense_slopes, 25, hyperparameters, "LABELS_PER_INPUT", 1e-9, 0.9),
        (fingerprints, 50, scales, "LENGTH_WEIGHT", 0, 0.8),
        (spectra, 50, scales, "COMPONENTS", 2, 0.8),
        (dense_slopes, 50, hyperparameters, "PRIORS", hyperparameters.PRIORS | {"linear": (1e-6, 0)}, 0.98),
        (coded_groups, 50, hyperparameters, "SCREENED_RELEVANCE", 0, 0.8),
        (ridge_function, 50, hyperparameters, "SHEAR", 0, 0.8),
        (kinks, 120, hyperparameters, "CURVE_TERMS", 0, 0.8),
        (spectra, 50, mixture, "RECIPES", mixture.RECIPES[:1] * 3, 0.8),
        (dense_slopes, 50, mixture, "PRIOR_SHARES", (0, 0.6, 0.3, 0.1), 0.99),
        (noisy_curve, 20, stacking, "PRIOR_LABELS", 0, 0.99),
    ],
)
def test_each_device_lowers_the_error(problem, budget, module, name, without, most, monkeypatch, no_emulator):
    X, y = problem()
    error = mean_error(X, y, budget)
    monkeypatch.setattr(module, name, without)
    assert error < most * mean_error(X, y, budget)


@pytest.mark.parametrize(("module", "name"), [(mixture, "MIX_DEGREES_OF_FREEDOM"), (regression, "OPTIMISM")])
def test_without_an_allowance_for_what_was_fitted_too_few_rows_are_covered(module, name, monkeypatch):
    X, y = mostly_noise()

    def coverage():
        bands = [fitted(X, y, 20, seed).predict_interval(X) for seed in range(20)]
        return np.mean([(low <= y) & (y <= high) for low, high in bands])

    with_it = coverage()
    monkeypatch.setattr(module, name, 0)
    assert coverage() + 0.02 < with_it < 0.92


def test_the_least_predictions_keep_an_interval(no_emulator):
    X, y = table(lambda x: 2 * x[:, 0])
    y = np.exp(y) + 0.1 * np.random.default_rng(1).standard_normal(len(y))
    bands = [fitted(X, y, 60, seed).predict_interval(X) for seed in range(6)]
    covered = np.array([(low <= y) & (y <= high) for low, high in bands])
    assert covered[:, X[:, 1] < -1].mean() > 0.8


def test_a_logarithm_of_the_labels_does_not_lower_the_mean_prediction(no_emulator):
    X, y = table(lambda x: x[:, 0] / 2, noise=0.8)
    y = np.exp(y)
    means = [fitted(X, y, 200, seed).predict(X).mean() for seed in range(4)]
    assert np.mean(means) == pytest.approx(y.mean(), rel=0.1)  # the median is 27% less


def test_both_deviations_widen_the_interval(monkeypatch):
    X, y = table(curved, noise=0.2)
    low, high = fitted(X, y, 30).rmse_interval
    monkeypatch.setattr(mixture, "GAP_DEVIATION", 0)
    assert fitted(X, y, 30).rmse_interval[0] > 1.01 * low
    monkeypatch.setattr(mixture, "OPTIMISM_DEVIATION", 0)
    assert fitted(X, y, 30).rmse_interval[1] < 0.95 * high
