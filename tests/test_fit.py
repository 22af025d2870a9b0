"""`fit`, its error estimate and the advice."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LinearRegression, Ridge
from test_select import line, quick, skewed

import activereg as ar
from activereg.fitting import guess, least_squares
from activereg.fitting.ridge import ridge
from activereg.fitting.sandwich import least_squares_solution
from activereg.studies.surfaces import oscillator, reaction, surface_pool
from activereg.studies.yardsticks import attacks, designs, excesses

both = pytest.mark.parametrize("method", ["assisted", "least_squares"])


def curved(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 3))
    return line(x), np.sin(3 * x[:, 0]) * x[:, 1] + 0.2 * rng.standard_normal(rows)


@both
def test_all_rows_give_the_full_fit_and_its_exact_error(method):
    model = ar.fit(ar.select(ar.Pool(line(np.arange(4))), 4), [0, 1, 1, 4], method=method)
    assert model.coef == pytest.approx([-0.3, 1.2])
    assert [model.rmse, *model.rmse_interval, model.rmse_after(5)] == pytest.approx([0.45**0.5] * 4)


def test_the_default_ignores_the_weights_of_draws_that_cover_the_pool():
    design = ar.draw(ar.Pool(line(np.arange(4))), 50, rng=0)
    assert ar.fit(design, np.array([0, 1, 1, 4])[design.indices]).coef == pytest.approx([-0.3, 1.2])


@both
def test_a_user_s_own_weights_count_even_if_they_cover_the_pool(method):
    design = ar.Design(ar.Pool(line([0, 0, 1])), [0, 1, 2], [1, 4, 1])
    assert ar.fit(design, [0, 10, 5], method=method).predict([[1, 0]]) == pytest.approx([8])


def test_weights_are_on_squared_residuals_as_in_scikit_learn():
    X, y = curved()
    design = ar.select(ar.Pool(X), 40, rng=0)
    theirs = LinearRegression(fit_intercept=False).fit(X[design.indices], y[design.indices], design.weights)
    assert ar.fit(design, y[design.indices], method="least_squares").coef == pytest.approx(theirs.coef_)


@quick
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(0, 30), st.booleans(), st.integers(-150, 150))
def test_a_member_of_the_space_is_recovered_exactly(seed, rank, spare, complex_, power):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((80, rank)) + (1j * rng.standard_normal((80, rank)) if complex_ else 0)
    coef = 10.0**power * rng.standard_normal(rank)
    design = ar.select(ar.Pool(X), rank + spare, rng=rng)
    assert ar.fit(design, (X @ coef)[design.indices]).coef == pytest.approx(
        coef, rel=0, abs=10.0 ** (power - 8)
    )


def test_other_units_change_nothing_else():
    X, y = curved()
    design = ar.select(ar.Pool(X), 50, rng=0)
    rows = design.indices
    plain, moved = ar.fit(design, y[rows]), ar.fit(design, 1e200 * y[rows])
    assert moved.coef / 1e200 == pytest.approx(plain.coef, abs=1e-6)
    assert moved.rmse / 1e200 == pytest.approx(plain.rmse)
    units = np.array([1, 1e9, 1e-9, 7])
    rescaled = ar.Design(ar.Pool(X * units), rows, design.weights)
    assert ar.fit(rescaled, y[rows]).coef * units == pytest.approx(plain.coef, abs=1e-6)


@both
def test_several_targets_are_fitted_as_each_alone(method):
    X, y = curved()
    design = ar.select(ar.Pool(X), 40, rng=0)
    Y = np.column_stack([y, X[:, 1], 1e6 * y**2])[design.indices]
    together, alone = ar.fit(design, Y, method=method), [ar.fit(design, y, method=method) for y in Y.T]
    assert pytest.approx(np.array([one.predict(X[:5]) for one in alone])) == together.predict(X[:5]).T
    assert together.rmse == pytest.approx([one.rmse for one in alone])


@pytest.mark.parametrize("phase", [1, np.exp(1j)])
def test_a_continuous_fit_finds_the_legendre_series_of_a_kink(phase):
    design = ar.select(ar.Polynomials(4), 40, rng=0)
    model, x = ar.fit(design, phase * np.abs(design.points)), np.linspace(-1, 1, 9)
    series = np.polynomial.legendre.legval(x, [1 / 2, 0, 5 / 8, 0, -3 / 16])
    assert model.predict(x) == pytest.approx(phase * series, abs=3e-3)
    low, high = model.rmse_interval
    assert low < (1 / 3 - 1 / 4 - 5 / 64 - 1 / 256) ** 0.5 < high


@pytest.mark.parametrize(("surface", "budget"), [(oscillator, 225), (reaction, 246)])
def test_the_published_surfaces_need_half_of_pivotal_sampling_s_labels(surface, budget):
    rng = np.random.default_rng(0)
    pool, y = surface_pool(surface, 12, 4000, rng)
    assert np.median(excesses(designs(pool, budget, "balanced", 3, rng), y, "assisted")) < 0.1


def test_many_labels_are_modelled_in_groups_and_still_gain(monkeypatch):
    monkeypatch.setattr(guess, "ROUGH", guess.ROUGH._replace(most_labels=80))
    monkeypatch.setattr(guess, "SMOOTH", guess.SMOOTH._replace(most_labels=80))
    rng = np.random.default_rng(0)
    pool, y = surface_pool(lambda z: np.sin(5 * z[:, 0] * z[:, 1]), 2, 3000, rng)
    runs = designs(pool, 200, "balanced", 3, rng)
    assert excesses(runs, y, "assisted").mean() < 0.2 * excesses(runs, y).mean()


def test_no_attack_lifts_the_mean_excess_far_over_d_over_s():
    rng = np.random.default_rng(0)
    pool = ar.Pool(skewed(400, 4))
    runs = designs(pool, 20, "balanced", 250, rng)
    worst = max(excesses(runs[150:], y).mean() for y in attacks(runs[:150], rng).values())
    assert worst * 20 / 4 < 1.6
    fixed = designs(pool, 20, "optimal", 1, rng)
    assert excesses(fixed, attacks(fixed, rng)["learnt"])[0] * 20 / 4 > 20


def test_on_a_regular_line_the_samples_share_no_pattern_that_an_adversary_could_learn():
    pool, rng = ar.Pool(np.vander(np.linspace(-1, 1, 200), 2)), np.random.default_rng(0)
    runs = designs(pool, 40, "balanced", 900, rng)
    assert excesses(runs[600:], attacks(runs[:600], rng)["learnt"]).mean() * 40 / 2 < 1.3


def test_the_paper_s_leave_one_out_residuals_are_those_of_refitting():
    X, y = curved()
    design = ar.select(ar.Pool(X), 12, rng=0)
    basis, weights, y = design.basis, design.weights, y[design.indices]
    refitted = y[0] - basis[0] @ least_squares.solve(basis[1:], weights[1:], y[1:])
    assert least_squares_solution(design, y, weights).residuals[0] == pytest.approx(refitted)


@pytest.mark.parametrize("count", [8, 40])
def test_ridge_regression_is_scikit_learn_s_at_some_penalty_also_when_a_label_is_left_out(count):
    rng = np.random.default_rng(1)
    Z = rng.standard_normal((200, 15))
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    pool, weights = ar.Pool(line(Z)), rng.uniform(1, 3, count)
    Z, y = Z[:count], Z[:count, :3].sum(axis=1) + rng.standard_normal(count)
    found = ridge(pool.basis(np.arange(count)), weights, pool.loadings, y)
    slopes = pool.coefficients(found.coordinates)[1:]

    def theirs(power, rows=slice(None)):
        return Ridge(10.0**power, solver="svd").fit(Z[rows], y[rows], weights[rows])

    power = minimize_scalar(lambda p: np.sum((theirs(p).coef_ - slopes) ** 2), bounds=(-8, 4)).x
    assert slopes == pytest.approx(theirs(power).coef_, abs=1e-4)
    assert found.left_out[0] == pytest.approx(
        y[0] - theirs(power, slice(1, None)).predict(Z[:1])[0], abs=1e-3
    )


@pytest.mark.parametrize("bad", [np.nan, np.inf, None, "failed", pd.NA])
def test_a_bad_label_is_refused_by_row_and_column(bad):
    design = ar.Design(ar.Pool(skewed(20, 2)), [4, 17, 9])
    with pytest.raises(ValueError, match="label of row 17 is"):
        ar.fit(design, [1.0, bad, 2.0])
    with pytest.raises(ValueError, match="row 9, column 'yield'"):
        ar.fit(design, pd.DataFrame({"cost": [1, 2, 3], "yield": [1, 2, bad]}))


def test_masked_labels_and_the_whole_column_are_refused():
    design = ar.Design(ar.Pool(skewed(20, 2)), [4, 17, 9])
    with pytest.raises(ValueError, match="row 4"):
        ar.fit(design, np.ma.masked_less([-999, 1, 2], 0))
    with pytest.raises(ValueError, match=r"y\[design.indices\]"):
        ar.fit(design, np.zeros(20))


# The paper's fit gains from the design's balance, which its estimate does not count.
@pytest.mark.parametrize(("method", "slack"), [("assisted", 0.04), ("least_squares", 0.08)])
def test_the_interval_covers_the_pool_s_error_and_is_narrow(method, slack):
    X, y = curved()
    runs = designs(ar.Pool(X), 60, "balanced", 60, np.random.default_rng(0))
    models = [ar.fit(run, y[run.indices], method=method) for run in runs]
    truth = np.array([np.mean((y - model.predict(X)) ** 2) ** 0.5 for model in models])
    low, high = np.transpose([model.rmse_interval for model in models])
    assert np.mean((low < truth) & (truth < high)) >= 0.85
    assert np.median(high / low) < 1.6
    assert np.mean([model.rmse for model in models]) == pytest.approx(truth.mean(), rel=slack)


def test_labels_that_cannot_tell_the_error_say_so():
    X, y = curved()
    pool = ar.Pool(X)
    for design in (ar.select(pool, 4, rng=0), ar.select(pool, 2, rng=0)):
        model = ar.fit(design, y[design.indices])
        assert np.isnan(model.rmse)
        assert model.rmse_interval == (0, np.inf)
        assert "cannot tell" in repr(model)


def test_advice_for_a_mean_is_the_variance_of_sampling_without_replacement():
    # The excess of a mean from s of n rows is 1/s − 1/n.
    assert ar.labels_needed(ar.Pool(np.ones((1000, 1))), 0.004) == pytest.approx(200, abs=1)


def test_the_advised_budget_gives_the_excess_asked_for_on_noise():
    rng = np.random.default_rng(0)
    pool = ar.Pool(skewed(2000, 8))
    runs = designs(pool, ar.labels_needed(pool, 0.15), "balanced", 80, rng)
    found = [excesses([run], rng.standard_normal(2000))[0] for run in runs]
    assert np.mean(found) == pytest.approx(0.15, rel=0.2)


def test_advice_stays_between_the_rank_and_the_pool():
    pool = ar.Pool(skewed(200, 5))
    assert (ar.labels_needed(pool, 1e9), ar.labels_needed(pool, 1e-6)) == (5, 200)
    with pytest.raises(ValueError, match="excess must be"):
        ar.labels_needed(pool, 0)


def test_the_forecast_falls_from_the_present_error_to_the_best():
    X, y = curved()
    design = ar.select(ar.Pool(X), 30, rng=0)
    model = ar.fit(design, y[design.indices])
    now, soon, finally_ = (model.rmse_after(more) for more in (0, 30, 1470))
    assert (now, finally_) == pytest.approx((model.rmse, model.best_rmse))
    assert now > soon > finally_
