from math import exp

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import activereg as ar
from activereg.studies import runs, theory
from activereg.studies.coupons import BLANK, Coupons
from activereg.studies.problems import Problem, end_noise, even_noise


def test_the_harmonic_number():
    assert theory.harmonic(4) == pytest.approx(25 / 12)


def test_chernoff_in_its_usual_form():
    assert theory.chernoff(6, 36, 720, 0.5) == pytest.approx(6 * (exp(-0.5) / 0.5**0.5) ** 20)
    assert theory.chernoff(6, 36, 720, 1.5) == pytest.approx(6 * (exp(0.5) / 1.5**1.5) ** 20)
    assert theory.chernoff(6, 36, [1, 720], 0) == pytest.approx([1, 6 * exp(-20)])


def test_a_problem_knows_its_best_fit_and_loss():
    problem = Problem(ar.Polynomials(1), np.square, lambda x: 2 * x)
    assert problem.best == pytest.approx([1 / 3, 0], abs=1e-7)
    assert problem.loss == pytest.approx(4 / 45 + 4 / 3)
    assert even_noise(5, 2.0).noise_tau == pytest.approx(6)
    assert 18 < end_noise(5).noise_tau < 36


def test_the_expected_excess_averages_over_the_noise():
    pool = ar.Pool(np.ones((4, 1)))
    problem = Problem(pool, mean=np.array([0.0, 0, 0, 4]).take, spread=np.array([2.0, 0, 0, 0]).take)
    # The fit is (2z + 3 × 4) / 4 against a best fit of 1, and the loss is (4 + 1 + 1 + 1 + 9) / 4.
    assert problem.expected_excess(ar.Design(pool, [0, 3], [1, 3])) == pytest.approx((2**2 + 0.5**2) / 4)


@pytest.mark.parametrize("method", ["uniform", "leverage"])
def test_a_vectorised_run_is_the_public_draw_and_fit(method):
    problem = end_noise(3, signal=np.sin)
    run = runs.Runs(problem, method, [50], 1, np.random.default_rng(0))
    design = ar.draw(problem.space, 50, method=method, rng=0)
    assert np.ravel(run.spectrum) == pytest.approx(design.spectrum)
    assert run.excess.item() == pytest.approx(problem.excess(problem.fit(design, np.random.default_rng())))


def test_blocks_and_stops_do_not_change_a_run(monkeypatch):
    problem = even_noise(3)
    whole = runs.Runs(problem, "uniform", [4000], 1, np.random.default_rng(0))
    monkeypatch.setattr(runs, "BLOCK", 1000)
    pieces = runs.Runs(problem, "uniform", [10, 4000], 1, np.random.default_rng(0))
    assert np.array(pieces.spectrum)[:, -1] == pytest.approx(np.array(whole.spectrum)[:, -1], abs=0.15)


def test_needed_is_the_start_of_the_last_good_stretch():
    run = runs.Runs(even_noise(1), "uniform", [10, 20, 30, 40], 3, np.random.default_rng(0))
    run.excess = np.array([[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]).T
    assert run.needed(0.5).tolist() == [10, 30, 40]


@given(st.lists(st.integers(BLANK, 5), max_size=30), st.integers(0, 99))
def test_coupons_are_the_pool_of_their_columns(coupon, seed):
    space, rng = Coupons(np.array([3, 3, *coupon])), np.random.default_rng(seed)
    rows = np.arange(space.size)
    pool, y = ar.Pool(space.features(rows)), rng.normal(size=space.size)
    assert space.tau(rows) == pytest.approx(pool.tau(rows))
    design = ar.draw(space, 4, rng=rng)
    on_pool = ar.Design(pool, design.points, design.weights)
    spectrum = np.sort(space.eigenvalues(design.points, design.weights))
    assert spectrum[[0, -1]] == pytest.approx(on_pool.spectrum)
    assert space.excess([design], y).item() == pytest.approx(Problem(pool, y.take).expected_excess(on_pool))


def test_coupons_are_drawn_by_leverage():
    space = Coupons(np.array([0, BLANK, 1, 1, 1]))
    drawn = space.sample_leverage(60_000, np.random.default_rng(0))
    assert np.bincount(drawn) / 60_000 == pytest.approx([1 / 2, 0, 1 / 6, 1 / 6, 1 / 6], abs=0.01)
