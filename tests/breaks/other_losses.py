"""Faults that the claims of chapter 12 must notice."""

import numpy as np

from activereg.fitting.losses import fit, sampler
from activereg.samplers import lewis
from breaks import breaks, rewrite


@breaks("lewis_is_safe", "lewis_bounds", in_tests=True)
def leverage_in_place_of_lewis_weights(monkeypatch):
    monkeypatch.setattr(lewis, "lewis_weights", lambda space, points, mass: space.tau(points))


@breaks("leverage_fails")
def lewis_weights_in_place_of_leverage(monkeypatch):
    rewrite(monkeypatch, '"leverage": leverage,', '"leverage": lewis,')


@breaks("absolute_rate")
def an_adversary_that_ignores_the_budget(monkeypatch):
    """The vote stays as close as it is at the largest budget, so more labels hardly help."""
    rewrite(monkeypatch, "0.75 * np.sqrt(groups / budget)", "0.75 * np.sqrt(groups / 4096)")


@breaks("squared_rate")
def the_median_in_place_of_the_mean(monkeypatch):
    rewrite(monkeypatch, "(means - bias) ** 2", "(np.sign(means) - bias) ** 2")


@breaks("separable")
def a_cut_that_takes_the_neighbours_too(monkeypatch):
    rewrite(monkeypatch, "np.cos(np.pi / size)", "np.cos(3 * np.pi / size)")


@breaks("no_relative_bound")
def a_fit_that_is_told_the_odd_row(monkeypatch):
    rewrite(monkeypatch, "(cut, X @ c)", "(cut, cut)")


@breaks("oracle_factor")
def the_oracle_draws_uniformly(monkeypatch):
    rewrite(monkeypatch, "[label_factor(q, rng) for", "[label_factor(q**0, rng) for")


@breaks("uniform_factor")
def half_of_the_labels_are_lost(monkeypatch):
    rewrite(monkeypatch, "1 / q[drawn],", "np.arange(budget) % 2 / q[drawn],")


@breaks("batches_gain")
def batches_of_the_surest_rows_and_a_plain_fit(monkeypatch):
    """Later batches take the likeliest yeses and claim to stand for the pool, and the fit believes them."""

    def only_yeses(model):
        def draw(space, count, rng):
            rows = space.candidates(count, rng).points
            odds = space.basis(rows) @ model.coordinates
            return rows[np.argsort(-odds)[:count]], np.full(count, 1 / count)

        return draw

    monkeypatch.setattr(sampler, "next_sampler", only_yeses)
    monkeypatch.setattr(fit, "CHANCE_ALLOWANCE", 0)
