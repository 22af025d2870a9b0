"""Breaks for chapter 7."""

import numpy as np

from activereg import fourier
from activereg.fourier import bounds
from breaks import breaks, rewrite

QUICK = {"term_counts": [2, 4], "trials": 200, "rounds": 5}


@breaks("collision", in_tests=True, **QUICK)
def collisions_not_handled(monkeypatch):
    monkeypatch.setattr(bounds, "_CLOSE", 0)


@breaks("recurrence", **QUICK)
def roots_conjugated(monkeypatch):
    monkeypatch.setattr(fourier, "recurrence", lambda frequencies: bounds.recurrence(-frequencies))


@breaks("neighbours", **QUICK)
def one_neighbour_only(monkeypatch):
    rewrite(monkeypatch, "np.delete(np.arange(-d, d + 1), d)", "np.array([1])")


@breaks("least_leverage", **QUICK)
def too_few_points(monkeypatch):
    rewrite(monkeypatch, "np.arange(2 * d + 1) * delta", "np.arange(d + 1) * delta")


@breaks("lemma", "sharper_lemma", **QUICK)
def lemma_looks_to_one_side(monkeypatch):
    def one_sided(sets):
        waves = np.exp(2j * np.pi * np.arange(2 * sets.shape[-1] + 1)[:, None] * sets[:, None, :])
        leverage = np.sum(np.abs(np.linalg.qr(waves).Q[:, 0]) ** 2, axis=-1)
        return leverage / np.maximum(1 - leverage, 1e-9)

    monkeypatch.setattr(bounds, "lemma_ratio", one_sided)


@breaks("lemma_nearly_tight", "not_linear", **QUICK)
def searches_try_only_polynomials(monkeypatch):
    monkeypatch.setattr(bounds, "lemma_ratio", lambda sets: fourier.lemma_ratio(0 * sets))
    monkeypatch.setattr(bounds, "tau", lambda sets, x: fourier.tau(0 * sets, x))


@breaks("one_side_fails", **QUICK)
def neighbours_on_both_sides(monkeypatch):
    rewrite(monkeypatch, ".leverage[0]", ".leverage[d]")


@breaks("mean_over_steps", **QUICK)
def steps_that_leave_the_interval(monkeypatch):
    rewrite(monkeypatch, "steps = h / (2 * d)", "steps = h")


@breaks("tau_talk", "tau_sharper", "kappa_above", "k_above", **QUICK)
def norm_taken_on_the_middle_only(monkeypatch):
    def middle(count):
        nodes, mass = np.polynomial.legendre.leggauss(count)
        return nodes / 3, mass

    monkeypatch.setattr(bounds, "_quadrature", middle)


@breaks("kappa_below", "k_below", **QUICK)
def half_the_tones_lost(monkeypatch):
    monkeypatch.setattr(bounds, "tau", lambda sets, x: fourier.tau(sets[:, ::2], x))


@breaks("bound_integrates", **QUICK)
def the_cap_of_a_linear_space(monkeypatch):
    monkeypatch.setattr(fourier, "tau_bound", lambda d, x: np.minimum(bounds.tau_bound(d, x), d**2))
