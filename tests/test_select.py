"""`select`: exact chances, budgets, rank and weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import activereg as ar
from activereg.designs import selection
from activereg.inclusion import capped, floored, pivotal_rounding
from activereg.samplers.barrier import barrier
from activereg.samplers.deterministic import deterministic
from activereg.samplers.halving import thin
from activereg.samplers.pivotal import tournament
from activereg.studies import chance, mean

METHODS = ["balanced", "pivotal", "leverage", "uniform", "volume", "optimal"]
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def line(x):
    return np.column_stack([np.ones(len(x)), x])


def skewed(rows, columns, seed=0):
    return line(np.random.default_rng(seed).lognormal(size=(rows, columns - 1)))


def covers(estimate, value):
    return estimate.low <= value <= estimate.high


def test_capped_chances_by_hand():
    assert capped(np.array([100.0, 6, 1, 1, 2]), 3) == pytest.approx([1, 1, 0.25, 0.25, 0.5])


def test_the_default_density_raises_the_lowest_leverage_and_keeps_most_of_the_rest():
    pool = ar.Pool(skewed(500, 4))
    tau = 500 * pool.leverage
    density = floored(np.full(500, 1 / 500), tau)
    assert density.mean() == pytest.approx(1)
    assert (density >= 0.88 * tau / 4 - 1e-12).all()
    assert density.min() > 1.5 * tau.min() / 4


def test_systematic_rounding_keeps_the_sum_and_every_mean():
    expected, rng = np.array([0.2, 1.7, 0.0, 3.0, 0.6, 0.5]), np.random.default_rng(0)
    runs = np.array([pivotal_rounding(expected, rng) for _ in range(2000)])
    assert (runs.sum(axis=1) == 6).all()
    assert all(covers(chance(runs[:, i] > np.floor(x)), x % 1) for i, x in enumerate(expected))


def test_rounding_many_tiny_numbers_keeps_the_sum_and_every_mean():
    rng = np.random.default_rng(0)
    expected = np.tile([0, 1, 2, 3, 4], 401) / 4010 * 2.3
    expected[[5, 1000]] = 1.2, 0.5
    runs = np.array([pivotal_rounding(expected, rng) for _ in range(3000)])
    assert (runs.sum(axis=1) == 4).all()
    assert (runs <= np.ceil(expected)).all()
    for part in [5], [1000], slice(1, None, 5), slice(4, None, 5), slice(1990, None):
        assert covers(mean(runs[:, part].sum(axis=1)), expected[part].sum())


@pytest.mark.parametrize("sampler", [*selection.SAMPLERS.values(), barrier, deterministic])
def test_every_sampler_has_the_one_call_shape(sampler):
    pool = ar.Pool(line(np.arange(400.0)))
    points, weights, *_ = sampler(pool, 60, np.random.default_rng(0))
    assert len(points) == len(weights) == pytest.approx(60, abs=10)
    design = ar.select(pool, 60, method=sampler, rng=0)
    assert ar.fit(design, 3.0 + design.indices).coef == pytest.approx([3, 1])


SAMPLERS = {
    "kept half": lambda pool, rows, p, rng: thin(pool, rows, p, np.ones(len(p)), rng)[0],
    "dropped half": lambda pool, rows, p, rng: thin(pool, rows, p, np.ones(len(p)), rng)[1],
    "pivotal": tournament,
}


@pytest.mark.parametrize("sampler", SAMPLERS.values(), ids=SAMPLERS)
def test_every_row_is_taken_with_exactly_its_chance(sampler):
    pool, rng = ar.Pool(line(np.arange(9.0) ** 2)), np.random.default_rng(0)
    chances = np.array([1, 0.9, 0.03, 0.5, 0, 0.27, 0.6, 0.1, 0.6])
    runs = [sampler(pool, np.arange(9), chances, rng) for _ in range(1200)]
    assert {len(set(run)) for run in runs} == {4}
    assert all(covers(chance([row in run for run in runs]), chances[row]) for row in range(9))


def test_pivotal_chances_are_the_leverage_not_those_of_drawing_one_by_one():
    pool = ar.Pool(line(1e8 * np.arange(4)))
    design = ar.select(pool, 2, method="pivotal", rng=0)
    assert 1 / (4 * design.weights) == pytest.approx(np.array([0.7, 0.3, 0.3, 0.7])[design.indices])
    rng = np.random.default_rng(0)
    ends = sum(np.isin([0, 3], ar.select(pool, 2, method="pivotal", rng=rng).indices) for _ in range(2000))
    assert ends.sum() / 4000 == pytest.approx(0.7, abs=0.02)


@pytest.mark.parametrize("method", ["balanced", "pivotal", "leverage", "uniform"])
def test_weights_are_unbiased_for_any_function(method):
    pool, rng = ar.Pool(skewed(60, 3)), np.random.default_rng(1)
    f = rng.exponential(size=60) + 30 * pool.leverage
    runs = [ar.select(pool, 12, method=method, rng=rng) for _ in range(300)]
    assert covers(mean([run.weights @ f[run.indices] for run in runs]), f.mean())


@quick
@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 7), st.floats(0, 1), st.booleans())
def test_the_default_gives_exactly_the_budget_at_full_rank(seed, rows, columns, share, complex_):
    rng = np.random.default_rng(seed)
    X = (
        rng.integers(1, 3, (rows, columns))
        * (rng.random((rows, columns)) < 0.3)
        * (1 + 1j if complex_ else 1)
    )
    X[0, 0] = 1
    rank = np.linalg.matrix_rank(X)
    budget = rank + round(share**3 * (rows - rank))
    design = ar.select(ar.Pool(X), budget, rng=rng)
    assert len(set(design.indices)) == design.draws == budget
    assert np.linalg.matrix_rank(X[design.indices]) == rank


def test_repeated_rows_give_distinct_positions_and_both_values():
    x = np.repeat([0, 1], 5)
    for seed in range(30):
        rows = ar.select(ar.Pool(line(x)), 6, rng=seed).indices
        assert len(set(rows)) == 6
        assert set(x[rows]) == {0, 1}


@pytest.mark.parametrize("budget", [2, 3, 20])
def test_a_row_that_alone_carries_a_feature_is_taken(budget):
    pool = ar.Pool(line(np.arange(1001) == 400))
    assert all(400 in ar.select(pool, budget, rng=seed).indices for seed in range(25))


def test_a_design_that_lost_rank_says_so():
    pool = ar.Pool(line(np.arange(1001) == 400))
    with pytest.warns(ar.RankWarning, match="rank 1 .* rank 2"):
        design = ar.select(pool, 5, method="uniform", rng=0)
    assert design.spectrum[0] == 0
    assert "RANK LOST" in repr(design)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("budget", [4, 5])
def test_a_budget_of_the_whole_pool_takes_it_equally_weighted(method, budget):
    design = ar.select(ar.Pool(line(np.arange(4))), budget, method=method)
    assert list(design.indices) == [0, 1, 2, 3]
    assert design.weights == pytest.approx([0.25] * 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": 0}, "budget must be a whole number"),
        ({"budget": -1}, "budget must be a whole number"),
        ({"budget": 5.5}, "budget must be a whole number"),
        ({"budget": 2, "method": "leverage"}, "budget of 2 is under the rank, 3"),
        ({"budget": 5, "method": "best"}, "method must be one of 'balanced'"),
        ({"budget": 5, "labeled": [20]}, "labeled has row 20"),
        ({"budget": 5, "after": [1, 2]}, "after must be a Design"),
        ({"budget": 5, "method": "volume", "exclude": [1]}, "takes no after"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ar.select(ar.Pool(skewed(20, 3)), **arguments)


def test_a_bare_array_and_a_huge_budget_are_refused():
    with pytest.raises(ValueError, match=r"Pool\(X\)"):
        ar.select(np.eye(3), 3)
    with pytest.raises(ValueError, match="past the limit"):
        ar.select(ar.Polynomials(3), 10**9)


@pytest.mark.parametrize("method", METHODS)
def test_rows_depend_only_on_the_seed_and_not_on_units_or_index(method):
    X = skewed(300, 4)
    X.flags.writeable = False
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    rows = ar.select(ar.Pool(X), 30, method=method, rng=0).indices
    other = pd.DataFrame(X * [1, 1e7, 3e-6, 1] + [0, 0, 0, 273.15], index=[7] * 300)
    assert list(ar.select(ar.Pool(other), 30, method=method, rng=0).indices) == list(rows)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize("measure", ["uniform", "chebyshev", "gaussian"])
@pytest.mark.parametrize("dim", [1, 2])
def test_a_continuous_space_gets_distinct_points_that_keep_its_norms(measure, dim):
    space = ar.Polynomials(4, dim, measure)
    design = ar.select(space, 12 * space.rank, rng=0)
    assert len(np.unique(design.points, axis=0)) == 12 * space.rank
    assert 0.5 < design.spectrum[0] <= design.spectrum[1] < 1.6


def test_the_default_keeps_norms_far_better_than_independent_draws():
    pool = ar.Pool(skewed(3000, 6))

    def distortion(method):
        return np.median([np.ptp(ar.select(pool, 60, method=method, rng=s).spectrum) for s in range(15)])

    assert distortion("balanced") < 0.7 * distortion("leverage")


def test_the_kernel_s_term_for_the_gram_matrix_narrows_the_spectrum(monkeypatch):
    pool = ar.Pool(line(np.random.default_rng(0).standard_normal((2000, 7))))

    def distortion():
        return np.mean([np.ptp(ar.select(pool, 48, rng=seed).spectrum) for seed in range(40)])

    with_term = distortion()
    monkeypatch.setattr("activereg.samplers.halving.GRAM_SHARE", 0)
    assert with_term < 0.95 * distortion()


def test_optimal_design_for_a_line_takes_the_ends():
    rows = ar.select(ar.Pool(line(np.arange(50))), 6, method="optimal").indices
    assert sorted(rows) == [0, 1, 2, 47, 48, 49]


def test_a_design_merges_repeats_and_checks_its_weights():
    pool = ar.Pool(line(np.arange(4)))
    design = ar.Design(pool, [3, 1, 3], [1, 2, 4])
    assert (list(design.indices), list(design.weights), design.draws) == ([3, 1], [5, 2], 3)
    with pytest.raises(ValueError, match=r"weights\[1\] is -2"):
        ar.Design(pool, [0, 1], [1, -2])
    assert ar.Design(pool, range(4), [0.5] * 4).spectrum == pytest.approx((2, 2))
