"""Polynomial spaces against NumPy's quadrature rules, SciPy's polynomials and closed forms."""

import itertools
import pickle
from math import comb, factorial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import chebyshev, hermite_e, legendre
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import activereg as ar
from activereg.spaces.laws import Mixtures, QuantileTable

RULES = {"uniform": legendre.leggauss, "chebyshev": chebyshev.chebgauss, "gaussian": hermite_e.hermegauss}
FINE_RULE = legendre.leggauss(600)
every_measure = pytest.mark.parametrize("measure", RULES)


def quadrature(measure, count, dim):
    nodes, weights = RULES[measure](count)
    cells = np.array(list(itertools.product(range(count), repeat=dim)))
    return nodes[cells], (weights / weights.sum())[cells].prod(axis=1)


def classical(measure, k, x):
    if measure == "uniform":
        return special.eval_legendre(k, x) * np.sqrt(2 * k + 1)
    if measure == "chebyshev":
        return special.eval_chebyt(k, x) * np.sqrt(2 if k else 1)
    return special.eval_hermitenorm(k, x) / np.sqrt(float(factorial(k)))


def mass_below(measure, orders, x):
    """Integrate the mean of p_k² against D up to x, along an angle on [−1, 1]."""
    low, high = (-32, x) if measure == "gaussian" else (-np.pi / 2, np.arcsin(x))
    nodes, weights = FINE_RULE
    t = low + (nodes + 1) * (high - low) / 2
    at, density = {
        "uniform": (np.sin(t), np.cos(t) / 2),
        "chebyshev": (np.sin(t), 1 / np.pi),
        "gaussian": (t, stats.norm.pdf(t)),
    }[measure]
    squares = np.mean([classical(measure, k, at) ** 2 for k in orders], axis=0)
    return weights @ (squares * density) * (high - low) / 2


@every_measure
@pytest.mark.parametrize(("degree", "dim"), [(0, 1), (5, 1), (100, 1), (150, 1), (12, 2), (3, 4)])
def test_the_basis_is_orthonormal(measure, degree, dim):
    space = ar.Polynomials(degree, dim, measure)
    points, weights = quadrature(measure, degree + 1, dim)
    basis = space.basis(space.as_points(points))
    assert_allclose((basis.T * weights) @ basis, np.eye(comb(degree + dim, dim)), atol=1e-9)


@every_measure
def test_coefficients_refer_to_the_classical_polynomials(measure):
    space = ar.Polynomials(2, 2, measure)
    assert_array_equal(space.exponents, [[0, 0], [1, 0], [0, 1], [2, 0], [1, 1], [0, 2]])
    design = ar.draw(space, 40, rng=0)
    x, z = design.points.T
    model = ar.fit(design, 3 * classical(measure, 2, x) - classical(measure, 1, z), method="least_squares")
    assert_allclose(model.coef, [0, 0, -1, 3, 0, 0], atol=1e-10)
    outside = 3 * classical(measure, 2, 2.0) - classical(measure, 1, 0.5)
    assert_allclose(model.predict(pd.DataFrame({"x": [2], "z": [0.5]})), [outside])


def test_degree_in_the_thousands():
    x = np.linspace(-1, 1, 41)
    for measure in "uniform", "chebyshev":
        space = ar.Polynomials(3000, measure=measure)
        assert_allclose(space.basis(x)[:, -1], classical(measure, 3000, x), atol=1e-7)
        points = space.sample_leverage(500, np.random.default_rng(0))
        assert stats.kstest(points, stats.arcsine(-1, 2).cdf).pvalue > 1e-4


@given(st.integers(0, 8), st.integers(1, 4), st.sampled_from(["uniform", "chebyshev"]))
def test_tau_peaks_at_a_corner(degree, dim, measure):
    space = ar.Polynomials(degree, dim, measure)
    assert space.tau(space.as_points(np.ones(dim))) == pytest.approx(space.max_tau)
    assert space.tau(space.sample(100, np.random.default_rng(0))).max() <= space.max_tau


def test_max_tau_in_closed_form():
    assert_allclose([ar.Polynomials(100, 1, measure).max_tau for measure in RULES], [101**2, 201, np.inf])
    assert ar.Polynomials(0, 3, "gaussian").max_tau == 1


@every_measure
@pytest.mark.parametrize("orders", [[0], [0, 1], [0, 7], range(50), range(101)], ids=str)
def test_quantiles_are_exact(measure, orders):
    weights = np.isin(np.arange(101), orders)[:, None] / len(orders)
    levels = np.array([0, 1e-6, 0.01, 0.3, 0.5, 0.77, 1 - 1e-6, 1 - 2**-53])
    table = QuantileTable(measure, 100, "measure")
    mixtures = Mixtures(table, table.law.polynomials(table.points) ** 2)
    for shaped in weights, np.tile(weights, len(levels)):
        points = mixtures.quantiles(levels, shaped)
        assert_allclose([mass_below(measure, orders, x) for x in points], levels, atol=1e-10)


@every_measure
def test_draws_follow_d(measure):
    law = {"uniform": stats.uniform(-1, 2), "chebyshev": stats.arcsine(-1, 2), "gaussian": stats.norm}[
        measure
    ]
    points = ar.Polynomials(3, 2, measure).sample(10_000, np.random.default_rng(0))
    assert stats.kstest(points.ravel(), law.cdf).pvalue > 1e-4


@every_measure
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_leverage_draws_have_the_joint_moments_of_d_prime(measure, dim):
    space = ar.Polynomials(3, dim, measure)
    nodes, weights = quadrature(measure, 8, dim)
    points = space.inputs(space.sample_leverage(40_000, np.random.default_rng(0)))
    for powers in itertools.product([0, 1, 2], repeat=dim):
        expected = weights @ (space.tau(nodes) * np.prod(nodes**powers, axis=1)) / space.rank
        drawn = np.prod(points**powers, axis=1)
        assert abs(drawn.mean() - expected) <= 4.5 * drawn.std() / 200 + 1e-12


@every_measure
@pytest.mark.parametrize(("degree", "dim"), [(100, 1), (4, 2)])
def test_candidates_are_distinct_and_far_more_even_than_independent_draws(measure, degree, dim):
    space = ar.Polynomials(degree, dim, measure)
    points, mass, tau = space.candidates(4000, np.random.default_rng(0))
    assert len(np.unique(points, axis=0)) == len(points) >= 4000
    basis = space.basis(points)
    assert_allclose(tau, np.sum(basis**2, axis=1))
    independent = np.sqrt(space.rank * (space.rank - 1) / len(points))
    assert np.linalg.norm((basis.T * mass) @ basis - np.eye(space.rank)) < independent / 10


@pytest.mark.parametrize("dim", [1, 2])
def test_even_two_candidates_are_unbiased(dim):
    space, rng = ar.Polynomials(2, dim), np.random.default_rng(0)
    sets = [space.candidates(2, rng) for _ in range(400)]
    estimates = [mass @ np.exp(space.inputs(points).sum(axis=1)) for points, mass, _ in sets]
    assert abs(np.mean(estimates) - np.sinh(1) ** dim) < 4 * stats.sem(estimates)


@every_measure
def test_a_polynomial_of_degree_100_is_recovered(measure):
    space = ar.Polynomials(100, measure=measure)
    coef = np.random.default_rng(0).normal(size=101)
    design = ar.select(space, 300, rng=0)
    assert_allclose(ar.fit(design, space.evaluate(design.points, coef)).coef, coef, atol=1e-8)


def test_shapes():
    rng = np.random.default_rng(0)
    assert ar.Polynomials(2).sample_leverage(0, rng).shape == (0,)
    assert ar.Polynomials(2).as_points(0.5).shape == (1,)
    assert ar.Polynomials(2, 3).as_points([]).shape == (0, 3)
    assert ar.Polynomials(1, 100).sample_leverage(4, rng).shape == (4, 100)
    assert ar.Polynomials(2).evaluate([0, 1], np.ones((3, 4))).shape == (2, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((-1,), "degree"),
        ((2.5,), "degree"),
        ((10**9,), "degree .* past the limit"),
        ((151, 1, "gaussian"), "limit of 150"),
        ((2, 0), "dim"),
        ((1, 10**6), "dim .* past the limit"),
        ((20, 20), "past the limit of 5,000"),
        ((2, 3, [stats.norm()] * 2), "dim is 3, but measure lists 2"),
        ((2, 1, "normal"), "measure .*'gaussian'"),
    ],
)
def test_bad_spaces_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ar.Polynomials(*arguments)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[0, 0], [0, np.nan]], "row 1, column 1"),
        ([[0, 0], [1.5, 0]], "row 1, outside"),
        ([0, 0, 0, 0], "2 variables"),
        ([[0, 0, 0], [0, 0, 0]], "2 variables"),
        ([[0, 1j]], "real"),
    ],
)
def test_bad_points_are_refused(points, message):
    with pytest.raises(ValueError, match=f"labeled .*{message}"):
        ar.Polynomials(2, 2).as_points(points, "labeled")


ANY_LAWS = {
    "normal": stats.norm(1e6, 2),
    "lognormal": stats.lognorm(0.5, scale=30),
    "gamma": stats.gamma(0.5),
    "beta": stats.beta(0.5, 3, loc=100, scale=6),
    "triangular": stats.triang(0.3),
    "truncated": stats.truncnorm(-1, 3),
    "gumbel": stats.gumbel_r(),
    "student": stats.t(12),
}


@pytest.mark.parametrize(
    ("law", "rule"),
    [
        (stats.gamma(2.5, scale=3), lambda: special.roots_genlaguerre(21, 1.5) * np.array([[3], [1]])),
        (stats.beta(0.5, 4, loc=-1, scale=2), lambda: special.roots_jacobi(21, 3, -0.5)),
        (stats.Normal(mu=0, sigma=1), lambda: special.roots_hermitenorm(21)),
    ],
)
def test_a_scipy_law_gives_its_classical_polynomials(law, rule):
    nodes, weights = rule()
    basis = ar.Polynomials(20, measure=law).basis(nodes)
    assert_allclose((basis.T * weights) @ basis / weights.sum(), np.eye(21), atol=1e-8)


@pytest.mark.parametrize("name", ANY_LAWS)
def test_leverage_draws_from_any_law_weigh_up_to_that_law(name):
    law, other = ANY_LAWS[name], stats.expon(5)
    space = ar.Polynomials(2, measure=[other, law])
    points, mass, _ = space.candidates(30_000, np.random.default_rng(0))
    assert points.shape[1] == space.dim == 2
    for level in 0.05, 0.5, 0.9:
        below = (points[:, 1] < law.ppf(level)) & (points[:, 0] < other.median())
        assert mass @ below == pytest.approx(level / 2, abs=2e-3)
    assert stats.kstest(space.sample(5000, np.random.default_rng(0))[:, 1], law.cdf).pvalue > 1e-4
    first = space.basis(points)[:, 2]
    assert_allclose(first, (points[:, 1] - law.mean()) / law.std(), rtol=1e-7, atol=1e-7)


def test_a_table_reaches_as_far_as_the_tail_needs_and_scipy_allows():
    heavy = ar.Polynomials(6, measure=stats.lognorm(1)).laws[0]  # Stieltjes and Wigert's recurrence
    k = np.arange(1, 7)
    assert_allclose(heavy.off_diagonal**2, np.exp(3 * k - 2) * np.expm1(k), rtol=1e-6)
    light = ar.Polynomials(3, measure=stats.wald()).laws[0]
    assert_allclose([light.diagonal[0], light.off_diagonal[0]], 1, rtol=1e-6)


def test_a_model_in_the_users_units_is_saved_without_scipy_objects(tmp_path):
    histogram = stats.rv_histogram(([1, 3, 2], [100, 101, 103, 106]), density=True)
    space = ar.Polynomials(2, measure=[stats.norm(10, 2), histogram])
    design = ar.select(space, 12, rng=0)
    model = ar.fit(design, design.points.prod(axis=1))
    model.save(tmp_path / "model.json")
    assert_allclose(ar.load(tmp_path / "model.json").predict([[11, 104]]), [1144])
    assert b"scipy" not in pickle.dumps(model)
    with pytest.raises(ValueError, match=r"107.0 in row 0, outside the domain \[100, 106\]"):
        ar.select(space, 12, labeled=[[10, 107]])


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (stats.cauchy(), "moments up to order 4"),
        (stats.t(4), "moments up to order 4"),
        (stats.pareto(3), "moments up to order 4"),
        (stats.poisson(3), "continuous.*Pool"),
        (stats.gamma, "with its parameters"),
        (stats.norm([0, 1]), "one continuous"),
        (stats.multivariate_normal([0, 0]), "one continuous"),
        ((0, 1), "SciPy distribution"),
        (stats.uniform(3, 0), "invalid parameters"),
    ],
)
def test_bad_laws_are_refused_by_position(law, message):
    with pytest.raises(ValueError, match=rf"measure\[1\] .*{message}"):
        ar.Polynomials(2, measure=[stats.norm(), law])


def test_the_named_laws_keep_their_random_streams():
    expected = {
        "uniform": [0.397647763, -0.613432492],
        "chebyshev": [0.493144793, -0.737863153],
        "gaussian": [0.689821422, -1.293699125],
    }
    for measure, point in expected.items():
        assert_allclose(ar.Polynomials(3, 2, measure).sample_leverage(1, np.random.default_rng(0))[0], point)
