"""Breaks for chapter 4."""

import numpy as np

from activereg.designs import paper
from activereg.samplers import independent
from activereg.studies.coupons import Coupons
from breaks import breaks, rewrite
from breaks.faults import replace_sampler

QUICK = {"trials": 2000, "ranks": [4, 8]}


@breaks("rank_is_coupons", in_tests=True, **QUICK)
def coupons_that_share_a_column(monkeypatch):
    monkeypatch.setattr(Coupons, "basis", lambda self, rows: np.eye(self.rank)[self.coupon[rows] // 2])


@breaks("passive_wait", "exact_law", "unlabelled_floor", **QUICK)
def passive_points_that_skip_the_blanks(monkeypatch):
    replace_sampler(monkeypatch, "uniform", independent.leverage)


@breaks("leverage_wait", **QUICK)
def leverage_that_draws_blanks_too(monkeypatch):
    replace_sampler(monkeypatch, "leverage", independent.uniform)


@breaks("limit_law", **QUICK)
def a_chain_that_finds_coupons_too_slowly(monkeypatch):
    rewrite(monkeypatch, "np.arange(coupons + 1) / size", "np.arange(coupons + 1) / (1.05 * size)")


@breaks("no_better_law", **QUICK)
def draws_without_replacement(monkeypatch):
    dependent = "rng.multivariate_hypergeometric(np.ceil(3 * tilted).astype(int), m, size=trials)"
    rewrite(monkeypatch, "rng.multinomial(m, tilted / tilted.sum(), size=trials)", dependent)


@breaks("label_floor", "floor_is_reached", "adapting_is_no_help", **QUICK)
def methods_that_read_more_labels_than_they_count(monkeypatch):
    rewrite(monkeypatch, "np.arange(n) for j", "np.arange(40 * n) for j")


@breaks("dependent_draws", **QUICK)
def independent_draws_in_place_of_volume(monkeypatch):
    monkeypatch.setitem(paper.DRAWN, "volume", independent.leverage)
