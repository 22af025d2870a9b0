"""Breaks for chapter 5."""

import dataclasses

import numpy as np

import activereg as ar
from activereg.samplers import barrier, independent, potential
from breaks import breaks, rewrite
from breaks.faults import repeating, replace_sampler, unweighted

FEW_COUPONS = {"ranks": [16, 64]}


def redraw(monkeypatch, sampler):
    """Keep the length of each barrier run, but take its points and weights from another sampler."""
    whole = barrier.run

    def run(space, gamma, rng):
        trace = whole(space, gamma, rng)
        points, weights = sampler(space, len(trace.points), rng)
        return dataclasses.replace(trace, points=points, weights=weights)

    monkeypatch.setattr(barrier, "run", run)


@breaks(
    "between_barriers", "keeps_norms", "keeps_norms_above", "bounded_noise", "excess_bound", "every_coupon"
)
def uniform_draws_in_place_of_the_barrier_method(monkeypatch):
    redraw(monkeypatch, independent.uniform)


@breaks("excess_bound", "every_coupon")
def as_many_leverage_draws_in_place_of_the_barrier_method(monkeypatch):
    redraw(monkeypatch, independent.leverage)


@breaks("linear_count", "flat")
def leverage_draws_until_every_coupon_is_seen(monkeypatch):
    def until_complete(coupons, rng):
        points = coupons.sample_leverage(30 * coupons.rank, rng)
        _, first_seen = np.unique(coupons.coupon[points], return_index=True)
        return ar.Design(coupons, points[: first_seen.max() + 1])

    monkeypatch.setattr(ar, "until_complete", until_complete, raising=False)
    rewrite(
        monkeypatch, "ar.sparsify(coupons, gamma=coupon_gamma, rng=rng)", "ar.until_complete(coupons, rng)"
    )


@breaks("laws_move", in_tests=True, **FEW_COUPONS)
def a_law_that_ignores_the_eigenvalues(monkeypatch):
    monkeypatch.setattr(
        potential, "repulsion", lambda values, lower, upper: np.ones_like(values) * 4 / (upper - lower)
    )


@breaks("between_barriers", **FEW_COUPONS)
def no_lower_barrier(monkeypatch):
    monkeypatch.setattr(potential, "repulsion", lambda values, lower, upper: 1 / (upper - values))


@breaks("bounded_noise", **FEW_COUPONS)
def no_upper_barrier(monkeypatch):
    monkeypatch.setattr(potential, "repulsion", lambda values, lower, upper: 1 / (values - lower))


@breaks("each_draw_unbiased", **FEW_COUPONS)
def weights_dropped(monkeypatch):
    redraw(monkeypatch, unweighted)


@breaks("potential_falls", **FEW_COUPONS)
def barriers_that_draw_apart_too_slowly(monkeypatch):
    def barriers(gamma, progress):
        start = gamma / (1 - gamma**2)
        return progress / (1 + gamma / 3) - start, progress / (1 - gamma / 3) + start

    monkeypatch.setattr(potential, "barriers", barriers)


@breaks("one_speed", **FEW_COUPONS)
def a_control_whose_barriers_draw_apart_after_all(monkeypatch):
    rewrite(monkeypatch, "+ alpha, walk.upper[i] + alpha)", "+ alpha / 2, walk.upper[i] + 2 * alpha)")


@breaks("leverage_misses", "logarithm")
def leverage_draws_that_take_the_coupons_in_turn(monkeypatch):
    def in_turn(space, count, rng):
        return np.arange(count) % space.rank, np.full(count, 1 / count)

    replace_sampler(monkeypatch, "leverage", in_turn)


@breaks("count_for_epsilon", **FEW_COUPONS)
def a_step_size_that_is_too_small(monkeypatch):
    rewrite(monkeypatch, "epsilon=each", "gamma=each**0.5 / 4")


@breaks("excess_for_epsilon", "mean_zero_noise", "any_noise", **FEW_COUPONS)
def points_from_half_of_the_interval(monkeypatch):
    rewrite(
        monkeypatch, "ar.sparsify(space, epsilon=each, rng=rng)", "ar.Design(space, np.linspace(0, 1, d))"
    )


@breaks("deterministic_norms", **FEW_COUPONS)
def the_rows_of_most_leverage_in_place_of_the_deterministic_method(monkeypatch):
    monkeypatch.setattr(
        ar, "sparsify_deterministic", lambda pool, count: ar.Design(pool, np.argsort(-pool.leverage)[:count])
    )


@breaks("deterministic_loses", **FEW_COUPONS)
def an_adversary_who_aims_at_other_rows(monkeypatch):
    rewrite(monkeypatch, "attacked(each, each)", "attacked(each, random[0][0])")


@breaks("random_resists", **FEW_COUPONS)
def a_seed_that_the_adversary_knows(monkeypatch):
    rewrite(monkeypatch, "ar.sparsify(pool, gamma=gamma, rng=rng)", "ar.sparsify(pool, gamma=gamma, rng=0)")


@breaks("no_gain", **FEW_COUPONS)
def leverage_draws_that_repeat_themselves(monkeypatch):
    replace_sampler(monkeypatch, "leverage", repeating(independent.leverage, 4))
