"""Each tuned constant of the default sampler and fit lowers some measure, which is larger without it."""

import numpy as np
import pytest
from test_select import line, skewed
from test_shrinkage import coverage, shipped

import activereg as ar
from activereg.studies.surfaces import surface_pool
from activereg.studies.yardsticks import attacks, designs, excesses


def excess(pool, y, budget, fit, trials, average=np.mean):
    return average(excesses(designs(pool, budget, "balanced", trials, np.random.default_rng(1)), y, fit))


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, columns))


def surface(function, degree, dim=2, rows=2000):
    return surface_pool(function, degree, rows, np.random.default_rng(0), dim)


def smooth_residual(dim, budget=40):
    def measure():
        x = np.random.default_rng(0).uniform(-1, 1, (4000, dim))
        return excess(ar.Pool(line(x)), np.cos(2 * x).sum(axis=1), budget, "least_squares", 60)

    return measure


def noise_on_rows_of_least_leverage():
    pool = ar.Pool(normal(2000, 2) * np.exp(normal(2000, 1, seed=1)))
    y = normal(2000, 1, seed=2)[:, 0] * (pool.leverage < np.quantile(pool.leverage, 0.3))
    return excess(pool, y / np.sqrt(pool.leverage), 30, "least_squares", 100)


def learnt_attack_on_a_line():
    pool, rng = ar.Pool(np.vander(np.linspace(-1, 1, 200), 2)), np.random.default_rng(0)
    runs = designs(pool, 40, "balanced", 400, rng)
    return excesses(runs[300:], attacks(runs[:300], rng)["learnt"]).mean()


def learnt_attack_on_a_grid():
    grid = np.stack(np.meshgrid(np.arange(10.0), np.arange(8.0)), axis=-1).reshape(-1, 2)
    pool, rng = ar.Pool(np.ones((80, 1)), inputs=grid), np.random.default_rng(0)
    runs = designs(pool, 40, "balanced", 400, rng)
    return excesses(runs[300:], attacks(runs[:300], rng)["learnt"]).mean()


def factors_under_the_rank():
    factors = normal(1500, 6) * np.exp(normal(1500, 6, seed=1) * 0.7)
    pool = ar.Pool(line(factors @ normal(6, 100, seed=2) + normal(1500, 100, seed=3)))
    return excess(pool, factors.sum(axis=1) + normal(1500, 1, seed=4)[:, 0], 21, "assisted", 20)


def weak_slopes():
    X = line(normal(1000, 9))
    return excess(ar.Pool(X), 0.1 * X.sum(axis=1) + normal(1000, 1, seed=1)[:, 0], 20, "assisted", 25)


def hidden_slope():
    Z = normal(1000, 7)
    y = 2.5 * Z[:, 1] + normal(1000, 1, seed=1)[:, 0]
    Z[:, 1] = Z[:, 0] + 0.02 * Z[:, 1]
    return excess(ar.Pool(line(Z)), y, 40, "assisted", 25)


def ripple_under_a_strong_member():
    pool, y = surface(lambda z: np.sin(4 * z[:, 0] * z[:, 1]), 4)
    member = pool.basis(np.arange(pool.size)) @ normal(pool.rank, 1)[:, 0]
    return excess(pool, y + 100 * member, 80, "assisted", 3)


def wave():
    return excess(*surface(lambda z: np.sin(5 * z[:, 0] + 3 * z[:, 1]), 1), 50, "assisted", 5)


def wave_on_a_large_pool():
    return excess(*surface(lambda z: np.sin(3 * z[:, 0] + 2 * z[:, 1]), 2, rows=40_000), 60, "assisted", 3)


def kink_at_a_high_degree():
    return excess(*surface(lambda z: np.abs(z.ravel() + 0.4), 20, dim=1), 52, "assisted", 9, np.median)


def far_under_the_rank():
    X = line(normal(3000, 120))
    return excess(ar.Pool(X), X[:, 1] + normal(3000, 1, seed=1)[:, 0], 10, "assisted", 10)


def diamonds():
    return excess(*shipped("diamonds"), 150, "assisted", 8)


def misses_of_a_long_tail():
    pool, y = shipped("randhie")
    return 1 - coverage(designs(pool, 50, "balanced", 60, np.random.default_rng(0)), y)


def misses_near_the_rank_of_a_table():
    pool, y = shipped("randhie")
    return 1 - coverage(designs(pool, 12, "balanced", 100, np.random.default_rng(0)), y)


def misses_near_the_rank_of_a_surface():
    pool, y = surface(lambda z: np.abs(z).sum(axis=1), 5)
    return 1 - coverage(designs(pool, 26, "balanced", 20, np.random.default_rng(0)), y)


def uneven_weights_of_random_rows():
    pool, rng = ar.Pool(skewed(2000, 6)), np.random.default_rng(0)
    runs = [ar.select(pool, 0, labeled=rng.permutation(2000)[:60]) for _ in range(10)]
    return np.mean([run.sample_weight @ run.sample_weight for run in runs])


def a_few_bought_beside_a_half():
    X, rng = line(normal(4000, 3)), np.random.default_rng(0)
    pool, half = ar.Pool(X), np.flatnonzero(X[:, 1] > 0)
    runs = [ar.select(pool, 4, labeled=rng.permutation(half)[:100], rng=rng) for _ in range(20)]
    return excesses(runs, normal(4000, 1, seed=1)[:, 0]).mean()


def a_slanted_corner():
    X, rng = line(normal(4000, 8)), np.random.default_rng(0)
    pool, slant = ar.Pool(X), X[:, 1:].sum(axis=1)
    runs = [ar.select(pool, 90, labeled=np.argsort(slant)[:1000:3], rng=rng) for _ in range(8)]
    return excesses(runs, slant**2).mean()


ABLATIONS = [
    ("inclusion.FLOOR_SHARE", 1e-9, noise_on_rows_of_least_leverage),
    ("samplers.halving.HALVINGS", 0, smooth_residual(6)),
    ("samplers.halving.FEW_INPUTS", 0, smooth_residual(4, 100)),
    ("samplers.halving.VERY_FEW_INPUTS", 0, smooth_residual(1)),
    ("samplers.halving.CELL", 8, smooth_residual(6)),
    ("samplers.halving.TEAMS", 1, learnt_attack_on_a_grid),
    ("samplers.halving.TEAMS_ON_A_CURVE", 3, learnt_attack_on_a_line),
    ("samplers.principal.LABELS_PER_COMPONENT", 1000, factors_under_the_rank),
    ("designs.weights.TRUNCATION", 0, a_few_bought_beside_a_half),
    ("designs.coverage.SPLIT_PENALTY", -1.5, uneven_weights_of_random_rows),
    ("designs.coverage.FALSE_ALARM", 0, a_slanted_corner),
    ("fitting.assisted.DAMPING", 0, weak_slopes),
    ("fitting.assisted.TRUST_RADIUS", 0, diamonds),
    ("fitting.assisted.TRUST_RADIUS", np.inf, hidden_slope),
    ("fitting.guess.SMALL_ERROR", 0, ripple_under_a_strong_member),
    ("fitting.guess.LARGE_GAIN", 0, wave),
    ("fitting.guess.NODES_PER_LABEL", 0, wave_on_a_large_pool),
    ("fitting.guess.NODES_PER_DIMENSION", 0, far_under_the_rank),
    ("fitting.processes.hyperparameters.TREND_POWER", 0, kink_at_a_high_degree),
    ("fitting.error.TAIL_ALLOWANCE", 0, misses_of_a_long_tail),
    ("fitting.sandwich.UP_DEVIATION", 0, misses_near_the_rank_of_a_table),
    ("fitting.sandwich.DOWN_DEVIATION", 0, misses_near_the_rank_of_a_surface),
]


@pytest.mark.parametrize(("constant", "off", "measure"), ABLATIONS, ids=[row[0] for row in ABLATIONS])
def test_a_constant_earns_its_place(constant, off, measure, monkeypatch):
    with_it = measure()
    monkeypatch.setattr(f"activereg.{constant}", off)
    assert with_it < 0.95 * measure()
