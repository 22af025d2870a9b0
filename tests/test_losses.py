"""Logistic and absolute loss: against scikit-learn on whole pools, and on the labels that trouble solvers."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.metrics import log_loss

import activereg as ar
from activereg.fitting.losses import additive, sampler
from activereg.fitting.losses import fit as losses

LOSSES = ["logistic", "absolute"]


def table(rows=2000, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    return np.column_stack([np.ones(rows), rng.standard_normal((rows, columns))]), rng


def fitted(pool, y, budget, loss, rng, batches=1):
    model = None
    for _ in range(batches):
        design = ar.select(pool, budget // batches, after=model, rng=rng)
        model = ar.fit(design, y[design.indices], loss=loss)
    return model


def best_logistic(X, y):
    return LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10).fit(X, y)


def test_with_every_label_the_logistic_fit_is_the_maximum_likelihood_one():
    X, rng = table(300)
    y = rng.random(300) < expit(X[:, 1] * X[:, 2] + X[:, 3] ** 3)
    model, best = fitted(ar.Pool(X), y, 300, "logistic", rng), best_logistic(X, y)
    assert model.coef == pytest.approx(best.coef_[0], abs=1e-3)
    assert model.error_interval == pytest.approx([log_loss(y, best.predict_proba(X))] * 2)


def test_with_every_label_the_absolute_fit_is_the_median_regression():
    X, rng = table(301)
    y = np.exp(X[:, 1]) + rng.standard_cauchy(301)
    model = fitted(ar.Pool(X), y, 301, "absolute", rng)
    best = QuantileRegressor(alpha=0, fit_intercept=False).fit(X, y)
    assert model.coef == pytest.approx(best.coef_, abs=1e-6)
    assert model.error == pytest.approx(np.abs(y - best.predict(X)).mean())


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-12, 0), (1e200, 0), (1, 1e7)])
def test_labels_in_the_space_are_recovered_through_wild_ones_in_any_units(unit, offset):
    X, rng = table()
    coef = unit * np.array([1 + offset, -2, 0, 30])
    y = X @ coef + unit * 1e9 * (rng.random(len(X)) < 0.05)
    assert fitted(ar.Pool(X), y, 60, "absolute", rng).coef == pytest.approx(coef, abs=1e-5 * unit)


def test_a_users_weights_count_when_every_row_is_labelled():
    design = ar.Design(ar.Pool([[1, 0], [1, 0], [1, 1], [1, 1]]), range(4), [1, 4, 3, 2])
    assert ar.fit(design, [0, 10, 5, 7], loss="absolute").predict([[1, 0], [1, 1]]) == pytest.approx([10, 5])
    assert ar.fit(design, [0, 1, 0, 1], loss="logistic").predict([[1, 0]]) == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize("label", [2, -1, 0.5])
def test_logistic_loss_names_a_label_that_is_not_0_or_1(label):
    design = ar.Design(ar.Pool(table()[0]), [5, 6, 7, 8, 9])
    with pytest.raises(ValueError, match=f"label of row 7 is {label}"):
        ar.fit(design, [0, 1, label, 1, 0], loss="logistic")


@pytest.mark.parametrize("budget", [40, 500])
def test_separable_labels_give_finite_and_right_answers(budget):
    X, rng = table(500)
    y = X[:, 1] > 0.3
    model = fitted(ar.Pool(X), y, budget, "logistic", rng, batches=2)
    assert np.isfinite([*model.coef_interval[0], *model.error_interval]).all()
    assert np.mean((model.predict(X) > 0.5) == y) > 0.95


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_so_far_leaves_the_other_possible(label):
    X, rng = table()
    model = fitted(ar.Pool(X), np.full(len(X), label), 40, "logistic", rng, batches=2)
    assert 0.001 < np.abs(model.predict(X) - label).mean() < 0.05
    assert model.error_interval[1] == np.inf
    assert ar.fit(model.design, model.labels, loss="absolute").error_interval[1] == np.inf


def test_later_batches_seek_out_a_rare_class_and_keep_its_rate():
    X, rng = table(5000)
    y = rng.random(5000) < expit(2.5 * X[:, 1] - 6.3)
    models = [fitted(ar.Pool(X), y, 240, "logistic", rng, batches=3) for _ in range(5)]
    assert y.mean() < 0.025
    assert np.median([model.labels.mean() for model in models]) > 3 * y.mean()
    assert np.median([model.predict(X).mean() for model in models]) == pytest.approx(y.mean(), rel=0.3)
    assert min(model.design.probabilities.min() for model in models) > 0.1 * 80 / 5000


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("budget", [1, 2, 12, 41, 44])
def test_budgets_up_to_the_rank_give_predictions_of_the_labels_size(loss, budget):
    X, rng = table(400, 40)
    y = X[:, 1] + X[:, 2] > 0
    model = fitted(ar.Pool(X), y, budget, loss, rng)
    assert np.abs(model.predict(X) - y).mean() < 0.7
    assert budget < 3 or model.error_interval[0] < model.error < model.error_interval[1]


@pytest.mark.parametrize("loss", LOSSES)
def test_labels_in_hand_fit_and_a_pickled_model_chooses_the_same_batch(loss):
    X, rng = table()
    pool, y = ar.Pool(X), rng.random(len(X)) < expit(3 * X[:, 1])
    design = ar.select(pool, 0, labeled=np.arange(100))
    model = ar.fit(design, y[:100], loss=loss)
    assert np.mean((model.predict(X) > 0.5) == y) > 0.78
    more = [ar.select(pool, 20, after=each, rng=0).new for each in (model, pickle.loads(pickle.dumps(model)))]
    assert more[0].tolist() == more[1].tolist()
    assert len(set(more[0]) - set(range(100))) == 20


def test_a_continuous_space_takes_batches_of_yes_or_no_labels():
    space, rng, model, tosses = ar.Polynomials(2), np.random.default_rng(0), None, np.zeros(0)
    for _ in range(3):
        design = ar.select(space, 150, after=model, rng=rng)
        tosses = np.append(tosses, rng.random(150))
        model = ar.fit(design, tosses < expit(2 - 8 * design.points**2), loss="logistic")
    x = np.linspace(-1, 1, 9)
    assert model.predict(x) == pytest.approx(expit(2 - 8 * x**2), abs=0.12)


def test_the_weights_correct_a_guess_that_cannot_be_right(monkeypatch):
    """The design favours a region where an interaction, which no additive model has, reverses the slope."""
    X, rng = table(20_000, 2)
    favoured = X[:, 1] * X[:, 2] > 0
    y = rng.random(len(X)) < expit(np.where(favoured, 2, -2) * X[:, 1])
    probabilities = np.where(favoured, 0.25, 0.05)
    rows = np.flatnonzero(rng.random(len(X)) < probabilities)
    design, best = ar.Design(ar.Pool(X), rows, 1 / probabilities[rows]), best_logistic(X, y).coef_[0]
    assert ar.fit(design, y[rows], loss="logistic").coef == pytest.approx(best, abs=0.15)
    monkeypatch.setattr(losses, "CHANCE_ALLOWANCE", 1e9)
    assert ar.fit(design, y[rows], loss="logistic").coef != pytest.approx(best, abs=0.15)


def problem(name):
    """Return features, labels and their loss. Each problem is named for what makes it hard."""
    X, rng = table(1500, 12 if name in ("one feature", "weak features") else 3)
    a, b = X[:, 1], X[:, 2]
    if name == "curves":
        return X, np.abs(a) + np.sin(2 * b) + 0.1 * rng.standard_cauchy(1500), "absolute"
    if name == "interaction":
        return X, np.abs(a + b) * X[:, 3], "absolute"
    log_odds = {"one feature": 4 * a, "weak features": 0.15 * X[:, 1:].sum(axis=1), "rare": 3 * a - 5}[name]
    return X, rng.random(1500) < expit(log_odds), "logistic"


def mean_loss(X, y, model):
    predicted = model.predict(X)
    return log_loss(y, predicted) if model.loss == "logistic" else np.abs(y - predicted).mean()


@pytest.mark.parametrize(
    ("hard", "module", "name", "without", "most"),
    [
        ("curves", losses, "MAX_SHARE", 0, 0.75),
        ("interaction", losses, "MAX_SHARE", 1, 0.95),
        ("curves", additive, "MAX_CURVES", 0, 0.75),
        ("curves", additive, "COSINES", 1, 0.85),
        ("one feature", additive, "ROUNDS", 1, 0.75),
        ("weak features", additive, "POOLING", 1e-3, 0.9),
        ("weak features", additive, "INITIAL_VARIANCE", 10, 0.75),
    ],
)
def test_each_constant_lowers_the_excess(hard, module, name, without, most, monkeypatch):
    X, y, loss = problem(hard)
    pool, rng = ar.Pool(X), np.random.default_rng(0)
    best = fitted(pool, y, len(X), loss, rng).error
    designs = [ar.select(pool, 60, method="uniform", rng=rng) for _ in range(20)]

    def excess():
        models = [ar.fit(design, y[design.indices], loss=loss) for design in designs]
        return np.mean([mean_loss(X, y, model) for model in models]) - best

    with_it = excess()
    monkeypatch.setattr(module, name, without)
    assert with_it < most * excess()


def test_later_batches_gain_by_their_steps_and_their_uneven_weights_do_not_move_a_right_guess(monkeypatch):
    X, rng = table(4000)
    pool, y = ar.Pool(X), rng.random(4000) < expit(5 * X[:, 1] - 6)
    best = fitted(pool, y, len(X), "logistic", rng).error

    def runs():
        return [fitted(pool, y, 160, "logistic", seed, batches=4) for seed in range(16)]

    def excess(models):
        return np.mean([mean_loss(X, y, model) for model in models]) - best

    models = runs()
    monkeypatch.setattr(sampler, "STEPS", 0)
    assert excess(models) < 0.75 * excess(runs())
    monkeypatch.setattr(losses, "CHANCE_ALLOWANCE", 1)
    assert excess(models) < 0.95 * excess(
        [ar.fit(each.design, each.labels, loss="logistic") for each in models]
    )


def test_one_label_beyond_the_rank_is_too_few_to_trust_the_weighted_fit():
    X, rng = table(1000, 6)
    pool, y = ar.Pool(X), X[:, 1] + rng.laplace(size=1000)
    losses_at = {
        s: [mean_loss(X, y, fitted(pool, y, s, "absolute", seed)) for seed in range(20)] for s in (7, 8)
    }
    assert np.mean(losses_at[8]) < 1.15 * np.mean(losses_at[7])


def test_the_error_is_that_of_rows_without_a_label():
    X, y, loss = problem("weak features")
    models = [fitted(ar.Pool(X), y, 60, loss, seed) for seed in range(20)]
    assert 0.92 < np.mean([model.error / mean_loss(X, y, model) for model in models]) < 1.25


def test_the_errors_interval_allows_for_wild_labels_that_a_sample_lacks(monkeypatch):
    X, rng = table(3000)
    pool, y = ar.Pool(X), rng.standard_normal(3000) * np.where(rng.random(3000) < 0.05, 30, 1)
    designs = [ar.select(pool, 60, rng=rng) for _ in range(60)]

    def too_low():
        models = [ar.fit(design, y[design.indices], loss="absolute") for design in designs]
        return np.mean([model.error_interval[1] < mean_loss(X, y, model) for model in models])

    with_it = too_low()
    monkeypatch.setattr(losses, "TAIL_ALLOWANCE", 0)
    assert with_it < 0.75 * too_low()


def test_the_interval_of_the_log_loss_allows_for_mistakes_that_a_sample_lacks():
    X, y, loss = problem("rare")
    pool = ar.Pool(X)
    models = [fitted(pool, y, 120, loss, seed, 3) for seed in range(60)]
    assert np.mean([model.error_interval[1] < mean_loss(X, y, model) for model in models]) < 0.15


@pytest.mark.parametrize("loss", LOSSES)
def test_intervals_cover_about_nine_times_in_ten(loss):
    X, rng = table(1500)
    signal = X @ [-1.5, 2, 1, 0]
    y = rng.random(1500) < expit(signal) if loss == "logistic" else signal + rng.laplace(size=1500)
    pool, errors, coefficients = ar.Pool(X), [], []
    best = fitted(pool, y, 1500, loss, rng).coef
    for _ in range(50):
        model = fitted(pool, y, 120, loss, rng, batches=2)
        error = mean_loss(X, y, model)
        errors.append(model.error_interval[0] <= error <= model.error_interval[1])
        coefficients.append((model.coef_interval[0] <= best) & (best <= model.coef_interval[1]))
    assert np.mean(errors) >= 0.8
    assert 0.82 <= np.mean(coefficients) <= 0.985


def test_a_contrast_between_nearly_collinear_features_is_found(monkeypatch):
    X, rng = table()
    y = rng.random(len(X)) < expit(1.5 * X[:, 2])
    X[:, 2] = X[:, 1] + 0.05 * X[:, 2]
    design = ar.select(ar.Pool(X), 60, rng=rng)
    found = log_loss(y, ar.fit(design, y[design.indices], loss="logistic").predict(X))
    monkeypatch.setattr(additive, "MINOR_VARIANCE", 0)
    without = log_loss(y, ar.fit(design, y[design.indices], loss="logistic").predict(X))
    best = log_loss(y, best_logistic(X, y).predict_proba(X))
    assert found - best < 0.7 * (without - best)


def test_a_bias_that_the_labels_cannot_show_widens_the_coefficients_intervals(monkeypatch):
    X, rng = table()
    y, design = rng.random(len(X)) < expit(X[:, 1]), ar.select(ar.Pool(X), 100, method="uniform", rng=rng)
    widths = np.ptp(ar.fit(design, y[design.indices], loss="logistic").coef_interval, axis=0)
    monkeypatch.setattr(losses, "BIAS_ALLOWANCE", 0)
    assert all(
        widths > 1.02 * np.ptp(ar.fit(design, y[design.indices], loss="logistic").coef_interval, axis=0)
    )
