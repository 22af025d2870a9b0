"""Faults that the claims of chapter 13 must notice."""

import numpy as np

from activereg.fitting.emulator import sampler
from activereg.studies.strata import Stratified
from breaks import breaks, rewrite

QUICK = {"budgets": [6400], "batch": 3}


@breaks("oracle_factor", in_tests=True, **QUICK)
def the_oracle_draws_by_leverage(monkeypatch):
    rewrite(monkeypatch, '"oracle": strata.oracle_shares', '"oracle": strata.leverage_shares')


@breaks("stratified_gains", **QUICK)
def shares_that_ignore_the_labels(monkeypatch):
    rewrite(monkeypatch, "strata.neyman(np.array(upper))", "strata.leverage_shares")


@breaks("no_gain_at_worst", **QUICK)
def uneven_noise_in_place_of_the_worst(monkeypatch):
    rewrite(monkeypatch, "np.sqrt(cubics.leverage)", "np.where(tenths == 2, 30.0, 1.0)")


@breaks("small_on_tables", **QUICK)
def one_stratum_of_each_table_is_made_noisy(monkeypatch):
    def noisy(self, pool, stratum_of, mean, spread, build=Stratified.__init__):
        build(self, pool, stratum_of, mean, spread + np.where(stratum_of == 0, 10 * mean.std(), 0))

    monkeypatch.setattr(Stratified, "__init__", noisy)


@breaks("seeks_errors", budgets=[400], trials=70)
def a_sampler_that_ignores_the_labels(monkeypatch):
    monkeypatch.setattr(sampler, "next_sampler", lambda model: None)


@breaks("settles", "rate_matters", **QUICK)
def forgetting_four_times_too_fast(monkeypatch):
    rewrite(monkeypatch, "gap -= rates[", "gap -= 4 * rates[")


@breaks("error_that_remains", **QUICK)
def one_rate_for_every_drift(monkeypatch):
    rewrite(monkeypatch, "track(best_rate(step), step,", "track(best_rate(8 * drift + 0 * step), step,")
