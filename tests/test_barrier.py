import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import activereg as ar
from activereg.samplers.barrier import run
from activereg.samplers.potential import Gram
from activereg.studies.coupons import Coupons


def uneven_rows(size, rank, seed, is_complex=False):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, (size, rank))
    return X + 1j * rng.standard_t(2, (size, rank)) if is_complex else X


def push_matrix(trace, step):
    """E before a step, by two plain inverses."""
    rows = trace.space.basis(trace.points)[:step]
    gram, eye = (rows.conj().T * trace.weights[:step]) @ rows, np.eye(trace.space.rank)
    return np.linalg.inv(trace.upper[step] * eye - gram) + np.linalg.inv(gram - trace.lower[step] * eye)


@given(rank=st.integers(1, 24), gamma=st.floats(0.25, 0.5), seed=st.integers(0, 99), is_complex=st.booleans())
def test_what_must_hold_at_every_step(rank, gamma, seed, is_complex):
    design = ar.sparsify(ar.Pool(uneven_rows(60, rank, seed, is_complex)), gamma=gamma, rng=seed)
    trace = design.trace
    assert np.all(trace.lower < trace.eigenvalues[:, 0])
    assert np.all(trace.eigenvalues[:, -1] < trace.upper)
    assert trace.alpha_k.max() <= gamma**2 / (1 - gamma**2) * (1 + 1e-12)
    assert trace.alpha[:-1].sum() < 1 + 1e-12
    assert trace.alpha.sum() >= 1 - 1e-12
    assert design.spectrum == pytest.approx(trace.eigenvalues[-1, [0, -1]])
    assert design.draws == len(trace.points)


@pytest.mark.parametrize("rank", [3, 30])
@pytest.mark.parametrize("is_complex", [False, True])
def test_each_step_matches_the_formulas_with_plain_inverses(rank, is_complex):
    pool, rows = ar.Pool(uneven_rows(80, rank, 0, is_complex)), np.arange(80)
    trace, basis = ar.sparsify(pool, gamma=0.45, rng=0).trace, pool.basis(rows)
    for step, point in enumerate(trace.points):
        push = push_matrix(trace, step)
        gains = np.einsum("ij,jk,ik->i", basis, push, basis.conj()).real
        assert trace.weights[step] == pytest.approx(0.45 / gains[point])
        assert trace.alpha[step] == pytest.approx(0.45 / push.trace().real)
        assert trace.density(step, rows) == pytest.approx(gains / push.trace().real)
        assert np.max(0.45 / gains * pool.tau(rows)) <= trace.alpha_k[step] * (1 + 1e-9)


@pytest.mark.parametrize("space", [ar.Pool(uneven_rows(80, 30, 0, True)), Coupons.even(40, 40)])
def test_the_rejection_ceiling_is_never_under_the_largest_gain(space):
    trace, state = ar.sparsify(space, gamma=0.5, rng=0).trace, Gram(space)
    directions, tau = state.directions(trace.points)
    for step, direction in enumerate(directions):
        _, ceiling = state.move(trace.lower[step], trace.upper[step])
        assert ceiling >= np.linalg.eigvalsh(push_matrix(trace, step))[-1] * (1 - 1e-9)
        state.add(direction, trace.weights[step] * tau[step])


def test_draws_follow_the_law_of_their_step():
    space, rng, ranks = Coupons.even(6, 9), np.random.default_rng(0), []
    for _ in range(150):
        trace = run(space, 0.5, rng)
        for step, point in enumerate(trace.points):
            chances = trace.density(step, np.arange(6)) / 9
            # The drawn point's place in its law, least likely first, is uniform if the law is right.
            order = np.argsort(chances).tolist()
            ranks.append(chances[order[: order.index(point)]].sum() + rng.random() * chances[point])
    assert chisquare(np.histogram(ranks, 5, (0, 1))[0]).pvalue > 1e-4


def test_dense_and_diagonal_states_take_the_same_path():
    coupons = Coupons.even(12, 50)
    pool = ar.Pool(np.eye(50, 12))
    dense, diagonal = (run(each, 0.3, np.random.default_rng(0)) for each in (pool, coupons))
    assert dense.points.tolist() == diagonal.points.tolist()
    assert dense.weights == pytest.approx(diagonal.weights)


def test_steps_touch_a_number_of_rows_that_does_not_grow_with_the_pool():
    class Counting(ar.Pool):
        touched = 0

        def basis(self, points):
            self.touched += len(points)
            return super().basis(points)

    pool = Counting(uneven_rows(100_000, 5, 0))
    draws = ar.sparsify(pool, gamma=0.3, rng=0).draws
    assert pool.touched < 10 * draws < 1000


@pytest.mark.parametrize("measure", ["uniform", "chebyshev", "gaussian"])
def test_continuous_spaces_of_high_degree(measure):
    design = ar.sparsify(ar.Polynomials(100, measure=measure), gamma=0.45, rng=0)
    assert design.trace.lower[-1] < design.spectrum[0] <= design.spectrum[1] < design.trace.upper[-1]


def test_epsilon_sets_gamma_and_a_seed_repeats():
    space = ar.Polynomials(2, dim=2)
    one, other = ar.sparsify(space, epsilon=0.81, rng=3), ar.sparsify(space, gamma=0.3, rng=3)
    assert np.array_equal(one.points, other.points)
    assert "draws at γ = 0.3" in repr(one.trace)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one of gamma and epsilon"),
        ({"gamma": 0.3, "epsilon": 0.1}, "one of gamma and epsilon"),
        *[({"gamma": bad}, "gamma must") for bad in (0, -0.1, 0.6, np.nan, "0.3", True)],
        *[({"epsilon": bad}, "epsilon must") for bad in (0, 3, np.inf)],
        *[({"gamma": tiny}, "limit of 1,000,000 draws") for tiny in (1e-3, 1e-300)],
        ({"epsilon": 1e-9}, "raise epsilon"),
    ],
)
def test_bad_step_sizes_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ar.sparsify(ar.Polynomials(5), **options)


@given(rank=st.integers(1, 8), extra=st.integers(1, 40), seed=st.integers(0, 99), is_complex=st.booleans())
def test_the_deterministic_method_keeps_its_guarantee(rank, extra, seed, is_complex):
    X = np.vstack([uneven_rows(50, rank, seed, is_complex), np.zeros(rank)])
    design = ar.sparsify_deterministic(ar.Pool(X), rank + extra)
    reach = np.sqrt(rank / (rank + extra))
    assert (1 - reach) ** 2 <= design.spectrum[0] <= design.spectrum[1] <= (1 + reach) ** 2
    assert design.draws == rank + extra


def test_the_deterministic_method_takes_every_coupon_with_one_draw_to_spare():
    assert ar.sparsify_deterministic(Coupons.even(40, 100), 41).rank == 40


def test_ties_do_not_depend_on_the_basis():
    X = np.vander(np.linspace(-1, 1, 101), 5)
    mixed = X @ np.random.default_rng(0).normal(size=(5, 5))
    one, other = (ar.sparsify_deterministic(ar.Pool(each), 30).indices for each in (X, mixed))
    assert one.tolist() == other.tolist()


def test_the_deterministic_method_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="must be a Pool"):
        ar.sparsify_deterministic(ar.Polynomials(3), 10)
    with pytest.raises(ValueError, match="count must be a whole number of at least 4"):
        ar.sparsify_deterministic(ar.Pool(np.eye(3)), 3)
    with pytest.raises(ValueError, match="past the limit"):
        ar.sparsify_deterministic(ar.Pool(np.eye(3)), 10**9)
