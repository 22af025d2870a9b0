"""Labels needed on surfaces and against an adversary: `python labels.py [PART ...]`."""

import sys

import numpy as np
from threadpoolctl import threadpool_limits
from timing import print_table

import activereg as ar
from activereg.studies import datasets
from activereg.studies.surfaces import cone, oscillator, reaction, step, surface_pool
from activereg.studies.yardsticks import attacks, designs, excesses


def franke(z):
    x, y = (4.5 * (z + 1)).T
    return (
        0.75 * np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


def ishigami(z):
    a, b, c = np.pi * z.T
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def friedman(z):
    a, b, c, d, e = (z.T + 1) / 2
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


# Name, function, variables and degree. The sampler was tuned on the first list and never on the second.
TUNED_ON = [
    ("Oscillator", oscillator, 2, 8),
    ("Cone", cone, 2, 10),
    ("Crease", lambda z: np.abs(z[:, 0] + 0.5 * z[:, 1] - 0.2), 2, 6),
    ("Pyramid", lambda z: np.abs(z).sum(axis=1), 2, 8),
    ("Runge", lambda z: 1 / (1 + 25 * (z**2).sum(axis=1)), 2, 10),
    ("Franke", franke, 2, 14),
    ("Genz's peak", lambda z: np.exp(-3 * np.abs(z - 0.3).sum(axis=1)), 2, 9),
    ("Largest coordinate", lambda z: z.max(axis=1), 3, 4),
    ("Cusp", lambda z: np.abs(z.ravel() - 0.3) ** 0.5, 1, 15),
    ("Jump", step, 2, 5),
]
HELD_OUT = [
    ("Surface reaction", reaction, 2, 7),
    ("Ring", lambda z: np.abs(np.hypot(*z.T) - 0.6), 2, 8),
    ("Clipped saddle", lambda z: np.maximum(z[:, 0] * z[:, 1], 0.1), 2, 11),
    ("Front", lambda z: np.tanh(8 * (z[:, 1] - z[:, 0] ** 2)), 2, 9),
    ("Chirp", lambda z: np.sin(4 * (z[:, 0] + 1) ** 2) * np.exp(z[:, 1]), 2, 6),
    ("Ishigami", ishigami, 3, 5),
    ("Friedman", friedman, 5, 2),
    ("Kink on a line", lambda z: np.abs(z.ravel() + 0.4), 1, 20),
]
# Runs that the adversary watches, that pick its two best attacks, and that score them. An attack on a few
# rows pays only in the rare run that takes one, so its mean needs many.
RUNS = {"optimal": (1, 1, 1), "leverage": (1000, 500, 4000), "balanced": (600, 40, 400)}


def median_excess(pool, y, budget, sampler, fit, trials, rng):
    return np.median(excesses(designs(pool, budget, sampler, trials, rng), y, fit))


def labels_for(excess, pool, y, sampler, fit, trials, rng):
    """Bracket the budget at which the median crosses `excess`, and refine it by a line through five more."""

    def measure(budget, trials):
        return median_excess(pool, y, round(budget), sampler, fit, trials, rng)

    rough = 1.15 * pool.rank
    while measure(rough, 7) > excess:
        rough *= 1.2
    budgets = np.round(rough * np.geomspace(0.8, 1.1, 5)).clip(pool.rank)
    slope, level = np.polyfit(np.log(budgets), np.log([measure(budget, trials) for budget in budgets]), 1)
    return round(np.exp((np.log(excess) - level) / slope))


def published(rng):
    """Labels for a median excess of 0.1 on the published surfaces"""
    yield ["Surface", "Leverage", "Pivotal", "Balanced", "Balanced, default fit"]
    methods = [
        ("leverage", "least_squares", 41),
        ("pivotal", "least_squares", 41),
        ("balanced", "least_squares", 21),
        ("balanced", "assisted", 15),
    ]
    for name, surface in [("Oscillator", oscillator), ("Surface reaction", reaction)]:
        pool, y = surface_pool(surface, 12, 10_000, rng)
        yield [name, *(labels_for(0.1, pool, y, *method, rng) for method in methods)]


def others(rng):
    """Median excess on other surfaces: our whole method with s labels / the pivotal one with 2s"""
    yield ["Surface", "Variables", "Degree", "s = 2.5d", "s = 4d"]
    for surfaces in TUNED_ON, HELD_OUT:
        for name, surface, variables, degree in surfaces:
            pool, y = surface_pool(surface, degree, 10_000, rng, variables)
            row = [name + " *" if surfaces is HELD_OUT else name, variables, degree]
            for budget in (round(2.5 * pool.rank), 4 * pool.rank):
                ours = median_excess(
                    pool, y, budget, "balanced", "assisted", 11 if pool.rank > 50 else 21, rng
                )
                theirs = median_excess(pool, y, 2 * budget, "pivotal", "least_squares", 31, rng)
                row.append(f"{ours:.2g} / {theirs:.2g}")
            yield row


def two_batches(rng):
    """Median excess of two batches over that of one, at degree 5 and s = 6d"""
    yield ["Surface", "Default", "Default select, paper's fit"]
    for name, surface in [("Oscillator", oscillator), ("Surface reaction", reaction), ("Franke", franke)]:
        pool, y = surface_pool(surface, 5, 5000, rng)
        half = 3 * pool.rank
        whole = designs(pool, 2 * half, "balanced", 300, rng)
        firsts = designs(pool, half, "balanced", 300, rng)
        both = [ar.select(pool, half, after=first, rng=rng) for first in firsts]
        fits = ("assisted", "least_squares")
        yield [
            name,
            *(np.median(excesses(both, y, fit)) / np.median(excesses(whole, y, fit)) for fit in fits),
        ]


def worst_attack(pool, budget, sampler, fit, rng):
    """Return the attack with the largest mean factor, chosen on some runs and scored on others."""
    counts = list(RUNS[sampler])
    if sampler == "balanced":  # the smaller the budget, the rarer such a run
        counts[-1] *= 8 if budget < 10 * pool.rank else 1
    watched, trial, final = (designs(pool, budget, sampler, runs, rng) for runs in counts)
    labels = attacks(watched, rng)
    means = {name: excesses(trial, y, fit).mean() for name, y in labels.items()}
    best = sorted(means, key=means.get)[-2:]
    factors = {name: excesses(final, labels[name], fit) * budget / pool.rank for name in best}
    name = max(best, key=lambda name: factors[name].mean())
    error = f" ± {factors[name].std() / np.sqrt(len(final)):.2f}" if len(final) > 1 else ""
    return f"{factors[name].mean():.3g}{error} ({name})"


def any_labels(rng):
    """Mean label factor under the worst attack, with its standard error"""
    yield ["Pool of 2,000 rows", "s / d", "Optimal design", "Leverage", "Default"]
    line, plane = rng.uniform(-1, 1, (2000, 1)), rng.uniform(-1, 1, (2000, 2))
    pools = {
        "Gaussian, d = 8": ar.Pool(np.column_stack([np.ones(2000), rng.standard_normal((2000, 7))])),
        "Degree 7 on a line": ar.Pool(np.vander(line[:, 0], 8), inputs=line),
        "Degree 3 on a square": ar.Pool(ar.Polynomials(3, 2).basis(plane), inputs=plane),
        "randhie": ar.Pool(datasets.regression("randhie")[0].sample(2000, random_state=0)),
    }
    methods = [("optimal", "least_squares"), ("leverage", "least_squares"), ("balanced", "assisted")]
    for name, pool in pools.items():
        for multiple in (5, 20):
            yield [name, multiple, *(worst_attack(pool, multiple * pool.rank, *m, rng) for m in methods)]


def main(*chosen):
    for part in published, others, two_batches, any_labels:
        if part.__name__ in chosen or not chosen:
            rows = part(np.random.default_rng(2019))
            print_table(part.__doc__, next(rows), rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
