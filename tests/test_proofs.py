"""The steps of the proofs in chapters 4 and 5, on inputs that the chapters do not try."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from notebook_cells import run_notebook

import activereg as ar
from activereg.samplers.potential import barriers


def inverses(gram, lower, upper):
    eye = np.eye(len(gram))
    return np.linalg.inv(upper * eye - gram) + np.linalg.inv(gram - lower * eye)


@given(st.lists(st.floats(0.001, 0.999), min_size=1, max_size=5), st.floats(0.01, 0.5), st.integers(0, 999))
def test_from_any_state_the_mean_potential_does_not_rise(places, gamma, seed):
    rng = np.random.default_rng(seed)
    rows = ar.Pool(rng.standard_t(1, (12, len(places)))).basis(np.arange(12))
    progress = rng.random()
    lower, upper = barriers(gamma, progress)
    gram = np.diag(lower + (upper - lower) * np.array(places))
    push = inverses(gram, lower, upper)
    potential, expected = np.trace(push), 0
    moved = barriers(gamma, progress + gamma / potential)
    for v in rows:
        gain = v @ push @ v
        after = np.trace(inverses(gram + gamma / gain * np.outer(v, v), *moved))
        expected += gain / (potential * len(rows)) * after
    assert expected <= potential * (1 + 1e-9)


@pytest.mark.parametrize(("copies", "read"), [(10, 0), (10, 1), (40, 4), (7, 7)])
def test_the_variance_of_a_coupons_mean_given_some_of_its_labels(copies, read):
    covariance = np.eye(copies) + 1
    with_mean = covariance.mean(axis=0)[:read]
    variance = covariance.mean() - with_mean @ np.linalg.solve(covariance[:read, :read], with_mean)
    assert variance == pytest.approx((copies - read) * (copies + 1) / ((read + 1) * copies**2))


def test_a_barrier_run_on_draws_from_d_stops_with_the_cause(monkeypatch):
    monkeypatch.setattr(ar.Polynomials, "sample_leverage", ar.Polynomials.sample)
    with pytest.raises(RuntimeError, match="must follow D'"):
        ar.sparsify(ar.Polynomials(12), gamma=0.2, rng=0)


@pytest.mark.parametrize("notebook", ["agnostic_learning", "coupon_collector"])
def test_too_few_trials_are_inconclusive_and_not_wrong(notebook):
    verdicts = {record["verdict"] for record in run_notebook(notebook, trials=3).values()}
    assert verdicts == {"holds", "inconclusive"}
