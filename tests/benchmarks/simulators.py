"""Surrogates of simulators, beside Sobol points with a Gaussian process: `python simulators.py [TRIALS]`."""

import sys
import time
import warnings

import numpy as np
from formulas import SIMULATORS
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from threadpoolctl import threadpool_limits
from timing import print_table

import activereg as ar

HELD_ASIDE = {"oscillator", "shaft", "product peak"}
CALLS, BATCHES, DEGREE = (60, 120), 3, 2


def ours(simulator, space, calls, rng, sees_labels=True):
    after = None
    for _ in range(BATCHES):
        design = ar.select(space, calls // BATCHES, after=after, rng=rng)
        model = ar.fit(design, simulator(design.points), method="flexible")
        after = model if sees_labels else design
    return model


def rival(simulator, calls, rng):
    """Fit a Gaussian kernel with a length for each input. From one start alone it often fits only noise."""
    points = simulator.sobol_points(calls, rng)
    centre, spread = points.mean(axis=0), points.std(axis=0)
    fits = []
    for length, noise in (1.0, 1e-2), (3.0, 1e-4):
        kernel = ConstantKernel(1, (1e-3, 1e6)) * RBF(np.full(len(centre), length), (1e-2, 1e4))
        process = GaussianProcessRegressor(kernel + WhiteKernel(noise, (1e-10, 1)), normalize_y=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fits.append(process.fit((points - centre) / spread, simulator(points)))
    best = max(fits, key=lambda process: process.log_marginal_likelihood_value_)
    return lambda X: best.predict((X - centre) / spread)


def measure(simulator, calls, trials):
    """Return an array over the trials for each measurement."""
    space = ar.Polynomials(DEGREE, measure=simulator.laws)
    X = simulator.sobol_points(4096, rng=0)
    y = simulator(X)
    points, mass, _ = space.candidates(2**16, np.random.default_rng(0))
    root = np.sqrt(mass)
    best_coef = np.linalg.lstsq(root[:, None] * space.basis(points), root * simulator(points))[0]

    def rmse(predict):
        return np.sqrt(np.mean((predict(X) - y) ** 2))

    def covered(interval, truth):
        return np.mean((interval[0] <= truth) & (truth <= interval[1]))

    runs = []
    for rng in np.random.default_rng([calls, space.dim]).spawn(trials):
        start = time.process_time()
        model = ours(simulator, space, calls, rng)
        middle = time.process_time()
        theirs = rival(simulator, calls, rng)
        end = time.process_time()
        error = rmse(model.predict)
        runs.append(
            {
                "ours": error / y.std(),
                "rival": rmse(theirs) / y.std(),
                "blind": rmse(ours(simulator, space, calls, rng, sees_labels=False).predict) / y.std(),
                "RMSE": covered(model.rmse_interval, error),
                "rows": covered(model.predict_interval(X), y),
                "coefficients": covered(model.coef_interval, best_coef),
                "our seconds": middle - start,
                "their seconds": end - middle,
            }
        )
    return {name: np.array([run[name] for run in runs]) for name in runs[0]}


def report(trials):
    found = {calls: {name: measure(f, calls, trials) for name, f in SIMULATORS.items()} for calls in CALLS}

    def accuracy(name):
        medians = [[np.median(found[calls][name][who]) for who in ("rival", "ours")] for calls in CALLS]
        return [float(value) for rival, ours in medians for value in (rival, ours / rival)]

    rows = [
        [name + " †" * (name in HELD_ASIDE), len(simulator.laws), *accuracy(name)]
        for name, simulator in SIMULATORS.items()
    ]
    rows.append(["Geometric mean", "", *gmean([row[2:] for row in rows]).tolist()])
    header = [part for calls in CALLS for part in (f"Rival, {calls} calls", "Ours / rival")]
    print_table("Median RMSE over the output's standard deviation", ["Simulator", "Inputs", *header], rows)

    def overall(calls):
        runs = {
            key: np.array([each[key] for each in found[calls].values()]) for key in found[calls]["piston"]
        }
        coverage = [f"{runs[key].mean():.0%}" for key in ("RMSE", "rows", "coefficients")]
        seconds = [float(runs[key].mean()) for key in ("our seconds", "their seconds")]
        return [calls, float(gmean(runs["ours"] / runs["blind"], axis=None)), *coverage, *seconds]

    header = ["Calls", "RMSE, `after=model` / `after=design`", "`rmse_interval` covers", "`predict_interval`"]
    header += ["`coef_interval`", "Seconds, all three batches", "Rival's one fit"]
    print_table("Over all simulators", header, map(overall, CALLS))


if __name__ == "__main__":
    with threadpool_limits(1):
        report(int(sys.argv[1]) if len(sys.argv) > 1 else 7)
