"""Breaks for chapter 6."""

import numpy as np

import activereg as ar
from activereg.designs import paper, streams
from activereg.samplers import independent
from breaks import breaks, rewrite
from breaks.faults import repeating

FEW_COUPONS = {"ranks": [8, 16]}
THIRD = "ar.sparsify(pool, gamma=0.48, rng=rng)"


@breaks("tau_estimated", in_tests=True, **FEW_COUPONS)
def arrivals_that_miss_the_ends(monkeypatch):
    sample = ar.Polynomials.sample
    monkeypatch.setattr(ar.Polynomials, "sample", lambda *given: 0.95 * sample(*given))


@breaks("share_labelled", "known_norms", "known_excess", "unknown_norms", "unknown_excess", **FEW_COUPONS)
def a_few_arrivals_kept_at_random(monkeypatch):
    def rejection(space, arrivals, rng):
        kept = rng.choice(len(arrivals), 2 * space.rank, replace=False)
        return kept, np.full(len(kept), 1 / len(kept))

    monkeypatch.setattr(streams, "rejection", rejection)


@breaks("sparsified_norms", "sparsified_excess", "table_corner", **FEW_COUPONS)
def most_arrivals_ignored(monkeypatch):
    whole = ar.sparsify_stream
    monkeypatch.setattr(
        ar, "sparsify_stream", lambda space, x, **given: whole(space, x[: 2 * space.rank], **given)
    )


@breaks("sparsified_labels")
def procedure_1_in_place_of_3(monkeypatch):
    rewrite(monkeypatch, "for each in on_pool)]", "for each in on_pool[:1]), known]")


@breaks("sparsified_labels")
def procedure_2_in_place_of_3(monkeypatch):
    rewrite(monkeypatch, THIRD, "ar.screen(pool, np.arange(pool.size), rng=rng)")


@breaks("few_labels_suffice")
def leverage_draws_up_to_the_budget_in_place_of_3(monkeypatch):
    rewrite(monkeypatch, THIRD, "ar.draw(pool, int(budget(pool.rank)), rng=rng)")


@breaks("thinning_overspends", "thinning_misses")
def thinning_that_remembers_the_coupons(monkeypatch):
    rewrite(monkeypatch, "ar.screen(coupons, ", "ar.first_of_each(coupons, ")
    rewrite(monkeypatch, "round(2 * budget(rank))", "40 * rank")

    def first_of_each(coupons, arrivals, rng):
        order = np.argsort(coupons.coupon[arrivals], stable=True)
        found = coupons.coupon[arrivals[order]]
        place = np.arange(len(found)) - np.searchsorted(found, found)
        return ar.Design(coupons, arrivals[order][(found >= 0) & (place < 4)])

    monkeypatch.setattr(ar, "first_of_each", first_of_each, raising=False)


@breaks("points_needed", "sum_of_two", **FEW_COUPONS)
def labels_for_points_that_never_arrived(monkeypatch):
    monkeypatch.setattr(ar, "sparsify_stream", lambda space, _, **given: ar.sparsify(space, **given))


@breaks("labels_needed", "sum_of_two", **FEW_COUPONS)
def every_arrival_labelled(monkeypatch):
    monkeypatch.setattr(ar, "sparsify_stream", lambda space, arrivals, **_: ar.Design(space, arrivals))


@breaks("volume_spans", "volume_excess", **FEW_COUPONS)
def draws_that_repeat_in_place_of_volume(monkeypatch):
    monkeypatch.setitem(paper.DRAWN, "volume", repeating(independent.leverage, 6))


@breaks("even_noise", **FEW_COUPONS)
def noise_at_the_end_in_place_of_even_noise(monkeypatch):
    rewrite(monkeypatch, "even_noise(degree)", "at_the_end")
