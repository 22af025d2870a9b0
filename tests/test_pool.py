"""Pools against exact rational arithmetic."""

import os
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import activereg as ar

K = np.arange(10)
LINE = np.column_stack([np.ones(10), K])
LINE_LEVERAGE = 1 / 10 + (K - 4.5) ** 2 / 82.5
GROUPS = np.eye(3, dtype=int)[K % 3]


def exact(X):
    """Return the rank and leverage by Gram-Schmidt in fractions."""
    basis = []
    for column in np.asarray(X, dtype=object).T:
        v = np.array([Fraction(cell) for cell in column])
        for u, square in basis:
            v = v - u * (u @ v / square)
        if v.any():
            basis.append((v, v @ v))
    return len(basis), sum(u * u / square for u, square in basis).astype(float)


def assert_exact(X, like=None, atol=1e-10):
    rank, leverage = exact(X if like is None else like)
    pool = ar.Pool(X)
    assert pool.rank == rank
    assert_allclose(pool.leverage, leverage, rtol=0, atol=atol)
    return pool


def fit_all(X, y):
    pool = ar.Pool(X)
    design = ar.Design(pool, np.arange(pool.size), np.full(pool.size, 1 / pool.size))
    return ar.fit(design, y, method="least_squares")


small_tables = arrays(
    int, st.tuples(st.integers(1, 9), st.integers(1, 6)), elements=st.integers(-3, 3)
).filter(np.any)


@given(small_tables, st.data())
def test_rank_and_leverage_are_exact_in_any_units(X, data):
    powers = data.draw(arrays(int, X.shape[1], elements=st.integers(-300, 300)))
    assert_exact(X)
    assert_exact(X * 10.0**powers, like=X)


@given(small_tables, st.data())
def test_offsets_change_nothing_beside_categories(X, data):
    offsets = data.draw(arrays(int, X.shape[1], elements=st.sampled_from([0, 4 * 10**9, -(10**15), 2**62])))
    groups = GROUPS[: len(X)]
    assert_exact(np.hstack([X + offsets, groups]), like=np.hstack([X, groups]))


@given(small_tables)
def test_coefficients_and_predictions_agree_with_the_basis(X):
    pool = ar.Pool(X)
    basis = pool.basis(np.arange(len(X)))
    assert_allclose(basis.T @ basis / len(X), np.eye(pool.rank), atol=1e-10)
    coef = pool.coefficients(np.eye(pool.rank))
    assert_allclose(X @ coef, basis, atol=1e-9)
    new = np.random.default_rng(0).normal(size=(5, X.shape[1]))
    assert_allclose(pool.evaluate(new, np.eye(pool.rank)), new @ coef, atol=1e-9)


@pytest.mark.parametrize(
    "dtype", [np.float32, np.float64, np.longdouble, np.int64, np.uint32, np.complex64, object]
)
def test_any_dtype(dtype):
    X = np.array([[1, k * 10**8] for k in range(4)], dtype=dtype)
    assert_allclose(ar.Pool(X).leverage, [0.7, 0.3, 0.3, 0.7])


@pytest.mark.parametrize("constant", [np.ones((10, 1), int), GROUPS], ids=["intercept", "categories"])
@pytest.mark.parametrize(
    ("offset", "dtype"), [(4 * 10**9, int), (17 * 10**17, int), (4 * 10**15, float), (16 * 10**6, "f4")]
)
def test_huge_offsets_keep_their_slope(constant, offset, dtype):
    X = np.column_stack([offset + K, constant]).astype(dtype)
    assert_exact(X, like=np.column_stack([K, constant]))
    model = fit_all(X, 3 + 2 * K)
    assert_allclose(model.coef, [2] + [3 - 2 * offset] * constant.shape[1], rtol=1e-12)
    assert_allclose(model.predict(X), 3 + 2 * K, atol=1e-10)
    assert_array_equal(np.diff(ar.Pool(X).inputs(K)[:, 0]), 1)


def test_a_frame_keeps_integers_that_floats_would_round():
    frame = pd.DataFrame({"one": 1.0, "ns": pd.array(17 * 10**17 + K, dtype="Int64")})
    assert_allclose(ar.Pool(frame).leverage, LINE_LEVERAGE)
    assert_allclose(fit_all(frame, 3 + 2 * K).predict(frame), 3 + 2 * K)


def test_no_intercept_is_added():
    assert_exact(np.column_stack([100 + K, 100 + K**2]))
    assert_exact(np.column_stack([1000 + K, 2000 + 2 * K]))
    assert ar.Pool(K).leverage[0] == 0


@pytest.mark.parametrize("scale", [1e-320, 1e-200, 1e200, 1.9e307])
def test_extreme_units(scale):
    pool = ar.Pool(LINE * [1, scale])
    assert_allclose(pool.leverage, LINE_LEVERAGE)
    assert 0 < pool.inputs(K)[:, 1].std() < np.inf


def test_coefficients_come_in_the_columns_units():
    assert_allclose(fit_all(LINE * [1e200, 1e-200], 3 + 2 * K).coef, [3e-200, 2e200])


def test_a_column_for_each_category_beside_an_intercept():
    X = np.column_stack([np.ones(6), np.eye(3)[[0, 0, 0, 1, 1, 2]], np.zeros(6)])
    model = fit_all(X, [1, 2, 3, 10, 12, 20])
    assert assert_exact(X).rank == 3
    assert_allclose(model.predict(X), [2, 2, 2, 11, 11, 20])
    assert np.count_nonzero(model.coef) == 3


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_columns_that_differ_only_by_rounding_are_dependent(dtype):
    a, b = np.random.default_rng(0).normal(size=(2, 5000))
    X = np.column_stack([np.ones(5000), a, b, 0.3 * a - 0.7 * b, 1.8 * a + 32])
    assert ar.Pool(X.astype(dtype)).rank == 3


def test_a_column_that_went_through_many_roundings_is_still_dependent():
    rng = np.random.default_rng(0)
    a = b = 1e6 + rng.normal(size=1000)
    for factor in rng.uniform(0.5, 2, 300):
        b = b * factor
    assert ar.Pool(np.column_stack([np.ones(1000), a, b])).rank == 2


def test_a_dependence_that_pivoting_alone_misses():
    kahan = np.sin(1.2) ** np.arange(120)[:, None] * (np.eye(120) - np.cos(1.2) * np.tri(120, k=-1).T)
    pool = ar.Pool(np.vstack([kahan, -kahan]))
    assert pool.rank < 120
    assert pool.leverage.sum() == pytest.approx(pool.rank, abs=0.05)


def test_of_two_similar_categories_the_first_carries_the_constant():
    first, second = np.random.default_rng(0).integers(3, size=(2, 60))
    for pair in (first, second), (second, first):
        assert_allclose(
            fit_all(np.hstack(np.eye(3)[[*pair]]), np.ones(60)).coef, [1, 1, 1, 0, 0, 0], atol=1e-9
        )


def test_a_rounded_sum_counts_as_constant_beside_a_huge_offset():
    a, b = np.random.default_rng(0).laplace(size=(2, 5000)) ** 3
    frame = pd.DataFrame({"a": a, "b": b, "rest": 1 - a - b}, dtype="f4")
    frame["time"] = 10**15 + np.arange(5000)
    assert_allclose(fit_all(frame, np.arange(5000)).predict(frame), np.arange(5000), atol=1e-3)


def test_an_outlier_in_the_first_row_costs_no_digits():
    a, b = np.random.default_rng(0).normal(size=(2, 100_000))
    a[0] = 1e6
    assert ar.Pool(np.column_stack([np.ones(100_000), a, a + 1e-8 * b])).rank == 3


def test_each_column_of_a_frame_has_its_own_precision():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    assert ar.Pool(pd.DataFrame({"a": a, "copy": a.astype("f4")})).rank == 1
    assert ar.Pool(pd.DataFrame({"a": a, "near": a + 1e-9 * b, "other": (b**2).astype("f4")})).rank == 3


def test_float32_keeps_its_rank_in_a_long_table():
    i = np.arange(600_000)
    X = np.column_stack([i**0, i % 1000, i % 7]).astype(np.float32)
    assert_allclose(fit_all(X, X @ np.float32([1, 2, 5])).coef, [1, 2, 5], rtol=1e-8)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_a_row_that_alone_carries_a_feature_has_leverage_one(dtype):
    X = np.ones((2_000_000, 2), dtype)
    X[-1, 1] = 0
    assert_allclose(ar.Pool(X).leverage[[0, -1]], [1 / 1_999_999, 1])


@pytest.mark.parametrize(("degree", "atol"), [(4, 1e-11), (8, 1e-10), (12, 1e-7), (15, 1e-5)])
def test_ill_conditioned_monomials(degree, atol):
    X = np.vander(np.linspace(0, 1, 40), degree + 1)
    assert_exact(X, atol=atol)
    assert_exact(np.hstack([X, 2 * X[:, 3:5]]), like=X, atol=atol)


def test_a_nearly_repeated_column_does_not_displace_a_clear_one():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    assert_exact(np.column_stack([a, a + 1e-12 * b, b]), like=np.column_stack([a, b]))


def test_complex_columns():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(50, 3)) + 1j * rng.normal(size=(50, 3))
    for free in Z, np.column_stack([Z, np.full(50, 2j)]):
        X = np.column_stack([free, Z @ [1, 1j, 0]])
        assert_allclose(ar.Pool(X).leverage, np.sum(abs(np.linalg.qr(free)[0]) ** 2, axis=1))
        y = X @ np.arange(X.shape[1])
        model = fit_all(X, y)
        assert_allclose([X @ model.coef, model.predict(X)], [y, y])
    assert_array_equal(ar.Pool(Z).inputs(K), np.hstack([Z.real, Z.imag])[:10])


def test_a_long_pool_takes_megabytes():
    X = np.column_stack([np.ones(200_000), np.arange(200_000)])
    tracemalloc.start()
    pool = ar.Pool(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    assert pool.leverage[0] == pytest.approx((4 * 200_000 - 2) / (200_000 * 200_001), rel=1e-10)


def test_the_basis_is_the_same_on_another_blas_kernel():
    script = """
import itertools, numpy as np, activereg as ar
cells = np.array(list(itertools.product(range(4), range(4), [-1, 1], [-1, 1])))
X = np.hstack([np.eye(4)[cells[:, 0]], np.eye(4)[cells[:, 1]], cells[:, 2:], cells[:, 2:]])
print(*ar.Pool(X).basis(np.arange(64)).ravel())"""
    here, there = (
        np.array(
            subprocess.check_output([sys.executable, "-c", script], env=os.environ | extra).split(), float
        )
        for extra in ({}, {"OPENBLAS_CORETYPE": "Nehalem"})
    )
    assert_allclose(here, there, atol=1e-10)


def test_draws_follow_the_leverage():
    rows = ar.Pool(K).sample_leverage(200_000, np.random.default_rng(0))
    assert rows.min() == 1
    assert_allclose(np.bincount(rows) / len(rows), K**2 / 285, atol=0.005)


@pytest.mark.parametrize("index", [[3, 2, 1, 0], [7, 7, 8, 8], list("wxyz")])
def test_rows_are_positions_whatever_the_index(index):
    frame = pd.DataFrame({"on": [True] * 4, "x": pd.array([0, 1, 2, 7], dtype="Float32")}, index=index)
    pool = assert_exact(frame, like=[[1, 0], [1, 1], [1, 2], [1, 7]])
    assert pool.columns == ["on", "x"]
    assert_array_equal(pool.inputs(np.array([3, 0])), [[1, 7], [1, 0]])


def test_predictions_match_columns_by_name():
    frame = pd.DataFrame(LINE, columns=["one", "k"])
    model = fit_all(frame, 3 + 2 * K)
    assert_allclose(model.predict(frame.assign(note="text")[["k", "note", "one"]]), 3 + 2 * K)
    assert model.predict(frame[:0]).shape == (0,)
    with pytest.raises(ValueError, match="no column 'one'"):
        model.predict(frame.rename(columns={"one": "two"}))
    with pytest.raises(ValueError, match="2 columns"):
        model.predict(np.ones((4, 3)))
    with pytest.raises(ValueError, match="row 1, column 0"):
        model.predict([[1, 1], [np.nan, 1]])


def test_raw_inputs():
    assert_array_equal(ar.Pool(LINE, inputs=K / 2).inputs(np.array([4, 1])), [[2], [0.5]])
    with pytest.raises(ValueError, match="inputs has 3 rows, but X has 10"):
        ar.Pool(LINE, inputs=[1, 2, 3])
    with pytest.raises(ValueError, match=r"inputs has a blank .* row 2"):
        ar.Pool(LINE, inputs=np.where(K == 2, np.nan, K))


def test_a_read_only_array_and_the_global_seed_are_untouched():
    X = LINE.copy()
    X.flags.writeable = False
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    ar.Pool(X).sample_leverage(5, np.random.default_rng(0))
    assert_array_equal(X, LINE)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_changing_x_afterwards_never_gives_a_wrong_basis():
    small, large = LINE.copy(), np.random.default_rng(0).random((300_000, 8))
    pools = ar.Pool(small), ar.Pool(large)
    before = pools[0].basis(K)
    small[5], large[5] = 0, 0
    assert_array_equal(pools[0].basis(K), before)
    with pytest.raises(ValueError, match="row 5 of X has changed"):
        pools[1].basis(K)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, np.nan]], "row 1, column 1"),
        ([[1, 2], [-np.inf, 3]], "row 1, column 0"),
        ([[1, None], [2, 3]], "row 0, column 1"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "row 1, column 0"),
        (pd.DataFrame({"a": 1.0, "b": pd.array([1, None], dtype="Int64")}), "row 1, column 'b'"),
        (pd.DataFrame({"a": 1.0, "b": pd.array([True, None], dtype="boolean")}), "row 1, column 'b'"),
        (pd.DataFrame({"a": 1.0, "b": pd.Series([1, pd.NA], dtype=object)}), "row 1, column 'b'"),
        (pd.DataFrame({"a": 1.0, "town": ["1", "2"]}), "column 'town'"),
        (pd.DataFrame({"a": 1.0, "mixed": [1, "two"]}), r"column 'mixed'.*'two' \(row 1\)"),
        (pd.DataFrame({"kind": pd.Categorical([1, 2])}), "column 'kind'"),
        (pd.DataFrame({"day": pd.date_range("2020", periods=2)}), "column 'day'"),
        ([[1, 2], [3, "4"]], "row 1, column 1"),
        ([[1, 2], [3]], "equal length"),
        ("pool.csv", "must hold numbers"),
        (np.zeros((3, 2)), "only zeros"),
        (np.ones((0, 2)), "no rows"),
        (np.ones((2, 0)), "no columns"),
        (np.ones((2, 2, 2)), "rows and columns"),
        (np.ones((2, 5002)), "5,002 columns, past the limit"),
        (np.broadcast_to(1.0, (10**9, 2)), "rows, past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tables_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        ar.Pool(X)


@pytest.mark.parametrize(
    ("rows", "message"),
    [([10], "row 10"), ([-1], "row -1"), ([0.5], "whole"), (K > 4, "mask"), ([[1]], "list")],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(ValueError, match=f"exclude .*{message}"):
        ar.Pool(LINE).as_points(rows, "exclude")


def test_repr():
    assert repr(ar.Pool(LINE[:4])) == "Pool(4 rows × 2 columns, rank 2, largest leverage 1.4 × the mean)"
