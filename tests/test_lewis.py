"""Lewis weights against closed forms and the bound that they exist for."""

import numpy as np
import pytest
from scipy.optimize import linprog

import activereg as ar
from activereg.samplers import lewis


def weights_of(X):
    pool = ar.Pool(X)
    return lewis.lewis_weights(pool, np.arange(pool.size), np.full(pool.size, 1 / pool.size))


def test_columns_that_share_no_row_give_each_row_its_share_of_the_absolute_sum():
    rng = np.random.default_rng(0)
    values, column = rng.standard_cauchy(300), rng.integers(3, size=300)
    X = values[:, None] * np.eye(3)[column]
    expected = 300 * np.abs(values) / np.abs(X).sum(axis=0)[column]
    assert weights_of(X @ rng.standard_normal((3, 5))) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_no_function_exceeds_its_mean_absolute_value_by_more_than_the_weight(seed):
    X = np.random.default_rng(seed).standard_t(1 + seed, (40, 3))
    for row, weight in zip(X, weights_of(X), strict=True):
        # By duality, the largest f(x) / E|f| is the least t for which x = E[u X] with |u| ≤ t.
        found = linprog(
            [-1] + [0] * 40,
            A_eq=np.column_stack([-row, X.T / 40]),
            b_eq=np.zeros(3),
            bounds=[(0, None)] + [(-1, 1)] * 40,
        )
        assert weight / np.sqrt(3) / 1.01 <= 1 / found.x[0] <= 1.01 * weight


def test_the_fixed_point_holds_across_blocks_with_complex_rows_and_rows_of_zeros(monkeypatch):
    monkeypatch.setattr(lewis, "BLOCK_ENTRIES", 64)
    rng = np.random.default_rng(0)
    X = rng.standard_t(2, (200, 4)) + 1j * rng.standard_normal((200, 4))
    X[:5] = 0
    weights = weights_of(X)
    assert weights[:5].max() < 1e-9
    rows = X[5:] / np.sqrt(weights[5:, None])
    leverage = np.linalg.norm(np.linalg.qr(rows)[0], axis=1) ** 2
    assert 200 * leverage == pytest.approx(weights[5:], rel=0.02)


def test_longer_steps_need_fewer_passes(monkeypatch):
    X, calls, lengths = np.random.default_rng(0).standard_cauchy((2000, 5)), [], lewis._lengths

    def passes():
        calls.clear()
        weights_of(X)
        return len(calls)

    monkeypatch.setattr(lewis, "_lengths", lambda rows: calls.append(1) or lengths(rows))
    with_them = passes()
    monkeypatch.setattr(lewis, "OVERRELAXATION", 1)
    assert with_them < passes()


def test_draws_estimate_means_without_bias_in_a_continuous_space():
    points, weights = lewis.lewis(ar.Polynomials(4), 4000, np.random.default_rng(0))
    assert weights @ np.abs(points) == pytest.approx(1 / 2, abs=0.02)
    assert np.abs(points).mean() > 0.55


def test_too_large_a_basis_is_refused(monkeypatch):
    monkeypatch.setattr(lewis, "MAX_ENTRIES", 10)
    with pytest.raises(ValueError, match="16 rows × rank, past the limit of 10"):
        weights_of(np.eye(4))
