"""Breaks for chapter 8."""

from dataclasses import replace

import numpy as np

from activereg import fourier
from activereg.fourier import recovery, search
from activereg.studies.tones import uniform_times
from breaks import breaks, rewrite


def with_times(monkeypatch, choose):
    """Choose the times on an interval in another way, and leave the CO₂ record's alone."""
    sample = fourier.sample_times

    def replaced(tones, budget, among=None, rng=None):
        return choose(budget, rng) if among is None else sample(tones, budget, among=among, rng=rng)

    monkeypatch.setattr(fourier, "sample_times", replaced)


@breaks("unbiased")
def weights_dropped(monkeypatch):
    draw = fourier.draw_times

    def unweighted(terms, count, rng):
        return replace(draw(terms, count, rng=rng), weights=np.full(count, 1 / count))

    monkeypatch.setattr(fourier, "draw_times", unweighted)


@breaks("all_norms")
def weights_inverted(monkeypatch):
    rewrite(
        monkeypatch,
        "design.points, design.weights, rng",
        "design.points, labelled**-2.0 / design.weights, rng",
    )


@breaks("variance_is_kappa", "no_large_term", in_tests=True)
def uniform_points_in_place_of_biased_ones(monkeypatch):
    def uniform(terms, count, rng):
        return fourier.Times(rng.uniform(-1, 1, count), np.full(count, 1 / count))

    monkeypatch.setattr(fourier, "draw_times", uniform)


@breaks("uniform_pays_k")
def spike_in_the_middle(monkeypatch):
    rewrite(monkeypatch, "eval_jacobi(d - 1, 1, 0, x)", "np.sqrt(d) * np.sinc(d * x / 2)")


@breaks("moved_signal")
def grid_too_coarse(monkeypatch):
    rewrite(monkeypatch, "1 / (50 * terms)", "1 / (2 * terms)")


@breaks("moved_onto_grid")
def tones_moved_the_wrong_way(monkeypatch):
    rewrite(monkeypatch, "2 * np.pi * (new - old)", "2 * np.pi * (old - new)")


@breaks("kept_amplitudes")
def amplitudes_that_do_not_cancel(monkeypatch):
    rewrite(monkeypatch, "rcond=1e-9", "rcond=0.5")


@breaks("all_norms_unlabelled")
def points_that_miss_an_end(monkeypatch):
    rewrite(monkeypatch, "rng.uniform(-1, 1, unlabelled)", "rng.uniform(-1, 0.5, unlabelled)")


@breaks("net_recovers", "coarse_net")
def every_net_is_far_too_coarse(monkeypatch):
    net = fourier.net_search
    monkeypatch.setattr(fourier, "net_search", lambda *seen, spacing: net(*seen, spacing=5))


@breaks("matches_net", "recovers_cluster")
def frequencies_stay_at_their_peaks(monkeypatch):
    monkeypatch.setattr(search, "BEAM_WIDTH", 1)
    for module in (search, recovery):
        monkeypatch.setattr(module, "refine", lambda samples, start, *_, **__: start)
    add_tone = search.add_tone
    monkeypatch.setattr(search, "add_tone", lambda *arguments: np.round(5 * add_tone(*arguments)) / 5)


@breaks("recovers_spread", "hostile_error", "growth", "co2_periods", "co2_excess")
def recovery_that_never_works(monkeypatch):
    recover = fourier.recover

    def of_shuffled_labels(t, y, *arguments, **options):
        monkeypatch.setattr(search, "BEAM_WIDTH", 1)
        return recover(t, np.random.default_rng(0).permutation(y), *arguments, **options)

    monkeypatch.setattr(fourier, "recover", of_shuffled_labels)


@breaks("recovers_hostile", "bias_matters")
def uniform_times_in_place_of_biased_ones(monkeypatch):
    with_times(monkeypatch, uniform_times)


@breaks("uniform_times_fail")
def biased_times_in_place_of_uniform_ones(monkeypatch):
    rewrite(
        monkeypatch, "uniform_times(scarce_samples, rng)", "fourier.sample_times(5, scarce_samples, rng=rng)"
    )


@breaks("aliased")
def irregular_readings(monkeypatch):
    rewrite(monkeypatch, "% 15 == 0", "% 15 == study.rng('clock').integers(15, size=year.size)")
