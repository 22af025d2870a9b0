"""Fourier-sparse signals: sums of a few tones, at frequencies that lie on no grid.

`sample_times` chooses when to measure and `recover` finds the tones. `recover` is a practical
substitute for the paper's search, which takes exponential time: that is `net_search`. The other
names measure and bound the paper's τ, K and κ.
"""

from activereg.fourier.bounds import (
    kappa_bound,
    lemma_ratio,
    recurrence,
    search_lemma,
    search_tau,
    tau,
    tau_bound,
)
from activereg.fourier.recovery import net_search, recover
from activereg.fourier.signal import Signal
from activereg.fourier.times import Times, draw_times, sample_times

__all__ = [
    "Signal",
    "Times",
    "draw_times",
    "kappa_bound",
    "lemma_ratio",
    "net_search",
    "recover",
    "recurrence",
    "sample_times",
    "search_lemma",
    "search_tau",
    "tau",
    "tau_bound",
]
