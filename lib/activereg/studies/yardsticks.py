"""Measure a way of choosing and fitting labels: on given labels, and on an adversary's."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from activereg.arrays import Array, in_blocks
from activereg.designs.design import Design, RankWarning
from activereg.designs.selection import select
from activereg.fitting.fit import fit
from activereg.fitting.least_squares import operator
from activereg.geometry import standardised
from activereg.samplers.barrier import barrier
from activereg.spaces.pool import Pool
from activereg.studies.problems import Problem
from activereg.studies.stock import STOCK, learner_predictions

LINEAR_FITS = ("least_squares", "assisted")
FITS = (*LINEAR_FITS, "flexible", *STOCK)


def designs(pool: Pool, budget: int, method: Any, trials: int, rng: "np.random.Generator") -> list[Design]:
    """Run a sampler `trials` times. A design that lost rank is kept: its excess will show it.

    Besides the methods of `select` there are "random", which takes distinct rows with equal probabilities,
    and "barrier", at the step size that makes about `budget` draws.
    """
    with warnings.catch_warnings(action="ignore", category=RankWarning):
        if method == "random":
            return [Design(pool, rng.choice(pool.size, budget, replace=False)) for _ in range(trials)]
        if method == "barrier":
            return [Design.drawn(pool, *barrier(pool, budget, rng)) for _ in range(trials)]
        return [select(pool, budget, method=method, rng=rng) for _ in range(trials)]


def losses(runs: list[Design], y: Array, method: Any = "least_squares") -> tuple[Array, float]:
    """Fit each design to its own rows of `y`, by one of FITS or by a scikit-learn regressor.

    Returns each fit's mean squared error over the whole pool, and that of the best linear fit.
    """
    problem = Problem(runs[0].space, y.take)
    found = []
    for run in runs:
        with warnings.catch_warnings(action="ignore", category=RankWarning):
            if method in LINEAR_FITS:
                miss = fit(run, y[run.points], method=method).coordinates - problem.best
                found.append(problem.loss + np.linalg.norm(miss) ** 2)
            else:
                found.append(np.mean(np.abs(_predictions(run, y[run.points], method) - y) ** 2))
    return np.array(found), problem.loss


def excesses(runs: list[Design], y: Array, method: Any = "least_squares") -> Array:
    """Return each fit's loss over the best linear fit's, minus 1."""
    found, best = losses(runs, y, method)
    return found / best - 1


def _predictions(run: Design, labels: Array, method: Any) -> Array:
    """Predict every row of the pool by a fit that need not be linear."""
    pool, rows = run.space, np.arange(run.space.size or 0)
    if method != "flexible":
        return learner_predictions(method, pool.inputs(rows), run, labels)
    model = fit(run, labels, method=method)
    (summary,), (unit,) = model.summaries, model.units
    parts = [
        summary.predictor.predict(pool.basis(block) @ model.coordinates / unit, pool.inputs(block))
        for block in in_blocks(rows, pool.width, cells=2**20)
    ]
    return unit * np.concatenate(parts)


def attacks(runs: list[Design], rng: "np.random.Generator") -> dict[str, Array]:
    """Return labels that an adversary who has watched `runs` might choose. Score them on other runs."""
    pool, budget = runs[0].space, runs[0].draws
    rows = pool.candidates(0, rng).points
    basis, places = pool.basis(rows), standardised(pool.inputs(rows))
    by_leverage = np.argsort(pool.tau(rows).round(6), kind="stable")
    distances = np.sum((places - places[rng.choice(rows)]) ** 2, axis=1)
    by_distance = np.argsort(distances.round(9), kind="stable")
    few = max(2 * len(rows) // budget, 2 * pool.rank)
    noise = rng.standard_normal(len(rows))

    def on(chosen: Array, values: Array) -> Array:
        return np.where(np.isin(rows, chosen), values, 0.0)

    direction = places @ rng.standard_normal(places.shape[1])
    residuals = {
        "learnt": _worst_residual(runs, basis, noise),
        "most leverage": on(by_leverage[-few:], noise),
        "least leverage": on(by_leverage[:few], noise),
        "small patch": on(by_distance[:few], np.ones(len(rows))),
        "ripple": np.sin(np.sqrt(budget) * direction / direction.std()),
        "rough": noise,
    }
    # A large member of the space changes no unshrunk fit's error, and denies the others an easy gain.
    member = basis @ np.full(pool.rank, 10.0)
    labels = {name: residual / residual.std() + member for name, residual in residuals.items()}
    # A penalty shrinks most the direction in which the columns vary least.
    weakest = np.linalg.svd(pool.loadings).U[:, -1]
    weakest = weakest * np.sign(weakest @ rng.standard_normal(pool.rank))  # a sign that no machine decides
    return labels | {"hidden slope": noise + np.sqrt(2 * pool.rank / budget) * basis @ weakest}


def _worst_residual(runs: list[Design], basis: Array, start: Array) -> Array:
    """Return the residual r on which weighted least squares errs most: the top eigenvector of Σ A*A.

    A run's error is A r, for A = G⁻¹ V* W on its rows, and r is held orthogonal to the space.
    """
    identity = sparse.eye_array(len(basis), format="csr")
    operators = [sparse.csr_array(operator(run.basis, run.weights)) @ identity[run.points] for run in runs]
    stacked, residual = sparse.vstack(operators), start
    for _ in range(100):
        residual = stacked.T @ (stacked @ (residual - basis @ (basis.T @ residual) / len(basis)))
        residual /= np.linalg.norm(residual)
    return residual
