"""Faults in the default sampler and fits, and the simpler methods that they claim to beat."""

import numpy as np

from activereg.designs import selection
from activereg.fitting import fit
from activereg.fitting.sandwich import least_squares_solution
from activereg.samplers import balanced, halving
from breaks import breaks, rewrite

QUICK = {"rows": 800, "degree": 4, "multiples": [2, 4], "budget": 40}


def unassisted(design, labels):
    return least_squares_solution(design, labels, design.weights)


@breaks("exact_chances", in_tests=True, trials=20)
def the_coin_favours_the_lighter_half(monkeypatch):
    def halve(kernel, teams, rng):
        return np.where(np.argsort(np.argsort(kernel.diagonal())) < len(kernel) // 2, 1, -1)

    monkeypatch.setattr(halving, "_halve", halve)


@breaks("noise_bound", in_tests=True, trials=20)
def one_coin_takes_every_other_row(monkeypatch):
    thin = halving.thin

    def alternate(space, points, probabilities, weights, rng):
        if not np.allclose(probabilities, 0.5):
            return thin(space, points, probabilities, weights, rng)
        rows, coin = np.arange(len(points)), rng.integers(2)
        return rows[coin::2], rows[1 - coin :: 2]

    monkeypatch.setattr(balanced, "thin", alternate)


@breaks("exact_recovery", trials=20)
def labels_are_always_shrunk_a_little(monkeypatch):
    monkeypatch.setattr(fit, "assisted", lambda design, labels: unassisted(design, 0.999 * labels))


@breaks("sampler_gains", "table_sampler", **QUICK)
def leverage_sampling_in_place_of_balancing(monkeypatch):
    monkeypatch.setitem(selection.SAMPLERS, "balanced", selection.SAMPLERS["leverage"])


@breaks("fit_gains", "shrinking_gains", **QUICK)
def the_papers_fit_in_place_of_the_assisted(monkeypatch):
    monkeypatch.setattr(fit, "assisted", unassisted)


@breaks("half_the_labels", **QUICK)
def pivotal_sampling_and_the_papers_fit_as_the_default(monkeypatch):
    monkeypatch.setitem(selection.SAMPLERS, "balanced", selection.SAMPLERS["pivotal"])
    monkeypatch.setattr(fit, "assisted", unassisted)


@breaks("beats_stock", **QUICK)
def random_rows_and_ridge_as_our_method(monkeypatch):
    rewrite(monkeypatch, '("balanced", "flexible")', '("random", "ridge")')


@breaks("any_labels", **QUICK)
def the_sampler_takes_the_likeliest_rows(monkeypatch):
    def likeliest(space, points, probabilities, weights, rng):
        return (np.sort(np.argsort(-probabilities)[: round(probabilities.sum())]),) * 2

    monkeypatch.setattr(balanced, "thin", likeliest)


@breaks("optimal_attacked", "optimal_wins", **QUICK)
def optimal_design_draws_at_random(monkeypatch):
    monkeypatch.setitem(selection.SAMPLERS, "optimal", selection.SAMPLERS["leverage"])
